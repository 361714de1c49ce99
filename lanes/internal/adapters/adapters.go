// Package adapters has, for each vendor's CLI, the parser of its events and the
// settings that isolate it from a repository's configuration.
package adapters

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/toolcall"
)

// ByProtocol has the adapter of each protocol that runs a program. It must not be modified.
var ByProtocol = map[string]*subprocess.Adapter{
	"text": {}, "claude": claude, "codex": codex, "gemini": gemini, "opencode": opencode, "kimi": kimi,
	"qwen": qwen, "copilot": copilot, "grok": grok, "vibe": vibe, "acp": acp,
}

// responseBuffer joins the responses of an answer that a CLI continues after the output limit.
type responseBuffer struct {
	earlier           string // the responses that the current one continues
	current           string
	continuationCount int
}

// startContinuation makes the current response a part of the next one's answer.
func (b *responseBuffer) startContinuation() {
	b.earlier, b.current = b.earlier+b.current, ""
	b.continuationCount++
}

// discard empties the buffer, and keeps the current response as the call's commentary.
func (b *responseBuffer) discard(state *subprocess.CallState) {
	state.SetCommentary(b.current)
	*b = responseBuffer{}
}

// chatToolCall is a tool call in the format of the Chat Completions API, which kimi and vibe print.
type chatToolCall struct {
	ID       string `json:"id"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

func (c chatToolCall) describe() toolcall.Call {
	return toolcall.New(c.ID, c.Function.Name, c.Function.Arguments)
}

// parseRetryNotice reports the retries of gemini and its fork qwen, whose reason is only on stderr. It keeps every line.
func parseRetryNotice(state *subprocess.CallState, line string) bool {
	if strings.Contains(line, "Retrying") {
		state.ReportRetry(state.ClassifyMessage(line))
	}
	return true
}

// globInDir returns the paths under dir that pattern matches. dir itself is not a pattern.
func globInDir(dir, pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(dir), pattern)
	for i, name := range paths {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}
