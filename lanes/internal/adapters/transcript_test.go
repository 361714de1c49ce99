package adapters

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/calltest"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/wire"
	"cli-bridge/lanes/supervisor"
	"cli-bridge/lanes/transcript"
)

// A transcriptFixture runs an adapter on a fake process, and collects its events.
type transcriptFixture struct {
	t      *testing.T
	launch *subprocess.Launch
	events []string // from formatEvent, without repetitions of a ToolStart
}

func newTranscriptFixture(t *testing.T, isBuild bool) *transcriptFixture {
	f := &transcriptFixture{t: t, launch: &subprocess.Launch{Lane: calltest.NewLane(lanes.NewSpec("stub")), Call: calltest.NewCall(t, "hi")}}
	f.launch.Call.Build, f.launch.Command.Env = isBuild, []string{"HOME=" + os.Getenv("HOME")}
	f.launch.Call.OnTranscript = func(event transcript.Event) {
		if text := formatEvent(event); event.Kind != transcript.ToolStart || !slices.Contains(f.events, text) {
			f.events = append(f.events, text)
		}
	}
	return f
}

func formatEvent(event transcript.Event) string {
	switch {
	case event.Kind == transcript.Message:
		return "message " + event.Text
	case event.HasFailed:
		return strings.TrimSpace("failed " + event.ToolID + " " + event.Text)
	case event.Kind == transcript.ToolEnd:
		return strings.TrimSpace("ended " + event.ToolID + " " + event.Text)
	}
	words := strings.Fields("started " + event.ToolID + " " + event.Tool)
	for _, field := range [][2]string{{"command", event.Command}, {"path", event.Path}, {"argument", event.Argument}} {
		if field[1] != "" {
			words = append(words, field[0]+"="+field[1])
		}
	}
	return strings.Join(words, " ")
}

// writeLog writes lines to the file name under HOME. FUTURE in them becomes a Unix time in milliseconds after the start of the call.
func (f *transcriptFixture) writeLog(name, lines string) {
	future := fmt.Sprint(time.Now().Add(time.Hour).UnixMilli())
	path := calltest.WriteFile(f.t, os.Getenv("HOME"), name, strings.ReplaceAll(lines, "FUTURE", future)+"\n")
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)); err != nil {
		f.t.Fatal(err)
	}
}

// run prints lines as the stdout of adapter's process. The line SLEEP lets the logs be polled, and requires synctest.
func (f *transcriptFixture) run(adapter *subprocess.Adapter, lines string) {
	adapter.RunCold(f.t.Context(), f.launch, func(_ context.Context, streams supervisor.Streams) (int, error) {
		for line := range strings.Lines(lines) {
			if line = strings.TrimSpace(line); line == "SLEEP" {
				time.Sleep(1100 * time.Millisecond)
			}
			fmt.Fprintln(streams.Stdout, line)
		}
		return 0, nil
	})
}

func (f *transcriptFixture) assertEvents(expected ...string) {
	f.t.Helper()
	if !slices.Equal(f.events, expected) {
		f.t.Errorf("events:\n%s\nexpected:\n%s", strings.Join(f.events, "\n"), strings.Join(expected, "\n"))
	}
}

func TestParsers_ReportTranscriptFromStdout(t *testing.T) {
	for name, c := range map[string]struct {
		adapter  *subprocess.Adapter
		lines    string
		expected []string
	}{
		"claude": {claude, `{"type":"stream_event","event":{"delta":{"text":"Look"}}}
			{"type":"assistant","message":{"content":[{"type":"thinking","thinking":"Hm"},{"text":"Looking"},{"id":"1","name":"Agent","input":{"description":"Test"}}]}}
			{"type":"assistant","parent_tool_use_id":"1","message":{"content":[{"text":"Subagent"},{"id":"2","name":"Bash","input":{"command":"make"}}]}}
			{"type":"user","parent_tool_use_id":"1","message":{"content":[{"tool_use_id":"2","content":"error","is_error":true}]}}
			{"type":"user","message":{"content":[{"tool_use_id":"1","content":[{"type":"text","text":"report"}]},{"text":"Reminder"}]}}
			{"type":"assistant","message":{"model":"<synthetic>","content":[{"text":"API Error"}]}}
			{"type":"assistant","message":{"content":[{"text":"Done"}]}}
			{"type":"result","result":"Done"}`,
			[]string{"message Looking", "started 1 Agent argument=Test", "started 2 Bash command=make", "failed 2 error", "ended 1 report", "message Done"}},
		"qwen": {qwen, `{"type":"assistant","message":{"content":[{"text":"<think>Hm</think>Looking"}]}}
			{"type":"assistant","parent_tool_use_id":"0","message":{"content":[{"id":"1","name":"edit","input":{"file_path":"a.go"}}]}}
			{"type":"user","parent_tool_use_id":"0","message":{"content":[{"tool_use_id":"1","content":"ok"}]}}
			{"type":"assistant","message":{"content":[{"text":"[API Error: 401]"}]}}`,
			[]string{"message Looking", "started 1 edit path=a.go", "ended 1 ok"}},
		"codex": {codex, `{"type":"item.completed","item":{"id":"0","type":"reasoning","text":"Hm"}}
			{"type":"item.started","item":{"id":"1","type":"command_execution","command":"/bin/bash -lc 'make all'"}}
			{"type":"item.completed","item":{"id":"1","type":"command_execution","command":"/bin/bash -lc 'make all'","aggregated_output":"error","status":"failed"}}
			{"type":"item.completed","item":{"id":"2","type":"file_change","changes":[{"path":"a.go"},{"path":"b.go"}],"status":"completed"}}
			{"type":"item.completed","item":{"id":"3","type":"web_search","query":"go"}}
			{"type":"item.completed","item":{"id":"4","type":"agent_message","text":"Done"}}`,
			[]string{"started 1 exec_command command=make all", "failed 1 error", "started 2 apply_patch path=a.go", "started 2#1 apply_patch path=b.go",
				"ended 2", "ended 2#1", "started 3 web_search argument=go", "ended 3", "message Done"}},
		"codex server": {&codexServer.Adapter, `{"id":"thread/start","result":{"thread":{"id":"t"},"sandbox":{"type":"readOnly"}}}
			{"method":"item/started","params":{"threadId":"earlier","item":{"id":"0","type":"commandExecution","command":"old"}}}
			{"method":"item/completed","params":{"threadId":"t","item":{"id":"1","type":"subAgentActivity","agentThreadId":"child"}}}
			{"method":"item/completed","params":{"threadId":"child","item":{"id":"2","type":"commandExecution","command":"sh -c ls","aggregatedOutput":"a.go"}}}
			{"method":"item/completed","params":{"threadId":"child","item":{"type":"agentMessage","text":"Subagent"}}}
			{"method":"item/completed","params":{"threadId":"t","item":{"type":"agentMessage","text":"Done"}}}`,
			[]string{"started 2 exec_command command=ls", "ended 2 a.go", "message Done"}},
		"copilot": {copilot, `{"type":"assistant.message_delta","data":{"deltaContent":"Look"}}
			{"type":"assistant.message","data":{"content":"Look","chunkIndex":0,"chunkCount":2}}
			{"type":"assistant.message","data":{"content":"ing","chunkIndex":1,"chunkCount":2,"toolRequests":[{}]}}
			{"type":"tool.execution_start","data":{"toolCallId":"1","toolName":"bash","arguments":{"command":"make"},"parentToolCallId":"0"}}
			{"type":"tool.execution_complete","data":{"toolCallId":"1","success":true,"shellExecution":{"exitCode":2},"result":{"content":"error"},"parentToolCallId":"0"}}
			{"type":"assistant.message","data":{"content":"Subagent","parentToolCallId":"0"}}
			{"type":"tool.execution_complete","data":{"toolCallId":"0","success":false,"error":{"message":"denied"}}}`,
			[]string{"message Looking", "started 1 bash command=make", "failed 1 error", "failed 0 denied"}},
		"grok": {grok, `{"type":"thought","data":"Hm"}
			{"type":"text","data":"Look"}
			{"type":"text","data":"ing"}
			{"type":"tool_call","toolCallId":"1","kind":"execute","toolName":"run_terminal_command","rawInput":{"command":"make"}}
			{"type":"tool_call_update","toolCallId":"1","status":"completed","content":[{"content":{"text":"error"}}],"rawOutput":{"exit_code":2}}
			{"type":"text","data":"Done"}
			{"type":"end","stopReason":"end_turn"}`,
			[]string{"message Looking", "started 1 run_terminal_command command=make", "failed 1 error", "message Done"}},
		"acp": {acp, `{"method":"session/update","params":{"update":{"sessionUpdate":"agent_thought_chunk","content":{"text":"Hm"}}}}
			{"method":"session/update","params":{"update":{"sessionUpdate":"tool_call","toolCallId":"1","kind":"execute","title":"make"}}}
			{"method":"session/update","params":{"update":{"sessionUpdate":"tool_call_update","toolCallId":"1","status":"failed","rawOutput":"error"}}}
			{"method":"session/update","params":{"update":{"sessionUpdate":"tool_call","toolCallId":"2","kind":"edit","title":"Edit","rawInput":{}}}}
			{"method":"session/update","params":{"update":{"sessionUpdate":"tool_call_update","toolCallId":"2","locations":[{"path":"a.go"}],"status":"completed"}}}
			{"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"text":"Broken"}}}}
			{"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"text":"Done"},"_meta":{"reset":true}}}}
			{"id":"session/prompt","result":{"stopReason":"end_turn"}}`,
			[]string{"started 1 execute command=make", "failed 1 error", "started 2 edit", "started 2 path=a.go", "ended 2", "message Done"}},
		"vibe": {vibe, `{"role":"user","content":"hi"}
			{"role":"assistant","content":"Looking","tool_calls":[{"id":"1","function":{"name":"bash","arguments":"{\"command\":\"make\"}"}}]}
			{"role":"tool","tool_call_id":"1","content":"<tool_error>error</tool_error>"}
			{"role":"assistant","content":"Done"}`,
			[]string{"message Looking", "started 1 bash command=make", "failed 1 error", "message Done"}},
		"opencode": {opencode, `{"type":"step_start"}
			{"type":"tool_use","part":{"id":"1","tool":"bash","state":{"status":"completed","input":{"command":"make"},"output":"error","metadata":{"exit":2}}}}
			{"type":"text","part":{"text":"Looking"}}
			{"type":"tool_use","part":{"id":"1","tool":"bash","state":{"status":"completed"}}}
			{"type":"step_start"}
			{"type":"text","part":{"text":"Done"}}
			{"type":"step_finish","part":{"reason":"stop"}}
			{"type":"step_start"}
			{"type":"text","part":{"text":"Summary"}}
			{"type":"text","part":{"metadata":{"compaction_continue":true}}}`,
			[]string{"message Looking", "started 1 bash command=make", "failed 1 error", "message Done"}},
		"kimi without a log": {kimi, `{"role":"assistant","content":"Looking","tool_calls":[{"id":"1","function":{"name":"Read","arguments":"{\"path\":\"a.go\"}"}}]}
			{"role":"tool","tool_call_id":"1","content":"text"}
			{"role":"assistant","content":"Done"}`,
			[]string{"message Looking", "started 1 Read path=a.go", "ended 1 text", "message Done"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newTranscriptFixture(t, true)
			f.run(c.adapter, c.lines)
			f.assertEvents(c.expected...)
		})
	}
}

func TestGemini_ReadsExitCodeAndSubagentsFromLogs(t *testing.T) {
	f := newTranscriptFixture(t, true)
	f.writeLog(".gemini/tmp/project/chats/session-1-12345678.jsonl",
		`{"timestamp":"2999-01-01T00:00:00Z","content":[{"functionResponse":{"id":"1","name":"run_shell_command","response":{"output":"Output: error\nExit Code: 2\nProcess Group PGID: 9"}}}]}
		{"timestamp":"2999-01-01T00:00:00Z","content":[{"functionResponse":{"id":"2","name":"run_shell_command","response":{"output":"Output: a\nExit Code: 2\nb\nProcess Group PGID: 9"}}}]}`)
	f.writeLog(".gemini/tmp/project/chats/12345678-9/s.jsonl",
		`{"timestamp":"2000-01-01T00:00:00Z","toolCalls":[{"id":"0","name":"earlier","status":"scheduled"}]}
		{"timestamp":"2999-01-01T00:00:00Z","toolCalls":[{"id":"1","name":"glob","args":{"pattern":"*"},"status":"scheduled"}]}
		{"timestamp":"2999-01-01T00:00:00Z","content":[{"functionResponse":{"id":"1","response":{"error":"denied"}}}]}`)
	f.run(gemini, `{"type":"init","session_id":"12345678-9"}
		{"type":"tool_use","tool_id":"1","tool_name":"run_shell_command","parameters":{"command":"make"}}
		{"type":"tool_result","tool_id":"1","status":"success","output":"error"}
		{"type":"tool_use","tool_id":"2","tool_name":"run_shell_command","parameters":{"command":"cat log"}}
		{"type":"tool_result","tool_id":"2","status":"success","output":"text"}
		{"type":"tool_result","tool_id":"3","status":"error","error":{"message":"not logged"}}
		{"type":"message","role":"assistant","content":"Done"}
		{"type":"result","status":"success"}`)
	f.assertEvents("started 1 run_shell_command command=make", "started s.jsonl:1 glob argument=*", "failed s.jsonl:1 denied", "failed 1 error",
		"started 2 run_shell_command command=cat log", "ended 2 text", "failed 3 not logged", "message Done")
}

// addKimiSessions writes an index with a session in the call's directory for each of names, whose directory is under HOME.
func (f *transcriptFixture) addKimiSessions(names ...string) {
	workDir, _ := filepath.EvalSymlinks(f.launch.Call.Dir)
	var lines []string
	for _, name := range names {
		lines = append(lines, wire.Encode(wire.Object{"workDir": workDir, "sessionDir": filepath.Join(os.Getenv("HOME"), name)}))
	}
	f.writeLog(".kimi-code/session_index.jsonl", strings.Join(lines, "\n"))
}

func TestKimi_ReadsBuildFromLogs(t *testing.T) {
	f := newTranscriptFixture(t, true)
	f.addKimiSessions("s")
	f.writeLog("s/agents/main/wire.jsonl", `{"agentId":"main","time":1,"event":{"type":"tool.call","toolCallId":"0","name":"Earlier"}}
		{"agentId":"main","time":FUTURE,"event":{"type":"content.part","part":{"type":"think","think":"Hm"}}}
		{"agentId":"main","time":FUTURE,"event":{"type":"content.part","part":{"type":"text","text":"Looking"}}}
		{"agentId":"main","time":FUTURE,"event":{"type":"tool.call","toolCallId":"1","name":"Agent","args":{"prompt":"Test"}}}`)
	f.writeLog("s/agents/a/wire.jsonl", `{"agentId":"a","time":FUTURE,"event":{"type":"content.part","part":{"type":"text","text":"Subagent"}}}
		{"agentId":"a","time":FUTURE,"event":{"type":"tool.call","toolCallId":"1","name":"Bash","args":{"command":"make"}}}
		{"agentId":"a","time":FUTURE,"event":{"type":"tool.result","toolCallId":"1","result":{"output":"error","isError":true}}}`)
	f.run(kimi, `{"role":"assistant","content":"Looking","tool_calls":[{"id":"1"}]}`)
	f.assertEvents("message Looking", "started main:1 Agent argument=Test", "started a:1 Bash command=make", "failed a:1 error")
}

func TestKimi_TakesOnlyStatusOfAskFromLogs(t *testing.T) {
	f := newTranscriptFixture(t, false)
	f.addKimiSessions("own", "concurrent")
	f.writeLog("own/agents/main/wire.jsonl", `{"time":FUTURE,"event":{"type":"tool.result","toolCallId":"1","result":{"output":"missing","isError":true}}}`)
	f.writeLog("concurrent/agents/main/wire.jsonl", `{"time":FUTURE,"event":{"type":"tool.call","toolCallId":"1","name":"Grep"}}
		{"time":FUTURE,"event":{"type":"tool.result","toolCallId":"1","result":{"output":"found"}}}`)
	f.run(kimi, `{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"Read"}}]}
		{"role":"tool","tool_call_id":"1","content":"missing"}`)
	f.assertEvents("started 1 Read", "failed 1 missing")
}

func TestCodex_ReadsSubagentsFromLogs(t *testing.T) {
	f := newTranscriptFixture(t, true)
	f.writeLog(".codex/sessions/"+time.Now().Format("2006/01/02")+"/rollout-c.jsonl",
		`{"payload":{"type":"item_completed","thread_id":"parent","completed_at_ms":FUTURE,"item":{"id":"0","type":"CommandExecution","command":["copied"]}}}
		{"payload":{"type":"item_completed","thread_id":"c","completed_at_ms":FUTURE,"item":{"id":"1","type":"CommandExecution","command":["/bin/bash","-lc","make"],"aggregated_output":"error","status":"failed"}}}
		{"payload":{"type":"item_completed","thread_id":"c","completed_at_ms":FUTURE,"item":{"id":"2","type":"FileChange","changes":{"a.go":{"type":"add"}},"stdout":"ok"}}}`)
	f.run(codex, `{"type":"item.completed","item":{"id":"1","type":"collab_tool_call","tool":"spawn_agent","receiver_thread_ids":["c"]}}`)
	f.assertEvents("started c:1 exec_command command=make", "failed c:1 error", "started c:2 apply_patch path=a.go", "ended c:2 ok", "started 1 spawn_agent", "ended 1")
}

func TestOpencode_ReadsRunningToolsAndSubagentsFromDatabase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newTranscriptFixture(t, true)
		database, err := sql.Open("sqlite", calltest.WriteFile(t, os.Getenv("HOME"), ".local/share/opencode/opencode.db", ""))
		if err != nil {
			t.Fatal(err)
		}
		defer database.Close()
		_, err = database.Exec(`CREATE TABLE session (id, parent_id);
			CREATE TABLE part (id, session_id, time_created DEFAULT 9000000000000, time_updated DEFAULT 9000000000000, data, message_id);
			INSERT INTO session VALUES ('child', 's');
			INSERT INTO part VALUES ('0', 's', 1, 1, '{"type":"tool","tool":"earlier","state":{"status":"running"}}', 'm');
			INSERT INTO part (id, session_id, data) VALUES
				('1', 's', '{"type":"tool","tool":"task","state":{"status":"running","input":{"description":"Test"}}}'),
				('2', 'child', '{"type":"tool","tool":"read","state":{"status":"error","input":{"filePath":"a.go"},"error":"missing"}}'),
				('3', 'other', '{"type":"tool","tool":"concurrent","state":{"status":"running"}}')`)
		if err != nil {
			t.Fatal(err)
		}
		f.run(opencode, `{"type":"text","sessionID":"s","part":{"text":"Looking"}}
			SLEEP
			{"type":"tool_use","part":{"id":"1","tool":"task","state":{"status":"completed","output":"report"}}}`)
		f.assertEvents("message Looking", "started 1 task argument=Test", "started 2 read path=a.go", "failed 2 missing", "ended 1 report")
	})
}
