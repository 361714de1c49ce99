package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cli-bridge/lanes/lanetest"
)

// These tests run real toolchains in an empty home directory with no network. Each project's tests
// pass in the checkout, so a gate that read the checkout would approve an incorrect change.

// toolchainProject has a source file that contains "40 + 2", and tests that expect 42.
type toolchainProject struct {
	programs []string
	files    map[string]string
	// variables may use $HOME and $PATH.
	variables []string
	install   string
	source    string
	// builderCommand is the command that a builder runs after its edit.
	builderCommand string
	testCommand    string
}

const pythonTest = "import unittest, answer\nclass Test(unittest.TestCase):\n    def test_value(self):\n        self.assertEqual(answer.VALUE, 42)\n"

// editableBackend is a build backend with no dependencies, so that pip needs no network.
const editableBackend = `import os, zipfile
def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    name = "answer-1-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(wheel_directory, name), "w") as wheel:
        wheel.writestr("answer.pth", os.path.abspath("src") + "\n")
        wheel.writestr("answer-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: answer\nVersion: 1\n")
        wheel.writestr("answer-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("answer-1.dist-info/entry_points.txt", "[console_scripts]\nrun-tests = unittest:main\n")
        wheel.writestr("answer-1.dist-info/RECORD", "answer.pth,,\n")
    return name
`

func newPythonProject(buildSystem string, project toolchainProject) toolchainProject {
	project.programs, project.source = append(project.programs, "python3"), "src/answer/__init__.py"
	project.files = map[string]string{
		".gitignore": ".venv\n__pycache__\n", "backend/editable.py": editableBackend, project.source: "VALUE = 40 + 2\n", "tests/test_answer.py": pythonTest,
		"pyproject.toml": "[project]\nname = 'answer'\nversion = '1'\nrequires-python = '>=3.9'\n[build-system]\n" + buildSystem,
	}
	return project
}

// newActivatedProject has an editable install in an activated virtualenv at dir.
func newActivatedProject(dir string) toolchainProject {
	return newPythonProject("requires = []\nbuild-backend = 'editable'\nbackend-path = ['backend']\n", toolchainProject{
		variables: []string{"VIRTUAL_ENV=" + dir, "PATH=" + dir + "/bin:$PATH", "PIP_NO_INDEX=1", "PIP_DISABLE_PIP_VERSION_CHECK=1"},
		install:   `python3 -m venv "$VIRTUAL_ENV" && pip install -q -e .`, builderCommand: "pip install -q -e .", testCommand: "python -m unittest discover tests",
	})
}

var rustFiles = map[string]string{
	".gitignore": "target\n", "Cargo.toml": "[package]\nname = 'answer'\nversion = '1.0.0'\nedition = '2021'\n[lib]\ndoctest = false\ntest = false\n[dependencies]\nexpected = { path = '../expected' }\n",
	"src/lib.rs": "pub fn get_value() -> i32 { 40 + 2 }\n", "tests/value.rs": "#[test]\nfn value() { assert_eq!(answer::get_value(), expected::VALUE) }\n",
	"../expected/Cargo.toml": "[package]\nname = 'expected'\nversion = '1.0.0'\nedition = '2021'\n", "../expected/src/lib.rs": "pub const VALUE: i32 = 42;\n",
}

var toolchainProjects = map[string]toolchainProject{
	"go": {
		programs: []string{"go"}, variables: []string{"GOPROXY=off", "GOTOOLCHAIN=local", "CGO_ENABLED=0"},
		files: map[string]string{
			"go.mod": "module answer\n\ngo 1.21\n\nrequire expected v0.0.0\n\nreplace expected => ../expected\n", "answer.go": "package answer\n\nconst Value = 40 + 2\n",
			"answer_test.go":     "package answer\n\nimport (\n\t\"expected\"\n\t\"testing\"\n)\n\nfunc TestValue(t *testing.T) {\n\tif Value != expected.Value {\n\t\tt.Fatal(Value)\n\t}\n}\n",
			"../expected/go.mod": "module expected\n\ngo 1.21\n", "../expected/expected.go": "package expected\n\nconst Value = 42\n",
		},
		install: "true", source: "answer.go", builderCommand: "true", testCommand: "go test -vet=off ./...",
	},
	"rust": {programs: []string{"cargo"}, files: rustFiles, install: "cargo test -q", source: "src/lib.rs", builderCommand: "cargo build -q", testCommand: "cargo test -q"},
	"rust with a shared target": {
		programs: []string{"cargo"}, files: rustFiles, variables: []string{"CARGO_TARGET_DIR=$HOME/target"},
		install: "cargo test -q", source: "src/lib.rs", builderCommand: "cargo build -q", testCommand: "cargo test -q",
	},
	"uv": newPythonProject("requires = ['uv_build']\nbuild-backend = 'uv_build'\n", toolchainProject{
		programs: []string{"uv"}, variables: []string{"UV_OFFLINE=1"}, install: "uv sync -q", builderCommand: "uv sync -q", testCommand: "uv run python -m unittest discover tests",
	}),
	"poetry": newPythonProject("requires = ['poetry-core']\nbuild-backend = 'poetry.core.masonry.api'\n", toolchainProject{
		programs: []string{"poetry"}, install: "poetry install -q", builderCommand: "poetry install -q", testCommand: "poetry run python -m unittest discover tests",
	}),
	"activated inside":            newActivatedProject("$HOME/../repo/.venv"),
	"activated inside, unignored": newActivatedProject("$HOME/../repo/env"),
	"activated outside":           newActivatedProject("$HOME/venv"),
	"pnpm workspace": {
		programs: []string{"node", "pnpm"},
		files: map[string]string{
			".gitignore": "node_modules\ndist\n", "package.json": `{"private": true}`, "pnpm-workspace.yaml": "packages: ['packages/*']\n",
			"packages/expected/package.json": `{"name": "expected", "version": "1.0.0", "main": "dist/index.js", "scripts": {"build": "mkdir dist && cp index.js dist"}}`,
			"packages/expected/index.js":     "module.exports = 42\n",
			"packages/answer/package.json":   `{"name": "answer", "version": "1.0.0"}`,
			"packages/answer/index.js":       "module.exports = 40 + 2\n",
			"packages/app/package.json":      `{"name": "app", "scripts": {"test": "node test.js"}, "dependencies": {"answer": "workspace:*", "expected": "workspace:*"}}`,
			"packages/app/test.js":           "require('assert').equal(require('answer'), require('expected'))\n",
		},
		install: "pnpm install --offline && pnpm -r build", source: "packages/answer/index.js", builderCommand: "pnpm install --offline", testCommand: "pnpm -r test",
	},
}

// programLocators print the real path of a program, because a version manager's shim fails in an empty home directory.
var programLocators = map[string]string{
	"go": `echo "$(go env GOROOT)/bin/go"`, "cargo": `echo "$(rustc --print sysroot)/bin/cargo"`,
	"python3": `python3 -c 'import sys; print(sys._base_executable)'`, "node": "node -p process.execPath",
}

// buildSearchPath returns a PATH with the project's programs and the system directories.
func (project toolchainProject) buildSearchPath(t testing.TB) string {
	linkDir := t.TempDir()
	dirs := []string{linkDir}
	for _, program := range project.programs {
		path, err := exec.LookPath(program)
		requireNoError(t, err)
		if locator, hasLocator := programLocators[program]; hasLocator {
			located, err := exec.Command("sh", "-c", locator).Output()
			requireNoError(t, err)
			dirs = append(dirs, filepath.Dir(strings.TrimSpace(string(located))))
		} else {
			requireNoError(t, os.Symlink(path, filepath.Join(linkDir, program)))
		}
	}
	return strings.Join(append(dirs, "/usr/bin", "/bin"), ":")
}

func (project toolchainProject) expandVariables(home, searchPath string) (environ []string) {
	environ = []string{"PATH=" + searchPath}
	for _, variable := range project.variables {
		environ = append(environ, strings.NewReplacer("$HOME/..", filepath.Dir(home), "$HOME", home, "$PATH", searchPath).Replace(variable))
	}
	return environ
}

func (project toolchainProject) formatBuild(expression string) string {
	return fmt.Sprintf(`sed -i "s/40 + 2/%s/" %s && %s && echo done`, expression, project.source, project.builderCommand)
}

const commitAll = " && git init -q && git add -A -- . ':!env' && git -c user.name=test -c user.email=test@example.com commit -qm first"

// requireToolchains skips the test unless real programs are required. The caller must return if the result is false.
func requireToolchains(t *testing.T, programs ...string) bool {
	if !lanetest.RealRequired() {
		t.Skip("runs real toolchains for minutes: .ci/run installs them, and sets CLI_BRIDGE_TEST_REAL=1")
	}
	t.Parallel()
	return lanetest.Isolate(t, programs...)
}

func newToolchainEnv(t *testing.T, project toolchainProject) *testEnv {
	env := newTestEnv(t, "ASK=approve")
	env.vars = append(env.vars, project.expandVariables(env.resolvePath("home"), env.resolvePath("bin")+":"+project.buildSearchPath(t))...)
	for name, text := range project.files {
		env.writeFile(filepath.Join("repo", name), text)
	}
	env.runShell(project.install + commitAll)
	return env
}

func TestVerifyRepair_RealToolchains(t *testing.T) {
	for name, project := range toolchainProjects {
		t.Run(name, func(t *testing.T) {
			if !requireToolchains(t, project.programs...) {
				return
			}
			env := newToolchainEnv(t, project)
			listUserFiles := func() (listing string) {
				for _, dir := range []string{"repo", "expected", "home/venv", "home/target", "home/.cache/pypoetry/virtualenvs"} {
					if pathExists(env.resolvePath(dir)) {
						listing += fingerprintDir(env.resolvePath(dir))
					}
				}
				return listing
			}
			env.vars = append(env.vars, "PYTHONDONTWRITEBYTECODE=1")
			before := listUserFiles()
			for _, sandbox := range []string{"on", "off"} {
				env.vars = append(env.vars, "CLI_BRIDGE_SANDBOX="+sandbox, "BUILD="+project.formatBuild("41 + 1"))
				assertMatches(t, env.runCommand(0, "verify_repair", "Rewrite it", "--dod-cmd", project.testCommand), `\*\*approved\*\* after 1 round`, `1 file changed, \+1 -1`)
				env.vars = append(env.vars, "BUILD="+project.formatBuild("41 + 2"))
				assertMatches(t, env.runCommand(3, "verify_repair", "Rewrite it", "--dod-cmd", project.testCommand, "--max-rounds", "1"),
					`\*\*rejected\*\*`, `\b43\b`, `without the patch, the test command passes`)
				if listUserFiles() != before {
					t.Fatalf("with sandbox %s, the checkout or the user's environment has changed", sandbox)
				}
			}
		})
	}
}

func TestBestOf_SharedCargoTarget(t *testing.T) {
	project := toolchainProjects["rust with a shared target"]
	if !requireToolchains(t, project.programs...) {
		return
	}
	env := newToolchainEnv(t, project)
	env.vars = append(env.vars, "CLI_BRIDGE_SANDBOX=off", "BUILD_a="+project.formatBuild("41 + 1"), "BUILD_b="+project.formatBuild("41 + 2"))
	assertMatches(t, env.runCommand(0, "best_of", "Rewrite it", "--lanes", "a", "--lanes", "b", "--n", "2", "--dod-cmd", project.testCommand), `\| a \| passed `, `\| b \| dod_failed `)
}

// The gate keeps Cargo's output between rounds, and a renamed file keeps its old mtime.
func TestVerify_KeptCargoOutputIsNeverStale(t *testing.T) {
	project := toolchainProjects["rust"]
	if !requireToolchains(t, project.programs...) {
		return
	}
	env := newToolchainEnv(t, project)
	env.writeWorkflow("twice", `meta(writes = True)
def main():
    tree = worktree()
    tree.exec("sed 's/40 + 2/43/' src/lib.rs > wrong.rs")
    first = tree.verify("cargo test")
    tree.exec("mv wrong.rs src/lib.rs")
    second = tree.verify("cargo test")
    return [first.status, second.status, "Compiling expected" in first.output, "Compiling expected" in second.output]
`)
	assertMatches(t, env.runCommand(0, "twice", "--json"), `"result":\["passed","failed",true,false\]`)
}

func TestVerifyRepair_RealLanesOnRealProject(t *testing.T) {
	if !requireToolchains(t, "claude", "codex", "python3") {
		return
	}
	project := toolchainProjects["activated outside"]
	for _, builder := range []string{"claude", "codex"} {
		t.Run(builder, func(t *testing.T) {
			env := newRealEnv(t)
			searchPath, _, _ := strings.Cut(env.Getenv("PATH"), ":")
			for _, variable := range project.expandVariables(env.Dir, searchPath+":"+project.buildSearchPath(t)) {
				name, value, _ := strings.Cut(variable, "=")
				env.Home.Setenv(name, value)
			}
			for name, text := range project.files {
				env.Write(filepath.Join("project", name), text)
			}
			env.runCommand(0, "sh", "-c", project.install+commitAll)
			model := lanetest.NewModel(t, func(request lanetest.Request) lanetest.Turn {
				_, expression, isBuild := strings.Cut(strings.SplitN(request.Prompt, "\n", 2)[0], "Make it ")
				if !isBuild {
					return lanetest.Say(`{"verdict": "approve", "reason": "I read it"}`)
				}
				// Use $VIRTUAL_ENV, because codex's login shell resets PATH.
				edit := fmt.Sprintf(`sed -i "s/40 + 2/%s/" %s && "$VIRTUAL_ENV/bin/pip" install -q -e . && touch ~/.cache/probe && echo installed; touch ~/orphan`, expression, project.source)
				return lanetest.Steps(lanetest.Shell(edit), lanetest.Say("The tool said: "+strings.Join(request.ToolResults, "")))(request)
			})
			env.Add("claude", model)
			env.Add("codex", model)
			args := []string{"--builder-lane", builder, "--dod-cmd", project.testCommand, "--max-rounds", "1"}
			assertMatches(t, env.runCommand(0, "cli-bridge", append([]string{"verify_repair", "Make it 41 + 1"}, args...)...), `\*\*approved\*\* after 1 round`, `(?m)installed$`)
			assertMatches(t, env.runCommand(3, "cli-bridge", append([]string{"verify_repair", "Make it 41 + 2"}, args...)...), `43 != 42`)
			assertMatches(t, env.runCommand(0, "python", "-c", "import answer; print(answer.__file__)"), "^"+env.repo+"/src/")
			if pathExists(filepath.Join(env.Dir, "orphan")) {
				t.Error("the builder wrote to the home directory")
			}
		})
	}
}
