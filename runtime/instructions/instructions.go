// Package instructions collects a project's instruction files, such as AGENTS.md
// and CLAUDE.md, into a prefix for a lane's prompt. docs/reference/lanes.md describes
// the behaviour.
//
// Project files are read through a [Source], so that the same code serves a
// directory on disk, a git revision and the state before a patch. A name in a
// Source is slash-separated and relative to the project's root, which is ".".
package instructions

import (
	"context"
	"slices"

	"cli-bridge/lanes"
	"cli-bridge/runtime/worktree"
)

// Request describes the instructions of one start of a lane.
type Request struct {
	// Checkout is the user's checkout, which decides what is tracked or ignored.
	Checkout worktree.RepositoryReader
	// Root is the root of the files that the lane can read: the checkout or a worktree.
	Root string
	// Dir is the lane's working directory, relative to Root.
	Dir string
	// Source has the version of the project's files to send. With nil, none is sent.
	Source Source

	// IsReview is set when Source is the state before a change, which may differ from Root.
	IsReview bool
	// ChangedFiles are the paths that the change touches. Their directories' files are included.
	ChangedFiles []string
	// AllFiles are the project's paths. The instruction files among them that are not included are listed by name.
	AllFiles []string
	// RemovedFiles are those that RemoveNativeFiles deleted from the lane's copy of Root.
	RemovedFiles []string

	Lane     lanes.InstructionRules
	MaxBytes int // of the files' text together
}

// BuildPrefix returns the text to put before the prompt, or "" if there is no instruction file.
func BuildPrefix(ctx context.Context, request Request) string {
	c := newCollector(ctx, request)
	c.markNativeFiles()
	c.addUserFiles()
	var unlisted []string
	if request.Source != nil {
		dirs := listDirsDownTo(request.Dir)
		for _, name := range slices.Sorted(slices.Values(request.ChangedFiles)) {
			dirs = append(dirs, listDirsAbove(name)...)
		}
		dirs = deduplicate(dirs)
		// Rules come last, since most apply to few files, and so are the first to exceed MaxBytes.
		c.addProjectFiles(dirs, slices.Concat(mainPatterns, request.Lane.LocalPatterns))
		c.addProjectFiles(dirs, rulePatterns)
		for _, name := range request.AllFiles {
			if dir, isInstructionFile := c.project.findScope(name); isInstructionFile && !slices.Contains(dirs, dir) {
				unlisted = append(unlisted, name)
			}
		}
	}
	return c.formatPrefix(unlisted)
}

// deduplicate returns the first occurrence of each name, in order.
func deduplicate(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		isDuplicate := seen[name]
		seen[name] = true
		return isDuplicate
	})
}
