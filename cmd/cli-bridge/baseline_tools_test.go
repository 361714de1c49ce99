package main

import (
	"os"
	"strings"
	"testing"
)

// newToolEnv returns a testEnv with a topic branch that has changes, two subscription lanes,
// and a fake gh that lists one item.
func newToolEnv(t *testing.T, extraVars ...string) *testEnv {
	env := newTestEnv(t, append([]string{
		"ASK=. $ROOT/testdata/fixtures/preset_answers.sh", `BUILD=echo made > made_$lane$n.txt; echo "Built by $lane"`,
		"CLI_BRIDGE_A_COST=limited", "CLI_BRIDGE_B_COST=limited", "CLI_BRIDGE_C_ENABLED=false", "MOONBRIDGE_ADAPTER=b",
	}, extraVars...)...)
	env.writeFile("repo/plan.md", "A plan\n")
	env.writeFile("bin/gh", "#!/bin/sh\necho \"[{\\\"title\\\": \\\"$*\\\"}]\"\n")
	requireNoError(t, os.Chmod(env.resolvePath("bin/gh"), 0o755))
	env.runShell("git init -qb main && git add . && git commit -qm first && git checkout -qb topic && " +
		"echo x > x.txt && git add . && git commit -qm second && echo y > y.txt")
	return env
}

const commonArgs = `"include_paid": false, "cwd": ".", "timeout_s": 60`

// baselineCalls calls each tool of cli-bridge-mcp, moonbridge and zero-config-cli-bridge
// with typical arguments. JOB is replaced by the ID of a finished run.
var baselineCalls = []struct{ tool, args, expected string }{
	{"ask_b", `"task": "Well?", "role": "reviewer", "agent": "plan", "effort": "", "conversation": "chat"`, `(?s)conversation: .*Advice from b`},
	{"ask_all", `"task": "Well?", "synthesize": true, "summary_only": false, "output_format": "json", ` + commonArgs, `"lanes":\[\{"lane":"b".*"synthesis":`},
	{"ask_cascade", `"task": "Well?", "escalate": true, ` + commonArgs, `Advice from b.\n\nTrace: b \(limited`},
	{"ask_best", `"task": "Well?", "mode": "security", ` + commonArgs, `rate_lane\(lane="b", mode="security"`},
	{"consensus", `"task": "Is plan.md good?", "context_files": ["plan.md"], "allow_ungrounded": false, "synthesize": true, ` + commonArgs, `they agree`},
	{"challenge", `"task": "It is", "lane": "b", "timeout_s": 60`, `Challenged by b.\*\*\n\nAdvice`},
	{"review_diff", `"base": "main", "severity_filter": "low", "output_format": "json", ` + commonArgs, `"summary":"2 files.*"verdict":"ship".*"reviewers":\["b"\]`},
	{"security_review", `"diff": "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n", "output_format": "markdown", ` + commonArgs, `(?s)\*\*ship\*\*.*Only the diff was audited`},
	{"debate", `"task": "This or that?", "rounds": 1, "adversarial": true, "fact_check": true, "steelman": true, "allow_self_judge": true, ` + commonArgs,
		`(?s)The ruling.*The case against.*Fact check.*Position of a`},
	{"premortem", `"task": "A plan", "include_paid": false, "timeout_s": 60`, `Advice from b`},
	{"test_plan", `"base": "HEAD", ` + commonArgs, `Advice from b`},
	{"commit_msg", `"cwd": ".", "lane": "b", "timeout_s": 60`, `feat: add x`},
	{"pr_describe", `"base": "main", "cwd": ".", "lane": "b", "timeout_s": 60`, `Add x\n\n## Summary`},
	{"workflow", `"preset": "refine_plan", "plan_file": "plan.md", "angles": ["cost", "risk"], "lanes": ["b"], "judge_lane": "a"`, `(?s)Merged by a.*## risk \(b\)`},
	{"workflow", `"preset": "fanout_compare", "task": "Well?", "lanes": ["a", "b:small"], "judge_lane": "b"`, `## Option 2 \(b:small\)`},
	{"workflow", `"preset": "council_review", "question": "Well?", "lanes": ["a", "b"], "judge_lane": "a"`, `Merged by a`},
	{"workflow", `"preset": "map_review", "files": ["x.txt", "y.txt"], "lane": "b", "judge_lane": "a"`, `## y.txt \(b\)`},
	{"workflow", `"preset": "research_verify", "questions": ["When?"]`, `a \(acme\): \*\*approve`},
	{"workflow", `"preset": "jury", "task": "Well?", "author_lane": "a", "verifier_lanes": ["b"], "verifiers": 1, "threshold": 1, "cwd": "."`, `\[done: approved\]`},
	{"workflow", `"preset": "verify_repair", "task": "Do", "builder_lane": "b", "verifier_lane": "a", "cross_family": true, "max_rounds": 2`, `(?s)approved.*\+made`},
	{"batch_run", `"tasks": [{"task": "One"}, {"task": "Two", "lane": "a", "timeout_s": 9}], "max_concurrency": 2, "max_calls": 2, "max_credits": 1`, `(?s)Advice from b.*Advice from a`},
	{"conversations_list", ``, `chat`},
	{"conversation_show", `"conversation": "chat"`, `(?s)Well\?.*Advice from b`},
	{"list_models", `"lane": "b"`, `no command that lists`},
	{"list_lister_models", ``, `^small\nlarge$`},

	{"ask_build", `"task": "Do", "lane": "b", "mode": "isolated", "architect_lane": "a", "model": "m", "effort": "low", "cwd": ".", "timeout_s": 60`, `(?m)^\+made$`},
	{"ask_build", `"task": "Do", "lane": "b", "mode": "direct", "target_dir": "sub", "interface": "f()", "dod": "it works", "scaffold_git": true, ` +
		`"confirm_dirty": false, "dry_run": false, "async": false, "dod_cmd": ["true"], "max_turns": 2, "max_fail_retries": 1`, `(?i)applied`},
	{"ask_build_isolated", `"task": "Do", "lane": "b", "architect_lane": "a", "model": "m", "effort": "low", "cwd": ".", "timeout_s": 60`, `(?m)^\+made$`},
	{"best_of", `"task": "Do", "n": 1, "dod_cmd": "true"`, `(?m)^\+made$`},
	{"oracle", `"task": "A spec", "implementation": ["x.txt"], "dod_cmd": "false"`, `no test was written`},

	{"job_status", `"job_id": "JOB"`, `is done`},
	{"job_result", `"job_id": "JOB"`, `Advice from b`},
	{"job_tail", `"job_id": "JOB", "offset": 0`, `(?s)^offset=\d+.*b: answered`},
	{"job_cancel", `"job_id": "JOB"`, `is done`},
	{"jobs_list", ``, `ask_build`},
	{"build_steer", `"job_id": "JOB", "instruction": "More", "interrupt": false`, `^ERROR cannot steer .*because it has ended`},

	{"doctor", `"deep": false`, `(?s)Host: a.*✓ b`},
	{"setup", ``, `limited: a, b`},
	{"usage_report", `"since": "24h", "output_format": "json"`, `"by_lane":\[\{"lane":"a"`},
	{"usage_budget", ``, `(?m)^b +\d\d +none`},
	{"lane_stats", ``, `(?m)^b .* approve`},
	{"reset_lane_state", `"lane": "b"`, `no longer in cooldown`},
	{"rate_lane", `"lane": "b", "score": 4, "mode": "code", "note": "good"`, `1 rating for code`},
	{"route_plan", `"mode": "deep", "include_paid": false`, `1 +b +limited`},
	{"set_lane_cost", `"lane": "b", "cost": "limited", "note": "a plan"`, `^b is limited`},

	{"spawn_agent", `"prompt": "Do", "adapter": "b", "model": "m", "thinking": false, "reasoning_effort": "low", "timeout_seconds": 60`, `^\{"status":"success","output":"Built by b`},
	{"spawn_agents_parallel", `"agents": [{"prompt": "One"}, {"prompt": "Two", "adapter": "a"}]`, `(?s)^\[\{"status":"success".*Built by a.*"agent_index":1`},
	{"check_status", ``, `^\{"status":"success"`},
	{"list_adapters", ``, `"name":"b".*"installed":true`},

	{"gh_issue_list", `"repo": "o/r", "limit": 5, "state": "all", "label": "delete", "assignee": "me"`, `issue list .*--label=delete`},
	{"gh_pr_list", `"repo": "o/r", "limit": 5, "state": "merged", "base": "main", "assignee": "me"`, `pr list .*--base=main`},
}

// The host is one of two subscription lanes, and only stub lanes are configured.
func TestBaselineTools_AreListedAndCallable(t *testing.T) {
	t.Parallel()
	env := newToolEnv(t, "CLI_BRIDGE_TOOLS=all")
	env.writeFile("home/.config/cli-bridge/config.json", `{"lanes": {"lister": {"bin": "printf", "ask": [], "models": ["small\\nlarge"], "cost": "paid"}}}`)
	client := env.connectClient("a", nil)
	job := requireMatch(t, client.callTool("ask_all_async", `{"task": "Well?", "synthesize": false, `+commonArgs+`}`), runIDPattern)
	client.callTool("job_result", `{"job_id": "`+job+`"}`)
	listed := client.formatToolNames()
	assertMatches(t, listed, " ask_all_async ", " jury ", " verify_repair ", " refine_plan ", " research_verify ")
	for _, tc := range baselineCalls {
		t.Run(tc.tool, func(t *testing.T) {
			actual := client.callTool(tc.tool, "{"+strings.ReplaceAll(tc.args, "JOB", job)+"}")
			assertMatches(t, listed, " "+tc.tool+" ")
			assertMatches(t, actual, tc.expected, "!"+ignoredArgumentsNotice)
			if tc.tool != "build_steer" && tc.tool != "oracle" {
				assertMatches(t, actual, "!^ERROR", `!^\[\w+: inconclusive`)
			}
		})
	}
}

func TestReview_WarnsWithSingleFamily(t *testing.T) {
	t.Parallel()
	client := newToolEnv(t, "CLI_BRIDGE_B_ENABLED=false").connectClient("a", nil)
	assertMatches(t, client.callTool("ask_a", `{"task": "Well?"}`), `Advice from a`)
	assertMatches(t, client.callTool("ask_build", `{"task": "Do"}`), `(?m)^\+made$`)
	assertMatches(t, client.callTool("review_diff", `{}`), `\*\*ship\*\*`, `not independent`)
	assertMatches(t, client.callTool("verify_repair", `{"task": "Do"}`), `^ERROR`, `a family other than the author.s`, `not installed \(`)
	assertMatches(t, client.callTool("verify_repair", `{"task": "Do", "verifier_lane": "a", "cross_family": false}`), `(?m)^\+made$`, `not known to be independent`)
	assertMatches(t, client.callTool("jury", `{"task": "Well?"}`), `^ERROR`, `a family other than the author.s`, `not installed \(`)
}
