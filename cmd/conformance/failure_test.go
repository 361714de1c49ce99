package conformance

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"cli-bridge/lanes/lanetest"
)

// shortTimeout is shorter than the retries of most CLIs.
const shortTimeout = "timeout_s = 45"

func newFailureCheck(turn lanetest.Turn, kind string) func(*testEnv, bool) {
	return func(env *testEnv, _ bool) {
		env.setTurns(turn)
		env.expectsColdStart = kind == "auth" // a new process must confirm a login failure
		env.requireFailure(env.ask("hi", shortTimeout), kind, "")
	}
}

// checkEmptyAnswer allows for gemini and qwen, which repeat the request a few times without reporting why.
func checkEmptyAnswer(env *testEnv, _ bool) {
	env.setTurns(lanetest.Silence())
	env.requireFailure(env.ask("hi", "timeout_s = 120"), "empty", "")
}

func checkPlanLimit(env *testEnv, _ bool) {
	const wait = 3 * time.Hour
	env.setTurns(lanetest.PlanLimit(time.Now().Add(wait)))
	r := env.ask("hi", shortTimeout)
	env.requireFailure(r, "limit", "")
	if off := wait - time.Duration(r.RetryAfterS)*time.Second; env.lane.statesReset && off.Abs() > 3*time.Minute {
		env.Errorf("retry_after_s = %v after %q, expected %v", r.RetryAfterS, r.Message, wait.Seconds())
	}
}

func checkMissingLogin(env *testEnv, _ bool) {
	env.lane.logOut(env)
	env.expectsColdStart = true
	env.requireFailure(env.ask("hi", shortTimeout), "auth", env.spec().LoginHint)
}

func checkTimeout(env *testEnv, _ bool) {
	env.setTurns(lanetest.Hang())
	// A timeout during the CLI's startup does not test a pending request.
	for seconds := 4; len(env.listRequests()) == 0 && seconds < 120; seconds *= 2 {
		env.requireFailure(env.ask("hi", fmt.Sprint("timeout_s = ", seconds)), "timeout", "timed out")
		env.assertNoProcesses()
	}
	env.getLastRequest()
}

func checkCancel(env *testEnv, _ bool) {
	if env.warm {
		checkWarmCancel(env)
		return
	}
	env.setTurns(lanetest.Shell("setsid tail -f app.txt >/dev/null 2>&1 & tail -f sub/more.txt"), lanetest.Hang())
	env.interrupt(env.newScriptCommand(buildOnce, "hi"), func() bool {
		running := env.listProcesses()
		return slices.Contains(running, "tail -f app.txt") && slices.Contains(running, "tail -f sub/more.txt")
	})
}

// interrupt sends a command SIGINT once isRunning returns true.
func (env *testEnv) interrupt(cmd *exec.Cmd, isRunning func() bool) {
	if err := cmd.Start(); err != nil {
		env.Fatal(err)
	}
	if !waitUntil(isRunning) {
		env.Errorf("the call did not start; running: %.80q", env.listProcesses())
	}
	_ = cmd.Process.Signal(os.Interrupt)
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
		env.Errorf("cli-bridge ended with %v, expected 130", err)
	}
	env.assertNoProcesses()
}
