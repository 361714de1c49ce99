package subprocess

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/environ"
	"cli-bridge/lanes/output"
	"cli-bridge/lanes/supervisor"
)

// queryTimeout allows for a CLI that unpacks itself on its first start.
const queryTimeout = 30 * time.Second

// ErrTimeout is the cause of a context that a timeout has cancelled.
var ErrTimeout = errors.New("timed out")

// Runner makes calls on CLIs, and owns their warm processes. Its zero value is
// ready, and it is safe for concurrent use.
type Runner struct {
	warmPool      warmPool
	loginStatuses sync.Map // the output of each lane's LoginCheck, by loginCacheKey
}

// Call makes call on a warm process if possible, and otherwise on a new one. supervisors starts the processes.
func (r *Runner) Call(ctx context.Context, supervisors *supervisor.Pool, adapter *Adapter, lane *lanes.Lane, call lanes.Call) lanes.Result {
	waitForBilling := r.startBillingCheck(ctx, supervisors, adapter, lane, call.ExecEnv)
	result, isDone := r.callWarm(ctx, adapter, newLaunch(supervisors, lane, call), waitForBilling)
	if !isDone {
		result = callCold(ctx, adapter, newLaunch(supervisors, lane, call), waitForBilling)
	}
	if failure := waitForBilling(); failure != nil {
		return lanes.Result{ExitCode: -1, Failure: failure}
	}
	return result
}

// callCold makes the call of launch on a new process. The process receives no prompt if waitForBilling fails.
func callCold(ctx context.Context, adapter *Adapter, launch *Launch, waitForBilling func() *lanes.Failure) lanes.Result {
	defer launch.removeFiles()
	if err := launch.prepare(ctx, adapter); err != nil {
		return lanes.NewRejectedResult(err)
	}
	if launch.needsPromptEarly && waitForBilling() != nil {
		return lanes.Result{}
	}
	return adapter.RunCold(ctx, launch, func(ctx context.Context, streams supervisor.Streams) (int, error) {
		streams.Stdin = gatedReader{streams.Stdin, waitForBilling}
		return launch.supervisors.Run(ctx, launch.Command, streams)
	})
}

// Close stops every warm process. It blocks until the calls on them have ended.
func (r *Runner) Close() { r.warmPool.close() }

// InfoCommandResult is the output of a query, without terminal escapes.
type InfoCommandResult struct {
	Stdout, Stderr string
	ExitCode       int
}

// CombinedOutput returns Stdout, a newline and Stderr.
func (q InfoCommandResult) CombinedOutput() string { return q.Stdout + "\n" + q.Stderr }

// RunInfoCommand runs the program of cmd with args, such as --version, in the root directory, where
// no repository's settings apply. A non-zero exit code is an error, returned with the output.
func RunInfoCommand(ctx context.Context, supervisors *supervisor.Pool, cmd supervisor.Command, args []string) (InfoCommandResult, error) {
	if cmd.Path == "" {
		return InfoCommandResult{}, errors.New(`the lane's program was not found: install it, or set the lane's "bin"`)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, queryTimeout, ErrTimeout)
	defer cancel()
	cmd.Dir, cmd.Env = "/", environ.Set(slices.Clone(cmd.Env), "PWD", "/")
	cmd.Args = append([]string{cmd.Path}, args...)
	overflow := output.Overflow{Limit: 4 << 20, Dir: environ.Get(cmd.Env, "TMPDIR")}
	stdout, stderr := &output.Spool{Overflow: overflow}, &output.Spool{Overflow: overflow}
	exitCode, err := supervisors.Run(ctx, cmd, supervisor.Streams{Stdout: stdout, Stderr: stderr})
	result := InfoCommandResult{output.StripEscapes(stdout.Finish()), output.StripEscapes(stderr.Finish()), exitCode}
	if err == nil && exitCode != 0 {
		err = errors.New(lanes.AppendOutput(fmt.Sprintf("the program exited with code %d", exitCode), result.CombinedOutput()))
	}
	if err != nil {
		return result, fmt.Errorf("%s: %w", strings.Join(args, " "), err)
	}
	return result, nil
}
