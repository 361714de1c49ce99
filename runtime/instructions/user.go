package instructions

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"cli-bridge/runtime/textfile"
)

// addUserFiles adds the lane's global files, and then its files in the directories above the checkout.
func (c *collector) addUserFiles() {
	for _, pattern := range c.request.Lane.GlobalPatterns {
		for _, path := range expandUserPattern(pattern) {
			c.addUserFile(path, 0, "")
		}
	}
	if len(c.request.Lane.ParentPatterns) == 0 {
		return
	}
	var parents []string
	if c.request.Source == nil { // the directory is not a project
		parents = []string{c.request.Checkout.Root}
	}
	for dir := c.request.Checkout.Root; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		parents = append([]string{filepath.Dir(dir)}, parents...)
	}
	for _, dir := range parents {
		for _, pattern := range c.request.Lane.ParentPatterns {
			for _, path := range expandUserPattern(filepath.Join(dir, pattern)) {
				c.addUserFile(path, 0, dir)
			}
		}
	}
}

// expandUserPattern returns the paths that may match an absolute pattern, of which
// only the part from "**" on is a glob.
func expandUserPattern(pattern string) (paths []string) {
	dir, glob, isRecursive := strings.Cut(filepath.ToSlash(pattern), "/**/")
	if !isRecursive {
		return []string{pattern}
	}
	names, _ := doublestar.Glob(os.DirFS(dir), "**/"+glob, doublestar.WithFilesOnly())
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// addUserFile adds the file at path, with its imports. parentDir is set for a file
// that was found above the checkout. That may belong to an enclosing repository, so
// it can only refer to Markdown files, and only import those under parentDir.
func (c *collector) addUserFile(path string, depth int, parentDir string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || parentDir != "" && (!isMarkdown(resolved) || depth > 0 && !isInside(parentDir, resolved)) {
		return
	}
	var text string
	if c.request.IsReview && c.request.Source != nil && isInside(c.request.Checkout.Root, resolved) { // the change may have edited it
		_, text, err = c.project.readText(c.project.makeRelative(resolved))
	} else {
		var content []byte
		content, err = Disk(filepath.Dir(resolved)).ReadFile(filepath.Base(resolved))
		text = normalizeText(content)
	}
	if err != nil || text == "" {
		return
	}
	isNew := c.addDocument(resolved, document{name: path, text: text, isUser: true})
	if !isNew || depth == maxImportDepth {
		return
	}
	for _, target := range findImports(text) {
		c.addUserFile(textfile.ResolvePath(filepath.Dir(resolved), target), depth+1, parentDir)
	}
}

func isInside(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
