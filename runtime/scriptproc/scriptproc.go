// Package scriptproc runs a script in a subprocess, so that an infinite loop or unbounded allocation
// cannot affect the parent.
package scriptproc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"

	"cli-bridge/builtins"
	"cli-bridge/builtins/effect"
	"cli-bridge/lanes/output"
	"cli-bridge/lanes/supervisor"
	"cli-bridge/lanes/uptime"
)

// Argument is the first command-line argument that makes main call [Serve].
const Argument = "__script"

// Limits are the resource limits that the interpreter cannot enforce itself.
type Limits struct {
	MemoryMB int
	Compute  time.Duration // between two effects
}

// parentMessage is sent to the child: first a Request, then a Response for each Batch.
type parentMessage struct {
	Request  *executeRequest  `cbor:",omitempty"`
	Response *effect.Response `cbor:",omitempty"`
}

type executeRequest struct {
	Execution builtins.ExecutionRequest
	MemoryMB  int
	Tests     []string // to run in place of main
}

// childMessage is sent to the parent. Exactly one of its pointers is set.
type childMessage struct {
	Batch        *effect.Batch             `cbor:",omitempty"`
	Notification *effect.Notification      `cbor:",omitempty"`
	Result       *builtins.ExecutionResult `cbor:",omitempty"`
	IsReusable   bool                      `cbor:",omitempty"` // with Result: whether the child can run another script
}

// Process is a child process that runs one script at a time.
type Process struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	stderr crashLog
	exited chan struct{}

	decoder    *cbor.Decoder
	memoryMB   int  // the memory limit, fixed by the first script
	isReusable bool // whether it can run another script
}

// Start starts a child process. The caller must Close it or release it to a Pool.
func Start() (*Process, error) {
	p := &Process{cmd: supervisor.NewSelfCommand(Argument), exited: make(chan struct{})}
	// Wait would close a StdoutPipe before its last message is read.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childStdout.Close()
	p.stdout, p.cmd.Stdout, p.cmd.Stderr = stdout, childStdout, &p.stderr
	p.decoder = effect.NewDecoder(bufio.NewReader(stdout))
	p.stdin, err = p.cmd.StdinPipe()
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		stdout.Close()
		return nil, fmt.Errorf("cannot start a process for the script: %w", err)
	}
	go func() {
		_ = p.cmd.Wait() // diagnoseExit reads the status
		close(p.exited)
	}()
	return p, nil
}

func (p *Process) isAlive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Close kills the process and waits for it to exit.
func (p *Process) Close() {
	_ = p.cmd.Process.Kill()
	<-p.exited
	p.stdout.Close()
}

// Execute runs [builtins.Execute] in the child. It returns the error of handler, the cause of ctx, or
// an error that describes the child's crash.
func (p *Process) Execute(ctx context.Context, execution builtins.ExecutionRequest, limits Limits, handler effect.Handler) (builtins.ExecutionResult, error) {
	return p.execute(ctx, executeRequest{Execution: execution, MemoryMB: limits.MemoryMB}, limits, handler)
}

// Test runs [scripttest.Execute] in the child. It returns the same errors as Execute.
func (p *Process) Test(ctx context.Context, execution builtins.ExecutionRequest, tests []string, limits Limits, handler effect.Handler) (builtins.ExecutionResult, error) {
	return p.execute(ctx, executeRequest{Execution: execution, MemoryMB: limits.MemoryMB, Tests: tests}, limits, handler)
}

func (p *Process) execute(ctx context.Context, request executeRequest, limits Limits, handler effect.Handler) (builtins.ExecutionResult, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	p.memoryMB, p.isReusable = limits.MemoryMB, false
	stopKillOnCancel := context.AfterFunc(ctx, func() { _ = p.cmd.Process.Kill() })
	// The step limit is not sufficient: one step, such as a huge power, can take arbitrarily long.
	expire := func() {
		cancel(fmt.Errorf("script exceeded max_compute_s (%v) between two effects; reduce the computation, or raise that setting", limits.Compute))
	}
	stopTimer := uptime.AfterFunc(limits.Compute, expire)
	defer func() { stopTimer() }()

	encoder := effect.NewEncoder(p.stdin)
	sendErr := encoder.Encode(parentMessage{Request: &request})
	for sendErr == nil {
		var message childMessage
		if p.decoder.Decode(&message) != nil {
			break
		}
		switch {
		case message.Result != nil:
			p.isReusable = stopKillOnCancel() && message.IsReusable
			return *message.Result, nil
		case message.Notification != nil:
			handler.Notify(*message.Notification)
		case message.Batch != nil:
			stopTimer()
			response, err := handler.Next(*message.Batch)
			if err != nil {
				return builtins.ExecutionResult{}, err
			}
			stopTimer = uptime.AfterFunc(limits.Compute, expire)
			sendErr = encoder.Encode(parentMessage{Response: &response})
		}
	}
	// A pipe failed, so the child has crashed or was killed.
	if ctx.Err() != nil {
		return builtins.ExecutionResult{}, context.Cause(ctx)
	}
	return builtins.ExecutionResult{}, p.diagnoseExit(limits)
}

// diagnoseExit kills the child if necessary, and returns an error that explains its exit.
func (p *Process) diagnoseExit(limits Limits) error {
	p.Close()
	switch stderr := p.stderr.String(); {
	case strings.Contains(stderr, "stack overflow"):
		return errors.New("stack overflow in the script: a value contains itself, or is nested too deeply")
	case isOutOfMemory(stderr):
		return fmt.Errorf("script exceeded max_script_memory_mb (%d MB); reduce its memory use, or raise that setting", limits.MemoryMB)
	default:
		return fmt.Errorf("the script's process exited unexpectedly (%v) %s", p.cmd.ProcessState, output.TruncateLine(stderr, 300))
	}
}

// isOutOfMemory reports whether stderr is that of a Go process that ran out of memory. The garbage
// collector does not check the allocation of its own queue, and crashes with a bare SIGSEGV; a fault
// in other code would be a panic.
func isOutOfMemory(stderr string) bool {
	return strings.Contains(stderr, "out of memory") || strings.Contains(stderr, "allocate") || strings.Contains(stderr, "pthread_create") ||
		strings.HasPrefix(stderr, "SIGSEGV") && strings.Contains(stderr, "\ngoroutine 0 ")
}

// crashLog keeps the first 1024 bytes of stderr, where Go prints the cause of a crash.
type crashLog struct{ data []byte }

func (l *crashLog) Write(p []byte) (int, error) {
	l.data = append(l.data, p[:min(len(p), 1024-len(l.data))]...)
	return len(p), nil
}

func (l *crashLog) String() string { return string(l.data) }
