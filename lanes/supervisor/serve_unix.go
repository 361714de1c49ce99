//go:build unix

package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

// gracePeriod is the time between SIGTERM and SIGKILL.
const gracePeriod = 1500 * time.Millisecond

// Serve is the main function of a supervisor process, whose stdin is the socket to its owner.
func Serve() error {
	s, err := openSocket(os.Stdin)
	if err != nil {
		return err
	}
	if err := adoptOrphans(); err != nil {
		return err
	}
	shutdownCtx, shutDown := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer shutDown()

	type job struct {
		cmd Command
		fds []int
	}
	jobs := make(chan job)
	go func() {
		defer shutDown() // the owner closed the socket or exited
		for {
			cmd, fds, err := s.receive()
			if err != nil {
				return
			}
			jobs <- job{cmd, fds}
		}
	}()
	for {
		select {
		case <-shutdownCtx.Done():
			return nil
		case j := <-jobs:
			if err := s.encoder.Encode(supervise(shutdownCtx, j.cmd, j.fds)); err != nil {
				return err
			}
		}
	}
}

// supervise runs cmd with fds as its standard streams, and returns once it and all its descendants
// have exited. It kills them when the program exits or shutdownCtx is cancelled.
func supervise(shutdownCtx context.Context, cmd Command, fds []int) exitStatus {
	var status exitStatus
	started := make(chan int, 1)
	exited, allReaped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(allReaped)
		// Landlock restricts the calling thread and its children. The thread is never unlocked, so it exits
		// with this goroutine.
		runtime.LockOSThread()
		pid, err := startProgram(cmd, fds)
		started <- pid
		if err != nil {
			status.Error = err.Error()
			return
		}
		reapChildren(pid, &status.Code, exited)
	}()
	pid := <-started
	select {
	case <-allReaped:
	case <-exited:
	case <-shutdownCtx.Done():
		if cmd.SkipsSIGTERM && pid != 0 {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	if pid != 0 {
		killTree(pid, allReaped)
		killOrphans(pid)
	}
	<-allReaped
	if shutdownCtx.Err() != nil {
		_ = os.RemoveAll(cmd.ScratchDir) // the owner may have exited, so an error cannot be reported
	}
	return status
}

func startProgram(cmd Command, fds []int) (int, error) {
	attr := &syscall.ProcAttr{Dir: cmd.Dir, Env: cmd.Env, Sys: newProgramAttr()}
	for _, fd := range fds {
		defer syscall.Close(fd)
		attr.Files = append(attr.Files, uintptr(fd))
	}
	if err := cmd.Sandbox.apply(); err != nil {
		return 0, fmt.Errorf("cannot apply the Landlock sandbox (set the setting sandbox to off to disable it): %w", err)
	}
	pid, err := syscall.ForkExec(cmd.Path, cmd.Args, attr)
	if err != nil {
		return 0, fmt.Errorf("cannot start %s: %w", cmd.Path, err)
	}
	return pid, nil
}

// reapChildren waits for every child, including adopted ones, and stores the exit code of program in
// code. It closes exited if program exits while other children are running.
func reapChildren(program int, code *int, exited chan struct{}) {
	options := 0
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, options, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return // no child is left
		case pid == 0:
			close(exited)
			options = 0
		case pid == program:
			*code = status.ExitStatus()
			if status.Signaled() {
				*code = 128 + int(status.Signal())
			}
			options = syscall.WNOHANG
		}
	}
}

// killTree signals the process group and this process's children until allReaped is closed. The
// children of each killed process are adopted, so this reaches every descendant.
func killTree(group int, allReaped <-chan struct{}) {
	deadline := time.Now().Add(gracePeriod)
	isSignaled := map[int]bool{}
	for targets := []int{-group}; ; targets = append(listChildren(), -group) {
		for _, pid := range targets {
			if time.Now().After(deadline) {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			} else if !isSignaled[pid] {
				isSignaled[pid] = true
				_ = syscall.Kill(pid, syscall.SIGTERM)
			}
		}
		select {
		case <-allReaped:
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}
