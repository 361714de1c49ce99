package worktree

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// Git may store a file in a form other than its working-tree form: as an LFS pointer, encrypted, or with LF
// line endings. A tree contains the working-tree form and runs no filter. A git checkout in the tree
// therefore writes the stored form, which must not replace the user's file.

const maxLFSPointerBytes = 1024

var lfsPointerPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\Aversion https://git-lfs\.github\.com/spec/v1\n(?:.*\n)*?oid sha256:([0-9a-f]{64})\nsize \d+\n\z`)
})

// parseLFSPointer returns the SHA-256 hash in the LFS pointer data, or "" if data is not a pointer.
func parseLFSPointer(data []byte) string {
	if len(data) > maxLFSPointerBytes {
		return ""
	}
	if match := lfsPointerPattern().FindSubmatch(data); match != nil {
		return string(match[1])
	}
	return ""
}

// convertToLF replaces CRLF by LF in data, unless it is binary.
func convertToLF(data []byte) []byte {
	if isBinary(data) {
		return data
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}

// isWorkingForm reports whether data equals stored, after conversion of line endings or to an LFS pointer.
func isWorkingForm(data, stored []byte) bool {
	if hash := parseLFSPointer(stored); hash != "" && hash == fmt.Sprintf("%x", sha256.Sum256(data)) {
		return true
	}
	return bytes.Equal(data, stored) || bytes.Equal(convertToLF(data), stored)
}

// findFiltered returns those of paths whose git attributes convert more than line endings.
func (c *Checkout) findFiltered(ctx context.Context, paths []string) pathSet {
	filtered := pathSet{}
	if c.gitDir == "" || len(paths) == 0 {
		return filtered
	}
	items, _ := newUserGit(c.Root).pipeRecords(ctx, paths, "check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding") // if this fails, git converts nothing either
	for triple := range slices.Chunk(items, 3) {
		if value := triple[len(triple)-1]; value != "unspecified" && value != "unset" {
			filtered[triple[0]] = true
		}
	}
	return filtered
}

// restoreWorkingForms finds the files in changed that contain a git blob without its smudge filter or line ending
// conversion, such as an LFS pointer. It replaces them with their checked-out content, and reports whether there were any.
func (t *changeTracker) restoreWorkingForms(ctx context.Context, changed statcache.Listing) (hasReplaced bool, err error) {
	head := t.origin.Head
	if head == "" || head == t.origin.Commit || t.origin.Provenance.Base != "" {
		return false, nil
	}
	if t.committedBlobs == nil {
		if t.committedBlobs, err = t.shadow.git().listChangedBlobs(ctx, head, t.origin.Tree); err != nil {
			return false, err
		}
	}
	var restored []string // the paths that the builder reset to their committed version
	for _, entry := range changed {
		committedID, isUncommitted := t.committedBlobs[entry.Path]
		mayBePointer := entry.Size <= maxLFSPointerBytes && (isUncommitted || !t.basePaths[entry.Path])
		isCandidate := isUncommitted || mayBePointer && !isInDependencyDir(entry.Path)
		if !isCandidate || !entry.Mode.IsRegular() || isInGitDir(entry.Path) {
			continue
		}
		data, err := t.dir.readFile(entry)
		if err != nil {
			continue // UpdateState reports the unreadable file
		}
		isCopied, err := t.copyLFSObject(parseLFSPointer(data), entry.Path)
		if err != nil {
			return false, err
		}
		if isCopied {
			hasReplaced = true
		} else if isUncommitted && t.basePaths[entry.Path] && t.shadow.hashBlob(data) == committedID {
			restored = append(restored, entry.Path)
		}
	}
	isRestored, err := t.restoreConverted(ctx, restored)
	return hasReplaced || isRestored, err
}

// copyLFSObject overwrites path with the checkout's LFS object hash, if that exists.
func (t *changeTracker) copyLFSObject(hash, path string) (isCopied bool, err error) {
	if hash == "" {
		return false, nil
	}
	object, err := os.Open(filepath.Join(t.shadow.commonDir, "lfs", "objects", hash[:2], hash[2:4], hash))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer object.Close()
	file, err := t.dir.openFile(path, os.O_WRONLY|os.O_TRUNC)
	if err != nil {
		return false, err
	}
	_, err = io.Copy(file, object)
	return true, errors.Join(err, file.Close())
}

// restoreConverted rewrites with the snapshot's content those of paths that differ from their committed
// version by a filter or by line endings.
func (t *changeTracker) restoreConverted(ctx context.Context, paths []string) (hasReplaced bool, err error) {
	originals, err := t.shadow.git().readFiles(ctx, t.origin.Tree, paths)
	if err != nil {
		return false, err
	}
	isFiltered := t.shadow.findFiltered(ctx, paths)
	for path, original := range originals {
		if isFiltered[path] || t.shadow.hashBlob(convertToLF(original)) == t.committedBlobs[path] {
			if err := t.dir.writeFile(path, original); err != nil {
				return false, err
			}
			hasReplaced = true
		}
	}
	return hasReplaced, nil
}
