package worktree

import (
	"context"
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"

	"cli-bridge/runtime/worktree/internal/statcache"
	"cli-bridge/runtime/worktree/internal/statefile"
)

// A lease marks a tree that contains the result of paid calls. If its process exits, the tree is neither
// reused nor deleted until RecoverLeases has saved that result.

const leasesDirName = "leases"

// lease is the data with which another process can open the tree. It is stored as CBOR.
type lease struct {
	Root, Prefix, GitDir, CommonDir, ObjectFormat string
	Origin                                        Snapshot
	Base, State                                   string
	Pinned                                        []string
	// IsBeingEdited is true if the files may be newer than State. Otherwise they may be those of a GateView,
	// and are not read.
	IsBeingEdited bool
	IsRewound     bool
	Owner         []byte
}

func (s slotDir) getLeasePath() string {
	return filepath.Join(filepath.Dir(filepath.Dir(string(s))), leasesDirName, filepath.Base(string(s)))
}

func (s slotDir) isLeased() bool { return pathExists(s.getLeasePath()) }

// SaveLease creates or updates the tree's lease. owner is passed to the save callback of RecoverLeases.
func (t *Tree) SaveLease(owner []byte, isBeingEdited bool) error {
	if err := os.MkdirAll(filepath.Dir(t.slot.path.getLeasePath()), 0o700); err != nil {
		return err
	}
	c := t.shadow.Checkout
	return statefile.Save(t.slot.path.getLeasePath(), lease{
		Root: c.Root, Prefix: c.Prefix, GitDir: c.gitDir, CommonDir: c.commonDir, ObjectFormat: c.objectFormat,
		Origin: t.origin, Base: t.Base, State: t.State, Pinned: slices.Collect(maps.Keys(t.pinnedPaths)), IsBeingEdited: isBeingEdited, IsRewound: t.IsRewound, Owner: owner,
	})
}

// suspendEditing marks the tree's lease as not being edited, at the current State, so that other processes
// do not read the files. resume restores the mark. Both do nothing unless the lease is marked as being edited.
func (t *Tree) suspendEditing() (resume func() error, err error) {
	var saved lease
	if loadErr := statefile.Load(t.slot.path.getLeasePath(), &saved); loadErr == nil && saved.IsBeingEdited {
		return func() error { return t.SaveLease(saved.Owner, true) }, t.SaveLease(saved.Owner, false)
	}
	return func() error { return nil }, nil
}

// DeleteLease deletes the tree's lease, so that the pool can reuse the tree after Close.
func (t *Tree) DeleteLease() error { return removeFiles(t.slot.path.getLeasePath()) }

// ListLeaseOwners returns the owner of each lease.
func ListLeaseOwners(stateDir string) (owners [][]byte) {
	for _, dir := range listSlots(stateDir, "") {
		if l := new(lease); statefile.Load(dir.getLeasePath(), l) == nil {
			owners = append(owners, l.Owner)
		}
	}
	return owners
}

// RecoverLeases calls save for each leased tree whose process has exited, and deletes the lease if save
// succeeds. open returns the tree, for reading only, with all its edits in State. If there is no lease,
// RecoverLeases only reads one empty directory.
func RecoverLeases(ctx context.Context, stateDir string, save func(owner []byte, open func() (*Tree, error)) error) error {
	dir := filepath.Join(stateDir, leasesDirName)
	names, err := statcache.ListNames(dir)
	names = slices.DeleteFunc(names, func(name string) bool { return !repoNamePattern().MatchString(name) })
	if len(names) == 0 {
		return err
	}
	unlockAll, err := waitForLock(ctx, dir) // a resume must wait for a recovery in another process
	if err != nil {
		return err
	}
	defer unlockAll()
	for _, name := range names {
		leased := slotDir(filepath.Join(stateDir, treesDirName, name))
		unlock, isAbandoned := tryLock(string(leased))
		if !isAbandoned {
			continue
		}
		var l lease
		var saveErr error
		// Nothing can be recovered if a power failure corrupted the lease, or if the user deleted the tree.
		if statefile.Load(leased.getLeasePath(), &l) == nil && pathExists(leased.join(manifestName)) {
			saveErr = save(l.Owner, func() (*Tree, error) { return l.openTree(ctx, stateDir, leased) })
		}
		if saveErr == nil {
			saveErr = removeFiles(leased.getLeasePath())
		}
		err = errors.Join(err, saveErr)
		unlock()
	}
	return err
}

// newShadow returns the shadow repository of the leased tree.
func (l lease) newShadow(stateDir string) *Shadow {
	checkout := &Checkout{Root: l.Root, Prefix: l.Prefix, gitDir: l.GitDir, commonDir: l.CommonDir, objectFormat: l.ObjectFormat}
	return NewShadow(checkout, stateDir, Limits{Files: math.MaxInt, Bytes: math.MaxInt}) // exceeding a limit would lose the work
}

// loadTree returns the leased tree in dir as it was when it was acquired. It does not access the tree's files.
func (l lease) loadTree(stateDir string, dir slotDir) (*Tree, error) {
	var manifest slotManifest
	if err := statefile.Load(dir.join(manifestName), &manifest); err != nil {
		return nil, err
	}
	t := l.newShadow(stateDir).newTree(l.Origin, dir, manifest.Root)
	t.pinPaths(l.Pinned)
	t.IsRewound = l.IsRewound
	t.dir.listing = manifest.Files
	t.setBaselines()
	t.copier.setCopied(manifest.Copied)
	return t, nil
}

// openTree opens the leased tree in dir without resetting its files.
func (l lease) openTree(ctx context.Context, stateDir string, dir slotDir) (*Tree, error) {
	t, err := l.loadTree(stateDir, dir)
	if err != nil {
		return nil, err
	}
	if !pathExists(t.Root) || !l.IsBeingEdited {
		t.State = l.State
	} else if err := t.UpdateState(ctx); err != nil {
		return nil, err
	}
	t.Base = l.Base
	return t, nil
}
