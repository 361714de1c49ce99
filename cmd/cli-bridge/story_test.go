package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"cli-bridge/lanes/lanetest"
)

// The story tests follow a user from three background builds to a pull request, with the real
// claude, codex and gh. The two tests swap the lanes, so each CLI is both steered and continued.

func TestStory_CommandLine(t *testing.T) {
	t.Parallel()
	if !isolateStory(t) {
		return
	}
	s := newStory(t)
	s.runSteps(commandLineDriver{s.realEnv}, "claude", "gpt")
}

func TestStory_MCP(t *testing.T) {
	t.Parallel()
	if !isolateStory(t) {
		return
	}
	s := newStory(t)
	s.runSteps(newMCPDriver(s.realEnv), "gpt", "claude")
}

// isolateStory is like lanetest.Isolate, but also skips the test unless CLI_BRIDGE_TEST_REAL is 1.
func isolateStory(t *testing.T) bool {
	if !lanetest.RealRequired() {
		t.Skip("the story tests run only with CLI_BRIDGE_TEST_REAL=1")
	}
	return lanetest.Isolate(t, "claude", "codex", "gh")
}

const (
	uppercaseTask       = "Write the greeting in upper case"
	frenchTask          = "Translate the greeting into French"
	rewriteTask         = "Rewrite the project"
	steerInstruction    = "Also add a farewell"
	continueInstruction = "Also record the language"

	storyGate      = "grep -qiE 'hello|bonjour' greeting.txt"
	reviewReason   = "The diff matches the task."
	committedNotes = "committed note\n"
	editedNotes    = committedNotes + "uncommitted note\n"

	// storyTimeout limits each wait for an event. A passing test never reaches it.
	storyTimeout = 2 * time.Minute
)

// story is a checkout with an uncommitted edit of notes.txt, a fake model and a fake GitHub.
type story struct {
	*realEnv
	driver storyDriver
	model  *lanetest.Model
	github *pullRequestServer
	// release unblocks the model's final response to uppercaseTask and frenchTask when it is closed.
	release chan struct{}
	// disconnected receives a value when the CLI that builds rewriteTask closes its request.
	disconnected chan struct{}
}

func newStory(t *testing.T) *story {
	s := &story{realEnv: newRealEnv(t), release: make(chan struct{}), disconnected: make(chan struct{}, 1)}
	s.model = lanetest.NewModel(t, s.selectTurn)
	s.Add("claude", s.model)
	s.Add("codex", s.model)
	s.Write(".gitconfig", "[user]\nname = Story User\nemail = user@example.com\n")
	s.Write("project/greeting.txt", "hello\n")
	s.Write("project/notes.txt", committedNotes)
	s.runCommand(0, "sh", "-c", "git add . && git commit -qm 'Add a greeting' && git branch -M main")

	s.github = newPullRequestServer(s.realEnv)
	// Without --repo, gh prefers a remote named upstream to origin.
	s.runCommand(0, "git", "remote", "add", "upstream", "http://github.localhost/other/project.git")
	s.runCommand(0, "git", "remote", "add", "origin", "http://github.localhost/user/project.git")
	s.runCommand(0, "git", "push", "-q", "origin", "main")
	s.Write("project/notes.txt", editedNotes)
	return s
}

// selectTurn is the model's script. It selects by the newest prompt, so concurrent runs do not affect each other.
func (s *story) selectTurn(request lanetest.Request) lanetest.Turn {
	request.ToolResults = listCommandResults(request) // so that Steps repeats a command that did not start
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(request.Prompt, prefix) }
	contains := func(text string) bool { return strings.Contains(request.Prompt, text) }
	editFiles := func(command string) lanetest.Turn {
		return lanetest.Steps(lanetest.Shell(command), lanetest.Say("I edited the files."))(request)
	}
	if len(request.ToolResults) > 0 && (hasPrefix(uppercaseTask) || hasPrefix(frenchTask)) {
		select {
		case <-s.release:
		case <-s.Context().Done():
		}
	}
	switch {
	case contains("Review the work below"):
		return lanetest.Say(`{"verdict": "approve", "reason": "` + reviewReason + `"}`)
	case contains("Write a commit message"):
		return lanetest.Say("feat: write the greeting in upper case")
	case contains("Describe the pull request"):
		return lanetest.Say("Use upper case\n\n## Summary\nThe greeting is in upper case.\n## Changes\n- greeting.txt\n## Testing\nNo new tests.")
	case contains("Resolve each conflict"):
		return editFiles("grep -q '^<<<<<<<' greeting.txt && echo BONJOUR > greeting.txt")
	case contains(steerInstruction):
		return editFiles("echo GOODBYE > farewell.txt")
	case contains(continueInstruction):
		return editFiles("echo fr > language.txt")
	case hasPrefix(uppercaseTask):
		return editFiles("echo HELLO > greeting.txt")
	case hasPrefix(frenchTask):
		return editFiles("echo bonjour > greeting.txt")
	case hasPrefix(rewriteTask):
		return lanetest.Steps(lanetest.Shell("echo draft > rewrite.txt"), lanetest.Hang().Then(s.reportDisconnect))(request)
	}
	s.Errorf("the model has no turn for the prompt:\n%s", request.Prompt)
	return lanetest.Status(400)
}

// mountRacePattern matches the error of a codex sandbox whose mount point another codex process has removed. Codex creates mount
// points such as .git in each writable directory, and tracks their users in TMPDIR, which concurrent runs do not share.
var mountRacePattern = regexp.MustCompile(`(?m)^bwrap: .*/\.(git|agents|codex|aws)\b`)

// listCommandResults returns the tool results of request, except those that match mountRacePattern.
func listCommandResults(request lanetest.Request) []string {
	return slices.DeleteFunc(slices.Clone(request.ToolResults), mountRacePattern.MatchString)
}

func (s *story) reportDisconnect() {
	select {
	case s.disconnected <- struct{}{}:
	default:
	}
}

// storyBuild is a background build. Its builder's first tool call writes line to path.
type storyBuild struct {
	tool, lane, task string
	path, line       string
	runID            string
}

func (s *story) runSteps(driver storyDriver, steeredLane, continuedLane string) {
	s.driver = driver
	uppercase := &storyBuild{tool: "verify_repair", lane: steeredLane, task: uppercaseTask, path: "greeting.txt", line: "HELLO"}
	french := &storyBuild{tool: "verify_repair", lane: continuedLane, task: frenchTask, path: "greeting.txt", line: "bonjour"}
	rewrite := &storyBuild{tool: "ask_build", lane: continuedLane, task: rewriteTask, path: "rewrite.txt", line: "draft"}
	builds := []*storyBuild{uppercase, french, rewrite}
	defer s.cancelAfterFailure()
	for _, build := range builds {
		s.startBuild(build)
	}
	for _, build := range builds {
		s.assertBuildInProgress(build)
	}

	assertMatches(s, s.callTool("build_steer", toolArgs{"job_id": uppercase.runID, "instruction": steerInstruction}), `Queued`)
	s.cancelBuild(rewrite)
	close(s.release)
	assertMatches(s, s.waitForResult(uppercase.runID), `\*\*approved\*\*`, `(?m)^\+HELLO$`, `(?m)^\+GOODBYE$`)
	s.assertSameSession(uppercase, steerInstruction)
	assertMatches(s, s.waitForResult(french.runID), `\*\*approved\*\*`, `(?m)^\+bonjour$`, `!GOODBYE`)

	continuedID := s.startRun("job_continue", toolArgs{"job_id": french.runID, "instruction": continueInstruction})
	assertMatches(s, s.waitForResult(continuedID), `approved`, reviewReason)
	s.assertSameSession(french, continueInstruction)
	assertMatches(s, s.callTool("job_diff", toolArgs{"job_id": continuedID}), `(?m)^\+bonjour$`, `(?m)^\+fr$`, `!uncommitted note`)
	s.assertCheckout("hello\n", " M notes.txt\n")

	const uppercaseStatus = " M greeting.txt\n M notes.txt\n?? farewell.txt\n"
	assertMatches(s, s.callTool("job_apply", toolArgs{"job_id": uppercase.runID}), `Applied in`)
	s.assertCheckout("HELLO\n", uppercaseStatus)
	assertMatches(s, driver.callTool("job_apply", toolArgs{"job_id": continuedID}), `^ERROR `, `nothing was applied`, `greeting.txt`, `--resolve|resolve=true`)
	s.assertCheckout("HELLO\n", uppercaseStatus)
	resolveID := s.startRun("job_apply", toolArgs{"job_id": continuedID, "resolve": true})
	assertMatches(s, s.waitForResult(resolveID), `approved`, reviewReason)
	s.assertCheckout("BONJOUR\n", uppercaseStatus+"?? language.txt\n")

	assertMatches(s, s.callTool("job_undo", toolArgs{"job_id": continuedID}), `Undid`)
	s.assertCheckout("HELLO\n", uppercaseStatus)

	s.openPullRequest(uppercase, continuedLane)
	s.assertCheckout("HELLO\n", uppercaseStatus)
	assertMatches(s, s.callTool("jobs_list", toolArgs{}),
		uppercase.runID+` +verify_repair +done: approved .* ago +\S+ +applied `,
		french.runID+` +verify_repair +done: approved .* not applied `,
		continuedID+` +continue_run +done: approved .* not applied `,
		rewrite.runID+` +ask_build +cancelled .* not applied `)
}

// callTool returns the output of tool, and fails the test if that is an error.
func (s *story) callTool(tool string, args toolArgs) string {
	s.Helper()
	output := s.driver.callTool(tool, args)
	if strings.HasPrefix(output, "ERROR ") {
		s.Fatalf("%s %v: %s", tool, args, output)
	}
	return output
}

// startRun starts tool in the background, and returns the ID of the new run.
func (s *story) startRun(tool string, args toolArgs) string {
	s.Helper()
	args["async"] = true
	return requireMatch(s, s.callTool(tool, args), runIDPattern)
}

func (s *story) startBuild(build *storyBuild) {
	laneParam := map[string]string{"verify_repair": "builder_lane", "ask_build": "lane"}[build.tool]
	build.runID = s.startRun(build.tool, toolArgs{"task": build.task, laneParam: build.lane, "dod_cmd": storyGate})
}

// waitForOutput calls tool on runID until isComplete accepts its output, and returns that output.
func (s *story) waitForOutput(tool, runID string, isComplete func(output string) bool) (output string) {
	s.Helper()
	err := waitUntil(storyTimeout, tool+" of "+runID+" is complete", func() bool {
		output = s.callTool(tool, toolArgs{"job_id": runID})
		return isComplete(output)
	})
	if err != nil {
		s.Fatalf("%v; its last output:\n%s", err, output)
	}
	return output
}

// waitForResult repeats job_result, because over MCP it returns after a timeout even if the run has not ended.
func (s *story) waitForResult(runID string) string {
	s.Helper()
	return s.waitForOutput("job_result", runID, func(output string) bool { return !strings.HasPrefix(output, "[running]") })
}

// cancelAfterFailure cancels the runs that a failed test has left running, so that no detached process outlives it.
func (s *story) cancelAfterFailure() {
	if !s.Failed() {
		return
	}
	for _, runID := range regexp.MustCompile(runIDPattern).FindAllString(s.driver.callTool("jobs_list", toolArgs{"state": "running"}), -1) {
		s.driver.callTool("job_cancel", toolArgs{"job_id": runID})
	}
}

// findRequest returns the model's first request that satisfies isMatch, and waits for one if necessary.
func (s *story) findRequest(description string, isMatch func(lanetest.Request) bool) lanetest.Request {
	s.Helper()
	requireNoError(s, waitUntil(storyTimeout, "the model receives "+description, func() bool { return slices.ContainsFunc(s.model.Requests(), isMatch) }))
	requests := s.model.Requests()
	return requests[slices.IndexFunc(requests, isMatch)]
}

// assertBuildInProgress checks what the user sees while the model withholds its response to the builder's first tool result.
func (s *story) assertBuildInProgress(build *storyBuild) {
	s.findRequest("a tool result for "+build.task, func(request lanetest.Request) bool {
		return strings.HasPrefix(request.Prompt, build.task) && len(listCommandResults(request)) > 0
	})
	command := "echo " + build.line + " > " + build.path
	s.waitForOutput("job_transcript", build.runID, func(output string) bool { return strings.Contains(output, command) })
	run := toolArgs{"job_id": build.runID}
	assertMatches(s, s.callTool("job_status", run), `is running`, `Last event: `, command, `Files changed so far \(1\): `+build.path)
	assertMatches(s, s.callTool("job_diff", run), `(?m)^\+\+\+ b/`+build.path+`$`, `(?m)^\+`+build.line+`$`, `!uncommitted note`)
	assertMatches(s, s.callTool("jobs_list", toolArgs{"state": "running"}), build.runID+` +`+build.tool+` +running .* `+build.lane+` .* `+build.task)
}

func (s *story) cancelBuild(build *storyBuild) {
	assertMatches(s, s.callTool("job_cancel", toolArgs{"job_id": build.runID}), build.runID+` is cancelled`)
	select {
	case <-s.disconnected:
	case <-time.After(storyTimeout):
		s.Fatalf("%s still has a request open %v after the cancellation of %s", build.lane, storyTimeout, build.runID)
	}
}

// assertSameSession checks that instruction reached the model as the second prompt of the vendor's
// session of build. A new session would have one prompt, even if that quoted the earlier turn.
func (s *story) assertSameSession(build *storyBuild, instruction string) {
	s.Helper()
	request := s.findRequest(instruction, func(request lanetest.Request) bool { return strings.Contains(request.Prompt, instruction) })
	if len(request.Prompts) != 2 || !strings.HasPrefix(request.Prompts[0], build.task) {
		s.Errorf("%s sent the prompts %q, expected %q and then %q", build.lane, request.Prompts, build.task, instruction)
	}
}

// assertCheckout checks greeting.txt, the output of git status, and that notes.txt still has the user's edit.
func (s *story) assertCheckout(expectedGreeting, expectedStatus string) {
	s.Helper()
	for name, expected := range map[string]string{"greeting.txt": expectedGreeting, "notes.txt": editedNotes} {
		actual, err := os.ReadFile(filepath.Join(s.repo, name))
		requireNoError(s, err)
		s.assertEqual(name, string(actual), expected)
	}
	s.assertEqual("git status", s.runCommand(0, "git", "status", "--porcelain", "--branch"), "## main\n"+expectedStatus)
}

func (s *story) assertEqual(name, actual, expected string) {
	s.Helper()
	if actual != expected {
		s.Errorf("%s = %q, expected %q", name, actual, expected)
	}
}

// openPullRequest opens a pull request for build, and checks the pushed branch and what gh sent.
func (s *story) openPullRequest(build *storyBuild, reviewerLane string) {
	runRemoteGit := func(args ...string) string {
		return s.runCommand(0, "git", append([]string{"--git-dir", s.github.gitDir}, args...)...)
	}
	output := s.driver.callToolWithApproval("job_pr", toolArgs{"job_id": build.runID, "branch": "uppercase"}, func(question string) {
		assertMatches(s, question, `git push`, `gh pr create`)
		s.assertEqual("the remote's branches before the approval", runRemoteGit("branch", "--format=%(refname:short)"), "main\n")
	})
	assertMatches(s, output, `Opened a pull request from uppercase into main: `+pullRequestURL)

	s.assertEqual("the pushed commits", runRemoteGit("log", "--format=%an: %s", "--name-only", "main..uppercase"),
		"Story User: feat: write the greeting in upper case\n\nfarewell.txt\ngreeting.txt\n")
	for name, expected := range map[string]string{"greeting.txt": "HELLO\n", "farewell.txt": "GOODBYE\n", "notes.txt": committedNotes} {
		s.assertEqual("the pushed "+name, runRemoteGit("show", "uppercase:"+name), expected)
	}

	created := s.github.listPullRequests()
	if len(created) != 1 {
		s.Fatalf("pull requests = %+v, expected 1", created)
	}
	body := created[0].Body
	if expected := (pullRequestInput{RepositoryID: "user/project", BaseRefName: "main", HeadRefName: "uppercase", Title: "Use upper case", Body: body}); created[0] != expected {
		s.Errorf("pull request = %+v, expected %+v", created[0], expected)
	}
	assertMatches(s, body, `The greeting is in upper case\.`, build.runID+`.*\*\*approved\*\*`,
		"The test command \\*\\*passed\\*\\*:\\s+```\\n"+regexp.QuoteMeta(storyGate), reviewerLane+`: approve\. `+reviewReason, `!differs from the diff`)
}
