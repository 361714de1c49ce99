// Package transcript defines the vendor-neutral events in which adapters report what a model does during a call.
package transcript

// Kind is the type of an Event.
type Kind int

// The kinds of event.
const (
	// Message is a complete text that the model wrote for the user. It excludes thinking.
	Message Kind = iota
	// ToolStart is the start of a tool call. If a ToolID repeats, the later event completes the earlier one's fields.
	ToolStart
	// ToolEnd is the end of a tool call. It needs no ToolStart before it.
	ToolEnd
)

// Event is one message, or the start or end of one tool call. Its texts are neither truncated nor redacted.
type Event struct {
	Kind Kind
	// Text is the message, or the output of a tool call that ended.
	Text string

	// ToolID pairs a ToolEnd with its ToolStart, whose Tool, Command and Path it need not repeat.
	ToolID string
	// Tool is the vendor's name for the tool.
	Tool string
	// Command is the command line of a shell tool.
	Command string
	// Path is the file or directory that the tool reads or changes.
	Path string
	// Argument is the main argument of any other tool, such as a search pattern or a URL.
	Argument string
	// HasFailed is true in the ToolEnd of a call that failed, was denied, or exited with a non-zero code.
	HasFailed bool
}
