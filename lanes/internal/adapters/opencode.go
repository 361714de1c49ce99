package adapters

import (
	"cmp"
	"strconv"
	"strings"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/pattern"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/wire"
)

// opencode implements the JSON output of opencode run.
var opencode = &subprocess.Adapter{
	Prepare: prepareOpencode, NewParser: newOpencodeParser, FindDefaultModel: findOpencodeModel, LacksFinalEvent: true, Server: opencodeServer,
}

type opencodeLine struct {
	Type      string `json:"type"`
	SessionID string `json:"sessionID"`
	Part      struct {
		opencodeToolPart
		Type string `json:"type"`
		Time struct {
			Start int64 `json:"start"`
			End   int64 `json:"end"`
		} `json:"time"`
		Metadata struct {
			FollowsCompaction bool `json:"compaction_continue"`
		} `json:"metadata"`
		Synthetic bool   `json:"synthetic"`
		Text      string `json:"text"`
		Reason    string `json:"reason"`
		Tokens    struct {
			Input     int `json:"input"`
			Output    int `json:"output"`
			Reasoning int `json:"reasoning"`
			Cache     struct {
				Read  int `json:"read"`
				Write int `json:"write"`
			} `json:"cache"`
		} `json:"tokens"`
	} `json:"part"`
	Error struct {
		Name string `json:"name"`
		Data struct {
			Message    string `json:"message"`
			StatusCode int    `json:"statusCode"`
		} `json:"data"`
	} `json:"error"`
}

// opencodeParser follows the steps of a session. A step that stops without a tool call is
// the answer, unless it is the summary of a compaction, which only the next prompt reveals.
type opencodeParser struct {
	state           *subprocess.CallState
	transcript      *opencodeTranscript
	previousAnswer  string // the text of the previous step, if that stopped without a tool call
	stepHasToolCall bool
}

func newOpencodeParser(state *subprocess.CallState) subprocess.Parser {
	p := &opencodeParser{state: state, transcript: newOpencodeTranscript(state)}
	parser := subprocess.Parser{ParseStdoutLine: p.parseEvent, ParseStderrLine: p.parseLogLine, Finalize: p.transcript.reportDeferredParts}
	if state.Launch.Call.Build { // an ask has neither slow tools nor subagents
		parser.PollLogs = p.transcript.pollDatabase
	}
	return parser
}

func (p *opencodeParser) parseEvent(line []byte) {
	e := wire.Decode[opencodeLine](line)
	p.state.Result.Session.ID = cmp.Or(p.state.Result.Session.ID, e.SessionID)
	if e.Type == "step_start" { // no event marks the start of a text
		p.transcript.mayHaveOpenText = true
	}
	p.handleEvent(e)
}

func (p *opencodeParser) handleEvent(e opencodeLine) {
	const stepID = "step"
	state, result, isBuild := p.state, &p.state.Result, p.state.Launch.Call.Build
	if result.Text != "" { // dropSummary has ended the call
		return
	}
	switch e.Type {
	case "step_start":
		text := state.TakeText()
		state.ReportMessage(text)
		state.ReportRecovery()
		state.SetCommentary(cmp.Or(text, p.previousAnswer))
		p.previousAnswer, p.stepHasToolCall = "", false
		if state.IsComplete {
			p.previousAnswer, state.IsComplete = text, false
		}
		if isBuild { // a tool call is reported only once it has ended
			state.SuspendIdleTimeout(stepID)
		}
	case "tool_use", "tool":
		state.ReportProgress("using a tool")
		p.previousAnswer, p.stepHasToolCall = "", true
		state.EndMessage()
		p.transcript.addPart(&e.Part.opencodeToolPart)
		if e.Part.Tool == "task" {
			state.PollLogs() // the subagent's tool calls precede the next message
		}
	case "text":
		if e.Part.Metadata.FollowsCompaction {
			p.dropSummary()
		} else if !e.Part.Synthetic && e.Part.Text != "" {
			state.AppendText(e.Part.Text)
		}
		p.transcript.reportDeferredParts()
	case "step_finish":
		p.transcript.reportDeferredParts()
		tokens := e.Part.Tokens
		result.Usage.Input += tokens.Input + tokens.Cache.Read + tokens.Cache.Write
		result.Usage.Output += tokens.Output + tokens.Reasoning
		state.EndTool(stepID)
		state.IsComplete = e.Part.Reason == "stop"
		// After an interrupted stream opencode prompts again with the fragment, which the model may continue or repeat.
		isInterrupted := !state.IsComplete && e.Part.Reason != "tool-calls" && state.HasText() && !isBuild
		if !p.stepHasToolCall && (isInterrupted || e.Part.Reason == "length") {
			result.Failure = lanes.NewTruncatedFailure(e.Part.Reason)
			state.Stop(subprocess.ErrCallEnded)
		}
	case "error":
		result.Failure = state.Classify(e.Error.Data.StatusCode, e.Error.Name, e.Error.Name+": "+e.Error.Data.Message)
	}
}

// dropSummary discards the last step. If the step before it was the answer, it ends
// the call, because opencode would now prompt the model for a follow-up.
func (p *opencodeParser) dropSummary() {
	p.state.TakeText()
	p.state.Result.Text, p.state.IsComplete = p.previousAnswer, p.previousAnswer != ""
	if p.state.IsComplete {
		p.state.Stop(subprocess.ErrCallEnded)
	}
}

var logFieldPattern = pattern.New(`([\w.]+)=("(?:[^"\\]|\\.)*"|\S*)`)

// parseLogLine reads the model and the retries, which only the log reports. It keeps the lines above the level INFO.
func (p *opencodeParser) parseLogLine(line string) bool {
	fields := map[string]string{}
	for _, match := range logFieldPattern().FindAllStringSubmatch(line, -1) {
		unquoted, _ := strconv.Unquote(match[2])
		fields[match[1]] = cmp.Or(unquoted, match[2])
	}
	switch fields["message"] {
	case "stream":
		if strings.HasPrefix(fields["agent"], "bridge-") {
			p.state.Result.Model = fields["providerID"] + "/" + fields["modelID"]
		}
	case "stream error":
		p.state.ReportRetry(p.state.ClassifyMessage(fields["error.error"]))
	}
	return fields["level"] != "INFO"
}
