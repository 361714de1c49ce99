package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// mergeText is a three-way merge. It takes no context, because the rollback of an apply must not be
// interrupted.
func (r shadowRepo) mergeText(base, ours, theirs []byte) (merged []byte, isClean bool, err error) {
	return r.mergeTextWithFlags(nil, base, ours, theirs)
}

// mergeTextWithMarkers is like mergeText, but writes each conflict into merged with conflict markers.
// isText is false if a version is binary.
func (r shadowRepo) mergeTextWithMarkers(base, ours, theirs []byte) (merged []byte, isText bool, err error) {
	merged, _, err = r.mergeTextWithFlags([]string{"-L", "checkout", "-L", "base", "-L", "patch"}, base, ours, theirs)
	return merged, !slices.ContainsFunc([][]byte{base, ours, theirs}, isBinary), err
}

// mergeTextWithFlags runs git merge-file with flags. isClean is false if a version is binary, or if merged
// contains conflict markers.
func (r shadowRepo) mergeTextWithFlags(flags []string, base, ours, theirs []byte) (merged []byte, isClean bool, err error) {
	versions := [][]byte{ours, base, theirs}
	if slices.ContainsFunc(versions, isBinary) {
		return nil, false, nil
	}
	scratchDir, err := r.createScratchDir()
	if err != nil {
		return nil, false, err
	}
	defer os.RemoveAll(scratchDir)
	args := append([]string{"merge-file", "--stdout"}, flags...)
	for i, data := range versions {
		file := filepath.Join(scratchDir, fmt.Sprint(i))
		if err := os.WriteFile(file, data, 0o600); err != nil {
			return nil, false, err
		}
		args = append(args, file)
	}
	var out bytes.Buffer
	err = r.git().stream(context.Background(), nil, &out, args...)
	if gitErr := new(gitError); errors.As(err, &gitErr) && gitErr.exitCode > 0 && gitErr.exitCode < 128 { // the exit code is the number of conflicts
		return out.Bytes(), false, nil
	}
	return out.Bytes(), err == nil, err
}

// isBinary reports whether the first 8000 bytes of data contain a NUL, which is git's heuristic.
func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 }
