package conversation

import (
	"slices"
	"strings"
	"testing"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/store"
)

var resumableLane = &lanes.Lane{Spec: lanes.Spec{Key: "gpt", Resume: []string{"--resume"}}}

func newTurn(laneKey, prompt string) journal.Turn {
	return journal.Turn{UID: prompt, Lane: effect.Lane{Key: laneKey}, Prompt: prompt, Answer: "answer", Session: lanes.Session{ID: "session"}}
}

func TestContinuation_ResumesOnlyOwnSession(t *testing.T) {
	t.Parallel()
	for laneKey, expectedSession := range map[string]string{"gpt": "session", "claude": ""} {
		call := lanes.Call{Prompt: "next"}
		Continuation{Turns: []journal.Turn{newTurn(laneKey, "first")}}.Apply(resumableLane, &call)
		if hasTranscript := strings.Contains(call.Prompt, "first"); call.Session.ID != expectedSession || hasTranscript != (expectedSession == "") {
			t.Errorf("after a turn by %s: session = %q, prompt = %q", laneKey, call.Session.ID, call.Prompt)
		}
	}
}

func TestContinuation_KeepsFirstAndLastTurnOverLimit(t *testing.T) {
	t.Parallel()
	var turns []journal.Turn
	for _, prompt := range []string{"turn1", "turn2", "turn3", "turn4"} {
		turns = append(turns, newTurn("claude", prompt))
	}
	transcript := Continuation{Turns: turns, MaxChars: 1}.formatTranscript("gpt")
	for prompt, expectedCount := range map[string]int{"turn1": 1, "turn2": 0, "turn3": 0, "turn4": 1, "left out": 1} {
		if actual := strings.Count(transcript, prompt); actual != expectedCount {
			t.Errorf("%q occurs %d times, expected %d, in:\n%s", prompt, actual, expectedCount, transcript)
		}
	}
}

func TestListTurns_ExcludesTurnsOfEarlierExecutions(t *testing.T) {
	t.Parallel()
	s, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for _, runID := range []string{"earlier run", "this run"} {
		if err := NewSet(s, runID, false).AddTurn("id", newTurn("gpt", runID)); err != nil {
			t.Fatal(err)
		}
	}
	turns, err := NewSet(s, "this run", false).ListTurns("id")
	var prompts []string
	for _, turn := range turns {
		prompts = append(prompts, turn.Prompt)
	}
	if err != nil || !slices.Equal(prompts, []string{"earlier run"}) {
		t.Fatalf("prompts = %q, %v", prompts, err)
	}
	if turns[0].Session.ID != "" {
		t.Error("the last turn has its session, although the store contains a later turn")
	}
}
