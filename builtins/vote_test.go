package builtins

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"cli-bridge/builtins/effect"
)

// evaluate returns the JSON of an expression that has no effects.
func evaluate(t *testing.T, format string, args ...any) string {
	t.Helper()
	source := "def main():\n    return " + fmt.Sprintf(format, args...)
	program := effect.Program{Main: "test.star", Sources: map[string]string{"test.star": source}}
	execution := Execute(ExecutionRequest{Program: program, Limits: Limits{Steps: 1e6}}, nil)
	if execution.Error != "" {
		t.Fatal(execution.Error)
	}
	return execution.JSON
}

func formatLiteral[T any](value T) string {
	encoded, _ := json.Marshal(value)
	return fmt.Sprintf("json.decode(%q)", encoded)
}

// The outcome is inconclusive if and only if the abstainers could have changed it.
func TestVote_OutcomeIsIndependentOfAbstentions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	yes, no := new("yes"), new("no")
	for range 300 {
		ballots := make([]*string, 1+random.IntN(7))
		for i := range ballots {
			ballots[i] = []*string{yes, no, new("other"), nil}[random.IntN(4)]
		}
		outcome := func(abstainersVote *string) string {
			cast := slices.Clone(ballots)
			random.Shuffle(len(cast), func(i, j int) { cast[i], cast[j] = cast[j], cast[i] })
			for i := range cast {
				if cast[i] == nil {
					cast[i] = abstainersVote
				}
			}
			return evaluate(t, `vote(%s).outcome("yes")`, formatLiteral(cast))
		}
		expected := `"inconclusive"`
		if best := outcome(yes); best == outcome(no) {
			expected = best
		}
		if actual := outcome(nil); actual != expected {
			t.Fatalf("outcome of %s = %s, expected %s", formatLiteral(ballots), actual, expected)
		}
	}
}

func TestRank_IgnoresBallotOrderAndElectsUnanimousChoice(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 1))
	for range 200 {
		ballots := make([][]int, 1+random.IntN(5))
		for i := range ballots {
			ballots[i] = random.Perm(4)
		}
		ranked := evaluate(t, "[(r.winner, r.order) for r in [rank(%s)]]", formatLiteral(ballots))
		random.Shuffle(len(ballots), func(i, j int) { ballots[i], ballots[j] = ballots[j], ballots[i] })
		if again := evaluate(t, "[(r.winner, r.order) for r in [rank(%s + [None, [1, 1]])]]", formatLiteral(ballots)); again != ranked {
			t.Fatalf("%v ranks as %s and as %s", ballots, ranked, again)
		}
		for i := range ballots {
			ballots[i] = append([]int{9}, ballots[i]...)
		}
		if winner := evaluate(t, "rank(%s).winner", formatLiteral(ballots)); winner != "9" {
			t.Fatalf("the winner of %v is %s", ballots, winner)
		}
	}
}
