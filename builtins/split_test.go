package builtins

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

func generatePatch(random *rand.Rand) string {
	var patch strings.Builder
	patch.WriteString("diff --git a/f b/f\n--- a/f\n+++ b/f\n")
	oldLine, newLine := 1, 1
	for range 1 + random.IntN(4) {
		ops := []string{" ", "+"}
		for range random.IntN(40) {
			ops = append(ops, []string{" ", "+", "-"}[random.IntN(3)])
		}
		all := strings.Join(ops, "")
		oldCount, newCount := len(ops)-strings.Count(all, "+"), len(ops)-strings.Count(all, "-")
		fmt.Fprintf(&patch, "@@ -%d,%d +%d,%d @@\n", oldLine, oldCount, newLine, newCount)
		for _, op := range ops {
			fmt.Fprintln(&patch, op+strings.Repeat("x", random.IntN(30)))
		}
		oldLine, newLine = oldLine+oldCount+10, newLine+newCount+10
	}
	return patch.String()
}

// parseChangedLines returns a patch's one file, and each changed line with its number.
func parseChangedLines(t *testing.T, patch string) (file *gitdiff.File, lines []string) {
	files, _, err := gitdiff.Parse(strings.NewReader(patch))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, patch)
	}
	for _, hunk := range files[0].TextFragments {
		number := map[gitdiff.LineOp]int64{gitdiff.OpDelete: hunk.OldPosition, gitdiff.OpAdd: hunk.NewPosition}
		for _, line := range hunk.Lines {
			if line.Op != gitdiff.OpContext {
				lines = append(lines, fmt.Sprint(number[line.Op], line))
			}
			for op := range number {
				if line.Op == op || line.Op == gitdiff.OpContext {
					number[op]++
				}
			}
		}
	}
	return files[0], lines
}

func TestSplitFile_PreservesChangedLinesAndNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 1))
	for range 300 {
		patch, limit := generatePatch(random), 200+random.IntN(800)
		file, expected := parseChangedLines(t, patch)
		var actual []string
		for _, part := range splitFile(file, limit) {
			_, lines := parseChangedLines(t, part)
			actual = append(actual, lines...)
			if len(part) > limit {
				t.Fatalf("a part has %d bytes, more than %d", len(part), limit)
			}
		}
		if !slices.Equal(actual, expected) {
			t.Fatalf("split at %d into %q:\n%s", limit, actual, patch)
		}
	}
}
