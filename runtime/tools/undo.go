package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"cli-bridge/runtime"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/patches"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/worktree"
)

func newJobUndo() *tool {
	return newRunTool("Reverse the apply of a run's patch, keeping later edits.", undoRun, patchParam).markWrites()
}

func undoRun(ctx context.Context, call runtime.ToolCall, s *store.Store, run history.Run) (job.Report, error) {
	if call.Workspace.Config.Mock {
		return job.Report{}, job.Usagef("cannot undo an apply in mock mode; omit --mock, or turn off the setting mock")
	}
	if run.Status == job.Running {
		return job.Report{}, fmt.Errorf("cannot undo %s, because it is still running; wait for it, or cancel it", run.ID)
	}
	applied, err := listAppliedPatches(s, run, call.Args.Text("patch"))
	if err != nil {
		return job.Report{}, err
	}
	if len(applied) == 0 {
		return newUndoReport(nil, fmt.Sprintf("Nothing to do: no patch of %s is applied.", run.ID))
	}
	last := applied[len(applied)-1]
	if laterRun, err := history.Find(s, patches.ReadAppliedBy(last.Path)); err == nil {
		if laterRun.Tool != "resolve_run" {
			return job.Report{}, fmt.Errorf("the patch of %s was applied as part of %s, which continued it; to reverse both, undo %[2]s", run.ID, laterRun.ID)
		}
		return undoRun(ctx, call, s, laterRun)
	}
	shadow, err := openPatchShadow(ctx, call, run, last)
	if err != nil {
		return job.Report{}, err
	}
	var result worktree.ApplyResult
	if records := patches.ListUndoRecords(applied...); records != nil {
		result, err = shadow.Undo(ctx, records)
	} else {
		result, err = shadow.UndoPatch(ctx, last.Text)
	}
	if err != nil {
		return job.Report{}, err
	}
	if !result.Done {
		return job.Report{}, fmt.Errorf("nothing was changed: later edits conflict with undoing %s in these files; revert those edits, or undo the change manually:\n%s", run.ID, formatPathList(result.Conflicts))
	}
	if len(result.Files) == 0 { // the records stay, because the changes may be in a stash or on another branch
		return newUndoReport(nil, fmt.Sprintf("Nothing to do: the checkout no longer contains the changes of %s.", run.ID))
	}
	for _, patch := range applied {
		err = errors.Join(err, patches.MarkUndone(s, run.ID, patch))
	}
	if err != nil {
		return job.Report{}, fmt.Errorf("the files were restored, but %s is still listed as applied: %w", run.ID, err)
	}
	return newUndoReport(result.Files, fmt.Sprintf("Undid %s in %s:\n%s", run.ID, shadow.Root, formatPathList(result.Files)))
}

// listAppliedPatches returns the run's patches that were applied wholly or in part, and whose path
// contains pathPart, oldest first. It returns an error if they belong to different directories.
func listAppliedPatches(s *store.Store, run history.Run, pathPart string) (applied []patches.Patch, err error) {
	listed, err := s.Patches(run.ID)
	if err != nil {
		return nil, err
	}
	for _, entry := range listed {
		if !strings.Contains(entry.Path, pathPart) || !entry.Applied && patches.ListUndoRecords(patches.Patch{Path: entry.Path}) == nil {
			continue
		}
		patch, err := patches.Read(entry.Path, run.Dir)
		if err != nil {
			return nil, err
		}
		if len(applied) > 0 && patch.Dir != applied[0].Dir {
			return nil, job.Usagef("%s applied patches in several directories; select one with --patch:\n%s", run.ID, formatPathList([]string{applied[0].Path, patch.Path}))
		}
		applied = append(applied, patch)
	}
	return applied, nil
}

func newUndoReport(files []string, text string) (job.Report, error) {
	return job.NewReport(struct {
		Undone bool     `json:"undone"`
		Files  []string `json:"files"`
	}{len(files) > 0, append([]string{}, files...)}, text)
}
