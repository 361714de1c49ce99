// Package workspace is a read-only view of one directory: its settings, tools and
// lanes, and the rules for arguments and paths that follow from them.
package workspace

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"cli-bridge/builtins/signature"
	"cli-bridge/lanes"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/config"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/route"
	"cli-bridge/runtime/textfile"
)

// Workspace contains the settings, tools and lanes of one directory, as they were when it was opened.
type Workspace struct {
	Dir        string // absolute, with symlinks resolved
	Dirs       config.Dirs
	ClientName string // the name that an MCP host sent, or ""
	Config     *config.Config
	Project    *catalog.Project // nil if Dir is in no project
	Catalog    *catalog.Catalog
	Lanes      lanes.Registry
	Host       *lanes.Lane // the lane of the calling CLI, or nil
}

// Options configure Open.
type Options struct {
	Dirs    config.Dirs
	Presets fs.FS
	// NativeTools contains the signatures of the tools that are written in Go.
	NativeTools map[string]*signature.Signature
	ClientName  string
	// Mock enables the setting mock, whatever its configured value.
	Mock bool
}

// Open loads the workspace of inputDir, which may be relative or start with ~.
// An invalid directory or setting is a job.UsageError.
func Open(inputDir string, options Options) (*Workspace, error) {
	dir, err := ResolveDir(inputDir)
	if err != nil {
		return nil, job.UsageError{Err: &signature.ArgError{Name: "cwd", Problem: "must be a directory: " + err.Error()}}
	}
	w := &Workspace{Dir: dir, Dirs: options.Dirs, ClientName: options.ClientName}
	if w.Config, err = config.Load(w.Dirs, nil); err != nil {
		return nil, job.UsageError{Err: err}
	}
	files := &catalog.Files{Presets: options.Presets, MaxBytes: w.Config.MaxScriptBytes}
	w.Project = catalog.FindProject(files, dir, w.Dirs.State)
	if path, text := w.Project.Config(); path != "" {
		if w.Config, err = config.Load(w.Dirs, &config.Source{Path: path, Text: text}); err != nil {
			return nil, job.UsageError{Err: err}
		}
		files.MaxBytes = w.Config.MaxScriptBytes
	} else if path, text := w.Project.LastTrustedConfig(); path != "" {
		// An error is ignored, because it would also block "cli-bridge trust", which is
		// the fix. The settings that were parsed before the error still apply.
		trusted, _ := config.Load(w.Dirs, &config.Source{Path: path, Text: text})
		w.Config.MergeRestrictions(trusted)
	}
	if w.Catalog, err = catalog.New(files, w.UserWorkflowsDir(), w.Project, options.NativeTools); err != nil {
		return nil, err
	}
	w.Config.Mock = w.Config.Mock || options.Mock
	w.Lanes = lanes.NewRegistry(w.Config.Lanes, w.Config.ExtraPath)
	if w.Config.Mock {
		w.Lanes = w.Lanes.Mocked()
	}
	w.Host = w.Lanes.FindByClientName(cmp.Or(w.Config.Host, w.ClientName))
	return w, nil
}

// ForDryRun returns a copy in which each available lane is a mock lane. An unavailable
// lane stays unavailable, so that the estimate uses the lanes that a real run would.
func (w *Workspace) ForDryRun() *Workspace {
	dry := *w
	dry.Config = new(*w.Config)
	dry.Config.Mock = true
	dry.Lanes = w.Lanes.Mocked()
	for i, lane := range w.Lanes {
		if !w.IsAvailable(lane) {
			dry.Lanes[i] = lane
		}
	}
	if w.Host != nil {
		dry.Host = dry.Lanes.Find(w.Host.Key)
	}
	return &dry
}

// UnavailableReason returns why lane cannot be used even by name, or "" if it can.
func (w *Workspace) UnavailableReason(lane *lanes.Lane) string {
	return route.FormatUnavailable(lane, w.Config)
}

// IsAvailable reports whether lane is installed, enabled and permitted by the settings.
func (w *Workspace) IsAvailable(lane *lanes.Lane) bool { return w.UnavailableReason(lane) == "" }

// DailyCallLimit returns the maximum number of calls to lane per day, or 0 for no limit.
func (w *Workspace) DailyCallLimit(lane *lanes.Lane) int {
	if lane.DailyLimit == 0 && lane.Cost == lanes.Paid {
		return w.Config.PaidDailyLimit
	}
	return lane.DailyLimit
}

// HasProgram reports whether name is on PATH or in the setting extra_path.
func (w *Workspace) HasProgram(name string) bool {
	return lanes.FindProgram(name, w.Config.ExtraPath) != ""
}

// ResolveDir returns the absolute path of the existing directory inputDir, with symlinks resolved.
func ResolveDir(inputDir string) (string, error) {
	path, err := filepath.Abs(textfile.ResolvePath(".", inputDir))
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.IsDir() {
		return "", fmt.Errorf("%s is not a directory", path)
	}
	return filepath.EvalSymlinks(path)
}
