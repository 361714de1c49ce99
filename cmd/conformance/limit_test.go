package conformance

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cli-bridge/lanes/lanetest"
)

var (
	tooManyRequests = lanetest.Status(http.StatusTooManyRequests)
	overloaded      = lanetest.Fail(529, "overloaded_error", "Overloaded")
)

// newFailoverEnv returns a user whose claude gets refusal, and whose gpt answers.
func newFailoverEnv(t testing.TB, refusal lanetest.Turn) *testEnv {
	env := newTestEnv(t, subjects[slices.IndexFunc(subjects, func(s subject) bool { return s.key == "claude" })])
	env.Setenv("CLI_BRIDGE_LIMIT_PATIENCE_S", "3600") // which must not count while gpt can take over
	// Only the first request is refused, so a bridge that waits for a second signal gets none.
	var refused atomic.Bool
	env.setScript(func(lanetest.Request) lanetest.Turn {
		if refused.Swap(true) {
			return lanetest.Hang()
		}
		return refusal
	})
	env.Add("codex", lanetest.NewModel(t, lanetest.Steps(lanetest.Say("from gpt"))))
	return env
}

func (env *testEnv) assertFailover(attempts ...string) {
	env.Helper()
	r := env.runScript(`return [summarize(ask(prompt, lane = ["claude", "gpt"], timeout_s = 60))]`, "hi")[0]
	env.requireAnswer(r, "from gpt")
	if r.Lane != "gpt" || !slices.Equal(r.Attempts, attempts) {
		env.Errorf("%s answered after the attempts %q, expected gpt after %q", r.Lane, r.Attempts, attempts)
	}
}

func TestFailover_ClaudeToGPT(t *testing.T) {
	t.Parallel()
	if !lanetest.Isolate(t, "claude", "codex") {
		return
	}
	for _, refusal := range []lanetest.Turn{tooManyRequests, overloaded} {
		env := newFailoverEnv(t, refusal)
		env.assertFailover("claude: limit", "gpt: ok")
		env.assertFailover("gpt: ok") // the next command skips claude, which is in cooldown
		env.assertNoProcesses()
	}
}

// isolateBenchmark runs a benchmark in an isolated child process, and skips it in the parent.
func isolateBenchmark(b *testing.B) {
	if !lanetest.Isolate(b, "claude", "codex") {
		b.SkipNow()
	}
}

// BenchmarkFailover times the whole command, in a new home each time, until it
// exits with gpt's answer.
func BenchmarkFailover(b *testing.B) {
	isolateBenchmark(b)
	for name, refusal := range map[string]lanetest.Turn{"claude-gpt": tooManyRequests, "claude-529-gpt": overloaded} {
		b.Run(name, func(b *testing.B) {
			var slowest time.Duration
			for b.Loop() {
				b.StopTimer()
				env := newFailoverEnv(b, refusal)
				b.StartTimer()
				started := time.Now()
				env.assertFailover("claude: limit", "gpt: ok")
				slowest = max(slowest, time.Since(started))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s-mean")
			b.ReportMetric(slowest.Seconds(), "s-slowest")
		})
	}
}

// maxUnaidedDuration limits the wait for a CLI that runs its own retries.
const maxUnaidedDuration = 4 * time.Minute

// BenchmarkLeave times a command whose only lane gets 429: as the bridge runs it
// when it has another lane to try, and with the CLI's own retries.
// It also times that one call on a warm process.
func BenchmarkLeave(b *testing.B) {
	isolateBenchmark(b)
	installed := slices.DeleteFunc(slices.Clone(subjects), func(s subject) bool { return !s.isInstalled() })
	alone := map[string]func() (time.Duration, error){}
	for _, lane := range installed {
		alone[lane.key] = startUnaidedCall(b, lane)
	}
	for _, lane := range installed {
		b.Run(lane.key, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				env := newRateLimitedEnv(b, lane)
				b.StartTimer()
				env.requireFailure(env.ask("hi", shortTimeout), "limit", "")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s-to-leave")
			if env := newRateLimitedEnv(b, lane); env.spec().Warm != "" {
				env.enableWarm()
				r := env.ask("hi", shortTimeout)
				env.requireFailure(r, "limit", "")
				b.ReportMetric(r.Seconds, "s-warm")
			}
			switch took, err := alone[lane.key](); {
			case err != nil:
				b.Fatal(err)
			case took < maxUnaidedDuration:
				b.ReportMetric(took.Seconds(), "s-alone")
			default:
				b.ReportMetric(maxUnaidedDuration.Seconds(), "s-alone-is-over")
			}
		})
	}
}

// newRateLimitedEnv returns a user whose CLI gets 429 from now on. It has answered
// once, since its first start in a home is slower.
func newRateLimitedEnv(b *testing.B, lane subject) *testEnv {
	env := newTestEnv(b, lane)
	env.requireAnswer(env.ask("hi", ""), "hello")
	env.setTurns(tooManyRequests)
	return env
}

// startUnaidedCall starts a call that the bridge will not abort, and returns a wait
// for its length. It returns once the CLI is refused, and so has begun to idle:
// the waits overlap, but no CLI's start is slowed by another's.
func startUnaidedCall(b *testing.B, lane subject) (wait func() (time.Duration, error)) {
	env := newRateLimitedEnv(b, lane)
	env.Setenv("CLI_BRIDGE_LIMIT_PATIENCE_S", "3600")
	env.configure(lane.ownRetries)
	cmd := env.newScriptCommand(env.formatAsk(fmt.Sprint("timeout_s = ", maxUnaidedDuration.Seconds())), "hi")
	wait = sync.OnceValues(func() (time.Duration, error) {
		started := time.Now()
		replies, _, err := runAndDecode(cmd)
		if err == nil && replies[0].Kind != "limit" && replies[0].Kind != "timeout" {
			err = fmt.Errorf("left alone, the reply is %+v, expected a limit or a timeout", replies[0])
		}
		return time.Since(started), err
	})
	before := len(env.listRequests())
	var running sync.WaitGroup
	running.Go(func() { _, _ = wait() })
	b.Cleanup(running.Wait)
	if !waitUntil(func() bool { return len(env.listRequests()) > before }) {
		b.Fatalf("%s never asked the model", lane.key)
	}
	return wait
}
