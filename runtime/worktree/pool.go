package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"cli-bridge/lanes/fsutil"
	"cli-bridge/runtime/worktree/internal/statefile"
)

// Options configure the content of a tree and the size of the pool.
type Options struct {
	// PoolTrees is the maximum number of idle trees, over all checkouts; 0 disables the pool. PoolBytes is
	// their maximum total size; 0 means no limit.
	PoolTrees, PoolBytes int
	// CopyIgnored enables copying dependencies, generated code, and the files listed in .worktreeinclude.
	CopyIgnored bool
	// PreferredSlot is the slot to try first, because a vendor's session and installed scripts contain the
	// tree's path.
	PreferredSlot string
}

// poolSlot is a locked slot of the pool. It resets the files of the slot's previous use to a
// snapshot, and returns the slot to the pool.
type poolSlot struct {
	path   slotDir
	shadow *Shadow
	origin Snapshot
	dir    *treeDir
	copier *dependencyCopier

	options Options
	unlock  func() // nil after release, and in a tree that RecoverLeases opened
}

// slotDir is the path of a pool directory, which contains one tree and its metadata.
type slotDir string

// The entries of a slot directory. A lane can write only to the tree's Root, and to its environment in
// privateName.
const (
	filesName            = "files"
	manifestName         = "fresh"       // the slotManifest
	manifestIndexName    = "fresh.index" // the git index that matches the manifest
	indexName            = "index"       // the git index that matches State
	unmodifiedMarkerName = "untouched"   // exists if nothing was written during the last use
	usageName            = "usage"
	applyLogName         = "intent"
	privateName          = "private" // deleted after each use of the tree
)

func (s slotDir) join(name string) string { return filepath.Join(string(s), name) }

// slotUsage is the data by which trimPool selects the trees to evict. The mtime of its file is the time of
// last use.
type slotUsage struct {
	Checkout string
	Bytes    int64
}

// AcquireTree returns a tree with the files of snapshot. It reuses an idle tree, or one whose process has
// exited, if there is one. The caller must close the tree.
func (s *Shadow) AcquireTree(ctx context.Context, snapshot Snapshot, options Options) (*Tree, error) {
	if err := s.markUsed(); err != nil {
		return nil, fmt.Errorf("cannot create a worktree: the stored snapshots of %s were pruned; start a new run: %w", s.Root, err)
	}
	dir, unlock, err := s.lockFreeSlot(options.PreferredSlot)
	if err != nil {
		return nil, err
	}
	t := s.newTree(snapshot, dir, getTreeRoot(dir, s.Root))
	t.slot.options, t.slot.unlock = options, unlock
	if err := t.prepare(ctx); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// release unlocks the slot and trims the pool. A second call does nothing.
func (p *poolSlot) release() error {
	unlock := p.unlock
	if unlock == nil {
		return nil
	}
	p.unlock = nil
	_ = p.shadow.markUsed() // fails only if the repository was deleted
	p.dir.stopWatching()
	err := errors.Join(p.saveUsage(), fsutil.RemoveAll(p.path.join(privateName)))
	unlock()
	return errors.Join(err, trimPool(p.shadow.stateDir, p.options))
}

// lockFreeSlot locks a slot of the checkout. It tries preferred, then the existing slots, and then a new
// one.
func (s *Shadow) lockFreeSlot(preferred string) (slotDir, func(), error) {
	candidates := listSlots(s.stateDir, s.name)
	if strings.HasPrefix(preferred, s.name) {
		candidates = slices.Insert(candidates, 0, slotDir(filepath.Join(s.stateDir, treesDirName, preferred)))
	}
	for _, dir := range candidates {
		if unlock, _ := dir.tryLockUnleased(); unlock != nil {
			return dir, unlock, nil
		}
	}
	for n := 1; ; n++ {
		dir := slotDir(filepath.Join(s.stateDir, treesDirName, fmt.Sprint(s.name, "-", n)))
		if unlock, err := dir.tryLockUnleased(); err != nil || unlock != nil {
			return dir, unlock, err
		}
	}
}

// tryLockUnleased locks the slot. unlock is nil if the slot is locked or leased.
func (s slotDir) tryLockUnleased() (unlock func(), err error) {
	if s.isLeased() { // if it were locked, RecoverLeases would assume that its process is alive
		return nil, nil
	}
	unlock, err = acquireLock(string(s), (*flock.Flock).TryLock)
	if unlock != nil && s.isLeased() {
		unlock()
		return nil, nil
	}
	return unlock, err
}

// listSlots returns the slots of the shadow repository named shadowName, or all slots if that is "".
func listSlots(stateDir, shadowName string) (found []slotDir) {
	entries, _ := os.ReadDir(filepath.Join(stateDir, treesDirName))
	for _, entry := range entries {
		if entry.IsDir() && repoNamePattern().MatchString(entry.Name()) && strings.HasPrefix(entry.Name(), shadowName) {
			found = append(found, slotDir(filepath.Join(stateDir, treesDirName, entry.Name())))
		}
	}
	return found
}

// saveUsage writes the slot's slotUsage, which also updates its time of last use.
func (p *poolSlot) saveUsage() error {
	if err := os.MkdirAll(string(p.path), 0o700); err != nil {
		return err
	}
	return statefile.Save(p.path.join(usageName), slotUsage{p.shadow.Root, p.dir.totalBytes})
}

// trimPool deletes the idle trees whose checkout no longer exists, and then the least recently used ones
// until the pool is within the limits of options.
func trimPool(stateDir string, options Options) (err error) {
	slots := listSlots(stateDir, "")
	lastUsed := map[slotDir]time.Time{}
	for _, dir := range slots {
		lastUsed[dir] = getModTime(dir.join(usageName))
	}
	slices.SortFunc(slots, func(a, b slotDir) int { return lastUsed[b].Compare(lastUsed[a]) })
	treeCount, totalBytes := 0, int64(0)
	for _, dir := range slots {
		unlock, _ := dir.tryLockUnleased()
		if unlock == nil {
			continue
		}
		var usage slotUsage
		loadErr := statefile.Load(dir.join(usageName), &usage)
		isWithinLimits := treeCount < options.PoolTrees && (options.PoolBytes == 0 || totalBytes+usage.Bytes <= int64(options.PoolBytes))
		if loadErr == nil && isWithinLimits && pathExists(usage.Checkout) {
			treeCount++
			totalBytes += usage.Bytes
		} else {
			err = errors.Join(err, removeLockedDir(string(dir), manifestName))
		}
		unlock()
	}
	return err
}

// DeleteIdleTrees deletes every idle tree. It works on a full disk.
func DeleteIdleTrees(stateDir string) error { return trimPool(stateDir, Options{}) }
