// Package runtime starts, resumes, detaches and cancels runs. It executes each script in a
// subprocess, and connects it to a journal and an executor. docs/internals/architecture.md describes its packages.
package runtime

import (
	"cmp"
	"io/fs"
	"sync"

	"cli-bridge/builtins/signature"
	"cli-bridge/lanes/client"
	"cli-bridge/lanes/supervisor"
	"cli-bridge/runtime/config"
	"cli-bridge/runtime/internal/staleness"
	"cli-bridge/runtime/route"
	"cli-bridge/runtime/scriptproc"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/workspace"
)

// Engine contains the resources that the runs of one process share. It opens
// each of them on first use, and is safe for concurrent use.
type Engine struct {
	// Mock enables the setting mock in every workspace. Set it before calling Open.
	Mock bool
	// IsServer is true if the engine serves an MCP host, and so expects more runs. Set it before calling Start.
	IsServer bool

	presets          fs.FS
	nativeTools      map[string]NativeTool
	dirs             config.Dirs
	laneClient       client.Client
	routeState       route.ProcessState
	scriptProcesses  scriptproc.Pool
	fingerprintCache staleness.Cache
	startupCleanup   sync.Once
	waitGroup        sync.WaitGroup // runs and background work

	mu       sync.Mutex
	store    *store.Store
	liveRuns map[string]*run
}

// NewEngine returns an engine whose built-in tools are the scripts in presets and nativeTools. The caller must Close it.
func NewEngine(presets fs.FS, nativeTools map[string]NativeTool) (*Engine, error) {
	dirs, err := config.FindDirs()
	return &Engine{presets: presets, nativeTools: nativeTools, dirs: dirs, liveRuns: map[string]*run{}}, err
}

// Close waits for all runs, whose contexts the caller must have ended, and stops every process that the engine started.
func (e *Engine) Close() {
	e.waitGroup.Wait()
	var closing sync.WaitGroup
	closing.Go(e.laneClient.Close)
	closing.Go(e.scriptProcesses.Close)
	if e.store != nil {
		_ = e.store.Close() // every write is already committed
	}
	closing.Wait()
}

// Open loads the workspace of inputDir. clientName is the name that an MCP host sent, or "".
func (e *Engine) Open(inputDir, clientName string) (*workspace.Workspace, error) {
	return e.openWorkspace(inputDir, clientName, e.Mock)
}

func (e *Engine) openWorkspace(inputDir, clientName string, mock bool) (*workspace.Workspace, error) {
	signatures := make(map[string]*signature.Signature, len(e.nativeTools))
	for name, tool := range e.nativeTools {
		signatures[name] = tool.Signature()
	}
	return workspace.Open(inputDir, workspace.Options{Dirs: e.dirs, Presets: e.presets, NativeTools: signatures, ClientName: clientName, Mock: mock})
}

// Store returns the state store, and opens it on first use.
func (e *Engine) Store() (s *store.Store, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.store == nil {
		e.store, err = store.Open(e.dirs.State)
	}
	return e.store, err
}

// LaneClient returns the client for real lanes.
func (e *Engine) LaneClient() *client.Client { return &e.laneClient }

// NewRouter returns a router over the lanes of w. It reads include_paid and wait_for_limits from options.
func (e *Engine) NewRouter(w *workspace.Workspace, s *store.Store, options signature.Values) *route.Router {
	var laneClient route.LaneClient = &e.laneClient
	if w.Config.Mock {
		laneClient = client.NewMock()
	}
	includesPaidByDefault := w.Config.Profile.Value == "max" && !options.IsSet("include_paid")
	return &route.Router{
		ProcessState: &e.routeState, Client: laneClient, Settings: w.Config, Store: s,
		Lanes: w.Lanes, Host: w.Host, HasHost: w.Config.Host != "" || w.ClientName != "",
		IncludePaid: options.Bool("include_paid") || includesPaidByDefault, WaitForLimits: options.Bool("wait_for_limits"),
	}
}

// SaveOutput saves text as a file of the run runID, which may be "", and returns its path.
func (e *Engine) SaveOutput(runID, name, text string) (string, error) {
	s, err := e.Store()
	if err != nil {
		return "", err
	}
	return s.SaveText(cmp.Or(runID, store.NoRunID), name, text)
}

// RunSubprocessMain runs the main function of a subprocess that an engine started: a supervisor, a script
// interpreter or a detached run. It returns false if args select none of them. A program must call it first.
func RunSubprocessMain(args []string, presets fs.FS, nativeTools map[string]NativeTool) (isSubprocess bool, err error) {
	if len(args) != 1 {
		return false, nil
	}
	switch args[0] {
	case supervisor.Argument:
		return true, supervisor.Serve()
	case scriptproc.Argument:
		return true, scriptproc.Serve()
	case detachedArgument:
		return true, runDetachedMain(presets, nativeTools)
	}
	return false, nil
}
