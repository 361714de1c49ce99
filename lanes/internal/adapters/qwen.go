package adapters

import (
	"cmp"
	"context"
	"strings"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/configfile"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/wire"
)

// qwen implements Qwen Code's stream-json.
var qwen = &subprocess.Adapter{Prepare: prepareQwen, NewParser: newQwenParser, LacksFinalEvent: true, Server: qwenServer}

// prepareQwen writes the settings that have no flag. An untrusted directory's .env and settings
// are ignored, but writing is forbidden there too, so a build is rejected if it has such files.
func prepareQwen(_ context.Context, launch *subprocess.Launch) error {
	call := launch.Call
	settings := wire.Object{"security": wire.Object{"folderTrust": wire.Object{"enabled": !call.Build}}}
	if call.Effort != "" {
		settings["model"] = wire.Object{"reasoningEffort": launch.Effort()}
	}
	if call.Build {
		if paths := configfile.FindInProject(call.Dir, ".env", ".qwen/.env", ".qwen/settings.json"); paths != nil {
			return subprocess.NewRepoConfigError(paths[0], " in a build")
		}
	}
	settingsFile, err := launch.WriteFile("settings.json", wire.Encode(settings))
	if err != nil {
		return err
	}
	trustFile, err := launch.WriteFile("trust.json", wire.Encode(wire.Object{call.Dir: "DO_NOT_TRUST"}))
	launch.SetEnv("QWEN_CODE_SYSTEM_SETTINGS_PATH", settingsFile)
	launch.SetEnv("QWEN_CODE_TRUSTED_FOLDERS_PATH", trustFile)
	return err
}

type qwenLine struct {
	Type            string            `json:"type"`
	Subtype         string            `json:"subtype"`
	SessionID       string            `json:"session_id"`
	ParentToolUseID string            `json:"parent_tool_use_id"` // set for a subagent
	Message         claudeMessageBody `json:"message"`
	TerminalReason  string            `json:"terminal_reason"`
	IsError         bool              `json:"is_error"`
	Result          string            `json:"result"`
	Error           struct {
		Message string `json:"message"`
	} `json:"error"`
	Usage wire.TokenCounts `json:"usage"`
}

// qwenErrorPrefix starts an error that qwen prints as if the model had written it.
const qwenErrorPrefix = "[API Error: "

type qwenParser struct {
	state    *subprocess.CallState
	response responseBuffer
}

func newQwenParser(state *subprocess.CallState) subprocess.Parser {
	return subprocess.Parser{
		ParseStdoutLine: (&qwenParser{state: state}).parseEvent,
		ParseStderrLine: func(line string) bool { return parseRetryNotice(state, line) },
	}
}

func (p *qwenParser) parseEvent(line []byte) {
	state, result, e := p.state, &p.state.Result, wire.Decode[qwenLine](line)
	result.Session.ID = cmp.Or(e.SessionID, result.Session.ID)
	isErrorText := len(e.Message.Content) > 0 && strings.HasPrefix(e.Message.Content[0].Text, qwenErrorPrefix)
	e.Message.report(state, e.Type == "assistant" && e.ParentToolUseID == "" && !isErrorText)
	switch {
	case e.Type == "stream_event":
		state.ReportRecovery()
	case (e.Type == "assistant" || e.Type == "user") && e.ParentToolUseID == "":
		state.ReportRecovery()
		result.Model, state.IsComplete, p.response.current = cmp.Or(e.Message.Model, result.Model), false, ""
		e.Message.apply(state, &p.response, e.Type == "assistant")
	case e.Type == "result" && e.ParentToolUseID == "": // only the last counts, because subagents have their own
		state.IsComplete, result.Text, result.Failure = true, e.Result, nil
		state.SetSessionUsage(lanes.Usage(e.Usage))
		// Old versions report an error as if it were the answer.
		if e.IsError || strings.HasPrefix(e.Result, qwenErrorPrefix) {
			result.Failure = state.Classify(0, e.TerminalReason, cmp.Or(e.Error.Message, e.Result, e.Subtype))
		} else if lanes.IsFailureReason(e.TerminalReason) {
			result.Failure = lanes.NewTruncatedFailure(e.TerminalReason)
		}
	}
}
