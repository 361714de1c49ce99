package worktree

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// gitProject has two commits on main, and a branch that forks from the first.
const gitProject = `for name in a b d/e; do write_file $name "1\n2\n3\n4\n5\n6\n7\n8\n"; done; commit_all first
	git checkout -qb side; write_file side side; commit_all side; git checkout -q main
	sed -i.old 4s/.*/four/ a; rm a.old; write_file c 'c\n'; commit_all second`

var (
	gitPaths           = rapid.SampledFrom([]string{"a", "b", "c", "d/e", "new", "d/new"})
	builderGitCommands = rapid.SampledFrom([]string{
		"git reset -q --hard HEAD~1", "git reset -q --hard HEAD~2", "git reset -q HEAD~1", "git revert --no-edit HEAD", "git checkout HEAD~1 -- .",
		"git checkout -qf side", "git stash -qu", "git stash pop", "git clean -qfdx", "git rebase side", "git rebase --onto HEAD~2 HEAD~1", "commit_all",
	})
	userGitCommands = rapid.SampledFrom([]string{"git switch -q side", "git switch -qc feature", "git switch -q main", "commit_all", "git commit -qam more", "git stash -q", "git stash -qu"})
)

// drawScript returns a shell script of git commands, each of which may fail, and of edits. Each edit is
// format applied to a path and a unique line.
func drawScript(t *rapid.T, author string, commands *rapid.Generator[string], format string, minCount int) string {
	var script strings.Builder
	for index := range rapid.IntRange(minCount, 4).Draw(t, author) {
		command := fmt.Sprintf(format, gitPaths.Draw(t, "path"), fmt.Sprint(author, index))
		if commands != nil && rapid.IntRange(0, 2).Draw(t, "is git") > 0 {
			command = commands.Draw(t, "command")
		}
		fmt.Fprintf(&script, "(%s) >/dev/null 2>&1 || true\n", command)
	}
	return script.String()
}

func TestApply_LosesNothingToGitCommands(t *testing.T) {
	seedProperties(t)
	t.Parallel()
	const appendLine, prependLine = "mkdir -p d; echo %[2]s >> %[1]s", "mkdir -p d; touch %[1]s; (echo %[2]s; cat %[1]s) > tmp; mv tmp %[1]s"
	caseCounts := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		for range 2 { // a case is faster than one of TestApply_IsAtomicAtEveryStep
			f := newFixture(t, gitProject+"\n"+drawScript(t, "before", nil, appendLine, 1))
			tree := f.newTree()
			patch := f.runLane(tree, drawScript(t, "builder", builderGitCommands, prependLine, 1))
			f.runShell(f.root, drawScript(t, "during", userGitCommands, appendLine, 0))
			before, isOnMain := listFileContents(t, f.root), f.runShell(f.root, "git branch --show-current") == "main"

			result := f.applyWithOptions(patch, ApplyOptions{Provenance: tree.Provenance()})
			if !result.Done || !isOnMain {
				assertSameContents(t, listFileContents(t, f.root), before)
			}
			after := listFileContents(t, f.root)
			for _, description := range before {
				for line := range strings.Lines(description[strings.Index(description, " ")+1:]) {
					if isUsers := strings.HasPrefix(line, "before") || strings.HasPrefix(line, "during"); isUsers && !after.containsText(line) {
						t.Fatalf("the user's line %q is no longer in the checkout", line)
					}
				}
			}
			switch {
			case result.Discarded != nil:
				caseCounts["discards"]++
			case result.IsForceable:
				caseCounts["other branch"]++
			case result.Done && !maps.Equal(before, after):
				caseCounts["applied"]++
			}
			if result.IsForceable {
				result = f.applyWithOptions(patch, ApplyOptions{Provenance: tree.Provenance(), Force: true})
			}

			recovered := listFileContents(t, f.root)
			if result.Backup != "" {
				maps.Copy(recovered, listFileContents(t, result.Backup))
			}
			maps.DeleteFunc(recovered, func(path, _ string) bool { return before[path] == "" })
			assertSameContents(t, recovered, before)
		}
	})
	if !testing.Short() { // -short runs too few cases to produce every kind
		assertEqual(t, fmt.Sprint("kinds of case in ", caseCounts), len(caseCounts), 3)
	}
}
