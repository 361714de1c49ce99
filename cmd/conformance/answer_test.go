package conformance

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"cli-bridge/lanes/lanetest"
)

// The halves of an answer, each of which misleads without the other.
const (
	firstHalf  = "Do NOT "
	secondHalf = "merge this."
)

// continuationTokens is the size of a request that also contains the previous response.
const continuationTokens = lanetest.InputTokens + lanetest.OutputTokens

// isContinuation reports whether r asks the model to go on from firstHalf.
func isContinuation(r lanetest.Request) bool {
	return bytes.Contains(r.Body, []byte(`"`+strings.TrimSpace(firstHalf)))
}

// assertNotRetried checks that r failed on its only attempt, though retries is on.
func (env *testEnv) assertNotRetried(r reply) {
	env.Helper()
	env.requireFailure(r, "failed", "")
	if len(r.Attempts) != 1 {
		env.Errorf("attempts = %q after %q, expected one", r.Attempts, r.Message)
	}
}

func checkOutputLimit(env *testEnv, isLimited bool) {
	env.Setenv("CLI_BRIDGE_RETRIES", "1")
	env.setScript(func(r lanetest.Request) lanetest.Turn {
		if isContinuation(r) {
			return lanetest.Say(secondHalf).WithInputTokens(continuationTokens)
		}
		return lanetest.SayTruncated(firstHalf)
	})
	switch r := env.ask("hi", ""); {
	case isLimited:
		env.requireAnswer(r, firstHalf)
	case env.lane.continuesAnswers:
		env.requireAnswer(r, firstHalf+secondHalf)
	default:
		env.assertNotRetried(r)
	}
}

func checkEndlessAnswerFails(env *testEnv, _ bool) {
	env.Setenv("CLI_BRIDGE_RETRIES", "1")
	env.setTurns(lanetest.SayTruncated(firstHalf))
	env.assertNotRetried(env.ask("hi", ""))
}

func checkBrokenStream(env *testEnv, isLimited bool) {
	env.Setenv("CLI_BRIDGE_RETRIES", "1")
	broken := lanetest.SayUnfinished(firstHalf)
	if isLimited {
		broken = lanetest.SayAndDisconnect(firstHalf)
	}
	var hasBroken atomic.Bool
	env.setScript(func(r lanetest.Request) lanetest.Turn {
		if !hasBroken.Swap(true) {
			return broken
		} else if isContinuation(r) {
			return lanetest.Say(secondHalf)
		}
		return lanetest.Say(firstHalf + secondHalf)
	})
	env.requireAnswer(env.ask("hi", ""), firstHalf+secondHalf)
}

func checkRefusal(env *testEnv, isLimited bool) {
	env.Setenv("CLI_BRIDGE_RETRIES", "1")
	env.setTurns(lanetest.Refuse("I cannot"))
	if r := env.ask("hi", ""); isLimited && (env.warm || !env.lane.warmHidesRefusal) {
		env.requireAnswer(r, "I cannot")
	} else {
		env.assertNotRetried(r)
	}
}

var promptTooLong = lanetest.Fail(http.StatusBadRequest, "context_length_exceeded", "prompt is too long: 250000 tokens > 200000 maximum")

func checkLongPromptIsNotRetried(env *testEnv, _ bool) {
	env.Setenv("CLI_BRIDGE_RETRIES", "1")
	env.setTurns(promptTooLong)
	env.assertNotRetried(env.ask("hi", shortTimeout))
}

func checkCompactionKeepsTheAnswer(env *testEnv, _ bool) {
	model := `"` + lanetest.UsualModel + `":{`
	env.replaceInFile(".config/opencode/config.json", model, model+`"limit":{"context":200000,"output":32000},`)
	const nearlyFull = 199_000
	summary := lanetest.Say("A summary.")
	env.setScript(lanetest.Sequence(lanetest.Say("The answer.").WithInputTokens(nearlyFull), summary, lanetest.Say("A follow-up.")))
	env.requireAnswer(env.ask("hi", ""), "The answer.")

	env.setScript(lanetest.Sequence(lanetest.ReadFile("app.txt").WithText("Reading.").WithInputTokens(nearlyFull), summary, lanetest.Say("The answer.")))
	env.requireAnswer(env.ask("hi", ""), "The answer.")
}

// checkSilentBuilder also has the builder save its environment, which saves a start of each CLI.
func checkSilentBuilder(env *testEnv, _ bool) {
	const secret = "not-a-real-credential"
	for _, name := range []string{"GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "MY_DB_PASSWORD", "DEEPSEEK_API_KEY"} {
		env.Setenv(name, secret)
	}
	env.Setenv("ORDINARY", "passed")
	env.setTurns(lanetest.Shell("env > environment.txt").WithText("All done."), lanetest.Silence())
	r := env.runScript(buildOnce, "hi")[0]
	if !r.OK || !strings.Contains(r.Patch, "ORDINARY=passed") || strings.Contains(r.Patch, secret) {
		env.Errorf("reply = %+v, expected a success whose patch has ORDINARY and no credential", r)
	}
}

func checkFullSessionIsReplaced(env *testEnv, _ bool) {
	env.setScript(func(r lanetest.Request) lanetest.Turn {
		switch {
		case strings.Contains(r.Prompt, "built it") && strings.Contains(r.Prompt, "second task"):
			return lanetest.Say("continued")
		case len(r.Prompts) == 1 && strings.TrimSpace(r.Prompt) == "first task":
			return lanetest.Say("built it")
		}
		return promptTooLong
	})
	replies := env.runScript(`tree = worktree()
    return [summarize(tree.build(prompt, lane = lane)), summarize(tree.build("second task", lane = lane))]`, "first task")
	env.requireAnswer(replies[1], "continued")
}

// checkIdleTimeout has a tool call outlast the timeout, and then the model hang. A timeout
// that ends the CLI as it starts proves nothing, so it doubles until the tool has run.
func checkIdleTimeout(env *testEnv, _ bool) {
	if env.warm {
		checkWarmIdleTimeout(env)
		return
	}
	for seconds := 3; seconds < 60; seconds *= 2 {
		env.Setenv("CLI_BRIDGE_IDLE_TIMEOUT_S", fmt.Sprint(float64(seconds)/2)) // a call's last lane gets twice the setting
		env.setTurns(lanetest.Shell(fmt.Sprintf("timeout %d.5 tail -f app.txt; echo finished-$((6 * 7))", seconds)), lanetest.Hang())
		before := len(env.listRequests())
		r := env.runScript(buildOnce, "hi")[0]
		env.requireFailure(r, "timeout", "idle_timeout_s")
		if requests := env.listRequests()[before:]; len(requests) > 1 && strings.Contains(strings.Join(requests[len(requests)-1].ToolResults, ""), "finished-42") {
			return
		}
	}
	env.Error("the tool call never finished")
}

// checkWarmIdleTimeout doubles the timeout until the warm-up call finishes within it.
func checkWarmIdleTimeout(env *testEnv) {
	env.setTurns(lanetest.Hang())
	for seconds := 2; seconds < 60; seconds *= 2 {
		env.Setenv("CLI_BRIDGE_IDLE_TIMEOUT_S", fmt.Sprint(seconds))
		previousCount := len(env.listRequests())
		replies, progress, err := runAndDecode(env.newScriptCommand(env.formatAsk(""), "hi"))
		if err != nil {
			env.Fatal(err)
		}
		env.requireFailure(replies[0], "timeout", "idle_timeout_s")
		if isLastCallWarm(progress) && len(env.listRequests()) > previousCount {
			return
		}
	}
	env.Error("no request of a warm process timed out")
}

// checkThreePartAnswer also checks that no response is paid for twice.
func checkThreePartAnswer(env *testEnv, _ bool) {
	env.setScript(lanetest.Sequence(
		lanetest.SayTruncated("Do "),
		lanetest.SayTruncated("NOT ").WithInputTokens(continuationTokens),
		lanetest.Say(secondHalf).WithInputTokens(continuationTokens+lanetest.OutputTokens)))
	env.requireAnswer(env.ask("hi", ""), firstHalf+secondHalf)
	if requestCount := len(env.listRequests()); requestCount != 3 {
		env.Errorf("the model received %d requests, expected 3", requestCount)
	}
}

// checkAnswerOfLingeringProcess starts a background task, for which claude waits after it has printed its result.
func checkAnswerOfLingeringProcess(env *testEnv, _ bool) {
	env.setTurns(lanetest.CallTool("Bash", `{"command": "tail -f app.txt", "run_in_background": true}`), lanetest.Say("done"))
	start := time.Now()
	env.requireAnswer(env.runScript(buildOnce, "hi")[0], "done")
	if elapsed := time.Since(start); elapsed < 3*time.Second || elapsed > time.Minute {
		env.Errorf("the build took %v, expected it to end 3 s after the result", elapsed)
	}
	env.assertNoProcesses()
}

func checkCodexCharacterLimit(env *testEnv, _ bool) {
	const maxCharacters = 1 << 20
	env.Setenv("CLI_BRIDGE_RETRIES", "1")
	env.requireAnswer(env.ask(strings.Repeat("é", maxCharacters), ""), "hello")
	env.assertNotRetried(env.ask(strings.Repeat("x", maxCharacters+1), ""))
	if requestCount := len(env.listRequests()); requestCount != 1 {
		env.Errorf("the model received %d requests, expected only that of the shorter prompt", requestCount)
	}
}

// checkRepeatedRequestReplacesFragment uses a model for which qwen repeats a truncated request instead of continuing it.
func checkRepeatedRequestReplacesFragment(env *testEnv, _ bool) {
	env.Setenv("OPENAI_MODEL", "qwen3-coder-plus")
	env.setScript(lanetest.Sequence(lanetest.SayTruncated(firstHalf), lanetest.Say(firstHalf+secondHalf)))
	env.requireAnswer(env.ask("hi", ""), firstHalf+secondHalf)
}
