package main

import (
	"testing"
)

func TestResume_AlternatesBetweenMCPAndCLI(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.writeWorkflow("four", "def main(word):\n    return ' '.join([ask(word + str(n), lane = 'a').text for n in range(4)])\n")
	client := env.connectClient("test", nil)
	paused := client.callTool("four", `{"word": "w", "max_calls": 1}`)
	id := requireMatch(t, paused, runIDPattern)
	assertMatches(t, paused, `^ERROR \[paused\]`, `job_resume\(job_id="`+id+`", max_calls=2\)`)
	env.runCommand(5, "runs", "resume", id, "--max-calls", "2")
	assertMatches(t, client.callTool("job_resume", `{"job_id": "`+id+`", "max_calls": 3}`), `\[paused\]`)
	assertMatches(t, client.callTool("four", `{"resume_id": "`+id+`", "max_calls": 4, "output_format": "json"}`), `"result":"w0 w1 w2 w3"`, `"calls":1,"replayed":3`)
	assertMatches(t, client.callTool("job_status", `{"job_id": "`+id+`"}`), "is done", "4 lane calls")
	assertMatches(t, client.callTool("jobs_list", `{}`), id+` +four +done`)
}

func TestServe_OnlyDetachedRunSurvivesExit(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "CLI_BRIDGE_WAIT_S=0.2", "ASK_a=send_signal asked; wait_signal go; echo late", "ASK_b=[ $n = 2 ] || hang; echo again")
	client := env.connectClient("test", nil)
	detached := requireMatch(t, client.callTool("ask_a", `{"task": "hi", "async": true}`), runIDPattern)
	attached := requireMatch(t, client.callTool("ask_b", `{"task": "hi"}`), runIDPattern)
	env.waitForFile("signals/asked")
	env.waitForFile("signals/pid.b.1")
	requireNoError(t, client.Close())

	env.writeFile("signals/go", "")
	assertMatches(t, env.runCommand(0, "runs", "result", detached), "^late\n")
	assertMatches(t, env.connectClient("test", nil).callTool("job_result", `{"job_id": "`+attached+`"}`), `\[interrupted\]`, `job_resume\(job_id="`+attached+`"\)`)
	assertMatches(t, env.runCommand(0, "runs", "resume", attached), "again")
}

func TestBuildSteer_InterruptsRunningBuild(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "CLI_BRIDGE_TOOLS=all", `BUILD=if [ $n = 1 ]; then echo begun > work.txt; hang; fi; echo ended >> work.txt; echo done`)
	env.writeFile("repo/app.txt", "app\n")
	client := env.connectClient("test", nil)
	if tools := client.listTools(); tools["build"] != nil || tools["ask_build"].Annotations.ReadOnlyHint || !tools["check_status"].Annotations.ReadOnlyHint {
		t.Errorf("expected build to be unlisted, and ReadOnlyHint on check_status but not on ask_build: %s", toJSON(tools))
	}
	started := client.callTool("ask_build", `{"task": "work", "mode": "direct", "async": true, "dod_cmd": ["grep", "ended", "work.txt"]}`)
	job := `{"job_id": "` + requireMatch(t, started, runIDPattern) + `"`
	env.waitForFile("signals/pid.a.1")
	assertMatches(t, client.callTool("build_steer", job+`, "instruction": "End it", "interrupt": true}`), `Queued`)
	assertMatches(t, client.callTool("job_result", job+`}`), `^\[done: approved\]`, `after 2 turns`, `Applied: 1 file`)
	assertMatches(t, env.readFile("log/a.2"), `End it`)
	assertMatches(t, env.readFile("repo/work.txt"), `^begun\nended\n$`)
}
