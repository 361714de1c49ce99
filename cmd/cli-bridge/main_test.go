package main

import (
	"flag"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var update = flag.Bool("update", false, "rewrite the expected output in scripts and docs")

var continueOnError = flag.Bool("continue", false, "continue a txtar script after a failed command, to report every failure")

// repoRoot is the absolute path of this repository.
var repoRoot, _ = filepath.Abs("../..")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"cli-bridge": main})
}

// TestScripts runs each txtar script in testdata/scripts, starting in its directory "repo".
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join(repoRoot, "testdata", "scripts"),
		UpdateScripts:       *update,
		ContinueOnError:     *continueOnError,
		RequireExplicitExec: true,
		Cmds:                scriptCommands,
		Condition:           evaluateCondition,
		Setup: func(env *testscript.Env) error {
			vars, err := createEnvironment(env.WorkDir)
			env.Vars = append(env.Vars, vars...)
			env.Cd = filepath.Join(env.WorkDir, "repo")
			return err
		},
	})
}
