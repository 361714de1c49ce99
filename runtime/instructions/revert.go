package instructions

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"cli-bridge/runtime/worktree"
)

// RevertPatch returns source as it was before patch, which may or may not have been
// applied to it, and the paths that patch touches. dir is the directory to which a
// patch's paths are relative if they are not relative to the root.
//
// No text of the result comes from patch: a forged patch could list any text as deleted.
func RevertPatch(ctx context.Context, source Source, patch, dir string, checkout worktree.RepositoryReader) (_ Source, changedFiles []string) {
	reverted := &revertedSource{
		current: source, dir: dir, files: parsePatch(patch), byBaseName: map[string][]*filePatch{}, oldChildren: map[string][]string{},
		readBlob: func(object string) ([]byte, error) { return checkout.ReadBlob(ctx, object) }, versions: map[string]version{},
	}
	for _, file := range reverted.files {
		for _, name := range deduplicate([]string{file.oldName, file.newName}) {
			if name != "" {
				key := strings.ToLower(path.Base(name))
				changedFiles, reverted.byBaseName[key] = append(changedFiles, name), append(reverted.byBaseName[key], file)
			}
		}
		if file.oldName != "" && file.oldName != file.newName {
			for _, name := range listDirsDownTo(file.oldName)[1:] {
				reverted.oldChildren[path.Dir(name)] = append(reverted.oldChildren[path.Dir(name)], path.Base(name))
			}
		}
	}
	return reverted, changedFiles
}

type revertedSource struct {
	current     Source
	dir         string
	files       []*filePatch
	byBaseName  map[string][]*filePatch // in lower case, and in the patch's order
	oldChildren map[string][]string     // by directory: the entries that the patch may have removed
	readBlob    func(object string) ([]byte, error)
	versions    map[string]version // the results of findOldVersion
}

// version is the state of one path.
type version struct {
	exists   bool
	fileType fs.FileMode
	content  []byte
}

func (s *revertedSource) FileType(name string) (fs.FileMode, bool) {
	fileType, exists := s.current.FileType(name)
	if old, isTouched := s.findOldVersion(name); isTouched && (old.exists || !fileType.IsDir()) {
		fileType, exists = old.fileType, old.exists
	}
	if !exists && s.oldChildren[name] != nil {
		return fs.ModeDir, true
	}
	return fileType, exists
}

func (s *revertedSource) ListDir(dir string) []string {
	return deduplicate(slices.Concat(s.current.ListDir(dir), s.oldChildren[dir]))
}

func (s *revertedSource) ReadFile(name string) ([]byte, error) {
	if old, isTouched := s.findOldVersion(name); isTouched {
		return old.content, nil
	}
	return s.current.ReadFile(name)
}

// findOldVersion reverts, from the last to the first, each part of the patch that may be about name.
func (s *revertedSource) findOldVersion(name string) (state version, isTouched bool) {
	files := s.byBaseName[strings.ToLower(path.Base(name))]
	if state, isCached := s.versions[name]; isCached || len(files) == 0 {
		return state, isCached
	}
	state = s.readCurrent(name)
	for _, file := range slices.Backward(files) {
		// Case is ignored, as it is by the default file systems of macOS and Windows.
		switch {
		case strings.EqualFold(file.oldName, name):
			state = s.revertFile(file, name, state)
		case strings.EqualFold(file.newName, name) && (file.oldName == "" || file.hasGitHeader):
			state = version{}
		case !file.hasGitHeader || strings.EqualFold(path.Join(s.dir, file.newName), name):
			// The patch's paths may start at another directory, so only the content identifies the file.
			if _, isApplied := file.matchSide(decodeText(state.content), newSide); isApplied && state.exists && len(file.hunks) > 0 && file.newName != "" {
				state = s.revertFile(file, name, state)
			}
		}
	}
	s.versions[name] = state
	return state, true
}

func (s *revertedSource) readCurrent(name string) (state version) {
	for _, dir := range listDirsAbove(name)[1:] {
		if fileType, _ := s.current.FileType(dir); !fileType.IsDir() { // the patch may have replaced it with a symlink
			return state
		}
	}
	state.fileType, state.exists = s.current.FileType(name)
	if state.exists && !state.fileType.IsDir() {
		state.content, _ = s.current.ReadFile(name) // an unreadable file matches no hunk
	}
	return state
}

// revertFile returns the version of name before file, given its current version.
func (s *revertedSource) revertFile(file *filePatch, name string, current version) version {
	if file.oldName == "" {
		return version{}
	}
	old := version{exists: true}
	if file.wasSymlink {
		old.fileType = fs.ModeSymlink
	}
	readOldBlob := func(object string) bool {
		var err error
		old.content, err = s.readBlob(object)
		_, isMatch := file.matchSide(decodeText(old.content), oldSide)
		return err == nil && (isMatch || file.isBinary && object == file.oldBlobID)
	}
	if file.oldBlobID != "" && readOldBlob(file.oldBlobID) {
		return old
	}
	if file.hasGitHeader && file.newName != "" && file.newName != file.oldName && !current.exists {
		current = s.readCurrent(file.newName) // it was renamed
	}
	text := decodeText(current.content)
	unchanged, isApplied := file.matchSide(text, newSide)
	_, isUnapplied := file.matchSide(text, oldSide)
	switch {
	case current.exists && isUnapplied && (!isApplied || file.newName == "" || len(file.hunks) == 0):
		return current
	case readOldBlob("HEAD:" + name):
		return old
	case current.exists && isApplied && current.fileType.IsRegular():
		return version{exists: true, content: []byte(unchanged)}
	}
	return version{}
}
