package adapters

import (
	"cmp"
	"path/filepath"
	"time"

	"cli-bridge/lanes/internal/pattern"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/toolcall"
	"cli-bridge/lanes/internal/wire"
)

// geminiTranscript reads the session's logs for the data that stdout lacks: the exit code
// of a command, the output of other tools, and the tool calls of subagents.
type geminiTranscript struct {
	state     *subprocess.CallState
	startTime time.Time // older records are from an earlier call in the session
	results   resultMatcher
	logs      wire.LogFollower
	logPaths  []string // of the main agent
}

func newGeminiTranscript(state *subprocess.CallState) *geminiTranscript {
	return &geminiTranscript{state: state, startTime: time.Now(), results: resultMatcher{state: state}}
}

type geminiLogRecord struct {
	Timestamp time.Time
	ToolCalls []struct {
		ID, Name, Status string
		Args             any
	}
	Content []struct {
		FunctionResponse struct {
			ID, Name string
			Response struct{ Output, Error string }
		}
	}
}

// geminiExitCodePattern matches the end of the output of a command that failed.
var geminiExitCodePattern = pattern.New(`\nExit Code: -?[1-9]\d*(\n(Signal|Background PIDs|Process Group PGID): .*)*(\n</untrusted_context>)?$`)

func (r *geminiLogRecord) listResults() (results []toolResult) {
	for _, part := range r.Content {
		function, response := part.FunctionResponse, part.FunctionResponse.Response
		if function.ID != "" {
			hasFailed := response.Error != "" || function.Name == "run_shell_command" && geminiExitCodePattern().MatchString(response.Output)
			results = append(results, toolResult{id: function.ID, output: cmp.Or(response.Error, response.Output), hasFailed: hasFailed})
		}
	}
	return results
}

func (t *geminiTranscript) pollLogs() {
	if t.logPaths == nil {
		t.logPaths = findGeminiLogs(t.state)
	}
	if t.logPaths == nil {
		return
	}
	for _, path := range globInDir(filepath.Join(filepath.Dir(t.logPaths[0]), t.state.Result.Session.ID), "*.jsonl") {
		t.readNewRecords(path, func(record *geminiLogRecord) { t.reportSubagentRecord(filepath.Base(path)+":", record) })
	}
	for _, path := range t.logPaths {
		t.readNewRecords(path, func(record *geminiLogRecord) {
			for _, result := range record.listResults() {
				t.results.addLogged(result.id, result)
			}
		})
	}
}

func (t *geminiTranscript) readNewRecords(path string, handle func(*geminiLogRecord)) {
	t.logs.ReadNewLines(path, func(line []byte) {
		if record := wire.Decode[geminiLogRecord](line); record.Timestamp.After(t.startTime) {
			handle(&record)
		}
	})
}

// reportSubagentRecord reports the tool calls in record. idPrefix distinguishes them from those of other subagents.
func (t *geminiTranscript) reportSubagentRecord(idPrefix string, record *geminiLogRecord) {
	for _, call := range record.ToolCalls {
		if call.Status == "scheduled" { // the record is written again when the call has ended
			t.state.ReportToolStart(toolcall.New(idPrefix+call.ID, call.Name, call.Args))
		}
	}
	for _, result := range record.listResults() {
		t.state.ReportToolEnd(idPrefix+result.id, result.output, result.hasFailed)
	}
}

// flushResults reports the results on stdout that are still delayed. gemini has logged them before its next response.
func (t *geminiTranscript) flushResults() {
	if len(t.results.printed) > 0 {
		t.state.PollLogs()
		t.results.flush()
	}
}
