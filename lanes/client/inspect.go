package client

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/adapters"
	"cli-bridge/lanes/internal/httpapi"
	"cli-bridge/lanes/internal/pattern"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/output"
)

var (
	versionPattern = pattern.New(`\d+(?:\.\d+)+(?:[-+][\w.]*\w)?`)
	flagPattern    = pattern.New(`(?:^|[\s,\[(|])(--?[a-z][\w-]*)`)
)

// Version returns the version of the lane's program or server, or "" if the lane cannot report one.
func (c *Client) Version(ctx context.Context, lane *lanes.Lane, execEnv lanes.ExecEnv) (string, error) {
	if ollama, isOllama := serverByProtocol[lane.Protocol].(httpapi.Ollama); isOllama {
		return convertFailure(ollama.Version(ctx, lane))
	}
	if !lane.IsSubprocess() || len(lane.Version) == 0 {
		return "", nil
	}
	result, err := c.runQuery(ctx, lane, execEnv, lane.Version)
	return cmp.Or(versionPattern().FindString(result.CombinedOutput()), output.TruncateLine(result.CombinedOutput(), 80)), err
}

// Login reports whether the CLI has a login that a call would use, with a one-line detail that may be "". It uses no tokens.
func (c *Client) Login(ctx context.Context, lane *lanes.Lane, execEnv lanes.ExecEnv) (state lanes.LoginState, detail string) {
	adapter := adapters.ByProtocol[lane.Protocol]
	if adapter == nil {
		return lanes.LoginUnknown, ""
	}
	if adapter.FindLoginProblem != nil {
		if problem := adapter.FindLoginProblem(lane.NewCommand(execEnv, nil).Env); problem != "" {
			return lanes.LoggedOut, problem
		}
	}
	if adapter.ReadLoginStatus != nil {
		if failure := lane.CheckMeteredLogin(adapter.ReadLoginStatus(lane.NewCommand(execEnv, nil).Env)); failure != nil {
			return lanes.LoggedOut, failure.Message
		}
	}
	if len(lane.LoginCheck) == 0 {
		return lanes.LoginUnknown, ""
	}
	result, err := c.runQuery(ctx, lane, execEnv, lane.LoginCheck)
	if failure := lane.CheckMeteredLogin(result.CombinedOutput()); failure != nil {
		return lanes.LoggedOut, failure.Message
	}
	detail = output.TruncateLine(output.Sanitize(result.CombinedOutput()), 120)
	switch {
	case err == nil:
		return lanes.LoggedIn, detail
	case result.ExitCode == 1 && lane.Classify(lanes.VendorError{Message: result.CombinedOutput()}).Kind == lanes.Auth:
		return lanes.LoggedOut, detail
	}
	return lanes.LoginUnknown, err.Error()
}

// MissingFlags returns the flags in the lane's arguments that the program's help text
// does not mention. It returns nil for a lane without Help.
func (c *Client) MissingFlags(ctx context.Context, lane *lanes.Lane, execEnv lanes.ExecEnv) ([]string, error) {
	if !lane.IsSubprocess() || len(lane.Help) == 0 {
		return nil, nil
	}
	help, err := c.runQuery(ctx, lane, execEnv, lane.Help)
	if err != nil {
		return nil, err
	}
	known := slices.Clone(lane.HiddenFlags)
	for _, match := range flagPattern().FindAllStringSubmatch(help.CombinedOutput(), -1) {
		known = append(known, match[1])
	}
	var missing []string
	for _, argument := range slices.Concat(lane.Args, []string{lane.ModelFlag}, lane.Effort, lane.Image, lane.Ask, lane.Build,
		lane.Ephemeral, lane.Resume, lane.LastArgs) {
		flag, _, _ := strings.Cut(argument, "=")
		if strings.HasPrefix(flag, "-") && flagPattern().MatchString(flag) && !slices.Contains(known, flag) {
			missing, known = append(missing, flag), append(known, flag)
		}
	}
	return missing, nil
}

// ListModels returns a server's model names, or the lines that the lane's Models command prints.
// It returns [lanes.ErrNoModelList] unless lane.CanListModels.
func (c *Client) ListModels(ctx context.Context, lane *lanes.Lane, execEnv lanes.ExecEnv) ([]string, error) {
	if server := serverByProtocol[lane.Protocol]; server != nil {
		return convertFailure(server.ListModels(ctx, lane))
	}
	if !lane.CanListModels() {
		return nil, lanes.ErrNoModelList
	}
	result, err := c.runQuery(ctx, lane, execEnv, lane.Models)
	if err != nil {
		return nil, err
	}
	var models []string
	for line := range strings.Lines(result.Stdout) {
		if model := strings.TrimSpace(line); model != "" {
			models = append(models, model)
		}
	}
	return models, nil
}

func (c *Client) runQuery(ctx context.Context, lane *lanes.Lane, execEnv lanes.ExecEnv, args []string) (subprocess.InfoCommandResult, error) {
	return subprocess.RunInfoCommand(ctx, &c.Supervisors, lane.NewCommand(execEnv, nil), args)
}

// convertFailure returns failure as an error, which is nil if failure is nil.
func convertFailure[T any](value T, failure *lanes.Failure) (T, error) {
	if failure != nil {
		return value, failure
	}
	return value, nil
}
