package lanetest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestModel_DrivesClaude(t *testing.T) {
	t.Parallel()
	testProgram(t, "claude", "-p", "--permission-mode", "acceptEdits", "--allowedTools", "Bash")
}

func TestModel_DrivesCodex(t *testing.T) {
	t.Parallel()
	testProgram(t, "codex", "exec", "--skip-git-repo-check", "-s", "workspace-write", "-c", `approval_policy="never"`, "-")
}

func testProgram(t *testing.T, program string, args ...string) {
	if !Isolate(t, program) {
		return
	}
	const prompt, content = " two\n\"lines\" é\n", "it's\n\n$HOME\nEOF\n"
	home := NewHome(t)
	file := filepath.Join(home.Work, "it's new.txt")
	model := NewModel(t, Steps(Shell("echo $((6 * 7))nd"), WriteFile(file, content), ReadFile(file), Say("done")))
	home.Add(program, model)

	cmd := home.Command(program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(prompt), t.Output()
	answer, err := cmd.Output()
	if err != nil || string(answer) != "done\n" {
		t.Fatalf("answer = %q, %v; expected done", answer, err)
	}

	if written, err := os.ReadFile(file); string(written) != content {
		t.Errorf("file = %q, %v; expected %q", written, err, content)
	}
	requests := model.Requests()
	last := requests[len(requests)-1]
	if last.Prompt != prompt || len(last.Prompts) != 1 {
		t.Errorf("prompts = %q, expected only %q", last.Prompts, prompt)
	}
	if last.Model == "" || len(last.Tools) == 0 {
		t.Errorf("model = %q, tools = %q; expected both", last.Model, last.Tools)
	}
	if results := last.ToolResults; len(results) != 3 || !strings.Contains(results[0], "42nd") || !strings.Contains(results[2], "$HOME") {
		t.Errorf("tool results = %q, expected those of the shell, the write and the read", results)
	}
}
