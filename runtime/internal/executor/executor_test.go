package executor

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/internal/trees"
	"cli-bridge/runtime/job"
)

var gptLane = []effect.Lane{{Key: "gpt"}}

func TestAsk_FailureIsNotReplayable(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	request := effect.Request{Ask: &effect.Ask{Call: effect.Call{Prompt: "p", Lanes: gptLane}}}
	f.answer = func(lanes.Call) lanes.Result { return lanes.Result{Text: "answer"} }
	if record := f.execute(f.executor, request); record.NotReplayable || record.Result.Reply.Text != "answer" || record.ReadDir != f.projectDir {
		t.Errorf("record of an answer = %+v", record)
	}
	f.answer = func(lanes.Call) lanes.Result {
		return lanes.Result{Failure: &lanes.Failure{Kind: lanes.Failed, Message: "m"}}
	}
	if record := f.execute(f.executor, request); !record.NotReplayable {
		t.Errorf("record of a failure = %+v, expected NotReplayable", record)
	}
}

func TestBuild_RecordsAuthorAndStateThatRestoreReproduces(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.answer = func(call lanes.Call) lanes.Result {
		requireNoError(t, os.WriteFile(filepath.Join(call.Dir, "a.txt"), []byte("built\n"), 0o600))
		return lanes.Result{Text: "done"}
	}
	call := effect.Call{Prompt: "p", Lanes: gptLane}
	record := f.execute(f.executor, effect.Request{Build: &effect.Build{Call: call, Tree: f.openTree().ID}})

	restored := f.openTree()
	requireNoError(t, f.executor.Restore(t.Context(), &journal.Task{Request: effect.Request{Build: &effect.Build{Call: call, Tree: restored.ID}}}, &record))
	diff := f.execute(f.executor, effect.Request{TreeDiff: &effect.TreeDiff{Tree: restored.ID}}).Result.Diff
	if !strings.Contains(diff.Patch, "+built\n") || len(diff.Authors) != 1 || diff.Authors[0].Key != "gpt" {
		t.Errorf("diff of the restored worktree = %+v", diff)
	}
	f.assertCheckoutContains("a\n")
}

func TestApply_ChangesCheckoutAndMarksPatchApplied(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.execute(f.executor, effect.Request{TreeApply: &effect.TreeApply{Tree: f.openEditedTree().ID}})
	f.assertCheckoutContains("b\n")
	if patches, err := f.store.Patches(testRunID); err != nil || len(patches) != 1 || !patches[0].Applied {
		t.Errorf("patches = %+v, %v; expected one that is applied", patches, err)
	}
}

func TestApprove_PausesWithoutUser(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	task := &journal.Task{Request: effect.Request{Approve: &effect.Approve{Question: "q"}}, Key: journal.EntryKey{Hash: "h", Ordinal: 2}}
	_, err := f.executor.Execute(t.Context(), task)
	expected := []job.Question{{Key: "h", Ordinal: 2, Text: "q"}}
	if actual := f.executor.UnansweredQuestions(); !errors.As(err, new(job.PauseError)) || !slices.Equal(actual, expected) {
		t.Errorf("error = %v, questions = %v; expected a pause and %v", err, actual, expected)
	}
}

func TestInbox_DeliversEachInstructionOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, text := range []string{"first", "second"} {
		_, err := f.store.AddInstruction(testRunID, text, false)
		requireNoError(t, err)
		if actual := f.execute(f.executor, effect.Request{Inbox: &effect.Inbox{}}).Result.Texts; !slices.Equal(actual, []string{text}) {
			t.Errorf("inbox = %q, expected only %q", actual, text)
		}
	}
}

func TestMock_LeavesCheckoutUnchanged(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	mock := Mock(f.executor, f.executor.treeManager, f.events)
	tree := f.openEditedTree()
	apply := effect.Request{TreeApply: &effect.TreeApply{Tree: tree.ID}}
	act := effect.Request{Act: &effect.Act{Commands: []effect.CommandLine{{Shell: "echo c > a.txt"}}}}
	if f.execute(mock, apply).Result.Apply.Done || f.execute(mock, act).Result.Bool {
		t.Error("a mock apply or act was reported as done")
	}
	f.assertCheckoutContains("a\n")

	f.execute(mock, effect.Request{CloseTree: &effect.CloseTree{Tree: tree.ID}})
	if _, err := mock.Execute(t.Context(), &journal.Task{Request: apply}); !errors.Is(err, trees.ErrClosed) {
		t.Errorf("mock apply of a closed worktree: error = %v, expected ErrClosed", err)
	}
}

func TestDenyWrites_RejectsWorktreeAndAct(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	readOnly := DenyWrites(f.executor)
	for _, request := range []effect.Request{{OpenTree: &effect.OpenTree{}}, {Act: &effect.Act{}}} {
		if _, err := readOnly.Execute(t.Context(), &journal.Task{Request: request}); err == nil || !strings.Contains(err.Error(), "writes = True") {
			t.Errorf("%s: error = %v", request.Kind().Name, err)
		}
	}
	if actual := f.execute(readOnly, effect.Request{Read: &effect.Read{Path: "a.txt"}}).Result.Text; actual != "a\n" {
		t.Errorf("fs.read = %q", actual)
	}
}
