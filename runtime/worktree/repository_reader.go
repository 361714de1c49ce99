package worktree

import (
	"context"
	"os"
	"path/filepath"
)

// RepositoryReader answers read-only queries about the user's checkout at Root,
// which need not be a git repository.
type RepositoryReader struct{ Root string }

// FindRepositoryRoot returns the closest directory at or above dir that has a .git entry, or dir if there
// is none below the home directory. It does not run git.
func FindRepositoryRoot(dir string) string {
	for root := dir; !IsHomeOrRoot(root); root = filepath.Dir(root) {
		if (RepositoryReader{root}).IsRepository() {
			return root
		}
	}
	return dir
}

// IsRepository reports whether Root has a .git entry.
func (r RepositoryReader) IsRepository() bool {
	_, err := os.Stat(filepath.Join(r.Root, ".git"))
	return err == nil
}

// TrackingStatus is how git treats a path of the checkout.
type TrackingStatus int

// The values of TrackingStatus.
const (
	StatusUnknown   TrackingStatus = iota // git failed
	StatusTracked                         // in the index
	StatusUntracked                       // neither tracked nor ignored, or outside any repository
	StatusIgnored
)

// QueryStatus returns the status of the file name, which is relative to Root.
func (r RepositoryReader) QueryStatus(ctx context.Context, name string) TrackingStatus {
	if !r.IsRepository() {
		return StatusUntracked
	}
	g := newUserGit(r.Root)
	tracked, err := g.listRecords(ctx, "ls-files", "-z", "--recurse-submodules", "--", ":(literal)"+name)
	if err != nil {
		return StatusUnknown
	}
	if len(tracked) > 0 {
		return StatusTracked
	}
	switch _, err := g.run(ctx, "check-ignore", "--quiet", "--", "./"+name); {
	case err == nil:
		return StatusIgnored
	case isExitCode1(err):
		return StatusUntracked
	}
	return StatusUnknown
}

// ReadBlob returns the content of object, which is a blob ID or has the form "HEAD:path".
func (r RepositoryReader) ReadBlob(ctx context.Context, object string) ([]byte, error) {
	if !r.IsRepository() {
		return nil, os.ErrNotExist
	}
	return readBlob(ctx, newUserGit(r.Root), object)
}

// ListHead returns the files of HEAD. The result is empty if HEAD cannot be read, for example before the
// first commit.
func (r RepositoryReader) ListHead(ctx context.Context) *RevisionFiles {
	files, _ := listRevisionFiles(ctx, newUserGit(r.Root), "HEAD", Snapshot{})
	return files
}
