package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"cli-bridge/builtins/signature"
	"cli-bridge/lanes"
	"cli-bridge/runtime"
	"cli-bridge/runtime/config"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/textfile"
	"cli-bridge/runtime/workspace"
)

// requireConsentIfLooser asks the user before a change that may increase spending. compare reports whether the change is
// looser than old. It is called for the effective settings and for the user's saved ones, which a project or a variable may override.
func requireConsentIfLooser(ctx context.Context, call runtime.ToolCall, equivalentCommand string, compare func(old *config.Config) (question string, isLooser bool)) error {
	saved, err := config.LoadUserFiles(call.Workspace.Dirs)
	if err != nil {
		return err
	}
	for _, old := range []*config.Config{call.Workspace.Config, saved} {
		if question, isLooser := compare(old); isLooser {
			return requireConsent(ctx, call, question, equivalentCommand)
		}
	}
	return nil
}

// reopenWorkspace returns the call's workspace with the settings as they are now.
func reopenWorkspace(call runtime.ToolCall) (*workspace.Workspace, error) {
	return call.Engine.Open(call.Workspace.Dir, call.Workspace.ClientName)
}

func newSetLaneCost() *tool {
	return newTool("Record what a lane costs its owner: free, limited (a subscription) or paid (metered).", setLaneCost,
		laneParam,
		newRequiredParam("cost", signature.String, "Cost tier").WithChoices("free", "limited", "paid"),
		limitNoteLength(newRequiredParam("note", signature.String, "The source of this information")),
	).markWrites()
}

func setLaneCost(ctx context.Context, call runtime.ToolCall) (job.Report, error) {
	lane, cost := getLaneArg(call), lanes.Cost(call.Args.Text("cost"))
	err := requireConsentIfLooser(ctx, call, fmt.Sprintf("cli-bridge set-cost %s %s --note WHY", lane.Key, cost), func(old *config.Config) (string, bool) {
		oldCost := cmp.Or(old.Lane(lane.Key), &lane.Spec).Cost
		stopsBeingPaid := oldCost == lanes.Paid && cost != lanes.Paid
		passesFreeOnly := old.FreeOnly && oldCost != lanes.Free && cost == lanes.Free
		return fmt.Sprintf("Treat %s, which is %s, as %s? Any tool may then use it without include_paid.", lane.Key, oldCost, cost), stopsBeingPaid || passesFreeOnly
	})
	if err != nil {
		return job.Report{}, err
	}
	dirs := call.Workspace.Dirs
	names := slices.DeleteFunc(slices.Concat([]string{lane.Key}, lane.Aliases), func(name string) bool { return call.Workspace.Lanes.Find(name) != lane })
	if err := config.SetCost(dirs, names, cost, call.Args.Text("note")); err != nil {
		return job.Report{}, err
	}
	w, err := reopenWorkspace(call)
	if err != nil {
		return job.Report{}, err
	}
	updated := w.Lanes.Find(lane.Key)
	text := fmt.Sprintf("%s is %s, as saved in %s.", lane.Key, cost, dirs.UserFile())
	if updated.Cost != cost {
		text = fmt.Sprintf("Saved in %s, but %s stays %s, since %s overrides that.", dirs.UserFile(), lane.Key, updated.Cost, cmp.Or(updated.CostSource, "the project's config"))
	}
	return job.NewReport(map[string]string{"lane": lane.Key, "cost": string(updated.Cost), "note": updated.CostNote}, text)
}

func newSetup() *tool {
	writeParam := newOptionalParam("write", signature.String, "Write a template of the variables to this file")
	writeParam.CLIOnly, writeParam.NoOptDefault = true, "cli-bridge.env"
	return newTool("Show the lanes by cost, with advice; or set the profile and the daily cap.", runSetup,
		newOptionalParam("profile", signature.String, "When metered lanes are used").WithChoices(config.Profiles...),
		newOptionalParam("daily_credit_cap", signature.Float, "Credits a day; 0 is no cap"),
		writeParam,
	).markWrites()
}

func runSetup(ctx context.Context, call runtime.ToolCall) (job.Report, error) {
	if path := call.Args.Text("write"); path != "" {
		return writeEnvTemplate(textfile.ResolvePath(call.Workspace.Dir, path))
	}
	if profile := call.Args.Text("profile"); profile != "" {
		if err := setProfile(ctx, call, profile); err != nil {
			return job.Report{}, err
		}
	}
	if credits, isSet := call.Args.Float("daily_credit_cap"); isSet {
		if err := setDailyCreditCap(ctx, call, credits); err != nil {
			return job.Report{}, err
		}
	}
	w, err := reopenWorkspace(call)
	if err != nil {
		return job.Report{}, err
	}
	policy := newSpendingPolicy(w)
	return job.NewReport(policy, policy.String())
}

func setProfile(ctx context.Context, call runtime.ToolCall, profile string) error {
	err := requireConsentIfLooser(ctx, call, "cli-bridge setup --profile "+profile, func(old *config.Config) (string, bool) {
		return fmt.Sprintf("Change the profile from %s to %s, which uses metered lanes more freely?", old.Profile.Value, profile),
			slices.Index(config.Profiles, profile) > slices.Index(config.Profiles, old.Profile.Value)
	})
	if err != nil {
		return err
	}
	return config.Set(call.Workspace.Dirs, "profile", profile)
}

func setDailyCreditCap(ctx context.Context, call runtime.ToolCall, credits float64) error {
	err := requireConsentIfLooser(ctx, call, fmt.Sprint("cli-bridge setup --daily-credit-cap ", credits), func(old *config.Config) (string, bool) {
		return fmt.Sprintf("Raise the daily cap from %v credits to %v (0 is no cap)?", old.DailyCreditCap, credits),
			old.DailyCreditCap > 0 && (credits == 0 || credits > old.DailyCreditCap)
	})
	if err != nil {
		return err
	}
	return config.Set(call.Workspace.Dirs, "daily_credit_cap", credits)
}

// spendingPolicy contains the settings that determine which lanes are used without being named.
type spendingPolicy struct {
	ConfigFile     string                  `json:"config_file"`
	Profile        string                  `json:"profile"`
	DailyCreditCap float64                 `json:"daily_credit_cap"`
	LanesByCost    map[lanes.Cost][]string `json:"lanes"`
	// DefaultCostLanes are the lanes whose cost the user has not set.
	DefaultCostLanes []string `json:"cost_is_guessed"`
}

func newSpendingPolicy(w *workspace.Workspace) spendingPolicy {
	policy := spendingPolicy{w.Dirs.UserFile(), w.Config.Profile.Value, w.Config.DailyCreditCap, map[lanes.Cost][]string{}, []string{}}
	for _, lane := range w.Lanes {
		if !w.IsAvailable(lane) {
			continue
		}
		policy.LanesByCost[lane.Cost] = append(policy.LanesByCost[lane.Cost], lane.Key)
		if lane.CostSource == "" {
			policy.DefaultCostLanes = append(policy.DefaultCostLanes, lane.Key)
		}
	}
	return policy
}

func (p spendingPolicy) String() string {
	lines := []string{fmt.Sprintf("Profile: %s. Daily credit cap: %v (0 is none). Config: %s\n", p.Profile, p.DailyCreditCap, p.ConfigFile)}
	for _, cost := range []lanes.Cost{lanes.Free, lanes.Limited, lanes.Paid} {
		if keys := p.LanesByCost[cost]; keys != nil {
			lines = append(lines, fmt.Sprintf("- %s: %s", cost, strings.Join(keys, ", ")))
		}
	}
	if len(p.LanesByCost) == 0 {
		lines = append(lines, "No lane is installed. Run doctor for installation commands.")
	}
	if len(p.DefaultCostLanes) > 0 {
		lines = append(lines, fmt.Sprintf("\nThe cost of %s is the default for a typical plan. Ask the user for the actual cost, and record it with set_lane_cost.", strings.Join(p.DefaultCostLanes, ", ")))
	}
	hasPaidLane := p.LanesByCost[lanes.Paid] != nil
	if hasPaidLane && p.Profile == "max" {
		lines = append(lines, "The profile max uses metered lanes by default. The profile balanced uses them only on request, and is recommended.")
	}
	if hasPaidLane && p.DailyCreditCap == 0 {
		lines = append(lines, "Metered lanes are limited only by call count. To limit their tokens too, set daily_credit_cap, for example to 1000.")
	}
	return strings.Join(lines, "\n")
}

// writeEnvTemplate writes every setting's variable to path, commented out. It renames an existing file to an unused backup name.
func writeEnvTemplate(path string) (job.Report, error) {
	var template strings.Builder
	for _, setting := range new(config.Settings).ListSettings() {
		fmt.Fprintf(&template, "# %s\n#%s=%s\n\n", setting.Help, setting.Variable(), setting.Default)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return job.Report{}, job.Usagef("--write: %s is a directory, expected a file path", path)
	}
	text, backupPath := "Wrote "+path+".", findBackupPath(path)
	if err := os.Rename(path, backupPath); err == nil {
		text += " The previous file was renamed to " + backupPath + "."
	} else if !errors.Is(err, fs.ErrNotExist) {
		return job.Report{}, err
	}
	if err := os.WriteFile(path, []byte(template.String()), 0o600); err != nil {
		return job.Report{}, err
	}
	return job.NewReport(path, text)
}

// findBackupPath appends ".bak" to path until no file has that name.
func findBackupPath(path string) string {
	for {
		path += ".bak"
		if _, err := os.Lstat(path); err != nil {
			return path
		}
	}
}
