package main

import (
	"bufio"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"cli-bridge/builtins/effect"
)

// plannedRun is a testEnv that tracks one run of a plan across its executions.
type plannedRun struct {
	*testEnv
	plan             plan
	db               *sql.DB
	id               string
	round            int
	logDir           string   // contains the prompts of the latest execution
	journaledAnswers []string // in the journal when the latest execution started
}

func newPlanEnv(t *testing.T) *testEnv {
	env := newTestEnv(t, planLaneVars...)
	env.writeWorkflow("plan", planScript)
	env.writeFile("repo/readme", "a project\n")
	return env
}

// prepareExecution starts a new round, and returns the command that starts or resumes the run.
func (r *plannedRun) prepareExecution() *exec.Cmd {
	cmd := r.newCommand("plan", toJSON(r.plan), "--json", "--max-calls", "100000")
	r.round++
	if r.id != "" {
		cmd = r.newCommand("runs", "resume", r.id, "--json")
		r.journaledAnswers = r.loadJournaledAnswers()
	}
	r.logDir = r.TempDir()
	cmd.Env = append(cmd.Environ(), fmt.Sprint("ROUND=", r.round), "LOG="+r.logDir)
	return cmd
}

func (r *plannedRun) loadJournaledAnswers() (answers []string) {
	rows, err := r.db.Query("SELECT record FROM effects WHERE run_id = ? AND kind IN ('ask', 'build') AND replayable", r.id)
	requireNoError(r, err)
	defer rows.Close()
	for rows.Next() {
		var encoded []byte
		var record struct{ Result effect.Result }
		requireNoError(r, rows.Scan(&encoded))
		requireNoError(r, effect.Unmarshal(encoded, &record))
		answers = append(answers, record.Result.Reply.Text)
	}
	requireNoError(r, rows.Err())
	return answers
}

// verifyNoRepeatedCalls checks that the latest execution repeated no journaled call, and
// returns every answer that it could have received.
func (r *plannedRun) verifyNoRepeatedCalls() map[string]bool {
	answers, sent := map[string]bool{}, map[string]int{}
	for _, answer := range r.journaledAnswers {
		answers[answer] = true
		sent[extractPrompt(answer)]++
	}
	files, _ := filepath.Glob(filepath.Join(r.logDir, "a.*"))
	for _, file := range files {
		text, _ := os.ReadFile(file)
		prompt := string(text[strings.LastIndexByte(string(text), '\n')+1:])
		answers[fmt.Sprint(prompt, "#", r.round, filepath.Ext(file))] = true
		sent[prompt]++
		if prompt != "" && sent[prompt] > r.plan.countMaxSends(prompt) {
			r.Errorf("round %d repeated the prompt %q, although the journal contained %q", r.round, prompt, r.journaledAnswers)
		}
	}
	return answers
}

// runToCompletion executes the run to its end, validates its result, and returns its JSON report.
func (r *plannedRun) runToCompletion() string {
	output, err := r.prepareExecution().Output()
	if err != nil {
		r.Fatalf("round %d of %s: %v\n%s", r.round, toJSON(r.plan), err, output)
	}
	if err := r.plan.validateReport(string(output), r.verifyNoRepeatedCalls()); err != nil {
		r.Fatalf("round %d has an impossible result: %v\n%s", r.round, err, output)
	}
	return string(output)
}

// A crash leaves a prefix of the journal, so the test restores and resumes each prefix.
func TestResume_FromEveryJournalPrefix(t *testing.T) {
	for seed := range uint64(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r := &plannedRun{testEnv: newPlanEnv(t), plan: generatePlan(rand.New(rand.NewPCG(seed, 1)), 2)}
			originalReport := r.runToCompletion()
			r.id, r.db = requireMatch(t, originalReport, runIDPattern), r.openStore()
			var effectCount int
			_, err := r.db.Exec("CREATE TABLE all_effects AS SELECT * FROM effects")
			requireNoError(t, err)
			requireNoError(t, r.db.QueryRow("SELECT count(*) FROM all_effects").Scan(&effectCount))
			for prefixLength := range effectCount + 1 {
				_, err := r.db.Exec("DELETE FROM effects; INSERT INTO effects SELECT * FROM all_effects ORDER BY id LIMIT ?", prefixLength)
				requireNoError(t, err)
				resumed := r.runToCompletion()
				// With the complete journal, each race has its original winner and no loser starts.
				const result = `"result":(.*),"error"`
				if prefixLength == effectCount && !strings.Contains(toJSON(r.plan), "fail") {
					assertMatches(t, resumed, `"calls":0`, regexp.QuoteMeta(requireMatch(t, originalReport, result)))
				}
			}
		})
	}
}

// killAfter executes the run and kills it after lineCount lines of progress. It reports
// whether the process was still running at that point.
func (r *plannedRun) killAfter(lineCount int) bool {
	cmd := r.prepareExecution()
	var report strings.Builder
	cmd.Stdout = &report
	progress, err := cmd.StderrPipe()
	requireNoError(r, err)
	requireNoError(r, cmd.Start())
	for lines := bufio.NewScanner(progress); lineCount > 0 && lines.Scan(); lineCount-- {
		if r.id == "" {
			r.id = requireMatch(r, lines.Text(), runIDPattern)
		}
	}
	_ = cmd.Process.Kill()
	if err := cmd.Wait(); cmd.ProcessState.Exited() && err != nil {
		r.Fatalf("round %d of %s: %v\n%s", r.round, toJSON(r.plan), err, &report)
	}
	r.verifyNoRepeatedCalls()
	return !cmd.ProcessState.Exited()
}

func TestResume_AfterKillsInSharedStore(t *testing.T) {
	t.Parallel()
	shared := newPlanEnv(t)
	db := shared.openStore()
	kills := make(chan int)
	for seed := range uint64(8) {
		go func() { // not t.Parallel, which limits concurrency to the number of cores
			count := 0
			defer func() { kills <- count }()
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				random := rand.New(rand.NewPCG(seed, 2))
				r := &plannedRun{testEnv: &testEnv{t, shared.dir, shared.vars}, db: db}
				r.plan = plan{Kind: "sequence", Steps: []plan{generatePlan(random, 2), generatePlan(random, 2)}}
				for count < 5 && r.killAfter(1+random.IntN(8)) {
					count++
				}
				r.runToCompletion()
			})
		}()
	}
	total := 0
	for range 8 {
		total += <-kills
	}
	var integrity string
	requireNoError(t, db.QueryRow("PRAGMA integrity_check").Scan(&integrity))
	if integrity != "ok" || total < 8 {
		t.Errorf("after %d kills, integrity_check = %s; expected at least 8 kills and ok", total, integrity)
	}
}
