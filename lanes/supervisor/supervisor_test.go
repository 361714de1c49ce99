package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// These tests need no shell, so they run on every system. The test binary runs as each helper process.

const roleArgument = "__role"

func TestMain(m *testing.M) {
	switch {
	case len(os.Args) == 2 && os.Args[1] == Argument:
		_ = Serve()
	case len(os.Args) == 4 && os.Args[1] == roleArgument:
		os.Exit(runRole(os.Args[2], os.Args[3]))
	default:
		m.Run()
	}
}

func newRoleCommand(role, dir string) Command {
	path, _ := os.Executable()
	return Command{Path: path, Args: []string{path, roleArgument, role, dir}, Dir: dir, Env: os.Environ()}
}

var discardStreams = Streams{Stdout: io.Discard, Stderr: io.Discard}

func runRole(role, dir string) int {
	switch role {
	case "echo":
		_, _ = io.Copy(os.Stdout, os.Stdin)
		fmt.Fprint(os.Stderr, CountAncestorSupervisors())
		return 7
	case "owner":
		_, _ = new(Pool).Run(context.Background(), newRoleCommand("spawn-and-wait", dir), discardStreams)
	case "spawn-and-wait", "spawn-and-exit":
		child := newRoleCommand("hold-lock", dir)
		_ = exec.Command(child.Path, child.Args[1:]...).Start()
		waitUntil(func() bool { return isLockHeld(dir) })
		if role == "spawn-and-wait" {
			time.Sleep(time.Minute)
		}
	case "hold-lock":
		lock := flock.New(filepath.Join(dir, "lock"))
		_ = lock.Lock()
		time.Sleep(2 * time.Minute)
		_ = lock.Close()
	}
	return 0
}

// isLockHeld reports whether the lock holder, a grandchild of the supervisor, is alive.
func isLockHeld(dir string) bool {
	lock := flock.New(filepath.Join(dir, "lock"))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func waitUntil(condition func() bool) bool {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if condition() {
			return true
		}
	}
	return false
}

func TestRun_ReturnsStreamsExitCodeAndDepth(t *testing.T) {
	var pool Pool
	defer pool.Close()
	for range 2 { // the second iteration reuses the supervisor
		var stdout, stderr strings.Builder
		code, err := pool.Run(t.Context(), newRoleCommand("echo", t.TempDir()), Streams{Stdin: strings.NewReader("hello"), Stdout: &stdout, Stderr: &stderr})
		if code != 7 || err != nil || stdout.String() != "hello" || stderr.String() != fmt.Sprint(CountAncestorSupervisors()+1) {
			t.Errorf("actual %d, %v, %q, at depth %s", code, err, &stdout, &stderr)
		}
		missing := filepath.Join(t.TempDir(), "missing")
		if _, err := pool.Run(t.Context(), Command{Path: missing, Args: []string{missing}}, discardStreams); !errors.As(err, new(*StartError)) {
			t.Errorf("a missing program returned %v, expected a StartError", err)
		}
	}
}

func TestRun_KillsDescendantsOnExit(t *testing.T) {
	var pool Pool
	defer pool.Close()
	dir := t.TempDir()
	if code, err := pool.Run(t.Context(), newRoleCommand("spawn-and-exit", dir), discardStreams); code != 0 || err != nil || isLockHeld(dir) {
		t.Errorf("actual %d, %v; the child is alive: %t", code, err, isLockHeld(dir))
	}
}

func TestRun_KillsDescendantsOnCancel(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	streams, memory := discardStreams, 0
	streams.OnStart = func(pid int) {
		if waitUntil(func() bool { return isLockHeld(dir) }) {
			memory = MeasureTreeMemory(pid)
		}
		cancel()
	}
	cmd := newRoleCommand("spawn-and-wait", dir)
	cmd.ScratchDir = t.TempDir()
	_, err := new(Pool).Run(ctx, cmd, streams)
	if _, statErr := os.Stat(cmd.ScratchDir); !errors.Is(err, context.Canceled) || isLockHeld(dir) || statErr == nil || memory < 1<<20 {
		t.Errorf("error: %v; child alive: %t; stat of Scratch: %v; memory: %d bytes", err, isLockHeld(dir), statErr, memory)
	}
}

func TestRun_KillsDescendantsWhenOwnerIsKilled(t *testing.T) {
	dir := t.TempDir()
	role := newRoleCommand("owner", dir)
	owner := exec.Command(role.Path, role.Args[1:]...)
	if err := owner.Start(); err != nil {
		t.Fatal(err)
	}
	hasStarted := waitUntil(func() bool { return isLockHeld(dir) })
	_ = owner.Process.Kill()
	_ = owner.Wait()
	if hasExited := waitUntil(func() bool { return !isLockHeld(dir) }); !hasStarted || !hasExited {
		t.Errorf("the child began: %t, and ended: %t", hasStarted, hasExited)
	}
}
