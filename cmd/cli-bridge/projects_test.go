package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// failingProject has tests that fail until "41" in its source becomes "42". The tests import
// the source as an installed package, through a path that could resolve to the checkout.
type failingProject struct {
	locateCommand []string // a command that prints the real path of the toolchain's executable
	files         map[string]string
	install       string
	source        string
	testCommand   string
}

var failingProjects = map[string]failingProject{
	"go": {
		locateCommand: []string{"sh", "-c", `echo "$(go env GOROOT)/bin/go"`},
		files: map[string]string{
			"go.mod":         "module answer\n\ngo 1.21\n",
			"answer.go":      "package answer\n\nconst Value = 41\n",
			"answer_test.go": "package answer\n\nimport \"testing\"\n\nfunc TestValue(t *testing.T) {\n\tif Value != 42 {\n\t\tt.Fatal(\"got\", Value)\n\t}\n}\n",
		},
		install:     "true",
		source:      "answer.go",
		testCommand: "go test -vet=off ./...",
	},
	"node": {
		locateCommand: []string{"node", "-p", "process.execPath"},
		files: map[string]string{
			".gitignore":                  "node_modules\n",
			"packages/answer/index.js":    "module.exports = 41\n",
			"node_modules/equal/index.js": "module.exports = (actual, expected) => { if (actual !== expected) throw new Error('got ' + actual) }\n",
			"answer.test.js":              "require('node:test')('value', () => require('equal')(require('answer'), 42))\n",
		},
		install:     `ln -s "$PWD/packages/answer" node_modules/answer`,
		source:      "packages/answer/index.js",
		testCommand: "node --test",
	},
	"python3": {
		locateCommand: []string{"python3", "-c", "import os, sys; print(os.path.realpath(sys.executable))"},
		files: map[string]string{
			".gitignore":             ".venv\n__pycache__\n",
			"src/answer/__init__.py": "VALUE = 41\n",
			"tests/test_answer.py": "import unittest, answer\nclass Test(unittest.TestCase):\n" +
				"    def test_value(self):\n        assert answer.VALUE == 42, 'got %d' % answer.VALUE\n",
		},
		// The files that pip install -e creates, without the network access that its build backend needs.
		install: `python3 -m venv --without-pip .venv && for site in .venv/lib/*/site-packages; do echo "$PWD/src" > $site/__editable__.answer-1.pth; done
			printf '#!%s/.venv/bin/python\nimport unittest\nunittest.main(None, argv=["", "discover", "tests"])\n' "$PWD" > .venv/bin/check
			chmod +x .venv/bin/check`,
		source:      "src/answer/__init__.py",
		testCommand: ".venv/bin/check",
	},
}

func TestVerifyRepair_RunsRealTestsInWorktree(t *testing.T) {
	t.Parallel()
	for program, project := range failingProjects {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			path, err := exec.Command(project.locateCommand[0], project.locateCommand[1:]...).Output()
			if err != nil && os.Getenv("CLI_BRIDGE_TEST_REAL") != "1" {
				t.Skipf("%s is not installed: %v", program, err)
			}
			requireNoError(t, err)
			cache, err := exec.Command("go", "env", "GOCACHE").Output() // avoids rebuilding the standard library
			requireNoError(t, err)
			env := newTestEnv(t, "ASK=approve", "GOCACHE="+strings.TrimSpace(string(cache)), "GOPROXY=off", "GOTOOLCHAIN=local", "CGO_ENABLED=0",
				`BUILD=sed -i "s/= 4./= $((44 - n))/" `+project.source+`; echo done`)
			requireNoError(t, os.Symlink(strings.TrimSpace(string(path)), env.resolvePath(filepath.Join("bin", program))))
			for name, text := range project.files {
				env.writeFile("repo/"+name, text)
			}
			env.runShell(project.install + " && git init -q && git add -A && git commit -qm first")
			assertMatches(t, env.runShell("! "+project.testCommand), `got 41`)
			before := fingerprintDir(env.resolvePath("repo"))

			// The builder writes 43 and then 42. Neither value reaches the checkout.
			output, err := env.newCommand("verify_repair", "Make it 42", "--dod-cmd", project.testCommand).CombinedOutput()
			assertMatches(t, string(output), `\*\*approved\*\* after 2 rounds`, `Not applied: 1 file changed, \+1 -1\.`)
			if err != nil {
				t.Fatal(err)
			}
			assertMatches(t, env.readFile("log/a.2"), `got 43`)
			if fingerprintDir(env.resolvePath("repo")) != before {
				t.Error("the checkout has changed")
			}
		})
	}
}
