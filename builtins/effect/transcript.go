package effect

// The kinds and statuses of a TranscriptEntry.
const (
	TranscriptMessage = "message"
	TranscriptTool    = "tool"

	ToolRunning   = "running"
	ToolSucceeded = "ok"
	ToolFailed    = "failed"
	// ToolUnfinished is the status of a tool call whose lane call ended first.
	ToolUnfinished = "unfinished"
)

// TranscriptEntry is a message or a tool call of a lane. Its texts are redacted and truncated. Its JSON keys are stored too.
type TranscriptEntry struct {
	Kind string `json:"kind" cbor:",omitempty"`
	Lane string `json:"lane" cbor:",omitempty"`
	Text string `json:"text,omitempty" cbor:",omitempty"` // of a message

	Tool     string  `json:"tool,omitempty" cbor:",omitempty"`
	Command  string  `json:"command,omitempty" cbor:",omitempty"`
	Path     string  `json:"path,omitempty" cbor:",omitempty"` // relative to the call's directory, if it is inside it
	Argument string  `json:"argument,omitempty" cbor:",omitempty"`
	Status   string  `json:"status,omitempty" cbor:",omitempty"`
	Seconds  float64 `json:"seconds,omitempty" cbor:",omitempty"`
	Output   string  `json:"output,omitempty" cbor:",omitempty"`
}
