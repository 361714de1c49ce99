package runtime

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
	"cli-bridge/lanes/supervisor"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/job"
)

// detachedArgument selects runDetachedMain in a subprocess.
const detachedArgument = "__detached"

// startDetached starts request in a process that outlives this one. The job's report contains the run ID.
func startDetached(request runRequest) (job.Job, error) {
	program, err := request.tool.Program()
	if err != nil {
		return nil, err
	}
	invocation := newInvocation(request, program)
	invocation.Args["async"] = signature.Arg{JSON: "false"}
	encoded, err := effect.Marshal(invocation)
	if err != nil {
		return nil, err
	}
	worker := supervisor.NewSelfCommand(detachedArgument)
	worker.Dir = "" // settings may be relative to this process's directory
	worker.Env, worker.Stdin = os.Environ(), bytes.NewReader(encoded)
	stdout, err := worker.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := worker.Start(); err != nil {
		return nil, fmt.Errorf("cannot start the background process of the run: %w", err)
	}
	var report job.Report
	err = effect.NewDecoder(stdout).Decode(&report)
	go func() { _ = worker.Wait() }() // reaps the process; the run's result is in the store
	if err != nil {
		return nil, fmt.Errorf("the background process of the run exited during startup: %w", err)
	}
	return job.Finished(report), nil
}

// runDetachedMain reads a history.Invocation from stdin, starts it, writes a
// job.Report with the run ID or the error to stdout, and returns when the run ends.
func runDetachedMain(presets fs.FS, nativeTools map[string]NativeTool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // the parent may already have exited
	var invocation history.Invocation
	if err := effect.NewDecoder(os.Stdin).Decode(&invocation); err != nil {
		return err
	}
	engine, err := NewEngine(presets, nativeTools)
	if err != nil {
		return err
	}
	defer engine.Close()
	started, err := engine.startInvocation(ctx, invocation, invocation.Args, job.Callbacks{})
	if err != nil {
		return effect.NewEncoder(os.Stdout).Encode(job.NewFailedReport(err))
	}
	_ = effect.NewEncoder(os.Stdout).Encode(job.Report{RunID: started.(*run).id, Status: job.Running, Mock: invocation.Mock})
	engine.runNotifyCommand(started.(*run), started.Wait(context.Background()))
	return nil
}
