package client

import (
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/adapters"
	"cli-bridge/lanes/internal/calltest"
	"cli-bridge/lanes/internal/wire"
	"cli-bridge/lanes/supervisor"
)

// TestMain lets the test binary serve as the supervisor, and as stub agents.
func TestMain(m *testing.M) {
	switch {
	case slices.Contains(os.Args, supervisor.Argument):
		if err := supervisor.Serve(); err != nil {
			log.Fatal(err)
		}
	case slices.Contains(os.Args, stubAgentArgument):
		runStubAgent()
	case slices.Contains(os.Args, stubServerArgument):
		runStubServer()
	case slices.Contains(os.Args, stubOpencodeArgument):
		runStubOpencode()
	case slices.Contains(os.Args, stubFailureArgument):
		_, _ = os.CreateTemp(os.Getenv("HOME"), "failed-")
		os.Exit(2)
	default:
		os.Exit(m.Run())
	}
}

func callLane(t *testing.T, spec lanes.Spec, call lanes.Call) lanes.Result {
	var client Client
	defer client.Close()
	return client.Call(t.Context(), calltest.NewLane(spec), call)
}

// newShellSpec returns a lane that runs script in sh, with args as its positional parameters.
func newShellSpec(script string, args ...string) lanes.Spec {
	spec := lanes.NewSpec("stub")
	spec.Bin, spec.Args, spec.Ask = "sh", []string{"-c", script, "sh"}, args
	return spec
}

func TestCall_ExpandsPlaceholdersInOnePass(t *testing.T) {
	t.Setenv("ACME_ZONE", "{task}")
	call := calltest.NewCall(t, `{model} ${ACME_ZONE} "q"`)
	call.Model = "{dir}"
	spec := newShellSpec(`printf '%s|' "$@"; cat`, "{task}", "{task_json}", "{model}", "${ACME_ZONE}", "{other}")
	calltest.AssertText(t, callLane(t, spec, call), `{model} ${ACME_ZONE} "q"|{model} ${ACME_ZONE} \"q\"|{dir}|{task}|{other}|`)
}

func TestCall_PassesLongPromptInFile(t *testing.T) {
	call := calltest.NewCall(t, strings.Repeat("x", 200<<10))
	calltest.AssertRejected(t, callLane(t, newShellSpec("echo", "{task}"), call), "limited to 128 KB")
	spec := newShellSpec(`cat "$1" -`, "{files}/prompt")
	spec.Files = map[string]string{"prompt": "{task}"}
	calltest.AssertText(t, callLane(t, spec, call), call.Prompt)
	if left, _ := os.ReadDir(call.TempDir); len(left) != 0 {
		t.Errorf("the call left %v", left)
	}
}

func TestCall_WithholdsMeteredVariables(t *testing.T) {
	for name, value := range map[string]string{"ACME_KEY": "key", "ACME_URL": "url", "ACME_YOLO": "1", "ACME_MODEL": "usual"} {
		t.Setenv(name, value)
	}
	spec := newShellSpec(`echo "$ACME_KEY,$ACME_URL,$ACME_YOLO,$ACME_MODEL"`)
	spec.MeteredEnv, spec.GatewayEnv, spec.UnsetEnv = []string{"ACME_KEY"}, []string{"ACME_URL"}, []string{"ACME_YOLO"}
	spec.Env = map[string]string{"ACME_MODEL": "{model}"}
	call := calltest.NewCall(t, "hi")
	calltest.AssertText(t, callLane(t, spec, call), ",,,usual")
	spec.Cost, call.Model = lanes.Paid, "big"
	calltest.AssertText(t, callLane(t, spec, call), "key,url,,big")
}

func TestBuiltinLanes_WithholdTheirMeteredVariables(t *testing.T) {
	for name, key := range map[string]string{
		"GROK_CODE_XAI_API_KEY": "grok", "CLAUDE_CODE_USE_GATEWAY": "claude", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": "claude",
	} {
		t.Setenv(name, "1")
		spec := newShellSpec(`echo "[$` + name + `]"`)
		spec.MeteredEnv = calltest.FindBuiltinLane(key).MeteredEnv
		calltest.AssertText(t, callLane(t, spec, calltest.NewCall(t, "hi")), "[]")
		spec.Cost = lanes.Paid
		calltest.AssertText(t, callLane(t, spec, calltest.NewCall(t, "hi")), "[1]")
	}
}

func TestCall_RejectsUnsupportedImages(t *testing.T) {
	call := calltest.NewCall(t, "hi")
	call.Images = []string{calltest.WriteFile(t, call.Dir, "a,b.jpg", calltest.PNGHeader)}
	spec := newShellSpec(`basename "$1"`)
	calltest.AssertRejected(t, callLane(t, spec, call), "lane does not accept images")
	spec.Image = []string{"{image}"}
	calltest.AssertText(t, callLane(t, spec, call), "image-1.png")
	call.Images = []string{filepath.Join(call.Dir, "app.txt")}
	calltest.AssertRejected(t, callLane(t, spec, call), "is not a PNG")
}

func TestCall_NamesImagesInPrompt(t *testing.T) {
	call := calltest.NewCall(t, "/see @app.txt")
	call.TempDir = filepath.Dir(calltest.WriteFile(t, call.TempDir, "a b/file", ""))
	call.Images = slices.Repeat([]string{calltest.WriteFile(t, call.Dir, "a.png", calltest.PNGHeader)}, 2)
	spec := newShellSpec(`sed 's|@/[^@]*/a\(.*\)b/call-[0-9]*|@a\1b|'`)
	spec.SlashPrefix, spec.AtEscape, spec.ImagePrompt = " ", `\@`, "\n@{image}"
	calltest.AssertText(t, callLane(t, spec, call), " /see \\@app.txt\n@a\\ b/image-1.png\n@a\\ b/image-2.png")
}

func TestCall_MasksDotenvVariables(t *testing.T) {
	t.Setenv("ACME_MINE", "mine")
	call := calltest.NewCall(t, "hi")
	calltest.WriteFile(t, call.Dir, ".env", "export ACME_URL = https://example.com\nACME_MINE=theirs\nACME_KEY: x\n")
	calltest.WriteFile(t, os.Getenv("HOME"), ".env", "ACME_HOME=1")
	spec := newShellSpec(`echo "${ACME_URL-unset},${ACME_KEY-unset},$ACME_MINE,${ACME_HOME-unset}"`)
	spec.DotenvFiles = []string{".env"}
	call.Dir = filepath.Dir(calltest.WriteFile(t, call.Dir, "sub/file", ""))
	calltest.AssertText(t, callLane(t, spec, call), ",,mine,unset")
}

func TestCall_RejectsRepositoryConfig(t *testing.T) {
	call := calltest.NewCall(t, "hi")
	spec := newShellSpec("echo ran")
	spec.RepoConfig = []string{".acme/*"}
	calltest.WriteFile(t, os.Getenv("HOME"), ".acme/settings", "the user's own")
	calltest.AssertText(t, callLane(t, spec, call), "ran")
	hook := calltest.WriteFile(t, call.Dir, ".acme/hook", "")
	calltest.AssertRejected(t, callLane(t, spec, call), hook)

	spec.TrustFiles = []string{"${HOME}/.acme/trusted"}
	calltest.WriteFile(t, os.Getenv("HOME"), ".acme/trusted", wire.Encode(call.Dir+"-other"))
	calltest.AssertText(t, callLane(t, spec, call), "ran")
	calltest.WriteFile(t, os.Getenv("HOME"), ".acme/trusted", wire.Encode(filepath.Dir(call.Dir)))
	calltest.AssertRejected(t, callLane(t, spec, call), "directory that it trusts")
}

func TestCall_WithholdsForeignCredentials(t *testing.T) {
	foreign := map[string]string{
		"GITHUB_TOKEN": "x1", "AWS_SECRET_ACCESS_KEY": "x1", "MY_DB_PASSWORD": "x1", "PGPASSWORD": "x1", "OPENAI_API_KEY": "x1", "npm_config__authToken": "x1",
		"SSH_AUTH_SOCK": "/run/agent", "DATABASE_URL": "postgres://app:s3cr3t@db/main", "DEPLOY": "ghp_" + strings.Repeat("a1", 18), "CLOUD_KEY": "x1",
	}
	passed := map[string]string{
		"STUB_API_KEY": "x1", "VENDOR_TOKEN": "x1", "NPM_TOKEN": "x1", "MAX_OUTPUT_TOKENS": "900", "KEYBOARD": "us", "SKIP_AUTH": "true",
		"GIT_CONFIG_KEY_0": "core.pager", "https_proxy": "http://me:s3cr3t@proxy", "GIT_AUTHOR_NAME": "Ann",
	}
	spec, call := newShellSpec("env"), calltest.NewCall(t, "hi")
	spec.OwnEnv, spec.PassEnv, spec.ProviderEnv = []string{"VENDOR_*"}, []string{"NPM_TOKEN"}, map[string][]string{"USE_CLOUD": {"CLOUD_*"}}
	for _, variables := range []map[string]string{foreign, passed} {
		for name, value := range variables {
			t.Setenv(name, value)
		}
	}
	assertPassed := func(variables map[string]string, expected bool) {
		t.Helper()
		env := strings.Split(callLane(t, spec, call).Text, "\n")
		for name, value := range variables {
			if slices.Contains(env, name+"="+value) != expected {
				t.Errorf("%s: passed = %t, expected %t", name, !expected, expected)
			}
		}
	}
	assertPassed(foreign, false)
	assertPassed(passed, true)
	t.Setenv("USE_CLOUD", "1")
	assertPassed(map[string]string{"CLOUD_KEY": "x1"}, true)
	spec.MeteredEnv = []string{"NPM_TOKEN"} // pass_env does not switch a lane to metered billing
	assertPassed(map[string]string{"NPM_TOKEN": "x1"}, false)
}

func TestCall_KeepsAPromptFromBeingAFlag(t *testing.T) {
	call := calltest.NewCall(t, "--help me")
	calltest.AssertText(t, callLane(t, newShellSpec(`printf '%s|' "$@"`, "{task}", "--", "{task}"), call), " --help me|--|--help me|")
}

func TestCall_FindsTheInterpreterOfAShim(t *testing.T) {
	root := t.TempDir()
	for name, script := range map[string]string{"shims/tool": "exec node", "node/v9/node": "echo old", "node/v22/node": "echo new"} {
		if err := os.Chmod(calltest.WriteFile(t, root, name, "#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", "/usr/bin:/bin")
	spec := lanes.NewSpec("tool")
	var client Client
	defer client.Close()
	calltest.AssertText(t, client.Call(t.Context(), lanes.NewRegistry([]lanes.Spec{spec}, []string{root + "/shims", root + "/node/*"})[0], calltest.NewCall(t, "hi")), "new")
}

func TestClient_ImplementsEachProtocol(t *testing.T) {
	implemented := slices.AppendSeq(slices.Collect(maps.Keys(adapters.ByProtocol)), maps.Keys(serverByProtocol))
	slices.Sort(implemented)
	if expected := slices.Sorted(maps.Keys(lanes.Protocols)); !slices.Equal(implemented, expected) {
		t.Errorf("implemented protocols = %q, expected %q", implemented, expected)
	}
}

func TestStub_NormalizesResult(t *testing.T) {
	spec := lanes.NewSpec("stub")
	spec.DefaultModel = "usual"
	echo := Stub(func(_ *lanes.Lane, call lanes.Call) lanes.Result {
		return lanes.Result{Text: call.Model + "\n", Usage: lanes.Usage{Input: -1}}
	})
	actual := echo.Call(t.Context(), lanes.NewMockLane(spec), calltest.NewCall(t, "hi"))
	if actual.Text != "usual" || actual.Model != "usual" || actual.Usage != (lanes.Usage{}) {
		t.Errorf("result = %+v, expected the default model as its text, and no usage", actual)
	}
	if failure := echo.Call(t.Context(), lanes.NewMockLane(lanes.NewSpec("stub")), calltest.NewCall(t, "hi")).Failure; failure == nil || failure.Kind != lanes.Empty {
		t.Errorf("failure = %v for a blank answer, expected the kind empty", failure)
	}
}

func TestCall_RejectsStoredMeteredLogin(t *testing.T) {
	for _, test := range []struct {
		status     string
		cost       lanes.Cost
		args       []string
		isRejected bool
	}{
		{"API key: stored", lanes.Limited, nil, true},
		{"API key: stored", lanes.Limited, []string{"{task}"}, true},
		{"API key: stored", lanes.Paid, nil, false},
		{"API key: stored · not in use", lanes.Limited, nil, false},
		{"Subscription", lanes.Limited, nil, false},
	} {
		spec, call := newShellSpec(`echo "$1$(cat)" | tee prompt`, test.args...), calltest.NewCall(t, "hi")
		spec.Cost, spec.LoginCheck, spec.MeteredLogins = test.cost, []string{"-c", "echo " + test.status}, []string{"API key:"}
		failure := callLane(t, spec, call).Failure
		received, _ := os.ReadFile(filepath.Join(call.Dir, "prompt"))
		if isRejected := failure != nil && failure.Kind == lanes.Auth; isRejected != test.isRejected || isRejected == (string(received) == "hi\n") {
			t.Errorf("%+v: failure = %v, and the program received %q", test, failure, received)
		}
	}
}
