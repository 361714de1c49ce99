package main

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var examplesDir = filepath.Join(repoRoot, "docs", "examples")

func TestExampleWorkflows_ScriptTestsPass(t *testing.T) {
	t.Parallel()
	tested := runScriptTests(t, examplesDir+"/")
	files, err := filepath.Glob(filepath.Join(examplesDir, "*.star"))
	requireNoError(t, err)
	if len(files) != 2*len(tested) {
		t.Errorf("expected a test file for each script, but %d of %d files are tests", len(tested), len(files))
	}
}

var codeBlockPattern = regexp.MustCompile("(?ms)^```(\\w*)(?: title=\"(.*?)\")?\n(.*?)^```$")

// TestDocs_ExamplesRun executes the code blocks of each page in order:
//
//   - A block with title="PATH" is saved at PATH.
//   - In an sh block, each line that invokes cli-bridge is run. In a console block, each line
//     after "$ " is run and must print the lines that follow it, where … matches any text.
//   - A line must exit with 0, unless it has the comment "exits N". The word ID is replaced
//     by the latest run ID, and PART by the name of that run's patch.
//   - A python block without a title runs on mock lanes.
func TestDocs_ExamplesRun(t *testing.T) {
	t.Parallel()
	for _, page := range listDocPages(t) {
		text, err := os.ReadFile(page)
		requireNoError(t, err)
		blocks := codeBlockPattern.FindAllStringSubmatch(string(text), -1)
		if blocks == nil {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			r := &exampleRunner{testEnv: newTestEnv(t)}
			if filepath.Base(page) == "tutorial.md" {
				r.vars = append(r.vars, "CLI_BRIDGE_LANES_FILE=") // the tutorial must work in an empty directory
			} else {
				r.setUpProject()
			}
			for _, block := range blocks {
				r.runBlock(block[1], block[2], block[3])
			}
			if filepath.Base(page) == "workflows.md" {
				assertMatches(t, r.readFile("repo/web/app/main.js"), "built")
				assertMatches(t, r.readFile("log/gh"), "issue edit 7 --add-label bug")
			}
		})
	}
}

// exampleRunner is a testEnv that executes the code blocks of one page.
type exampleRunner struct {
	*testEnv
	latestRunID string
}

// setUpProject creates the files, programs and lanes that the examples refer to.
func (r *exampleRunner) setUpProject() {
	r.vars = append(r.vars, "GITHUB_BASE_REF=main", "CLI_BRIDGE_LANES_FILE="+filepath.Join(repoRoot, "testdata", "fixtures", "docs", "lanes.json"),
		"ASK=. $ROOT/testdata/fixtures/docs/ask.sh", "BUILD=. $ROOT/testdata/fixtures/docs/build.sh")
	r.runShell(`. "$ROOT/testdata/fixtures/docs/project.sh"`)
}

// runBlock executes one code block, by the rules of TestDocs_ExamplesRun.
func (r *exampleRunner) runBlock(language, title, text string) {
	if title != "" {
		r.writeFile(strings.Replace("repo/"+title, "repo/~/", "home/", 1), text)
	}
	switch {
	case language == "sh":
		for line := range strings.Lines(strings.NewReplacer("\\\n", "", "go run ./cmd/cli-bridge", "cli-bridge").Replace(text)) {
			if cliInvocation.MatchString(line) {
				r.runLine(line)
			}
		}
	case language == "console":
		for _, exchange := range strings.Split("\n"+text, "\n$ ")[1:] {
			line, documented, _ := strings.Cut(exchange, "\n")
			pattern := strings.NewReplacer("…\n", ".*", "\n…", ".*", "…", ".*").Replace(regexp.QuoteMeta(strings.TrimSpace(documented)))
			assertMatches(r, strings.TrimSpace(r.runLine(line)), "(?s)^"+pattern+"$")
		}
	case language == "yaml":
		r.runLine(requireMatch(r, text, `- run: (.*)`))
	case language == "python" && title == "":
		r.runOnMocks(text)
	case strings.HasSuffix(title, "/cli-bridge/config.json"):
		r.runCommand(0, "doctor")
	case language == "json" && strings.Contains(text, `"run_id"`):
		r.assertSameKeys(text, r.runCommand(0, "ask", "gpt", "Well?", "--json", "--quiet"))
	case language == "json" && strings.Contains(text, `"mcpServers"`):
		r.verifyHostConfig(text)
	case language != "" && language != "text" && title == "":
		r.Errorf("no rule executes this %s block:\n%s", language, text)
	}
}

// cliInvocation matches a line that runs cli-bridge, and not one that builds, tests or releases it.
var cliInvocation = regexp.MustCompile(`^(\w+=\S+ )*cli-bridge |\| cli-bridge `)

// runLine runs line in sh, checks its exit code, and returns its stdout and stderr.
func (r *exampleRunner) runLine(line string) string {
	line = strings.TrimSpace(line)
	if strings.Contains(line, "--interrupt") {
		r.waitForFile("signals/steerable")
	}
	expected := 0
	if comment := regexp.MustCompile(`# exits (\d+)`).FindStringSubmatch(line); comment != nil {
		expected, _ = strconv.Atoi(comment[1])
	}
	cmd := r.newShellCommand(strings.NewReplacer(" ID", " "+r.latestRunID, " PART", " changes.patch").Replace(line))
	output, _ := cmd.CombinedOutput()
	// sh returns only the last exit code of a pipeline, so earlier failures are detected by the error prefix.
	if cmd.ProcessState.ExitCode() != expected || expected == 0 && regexp.MustCompile(`(?m)^cli-bridge: `).Match(output) {
		r.Errorf("%s: %v, expected exit code %d:\n%.3000s", line, cmd.ProcessState, expected, output)
	}
	if id := regexp.MustCompile(runIDPattern).Find(output); id != nil {
		r.latestRunID = string(id)
	}
	if strings.Contains(line, "--detach") {
		cancel := r.newCommand("runs", "cancel", r.latestRunID)
		r.Cleanup(func() { _ = cancel.Run() }) // the run has already ended, unless the test failed
	}
	return string(output)
}

// runOnMocks runs source with --mock, passing the name of each required parameter as its value.
func (r *exampleRunner) runOnMocks(source string) {
	r.writeWorkflow("example", source)
	var tools []struct {
		Name       string
		Parameters struct{ Required []string }
	}
	requireNoError(r, json.Unmarshal([]byte(r.runCommand(0, "list", "--json")), &tools))
	args := []string{"example", "--mock", "--json"}
	for _, tool := range tools {
		if tool.Name == "example" {
			args = append(args, tool.Parameters.Required...)
		}
	}
	output, _ := r.newCommand(args...).Output() // the outcome "rejected" exits with 3, and is acceptable
	assertMatches(r, string(output), `"status":"done"`)
}

func (r *exampleRunner) assertSameKeys(documented, actual string) {
	listKeys := func(text string) []string {
		var object map[string]any
		requireNoError(r, json.Unmarshal([]byte(text), &object))
		return slices.Sorted(maps.Keys(object))
	}
	if !slices.Equal(listKeys(documented), listKeys(actual)) {
		r.Errorf("JSON keys = %v, but the page documents %v", listKeys(actual), listKeys(documented))
	}
}

// verifyHostConfig starts each server in a host's config, and checks that it lists the tools in CLI_BRIDGE_TOOLS.
func (r *exampleRunner) verifyHostConfig(config string) {
	var hostConfig struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
			Env     map[string]string
		}
	}
	requireNoError(r, json.Unmarshal([]byte(config), &hostConfig))
	for _, entry := range hostConfig.MCPServers {
		assertMatches(r, entry.Command+" "+strings.Join(entry.Args, " "), `cli-bridge serve$`)
		env := &testEnv{r.TB, r.dir, slices.Clone(r.vars)}
		for name, value := range entry.Env {
			env.vars = append(env.vars, name+"="+value)
		}
		listed := env.connectClient("host", nil).listTools()
		for name := range strings.SplitSeq(entry.Env["CLI_BRIDGE_TOOLS"], ",") {
			if listed[name] == nil && !slices.Contains([]string{"", "all", "default"}, name) {
				r.Errorf("%s is not listed", name)
			}
		}
	}
}
