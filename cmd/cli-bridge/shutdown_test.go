//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func createPipe(t *testing.T) (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	requireNoError(t, err)
	t.Cleanup(func() { reader.Close(); writer.Close() })
	return reader, writer
}

// fillPipe makes the next write to an empty pipe block.
func fillPipe(t *testing.T, writer *os.File) {
	capacity, err := unix.FcntlInt(writer.Fd(), unix.F_GETPIPE_SZ, 0)
	requireNoError(t, err)
	_, err = writer.Write(make([]byte, capacity))
	requireNoError(t, err)
}

func waitForExit(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if err := waitForProcessExit(fmt.Sprint(cmd.Process.Pid), time.Minute); err != nil {
		_ = cmd.Process.Kill()
		t.Fatal(err)
	}
	requireNoError(t, cmd.Wait())
}

func TestServe_ExitsWithBlockedOutputPipes(t *testing.T) {
	t.Parallel()
	const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`
	const requests = `{"jsonrpc":"2.0","method":"notifications/initialized"}
not a message, which is reported on stderr
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"ask_a","arguments":{"task":"hi"},"_meta":{"progressToken":1}}}
{"jsonrpc":"2.0","id":3,"method":"tools/list"}
{"jsonrpc":"2.0","id":4,"method":"no/such/method"}`
	type process struct {
		*exec.Cmd
		stdin, stdout io.Closer
	}
	for name, stop := range map[string]func(process) error{
		"SIGTERM":       func(p process) error { return p.Process.Signal(syscall.SIGTERM) },
		"SIGINT":        func(p process) error { return p.Process.Signal(syscall.SIGINT) },
		"SIGHUP":        func(p process) error { return p.Process.Signal(syscall.SIGHUP) },
		"stdin closed":  func(p process) error { return p.stdin.Close() },
		"stdout closed": func(p process) error { return p.stdout.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := newTestEnv(t, "ASK=hang", "CLI_BRIDGE_LOG=debug")
			cmd := env.newCommand("serve")
			stdin, err := cmd.StdinPipe()
			requireNoError(t, err)
			stdout, stdoutWriter := createPipe(t)
			_, stderrWriter := createPipe(t)
			fillPipe(t, stderrWriter)
			cmd.Stdout, cmd.Stderr = stdoutWriter, stderrWriter
			requireNoError(t, cmd.Start())
			defer func() { _ = cmd.Process.Kill() }()
			_, err = fmt.Fprintln(stdin, initialize)
			requireNoError(t, err)
			_, err = bufio.NewReader(stdout).ReadString('\n')
			requireNoError(t, err)
			fillPipe(t, stdoutWriter)
			_, err = fmt.Fprintln(stdin, requests)
			requireNoError(t, err)
			lanePID := env.waitForFile("signals/pid.a.1")

			requireNoError(t, stop(process{cmd, stdin, stdout}))
			waitForExit(t, cmd)
			requireNoError(t, waitForProcessExit(lanePID, time.Minute))
			// A run whose status was not stored also shows as interrupted, but with a different error.
			id := requireMatch(t, env.runCommand(0, "runs", "list"), runIDPattern)
			assertMatches(t, env.runCommand(130, "runs", "result", id), "the run was interrupted")
		})
	}
}
