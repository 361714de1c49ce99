package instructions

import (
	"context"
	"path"
	"slices"
	"strings"
)

// document is one instruction file of a prefix.
type document struct {
	name   string // relative to the root, or absolute for a user's file
	text   string
	isUser bool
	// sameAs names an earlier document with the same text, in place of text.
	sameAs string
	// isOmitted is set when text did not fit in Request.MaxBytes.
	isOmitted bool
}

// collector gathers documents, each text once.
type collector struct {
	request Request
	project project

	documents      []document
	remainingBytes int
	visited        map[string]bool   // by resolved path
	nameByText     map[string]string // the first document with each text
	isNative       map[string]bool   // by text
}

func newCollector(ctx context.Context, request Request) *collector {
	return &collector{
		request: request, project: newProject(ctx, request), remainingBytes: request.MaxBytes,
		visited: map[string]bool{}, nameByText: map[string]string{}, isNative: map[string]bool{},
	}
}

// markNativeFiles records the texts that the lane's CLI loads by itself as it starts.
func (c *collector) markNativeFiles() {
	if c.request.Source == nil {
		return
	}
	onDisk := c.project
	onDisk.source = Disk(c.request.Root)
	for _, name := range listStartupFiles(c.request) {
		if c.request.Lane.Native.SkipsIgnored && onDisk.isIgnored(name) {
			continue
		}
		var importers []string
		onDisk.walkImports(name, 0, func(_, resolved, text string) bool {
			isNew := !slices.Contains(importers, resolved)
			c.isNative[text], importers = true, append(importers, resolved)
			return isNew && c.request.Lane.Native.FollowsImports
		})
	}
}

// addProjectFiles adds the files that match patterns in each of dirs, with their imports.
func (c *collector) addProjectFiles(dirs, patterns []string) {
	for _, dir := range dirs {
		isOverridden := false
		for _, pattern := range patterns {
			if isOverridden && strings.EqualFold(pattern, "AGENTS.md") {
				continue
			}
			for _, name := range c.project.expandPattern(dir, pattern) {
				c.project.walkImports(name, 0, func(visitedName, resolved, text string) bool {
					isOverridden = isOverridden || pattern == overrideName
					if visitedName == name {
						c.addAlias(name, dir, text)
					}
					return c.addDocument(resolved, document{name: visitedName, text: text})
				})
			}
		}
	}
}

// addAlias keeps the scope of the file name in dir, if its text was already sent for an unrelated directory.
func (c *collector) addAlias(name, dir, text string) {
	original := c.nameByText[text]
	if scope, hasScope := c.project.findScope(original); hasScope && !path.IsAbs(original) && !slices.Contains(listDirsDownTo(dir), scope) {
		c.documents = append(c.documents, document{name: name, sameAs: original})
	}
}

// addDocument adds d unless its text is a duplicate, and reports whether resolved is visited for the first time.
func (c *collector) addDocument(resolved string, d document) bool {
	isNew := !c.visited[resolved]
	c.visited[resolved] = true
	if c.nameByText[d.text] == "" && !c.isNative[d.text] {
		c.nameByText[d.text] = d.name
		size := len(formatDocument(d))
		d.isOmitted = size > c.remainingBytes
		if !d.isOmitted {
			c.remainingBytes -= size
		}
		c.documents = append(c.documents, d)
	}
	return isNew
}
