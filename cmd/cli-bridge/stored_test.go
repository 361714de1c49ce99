package main

import (
	"flag"
	"path/filepath"
	"testing"
)

// Each archive in testdata/stored is a home directory and a project that a released version
// wrote. Every later version must be able to use them, so an archive is never edited.

var freeze = flag.String("freeze", "", "add testdata/stored/NAME.zip, written by this version")

// frozenRoot replaces, in an archive, the directory in which it was written.
const frozenRoot = "/frozen"

func TestStoredState_RemainsUsable(t *testing.T) {
	t.Parallel()
	archives, _ := filepath.Glob(filepath.Join(repoRoot, "testdata", "stored", "*.zip"))
	if len(archives) == 0 {
		t.Fatal("testdata/stored contains no archive")
	}
	for _, path := range archives {
		t.Run(filepath.Base(path), func(t *testing.T) {
			env := newTestEnv(t, "ASK=echo later", "BUILD=crash")
			env.extractArchive(path)
			readRunID := func(tool string) string { return env.readFile("ids/" + tool) }

			assertMatches(t, env.runCommand(0, "runs", "list"), readRunID("ship")+` .*paused`, readRunID("survey")+` .*paused`, readRunID("build")+` .*done`, readRunID("ask")+` .*done`)
			assertMatches(t, env.runCommand(0, "runs", "result", readRunID("ask")), `answer of a`)
			assertMatches(t, env.runCommand(0, "runs", "tail", readRunID("ship")), `== Building`)
			assertMatches(t, env.runCommand(0, "runs", "report", readRunID("ship"), "-o", "-"), `Mend it`, `answer of b`)
			assertMatches(t, env.runCommand(0, "lane_stats", "--json"), `"lane":"a","total_runs":3`)

			// The project is still trusted, so its script and config apply.
			assertMatches(t, env.runCommand(0, "doctor", "--json"), `"profile":"saver"`, `"model":"pinned"`, "!"+untrustedProjectNotice)
			assertMatches(t, env.runCommand(0, "runs", "resume", readRunID("survey"), "--max-calls", "3", "--json"),
				`"result":\["answer of a","answer of b","later"\]`, `"calls":1,"replayed":2`)

			assertMatches(t, env.runCommand(0, "runs", "show", readRunID("ship")), `Question: Ship it\?`)
			assertMatches(t, env.runCommand(0, "runs", "approve", readRunID("ship"), "--json"), `"outcome":"approved"`, `"calls":0,"replayed":2`)
			assertMatches(t, env.readFile("repo/app.txt"), `^mended\n$`)
			if pathExists(env.resolvePath("signals/tested")) {
				t.Error("the worktree's command ran again")
			}

			env.runCommand(0, "runs", "apply", readRunID("build"))
			assertMatches(t, env.readFile("repo/new.txt"), `^added\n$`)

			env.runCommand(0, "ask", "a", "and now?", "--conversation", "talk")
			assertMatches(t, env.readFile("log/a.1"), `(?s)the first question.*answer of a.*and now\?$`)
		})
	}
}

func TestFreeze_WritesStateArchive(t *testing.T) {
	if *freeze == "" {
		t.Skip("adds an archive; requires -freeze NAME")
	}
	env := newTestEnv(t, "ASK=echo answer of $lane", "BUILD_a=echo mended > app.txt; echo done", "BUILD_c=echo added > new.txt; echo done")
	// keep_days prevents pruning of the runs, however old the archive is.
	env.writeFile("home/.config/cli-bridge/config.json", `{
  // The user's.
  "keep_days": 36500, "profile": "saver", "worktree": {"pool_trees": 0},
}`)
	env.writeFile("repo/app.txt", "broken\n")
	env.writeFile("repo/.cli-bridge/config.json", `{"lanes": {"c": {"model": "pinned"}}}`)
	env.writeFile("repo/.cli-bridge/workflows/ship.star", `meta(writes = True)
def main(task):
    phase("Building")
    tree = worktree()
    tree.build(task, lane = "a")
    tested = tree.exec("grep mended app.txt && touch $SIGNALS/tested")
    review = ask("Review: " + tree.diff().patch + tested.stdout, lane = panel(1, exclude = [tree, "c"]), cwd = tree)
    return {"outcome": "approved" if review.text and approve("Ship it?") and tree.apply() else "rejected"}
`)
	env.writeWorkflow("survey", `def main():
    return [ask("What of it?", lane = key).text for key in ["a", "b", "c"]]
`)
	env.runShell("git init -q -b main --template= && git add -A && git commit -qm first")
	env.runCommand(0, "trust")
	env.recordRun(0, "ask", "a", "the first question", "--conversation", "talk")
	env.recordRun(0, "build", "c", "Add a file")
	env.recordRun(5, "survey", "--max-calls", "2")
	env.recordRun(5, "ship", "Mend it")
	env.writeArchive(*freeze + ".zip")
}
