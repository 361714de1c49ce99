package runtime

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"cli-bridge/builtins/signature"
	"cli-bridge/runtime/job"
)

// TestMain lets the test binary serve as the engine's subprocesses.
func TestMain(m *testing.M) {
	if isSubprocess, err := RunSubprocessMain(os.Args[1:], nil, nil); err != nil {
		os.Exit(1)
	} else if !isSubprocess {
		os.Exit(m.Run())
	}
}

// newPresets returns presets whose prompts, and the name that they load, depend on version.
func newPresets(version int) fstest.MapFS {
	script := fmt.Appendf(nil, "load('lib/text.star', 'V%d')\ndef main():\n    ask(V%[1]d, lane = 'gpt')\n    return V%[1]d\n", version)
	return fstest.MapFS{
		"lib/text.star": {Data: fmt.Appendf(nil, "V%d = 'v%[1]d'\nPROMPT = 'p%[1]d'\n", version)},
		"first.star":    {Data: script},
		"second.star":   {Data: script},
	}
}

func TestResume_UsesStoredPresets(t *testing.T) {
	home, project := t.TempDir(), t.TempDir()
	for _, name := range []string{"HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(name, home)
	}
	scriptPath := filepath.Join(project, "own.star")
	source := "load('@presets//lib/text.star', 'PROMPT')\ndef main():\n    ask(PROMPT, lane = 'gpt')\n    return [PROMPT, call('first'), call('second')]\n"
	if err := os.WriteFile(scriptPath, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	runWithVersion := func(version int, args signature.Args) job.Report {
		engine, err := NewEngine(newPresets(version), nil)
		if err != nil {
			t.Fatal(err)
		}
		defer engine.Close()
		engine.Mock = true
		w, err := engine.Open(project, "")
		if err != nil {
			t.Fatal(err)
		}
		started, err := engine.Start(t.Context(), w, w.Catalog.File(scriptPath), args, job.Callbacks{})
		if err != nil {
			t.Fatal(err)
		}
		return started.Wait(t.Context())
	}

	// The run pauses inside first, so second is first loaded after the upgrade.
	paused := runWithVersion(1, signature.Args{"max_calls": {JSON: "1"}})
	resumed := runWithVersion(2, signature.Args{"max_calls": {JSON: "3"}, "resume_id": {Strings: []string{paused.RunID}}})
	if expected := `["p1","v1","v2"]`; resumed.Result != expected || resumed.Calls != 2 || resumed.Replayed != 1 {
		t.Errorf("first resume = %+v, expected %s after 2 calls and 1 replay", resumed, expected)
	}
	again := runWithVersion(3, signature.Args{"resume_id": {Strings: []string{paused.RunID}}})
	if again.Result != resumed.Result || again.Calls != 0 {
		t.Errorf("second resume = %+v, expected the same result and no call", again)
	}
}
