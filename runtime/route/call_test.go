package route

import (
	"errors"
	"strings"
	"testing"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
)

func TestCall_RetriesAndFallsThrough(t *testing.T) {
	for _, test := range []struct {
		name                string
		failures            []lanes.Kind // of lane a
		isBuild, onlyLimits bool
		expectedAttempts    string
		expectedText        string
	}{
		{name: "success", expectedAttempts: "a", expectedText: "answer from a"},
		{name: "transient failure", failures: []lanes.Kind{lanes.Failed}, expectedAttempts: "a a", expectedText: "answer from a"},
		{name: "retries exhausted", failures: []lanes.Kind{lanes.Failed, lanes.Failed}, expectedAttempts: "a a b", expectedText: "answer from b"},
		{name: "build is not retried", failures: []lanes.Kind{lanes.Failed}, isBuild: true, expectedAttempts: "a b", expectedText: "answer from b"},
		{name: "timeout is not retried", failures: []lanes.Kind{lanes.Timeout}, expectedAttempts: "a b", expectedText: "answer from b"},
		{name: "interruption", failures: []lanes.Kind{lanes.Interrupted}, expectedAttempts: "a"},
		{name: "only_limits on a timeout", failures: []lanes.Kind{lanes.Timeout}, onlyLimits: true, expectedAttempts: "a"},
		{name: "only_limits on a limit", failures: []lanes.Kind{lanes.Limit}, onlyLimits: true, expectedAttempts: "a b", expectedText: "answer from b"},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := newFixture(t, "a/x", "b/y")
			f.queueFailures("a", test.failures...)
			request := newRequest("a", "b")
			request.OnlyLimits = test.onlyLimits
			reply := f.call(request, test.isBuild)
			assertEqual(t, strings.Join(f.keys, " "), test.expectedAttempts)
			assertEqual(t, len(reply.Attempts), len(f.keys))
			assertEqual(t, reply.Text, test.expectedText)
			assertEqual(t, reply.Failure != nil, test.expectedText == "")
		})
	}
}

func TestCall_RequestsOneSchemaCorrection(t *testing.T) {
	f := newFixture(t, "a/x")
	request := newRequest("a")
	request.Schema = `{"type":"object","required":["count"]}`
	f.results["a"] = []lanes.Result{{Text: "prose"}, {Text: `{"count":1}`}}
	assertEqual(t, f.call(request, false).Data, `{"count":1}`)
	assertEqual(t, f.call(request, false).Failure.Kind, string(lanes.Schema))
	assertEqual(t, len(f.calls), 4)
}

func TestCall_ToleratesRateLimitOnlyWithoutFallback(t *testing.T) {
	f := newFixture(t, "a/x", "b/y")
	f.queueFailures("a", lanes.Timeout)
	f.ask("a", "b")
	assertEqual(t, f.calls[0].RateLimitTimeout, 0)
	assertEqual(t, f.calls[1].RateLimitTimeout, 15*time.Second)
	assertEqual(t, f.calls[1].IdleTimeout, 2*f.calls[0].IdleTimeout)
}

func TestCall_DailyLimitIsFatalOnlyWithoutFallback(t *testing.T) {
	f := newFixture(t, "a/x", "b/y")
	f.startErrors = map[string]error{"a": DailyLimitError{Err: errors.New("daily limit")}}
	assertEqual(t, f.ask("a", "b").Lane.Key, "b")
	_, err := f.router.Call(t.Context(), newRequest("a"), false, f)
	assertErrorContains(t, err, "daily limit")
}

func TestCall_WaitsForEarliestReset(t *testing.T) {
	f := newFixture(t, "a/x", "b/y")
	f.router.WaitForLimits = true
	reset := time.Now().Add(time.Hour)
	f.results["a"] = []lanes.Result{{Failure: &lanes.Failure{Kind: lanes.Limit, ResetAt: reset.Add(time.Hour)}}}
	f.results["b"] = []lanes.Result{{Failure: &lanes.Failure{Kind: lanes.Limit, ResetAt: reset}}}
	f.onWait = func(until time.Time) {
		assertEqual(t, until.Unix(), reset.Unix())
		requireNoError(t, f.router.Store.ClearCooldown("b"))
	}
	assertEqual(t, f.ask("a", "b").Text, "answer from b")
	assertEqual(t, f.keys, []string{"a", "b", "b"})
}

func TestCall_PrependsTersePreamble(t *testing.T) {
	for level, preamble := range map[string]string{
		"off":   "",
		"lite":  "Think as much as you need, then answer briefly, with no filler. Keep code and numbers exact.\n\n",
		"full":  "Think as much as you need, then answer in as few words as will do; fragments are fine. Keep code and numbers exact.\n\n",
		"ultra": "Think as much as you need, then answer in keywords only. Keep code and numbers exact.\n\n",
	} {
		f := newFixture(t, "a/x")
		f.router.Settings.Terse.Value = level
		f.ask("a")
		assertEqual(t, f.calls[0].Prompt, preamble+"question")
	}
}

func TestCall_RejectsInvalidRequestBeforeAnyAttempt(t *testing.T) {
	f := newFixture(t, "a/x")
	for expected, request := range map[string]effect.Call{
		"prompt is empty":     {Prompt: " ", UsePool: true},
		"did you mean medium": {Prompt: "question", UsePool: true, Effort: "medum"},
		"JSON Schema":         {Prompt: "question", UsePool: true, Schema: `{"type":5}`},
		`"--flag"`:            {Prompt: "question", UsePool: true, Model: "--flag"},
		`lane "unknown"`:      newRequest("unknown"),
	} {
		_, err := f.router.Call(t.Context(), request, false, f)
		assertErrorContains(t, err, expected)
	}
	assertEqual(t, len(f.calls), 0)
}
