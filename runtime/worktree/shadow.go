package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"cli-bridge/lanes/fsutil"
	"cli-bridge/runtime/worktree/internal/statcache"
	"cli-bridge/runtime/worktree/internal/statefile"
)

// rawAttributes, stored in attributesName, override a project's .gitattributes so that git never converts
// file content.
const (
	rawAttributes  = "* -text -filter -ident -working-tree-encoding\n"
	attributesName = "info/attributes"
)

// ErrTooManyBytes is wrapped by the error for a snapshot that exceeds Limits.Bytes.
var ErrTooManyBytes = errors.New("its files exceed the snapshot size limit")

// Limits are the maximum file count and total size of a snapshot.
type Limits struct{ Files, Bytes int }

// check returns an error that names root if files exceed the limits.
func (l Limits) check(root string, files statcache.Listing) error {
	const advice = "add generated files to .gitignore, or raise the setting"
	switch {
	case len(files) > l.Files:
		return fmt.Errorf("cannot snapshot %s: file limit exceeded (more than %d files); %s max_snapshot_files", root, l.Files, advice)
	case files.TotalBytes() > int64(l.Bytes):
		return fmt.Errorf("cannot snapshot %s: %w (more than %d bytes); %s max_snapshot_bytes", root, ErrTooManyBytes, l.Bytes, advice)
	}
	return nil
}

// Shadow is the private git repository that stores the snapshots of one checkout. It is safe for concurrent
// use by goroutines and by processes.
type Shadow struct {
	*Checkout
	shadowRepo
	limits       Limits
	internalDirs []string // the git and state directories that are inside the checkout
}

// Snapshot identifies a set of files from which trees are created. It is plain data, and is valid in any
// process until Prune deletes the shadow repository. The journal stores it as CBOR, so its field names must
// not change.
type Snapshot struct {
	Tree    string   // the ID of the git tree with the files
	Commit  string   // a commit of Tree; its parent is the checkout's history, unless files are hidden
	Outputs string   `cbor:",omitempty"` // the ID of the git tree with the ignored outputs, in the snapshot of a tree
	Hidden  []string `cbor:",omitempty"` // globs, relative to the root, of the omitted files
	Head    string   `cbor:",omitempty"` // the checkout's commit, which is Commit or its ancestor
	Branch  string   `cbor:",omitempty"` // the checkout's branch; "" for a detached HEAD
	// Provenance is empty in a journal of the first release.
	Provenance Provenance `cbor:",omitempty"`
}

// NewShadow returns the shadow repository of c in stateDir. The first snapshot creates it on disk.
func NewShadow(c *Checkout, stateDir string, limits Limits) *Shadow {
	name := fmt.Sprintf("%.8x", sha256.Sum256([]byte(c.Root+"\x00"+cmp.Or(c.objectFormat, "sha1"))))
	stateDir = fsutil.RealPath(stateDir)
	return &Shadow{Checkout: c, shadowRepo: shadowRepo{stateDir: stateDir, name: name}, limits: limits, internalDirs: c.listContained(stateDir, c.gitDir, c.commonDir)}
}

const snapshotCacheName = "checkout.files"

// snapshotCache describes the last snapshot, so that the next one does not read unchanged files. It is
// stored as CBOR.
type snapshotCache struct {
	Files              statcache.Listing
	ListKey            fileListKey `cbor:"Basis"`
	Head, Tree, Commit string
}

// Snapshot stores the checkout's current files, including uncommitted changes.
func (s *Shadow) Snapshot(ctx context.Context) (Snapshot, error) {
	unlock, err := s.lock(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	defer unlock()
	var cached, current snapshotCache
	var branch string
	var group errgroup.Group
	group.Go(func() (err error) {
		if current.Head, err = s.resolveCommit(ctx, "HEAD"); err != nil || current.Head == "" {
			return err
		}
		branch, err = s.importHistory(ctx, current.Head)
		return err
	})
	cache, index := s.join(snapshotCacheName), s.join("checkout.index")
	if statefile.Load(cache, &cached) != nil {
		cached = snapshotCache{}
	}
	started := time.Now()
	current.Files, err = listFiles(ctx, s.Root, s.internalDirs, cached.Files, func() (names []string, err error) {
		names, current.ListKey, err = s.listNamesCached(ctx, cached)
		return names, err
	})
	if err := cmp.Or(group.Wait(), err, s.limits.check(s.Root, current.Files)); err != nil {
		return Snapshot{}, err
	}
	provenance := Provenance{Head: current.Head, Branch: branch, Tree: cached.Tree}
	changed, removed := statcache.Compare(cached.Files, current.Files)
	hasChanged := cached.Tree == "" || len(changed)+len(removed) > 0
	if !hasChanged && cached.Head == current.Head && cached.ListKey.equal(current.ListKey) {
		return Snapshot{Tree: cached.Tree, Commit: cached.Commit, Head: current.Head, Branch: branch, Provenance: provenance}, nil
	}

	current.Tree = cached.Tree
	if hasChanged {
		// Without the cache, the content of the index is unknown.
		stale, removedEntries := []string{cache, index + lockSuffix}, slices.Concat(removed, changed)
		if cached.Tree == "" {
			stale, removedEntries = append(stale, index), nil
		}
		if err := removeFiles(stale...); err != nil {
			return Snapshot{}, err
		}
		if current.Tree, err = s.git().withWorkTree(s.Root, index).writeTree(ctx, removedEntries.Paths(), changed.Paths()); err != nil {
			return Snapshot{}, fmt.Errorf("cannot snapshot %s: %w", s.Root, err)
		}
	}
	current.Commit = cached.Commit
	if current.Tree != cached.Tree || current.Head != cached.Head {
		if current.Commit, err = s.commitTree(ctx, current.Tree, current.Head); err != nil {
			return Snapshot{}, err
		}
	}
	current.Files, provenance.Tree = current.Files.MarkRacy(started), current.Tree
	return Snapshot{Tree: current.Tree, Commit: current.Commit, Head: current.Head, Branch: branch, Provenance: provenance}, statefile.Save(cache, current)
}

// lock waits for the repository's lock, creates the repository if necessary, and recovers an interrupted
// apply. No partial apply exists while the lock is held.
func (s *Shadow) lock(ctx context.Context) (unlock func(), err error) {
	if unlock, err = waitForLock(ctx, s.dir()); err != nil {
		return nil, err
	}
	if attributes, _ := os.ReadFile(s.join(attributesName)); string(attributes) != rawAttributes {
		err = s.createRepo(ctx)
	}
	if err = cmp.Or(err, s.markUsed(), s.recoverApply()); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// createRepo initializes the bare repository. It writes attributesName last, to mark it as complete.
func (s *Shadow) createRepo(ctx context.Context) error {
	if err := os.RemoveAll(s.dir()); err != nil { // left by an interrupted create or prune
		return err
	}
	if err := os.MkdirAll(s.join("info"), 0o700); err != nil {
		return err
	}
	if _, err := s.git().run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+cmp.Or(s.objectFormat, "sha1")); err != nil {
		return err
	}
	return os.WriteFile(s.join(attributesName), []byte(rawAttributes), 0o600)
}

// commitTree returns a deterministic commit of tree on parent, which may be "". It returns parent if that
// already has tree.
func (s *Shadow) commitTree(ctx context.Context, tree, parent string) (string, error) {
	args := []string{"commit-tree", "-m", "Uncommitted work", tree}
	date := "@0 +0000"
	if parent != "" {
		header, err := s.git().run(ctx, "log", "-1", "--format=%T %ct", parent)
		parentTree, seconds, _ := strings.Cut(header, " ")
		if err != nil || parentTree == tree {
			return parent, err
		}
		args, date = append(args, "-p", parent), "@"+seconds+" +0000"
	}
	g := s.git().withConfig("user.name", "cli-bridge").withConfig("user.email", "cli-bridge@localhost")
	return g.withEnv("GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date).run(ctx, args...)
}

// WriteDiff writes the patch between from and to, which are values of [Tree.Sources].
func (s *Shadow) WriteDiff(ctx context.Context, w io.Writer, from, to string, pathspecs ...string) error {
	return s.git().writeDiff(ctx, w, from, to, pathspecs...)
}

// writeDiff writes the patch between the trees from and to, limited to pathspecs.
func (g gitRunner) writeDiff(ctx context.Context, w io.Writer, from, to string, pathspecs ...string) error {
	return g.stream(ctx, nil, w, append([]string{"diff-tree", "-r", "-p", "--binary", "--full-index", "--find-renames", from, to, "--"}, pathspecs...)...)
}
