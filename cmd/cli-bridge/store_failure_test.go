package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// zeroRootPage overwrites the first page of a table or an index with zeros.
func (env *testEnv) zeroRootPage(name string) {
	const pageSize = 4096
	var page int64
	db := env.openStore()
	requireNoError(env, db.QueryRow("SELECT rootpage FROM sqlite_schema WHERE name = ?", name).Scan(&page))
	requireNoError(env, db.Close())
	content := []byte(env.readFile(databasePath))
	clear(content[(page-1)*pageSize:][:pageSize])
	env.writeFile(databasePath, string(content))
}

func TestRepair_RecoversCorruptDatabase(t *testing.T) {
	t.Parallel()
	for name, corrupt := range map[string]func(*testEnv){
		"runs":   func(env *testEnv) { env.zeroRootPage("runs") },
		"header": func(env *testEnv) { env.writeFile(databasePath, "0123456789"+env.readFile(databasePath)[10:]) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := newTestEnv(t)
			env.writeWorkflow("four", "def main():\n    return ' '.join([ask(str(n), lane = 'a').text for n in range(4)])\n")
			id := requireMatch(t, env.runCommand(5, "four", "--max-calls", "3"), runIDPattern)
			assertMatches(t, env.runCommand(0, "runs", "repair"), "intact")
			assertMatches(t, env.runCommand(0, "doctor"), "Journal mode: wal\n")
			corrupt(env)

			advice := []string{`database is corrupt: .*state\.db`, "run: cli-bridge runs repair", "!" + diskFullAdvice}
			for _, args := range [][]string{
				{"doctor"}, {"ask", "a", "hi"}, {"runs", "list"}, {"runs", "prune"}, {"runs", "show", id}, {"runs", "result", id},
				{"runs", "resume", id}, {"runs", "tail", id}, {"runs", "report", id}, {"runs", "apply", id}, {"runs", "cancel", id},
			} {
				assertMatches(t, env.runCommand(1, args...), advice...)
			}
			client := env.connectClient("test", nil)
			assertMatches(t, client.callTool("jobs_list", `{}`), advice...)
			assertMatches(t, client.callTool("runs_repair", `{}`), "^ERROR ", "only on the command line")

			backup := requireMatch(t, env.runCommand(0, "runs", "repair"), `kept as (\S+)`)
			if _, err := os.Stat(backup); err != nil || filepath.Dir(backup) != filepath.Dir(env.resolvePath(databasePath)) {
				t.Errorf("backup %s is not in the database's directory (%v)", backup, err)
			}
			env.runCommand(0, "doctor")
			assertMatches(t, client.callTool("jobs_list", `{}`), id+" +four +paused")
			assertMatches(t, env.runCommand(0, "runs", "resume", id, "--max-calls", "4", "--json"), `"result":"0 1 2 3"`, `"calls":1,"replayed":3`)
		})
	}
}

func TestDoctor_DetectsCorruptionInUnreadTable(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.runCommand(0, "ask", "a", "hi")
	env.zeroRootPage("ballots")
	env.runCommand(0, "runs", "list")
	assertMatches(t, env.runCommand(1, "doctor"), "✓ a", "cli-bridge runs repair")
	assertMatches(t, env.runCommand(0, "runs", "repair"), "Lost, by table:\n- ballots: any rows on its corrupt pages")
}

func TestRun_StopsWhenStoreIsFull(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.writeWorkflow("long", "def main():\n    return len([ask('%d' % n + 'x' * 20000, lane = 'a').text for n in range(40)])\n")
	env.runCommand(0, "ask", "b", "makes the store")

	// A file size limit makes writes fail like a full disk.
	cmd := env.newCommand("long", "--json")
	cmd.Path, cmd.Args = env.resolvePath("bin/sh"), append([]string{"sh", "-c", `trap '' XFSZ; ulimit -f 1200; exec "$@"`, "sh"}, cmd.Args...)
	output, _ := cmd.CombinedOutput()
	assertMatches(t, string(output), `"status":"failed"`, "cannot write to the state directory", diskFullAdvice, "To continue: ")
	var callCount int
	_, err := fmt.Sscan(requireMatch(t, string(output), `"calls":(\d+)`), &callCount)
	requireNoError(t, err)

	resumed := env.runCommand(0, "runs", "resume", requireMatch(t, string(output), runIDPattern), "--json")
	assertMatches(t, resumed, `"result":40`, fmt.Sprintf(`"replayed":(%d|%d),`, callCount, callCount-1))
	if callCount < 2 || callCount > 30 || pathExists(env.resolvePath("log/a.42")) {
		t.Errorf("the run stopped after %d calls; expected 2 to 30, and a resume that repeats only the unrecorded call", callCount)
	}
}
