package adapters

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/configfile"
	"cli-bridge/lanes/internal/environ"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/wire"
)

// codexServer implements codex app-server: JSON-RPC on stdio, with one thread for each call.
var codexServer = &subprocess.ServerAdapter{
	Adapter: subprocess.Adapter{Prepare: prepareCodex, NewParser: newCodexServerParser}, CanServe: canServeCodex,
}

// The methods whose responses advance a call.
const (
	codexInitialize  = "initialize"
	codexStartThread = "thread/start"
	codexStartTurn   = "turn/start"
)

// canServeCodex returns false if the call needs codex exec: to use an API key from the
// environment, or to ignore the user's rules, which let a command leave the sandbox.
func canServeCodex(launch *subprocess.Launch) bool {
	ruleFiles := configfile.FindInProject(launch.Call.Dir, ".codex/rules/*")
	for _, dir := range []string{getCodexPath(launch, "rules"), "/etc/codex/rules"} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			ruleFiles = append(ruleFiles, filepath.Join(dir, entry.Name()))
		}
	}
	return environ.Get(launch.Command.Env, "CODEX_API_KEY") == "" && !slices.ContainsFunc(ruleFiles, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || info.Size() > 0
	})
}

type codexError struct {
	Message string `json:"message"`
	Details string `json:"additionalDetails"`
	// Info is the name of the error's type, or an object with that name as its key.
	Info json.RawMessage `json:"codexErrorInfo"`
}

func (e codexError) classify(lane *lanes.Lane) *lanes.Failure {
	reported := lanes.VendorError{Type: wire.Decode[string](e.Info), Message: lanes.AppendOutput(e.Message, e.Details)}
	for _, info := range wire.Decode[map[string]struct{ HTTPStatusCode int }](e.Info) {
		reported.Status = info.HTTPStatusCode
	}
	if lane.MatchErrorMessage(reported.Message) == lanes.CauseAuth { // codex reports a plan without Codex as a usage limit
		reported.Type = ""
	}
	return lane.Classify(reported)
}

type codexMessage struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Error  *codexError     `json:"error"`
	Result struct {
		Model  string `json:"model"`
		Thread struct {
			ID string `json:"id"`
		} `json:"thread"`
		Sandbox struct {
			Type string `json:"type"`
		} `json:"sandbox"`
	} `json:"result"`
	Params struct {
		ThreadID   string     `json:"threadId"`
		ToModel    string     `json:"toModel"`
		Item       codexItem  `json:"item"`
		Error      codexError `json:"error"`
		TokenUsage struct {
			Total wire.CamelTokenCounts `json:"total"`
		} `json:"tokenUsage"`
		Turn struct {
			Status string     `json:"status"`
			Error  codexError `json:"error"`
		} `json:"turn"`
	} `json:"params"`
}

type codexServerParser struct {
	state               *subprocess.CallState
	threadID            string // distinguishes this call's events from an earlier call's
	subagentThreadIDs   map[string]bool
	runningCommandCount int
}

func newCodexServerParser(state *subprocess.CallState) subprocess.Parser {
	p := &codexServerParser{state: state, subagentThreadIDs: map[string]bool{}}
	return subprocess.Parser{StartSession: p.startSession, ParseStdoutLine: p.parseMessage}
}

func (p *codexServerParser) startSession() {
	if p.state.IsNewProcess() {
		p.state.SendRequest(codexInitialize, wire.Object{"clientInfo": wire.Object{"name": "cli-bridge", "version": "1"}})
	} else {
		p.requestThread()
	}
}

func (p *codexServerParser) requestThread() {
	call := p.state.Launch.Call
	params := wire.Object{"cwd": call.Dir, "sandbox": "read-only", "approvalPolicy": "never", "ephemeral": true}
	if call.Model != "" {
		params["model"] = call.Model
	}
	p.state.SendRequest(codexStartThread, params)
}

func (p *codexServerParser) parseMessage(line []byte) {
	switch m := wire.Decode[codexMessage](line); {
	case m.Method == "":
		p.handleResponse(m)
	case m.ID != nil:
		p.state.RejectRequest(m.ID)
	case p.threadID != "" && m.Params.ThreadID == p.threadID:
		p.reportToolCall(&m)
		p.handleNotification(m)
	case p.subagentThreadIDs[m.Params.ThreadID]:
		p.reportToolCall(&m)
	}
}

// reportToolCall reports the tool call that m starts or ends, if any, and records the subagents that it names.
func (p *codexServerParser) reportToolCall(m *codexMessage) {
	if m.Method != "item/started" && m.Method != "item/completed" {
		return
	}
	item := &m.Params.Item
	for _, threadID := range append(item.CamelReceiverThreadIDs, item.AgentThreadID) {
		p.subagentThreadIDs[threadID] = threadID != ""
	}
	item.reportToolCall(p.state, m.Method == "item/completed")
}

func (p *codexServerParser) handleResponse(m codexMessage) {
	state, launch := p.state, p.state.Launch
	switch method := wire.Decode[string](m.ID); {
	case !slices.Contains([]string{codexInitialize, codexStartThread, codexStartTurn}, method):
	case m.Error != nil:
		state.Result.Failure = m.Error.classify(launch.Lane)
		state.Stop(subprocess.ErrCallEnded)
	case method == codexInitialize:
		state.Send(wire.Object{"method": "initialized"})
		p.requestThread()
	case method == codexStartThread && m.Result.Sandbox.Type != "readOnly":
		state.Stop(subprocess.ErrNotReady)
	case method == codexStartThread:
		if !state.BeginPrompt() {
			return
		}
		p.threadID, state.Result.Model = m.Result.Thread.ID, m.Result.Model
		params := wire.Object{"threadId": p.threadID, "input": []wire.Object{{"type": "text", "text": launch.Call.Prompt}}}
		if launch.Call.Effort != "" {
			params["effort"] = launch.Effort()
		}
		state.SendRequest(codexStartTurn, params)
	}
}

func (p *codexServerParser) handleNotification(m codexMessage) {
	state, result := p.state, &p.state.Result
	switch item := m.Params.Item; m.Method {
	case "item/started":
		if item.Type == "commandExecution" {
			p.runningCommandCount++
		}
		if !slices.Contains([]string{"userMessage", "agentMessage", "reasoning"}, item.Type) {
			state.SuspendIdleTimeout(item.ID)
		}
	case "item/agentMessage/delta":
		state.ReportRecovery()
	case "item/completed":
		state.EndTool(item.ID)
		state.ReportRecovery()
		switch item.Type {
		case "agentMessage":
			state.ReportMessage(item.Text)
			result.Text = item.Text
		case "commandExecution":
			p.runningCommandCount--
		}
	case "model/rerouted":
		result.Model = m.Params.ToModel
	case "thread/tokenUsage/updated":
		result.Usage = lanes.Usage(m.Params.TokenUsage.Total)
	case "error":
		state.ReportRetry(m.Params.Error.classify(state.Launch.Lane))
	case "turn/completed":
		if turn := m.Params.Turn; turn.Error.Message != "" {
			result.Failure = turn.Error.classify(state.Launch.Lane)
		} else if turn.Status != "completed" {
			result.Failure = lanes.NewTruncatedFailure(turn.Status)
		}
		state.IsComplete, state.IsReusable = true, p.runningCommandCount == 0 // a running command would outlive its thread
		state.SendRequest("thread/unsubscribe", wire.Object{"threadId": p.threadID})
		state.Stop(subprocess.ErrCallEnded)
	}
}
