package journal

import (
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/runtime/patches"
	"cli-bridge/runtime/worktree"
)

// The CBOR keys of the types in this file are stored, and must not change.

// Record is the result of an effect, with the data needed to restore its side effects.
type Record struct {
	Result effect.Result `cbor:",omitempty"`
	// Snapshot is the source of a new worktree.
	Snapshot *worktree.Snapshot `cbor:",omitempty"`
	// State identifies the content of the worktree after the effect.
	State string `cbor:",omitempty"`
	// HasUntrackedChanges is true if the effect changed worktree files that State does not cover.
	HasUntrackedChanges bool `cbor:"Unsaved,omitempty"`
	// Turns are the turns that a call added to its conversation.
	Turns []Turn `cbor:",omitempty"`
	// Inheritance is set for a worktree that continues another run. Turns is then that run's conversation.
	Inheritance *Inheritance `cbor:",omitempty"`
	// Session is the vendor's session after a build that finished or was interrupted.
	Session *BuildSession `cbor:",omitempty"`
	// IsRewound is the value of that field of [worktree.Tree] after a build.
	IsRewound bool `cbor:",omitempty"`
	// TreeSlot is the pool slot of a new worktree. A resume tries to acquire the same slot.
	TreeSlot string `cbor:",omitempty"`
	// ReadDir is the directory of the checkout that a lane could read.
	ReadDir string `cbor:"Saw,omitempty"`
	// Cursor is the ID of the last instruction that inbox returned.
	Cursor int64 `cbor:",omitempty"`

	// NotReplayable makes a resume execute the effect again, although its kind is replayable.
	NotReplayable bool `cbor:"-"`
}

// Inheritance is what a worktree received from the run that it continues.
type Inheritance struct {
	Dir string // the directory that the run's patch applies to
	// State identifies the worktree's content after that patch was merged. [Record.State] is its base.
	State    string
	Authors  []effect.Lane
	Includes []patches.Included
}

// Turn is one lane call in a conversation.
type Turn struct {
	UID     string      `cbor:",omitempty"`
	Lane    effect.Lane `cbor:",omitempty"`
	Prompt  string      `cbor:",omitempty"`
	Answer  string      `cbor:",omitempty"` // "" if the call failed
	Changed bool        `cbor:",omitempty"` // whether the call changed any file
	// IsInterrupted is true if the call was stopped by steering or by the end of its run.
	IsInterrupted bool `cbor:",omitempty"`

	// Session and Dir are not journaled, because the vendor's session may have advanced before a replay.
	Session lanes.Session `cbor:"-"`
	Dir     string        `cbor:"-"`
}

// NewBuildSession returns the vendor's session of the turn, or nil if it has none.
func (t Turn) NewBuildSession() *BuildSession {
	if t.Session.ID == "" {
		return nil
	}
	return &BuildSession{t.Session, t.Dir}
}

// BuildSession is a vendor's session, which can be resumed only in Dir.
type BuildSession struct {
	lanes.Session
	Dir string
}

// UnfinishedBuild is the progress of a build effect that has not returned.
type UnfinishedBuild struct {
	Key     EntryKey `cbor:"Slot"`
	Request effect.Request
	Started time.Time
	Turns   []Turn
	// Session is the vendor's session of the last turn, if that turn was interrupted.
	Session *BuildSession
}
