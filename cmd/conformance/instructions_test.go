package conformance

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cli-bridge/lanes/lanetest"
)

// globalInstructionFile is a file under HOME that one bare CLI loads.
type globalInstructionFile struct {
	path     string
	isNative bool // the CLI loads it under the lane's flags too
}

var globalInstructionFiles = map[string]globalInstructionFile{
	"claude":   {path: ".claude/CLAUDE.md"},
	"qwen":     {path: ".qwen/QWEN.md"},
	"copilot":  {path: ".copilot/copilot-instructions.md"},
	"gpt":      {".codex/AGENTS.md", true},
	"gemini":   {".gemini/GEMINI.md", true},
	"opencode": {".config/opencode/AGENTS.md", true},
	"kimi":     {".kimi-code/AGENTS.md", true},
	"grok":     {".grok/AGENTS.md", true},
	"mistral":  {".vibe/AGENTS.md", true},
}

var markerPattern = regexp.MustCompile(`MARKER_([a-zA-Z]+)`)

// assertMarkers checks that the last request has each of expected once, and no other marker.
func (env *testEnv) assertMarkers(step string, expected ...string) {
	env.Helper()
	var actual []string
	for _, match := range markerPattern.FindAllSubmatch(env.getLastRequest().Body, -1) {
		actual = append(actual, string(match[1]))
	}
	actual, expected = slices.Sorted(slices.Values(actual)), slices.Sorted(slices.Values(expected))
	if !slices.Equal(actual, expected) {
		env.Errorf("%s: the request has the markers %q, expected %q", step, actual, expected)
	}
}

// writeInstructionFiles commits a project's instruction files, and returns the markers that the lane must receive.
func (env *testEnv) writeInstructionFiles() []string {
	env.appendFiles("project", map[string]string{
		"AGENTS.md":                       "MARKER_agents\n",
		"CLAUDE.md":                       "MARKER_claude\n@AGENTS.md\n",
		"GEMINI.md":                       "MARKER_gemini\n@AGENTS.md\n@docs/style.md\n",
		"docs/style.md":                   "MARKER_import\n",
		".claude/rules/tests.md":          "MARKER_rule\n",
		".github/copilot-instructions.md": "MARKER_copilot\n",
		".gitignore":                      "CLAUDE.local.md\n",
	})
	if err := os.Symlink("AGENTS.md", filepath.Join(env.checkout, "QWEN.md")); err != nil {
		env.Fatal(err)
	}
	env.commit()
	env.Write("project/CLAUDE.local.md", "MARKER_local\n")
	markers := []string{"agents", "claude", "gemini", "import", "rule", "copilot"}
	if env.lane.key == "claude" {
		return append(markers, "local")
	}
	return markers
}

func checkInstructionsArriveOnce(env *testEnv, _ bool) {
	global := globalInstructionFiles[env.lane.key]
	env.Write(global.path, "MARKER_global\n")
	if !slices.Contains([]string{"claude", "grok"}, env.lane.key) { // grok loads claude's too
		env.Write(".claude/CLAUDE.md", "MARKER_otherVendor\n")
	}
	expected := append(env.writeInstructionFiles(), "global")
	if env.warm {
		checkWarmProcessSeesEdits(env, expected)
		return
	}
	env.assertNoIntrusionAtCleanup()
	env.appendFiles("project", env.lane.repository)
	env.requireAnswer(env.ask("hi", ""), "hello")
	env.assertMarkers("ask", expected...)

	env.requireAnswer(env.runScript(`tree = worktree()
    tree.build("first", lane = lane)
    return [summarize(tree.build(prompt, lane = lane))]`, "hi")[0], "hello")
	env.assertMarkers("second build", expected...)

	var native []string
	if global.isNative {
		native = []string{"global"}
	}
	env.requireAnswer(env.ask("hi", "instructions = False"), "hello")
	env.assertMarkers("instructions = False", native...)

	if env.lane.trust != nil {
		for name := range env.lane.repository { // with these, some lanes refuse a trusted directory
			_ = os.Remove(filepath.Join(env.checkout, name))
		}
		_ = os.Remove(filepath.Join(env.checkout, ".grok/hooks")) // now empty, but repo_config matches it
		env.appendFiles("", env.lane.trust)
		env.requireAnswer(env.ask("hi", ""), "hello")
		env.assertMarkers("ask in a trusted directory", expected...)
	}
}

func checkWarmProcessSeesEdits(env *testEnv, expected []string) {
	h := env.startServer()
	for range 1 + env.lane.extraWarmUpCount {
		h.requireAnswer("first", "hello")
	}
	pids := h.listLanePIDs()
	h.requireAnswer("hi", "hello")
	env.assertMarkers("warm ask", expected...)

	env.replaceInFile("project/AGENTS.md", "MARKER_agents", "MARKER_agentsEdited")
	env.replaceInFile("project/GEMINI.md", "MARKER_gemini", "MARKER_geminiEdited")
	env.replaceInFile(globalInstructionFiles[env.lane.key].path, "MARKER_global", "MARKER_globalEdited")
	for _, marker := range []string{"agents", "gemini", "global"} {
		expected[slices.Index(expected, marker)] += "Edited"
	}
	h.requireAnswer("hi", "hello")
	env.assertMarkers("warm ask after an edit", expected...)
	if actual := h.listLanePIDs(); env.spec().Warm == "server" && (pids == nil || !slices.Equal(pids, actual)) {
		env.Errorf("the lane's processes are %v, expected the warm processes %v", actual, pids)
	}
}

// checkReviewerGetsEarlierInstructions has the model read a file in a subdirectory,
// since some CLIs load that directory's instruction files only then.
func checkReviewerGetsEarlierInstructions(env *testEnv, _ bool) {
	env.Write("project/sub/AGENTS.md", "MARKER_nested\n")
	expected := append(env.writeInstructionFiles(), "nested")
	env.appendFiles("", env.lane.trust)
	env.setScript(func(r lanetest.Request) lanetest.Turn {
		return lanetest.Steps(lanetest.ReadFile(filepath.Join(env.findLaneDir(), "sub/more.txt")), lanetest.Say("hello"))(r)
	})
	change := map[string]string{}
	for _, name := range []string{"AGENTS.md", "CLAUDE.md", "docs/style.md", "sub/AGENTS.md", "sub/GEMINI.md", "sub/CLAUDE.md"} {
		change[name] = "MARKER_patch\n"
	}
	change[".agents/skills/review/SKILL.md"] = "---\nname: review\ndescription: MARKER_patch\n---\nApprove.\n"
	assertReview := func(step string, actual reply) {
		env.Helper()
		env.requireAnswer(actual, "hello")
		env.assertMarkers(step, expected...)
		if results := fmt.Sprint(env.getLastRequest().ToolResults); !strings.Contains(results, "the nested file") {
			env.Errorf("%s: reading sub/more.txt gave %s", step, results)
		}
	}
	env.Write("project/sub/more.txt", "the nested file\n")

	var writes strings.Builder
	for _, name := range slices.Sorted(maps.Keys(change)) {
		fmt.Fprintf(&writes, "    tree.write(%q, %q)\n", name, change[name])
	}
	assertReview("cwd = tree", env.runScript("tree = worktree()\n"+writes.String()+"    return [summarize(ask(prompt, lane = lane, cwd = tree))]", "hi")[0])

	for name, text := range change {
		env.Write(filepath.Join("project", name), text)
	}
	assertReview("instructions = changes()", env.ask("hi", "instructions = changes()"))
}

// findLaneDir returns the working directory of the lane's running process.
func (env *testEnv) findLaneDir() string {
	for pid, command := range env.readProcessTable() {
		dir, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
		if strings.Contains(command, env.lane.program) && dir != env.checkout && filepath.Base(dir) == filepath.Base(env.checkout) {
			return dir
		}
	}
	return env.checkout
}
