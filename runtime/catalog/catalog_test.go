package catalog

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
)

const (
	script        = "def main():\n    pass\n"
	workflowsDir  = "repo/.cli-bridge/workflows/"
	projectConfig = "repo/.cli-bridge/config.json"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a directory with the subdirectories user, state and repo.
type fixture struct {
	t   *testing.T
	dir string
}

func newFixture(t *testing.T, scriptPaths ...string) fixture {
	f := fixture{t, t.TempDir()}
	f.writeFile("repo/.git", "")
	f.writeFile(projectConfig, `{"retries": 2}`)
	for _, path := range scriptPaths {
		f.writeFile(path, script)
	}
	return f
}

func (f fixture) writeFile(relativePath, text string) {
	path := filepath.Join(f.dir, relativePath)
	requireNoError(f.t, os.MkdirAll(filepath.Dir(path), 0o700))
	requireNoError(f.t, os.WriteFile(path, []byte(text), 0o600))
}

// openCatalog reads the files again. The catalog has the presets jury, plan and review, and the native tool doctor.
func (f fixture) openCatalog() *Catalog {
	preset := &fstest.MapFile{Data: []byte(script)}
	files := &Files{Presets: fstest.MapFS{"jury.star": preset, "plan.star": preset, "review.star": preset}, MaxBytes: 1000}
	project := FindProject(files, filepath.Join(f.dir, "repo"), filepath.Join(f.dir, "state"))
	c, err := New(files, filepath.Join(f.dir, "user"), project, map[string]*signature.Signature{"doctor": {}})
	requireNoError(f.t, err)
	return c
}

func (f fixture) trustProject() {
	_, err := f.openCatalog().project.Trust()
	requireNoError(f.t, err)
}

func TestFind_PrefersProjectThenUserThenBuiltIn(t *testing.T) {
	f := newFixture(t, "user/plan.star", "user/review.star", "user/doctor.star", "user/My-Tool.star", "user/plan_test.star", "user/.hidden.star", workflowsDir+"review.star")
	f.trustProject()
	c := f.openCatalog()
	for input, expected := range map[string]Origin{
		"jury": BuiltIn, "plan": FromUser, "review": FromProject, "@presets//review": BuiltIn, "doctor": BuiltIn, "my-tool": FromUser,
	} {
		if tool, err := c.Find(input); err != nil || tool.Origin != expected {
			t.Errorf("Find(%q) = %+v, %v; expected the origin %s", input, tool, err, expected)
		}
	}
	_, err := c.Find("missing")
	notFound, ok := errors.AsType[*NotFoundError](err)
	if !ok || strings.Join(notFound.Known, " ") != "doctor jury my_tool plan review" {
		t.Errorf("Find(missing) returned %#v, expected a NotFoundError without test and hidden files", err)
	}
}

func TestFind_RejectsUntrustedProjectScript(t *testing.T) {
	c := newFixture(t, workflowsDir+"review.star", workflowsDir+"deploy.star", workflowsDir+"doctor.star").openCatalog()
	for _, name := range []string{"review", "deploy"} {
		if _, err := c.Find(name); err == nil || !strings.Contains(err.Error(), "cli-bridge trust") {
			t.Errorf("Find(%q) returned %v, expected a request for trust", name, err)
		}
		if tool := c.FindUntrusted(name); tool == nil || tool.Origin != FromProject {
			t.Errorf("FindUntrusted(%q) = %+v, expected the project's script", name, tool)
		}
	}
	if tool, err := c.Find("doctor"); err != nil || tool.Path != "" {
		t.Errorf("Find(doctor) = %+v, %v; expected the native tool", tool, err)
	}
	if _, text := c.project.Config(); text != "" {
		t.Errorf("Config() = %q, expected none", text)
	}
}

func TestTrust_ExpiresWhenCoveredFileChanges(t *testing.T) {
	for changedPath, isExpired := range map[string]bool{
		projectConfig:                     true,
		workflowsDir + "deploy.star":      true,
		workflowsDir + "added.star":       true,
		"repo/lib.star":                   true,
		workflowsDir + "deploy_test.star": false,
		"repo/README.md":                  false,
	} {
		f := newFixture(t, "repo/lib.star")
		f.writeFile(workflowsDir+"deploy.star", `load("../../lib.star", "main")`)
		f.trustProject()
		f.writeFile(changedPath, "# changed")
		c := f.openCatalog()
		if c.project.IsTrustExpired() != isExpired || c.project.Trusted == isExpired {
			t.Errorf("after a change to %s: project = %+v, expected IsTrustExpired() = %t", changedPath, c.project, isExpired)
		}
		if _, text := c.project.LastTrustedConfig(); isExpired && text != `{"retries": 2}` {
			t.Errorf("after a change to %s: LastTrustedConfig() = %q", changedPath, text)
		}
		if _, err := c.Reload(FromProject, effect.Program{Main: filepath.Join(f.dir, workflowsDir, "deploy.star")}); (err != nil) != isExpired {
			t.Errorf("after a change to %s: Reload returned %v", changedPath, err)
		}
	}
}

func TestDistrust_DeletesTrustRecord(t *testing.T) {
	f := newFixture(t)
	f.trustProject()
	requireNoError(t, f.openCatalog().project.RevokeTrust())
	if project := f.openCatalog().project; project.Trusted || project.IsTrustExpired() {
		t.Errorf("project = %+v, expected it to be neither trusted nor expired", project)
	}
}

func TestSource_ReturnsTextThatWasCheckedForTrust(t *testing.T) {
	f := newFixture(t, workflowsDir+"deploy.star")
	f.trustProject()
	tool, err := f.openCatalog().Find("deploy")
	requireNoError(t, err)
	f.writeFile(workflowsDir+"deploy.star", "# changed")
	if source, err := tool.Source(); err != nil || source != script {
		t.Errorf("Source() = %q, %v; expected %q", source, err, script)
	}
}

func TestProgram_RejectsInvalidLoads(t *testing.T) {
	f := newFixture(t)
	f.writeFile("user/a.star", `load("b.star", "x")`)
	f.writeFile("user/b.star", `load("a.star", "x")`)
	c := f.openCatalog()
	inline, err := c.Inline(`load("a.star", "x")`)
	requireNoError(t, err)
	for expected, tool := range map[string]*Tool{"b.star → ": c.FindUntrusted("a"), "only from @presets//": inline} {
		if _, err := tool.Program(); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("Program of %s returned %v, expected %q", tool.Name, err, expected)
		}
	}
}

func TestFormat_PreservesSyntaxThatBuildifierLacks(t *testing.T) {
	tool, err := newFixture(t).openCatalog().Inline("def main():\n\tcast=b'é'\n\twhile cast:\n\t\tbreak")
	requireNoError(t, err)
	const expected = "def main():\n    cast = b'é'\n    while cast:\n        break\n"
	if actual, err := tool.Format(); err != nil || actual != expected {
		t.Errorf("Format() = %q, %v; expected %q", actual, err, expected)
	}
}
