package scripttest

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"github.com/rogpeppe/go-internal/diff"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/worktree"
)

// formatPatch returns the changes from oldFiles to newFiles in git's format. If pathspecs is not nil, it limits the patch.
func formatPatch(oldFiles, newFiles memFS, pathspecs []string) string {
	allFiles := maps.Clone(oldFiles)
	maps.Copy(allFiles, newFiles)
	var patch strings.Builder
	for _, name := range allFiles.listPaths(func(name string) bool { return pathspecs == nil || matchesPathspec(name, pathspecs) }) {
		oldText, existed := oldFiles[name]
		newText, exists := newFiles[name]
		oldName, newName, modeLine := "a/"+name, "b/"+name, ""
		switch {
		case !existed:
			oldName, modeLine = "/dev/null", "new file mode 100644\n"
		case !exists:
			newName, modeLine = "/dev/null", "deleted file mode 100644\n"
		case oldText == newText:
			continue
		}
		_, hunks, _ := strings.Cut(string(diff.Diff(oldName, []byte(oldText), newName, []byte(newText))), "\n")
		fmt.Fprintf(&patch, "diff --git a/%s b/%s\n%s%s", name, name, modeLine, hunks)
	}
	return patch.String()
}

// matchesPathspec reports whether one of pathspecs selects the file name. As in git, * also matches a slash.
func matchesPathspec(name string, pathspecs []string) bool {
	return slices.ContainsFunc(pathspecs, func(pathspec string) bool {
		pathspec = path.Clean(pathspec)
		isMatch, _ := regexp.MatchString("^"+strings.ReplaceAll(regexp.QuoteMeta(pathspec), `\*`, ".*")+"$", name)
		return isMatch || isUnder(name, pathspec)
	})
}

// applyPatch applies all of patch to target, or none of it. It has no three-way merge, so a hunk that does not match exactly is a conflict.
// The paths in zone are relative to zoneDir.
func applyPatch(patch string, target memFS, zoneDir string, zone []string) (*effect.ApplyResult, error) {
	isInZone, err := worktree.NewZoneMatcher(zoneDir, zone)
	if err != nil {
		return nil, err
	}
	files, _, err := gitdiff.Parse(strings.NewReader(patch))
	if err != nil {
		return nil, fmt.Errorf("cannot parse the patch: %w", err)
	}
	result, edits := &effect.ApplyResult{}, fileEdits{}
	for _, file := range files {
		name := file.NewName
		if file.IsDelete {
			name = file.OldName
		}
		var patched strings.Builder
		_, exists := target[name]
		switch {
		case !isInZone(name):
			result.Outside = append(result.Outside, name)
		case file.IsNew && exists || gitdiff.Apply(&patched, strings.NewReader(target[file.OldName]), file) != nil:
			result.Conflicts = append(result.Conflicts, name)
		}
		edits[file.OldName] = nil
		if !file.IsDelete {
			edits[name] = new(patched.String())
		}
		result.Files = append(result.Files, name)
	}
	result.Done = result.Outside == nil && result.Conflicts == nil
	if result.Done {
		target.applyEdits("", edits)
	}
	return result, nil
}

// mergeWithMarkers applies each file of patch to target separately, and returns those that conflict. The
// conflict markers surround all of the target's text, and the patch's version of the lines in its hunks.
func mergeWithMarkers(patch string, target memFS) (conflicts []string, err error) {
	files, _, err := gitdiff.Parse(strings.NewReader(patch))
	if err != nil {
		return nil, fmt.Errorf("cannot parse the patch: %w", err)
	}
	for _, file := range files {
		result, err := applyPatch(file.String(), target, "", nil)
		if err != nil {
			return nil, err
		}
		conflicts = append(conflicts, result.Conflicts...)
		if text, exists := target[file.NewName]; !result.Done && exists {
			target[file.NewName] = "<<<<<<< checkout\n" + text + "=======\n" + joinNewLines(file) + ">>>>>>> patch\n"
		}
	}
	return conflicts, nil
}

func joinNewLines(file *gitdiff.File) string {
	var text strings.Builder
	for _, hunk := range file.TextFragments {
		for _, line := range hunk.Lines {
			if line.New() {
				text.WriteString(line.Line)
			}
		}
	}
	return text.String()
}
