// Package trees tracks the open worktrees of a run: their locks, authors, patches and leases.
package trees

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sync/semaphore"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes/fsutil"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/treeenv"
	"cli-bridge/runtime/worktree"
)

// ErrClosed is the error of using a worktree that the script has closed.
var ErrClosed = errors.New("the worktree is closed")

// Access is the mode of a worktree lock. Its value is a semaphore weight.
type Access int64

// The lock modes.
const (
	Read  Access = 1
	Write Access = math.MaxInt32
)

// Options configure a Manager.
type Options struct {
	Store    *store.Store
	RunID    string
	RunDir   string // the run's working directory
	StateDir string
	// RetainedPatches belong to the run's earlier results. A later diff never replaces them.
	RetainedPatches []string
	// IsEphemeral disables leases, and keeps patches out of the list that "runs apply" uses.
	IsEphemeral bool
}

// Manager owns the worktrees of one execution. It is safe for concurrent use.
type Manager struct {
	options Options

	mu          sync.Mutex
	handles     []*Handle
	createdDirs []string // by MakeDir, deepest first
}

// NewManager returns a manager without worktrees.
func NewManager(options Options) *Manager { return &Manager{options: options} }

// Add takes ownership of files, a worktree of the directory origin. If it is a copy
// of the worktree parentID, it inherits that worktree's authors; otherwise parentID is 0.
func (m *Manager) Add(files *worktree.Tree, origin string, parentID effect.TreeID) *Handle {
	stateDir := fsutil.RealPath(m.options.StateDir)
	environments := treeenv.NewStack(files.PrivateDir(), func() treeenv.Project {
		return treeenv.Project{CheckoutRoot: files.CheckoutRoot(), TreeRoot: files.Root, WorkDir: files.Dir(), StateDir: stateDir, Files: files.ListProjectFiles()}
	})
	handle := &Handle{Files: files, Origin: origin, Environments: environments, access: semaphore.NewWeighted(int64(Write)), stateID: files.State}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.handles = append(m.handles, handle)
	handle.ID = effect.TreeID(len(m.handles))
	handle.FirstAncestor = handle.ID
	if parentID != 0 {
		parent := m.handles[parentID-1]
		handle.FirstAncestor, handle.inheritedAuthors = parent.FirstAncestor, parent.Authors()
	}
	return handle
}

// Get returns the worktree id without locking it.
func (m *Manager) Get(id effect.TreeID) *Handle {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.handles[id-1]
}

// Lock blocks until the worktree id is available for access. It returns ErrClosed if the worktree is closed.
func (m *Manager) Lock(ctx context.Context, id effect.TreeID, access Access) (handle *Handle, unlock func(), err error) {
	handle = m.Get(id)
	if handle.access.Acquire(ctx, int64(access)) != nil {
		return nil, nil, context.Cause(ctx)
	}
	unlock = func() { handle.access.Release(int64(access)) }
	if handle.isClosed {
		unlock()
		return nil, nil, ErrClosed
	}
	return handle, unlock, nil
}

// Close returns the worktree id to the pool. Closing it again has no effect.
func (m *Manager) Close(ctx context.Context, id effect.TreeID) error {
	handle, unlock, err := m.Lock(ctx, id, Write)
	if errors.Is(err, ErrClosed) {
		return nil
	}
	if err != nil {
		return err
	}
	defer unlock()
	handle.isClosed = true
	return errors.Join(handle.Files.DeleteLease(), handle.Files.Close())
}

// CloseAll returns every worktree to the pool, and removes the directories of MakeDir
// that are still empty. No effect may be running.
func (m *Manager) CloseAll() {
	for _, handle := range m.handles {
		_ = handle.Files.Close() // the pool discards a worktree that it cannot reset
	}
	for _, dir := range m.createdDirs {
		_ = syscall.Rmdir(dir)
	}
}

// ProtectedDirs returns the directories of every checkout that a worktree was copied from.
func (m *Manager) ProtectedDirs() (dirs []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	isListed := map[string]bool{}
	for _, handle := range m.handles {
		if !isListed[handle.Origin] {
			isListed[handle.Origin] = true
			dirs = append(dirs, worktree.ProtectedDirs(handle.Origin)...)
		}
	}
	return dirs
}

// MakeDir creates dir and its missing parents. CloseAll removes them if they are still empty.
func (m *Manager) MakeDir(dir string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	var missingDirs []string
	for path := dir; ; path = filepath.Dir(path) {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missingDirs = append(missingDirs, path)
	}
	m.createdDirs = append(missingDirs, m.createdDirs...)
	return os.MkdirAll(dir, 0o777)
}
