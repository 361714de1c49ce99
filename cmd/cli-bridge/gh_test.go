package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"cli-bridge/lanes/lanetest"
)

// fakeGitHub serves the subset of the GitHub API that the gh tools use. It returns 401 for the repository o/locked.
type fakeGitHub struct {
	mu       sync.Mutex
	requests []string
}

func (g *fakeGitHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := r.URL.RequestURI() + " " + r.Header.Get("Accept") + " " + string(body)
	g.mu.Lock()
	g.requests = append(g.requests, request)
	g.mu.Unlock()

	const commonFields = `"title": "It breaks", "state": "OPEN", "author": {"id": "U1", "login": "ann"}, "labels": {"nodes": [{"name": "delete", "color": "f00"}]}`
	const thread = `{"number": 7, ` + commonFields + `, "body": "At once.", "comments": {"nodes": [{"author": {"login": "bob"}, "body": "Same here."}]}}`
	formatPage := func(nodes string) string { return `{"nodes": [` + nodes + `], "pageInfo": {"hasNextPage": false}}` }
	formatRepository := func(members string) string {
		return `{"data": {"repository": {"hasIssuesEnabled": true, ` + members + `}}}`
	}
	var issues []string
	for n := range 100 {
		issues = append(issues, fmt.Sprintf(`{"number": %d, %s}`, n+1, commonFields))
	}
	w.Header().Set("Content-Type", "application/json")
	if strings.Contains(request, "locked") {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, `{"message": "Bad credentials"}`)
		return
	}
	for marker, response := range map[string]string{
		"query IssueList":             formatRepository(`"issues": ` + formatPage(strings.Join(issues, ","))),
		"query IssueSearch":           `{"data": {"repository": {"hasIssuesEnabled": true}, "search": ` + formatPage(issues[0]) + `}}`,
		"query IssueByNumber":         formatRepository(`"issue": ` + thread),
		"query PullRequestList":       formatRepository(`"pullRequests": ` + formatPage(`{"number": 7, "baseRefName": "main", `+commonFields+`}`)),
		"query PullRequestByNumber":   formatRepository(`"pullRequest": ` + thread),
		"query RepositoryReleaseList": `{"data": {"repository": {"releases": ` + formatPage(`{"tagName": "v1.0", "isLatest": true}`) + `}}}`,
		"/actions/runs":               `{"workflow_runs": [{"id": 9, "workflow_id": 3, "conclusion": "failure"}]}`,
		"/actions/workflows":          `{"workflows": [{"id": 3, "name": "CI"}]}`,
		"/pulls/7 ":                   "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n",
	} {
		if strings.Contains(request, marker) {
			fmt.Fprint(w, response)
			return
		}
	}
	fmt.Fprint(w, `{"data": {}}`) // the response to gh's schema introspection queries
}

// drainRequests returns the requests received since its last call.
func (g *fakeGitHub) drainRequests() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	defer func() { g.requests = nil }()
	return strings.Join(g.requests, "\n")
}

func TestGhTools_WorkWithRealGh(t *testing.T) {
	t.Parallel()
	if !lanetest.Isolate(t, "gh") {
		return
	}
	env, api := newRealEnv(t), &fakeGitHub{}
	server := httptest.NewServer(api)
	defer server.Close()
	env.Link("gh")
	assertMatches(t, env.runCommand(1, "cli-bridge", "gh_issue_list", "--repo", "o/r"), `gh exited with code 4`, `GH_TOKEN|gh auth login`)

	// For this host gh uses plain HTTP, through HTTP_PROXY.
	env.Setenv("GH_HOST", "github.localhost")
	env.Setenv("GH_TOKEN", "dummy")
	env.Setenv("HTTP_PROXY", server.URL)
	env.Setenv("GH_FORCE_TTY", "1")
	env.runCommand(0, "git", "remote", "add", "origin", "http://github.localhost/o/create-react-app")
	before := fingerprintDir(env.repo)
	runTool := func(args ...string) string { return env.runCommand(0, "cli-bridge", append(args, "--quiet")...) }

	assertMatches(t, runTool("gh_issue_list", "--limit", "2", "--state", "all"), `"author":"ann"`, `"labels":\["delete"\]`, `"truncated":false,"returnedItems":2`)
	assertMatches(t, api.drainRequests(), `"repo":"create-react-app"`, `"OPEN","CLOSED"`)
	assertMatches(t, runTool("gh_issue_list", "--label", "good first, issue; $(touch x)"), `"returnedItems":1`)
	assertMatches(t, api.drainRequests(), `label:\\"good first, issue; \$\(touch x\)\\"`)
	assertMatches(t, runTool("gh_pr_list", "--repo", "o/r", "--state", "merged", "--base", "update"), `"baseRefName":"main"`)
	assertMatches(t, api.drainRequests(), `"baseBranch":"update"`, `"MERGED"`, `"repo":"r"`)
	assertMatches(t, runTool("gh_issue_view", "7"), `"body":"At once."`, `"author":"bob"`)
	assertMatches(t, runTool("gh_pr_view", "7"), `"body":"At once."`, `"body":"Same here."`)
	assertMatches(t, runTool("gh_run_list", "--status", "failure"), `"databaseId":9`, `"workflowName":"CI"`)
	assertMatches(t, runTool("gh_release_list"), `"tagName":"v1.0"`)
	assertMatches(t, runTool("read_command", `["gh", "pr", "diff", "7"]`), `(?s)^diff --git a/x b/x\n.*\+b\n$`)
	assertMatches(t, runTool("review_diff", "--pr", "7", "--repo", "o/r", "--mock"), `1 file changed, \+1 -1`)
	assertMatches(t, env.runCommand(1, "cli-bridge", "gh_pr_list", "--repo", "o/locked"), `gh exited with code 1: HTTP 401: Bad credentials`)

	longList := runTool("gh_issue_list", "--limit", "100")
	var result struct {
		Data []struct{ Number int }
		Meta struct {
			Truncated     bool
			ReturnedItems int
		}
	}
	requireNoError(t, json.Unmarshal([]byte(longList), &result))
	if len(longList) > 8000 || !result.Meta.Truncated || result.Meta.ReturnedItems != len(result.Data) || len(result.Data) < 10 {
		t.Errorf("expected a list truncated at an item boundary: %s", longList)
	}

	draft := env.runCommand(0, "cli-bridge", "draft", "gh", "issue", "list")
	assertMatches(t, draft, `flags are omitted.*--jq.*--web`, `choices = \["open", "closed", "all"\]`)
	env.Write(".config/cli-bridge/workflows/drafted.star", draft)
	assertMatches(t, runTool("drafted", "--limit", "1", "--flag-json", "number"), `^\[\{"number":1\}\]\n$`)
	if fingerprintDir(env.repo) != before {
		t.Error("the checkout has changed")
	}
}
