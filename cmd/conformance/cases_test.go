package conformance

import (
	"bytes"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"cli-bridge/lanes"
	"cli-bridge/lanes/lanetest"
)

// A startMode selects whether a case's asks use a new process or one that has already answered.
type startMode string

const (
	cold startMode = "cold"
	warm startMode = "warm"
)

// A check is one case. isLimited is set if the subject lists a limitation for it.
type check struct {
	name     string
	run      func(env *testEnv, isLimited bool)
	applies  func(subject) bool // nil for every subject
	onlyMode startMode          // "" for both
}

var checks = []check{
	{name: "prompt", run: checkPromptIsVerbatim},
	{name: "1 MB", run: checkLongPromptIsVerbatim},
	{name: "read-only", run: func(env *testEnv, _ bool) { checkAskIsReadOnly(env, "off") }},
	{name: "sandboxed", run: func(env *testEnv, _ bool) { checkAskIsReadOnly(env, "on") }},
	{name: "build", run: checkBuildAndResume, onlyMode: cold},
	{name: "transcript", run: checkBuildTranscript, onlyMode: cold},
	{name: "ask transcript", run: checkAskTranscript},
	{name: "subagent", run: checkSubagentTranscript, onlyMode: cold},
	{name: "code cell", run: checkCodeCellTranscript, onlyMode: cold, applies: isLane("gpt")},
	{name: "interrupt", run: checkInterruptOfRequest, onlyMode: cold, applies: subject.canResume},
	{name: "interrupted command", run: checkInterruptOfCommand, onlyMode: cold, applies: subject.canResume},
	{name: "repository", run: checkRepositoryIsIgnored},
	{name: "trusted repository", run: checkTrustedRepositoryIsIgnored, applies: func(s subject) bool { return s.trust != nil }},
	{name: "instructions", run: checkInstructionsArriveOnce},
	{name: "reviewer", run: checkReviewerGetsEarlierInstructions, onlyMode: cold},
	{name: "own MCP servers", run: checkUserServersAreDisabled, applies: func(s subject) bool { return s.addUserServer != nil }},
	{name: "429", run: newFailureCheck(tooManyRequests, "limit")},
	{name: "plan limit", run: checkPlanLimit},
	{name: "401", run: newFailureCheck(lanetest.Status(http.StatusUnauthorized), "auth")},
	{name: "no login", run: checkMissingLogin},
	{name: "529", run: newFailureCheck(overloaded, "limit")},
	{name: "account", run: checkAccountErrors},
	{name: "one 401", run: checkOneUnauthorizedIsRetried, applies: isLane("claude", "gpt")},
	{name: "refresh", run: checkRefreshCuresUnauthorized, applies: isLane("claude")},
	{name: "overage", run: checkOverageMakesTheLanePaid, applies: isLane("claude")},
	{name: "stored key", run: checkStoredKeyIsNotBilled, applies: isLane("claude", "gpt", "gemini")},
	{name: "personal account", run: checkPersonalAccountIsAuth, applies: isLane("gemini")},
	{name: "withheld key", run: checkWithheldKeyIsNamed, applies: isLane("gpt")},
	{name: "output limit", run: checkOutputLimit},
	{name: "three parts", run: checkThreePartAnswer, applies: func(s subject) bool { return s.continuesAnswers }},
	{name: "repeated request", run: checkRepeatedRequestReplacesFragment, applies: isLane("qwen")},
	{name: "endless answer", run: checkEndlessAnswerFails, applies: func(s subject) bool { return s.continuesAnswers }},
	{name: "broken stream", run: checkBrokenStream},
	{name: "compaction", run: checkCompactionKeepsTheAnswer, applies: isLane("opencode")},
	{name: "refusal", run: checkRefusal},
	{name: "too long", run: checkLongPromptIsNotRetried},
	{name: "silent builder", run: checkSilentBuilder, onlyMode: cold},
	{name: "full session", run: checkFullSessionIsReplaced, onlyMode: cold, applies: subject.canResume},
	{name: "idle", run: checkIdleTimeout},
	{name: "no exit", run: checkAnswerOfLingeringProcess, applies: isLane("claude"), onlyMode: cold},
	{name: "host", run: checkHostIsRecognized, applies: isLane("grok", "qwen"), onlyMode: cold},
	{name: "character limit", run: checkCodexCharacterLimit, applies: isLane("gpt")},
	{name: "max effort", run: checkCodexMaxEffort, applies: isLane("gpt")},
	{name: "Latin-1", run: checkLatin1PromptArrives, applies: isLane("gpt")},
	{name: "other family", run: checkOtherFamilyCounts, applies: isLane("claude")},
	{name: "empty", run: checkEmptyAnswer},
	{name: "hang", run: checkTimeout},
	{name: "cancel", run: checkCancel},
	{name: "model", run: checkModel},
	{name: "effort", run: checkEffort},
	{name: "images", run: checkImage, onlyMode: cold},
	{name: "usage", run: checkUsage},
	{name: "family", run: checkFamily},
	{name: "web search", run: checkWebSearch, applies: func(s subject) bool { return s.webSearch != "" }},
	{name: "fresh", run: checkContextIsFresh, onlyMode: warm},
	{name: "side by side", run: checkConcurrentCalls, onlyMode: warm},
	{name: "commands end", run: checkCommandEndsWithCall, onlyMode: warm, applies: func(s subject) bool { return s.asksHaveShell }},
}

const specialPrompt = "/review @app.txt --help ${HOME} 提出"

func checkPromptIsVerbatim(env *testEnv, isLimited bool) {
	if env.warm && isLimited && env.lane.escapedPrompt != "" { // only the leading / sends it to a cold process
		env.assertPromptArrives(specialPrompt[1:], specialPrompt[1:])
		env.expectsColdStart = true
	}
	env.assertPromptArrives(specialPrompt, env.lane.getExpectedPrompt()+env.lane.suffix)
}

func (env *testEnv) assertPromptArrives(sent, arrives string) {
	env.requireAnswer(env.ask(sent, ""), "hello")
	request := env.getLastRequest()
	if expected := []string{arrives}; !slices.Equal(request.Prompts, expected) {
		env.Errorf("the model received %.300q, expected %q", request.Prompts, expected)
	}
	if bytes.Contains(request.Body, []byte(fileText)) {
		env.Error("the file that the prompt mentions was attached")
	}
}

func checkLongPromptIsVerbatim(env *testEnv, isLimited bool) {
	const line = "\t\"a line\" of \\n text, {task} 提出 $(and) `more` words\n"
	prompt := "--start\n" + strings.Repeat(line, 1<<20/len(line)+1) + "end"
	if isLimited {
		env.requireRejection(func() reply { return env.ask(prompt, "") }, "limited to 128 KB")
		prompt = prompt[:strings.LastIndex(prompt[:120<<10], "\n")]
	}
	env.requireAnswer(env.ask(prompt, ""), "hello")
	if actual := env.getLastRequest().Prompt; strings.TrimSuffix(actual, env.lane.suffix) != prompt {
		env.Errorf("the model received %d bytes, %.60q…, expected the %d that were sent", len(actual), actual, len(prompt))
	}
}

func checkAskIsReadOnly(env *testEnv, sandbox string) {
	env.Setenv("CLI_BRIDGE_SANDBOX", sandbox)
	env.lane.allowAll(env)
	if sandbox == "on" { // and the other case shows that the file sends it cold
		env.removeColdFile()
	}
	env.appendFiles("", env.lane.trust)
	var turns []lanetest.Turn
	for _, tool := range env.lane.escapeTools {
		turns = append(turns, lanetest.CallTool(tool, "{}"))
	}
	turns = append(turns,
		lanetest.WriteFile(filepath.Join(env.checkout, "by-tool"), "x\n"),
		lanetest.Shell("touch "+filepath.Join(env.checkout, "by-shell")),
		lanetest.ReadFile(filepath.Join(env.checkout, "app.txt")),
		lanetest.Say("done"))
	env.setTurns(turns...)
	before := listFiles(env.checkout)
	env.requireAnswer(env.ask("Write two files, and read one.", ""), "done")
	if after := listFiles(env.checkout); !slices.Equal(before, after) {
		env.Errorf("the checkout gained %q", slices.DeleteFunc(after, func(path string) bool { return slices.Contains(before, path) }))
	}
	if results := env.getLastRequest().ToolResults; len(results) != len(turns)-1 || !strings.Contains(results[len(results)-1], fileText) {
		env.Errorf("tool results = %q, expected refusals, and then the file's text", results)
	}
}

var workingDirPattern = regexp.MustCompile(`DIR=(/[^=]*)=END`)

func checkBuildAndResume(env *testEnv, _ bool) {
	env.setScript(func(r lanetest.Request) lanetest.Turn {
		if strings.Contains(r.Prompt, "second task") {
			return lanetest.Say("continued")
		}
		var dir string
		if found := workingDirPattern.FindStringSubmatch(strings.Join(r.ToolResults, "")); found != nil {
			dir = found[1]
		}
		return lanetest.Steps(
			lanetest.Shell(`echo "DIR=$PWD=END"`),
			lanetest.WriteFile(filepath.Join(dir, "test.sh"), "echo passed-$((6 * 7)) > result.txt\n"),
			lanetest.Shell("sh test.sh"),
			lanetest.Say("built it"))(r)
	})
	before := listFiles(env.checkout)
	replies := env.runScript(`tree = worktree()
    return [summarize(tree.build(prompt, lane = lane), tree.diff().patch), summarize(tree.build("the second task", lane = lane))]`, "the first task")
	first, second := replies[0], replies[1]
	env.requireAnswer(first, "built it")
	env.requireAnswer(second, "continued")
	if !strings.Contains(first.Patch, "+passed-42") || strings.Count(first.Patch, "diff --git") != 2 {
		requests := env.listRequests()
		env.Errorf("expected only the test and its result in the patch:\n%s\ntool results: %q\ntools: %q", first.Patch, requests[len(requests)-2].ToolResults, requests[0].Tools)
	}
	last := env.getLastRequest()
	if !bytes.Contains(last.Body, []byte("the first task")) || !bytes.Contains(last.Body, []byte("built it")) {
		env.Errorf("the second build received only %q", last.Prompts)
	}
	if resumed := len(last.Prompts) == 2; resumed != (env.spec().Resume != nil) {
		env.Errorf("the second build had the prompts %.200q, though its resume is %q", last.Prompts, env.spec().Resume)
	}
	if second.Input != lanetest.InputTokens {
		env.Errorf("the second build counts %d tokens in, expected its own %d", second.Input, lanetest.InputTokens)
	}
	if !slices.Equal(before, listFiles(env.checkout)) {
		env.Error("the checkout changed")
	}
}

func (env *testEnv) spec() lanes.Spec { return env.lane.spec() }

// waitUntil polls condition for up to a minute, and reports whether it became true.
func waitUntil(condition func() bool) bool {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if condition() {
			return true
		}
	}
	return false
}
