package subprocess

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"cli-bridge/lanes/internal/wire"
	"cli-bridge/lanes/supervisor"
)

// How long a warm process may take to accept a prompt, before the call starts cold.
const (
	startTimeout = time.Minute
	readyTimeout = 10 * time.Second // for a process that has served a call
)

var errWorkerStopped = errors.New("the warm process was stopped during the call")

// worker is a warm process.
type worker struct {
	key    poolKey
	ctx    context.Context // the process is stopped when it is done
	cancel context.CancelFunc

	stdin          *stdinQueue
	stdout, stderr outputRouter
	supervisorPID  atomic.Int64

	ready  chan struct{} // closed once the process accepts input, and launch and url are set
	launch *Launch
	url    string

	exited   chan struct{} // closed once the process tree has exited, and exitCode and err are set
	exitCode int
	err      error

	cleanedUp chan struct{} // closed once its temporary directory has been removed

	// The pool's mutex guards these.
	activeCalls, totalCalls int
	idleTimer               *time.Timer
}

// run starts the process of launch, which is not yet prepared, and returns once w.ctx is done and the process has exited.
func (w *worker) run(adapter *Adapter, launch Launch) {
	// The process outlives the run, and so needs its own temporary directory.
	launch.Call.TempDir, w.err = createTempDir(launch.Call.WarmPool.Dir, launch.Lane.Key+"-")
	if w.err == nil {
		w.exitCode, w.err = w.runProcess(adapter, &launch)
	}
	w.stdin.abort()
	close(w.exited)
	<-w.ctx.Done() // a call may still read files in the directory
	_ = os.RemoveAll(launch.Call.TempDir)
	close(w.cleanedUp)
}

func createTempDir(parent, prefix string) (string, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, prefix)
}

func (w *worker) runProcess(adapter *Adapter, launch *Launch) (exitCode int, err error) {
	if err := launch.prepare(w.ctx, adapter); err != nil {
		return -1, err
	}
	w.launch, launch.Command.ScratchDir = launch, launch.Call.TempDir
	streams := supervisor.Streams{Stdin: w.stdin, Stdout: &w.stdout, Stderr: &w.stderr, OnStart: func(pid int) { w.supervisorPID.Store(int64(pid)) }}
	markReady := sync.OnceFunc(func() { close(w.ready) })
	if w.key.isShared {
		w.url, err = launch.server.Listen(launch)
		if err != nil {
			return -1, err
		}
		streams.Stdout = &wire.LineWriter{OnLine: func(line []byte) {
			if bytes.Contains(line, []byte("listening")) {
				markReady()
			}
		}}
	} else {
		markReady()
	}
	return launch.supervisors.Run(w.ctx, launch.Command, streams)
}

func (w *worker) hasExited() bool {
	select {
	case <-w.exited:
		return true
	default:
		return false
	}
}

// attach routes the process's output to streams, until ctx is done or the process exits.
func (w *worker) attach(ctx context.Context, state *CallState, streams supervisor.Streams) (exitCode int, err error) {
	timeout := readyTimeout
	if state.isNewProcess || w.key.isShared { // another call may have just started a shared process
		timeout = startTimeout
	}
	readyTimer := time.AfterFunc(timeout, func() {
		state.mu.Lock()
		defer state.mu.Unlock()
		if !state.isPromptSent {
			state.Stop(ErrNotReady)
		}
	})
	defer readyTimer.Stop()
	if !w.key.isShared {
		defer w.stdout.connect(streams.Stdout)()
		defer w.stderr.connect(streams.Stderr)()
	}
	if w.key.isSingleUse {
		w.sendPrompt(ctx, state)
	}
	select {
	case <-ctx.Done():
		return -1, context.Cause(ctx)
	case <-w.exited:
		if w.ctx.Err() != nil {
			return -1, errWorkerStopped
		}
		return w.exitCode, w.err
	}
}

// sendPrompt writes the call's Stdin to a prestarted process, and closes its input.
func (w *worker) sendPrompt(ctx context.Context, state *CallState) {
	select {
	case <-w.ready:
	case <-w.exited:
	case <-ctx.Done():
		return
	}
	if w.hasExited() {
		return
	}
	state.mu.Lock()
	defer state.mu.Unlock()
	w.stdin.write(state.Launch.Stdin)
	w.stdin.close()
	state.isPromptSent = true
	// The parser must read the files of the process, and not those that were prepared for the call.
	state.Launch = &Launch{Lane: state.Launch.Lane, Call: state.Launch.Call, Command: w.launch.Command, placeholders: w.launch.placeholders}
}

// maxBufferedBytes is far more than a CLI prints before it receives a prompt.
const maxBufferedBytes = 1 << 20

// outputRouter forwards a process's output to the active call, and buffers it while there is none.
type outputRouter struct {
	mu          sync.Mutex
	destination io.Writer
	buffer      []byte
}

func (r *outputRouter) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.destination != nil {
		return r.destination.Write(p)
	}
	if len(r.buffer) < maxBufferedBytes {
		r.buffer = append(r.buffer, p...)
	}
	return len(p), nil
}

// discardBuffer drops the output that arrived after the previous call.
func (r *outputRouter) discardBuffer() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.buffer = nil
}

// connect writes the buffered output to destination, and forwards further output until disconnect is called.
func (r *outputRouter) connect(destination io.Writer) (disconnect func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, _ = destination.Write(r.buffer)
	r.destination, r.buffer = destination, nil
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.destination = nil
	}
}
