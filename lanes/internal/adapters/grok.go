package adapters

import (
	"context"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/wire"
)

// grok implements the streaming-json of Grok Build.
var grok = &subprocess.Adapter{Prepare: prepareGrok, NewParser: newGrokParser, SendsImages: true}

// prepareGrok passes the prompt as a file of content blocks, the only form that takes both images and a long prompt.
func prepareGrok(_ context.Context, launch *subprocess.Launch) error {
	path, err := launch.WritePromptFile("prompt.json", wire.Encode(buildContentBlocks(launch)))
	launch.ExtraArgs = []string{"--prompt-file", path}
	launch.AssignSessionID("--session-id")
	return err
}

type grokLine struct {
	Type       string `json:"type"`
	Data       string `json:"data"`
	Message    string `json:"message"`
	StopReason string `json:"stopReason"`
	SessionID  string `json:"sessionId"`
	Usage      struct {
		wire.TokenCounts
		CacheRead int `json:"cache_read_input_tokens"`
	} `json:"usage"`
	Models map[string]wire.CamelTokenCounts `json:"modelUsage"`
}

type grokParser struct {
	state *subprocess.CallState
	// runningSubagents has the IDs of the tool calls that wait for a subagent, whose text grok prints like the main agent's.
	runningSubagents map[string]bool
}

func newGrokParser(state *subprocess.CallState) subprocess.Parser {
	p := &grokParser{state: state, runningSubagents: map[string]bool{}}
	return subprocess.Parser{ParseStdoutLine: p.parseEvent}
}

func (p *grokParser) parseEvent(line []byte) {
	state, result := p.state, &p.state.Result
	switch e := wire.Decode[grokLine](line); e.Type {
	case "text":
		state.ConfirmSession()
		if len(p.runningSubagents) == 0 {
			state.AppendText(e.Data)
		}
	case "tool_call", "tool_call_update":
		state.ConfirmSession()
		update := wire.Decode[acpUpdate](line)
		update.applyToolCall(state, e.Type == "tool_call")
		if update.hasEnded() {
			delete(p.runningSubagents, update.ToolCallID)
		} else if update.ToolName == "spawn_subagent" {
			p.runningSubagents[update.ToolCallID] = true
		}
	case "error":
		result.Failure = state.ClassifyMessage(e.Message)
	case "end":
		state.IsComplete, result.Session.ID = true, e.SessionID
		result.Usage = lanes.Usage{Input: e.Usage.Input + e.Usage.CacheRead, Output: e.Usage.Output}
		result.Model = wire.FindPrimaryModel(e.Models)
		if e.StopReason != "end_turn" && result.Failure == nil {
			result.Failure = lanes.NewTruncatedFailure(e.StopReason)
		}
	}
}
