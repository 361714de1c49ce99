package instructions

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// filePatch is the part of a patch that changes one file.
type filePatch struct {
	oldName, newName string // "" for a file that is added, or deleted
	oldBlobID        string // from git's index line; it may be abbreviated
	wasSymlink       bool
	hasGitHeader     bool
	isBinary         bool
	hunks            []hunk
}

// hunk has a hunk's lines, each with its leading " ", "-" or "+" and without its line ending.
type hunk struct {
	isAtStart bool // of the file
	lines     []string
}

var (
	indexLinePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^index ([0-9a-f]{7,64})\.\.[0-9a-f]+( 120000)?`) })
	hunkStartPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^@@ -[01][ ,]`) })
)

// parsePatch splits a unified diff by file. It accepts any text and ignores the line
// counts of hunks, since a jury may be given a patch that git apply would reject.
func parsePatch(patch string) (files []*filePatch) {
	lines := strings.Split(strings.ReplaceAll(strings.TrimRight(patch, "\r\n"), "\r\n", "\n"), "\n")
	file := &filePatch{} // discarded: it takes the text before the first header
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		isInHunk := len(file.hunks) > 0
		switch names, isGitHeader := strings.CutPrefix(line, "diff --git "); {
		case isGitHeader:
			file = &filePatch{hasGitHeader: true}
			file.oldName, file.newName = parseGitHeader(names)
			files = append(files, file)
		case strings.HasPrefix(line, "--- ") && i+1 < len(lines) && strings.HasPrefix(lines[i+1], "+++ ") && (!file.hasGitHeader || !isInHunk):
			if !file.hasGitHeader {
				file = &filePatch{}
				files = append(files, file)
			}
			file.oldName, file.newName = parseFileName(line[len("--- "):], true), parseFileName(lines[i+1][len("+++ "):], true)
			i++
		case strings.HasPrefix(line, "@@"):
			file.hunks = append(file.hunks, hunk{isAtStart: hunkStartPattern().MatchString(line)})
		case !isInHunk:
			file.parseExtendedHeader(line)
		case line == "" || strings.ContainsAny(line[:1], " -+"):
			if line == "" { // an editor has trimmed the space of an empty context line
				line = " "
			}
			last := &file.hunks[len(file.hunks)-1]
			last.lines = append(last.lines, line)
		}
	}
	return files
}

func (f *filePatch) parseExtendedHeader(line string) {
	switch {
	case strings.HasPrefix(line, "index "):
		if match := indexLinePattern().FindStringSubmatch(line); match != nil {
			f.oldBlobID, f.wasSymlink = match[1], f.wasSymlink || match[2] != ""
		}
	case strings.HasPrefix(line, "new file mode "), strings.HasPrefix(line, "copy from "):
		f.oldName = ""
	case strings.HasPrefix(line, "deleted file mode "):
		f.newName, f.wasSymlink = "", strings.HasSuffix(line, " 120000")
	case strings.HasPrefix(line, "rename from "):
		f.oldName = parseFileName(strings.TrimPrefix(line, "rename from "), false)
	case strings.HasPrefix(line, "rename to "), strings.HasPrefix(line, "copy to "):
		_, name, _ := strings.Cut(line, " to ")
		f.newName = parseFileName(name, false)
	case line == "GIT binary patch", strings.HasPrefix(line, "Binary files "):
		f.isBinary = true
	}
}

// parseGitHeader returns the two names after "diff --git". Those of a rename or a copy
// may be split wrongly, but later header lines replace them.
func parseGitHeader(names string) (oldName, newName string) {
	middle := len(names) / 2
	return parseFileName(names[:middle], true), parseFileName(strings.TrimPrefix(names[middle:], " "), true)
}

// parseFileName returns the path in a header field, or "" for /dev/null and a path outside the project.
func parseFileName(field string, hasSidePrefix bool) string {
	name, _, _ := strings.Cut(field, "\t")
	if unquoted, err := strconv.Unquote(name); err == nil && strings.HasPrefix(name, `"`) {
		name = unquoted
	}
	if name == "/dev/null" || name == "" {
		return ""
	}
	// The prefixes other than a/ and b/ are those of diff.mnemonicPrefix.
	if hasSidePrefix && len(name) > 2 && name[1] == '/' && strings.ContainsAny(name[:1], "abciow12") {
		name = name[2:]
	}
	if name = path.Clean(name); !filepath.IsLocal(name) {
		return path.Base(name)
	}
	return name
}

// selectLines returns the hunk's lines that start with one of markers, without the marker.
func (h hunk) selectLines(markers string) (lines []string) {
	for _, line := range h.lines {
		if strings.Contains(markers, line[:1]) {
			lines = append(lines, strings.TrimPrefix(line[1:], "\uFEFF"))
		}
	}
	return lines
}

// The markers of the lines that a hunk has before it is applied, and after.
const (
	oldSide = " -"
	newSide = " +"
)

// matchSide reports whether text is the given side of f's hunks. If so, it also
// returns text with each hunk reduced to its context lines.
func (f *filePatch) matchSide(text, side string) (unchanged string, isMatch bool) {
	var remaining, kept []string
	if text != "" {
		remaining = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	}
	for _, h := range f.hunks {
		expected, context := h.selectLines(side), h.selectLines(" ")
		// A hunk that has context only before its changes is at the end of the file, and the reverse.
		isAtEnd := len(context) > 0 && h.lines[len(h.lines)-1][0] != ' '
		index := 0
		if isAtEnd {
			index = max(0, len(remaining)-len(expected))
		}
		for index+len(expected) <= len(remaining) && !slices.Equal(remaining[index:index+len(expected)], expected) {
			index++
		}
		if index+len(expected) > len(remaining) || h.isAtStart && index > 0 {
			return "", false
		}
		kept, remaining = slices.Concat(kept, remaining[:index], context), remaining[index+len(expected):]
	}
	return strings.Join(append(kept, remaining...), "\n") + "\n", !f.isBinary
}
