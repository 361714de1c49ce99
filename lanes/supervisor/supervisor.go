// Package supervisor runs a program so that it and all its descendants are killed on cancellation,
// when the program exits, and when the calling process exits for any reason.
//
// The program is started by a supervisor: a second process of this executable that adopts orphans and
// watches a socket to its owner. A supervisor runs one program at a time, so all its descendants
// belong to that program, and is then reused. On Windows a job object replaces it.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"cli-bridge/lanes/idlepool"
)

// Argument is the first command-line argument that makes main call [Serve].
const Argument = "__guard"

// Command is a program to run.
type Command struct {
	Path    string
	Args    []string // the first is the program's name
	Dir     string
	Env     []string
	Sandbox SandboxPolicy
	// ScratchDir is a directory to delete if the program is interrupted, including by the owner's exit.
	ScratchDir string
	// SkipsSIGTERM makes an interrupt kill the program itself at once. Its descendants still receive SIGTERM first.
	SkipsSIGTERM bool
}

// Streams are a program's standard streams. Stdout and Stderr may be written to
// at the same time.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// OnStart, if set, receives the root pid of the process tree, for [MeasureTreeMemory].
	OnStart func(pid int)
}

// exitStatus is the supervisor's report, sent once the program and all its descendants have exited.
type exitStatus struct {
	Code  int
	Error string // why the program did not start
}

// StartError reports that a program could not be started.
type StartError struct{ Reason string }

func (e *StartError) Error() string { return e.Reason }

// Pool keeps idle supervisors for reuse. Its zero value is an empty pool. It is safe for concurrent
// use.
type Pool struct{ idle idlepool.Pool[*supervisor] }

// Run runs a program until it exits or ctx ends, and returns its exit code,
// which is 128 plus the signal if one killed it. When Run returns, nothing that
// the program started is alive, and all of its output has been written.
func (p *Pool) Run(ctx context.Context, cmd Command, streams Streams) (int, error) {
	if ctx.Err() != nil {
		return -1, context.Cause(ctx)
	}
	var pipes stdioPipes
	defer pipes.close()
	files, err := pipes.connect(streams)
	if err != nil {
		return -1, err
	}
	s, err := p.dispatch(cmd, files)
	pipes.closeChildEnds()
	if err != nil {
		return -1, err
	}
	if streams.OnStart != nil {
		streams.OnStart(s.process.Process.Pid)
	}
	stop := context.AfterFunc(ctx, s.interrupt)
	status, err := s.wait()
	interrupted := !stop()
	if interrupted || err != nil {
		s.Close()
	} else {
		p.idle.Put(s)
	}
	pipes.drain()
	switch {
	case interrupted:
		return -1, context.Cause(ctx)
	case err != nil:
		return -1, fmt.Errorf("the supervisor process of %s exited unexpectedly: %w", cmd.Args[0], err)
	case status.Error != "":
		return -1, &StartError{status.Error}
	}
	return status.Code, nil
}

// dispatch sends cmd to a live idle supervisor, or to a new one.
func (p *Pool) dispatch(cmd Command, files []*os.File) (*supervisor, error) {
	for {
		s, wasIdle := p.idle.Get()
		if !wasIdle {
			var err error
			s, err = startSupervisor()
			if err != nil {
				return nil, fmt.Errorf("cannot start a supervisor process: %w", err)
			}
		}
		err := s.send(cmd, files)
		if err == nil {
			return s, nil
		}
		s.Close()
		if !wasIdle {
			return nil, fmt.Errorf("cannot send the command to the supervisor process: %w", err)
		}
	}
}

// Close stops the idle supervisors.
func (p *Pool) Close() { p.idle.Close() }

// stdioPipes connects a program's standard streams to its Streams.
type stdioPipes struct {
	childEnds, parentEnds []*os.File
	outputs               sync.WaitGroup
}

// connect returns the program's ends of three pipes, and starts copying.
func (p *stdioPipes) connect(streams Streams) ([]*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.childEnds, p.parentEnds = append(p.childEnds, r), append(p.parentEnds, w)
	go func() {
		if streams.Stdin != nil {
			_, _ = io.Copy(w, streams.Stdin) // a program need not read its input
		}
		w.Close()
	}()
	for _, out := range []io.Writer{streams.Stdout, streams.Stderr} {
		r, w, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		p.childEnds, p.parentEnds = append(p.childEnds, w), append(p.parentEnds, r)
		p.outputs.Go(func() {
			if _, err := io.Copy(out, r); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
				r.Close() // otherwise the program would block on a full pipe
			}
		})
	}
	return p.childEnds, nil
}

func (p *stdioPipes) closeChildEnds() {
	for _, file := range p.childEnds {
		file.Close()
	}
}

// drain waits for the rest of the output. The deadline is for a pipe that was
// passed to a process outside the tree, such as an ssh master.
func (p *stdioPipes) drain() {
	for _, file := range p.parentEnds {
		_ = file.SetReadDeadline(time.Now().Add(2 * time.Second))
	}
	p.outputs.Wait()
}

func (p *stdioPipes) close() {
	p.closeChildEnds()
	for _, file := range p.parentEnds {
		file.Close()
	}
}
