package command

import (
	"context"
	"fmt"
	"io"
	"os"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes/output"
	"cli-bridge/lanes/supervisor"
)

// RunHook runs line, a command from the user's settings, in dir with no sandbox and with stdin as its input.
// If the command fails, the error contains the end of its output.
func RunHook(ctx context.Context, supervisors *supervisor.Pool, line effect.CommandLine, dir string, stdin io.Reader) error {
	env, removeEnv, err := NewProbeEnv(64 << 10)
	if err != nil {
		return err
	}
	defer removeEnv()
	if _, err := os.Stat(dir); err == nil {
		env.Dir = dir
	}
	combined := &output.Spool{Overflow: env.Overflow}
	streams := supervisor.Streams{Stdin: stdin, Stdout: io.Discard, Stderr: combined}
	exitCode, err := Runner{Supervisors: supervisors}.runProcess(ctx, Command{Line: line, Env: env}, streams)
	stderr := combined.Finish()
	if err != nil || exitCode == 0 {
		return err
	}
	return fmt.Errorf("exited with code %d: %s", exitCode, output.Tail(stderr, 500))
}
