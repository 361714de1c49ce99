package adapters

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"time"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/environ"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/wire"
)

// kimi implements Kimi Code's stream-json.
var kimi = &subprocess.Adapter{NewParser: newKimiParser}

type kimiLine struct {
	Role       string         `json:"role"`
	Type       string         `json:"type"`
	Content    string         `json:"content"`
	ToolCalls  []chatToolCall `json:"tool_calls"`
	ToolCallID string         `json:"tool_call_id"`
	SessionID  string         `json:"session_id"`
	ErrorName  string         `json:"error_name"`
	Error      string         `json:"error_message"`
	StatusCode int            `json:"status_code"`
}

func newKimiParser(state *subprocess.CallState) subprocess.Parser {
	transcript := newKimiTranscript(state)
	parser := subprocess.Parser{
		ParseStdoutLine: func(line []byte) {
			e := wire.Decode[kimiLine](line)
			transcript.reportStdoutLine(&e)
			handleKimiEvent(state, &e)
		},
		PollLogs: transcript.pollLogs,
		Finalize: func() {
			transcript.results.flush()
			readKimiSessionLogs(state)
			if state.Launch.Call.Build && state.Result.Session.ID == "" { // kimi prints the ID only after a success
				state.Result.Session.ID = findKimiBuildSessionID(state.Launch, transcript.startTime)
			}
		},
	}
	if launch := state.Launch; launch.Call.Build {
		parser.IsToolRunning = func() bool { return isKimiToolRunning(launch) }
	}
	return parser
}

func handleKimiEvent(state *subprocess.CallState, e *kimiLine) {
	result := &state.Result
	switch {
	case e.Role == "assistant":
		state.ReportRecovery()
		result.Text = e.Content
		if len(e.ToolCalls) > 0 {
			result.Commentary, result.Text = cmp.Or(e.Content, result.Commentary), ""
		}
	case e.Type == "turn.step.retrying":
		state.ReportRetry(state.Classify(e.StatusCode, e.ErrorName, e.ErrorName+": "+e.Error))
	case e.Type == "session.resume_hint": // only after a success
		state.IsComplete, result.Session.ID = true, e.SessionID
	}
}

// kimiMainLog is the path of the main agent's log in a session's directory.
const kimiMainLog = "agents/main/wire.jsonl"

// The events of a session's log.
type (
	kimiUsageRecord struct {
		Usage struct {
			Input         int `json:"inputOther"`
			CacheRead     int `json:"inputCacheRead"`
			CacheCreation int `json:"inputCacheCreation"`
			Output        int `json:"output"`
		} `json:"usage"`
	}
	kimiTurnEnded struct {
		Agent string `json:"agentId"`
		Reply struct {
			Model string `json:"model"`
		} `json:"replyModel"`
	}
	kimiLoopEvent struct {
		Agent     string `json:"agentId"`
		UnixMilli int64  `json:"time"`
		Event     struct {
			Type             string `json:"type"`
			FinishReason     string `json:"finishReason"`
			ToolCallID, Name string
			Args             any
			Part             struct{ Type, Text string }
			Result           struct {
				Output  any
				IsError bool
			}
		} `json:"event"`
	}
)

// readKimiSessionLogs reads the model, the token counts and the finish reason, which
// no event has, from the logs of the main agent and of each subagent.
func readKimiSessionLogs(state *subprocess.CallState) {
	result := &state.Result
	if result.Session.ID == "" {
		return
	}
	var total lanes.Usage
	var finishReason string
	for _, path := range globInDir(getKimiPath(state.Launch, "sessions"), "*/"+result.Session.ID+"/agents/*/wire.jsonl") {
		wire.ReadEventLog(path, "usage.record", func(e kimiUsageRecord) {
			total.Input += e.Usage.Input + e.Usage.CacheRead + e.Usage.CacheCreation
			total.Output += e.Usage.Output
		})
		wire.ReadEventLog(path, "turn.ended", func(e kimiTurnEnded) {
			if e.Agent == "main" {
				result.Model = e.Reply.Model
			}
		})
		wire.ReadEventLog(path, "context.append_loop_event", func(e kimiLoopEvent) {
			if e.Agent == "main" {
				finishReason = cmp.Or(e.Event.FinishReason, finishReason)
			}
		})
	}
	if lanes.IsFailureReason(finishReason) {
		result.Failure = lanes.NewTruncatedFailure(finishReason)
	}
	state.SetSessionUsage(total)
}

// isKimiToolRunning reports whether the log of the build's session has a tool call without a result.
// kimi prints a tool call only after it has ended. It returns true if the session is not found.
func isKimiToolRunning(launch *subprocess.Launch) bool {
	sessionDirs := listKimiSessionDirs(launch)
	if sessionDirs == nil {
		return true
	}
	runningCount := 0
	wire.ReadEventLog(filepath.Join(sessionDirs[len(sessionDirs)-1], kimiMainLog), "context.append_loop_event", func(e kimiLoopEvent) {
		switch e.Event.Type {
		case "step.begin":
			runningCount = 0
		case "tool.call":
			runningCount++
		case "tool.result":
			runningCount--
		}
	})
	return runningCount > 0
}

// findKimiBuildSessionID returns the ID of the session in which the build of launch has run since startTime, or "".
func findKimiBuildSessionID(launch *subprocess.Launch, startTime time.Time) string {
	if dirs := listActiveKimiSessionDirs(launch, startTime); dirs != nil {
		return filepath.Base(dirs[0])
	}
	return ""
}

// listActiveKimiSessionDirs returns the directories of the sessions that may be launch's, and whose
// log has changed since startTime. For a build there is at most one.
func listActiveKimiSessionDirs(launch *subprocess.Launch, startTime time.Time) (activeDirs []string) {
	dirs := listKimiSessionDirs(launch)
	if launch.Call.Build {
		dirs = dirs[max(0, len(dirs)-1):]
	}
	for _, dir := range dirs {
		if info, err := os.Stat(filepath.Join(dir, kimiMainLog)); err == nil && info.ModTime().After(startTime) {
			activeDirs = append(activeDirs, dir)
		}
	}
	return activeDirs
}

// listKimiSessionDirs returns the directory of the session that launch resumes, or else those of all sessions in its working directory, oldest first.
func listKimiSessionDirs(launch *subprocess.Launch) (sessionDirs []string) {
	index, _ := os.ReadFile(getKimiPath(launch, "session_index.jsonl"))
	workDir, _ := filepath.EvalSymlinks(launch.Call.Dir)
	resumedID := launch.Call.Session.ID
	for line := range bytes.Lines(index) {
		entry := wire.Decode[struct{ SessionID, SessionDir, WorkDir string }](line)
		if resumedID != "" && entry.SessionID == resumedID || resumedID == "" && entry.WorkDir == workDir {
			sessionDirs = append(sessionDirs, entry.SessionDir)
		}
	}
	return sessionDirs
}

func getKimiPath(launch *subprocess.Launch, name string) string {
	return environ.ResolvePath(launch.Command.Env, "KIMI_CODE_HOME", ".kimi-code", name)
}
