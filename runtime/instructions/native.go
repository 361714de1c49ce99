package instructions

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A native file is a project file that the lane's CLI loads by itself, with no
// option to prevent it.

// listStartupFiles returns the native files under request.Root that are loaded as the CLI starts.
func listStartupFiles(request Request) []string {
	return globStartupDirs(request, request.Lane.Native.StartupPatterns)
}

// listSkillFiles returns, for a review, the skills whose descriptions the CLI loads as it starts.
func listSkillFiles(request Request) []string {
	if !request.IsReview {
		return nil
	}
	return globStartupDirs(request, request.Lane.Native.SkillPatterns)
}

// globStartupDirs returns the names that patterns match in each directory from request.Root down to request.Dir.
func globStartupDirs(request Request, patterns []string) (names []string) {
	native := request.Lane.Native
	for _, dir := range listDirsDownTo(request.Dir) {
		absoluteDir := Disk(request.Root).joinPath(dir)
		if native.TopDir != "" && !isInside(native.TopDir, absoluteDir) {
			continue
		}
		for _, pattern := range patterns {
			matches, _ := doublestar.Glob(os.DirFS(absoluteDir), pattern)
			for _, match := range matches {
				names = append(names, path.Join(dir, match))
			}
		}
	}
	return names
}

// listNestedFiles returns the native files that are loaded once the model reads a
// file beside them. It walks all of request.Root, since an ignored file is loaded too.
func listNestedFiles(ctx context.Context, request Request) (names []string, err error) {
	nestedNames := request.Lane.Native.NestedNames
	if len(nestedNames) == 0 {
		return nil, nil
	}
	startupDirs := listDirsDownTo(request.Dir)
	err = fs.WalkDir(os.DirFS(request.Root), ".", func(name string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil: // Root is unreadable. Like the CLI, the walk skips a directory that it cannot list.
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir():
			return context.Cause(ctx)
		case slices.ContainsFunc(nestedNames, func(nested string) bool { return strings.EqualFold(nested, entry.Name()) }):
			if !slices.Contains(startupDirs, path.Dir(name)) {
				names = append(names, name)
			}
		}
		return nil
	})
	return names, err
}

// HasNativeConflict reports whether the lane's CLI, started in request.Root, would
// load text that it must not get: any native file if isDisabled, a version other than
// that of request.Source, a file that must not be sent, or one that the prefix has too.
func HasNativeConflict(ctx context.Context, request Request, isDisabled bool) (bool, error) {
	if request.Source == nil {
		return false, nil
	}
	var nested []string
	if isDisabled || request.IsReview {
		var err error
		nested, err = listNestedFiles(ctx, request)
		if err != nil {
			return false, err
		}
	}
	expected := newProject(ctx, request)
	onDisk := expected
	onDisk.source = Disk(request.Root)
	for _, name := range slices.Concat(listStartupFiles(request), listSkillFiles(request), nested) {
		if request.Lane.Native.SkipsIgnored && request.Root == request.Checkout.Root && onDisk.isIgnored(name) {
			continue
		}
		actualTexts, hasForbidden := onDisk.readNativeTexts(name, request.Lane.Native.FollowsImports)
		if isDisabled || hasForbidden {
			return true, nil
		}
		if !request.IsReview {
			continue
		}
		expectedTexts, _ := expected.readNativeTexts(name, request.Lane.Native.FollowsImports)
		isInPrefix := slices.Contains(nested, name) &&
			slices.ContainsFunc(request.ChangedFiles, func(changed string) bool { return strings.HasPrefix(changed, path.Dir(name)+"/") })
		if isInPrefix || !slices.Equal(actualTexts, expectedTexts) {
			return true, nil
		}
	}
	return false, nil
}

// readNativeTexts returns the texts that a CLI loads for the native file name.
func (p project) readNativeTexts(name string, followsImports bool) (texts []string, hasForbidden bool) {
	visited := map[string]bool{}
	hasForbidden = p.walkImports(name, 0, func(_, resolved, text string) bool {
		isNew := !visited[resolved]
		visited[resolved], texts = true, append(texts, text)
		return isNew && followsImports
	})
	if len(texts) == 0 && !hasForbidden { // normalizeText drops a file with a NUL byte, but a CLI may load it
		if resolved, fileType, err := p.resolvePath(name); err == nil && fileType.IsRegular() {
			content, _ := p.source.ReadFile(resolved)
			texts = []string{decodeText(content)}
		}
	}
	return texts, hasForbidden
}

// RemoveNativeFiles deletes the native files from request.Root, which must be a
// disposable copy, and returns their names.
func RemoveNativeFiles(ctx context.Context, request Request) ([]string, error) {
	nested, err := listNestedFiles(ctx, request)
	if err != nil {
		return nil, err
	}
	names := deduplicate(slices.Concat(listStartupFiles(request), listSkillFiles(request), nested))
	for _, name := range names {
		// Deleting through a symlinked directory could delete a file outside the copy, so delete the symlink.
		for _, component := range listDirsDownTo(name)[1:] {
			fileType, exists := Disk(request.Root).FileType(component)
			if exists && (fileType == fs.ModeSymlink || component == name && !fileType.IsDir()) {
				if err := os.Remove(filepath.Join(request.Root, component)); err != nil {
					return nil, err
				}
			}
		}
	}
	return names, nil
}
