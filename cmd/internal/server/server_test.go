package server

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cli-bridge/presets"
	"cli-bridge/runtime"
	"cli-bridge/runtime/tools"
	"cli-bridge/runtime/workspace"
)

// TestMain lets the test binary serve as the engine's subprocesses.
func TestMain(m *testing.M) {
	isSubprocess, err := runtime.RunSubprocessMain(os.Args[1:], presets.Files, tools.All())
	if err != nil {
		os.Exit(1)
	}
	if !isSubprocess {
		os.Exit(m.Run())
	}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newMockEngine returns an engine with mock lanes, an empty home directory and the settings in configJSON.
func newMockEngine(t *testing.T, configJSON string) *runtime.Engine {
	home := t.TempDir()
	for _, name := range []string{"HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(name, home)
	}
	requireNoError(t, os.MkdirAll(filepath.Join(home, "cli-bridge"), 0o700))
	requireNoError(t, os.WriteFile(filepath.Join(home, "cli-bridge", "config.json"), []byte(configJSON), 0o600))
	engine, err := runtime.NewEngine(presets.Files, tools.All())
	requireNoError(t, err)
	engine.Mock = true
	return engine
}

// connect returns a client session with a server on a mock engine, over in-memory transports.
func connect(t *testing.T, configJSON string, options *mcp.ClientOptions) *mcp.ClientSession {
	engine, projectDir := newMockEngine(t, configJSON), t.TempDir()
	t.Cleanup(engine.Close)
	clientTransport, serverTransport := mcp.NewInMemoryTransports()
	_, err := newMCPServer(t.Context(), engine, projectDir, "test").Connect(t.Context(), serverTransport, nil)
	requireNoError(t, err)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(t.Context(), clientTransport, nil)
	requireNoError(t, err)
	t.Cleanup(func() { session.Close() })
	return session
}

// assertCall calls a tool, checks the result's error flag and that its text matches pattern, and returns the submatches.
func assertCall(t *testing.T, session *mcp.ClientSession, name, argsJSON string, expectsError bool, pattern string) []string {
	t.Helper()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(argsJSON)})
	requireNoError(t, err)
	text := result.Content[0].(*mcp.TextContent).Text
	match := regexp.MustCompile("(?s)" + pattern).FindStringSubmatch(text)
	if match == nil || result.IsError != expectsError {
		t.Fatalf("%s(%s) returned isError=%t, expected %t and a match for %#q:\n%s", name, argsJSON, result.IsError, expectsError, pattern, text)
	}
	return match
}

func TestListing_NamesExist(t *testing.T) {
	engine := newMockEngine(t, "{}")
	defer engine.Close()
	w, err := engine.Open(t.TempDir(), "")
	requireNoError(t, err)
	hasParam := func(toolName, paramName string) bool {
		tool, err := w.Catalog.Find(toolName)
		requireNoError(t, err)
		sig, err := tool.Signature()
		requireNoError(t, err)
		return sig.Param(paramName) != nil || workspace.HasParam(workspace.ListExtraOptions(tool, sig), paramName)
	}
	var lists listing
	decoder := json.NewDecoder(strings.NewReader(string(listingJSON)))
	decoder.DisallowUnknownFields()
	requireNoError(t, decoder.Decode(&lists))
	for _, name := range slices.Concat(lists.Always, lists.Default, lists.Lean) {
		if _, err := findExposedTool(w, name); err != nil {
			t.Error(err)
		}
	}
	for _, name := range lists.HiddenOptions {
		if !workspace.HasParam(workspace.RunOptions, name) {
			t.Errorf("hidden option %q is not a run option", name)
		}
	}
	for _, name := range lists.HiddenParams {
		if !slices.ContainsFunc(append(lists.Default, "ask"), func(toolName string) bool { return hasParam(toolName, name) }) {
			t.Errorf("no default tool has the hidden parameter %q", name)
		}
	}
	for toolName, names := range lists.HiddenParamsByTool {
		for _, name := range names {
			if !hasParam(toolName, name) {
				t.Errorf("%s does not have the hidden parameter %q", toolName, name)
			}
		}
	}
}

func TestListTools_FollowsSettings(t *testing.T) {
	for _, test := range []struct{ configJSON, listed, unlisted string }{
		{`{}`, "doctor jury ask_gpt workflow", "ask debate commit_msg"},
		{`{"lean": true}`, "doctor commit_msg ask_gpt", "jury"},
		{`{"tools": ["all"]}`, "debate jury", "ask runs_approve"},
		{`{"enabled_tools": ["debate"]}`, "debate job_result", "jury ask_gpt workflow"},
		{`{"disabled_tools": ["jury"]}`, "review_diff", "jury"},
	} {
		t.Run(test.configJSON, func(t *testing.T) {
			list, err := connect(t, test.configJSON, nil).ListTools(t.Context(), nil)
			requireNoError(t, err)
			for name := range strings.FieldsSeq(test.listed + " " + test.unlisted) {
				actual := slices.ContainsFunc(list.Tools, func(tool *mcp.Tool) bool { return tool.Name == name })
				if expected := slices.Contains(strings.Fields(test.listed), name); actual != expected {
					t.Errorf("%s is listed: %t, expected %t", name, actual, expected)
				}
			}
		})
	}
}

func TestCallTool_BindsArguments(t *testing.T) {
	session := connect(t, "{}", nil)
	const script = `"script": "def main(count = 1):\n    return 'count=%d' % count\n"`
	for _, test := range []struct {
		args         string
		expectsError bool
		pattern      string
	}{
		{`"args": {"count": 2}`, false, `\n\ncount=2$`},
		{`"args": "{\"count\": 3}"`, false, `count=3`},
		{`"count": "", "wait_for_previous": true, "cwd": null`, false, `\n\ncount=1$`},
		{`"host_trace_id": 1`, false, `host_trace_id.*count=1`},
		{`"args": {"cuont": 2}`, true, `cuont.*did you mean count`},
		{`"args": {"count": "many"}`, true, `count.*many`},
		{`"preset": "jury"`, true, `not both`},
	} {
		assertCall(t, session, "workflow", "{"+script+", "+test.args+"}", test.expectsError, test.pattern)
	}
}

func TestCallTool_AsksMockLane(t *testing.T) {
	assertCall(t, connect(t, "{}", nil), "ask_gpt", `{"task": "Question", "output_format": "json"}`, false, `^\{.*"status":"done".*mock`)
}

func TestCallTool_SavesLongResult(t *testing.T) {
	match := assertCall(t, connect(t, `{"inline_max_chars": 2000}`, nil), "workflow", `{"script": "def main():\n    return 'x ' * 5000 + 'END'\n"}`, false, `^.* (\S+result\.md)\]$`)
	saved, err := os.ReadFile(match[1])
	requireNoError(t, err)
	if len(match[0]) > 2000 || !strings.HasSuffix(string(saved), strings.Repeat("x ", 5000)+"END") {
		t.Errorf("%d bytes are inline and %d saved, expected at most 2000 and the complete result", len(match[0]), len(saved))
	}
}

func TestCallTool_ResumesPausedRun(t *testing.T) {
	session := connect(t, "{}", nil)
	const args = `{"script": "def main():\n    ask('1', lane = 'gpt')\n    ask('2', lane = 'gpt')\n    return 'finished'\n", "max_calls": 1}`
	match := assertCall(t, session, "workflow", args, true, `paused.*job_resume\(job_id="(\w+)", max_calls=(\d+)\)`)
	assertCall(t, session, "job_resume", `{"job_id": "`+match[1]+`", "max_calls": `+match[2]+`}`, false, `finished`)
}

func TestCallTool_ElicitsApproval(t *testing.T) {
	for name, test := range map[string]struct {
		response *mcp.ElicitResult // nil if the host does not support elicitation
		isPaused bool
		pattern  string
	}{
		"yes":          {&mcp.ElicitResult{Action: "accept", Content: map[string]any{"yes": true}}, false, "answer=True"},
		"no":           {&mcp.ElicitResult{Action: "accept", Content: map[string]any{"yes": false}}, false, "answer=False"},
		"decline":      {&mcp.ElicitResult{Action: "decline"}, false, "answer=False"},
		"empty accept": {&mcp.ElicitResult{Action: "accept", Content: map[string]any{}}, true, `Proceed\?.*runs approve run_`},
		"unsupported":  {nil, true, `Proceed\?.*runs approve run_`},
	} {
		t.Run(name, func(t *testing.T) {
			options := &mcp.ClientOptions{}
			if test.response != nil {
				options.ElicitationHandler = func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) { return test.response, nil }
			}
			assertCall(t, connect(t, "{}", options), "workflow", `{"script": "def main():\n    return 'answer=%s' % approve('Proceed?')\n"}`, test.isPaused, test.pattern)
		})
	}
}
