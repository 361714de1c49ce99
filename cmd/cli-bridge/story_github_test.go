package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

const pullRequestURL = "http://github.localhost/user/project/pull/1"

// pullRequestInput is the input of the GraphQL mutation createPullRequest.
type pullRequestInput struct {
	RepositoryID             string // the fake server uses OWNER/NAME as the ID
	BaseRefName, HeadRefName string
	Title, Body              string
}

// pullRequestServer is a fake GitHub that accepts pushes to user/project, and the requests of gh pr create.
type pullRequestServer struct {
	gitDir string // the bare repository of user/project

	mu           sync.Mutex
	pullRequests []pullRequestInput
}

// newPullRequestServer starts a server on loopback, and makes it the proxy through which git and gh in env reach github.localhost.
func newPullRequestServer(env *realEnv) *pullRequestServer {
	projectRoot := filepath.Join(env.Work, "github")
	github := &pullRequestServer{gitDir: filepath.Join(projectRoot, "user", "project.git")}
	env.runCommand(0, "git", "init", "-q", "--bare", github.gitDir)
	gitPath, err := exec.LookPath("git")
	requireNoError(env, err)
	mux := http.NewServeMux()
	mux.HandleFunc("POST api.github.localhost/graphql", github.serveGraphQL)
	mux.Handle("github.localhost/", &cgi.Handler{
		Path: gitPath, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + projectRoot, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=user"},
	})
	server := httptest.NewServer(mux)
	env.Cleanup(server.Close)

	env.Link("gh")
	env.Setenv("GH_HOST", "github.localhost") // for this host gh uses plain HTTP
	env.Setenv("GH_TOKEN", "dummy")
	env.Setenv("HTTP_PROXY", server.URL)
	env.Setenv("NO_PROXY", "127.0.0.1") // the fake model
	env.runCommand(0, "git", "config", "--global", "http.proxy", server.URL)
	return github
}

func (g *pullRequestServer) serveGraphQL(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Query     string
		Variables struct {
			Owner, Name string
			Input       pullRequestInput
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	switch variables := request.Variables; {
	case strings.Contains(request.Query, "query RepositoryInfo"):
		fmt.Fprintf(w, `{"data": {"repository": {"id": "%[1]s/%[2]s", "owner": {"login": %[1]q}, "name": %[2]q, "defaultBranchRef": {"name": "main"}, "viewerPermission": "WRITE"}}}`,
			variables.Owner, variables.Name)
	case strings.Contains(request.Query, "query PullRequestForBranch"):
		fmt.Fprint(w, `{"data": {"repository": {"pullRequests": {"nodes": []}, "defaultBranchRef": {"name": "main"}}}}`)
	case strings.Contains(request.Query, "mutation PullRequestCreate"):
		g.mu.Lock()
		defer g.mu.Unlock()
		g.pullRequests = append(g.pullRequests, variables.Input)
		fmt.Fprintf(w, `{"data": {"createPullRequest": {"pullRequest": {"id": "1", "url": %q}}}}`, pullRequestURL)
	default:
		fmt.Fprintf(w, `{"errors": [{"message": %s}]}`, toJSON("the fake server has no response for the query "+request.Query))
	}
}

func (g *pullRequestServer) listPullRequests() []pullRequestInput {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.pullRequests)
}
