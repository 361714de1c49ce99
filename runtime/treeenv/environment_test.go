package treeenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes/fsutil"
)

// fixture is a home directory with a checkout, and a state directory with its tree.
type fixture struct {
	t       *testing.T
	home    string
	project Project
}

func newFixture(t *testing.T, stateName string, files ...string) fixture {
	home := fsutil.RealPath(t.TempDir())
	state := filepath.Join(home, stateName)
	f := fixture{t, home, Project{CheckoutRoot: home + "/app", TreeRoot: state + "/app", WorkDir: state + "/app", StateDir: state, Files: files}}
	f.writeFile("app/where", "checkout")
	f.writeFile(stateName+"/app/where", "tree")
	return f
}

func (f fixture) writeFile(name, text string) {
	path := filepath.Join(f.home, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		f.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "HOME", f.home)), 0o600); err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) fork(variables ...string) *Environment {
	environ := []string{"HOME=" + f.home, "PATH=" + os.Getenv("PATH")}
	for _, variable := range variables {
		environ = append(environ, strings.ReplaceAll(variable, "~", f.home))
	}
	env, err := newUserEnvironment(f.project, environ).fork(f.t.Context(), f.project, f.project.StateDir+"/env", f.project.StateDir+"/cargo")
	if err != nil {
		f.t.Fatal(err)
	}
	return env
}

func (f fixture) runShell(env *Environment, line string) string {
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir, cmd.Env = f.project.TreeRoot, env.Environ()
	output, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestFork_RetargetsVariables(t *testing.T) {
	f := newFixture(t, "state", "Cargo.toml", "go.mod")
	f.writeFile("app/ignored.pem", "")
	f.writeFile(".cargo/config.toml", "[build]\ntarget-dir = 'shared'\n")
	env := f.fork("NODE_PATH=/lib:~/app/src", "CFLAGS=-I~/app", "CERT=~/app/ignored.pem", "OTHER=~/app2", "GOBIN=~/bin", "MIX_BUILD_PATH=_build", "BUILD_DIR=~")
	for name, expected := range map[string]string{
		"NODE_PATH": "/lib:~/state/app/src", "CFLAGS": "-I~/state/app", "CERT": "~/app/ignored.pem", "OTHER": "~/app2", "GOBIN": "~/state/env/gobin",
		"CARGO_BUILD_TARGET_DIR": "~/state/cargo/CARGO_BUILD_TARGET_DIR", "MIX_BUILD_PATH": "_build", "BUILD_DIR": "~",
	} {
		if actual := strings.ReplaceAll(env.variables[name], f.home, "~"); actual != expected {
			t.Errorf("%s = %q, expected %q", name, actual, expected)
		}
	}
}

func TestFork_ExtendsOnlyTheUsersMiseTrust(t *testing.T) {
	for name, c := range map[string]struct{ trusted, config, expected string }{
		"untrusted":        {"other", "", ""},
		"mise trust":       {"app", "", "~/state/app"},
		"a trusted prefix": {"other", "[settings]\ntrusted_config_paths = ['~']", "~/state/app:~"},
	} {
		f := newFixture(t, "state")
		f.writeFile(".config/mise/config.toml", c.config)
		f.writeFile(".local/state/mise/trusted-configs/file", "")
		if err := os.Symlink(filepath.Join(f.home, c.trusted), f.home+"/.local/state/mise/trusted-configs/link"); err != nil {
			t.Fatal(err)
		}
		if actual := strings.ReplaceAll(f.fork().variables[miseTrustVariable], f.home, "~"); actual != c.expected {
			t.Errorf("%s: %s = %q, expected %q", name, miseTrustVariable, actual, c.expected)
		}
	}
}

func TestRetargetCommand_KeepsPathsLiteral(t *testing.T) {
	for _, stateName := range []string{"state", "my $(state) 'dir'"} {
		f := newFixture(t, stateName)
		env := f.fork()
		for _, line := range []string{"cat ~/app/where", `cd "$HOME/app" && cat where`, "cat '" + f.home + "/app/where'"} {
			command, err := env.RetargetCommand(effect.CommandLine{Shell: line}, t.TempDir())
			if actual := f.runShell(env, command.Shell); err != nil || actual != "tree" {
				t.Errorf("%s became %s, and printed %q; error %v", line, command.Shell, actual, err)
			}
		}
	}
}

// The interpreter is neither activated nor on PATH, as with conda run or a path in a Makefile.
func TestFork_RetargetsEditableInstallsOfAnyInterpreter(t *testing.T) {
	f := newFixture(t, "state", "src/plain.py")
	if output, err := exec.Command("python3", "-m", "venv", "--without-pip", f.home+"/venv").CombinedOutput(); err != nil {
		t.Skipf("python3 cannot create a virtualenv: %v\n%s", err, output)
	}
	siteDirs, _ := filepath.Glob(f.home + "/venv/lib/*/site-packages")
	site := strings.TrimPrefix(siteDirs[0], f.home)
	f.writeFile(site+"/paths.pth", "HOME/app/src\nimport __editable___finder\n")
	f.writeFile(site+"/__editable___finder.py", `import sys, importlib.util
MAPPING = {"mapped": "HOME/app/mapped.py"}
class Finder:
    def find_spec(name, *_):
        return importlib.util.spec_from_file_location(name, MAPPING[name]) if name in MAPPING else None
sys.meta_path.append(Finder)
`)
	f.writeFile("own/sitecustomize.py", "print('own')")
	for root, where := range map[string]string{"app": "checkout", "state/app": "tree"} {
		f.writeFile(root+"/src/plain.py", "print('"+where+"')")
		f.writeFile(root+"/mapped.py", "print('"+where+"')")
	}
	if actual := f.runShell(f.fork("PYTHONPATH=~/own"), "cd /; ~/venv/bin/python -c 'import plain, mapped' | xargs"); actual != "own tree tree" {
		t.Errorf("the imports printed %q", actual)
	}
}

func TestIsolateNamedPaths_ReplacesOutputDirsAndVirtualenvs(t *testing.T) {
	f := newFixture(t, "state", "src/plain.py")
	if output, err := exec.Command("python3", "-m", "venv", "--without-pip", f.home+"/venv").CombinedOutput(); err != nil {
		t.Skipf("python3 cannot create a virtualenv: %v\n%s", err, output)
	}
	siteDirs, _ := filepath.Glob(f.home + "/venv/lib/*/site-packages")
	f.writeFile(strings.TrimPrefix(siteDirs[0], f.home)+"/paths.pth", "HOME/app/src\n")
	f.writeFile("app/src/plain.py", "print('checkout')")
	f.writeFile("state/app/src/plain.py", "print('tree')")
	env := f.fork()
	for line, expectedPrefix := range map[string]string{
		"PYTHONPATH=. ~/venv/bin/python -c 'import plain'":        "tree",
		". $HOME/venv/bin/activate && echo $VIRTUAL_ENV":          f.home + "/state/env/",
		"CARGO_TARGET_DIR=$HOME/target printenv CARGO_TARGET_DIR": f.home + "/state/cargo/",
		"echo --target-dir " + f.home + "/output":                 "--target-dir " + f.home + "/state/cargo/",
	} {
		command := effect.CommandLine{Shell: line}
		if err := env.IsolateNamedPaths(t.Context(), command); err != nil {
			t.Fatal(err)
		}
		command, err := env.RetargetCommand(command, t.TempDir())
		if actual := f.runShell(env, command.Shell); err != nil || !strings.HasPrefix(actual, expectedPrefix) {
			t.Errorf("%s printed %q, expected %q at its start; error %v", line, actual, expectedPrefix, err)
		}
	}
}
