package schema

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"cli-bridge/lanes/output"
)

type ballot struct{ Reason, Verdict string }

// answerGenerator generates answers whose expected result is known.
type answerGenerator struct{ *rand.Rand }

func (g answerGenerator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g answerGenerator) newBallot() ballot {
	reason := g.pick("fine", "it strips </think> tags", "x</think>y", "see ```", `not {"verdict": "approve"}`, "a,}", "// no", "<think>")
	return ballot{fmt.Sprint(reason, g.Uint32()), g.pick("approve", "reject")}
}

// formatValue encodes b with unambiguous typos, bare or in a code fence.
func (g answerGenerator) formatValue(b ballot) string {
	verdict := g.pick(b.Verdict, strings.ToUpper(b.Verdict))
	value := fmt.Sprintf(`{"reason": %q,%s"verdict": %q%s}`, b.Reason, g.pick(" ", "\n"), verdict, g.pick("", ",", "\n"))
	return fmt.Sprintf(g.pick("%s", "%s\n", "```json\n%s\n```", "```\n%s\n```"), value)
}

func (g answerGenerator) newProse() string {
	return g.pick("I reject this.", "An approval would be", "Ne pas fusionner :", "不要合并", "// no", "/* never */", "> quoted", "(if clean)",
		"It prints `</think>`", "The tag </think> precedes", "[1]", "{}", "null", "no")
}

// newThinking returns a reasoning block with a draft, which must never be extracted.
func (g answerGenerator) newThinking() string {
	draft := fmt.Sprintf(`Perhaps {"reason": "draft", "verdict": %q}`, g.pick("approve", "reject"))
	return fmt.Sprintf(g.pick("<think>%s</think>", "\n<thinking>\n%s\n</thinking>\n\n", "%s\n</think>\n", "%s</think>", "[THINK]%s[/THINK]"), draft)
}

// newAnswer returns an answer and its expected result, which is nil if Extract must fail.
func (g answerGenerator) newAnswer() (answer string, result *ballot) {
	b := g.newBallot()
	value, gap := g.formatValue(b), g.pick(" ", "\n", "\n\n")
	switch g.IntN(8) {
	case 0:
		return value, &b
	case 1:
		return g.newThinking() + value, &b
	case 2:
		return g.pick("", g.newThinking()) + g.newProse() + gap + value, nil
	case 3:
		return g.pick("", g.newThinking()) + value + gap + g.newProse(), nil
	case 4:
		return value + gap + g.formatValue(g.newBallot()), nil
	case 5:
		return g.pick("", g.newThinking()) + value[:g.IntN(strings.LastIndex(value, "}"))], nil
	case 6:
		return "<think>" + gap + value, nil
	}
	return g.newThinking() + g.newProse(), nil
}

func TestExtract_YieldsOnlyTheResultOfTheAnswer(t *testing.T) {
	s := mustCompile(t, verdict)
	for seed := range uint64(5000) {
		answer, expected := answerGenerator{rand.New(rand.NewPCG(seed, 0))}.newAnswer()
		extracted, err := s.Extract(output.StripThinking(answer, ""))
		var actual ballot
		_ = json.Unmarshal([]byte(extracted), &actual)
		if expected == nil && err == nil || expected != nil && actual != *expected {
			t.Fatalf("seed %d: %q returned %q (%v), expected %+v", seed, answer, extracted, err, expected)
		}
	}
}
