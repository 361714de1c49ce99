package executor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/runtime/config"
	"cli-bridge/runtime/internal/command"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/internal/staleness"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/workspace"
)

// commandHandler runs commands in the checkout: exec those of the allow-list, and act those that the user approves.
type commandHandler struct {
	workspace *workspace.Workspace
	envs      *command.EnvFactory
	runner    command.Runner
	approver  *approver
	journal   *journal.Journal
	staleness *staleness.Tracker
	store     *store.Store
}

// nonInteractiveEnv disables pagers, prompts, colours and request logging. An empty value unsets a variable in effect.
var nonInteractiveEnv = []string{
	"CI=true", "NO_COLOR=1", "CLICOLOR_FORCE=", "PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "GH_FORCE_TTY=", "GH_DEBUG=0",
	"GH_PROMPT_DISABLED=1", "GH_SPINNER_DISABLED=1", "GH_TELEMETRY=false", "GH_NO_UPDATE_NOTIFIER=1", "GH_NO_EXTENSION_UPDATE_NOTIFIER=1",
}

// urlUserInfoPattern matches from the scheme separator of a URL to the end of its user name and password, either of which may be a token.
var urlUserInfoPattern = regexp.MustCompile(`://.*@`)

// exec runs a command of the allow-list. Truncated output is an error, because the
// script would treat part of a diff or of a JSON document as complete.
func (h *commandHandler) exec(ctx context.Context, request effect.Exec) (journal.Record, error) {
	settings := h.workspace.Config
	argv, err := settings.CheckCommand(request.Argv)
	if err != nil {
		return journal.Record{}, err
	}
	env, err := h.envs.NewForAllowedCommand()
	if err != nil {
		return journal.Record{}, err
	}
	variables := nonInteractiveEnv
	if argv[0] == "git" {
		scratchDir, err := os.MkdirTemp(env.TempDir, "git-")
		if err != nil {
			return journal.Record{}, err
		}
		defer os.RemoveAll(scratchDir)
		checkout, err := workspace.LocateCheckout(ctx, env.Dir)
		if err != nil {
			return journal.Record{}, err
		}
		readOnlyGitEnv, err := checkout.BuildReadOnlyEnv(ctx, scratchDir)
		if err != nil {
			return journal.Record{}, err
		}
		variables = slices.Concat(readOnlyGitEnv, variables)
	} else if isOnPath := lanes.FindProgram(argv[0], nil) != ""; !isOnPath { // a desktop host's PATH differs from the shell's
		argv[0] = cmp.Or(lanes.FindProgram(argv[0], settings.ExtraPath), argv[0])
	}
	timeout := cmp.Or(config.Seconds(request.TimeoutS).Duration(), effect.ExecTimeout)
	result, err := h.runner.Run(ctx, command.Command{Line: effect.CommandLine{Argv: argv}, Env: env, Timeout: timeout, Variables: variables})
	if err != nil {
		return journal.Record{}, err
	}
	if result.Truncated {
		return journal.Record{}, fmt.Errorf("%s printed more than %d bytes; narrow the command, or raise the setting max_output_bytes", request.Argv[0], settings.MaxOutputBytes)
	}
	if len(argv) > 2 && slices.Equal(argv[:3], []string{"git", "remote", "get-url"}) {
		result.Stdout = urlUserInfoPattern.ReplaceAllString(result.Stdout, "://")
		result.Output = urlUserInfoPattern.ReplaceAllString(result.Output, "://")
	}
	return journal.Record{Result: effect.Result{Command: result}}, nil
}
