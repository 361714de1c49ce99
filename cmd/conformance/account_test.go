package conformance

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"cli-bridge/lanes/lanetest"
)

// An accountError is a vendor's response to an account that cannot be used.
type accountError struct {
	turn  lanetest.Turn
	kind  string
	reset time.Duration // that the response states
}

func newAccountError(kind string, status int, errorType, message string) accountError {
	return accountError{turn: lanetest.Fail(status, errorType, message), kind: kind}
}

var emptyBalance = newAccountError("limit", http.StatusPaymentRequired, "payment_required", "Insufficient Balance")

// accountErrors are by lane. Any other lane gets emptyBalance.
var accountErrors = map[string][]accountError{
	"claude": {
		newAccountError("limit", http.StatusBadRequest, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
		newAccountError("auth", http.StatusForbidden, "permission_error", "Claude Code can't use your Claude subscription, usually because your plan has ended"),
	},
	"gpt": {
		{turn: lanetest.PlanLimit(time.Time{}).WithHeader("X-Codex-Rate-Limit-Reached-Type", "workspace_owner_credits_depleted"), kind: "limit"},
		newAccountError("auth", http.StatusTooManyRequests, "usage_not_included", "Usage is not included"),
	},
	"gemini": {{
		turn: lanetest.Fail(http.StatusTooManyRequests, "RESOURCE_EXHAUSTED", "You have exhausted your capacity on this model. Your quota will reset after 4h28m20s."),
		kind: "limit", reset: 4*time.Hour + 28*time.Minute,
	}, newAccountError("limit", http.StatusPaymentRequired, "PAYMENT", "An unknown message")},
	"opencode": {newAccountError("limit", http.StatusUnauthorized, "CreditsError", "Insufficient Balance")},
	"copilot":  {newAccountError("limit", http.StatusPaymentRequired, "quota_exceeded", "You have no quota")},
	"grok": {
		newAccountError("limit", http.StatusPaymentRequired, "payment_required", "Grok Build usage balance exhausted"),
		newAccountError("limit", http.StatusForbidden, "forbidden", "You have run out of credits"),
	},
}

func checkAccountErrors(env *testEnv, _ bool) {
	errors := accountErrors[env.lane.key]
	if errors == nil {
		errors = []accountError{emptyBalance}
	}
	for _, e := range errors {
		env.setTurns(e.turn)
		env.expectsColdStart = e.kind == "auth"
		r := env.ask("hi", shortTimeout)
		env.requireFailure(r, e.kind, "")
		if offset := e.reset - time.Duration(r.RetryAfterS)*time.Second; e.reset != 0 && offset.Abs() > 3*time.Minute {
			env.Errorf("retry_after_s = %v after %q, expected %v", r.RetryAfterS, r.Message, e.reset.Seconds())
		}
		env.runBridge("reset-lane-state", env.lane.key)
	}
}

func (env *testEnv) runBridge(args ...string) string {
	env.Helper()
	out, err := env.Command(env.getBridgePath(), args...).CombinedOutput()
	if err != nil {
		env.Fatalf("cli-bridge %q: %v\n%s", args, err, out)
	}
	return string(out)
}

func checkOneUnauthorizedIsRetried(env *testEnv, _ bool) {
	env.setScript(lanetest.Sequence(lanetest.Status(http.StatusUnauthorized), lanetest.Say("hello")))
	env.requireAnswer(env.ask("hi", ""), "hello")
}

func checkOverageMakesTheLanePaid(env *testEnv, _ bool) {
	const header = "Anthropic-Ratelimit-Unified-"
	env.Setenv(env.lane.getCostVariable(), "limited")
	env.Setenv("CLI_BRIDGE_ALLOW_LANES", env.lane.key)
	env.setTurns(lanetest.Say("hello").WithHeader(header+"Status", "rejected").WithHeader(header+"Overage-Status", "allowed").
		WithHeader(header+"Representative-Claim", "five_hour").WithHeader(header+"Reset", fmt.Sprint(time.Now().Add(3*time.Hour).Unix())))
	env.requireAnswer(env.ask("hi", ""), "hello")
	pooled := env.runScript(`return [summarize(ask(prompt))]`, "hi")[0]
	env.requireFailure(pooled, "limit", "counts as paid")
	if pooled.RetryAfterS < 2*3600 || len(env.listRequests()) != 1 {
		env.Errorf("reply = %+v after %d requests, expected the stated reset and one request", pooled, len(env.listRequests()))
	}
	env.requireAnswer(env.ask("hi", ""), "hello")
}

func checkOtherFamilyCounts(env *testEnv, _ bool) {
	env.Write(".claude/settings.json", `{"model": "glm-4.6"}`)
	replies := env.runScript(env.formatWarmUp("")+`return [summarize(ask(prompt, lane = panel(1, exclude = [author], among = [lane]))) for author in ("zai", "gpt")]`, "hi")
	env.requireFailure(replies[0], "failed", "may not be independent")
	env.requireAnswer(replies[1], "hello")
	if replies[1].Family != "zai" {
		env.Errorf("family = %q, expected zai", replies[1].Family)
	}
}

func checkWithheldKeyIsNamed(env *testEnv, _ bool) {
	env.replaceInFile(".codex/config.toml", `experimental_bearer_token = "dummy"`, `env_key = "ACME_API_KEY"`)
	env.Setenv("ACME_API_KEY", "dummy")
	env.expectsColdStart = true
	env.requireFailure(env.ask("hi", ""), "auth", "add gpt:ACME_API_KEY to the setting pass_env")
	env.Setenv("CLI_BRIDGE_PASS_ENV", "gpt:ACME_API_KEY")
	env.expectsColdStart = false
	env.requireAnswer(env.ask("hi", ""), "hello")
}

func checkLatin1PromptArrives(env *testEnv, _ bool) {
	env.Write("project/menu.txt", "caf\xe9")
	env.requireAnswer(env.runScript(strings.Replace(env.formatAsk(""), "ask(prompt", `ask(fs.read("menu.txt")`, 1), "hi")[0], "hello")
	if actual := env.getLastRequest().Prompt; actual != "café" {
		env.Errorf("the model received %q, expected café", actual)
	}
}

func checkPersonalAccountIsAuth(env *testEnv, _ bool) {
	env.replaceInFile(".gemini/settings.json", "gemini-api-key", "oauth-personal")
	env.Setenv("GOOGLE_GENAI_USE_GCA", "true")
	env.Setenv("GOOGLE_CLOUD_ACCESS_TOKEN", "dummy")
	env.Setenv("CODE_ASSIST_ENDPOINT", env.model.URL)
	if report := env.runBridge("doctor"); !strings.Contains(report, "✗ gemini") || !strings.Contains(report, "API key") {
		env.Errorf("doctor does not show that gemini is out, and what works:\n%s", report)
	}
	env.expectsColdStart = true
	r := env.ask("hi", shortTimeout)
	env.requireFailure(r, "auth", "no longer supported")
	env.requireFailure(r, "auth", "an API key or Vertex AI does")
}

func isLane(keys ...string) func(subject) bool {
	return func(s subject) bool { return slices.Contains(keys, s.key) }
}

// checkStoredKeyIsNotBilled stores an API key in each way that the CLI offers, on a lane whose cost is limited.
func checkStoredKeyIsNotBilled(env *testEnv, _ bool) {
	filesByLane := map[string][]struct{ path, content string }{
		"claude": {
			{".claude/settings.json", `{"apiKeyHelper": "echo dummy"}`},
			{".claude/settings.json", `{"env": {"ANTHROPIC_AUTH_TOKEN": "dummy"}}`},
			{".claude/settings.json", `{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}`},
			{".claude/settings.json", `{"env": {"ANTHROPIC_API_KEY": "dummy"}}`},
		},
		"gpt":    {{".codex/auth.json", `{"OPENAI_API_KEY": "dummy"}`}},
		"gemini": {{".gemini/.env", "GEMINI_API_KEY=dummy\nGOOGLE_GEMINI_BASE_URL=" + env.model.URL}},
	}
	withholdKey(env)
	env.expectsColdStart = true
	for _, file := range filesByLane[env.lane.key] {
		env.Write(file.path, file.content)
		env.requireFailure(env.ask("hi", shortTimeout), "auth", "is billed by use")
	}
	if requestCount := len(env.model.Requests()); requestCount != 0 {
		env.Errorf("the model received %d requests, expected none", requestCount)
	}
	if report := env.runBridge("doctor"); !strings.Contains(report, "✗ "+env.lane.key) || !strings.Contains(report, "is billed by use") {
		env.Errorf("doctor does not report the stored key:\n%s", report)
	}
	env.Setenv(env.lane.getCostVariable(), "paid")
	env.expectsColdStart = false
	env.requireAnswer(env.ask("hi", ""), "hello")
}

// checkRefreshCuresUnauthorized rejects claude's key until claude has run its apiKeyHelper again.
func checkRefreshCuresUnauthorized(env *testEnv, _ bool) {
	env.Write("key", "expired")
	env.Write(".claude/settings.json", env.expand(`{"apiKeyHelper": "cat HOME_DIR/key"}`))
	env.setScript(func(r lanetest.Request) lanetest.Turn {
		if strings.Contains(fmt.Sprint(r.Header), secondLogin) {
			return lanetest.Say("hello")
		}
		env.Write("key", secondLogin)
		return lanetest.Status(http.StatusUnauthorized)
	})
	env.requireAnswer(env.ask("hi", ""), "hello")
	if requestCount := len(env.listRequests()); requestCount != 2 {
		env.Errorf("the model received %d requests, expected one with each key", requestCount)
	}
}
