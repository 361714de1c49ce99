package builtins

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// parse sets d.files from the patch, unless an earlier call did.
func (d *diffValue) parse() error {
	if d.files != nil || d.diff.Patch == "" {
		return nil
	}
	patch := d.diff.Patch
	// Git terminates header lines with LF, even in the patch of a CRLF file.
	if strings.Count(patch, "\r\n") >= strings.Count(patch, "\n")-1 {
		patch = strings.ReplaceAll(patch, "\r\n", "\n")
	} else if strings.Contains(patch, "\r\n") {
		patch = patchHeaderPattern().ReplaceAllStringFunc(patch, strings.NewReplacer("\r\n", "\n").Replace)
	}
	files, _, err := gitdiff.Parse(strings.NewReader(patch))
	if err != nil {
		return fmt.Errorf("malformed patch (%w); pass the complete output of git diff", err)
	}
	if len(files) == 0 && strings.Contains(patch, "\x1b[") {
		return errors.New("the patch contains ANSI color codes; pass the output of git diff --no-color")
	}
	if len(files) == 0 {
		return errors.New("the patch contains no file changes; pass the output of git diff or diff -u")
	}
	if i := slices.IndexFunc(files, isBareHeader); i >= 0 {
		return fmt.Errorf("malformed patch (the header of %s is truncated); pass the complete output of git diff", files[i].NewName)
	}
	if !strings.HasPrefix(patch, "diff --git ") && !strings.Contains(patch, "\ndiff --git ") {
		for _, file := range files {
			file.OldName, file.NewName = trimSidePrefix(file.OldName), trimSidePrefix(file.NewName)
		}
	}
	d.files = files
	return nil
}

// patchHeaderPattern matches the lines of a patch that are not file content.
var patchHeaderPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^--- .*\n\+\+\+ .*\n@@ -.*\n|^[^-+ \n].*\n`)
})

// isBareHeader reports whether file has a header but describes no change.
func isBareHeader(file *gitdiff.File) bool {
	return file.TextFragments == nil && file.NewMode == 0 && file.OldMode == 0 &&
		!file.IsBinary && !file.IsRename && !file.IsCopy
}

// trimSidePrefix removes the a/ or b/ prefix that the parser keeps in the paths of a non-git patch.
func trimSidePrefix(name string) string {
	if side, rest, _ := strings.Cut(name, "/"); rest != "" && (side == "a" || side == "b") {
		return rest
	}
	return name
}

// hasAdditionsOutsideHunks reports whether the parser skipped added lines as text between files, which would hide
// them from reviewers.
func (d *diffValue) hasAdditionsOutsideHunks() bool {
	unparsedCount, inHunks := 0, false
	for line := range strings.Lines(d.diff.Patch) {
		switch {
		case strings.HasPrefix(line, "@@ -"):
			inHunks = true
		case inHunks && strings.HasPrefix(line, "+") && !strings.HasPrefix(line, "+++ "):
			unparsedCount++
		}
	}
	for _, file := range d.files {
		for _, hunk := range file.TextFragments {
			unparsedCount -= int(hunk.LinesAdded)
		}
	}
	return unparsedCount > 0
}

// restoreTrailingNewlines appends the newlines that pasting or a shell's $(…) strips from the end of a patch.
func restoreTrailingNewlines(patch string) string {
	if strings.TrimSpace(patch) == "" {
		return ""
	}
	if !strings.HasSuffix(patch, "\n") {
		patch += "\n"
	}
	lastFile := patch[max(0, strings.LastIndex(patch, "\ndiff --git ")):]
	if strings.Contains(lastFile, "\nGIT binary patch\n") && !strings.HasSuffix(patch, "\n\n") { // a blank line terminates binary data
		patch += "\n"
	}
	return patch
}
