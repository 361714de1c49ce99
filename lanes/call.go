package lanes

import (
	"errors"
	"time"

	"cli-bridge/lanes/transcript"
)

// Efforts are the levels of reasoning that a call can request.
var Efforts = []string{"minimal", "low", "medium", "high", "xhigh", "max"}

// Call is one prompt for one lane.
type Call struct {
	Prompt         string
	Model          string
	Effort         string
	Schema         string   // JSON Schema, for a lane that can enforce one; Prompt states it too
	Images         []string // absolute paths
	Build          bool     // the lane may edit files and run commands
	PersistSession bool     // a later call may resume the vendor's session
	Session        Session  // the session to resume, if the lane supports that
	// OnSession, if set, receives the ID of the vendor's session as soon as the lane reports it.
	OnSession func(id string)
	// OnTranscript, if set, receives each message and tool call of a CLI as it is reported. It may be
	// called from any goroutine, but not after the call has returned.
	OnTranscript func(transcript.Event)
	Timeout      time.Duration
	// RateLimitTimeout is how long a lane that reports a rate limit may keep retrying.
	RateLimitTimeout time.Duration
	// IdleTimeout is how long a CLI may send no event outside a tool call; 0 is no limit.
	IdleTimeout time.Duration
	// NoResume requests a new session, whose Prompt contains the conversation so far.
	NoResume bool
	WarmPool WarmPoolOptions

	ExecEnv
}

// WarmPoolOptions lets an ask use a process that is already running. The limits apply to
// all lanes together. With the zero value, the call starts a new process.
type WarmPoolOptions struct {
	Dir         string // the parent of each process's temporary directory
	Eager       bool   // keep a process from a lane's first ask, instead of its second
	Processes   int    // the maximum number
	MemoryMB    int    // the maximum total
	IdleTimeout time.Duration
}

// Session identifies a conversation that the vendor's CLI has stored.
type Session struct {
	ID    string
	Usage Usage // the total so far, because some lanes report only running totals
	// InstructionsDigest identifies the project instructions that the session last received.
	InstructionsDigest string `cbor:",omitempty"`
}

// Usage is the token count that a lane reports.
type Usage struct{ Input, Output int }

// Result is the outcome of a call. Text is the answer if Failure is nil.
type Result struct {
	Text     string
	Model    string // the model that answered, if known
	Usage    Usage  // zero if the lane reported none
	Session  Session
	ExitCode int // the program's exit code
	Stderr   string
	Failure  *Failure
	IsWarm   bool // the process was already running
	// Commentary is the last text that the model wrote before a tool call.
	Commentary string
	// Overage is set if the vendor billed the call by use, because the plan's limit was reached.
	Overage *Overage
}

// Overage is metered use beyond a subscription's limit.
type Overage struct {
	ResetAt time.Time // zero if the vendor did not state it
}

// LoginState is the login status that a CLI reports. No CLI verifies it with the vendor.
type LoginState string

// The states of a login.
const (
	LoggedIn     LoginState = "logged in"
	LoggedOut    LoginState = "logged out"
	LoginUnknown LoginState = "unknown"
)

// ErrNoModelList is the error for a lane that cannot list its models.
var ErrNoModelList = errors.New("the lane cannot list its models: its definition has no \"models\" command")
