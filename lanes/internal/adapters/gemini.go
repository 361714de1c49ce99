package adapters

import (
	"cmp"
	"context"
	"strings"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/configfile"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/toolcall"
	"cli-bridge/lanes/internal/wire"
)

// gemini implements Gemini CLI's stream-json.
var gemini = &subprocess.Adapter{
	Prepare: prepareGemini, NewParser: newGeminiParser, FindLoginProblem: findGeminiLoginProblem, ReadLoginStatus: readGeminiAuthType, Server: geminiServer,
}

// prepareGemini keeps an interrupted session resumable: on SIGTERM, gemini removes
// the current prompt, with all its tool calls, from the session's log.
func prepareGemini(_ context.Context, launch *subprocess.Launch) error {
	launch.Command.SkipsSIGTERM = launch.Call.PersistSession
	return nil
}

// geminiServer is gemini's ACP mode.
var geminiServer = &subprocess.ServerAdapter{
	Adapter: subprocess.Adapter{Prepare: prepareGeminiServer, NewParser: newGeminiServerParser},
	// Each session reads the settings again, by which time --skip-trust has made
	// the directory trusted, so the repository's hooks would run.
	CanServe: func(launch *subprocess.Launch) bool {
		return canServeOverACP(launch) && configfile.FindInProject(launch.Call.Dir, ".gemini/settings.json") == nil
	},
}

// prepareGeminiServer enables the debug log, which is the only report of a retry in this mode.
func prepareGeminiServer(_ context.Context, launch *subprocess.Launch) error {
	launch.ExtraArgs = []string{"--acp"}
	launch.SetEnv("GEMINI_DEBUG_LOG_FILE", "/dev/stderr")
	return nil
}

func newGeminiServerParser(state *subprocess.CallState) subprocess.Parser {
	parser := newACPParser(state)
	parser.ParseStderrLine = func(line string) bool {
		isRetryOrError := strings.Contains(line, "] [WARN] Attempt ") || strings.Contains(line, "] [ERROR] ")
		return isRetryOrError && parseRetryNotice(state, line)
	}
	return parser
}

type geminiLine struct {
	Type       string `json:"type"`
	SessionID  string `json:"session_id"`
	Model      string `json:"model"`
	Role       string `json:"role"`
	Content    string `json:"content"`
	Message    string `json:"message"`
	Severity   string `json:"severity"`
	Status     string `json:"status"`
	ToolID     string `json:"tool_id"`
	ToolName   string `json:"tool_name"`
	Parameters any    `json:"parameters"`
	Output     string `json:"output"`
	Error      struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	} `json:"error"`
	Stats struct {
		wire.TokenCounts
		Models map[string]wire.TokenCounts `json:"models"`
	} `json:"stats"`
}

type geminiParser struct {
	state      *subprocess.CallState
	transcript *geminiTranscript
	httpStatus int // of the last error on stderr, which its event omits
}

func newGeminiParser(state *subprocess.CallState) subprocess.Parser {
	p := &geminiParser{state: state, transcript: newGeminiTranscript(state)}
	return subprocess.Parser{ParseStdoutLine: p.parseEvent, ParseStderrLine: p.parseStderrLine, PollLogs: p.transcript.pollLogs, Finalize: p.finalize}
}

func (p *geminiParser) parseEvent(line []byte) {
	state, result := p.state, &p.state.Result
	switch e := wire.Decode[geminiLine](line); {
	case e.Type == "init":
		result.Session.ID, result.Model = e.SessionID, e.Model
	case e.Type == "message" && e.Role == "assistant":
		state.AppendText(e.Content)
	case e.Type == "tool_use":
		p.transcript.flushResults()
		state.BeginTool(e.ToolID)
		state.ReportToolStart(toolcall.New(e.ToolID, e.ToolName, e.Parameters))
	case e.Type == "tool_result":
		state.EndTool(e.ToolID)
		p.transcript.results.addPrinted(e.ToolID, toolResult{id: e.ToolID, output: cmp.Or(e.Error.Message, e.Output), hasFailed: e.Status == "error"})
	case e.Type == "error" && e.Severity != "warning":
		result.Failure = state.ClassifyMessage(e.Message)
	case e.Type == "result":
		state.IsComplete, result.Usage = true, lanes.Usage(e.Stats.TokenCounts)
		result.Model = cmp.Or(wire.FindPrimaryModel(e.Stats.Models), result.Model)
		if e.Status == "success" {
			result.Failure = nil
		} else if result.Failure == nil || e.Error.Message != "" {
			result.Failure = state.Classify(0, e.Error.Type, cmp.Or(e.Error.Message, "the CLI reported the status "+e.Status))
		}
	}
}

func (p *geminiParser) parseStderrLine(line string) bool {
	if strings.HasPrefix(line, "Error when talking to") {
		p.httpStatus = lanes.ParseHTTPStatus(line)
	}
	return parseRetryNotice(p.state, line)
}

// geminiAuthExitCode is gemini's exit code for a failed login.
const geminiAuthExitCode = 41

// finalize corrects the result by the exit code, stderr and the session's log.
func (p *geminiParser) finalize() {
	state, result := p.state, &p.state.Result
	p.transcript.results.flush()
	switch {
	case result.Failure != nil:
		if result.Failure.Kind == lanes.Failed && !result.Failure.Permanent && p.httpStatus != 0 {
			result.Failure = state.Classify(p.httpStatus, "", result.Failure.Message)
		}
	case result.ExitCode == geminiAuthExitCode:
		result.Failure = lanes.NewFailure(lanes.CauseAuth, lanes.AppendOutput("the CLI could not log in", result.Stderr))
	case result.ExitCode != 0: // a stack trace follows the message, so the tail of stderr may lack it
		for line := range strings.Lines(result.Stderr) {
			if state.Launch.Lane.MatchErrorMessage(line) != "" {
				result.Failure = state.ClassifyMessage(line)
				return
			}
		}
	case !state.IsComplete && state.Launch.Call.Session.ID == "":
		// gemini echoes the prompt, and after a long one may exit with 0 before its later events are written.
		if logged := p.readLastMessage(); logged != "" {
			result.Text, state.IsComplete = logged, true
		}
	default:
		p.dropFailedAttempts()
	}
}

// dropFailedAttempts removes the text of each attempt that gemini retried. No event
// marks a retry, but the session's log contains only the last attempt.
func (p *geminiParser) dropFailedAttempts() {
	result, logged := &p.state.Result, p.readLastMessage()
	before, found := strings.CutSuffix(strings.TrimRight(result.Text, " \t\r\n"), logged)
	if found && logged != "" && strings.TrimSpace(before) != "" {
		result.Text = result.Text[len(before):]
	}
}

// readLastMessage returns the model's last message in the session's log, or "".
func (p *geminiParser) readLastMessage() (text string) {
	for _, path := range findGeminiLogs(p.state) {
		wire.ReadEventLog(path, "gemini", func(message struct{ Content string }) { text = strings.TrimSpace(message.Content) })
	}
	return text
}

// findGeminiLogs returns the paths of the main agent's logs for the call's session, or nil.
func findGeminiLogs(state *subprocess.CallState) []string {
	const idLength = 8 // in the name of the log
	sessionID := state.Result.Session.ID
	if len(sessionID) < idLength {
		return nil
	}
	return globInDir(getGeminiPath(state.Launch.Command.Env, "tmp"), "*/chats/session-*-"+sessionID[:idLength]+".jsonl")
}
