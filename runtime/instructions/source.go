package instructions

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/runtime/textfile"
	"cli-bridge/runtime/worktree"
)

// maxFileBytes limits the bytes that are read from one file on disk.
const maxFileBytes = 4 << 20

// Source is one version of a project's files. No method follows a symlink at
// name, and callers pass no name that has a symlink among its directories.
type Source interface {
	// FileType returns the type bits of name, and whether it exists.
	FileType(name string) (fs.FileMode, bool)
	// ListDir returns the names of the entries of dir.
	ListDir(dir string) []string
	// ReadFile returns the content of a regular file, or the target of a symlink.
	ReadFile(name string) ([]byte, error)
}

// Disk is the Source of the files under a directory.
type Disk string

func (d Disk) joinPath(name string) string { return filepath.Join(string(d), filepath.FromSlash(name)) }

// FileType implements Source.
func (d Disk) FileType(name string) (fs.FileMode, bool) {
	info, err := os.Lstat(d.joinPath(name))
	if err != nil {
		return 0, false
	}
	return info.Mode().Type(), true
}

// ListDir implements Source.
func (d Disk) ListDir(dir string) (names []string) {
	entries, _ := os.ReadDir(d.joinPath(dir)) // an unreadable directory has no instructions
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// ReadFile implements Source.
func (d Disk) ReadFile(name string) ([]byte, error) {
	if fileType, _ := d.FileType(name); fileType == fs.ModeSymlink {
		target, err := os.Readlink(d.joinPath(name))
		return []byte(filepath.ToSlash(target)), err
	} else if !fileType.IsRegular() { // opening a named pipe would block
		return nil, fs.ErrInvalid
	}
	file, err := os.OpenInRoot(string(d), filepath.FromSlash(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFileBytes))
}

// AddIgnoredFiles returns source with the files that git ignores in checkout, such
// as CLAUDE.local.md, which no revision or worktree contains.
func AddIgnoredFiles(ctx context.Context, source Source, checkout worktree.RepositoryReader) Source {
	isIgnored := map[string]bool{}
	return ignoredOverlay{source, Disk(checkout.Root), func(name string) bool {
		if _, isCached := isIgnored[name]; !isCached {
			isIgnored[name] = checkout.QueryStatus(ctx, name) == worktree.StatusIgnored
		}
		return isIgnored[name]
	}}
}

type ignoredOverlay struct {
	primary   Source
	checkout  Disk
	isIgnored func(name string) bool
}

func (o ignoredOverlay) FileType(name string) (fs.FileMode, bool) {
	if fileType, exists := o.primary.FileType(name); exists {
		return fileType, true
	}
	fileType, exists := o.checkout.FileType(name)
	return fileType, exists && (fileType.IsDir() || o.isIgnored(name))
}

func (o ignoredOverlay) ListDir(dir string) []string {
	return deduplicate(slices.Concat(o.primary.ListDir(dir), o.checkout.ListDir(dir)))
}

func (o ignoredOverlay) ReadFile(name string) ([]byte, error) {
	if _, exists := o.primary.FileType(name); exists {
		return o.primary.ReadFile(name)
	}
	return o.checkout.ReadFile(name)
}

// decodeText returns content as UTF-8 with LF line endings and no byte-order mark.
func decodeText(content []byte) string {
	text, _ := textfile.Decode(bytes.NewReader(content)) // it replaces invalid sequences, and a bytes.Reader cannot fail
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\r\n", "\n"), "\uFFFD")
}

// normalizeText returns the text to send for content: "" for a blank or binary file.
func normalizeText(content []byte) string {
	text := strings.TrimRight(decodeText(content), " \t\r\n")
	if strings.ContainsRune(text, 0) {
		return ""
	}
	return text
}
