package effect

import (
	"fmt"
	"strings"
	"time"
)

// TreeID identifies a worktree within one execution of a script. Zero means no worktree.
type TreeID int

// OpenTree creates a private copy of the checkout, of Commit, or of the worktree From. It sets Result.Tree, which
// is zero if the copy would exceed MaxBytes.
type OpenTree struct {
	Commit   string   `cbor:",omitempty"`
	From     TreeID   `cbor:",omitempty"`
	Hide     []string `cbor:",omitempty"`
	Dir      string   `cbor:",omitempty"` // replaces the run's directory, and need not exist
	MaxBytes int      `cbor:",omitempty"`
	// Markers allows conflicts if Commit is the ID of a run. Texts of the result then lists their paths.
	Markers bool `cbor:",omitempty"`
}

// CommandLine is a command, given either as Argv or as a Shell line.
type CommandLine struct {
	Argv  []string `cbor:",omitempty"`
	Shell string   `cbor:",omitempty"`
}

// TreeExec runs a command in a worktree. It sets Result.Command.
type TreeExec struct {
	CommandLine
	Tree     TreeID   `cbor:",omitempty"`
	TimeoutS float64  `cbor:",omitempty"`
	Discard  bool     `cbor:",omitempty"` // revert the command's file changes
	Env      []string `cbor:",omitempty"` // additional variables, each NAME=value
}

// TreeRead reads a file in a worktree. It sets Result.Text.
type TreeRead struct {
	Tree TreeID `cbor:",omitempty"`
	Path string `cbor:",omitempty"`
}

// TreeExists sets Result.Bool if a worktree has a file or a directory at Path.
type TreeExists struct {
	Tree TreeID `cbor:",omitempty"`
	Path string `cbor:",omitempty"`
}

// TreeWrite saves a file in a worktree.
type TreeWrite struct {
	Tree TreeID `cbor:",omitempty"`
	Path string `cbor:",omitempty"`
	Text string `cbor:",omitempty"`
}

// TreeDiff sets Result.Diff to the changes in a worktree since it was opened.
type TreeDiff struct {
	Tree  TreeID   `cbor:",omitempty"`
	Paths []string `cbor:",omitempty"`
}

// TreeMerge merges a patch into a worktree. It sets Result.Apply.
type TreeMerge struct {
	Tree    TreeID `cbor:",omitempty"`
	Patch   string `cbor:",omitempty"`
	Authors []Lane `cbor:",omitempty"`
	Path    string `cbor:",omitempty"` // the file with the complete patch, if Patch is abridged
	// Markers leaves conflict markers, instead of refusing a patch that conflicts.
	Markers bool `cbor:",omitempty"`
}

// TreeApply merges a worktree's changes into the checkout. It sets Result.Apply.
type TreeApply struct {
	Tree TreeID   `cbor:",omitempty"`
	Zone []string `cbor:",omitempty"`
}

// TreeSave copies a worktree's files to a directory that outlives the run. It sets Result.Text to its path.
type TreeSave struct {
	Tree TreeID `cbor:",omitempty"`
}

// CloseTree deletes a worktree.
type CloseTree struct {
	Tree TreeID `cbor:",omitempty"`
}

// Changes sets Result.Diff to the changes in the checkout.
type Changes struct {
	Base   string `cbor:",omitempty"`
	Staged bool   `cbor:",omitempty"`
}

// Exec runs a read-only command in the run's directory. It sets Result.Command.
type Exec struct {
	Argv     []string `cbor:",omitempty"`
	TimeoutS float64  `cbor:",omitempty"`
}

// Read reads a file in the run's directory. It sets Result.Text.
type Read struct {
	Path string `cbor:",omitempty"`
}

// Glob sets Result.Texts to the paths of the files that match Pattern.
type Glob struct {
	Pattern string `cbor:",omitempty"`
	Ignored bool   `cbor:",omitempty"` // include files that git ignores
}

// Exists sets Result.Bool if there is a file or a directory at Path.
type Exists struct {
	Path string `cbor:",omitempty"`
	// Readable restricts the test to files that Read is allowed to read.
	Readable bool `cbor:",omitempty"`
}

// Artifact saves a file with the run. It sets Result.Text to its path.
type Artifact struct {
	Name string `cbor:",omitempty"`
	Text string `cbor:",omitempty"`
}

// CommandResult is the exit status and the output of a command.
type CommandResult struct {
	Code      int    `cbor:",omitempty"`
	TimedOut  bool   `cbor:",omitempty"`
	Stdout    string `cbor:",omitempty"`
	Truncated bool   `cbor:"Cut,omitempty"` // Stdout contains only the start and the end of the output
	Output    string `cbor:",omitempty"`    // stdout and stderr together
}

// The default timeouts of an Exec, and of other commands.
const (
	ExecTimeout    = 120 * time.Second
	CommandTimeout = 600 * time.Second
)

// TimeOut records that the command was killed at its timeout, with the exit code of timeout(1).
func (c *CommandResult) TimeOut(after time.Duration) {
	c.Code, c.TimedOut = 124, true
	c.Output += formatTimeout(after)
}

// HasTimedOutAfter reports whether TimeOut was called with that limit.
func (c *CommandResult) HasTimedOutAfter(limit time.Duration) bool {
	return c.TimedOut && strings.HasSuffix(c.Output, formatTimeout(limit))
}

// formatTimeout returns the suffix of a timed-out command's output. Journals store it and
// HasTimedOutAfter matches it, so the text must not change.
func formatTimeout(limit time.Duration) string {
	return fmt.Sprintf("\n[it timed out after %v]\n", limit)
}

// Diff is a patch, and the file where it is saved.
type Diff struct {
	Patch     string   `cbor:",omitempty"`
	Path      string   `cbor:",omitempty"`
	Artifacts []string `cbor:",omitempty"` // the paths of its saved non-text files
	Authors   []Lane   `cbor:",omitempty"`
	ApplyCmd  string   `cbor:",omitempty"` // the shell command that applies the patch
	Withheld  []string `cbor:",omitempty"` // untracked secret files that are not in Patch
	// IsAbridged is set if Patch omits the content of its largest files. The file at Path is complete.
	IsAbridged bool `cbor:",omitempty"`
}

// ApplyResult is the result of a merge or an apply. Unless Done is set, no file was changed.
type ApplyResult struct {
	Done        bool     `cbor:",omitempty"`
	Files       []string `cbor:",omitempty"`
	Conflicts   []string `cbor:",omitempty"`
	Outside     []string `cbor:",omitempty"`
	Discarded   []string `cbor:",omitempty"` // files with uncommitted changes that the patch would delete or revert
	Reason      string   `cbor:",omitempty"` // the cause of a failure, unless it is Outside or a merge conflict
	IsForceable bool     `cbor:",omitempty"` // runs apply --force can override the failure
	Backup      string   `cbor:",omitempty"` // the directory with the files that were replaced
}

// FailureReason returns why the patch was not applied, or "".
func (r *ApplyResult) FailureReason() string {
	switch {
	case len(r.Outside) > 0:
		return "changes outside the zone: " + strings.Join(r.Outside, ", ")
	case r.Reason != "":
		return r.Reason
	case len(r.Conflicts) > 0:
		return "merge conflict in: " + strings.Join(r.Conflicts, ", ")
	}
	return ""
}
