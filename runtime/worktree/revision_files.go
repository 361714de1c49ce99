package worktree

import (
	"bytes"
	"context"
	"io/fs"
	"path"
	"strings"
)

// RevisionFiles reads the files of one git tree object without checking it out.
// Names are slash-separated and relative to the root, which is ".".
type RevisionFiles struct {
	readBlob func(id string) ([]byte, error)
	entries  map[string]revisionEntry
	children map[string][]string
}

type revisionEntry struct {
	mode fs.FileMode
	id   string
}

// listRevisionFiles lists revision, without submodules and the paths that snapshot hides.
func listRevisionFiles(ctx context.Context, g gitRunner, revision string, snapshot Snapshot) (*RevisionFiles, error) {
	files := &RevisionFiles{
		readBlob: func(id string) ([]byte, error) { return readBlob(ctx, g, id) },
		entries:  map[string]revisionEntry{}, children: map[string][]string{},
	}
	lines, err := g.listRecords(ctx, "ls-tree", "-r", "-t", "-z", "--full-tree", revision)
	modes := map[string]fs.FileMode{"040000": fs.ModeDir, "120000": fs.ModeSymlink, "100644": 0, "100755": 0}
	for _, line := range lines {
		header, name, _ := strings.Cut(line, "\t")
		gitMode, _, _ := strings.Cut(header, " ")
		if mode, isKnown := modes[gitMode]; isKnown && !snapshot.isHidden(name) {
			files.entries[name] = revisionEntry{mode, header[strings.LastIndex(header, " ")+1:]}
			files.children[path.Dir(name)] = append(files.children[path.Dir(name)], path.Base(name))
		}
	}
	return files, err
}

func readBlob(ctx context.Context, g gitRunner, object string) ([]byte, error) {
	var content bytes.Buffer
	err := g.stream(ctx, nil, &content, "cat-file", "blob", object)
	return content.Bytes(), err
}

// FileType returns the type bits of name, and whether it exists.
func (f *RevisionFiles) FileType(name string) (fs.FileMode, bool) {
	entry, exists := f.entries[name]
	return entry.mode, exists
}

// ListDir returns the names of the entries of dir.
func (f *RevisionFiles) ListDir(dir string) []string { return f.children[dir] }

// ReadFile returns the content of a file, or the target of a symlink.
func (f *RevisionFiles) ReadFile(name string) ([]byte, error) {
	entry, exists := f.entries[name]
	if !exists {
		return nil, fs.ErrNotExist
	}
	return f.readBlob(entry.id)
}

// ListRevision returns the files of base, which is the Base of t or of a tree
// that t was copied from. The paths that t hides are omitted.
func (t *Tree) ListRevision(ctx context.Context, base string) (*RevisionFiles, error) {
	return listRevisionFiles(ctx, t.shadow.git(), base, t.origin)
}

// ListChangedSince returns the paths that differ between base and State.
func (t *Tree) ListChangedSince(ctx context.Context, base string) ([]string, error) {
	return t.shadow.git().listChangedPaths(ctx, base, t.Sources())
}

// ListRecordedFiles returns the paths of the tree's files at the last UpdateState, without copied files and
// .git directories.
func (t *Tree) ListRecordedFiles() (names []string) {
	for _, entry := range t.dir.listing {
		if entry.IsFile() && !isInGitDir(entry.Path) && !t.copier.copiedRoots.containsPathOrAncestor(entry.Path) {
			names = append(names, entry.Path)
		}
	}
	return names
}

// CheckoutRoot returns the root of the checkout that t is a copy of.
func (t *Tree) CheckoutRoot() string { return t.shadow.Root }
