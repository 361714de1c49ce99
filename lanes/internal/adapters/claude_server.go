package adapters

import (
	"encoding/json"
	"fmt"
	"os"

	"cli-bridge/lanes/internal/environ"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/wire"
)

// claudeServer is the ordinary process with its stdin left open. Each call begins
// with /clear, which discards the conversation and the files that were read for it.
var claudeServer = &subprocess.ServerAdapter{Adapter: subprocess.Adapter{NewParser: newClaudeServerParser}, GetAccountID: readClaudeAccountID}

type claudeServerParser struct {
	state     *subprocess.CallState
	answer    claudeParser // of the events after the prompt
	isCleared bool         // claude has confirmed /clear
}

func newClaudeServerParser(state *subprocess.CallState) subprocess.Parser {
	p := &claudeServerParser{state: state, answer: claudeParser{state: state}}
	return subprocess.Parser{StartSession: p.sendClear, ParseStdoutLine: p.parseEvent}
}

func (p *claudeServerParser) sendClear() {
	p.state.Send(wire.Object{"type": "user", "message": wire.Object{"role": "user", "content": "/clear"}})
}

func (p *claudeServerParser) parseEvent(line []byte) {
	state := p.state
	if state.IsPromptSent() {
		p.answer.parseEvent(line)
		if state.IsComplete {
			state.IsReusable = state.Result.Failure == nil
			state.Stop(subprocess.ErrCallEnded)
		}
		return
	}
	switch e := wire.Decode[claudeLine](line); {
	case e.Type == "conversation_reset":
		p.isCleared = true
	case e.Type == "result" && p.isCleared && !e.IsError:
		if state.BeginPrompt() {
			state.Send(buildClaudeMessage(state.Launch))
		}
	case e.Type == "result":
		state.Stop(subprocess.ErrNotReady)
	}
}

// readClaudeAccountID returns the account and the variables in .claude.json, whose
// modification time changes too often to be watched. The login's tokens are in another file.
func readClaudeAccountID() string {
	var config struct {
		Account struct {
			User         string `json:"accountUuid"`
			Organization string `json:"organizationUuid"`
		} `json:"oauthAccount"`
		Env map[string]string `json:"env"`
	}
	data, _ := os.ReadFile(environ.ResolvePath(os.Environ(), "CLAUDE_CONFIG_DIR", "", ".claude.json"))
	_ = json.Unmarshal(data, &config) // claude reports an invalid file
	return fmt.Sprint(config)
}
