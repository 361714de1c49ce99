package treeenv

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"cli-bridge/lanes/fsutil"
)

// Stack contains the environment layers of one worktree, and creates each on first use:
//
//	user ← setup ← work
//	           ↖ gate
//
// A gate therefore inherits the packages that setup commands installed, but not those of a
// builder. A Stack is safe for concurrent use.
type Stack struct {
	dir        string
	getProject func() Project

	mu             sync.Mutex
	setup, current *Environment
	isSetupEnded   bool
	layerCount     int
}

// NewStack returns a stack that stores its files in dir. getProject is called for each new layer.
func NewStack(dir string, getProject func() Project) *Stack {
	return &Stack{dir: dir, getProject: getProject}
}

// GetCurrentEnvironment returns the setup layer or, after EndSetup, the work layer.
func (s *Stack) GetCurrentEnvironment(ctx context.Context) (env *Environment, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		s.current, err = s.fork(ctx, s.setup, "cargo")
	}
	return s.current, err
}

// Environ returns the environment variables for programs in the worktree, or nil if they have not been created yet.
func (s *Stack) Environ() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		return nil
	}
	return s.current.Environ()
}

// EndSetup freezes the current layer as the setup layer. A second call does nothing.
func (s *Stack) EndSetup() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isSetupEnded {
		s.setup, s.current, s.isSetupEnded = s.current, nil, true
	}
}

// ForkGate returns a layer for one test command. Its parent is the work layer if usesWork is set, and
// otherwise the setup layer. remove deletes its files.
func (s *Stack) ForkGate(ctx context.Context, usesWork bool) (env *Environment, remove func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	parent := s.setup
	if s.current != nil && (usesWork || !s.isSetupEnded) {
		parent = s.current
	}
	if env, err = s.fork(ctx, parent, "cargo-gate"); err != nil {
		return nil, nil, err
	}
	return env, func() { _ = fsutil.RemoveAll(env.dir) }, nil // closing the tree retries the removal
}

// fork creates a layer over parent, or over the user's environment if that is nil.
func (s *Stack) fork(ctx context.Context, parent *Environment, cargoName string) (*Environment, error) {
	project := s.getProject()
	if parent == nil {
		parent = newUserEnvironment(project, os.Environ())
	}
	s.layerCount++
	return parent.fork(ctx, project, filepath.Join(s.dir, "env"+strconv.Itoa(s.layerCount)), filepath.Join(s.dir, cargoName))
}
