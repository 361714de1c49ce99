package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes/fsutil"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/textfile"
	"cli-bridge/runtime/workspace"
	"cli-bridge/runtime/worktree"
)

// fileHandler reads files of the checkout, and saves artifacts.
type fileHandler struct {
	workspace *workspace.Workspace
	store     *store.Store
	runID     string
}

func (h *fileHandler) resolvePath(inputPath string) (string, error) {
	return h.workspace.ResolveReadablePath(inputPath, h.store.RunDir(h.runID))
}

func (h *fileHandler) isReadableFile(inputPath string) bool {
	path, err := h.resolvePath(inputPath)
	return err == nil && isRegularFile(path)
}

func (h *fileHandler) read(request effect.Read) (journal.Record, error) {
	path, err := h.resolvePath(request.Path)
	if err != nil {
		return journal.Record{}, err
	}
	text, err := readFile(path, h.workspace.Config.MaxReadBytes)
	return journal.Record{Result: effect.Result{Text: text}}, err
}

// readFile returns the exact bytes of the regular file at path, or an error if it exceeds maxBytes.
func readFile(path string, maxBytes int) (string, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // opening a named pipe would block
	if err != nil {
		return "", err
	}
	return readAndClose(file, maxBytes)
}

// readAndClose is readFile for a file that is already open.
func readAndClose(file *os.File, maxBytes int) (string, error) {
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is a directory or a device, not a regular file", file.Name())
	case info.Size() > int64(maxBytes):
		return "", textfile.TooLargeError{Path: file.Name(), Limit: maxBytes, Setting: "max_read_bytes"}
	}
	var text strings.Builder
	text.Grow(int(info.Size()))
	_, err = io.Copy(&text, file)
	return text.String(), err
}

func (h *fileHandler) checkExists(request effect.Exists) (journal.Record, error) {
	if request.Readable {
		return journal.Record{Result: effect.Result{Bool: h.isReadableFile(request.Path)}}, nil
	}
	path, err := h.resolvePath(request.Path)
	if err != nil {
		return journal.Record{}, err
	}
	_, err = os.Stat(path)
	return journal.Record{Result: effect.Result{Bool: err == nil}}, nil
}

// glob returns the sorted files that match request.Pattern, with the pattern's own directory prefix. It omits
// .git. Unless request.Ignored is true, a wildcard also omits ignored files, because matches are often sent to a vendor.
func (h *fileHandler) glob(ctx context.Context, request effect.Glob) (journal.Record, error) {
	inputBase, pattern := doublestar.SplitPattern(request.Pattern)
	base, err := h.resolvePath(inputBase)
	if err != nil {
		return journal.Record{}, err
	}
	var paths []string
	projectFiles := worktree.FileSetCache{}
	err = doublestar.GlobWalk(withoutGitFS{os.DirFS(base)}, pattern, func(name string, entry fs.DirEntry) error {
		path := filepath.Join(base, name)
		isSymlink := entry.Type()&fs.ModeSymlink != 0
		if isSymlink && !h.isReadableFile(path) {
			return nil
		}
		if !request.Ignored && name != pattern {
			isProjectFile, err := projectFiles.Has(ctx, base, path)
			if isProjectFile && isSymlink {
				isProjectFile, err = projectFiles.Has(ctx, h.workspace.Dir, fsutil.RealPath(path))
			}
			if err != nil {
				return fmt.Errorf("cannot list the files that git ignores (pass ignored = True to include them): %w", err)
			}
			if !isProjectFile {
				return nil
			}
		}
		paths = append(paths, filepath.ToSlash(filepath.Join(inputBase, name)))
		return nil
	}, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
	if errors.Is(err, doublestar.ErrBadPattern) {
		err = fmt.Errorf("invalid glob pattern %q; check that its brackets and braces are closed", request.Pattern)
	}
	slices.Sort(paths)
	return journal.Record{Result: effect.Result{Texts: slices.Compact(paths)}}, err
}

// withoutGitFS omits .git from directory listings.
type withoutGitFS struct{ fs.FS }

func (w withoutGitFS) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(w.FS, name)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == ".git" }), err
}

func (w withoutGitFS) Stat(name string) (fs.FileInfo, error) { return fs.Stat(w.FS, name) }

func (h *fileHandler) saveArtifact(request effect.Artifact) (journal.Record, error) {
	if err := request.Validate(); err != nil {
		return journal.Record{}, err
	}
	path, err := h.store.SaveText(h.runID, request.Name, request.Text)
	return journal.Record{Result: effect.Result{Text: path}}, err
}
