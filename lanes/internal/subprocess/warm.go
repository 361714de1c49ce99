package subprocess

import (
	"cmp"
	"context"
	"crypto/sha256"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/configfile"
	"cli-bridge/lanes/supervisor"
)

// ServerAdapter describes a mode in which one process of a CLI serves many prompts, each in a new context.
type ServerAdapter struct {
	// Adapter's parser must call BeginPrompt before it sends the prompt, and set
	// IsReusable if the process can serve another call.
	Adapter Adapter
	// CanServe, if set, reports whether the server would treat the call as a cold process does.
	CanServe func(launch *Launch) bool
	// GetAccountID, if set, returns a string that changes with the account, for a login that Spec.WarmWatch cannot detect.
	GetAccountID func() string
	// Listen is set for a server that serves concurrent calls over HTTP. It adds the
	// listening address to launch.Command, and returns the server's URL.
	Listen func(launch *Launch) (url string, err error)
}

// callWarm makes the call of launch on a warm process. If isDone is false, the call must be made cold.
func (r *Runner) callWarm(ctx context.Context, adapter *Adapter, launch *Launch, waitForBilling func() *lanes.Failure) (result lanes.Result, isDone bool) {
	lane, call := launch.Lane, launch.Call
	isPlainAsk := !call.Build && !call.PersistSession && call.Session.ID == "" && len(call.Images) == 0
	if lane.Warm == "" || !isPlainAsk || !r.warmPool.shouldUseWarm(lane.Key, call.WarmPool) {
		return result, false
	}
	if lane.Warm == lanes.WarmServer {
		launch.server, adapter = adapter.Server, &adapter.Server.Adapter
	}
	workerLaunch := *launch // prepared again by the worker, in a directory that outlives the call
	defer launch.removeFiles()
	if err := launch.prepare(ctx, adapter); err != nil {
		return result, false // the cold start reports the error, if it recurs
	}
	if launch.needsPromptEarly || launch.server != nil && launch.server.CanServe != nil && !launch.server.CanServe(launch) {
		return result, false
	}
	if failure := waitForBilling(); failure != nil {
		return lanes.Result{Failure: failure}, true
	}
	key := newPoolKey(launch)
	w, wasRunning := r.warmPool.acquire(key, call.WarmPool, func(w *worker) { w.run(adapter, workerLaunch) })
	if w == nil {
		return result, false
	}
	if wasRunning && !key.isSingleUse { // must precede StartSession, whose response may arrive before attach
		w.stdout.discardBuffer()
		w.stderr.discardBuffer()
	}
	state := &CallState{Launch: launch, worker: w, stdin: w.stdin, isNewProcess: !wasRunning}
	result = adapter.runCall(ctx, state, adapter.newParser(state), func(ctx context.Context, streams supervisor.Streams) (int, error) {
		return w.attach(ctx, state, streams)
	})
	result.IsWarm = wasRunning

	if state.needsColdStart {
		r.warmPool.discard(w)
		return result, false
	}
	isLoggedOut := result.Failure != nil && result.Failure.Kind == lanes.Auth
	// A prestarted process prints nothing before its prompt, so it may already have been killed.
	wasKilled := key.isSingleUse && result.Failure != nil && result.ExitCode > 128
	isPromptLost := (!state.isPromptSent || wasKilled) && ctx.Err() == nil
	if isPromptLost && !wasRunning {
		r.warmPool.startBackoff(key)
	}
	if isPromptLost || !state.IsReusable {
		r.warmPool.discard(w)
	} else {
		r.warmPool.release(w, call.WarmPool, isLoggedOut)
	}
	// A running process may have cached an obsolete login, so a new one must confirm the failure.
	return result, !isPromptLost && (!isLoggedOut || !wasRunning)
}

// poolKey has the properties that a warm process must share with a call to serve it.
type poolKey struct {
	commandHash hash        // of the arguments, environment, sandbox and files
	configHash  hash        // of the program and the files that it reads only at startup
	dir         os.FileInfo // detects a working directory that was deleted and created again
	isShared    bool        // the process serves concurrent calls
	isSingleUse bool        // the process serves one call
}

func newPoolKey(l *Launch) poolKey {
	// These two directories differ for each start.
	removeTempDirs := strings.NewReplacer(cmp.Or(l.FilesDir(), l.Call.TempDir), "", l.Call.TempDir, "")
	// The lane's first start may create this cache directory, which only then joins the allow-list.
	homeCache := filepath.Join(os.Getenv("HOME"), ".cache")
	writable := slices.DeleteFunc(slices.Clone(l.Command.Sandbox.Writable), func(path string) bool { return path == homeCache })
	commandParts := slices.Concat([]string{l.Lane.Key, l.Call.Dir}, l.Command.Args, slices.Sorted(slices.Values(l.Command.Env)),
		l.Command.Sandbox.Protected, writable)
	for _, name := range slices.Sorted(maps.Keys(l.files)) {
		commandParts = append(commandParts, name, l.files[name])
	}

	dir, _ := os.Stat(l.Call.Dir) // if it is missing, the start fails
	return poolKey{
		commandHash: sha256.Sum256([]byte(removeTempDirs.Replace(strings.Join(commandParts, "\x00")))),
		configHash:  hashConfig(l.Lane, l.server),
		dir:         dir,
		isShared:    l.server != nil && l.server.Listen != nil,
		isSingleUse: l.server == nil,
	}
}

type hash = [sha256.Size]byte

// hashConfig returns a hash of the versions of the lane's program and WarmWatch files, and of the account. server may be nil.
func hashConfig(lane *lanes.Lane, server *ServerAdapter) hash {
	versions := []string{configfile.GetVersion(lane.Path())}
	for _, pattern := range lanes.ExpandAll(lane.WarmWatch, nil) {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			versions = append(versions, configfile.GetVersion(path))
		}
	}
	if server != nil && server.GetAccountID != nil {
		versions = append(versions, server.GetAccountID())
	}
	return sha256.Sum256([]byte(strings.Join(versions, "\x00")))
}

// supersedes reports whether older has the same command as k, but another configuration or directory.
func (k poolKey) supersedes(older poolKey) bool {
	return k.commandHash == older.commandHash && (k.configHash != older.configHash || !os.SameFile(k.dir, older.dir))
}
