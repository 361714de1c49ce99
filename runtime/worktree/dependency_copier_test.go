package worktree

import (
	"os/exec"
	"testing"
)

func TestAcquireTree_CopiesDependenciesAndIncludedFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, basicProject+`printf '.env*\n/vendor/*\n!/vendor/keep\nlocal/\n' >> .gitignore; write_file vendor/keep 1; write_file .worktreeinclude '.env.test\nlocal/*.json\n'; commit_all
		write_file vendor/lib/x 1; write_file dir/node_modules/m/x 1; write_file py/pyvenv.cfg 1; write_file py/.gitignore '*\n'; write_file out/big 1
		write_file .env 1; write_file .env.test 1; write_file local/a.json 1; write_file local/b.txt 1
		ln -s $PWD/dir/b dir/node_modules/absolute; ln -s ../b dir/node_modules/relative; ln -s ../../../outside dir/node_modules/away; write_file ../outside far`)
	const list = `git ls-files -oi --exclude-standard | xargs`
	before := readDirContents(t, f.root)
	tree := f.newTree()
	assertEqual(t, "imports", f.runShell(tree.Root, list), ".env.test dir/node_modules/absolute dir/node_modules/away dir/node_modules/m/x dir/node_modules/relative "+
		"local/a.json py/.gitignore py/pyvenv.cfg vendor/lib/x")
	patch := f.runLane(tree, `write_file dir/b tree; write_file dir/node_modules/m/x 2; rm .gitignore; git add -A`)
	assertEqual(t, "links", f.runShell(tree.Root, `cd dir/node_modules; cat absolute relative away`), "treetreefar")
	assertEqual(t, "patch", listPatchedFiles(patch), "[.gitignore dir/b]")
	assertEqual(t, "artifacts", listArtifacts(t, tree), "[]")
	assertSameContents(t, readDirContents(t, f.root), before)
	requireNoError(t, tree.Close())

	bare, err := f.newShadow().AcquireTree(testContext, f.createSnapshot(), Options{})
	requireNoError(t, err)
	defer bare.Close()
	assertEqual(t, "without CopyIgnored", f.runShell(bare.Root, list+`; test ! -e local`), "")
}

func TestAcquireTree_ToolchainsUseTreeSources(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ tool, setup, source, test string }{
		{"go", `write_file go.mod 'module m\ngo 1.21\nrequire dep v0.0.0\nreplace dep => ../dep\n'; write_file ../dep/go.mod 'module dep\ngo 1.21\n'
			write_file ../dep/dep.go 'package dep\nconst Expected = "fi" + "xed"\n'; write_file m.go 'package m\nconst Answer = "broken"\n'
			write_file m_test.go 'package m\nimport ("dep"; "testing")\nfunc TestAnswer(t *testing.T) { if Answer != dep.Expected { t.Fatal(Answer) } }\n'
			go mod vendor; write_file .gitignore 'vendor\n'`, "m.go", `go test -vet=off .`},
		{"npm", `write_file package.json '{"workspaces": ["packages/*"], "scripts": {"test": "node test.js"}}'
			write_file packages/lib/package.json '{"name": "lib", "version": "1.0.0"}'; write_file packages/lib/index.js 'module.exports = "broken"\n'
			write_file test.js 'require("assert").equal(require("lib"), "fixed")\n'; write_file .gitignore 'node_modules\n'
			npm install --offline --no-audit --no-fund --no-update-notifier --cache $TEMP_DIR/npm`, "packages/lib/index.js", `node test.js`},
		// The setup writes the three files of a pip editable install: a .pth file, a finder and a script.
		{"python3", `write_file src/lib/__init__.py 'ANSWER = "broken"\n'; write_file .gitignore '.venv\n__pycache__\n'
			write_file test_lib.py 'import unittest, lib, mapped\nclass T(unittest.TestCase):\n def test(self): self.assertEqual((lib.ANSWER, mapped.ANSWER), ("fixed", "fixed"))\n'
			python3 -m venv --without-pip .venv; site=$(echo .venv/lib/*/site-packages)
			write_file $site/__editable__.lib.pth "$PWD/src\nimport __editable___lib_finder\n"
			write_file $site/__editable___lib_finder.py "import sys, importlib.util as u\nclass F:\n def find_spec(name, *_):\n  if name == 'mapped': return u.spec_from_file_location(name, '$PWD/src/lib/__init__.py')\nsys.meta_path.append(F)\n"
			write_file .venv/bin/check "#!$PWD/.venv/bin/python\nimport unittest\nunittest.main('test_lib', argv=['x'])\n"; chmod +x .venv/bin/check
			.venv/bin/python -c 'import mapped'`, "src/lib/__init__.py",
			`export PYTHONPATH=. PYTHONDONTWRITEBYTECODE=1; .venv/bin/check && . .venv/bin/activate && python -m unittest`},
	} {
		t.Run(c.tool, func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath(c.tool); err != nil {
				t.Skip(c.tool, "is not installed")
			}
			f := newFixture(t, c.setup+"\ncommit_all")
			tree := f.newTree()
			f.runShell(tree.Root, `! (`+c.test+`) > $TEMP_DIR/log 2>&1; grep broken $TEMP_DIR/log`)
			patch := f.runLane(tree, `sed s/broken/fixed/ `+c.source+` > x; mv x `+c.source+"\n"+c.test)
			assertEqual(t, "patch", listPatchedFiles(patch), []string{c.source})
		})
	}
}
