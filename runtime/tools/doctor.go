package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"

	"cli-bridge/builtins/signature"
	"cli-bridge/lanes/supervisor"
	"cli-bridge/runtime"
	"cli-bridge/runtime/internal/command"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/workspace"
)

// diagnosis is the result of doctor.
type diagnosis struct {
	Host      string `json:"host,omitempty"`
	Profile   string `json:"profile"`
	ConfigDir string `json:"config_dir"`
	StateDir  string `json:"state_dir"`
	// JournalMode is omitted if the store cannot be opened.
	JournalMode store.JournalMode `json:"journal_mode,omitzero"`
	Landlock    bool              `json:"landlock"`
	Lanes       []laneDiagnosis   `json:"lanes"`
	Notes       []string          `json:"notes"`
}

func newDoctor() *tool {
	return newTool("Show each lane's state, and how to fix an unusable one.", func(ctx context.Context, call runtime.ToolCall) (job.Report, error) {
		return diagnose(ctx, call, call.Args.Bool("deep"))
	}, newOptionalParam("deep", signature.Bool, "Also check each CLI's flags, and send unmetered lanes a test prompt"))
}

func newInit() *tool {
	return newTool("Show the CLIs that were found, and how to add the server to a host.", func(ctx context.Context, call runtime.ToolCall) (job.Report, error) {
		report, diagnoseErr := diagnose(ctx, call, call.Args.Bool("probe"))
		executable, executableErr := os.Executable()
		report.Text += fmt.Sprintf("\n\nTo add the tools to a host: cli-bridge install HOST. Or paste this into its config:\n"+
			`{"mcpServers": {"cli-bridge": {"command": %q, "args": ["serve"]}}}`, executable)
		return report, errors.Join(diagnoseErr, executableErr)
	}, newOptionalParam("probe", signature.Bool, "Same as doctor --deep")).markCLIOnly()
}

// diagnose checks the store and every lane. The report is Failed only if the store is corrupt.
func diagnose(ctx context.Context, call runtime.ToolCall, isDeep bool) (job.Report, error) {
	w := call.Workspace
	d := diagnosis{
		Profile: w.Config.Profile.Value, ConfigDir: w.Dirs.Config, StateDir: w.Dirs.State,
		Landlock: isSandboxActive(w), Lanes: make([]laneDiagnosis, len(w.Lanes)), Notes: listWorkspaceNotes(w),
	}
	if w.Host != nil {
		d.Host = w.Host.Key
	}
	journalMode, cooldowns, storeErr := inspectStore(call.Engine)
	d.JournalMode = journalMode
	isCorrupt := errors.Is(storeErr, store.ErrCorrupt)
	if storeErr != nil && !isCorrupt {
		d.Notes = append(d.Notes, storeErr.Error())
	}
	env, removeEnv, err := command.NewProbeEnv(w.Config.MaxOutputBytes)
	if err != nil {
		return job.Report{}, err
	}
	defer removeEnv()
	inspector := laneInspector{engine: call.Engine, workspace: w, env: env, cooldowns: cooldowns, isDeep: isDeep}
	var inspections sync.WaitGroup
	for i, lane := range w.Lanes {
		inspections.Go(func() { d.Lanes[i] = inspector.diagnoseLane(ctx, lane) })
	}
	inspections.Wait()
	report, err := job.NewReport(d, d.String())
	if isCorrupt {
		report.Status, report.Error = job.Failed, storeErr.Error()
	}
	return report, err
}

func isSandboxActive(w *workspace.Workspace) bool {
	return w.Config.Sandbox && supervisor.IsSandboxSupported()
}

// inspectStore returns the store's journal mode and cooldowns, and checks its integrity.
func inspectStore(engine *runtime.Engine) (mode store.JournalMode, cooldowns []store.Cooldown, err error) {
	s, err := engine.Store()
	if err != nil {
		return mode, nil, err
	}
	if mode, err = s.JournalMode(); err != nil {
		return mode, nil, err
	}
	cooldowns, err = s.Cooldowns()
	return mode, cooldowns, cmp.Or(err, s.Check())
}

// listWorkspaceNotes returns the problems that do not concern a single lane.
func listWorkspaceNotes(w *workspace.Workspace) []string {
	notes := []string{}
	if _, err := exec.LookPath("git"); err != nil {
		notes = append(notes, "git is not on PATH. Worktrees and diffs need it.")
	}
	if !isSandboxActive(w) {
		notes = append(notes, "The Landlock sandbox is off or unsupported, so only a CLI's own sandbox prevents a build or a test from writing to the checkout.")
	}
	if err := w.CheckToolNames(); err != nil {
		notes = append(notes, "The MCP server will not start: "+err.Error())
	}
	if notice := w.Project.FormatTrustWarning(); notice != "" {
		notes = append(notes, notice)
	}
	for _, ignored := range w.Config.Ignored {
		notes = append(notes, "Ignored setting: "+ignored)
	}
	return notes
}

func (d diagnosis) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Host: %s. Profile: %s.\nConfig: %s\nState: %s\n", cmp.Or(d.Host, "none"), d.Profile, d.ConfigDir, d.StateDir)
	if d.JournalMode.Name != "" {
		fmt.Fprintf(&text, "Journal mode: %s\n", d.JournalMode)
	}
	var unavailableLines []string
	for _, lane := range d.Lanes {
		if isAvailable := lane.Login != ""; isAvailable {
			text.WriteString("\n" + lane.String())
		} else {
			unavailableLines = append(unavailableLines, fmt.Sprintf("- %s: %s\n", lane.Key, lane.NextStep))
		}
	}
	if unavailableLines != nil {
		text.WriteString("\nNot in use:\n" + strings.Join(unavailableLines, ""))
	}
	if len(d.Notes) > 0 {
		text.WriteString("\nNotes:\n- " + strings.Join(d.Notes, "\n- "))
	}
	return text.String()
}
