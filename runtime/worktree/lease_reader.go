package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/runtime/worktree/internal/statcache"
	"cli-bridge/runtime/worktree/internal/statefile"
)

// Another process can read a leased tree while a builder edits it. The reader takes no lock, and writes
// only to temporary directories. Git reads the tree's .gitignore files and a copy of its index, and no other
// file of the tree.

// WriteLeasedDiffs writes to w the current diff of each leased tree whose owner isOwner accepts, and returns
// the number of those trees. For a tree that is not being edited, it uses the State in the lease. Unlike
// UpdateState, it does not convert a file back from git's stored form, such as an LFS pointer.
func WriteLeasedDiffs(ctx context.Context, stateDir string, isOwner func(owner []byte) bool, w io.Writer) (leaseCount int, err error) {
	for _, reader := range listLeaseReaders(stateDir, isOwner) {
		if err := reader.writeDiff(ctx, w); err != nil {
			return leaseCount, fmt.Errorf("cannot compute the diff of the worktree in %s: %w", reader.slot, err)
		}
		leaseCount++
	}
	return leaseCount, nil
}

// ListLeasedChanges returns the sorted paths, relative to the root, that the diffs of [WriteLeasedDiffs]
// change. A renamed file has both of its paths.
func ListLeasedChanges(ctx context.Context, stateDir string, isOwner func(owner []byte) bool) (paths []string, err error) {
	for _, reader := range listLeaseReaders(stateDir, isOwner) {
		changed, err := reader.listChanges(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot list the changes of the worktree in %s: %w", reader.slot, err)
		}
		paths = append(paths, changed...)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// leaseReader reads one leased tree.
type leaseReader struct {
	shadow *Shadow
	slot   slotDir
	lease  lease
	// leaseStat is the metadata of the lease's file from before lease was loaded.
	leaseStat statcache.Listing
}

func listLeaseReaders(stateDir string, isOwner func(owner []byte) bool) (readers []*leaseReader) {
	for _, slot := range listSlots(stateDir, "") {
		reader := &leaseReader{slot: slot}
		if reader.loadLease() && isOwner(reader.lease.Owner) {
			reader.shadow = reader.lease.newShadow(stateDir)
			readers = append(readers, reader)
		}
	}
	return readers
}

func (r *leaseReader) statLease() statcache.Listing {
	dir, name := filepath.Split(r.slot.getLeasePath())
	found, _ := statcache.Stat(dir, []string{name}) // an error yields no entry, like a deleted lease
	return found
}

// loadLease loads the slot's lease, and reports whether there is one. If r already has a lease, it accepts
// only a lease with the same origin, because another run may have acquired the slot.
func (r *leaseReader) loadLease() bool {
	var loaded lease
	stat := r.statLease()
	if statefile.Load(r.slot.getLeasePath(), &loaded) != nil || r.lease.Root != "" && loaded.Origin.Commit != r.lease.Origin.Commit {
		return false
	}
	r.lease, r.leaseStat = loaded, stat
	return true
}

// maxReadAttempts limits how often readFiles repeats a read during which the lease changed.
const maxReadAttempts = 3

// errSpecialGitFile reports a special file, such as a named pipe called .gitignore, on which git would block.
var errSpecialGitFile = errors.New("the worktree has a special file whose name starts with .git")

// readFiles calls read with the tree and its edits, and reports whether the result of the last call is
// valid. If not, the caller must use the State in the lease. The owner rewrites the lease before it
// rearranges the files, so a read is valid if the lease did not change during it.
func (r *leaseReader) readFiles(ctx context.Context, read func(*Tree, unrecordedEdits) error) (isValid bool, err error) {
	for range maxReadAttempts {
		if !r.lease.IsBeingEdited {
			break
		}
		err := r.readFilesOnce(ctx, read)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errSpecialGitFile) {
			break
		}
		if slices.Equal(r.leaseStat, r.statLease()) {
			return err == nil, err
		}
		if !r.loadLease() {
			break
		}
	}
	return false, nil
}

func (r *leaseReader) readFilesOnce(ctx context.Context, read func(*Tree, unrecordedEdits) error) error {
	tree, err := r.lease.loadTree(r.shadow.stateDir, r.slot)
	if err != nil {
		return err
	}
	tree.Base = r.lease.Base
	edits, err := tree.findUnrecordedEdits(ctx)
	if err != nil {
		return err
	}
	return read(tree, edits)
}

func (r *leaseReader) listChanges(ctx context.Context) (paths []string, err error) {
	isValid, err := r.readFiles(ctx, func(_ *Tree, edits unrecordedEdits) error {
		paths = append(edits.written.Paths(), edits.deleted...)
		return nil
	})
	if err != nil || isValid {
		return paths, err
	}
	sources, _ := splitState(r.lease.State)
	return r.shadow.git().listChangedPaths(ctx, r.lease.Base, sources)
}

func (r *leaseReader) writeDiff(ctx context.Context, w io.Writer) error {
	scratchDir, err := os.MkdirTemp("", "cli-bridge-diff-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratchDir)
	g := r.shadow.git().withScratchObjects(scratchDir, r.shadow.join("objects"))
	var sources string
	isValid, err := r.readFiles(ctx, func(tree *Tree, edits unrecordedEdits) (err error) {
		sources, err = tree.storeEdits(ctx, g, edits, scratchDir)
		return err
	})
	if err != nil {
		return err
	}
	if !isValid {
		sources, _ = splitState(r.lease.State)
	}
	return g.writeDiff(ctx, w, r.lease.Base, sources)
}

// unrecordedEdits are the differences between Base and the source files of a tree.
type unrecordedEdits struct {
	written statcache.Listing
	deleted []string
}

// findUnrecordedEdits scans a tree that lease.loadTree returned, without writing to it or to its slot.
func (t *Tree) findUnrecordedEdits(ctx context.Context) (edits unrecordedEdits, err error) {
	root, err := os.OpenRoot(t.Root)
	if err != nil {
		return edits, err
	}
	defer root.Close()
	current, err := statcache.Scan{Root: t.Root, StartPaths: []string{""}, Previous: t.baseline}.Run()
	if err != nil {
		return edits, err
	}
	changed, removed := statcache.Compare(t.baseline, current)
	if slices.ContainsFunc(changed, isSpecialGitFile) {
		return edits, errSpecialGitFile
	}
	base, err := t.listBaseEntries(ctx, slices.Concat(changed, removed))
	if err != nil {
		return edits, err
	}
	t.basePaths = pathSet{}
	for name, baseEntry := range base {
		t.basePaths[name] = true
		stat, exists := current.Find(name)
		_, isChanged := changed.Find(name)
		switch entry := (statcache.Entry{Path: name, FileStat: stat}); {
		case !exists || !stat.IsFile():
			edits.deleted = append(edits.deleted, name)
		case isChanged && t.shadow.differsFromEntry(root, entry, baseEntry):
			edits.written = append(edits.written, entry)
		}
	}
	added, ignored, err := t.classifyNewFiles(ctx, changed)
	if len(ignored) > 0 { // reading the tree's index is slow, and matters only for ignored files
		t.pinPaths(t.listStagedFiles(ctx, changed))
	}
	edits.written = append(edits.written, changed.Filter(func(entry statcache.Entry) bool { return added[entry.Path] })...)
	edits.written = append(edits.written, ignored.Filter(func(entry statcache.Entry) bool { return t.pinnedPaths[entry.Path] })...)
	return edits, err
}

// listBaseEntries returns at least the entries of Base that may differ from the tree, in which candidates
// have changed since it was acquired.
func (t *Tree) listBaseEntries(ctx context.Context, candidates statcache.Listing) (map[string]treeEntry, error) {
	if t.Base != t.origin.Tree { // a file that a setup command created may have been deleted again
		return t.shadow.git().listTreeEntries(ctx, t.Base, nil)
	}
	existing := candidates.Filter(func(entry statcache.Entry) bool {
		old, existed := t.baseline.Find(entry.Path)
		return existed && old.IsFile() && !isInGitDir(entry.Path)
	})
	if len(existing) == 0 {
		return map[string]treeEntry{}, nil
	}
	return t.shadow.git().listTreeEntries(ctx, t.Base, existing.Paths())
}

// isSpecialGitFile reports whether entry is a special file, such as a named pipe, whose name starts with .git.
func isSpecialGitFile(entry statcache.Entry) bool {
	return entry.Mode&os.ModeIrregular != 0 && strings.HasPrefix(path.Base(entry.Path), ".git")
}

// differsFromEntry reports whether the mode or content of file, below root, differs from expected. A file
// that cannot be read counts as different.
func (c *Checkout) differsFromEntry(root *os.Root, file statcache.Entry, expected treeEntry) bool {
	if !file.Mode.IsRegular() {
		target, err := root.Readlink(file.Path)
		return err != nil || expected != treeEntry{mode: symlinkMode, id: c.hashBlob([]byte(target))}
	}
	mode := regularMode
	if file.Mode&0o100 != 0 {
		mode = executableMode
	}
	digest := c.newObjectHash("blob", file.Size)
	err := copyRegularFile(digest, root, file.Path)
	return err != nil || expected != treeEntry{mode: mode, id: fmt.Sprintf("%x", digest.Sum(nil))}
}

// storeEdits stores Base with edits through g, and returns the ID of that git tree. Git fails on a file that
// changes while it reads it, so the files are first copied into scratchDir.
func (t *Tree) storeEdits(ctx context.Context, g gitRunner, edits unrecordedEdits, scratchDir string) (string, error) {
	if len(edits.written)+len(edits.deleted) == 0 {
		return t.Base, nil
	}
	copyDir, err := os.MkdirTemp(scratchDir, "files-")
	if err != nil {
		return "", err
	}
	copied, vanished, err := copyLiveFiles(t.Root, copyDir, edits.written.Sorted())
	if err != nil {
		return "", err
	}
	g = g.withWorkTree(copyDir, copyDir+".index")
	if _, err := g.run(ctx, "read-tree", t.Base); err != nil {
		return "", err
	}
	return g.writeTree(ctx, slices.Concat(edits.deleted, vanished), copied)
}

// copyLiveFiles copies files from sourceDir, which another process may be changing, to targetDir. vanished
// lists the files that no longer exist. A file that cannot be read for another reason is in neither result.
func copyLiveFiles(sourceDir, targetDir string, files statcache.Listing) (copied, vanished []string, err error) {
	source, err := os.OpenRoot(sourceDir)
	if err != nil {
		return nil, nil, err
	}
	defer source.Close()
	target, err := os.OpenRoot(targetDir)
	if err != nil {
		return nil, nil, err
	}
	defer target.Close()
	attempted := pathSet{}
	for _, file := range files {
		if attempted.containsPathOrAncestor(file.Path) { // a file was replaced by a directory during the scan
			continue
		}
		attempted[file.Path] = true
		if err := target.MkdirAll(path.Dir(file.Path), 0o700); err != nil {
			return nil, nil, err
		}
		switch err := copyLiveFile(source, target, file); {
		case err == nil:
			copied = append(copied, file.Path)
		case errors.Is(err, fs.ErrNotExist):
			vanished = append(vanished, file.Path)
		case !errors.Is(err, errUnreadableFile):
			return nil, nil, err
		}
	}
	return copied, vanished, nil
}

// errUnreadableFile is wrapped by the error for a file of a tree that cannot be opened, or has changed its type.
var errUnreadableFile = errors.New("cannot read the file")

func copyLiveFile(source, target *os.Root, file statcache.Entry) error {
	if !file.Mode.IsRegular() {
		link, err := source.Readlink(file.Path)
		if err != nil {
			return errors.Join(errUnreadableFile, err)
		}
		return target.Symlink(link, file.Path)
	}
	output, err := target.OpenFile(file.Path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, file.Mode.Perm()|0o600)
	if err != nil {
		return err
	}
	return errors.Join(copyRegularFile(output, source, file.Path), output.Close())
}

// copyRegularFile writes to w the regular file name below root, up to the size that it has when it is opened.
func copyRegularFile(w io.Writer, root *os.Root, name string) error {
	file, size, err := openRegularFile(root, name, os.O_RDONLY)
	if err != nil {
		return errors.Join(errUnreadableFile, err)
	}
	defer file.Close()
	_, err = io.Copy(w, io.LimitReader(file, size))
	return err
}
