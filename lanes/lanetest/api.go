package lanetest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// An api is one vendor's HTTP API, with the tools of the CLI that uses it.
type api interface {
	parseRequest(body []byte) (Request, error)

	sendText(e exchange, text string)
	sendToolCall(e exchange, call toolCall)
	sendStatus(e exchange, status int)
	sendError(e exchange, status int, errorType, message string)
	sendPlanLimit(e exchange, resetsAt time.Time)

	newShellCall(command string) toolCall
	newWriteCall(path, content string) toolCall
	newReadCall(path string) toolCall
}

var apiByRoute = map[string]api{
	"POST /v1/messages":  anthropicAPI{},
	"POST /v1/responses": responsesAPI{},

	"POST /v1beta/models/{call}": geminiAPI{toolSchema{"run_shell_command", "write_file", "file_path", "content", "read_file", "file_path"}},

	// The first directory of the path selects the CLI whose tools the model calls.
	"POST /v1/chat/completions":          chatAPI{},
	"POST /copilot/v1/chat/completions":  chatAPI{toolSchema{"bash", "create", "path", "file_text", "view", "path"}},
	"POST /grok/v1/chat/completions":     chatAPI{toolSchema{"run_terminal_command", "write", "file_path", "content", "read_file", "target_file"}},
	"POST /kimi/v1/chat/completions":     chatAPI{toolSchema{"Bash", "Write", "path", "content", "Read", "path"}},
	"POST /opencode/v1/chat/completions": chatAPI{toolSchema{"bash", "write", "filePath", "content", "read", "filePath"}},
	"POST /qwen/v1/chat/completions":     chatAPI{toolSchema{"run_shell_command", "write_file", "file_path", "content", "read_file", "file_path"}},
	"POST /vibe/v1/chat/completions":     chatAPI{toolSchema{"bash", "write_file", "path", "content", "read", "file_path"}},
}

type toolCall struct{ name, argsJSON string }

// An exchange is a request together with the parameters of its response.
type exchange struct {
	http.ResponseWriter
	api            api
	model          string
	isNonStreaming bool // the client requested one JSON document
	disconnected   <-chan struct{}

	stopReason  stopReason // of a text answer
	preamble    string     // the text before a tool call
	inputTokens int        // that the response reports
}

// A stopReason is the reason why a model stops writing text.
type stopReason int

const (
	stopComplete stopReason = iota
	stopOutputLimit
	stopRefusal
	stopDisconnect
	stopEarly // the response ends normally, but before the finish reason
)

// endIfIncomplete reports whether the response ends after its text. For stopDisconnect it
// closes the connection, and does not return.
func (e exchange) endIfIncomplete() bool {
	if e.stopReason == stopDisconnect {
		_ = http.NewResponseController(e.ResponseWriter).Flush()
		panic(http.ErrAbortHandler)
	}
	return e.stopReason == stopEarly
}

// sendEvent writes a server-sent event whose data repeats its name as "type".
func (e exchange) sendEvent(name string, data object) {
	data["type"] = name
	e.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(e, "event: %s\n", name)
	e.sendData(data.String())
}

func (e exchange) sendData(data string) {
	e.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(e, "data: %s\n\n", data)
}

func (e exchange) sendJSON(status int, body object) {
	e.Header().Set("Content-Type", "application/json")
	e.WriteHeader(status)
	fmt.Fprint(e, body)
}

// An object is outgoing JSON, and prints as such.
type object map[string]any

func (o object) String() string {
	encoded, err := json.Marshal(o)
	if err != nil {
		panic(err) // Objects are literals of this package.
	}
	return string(encoded)
}

// newID is random because a resumed conversation may span several models.
func newID(prefix string) string { return prefix + "_" + rand.Text() }

// content is a message's list of blocks, which the APIs let a client shorten to a string.
type content []block

type block struct {
	Type    string
	Text    string
	Content content // of a tool result
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = content{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	return json.Unmarshal(data, (*[]block)(c))
}

func (c content) joinText() string {
	var text strings.Builder
	for _, block := range c {
		text.WriteString(block.Text)
	}
	return text.String()
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
