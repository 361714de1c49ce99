package executor

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes/output"
	"cli-bridge/runtime/internal/command"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/job"
)

// act runs commands in the checkout after the user approves them, and stops at the first that fails.
// The approval, and each command's start and result, are separate journal steps, so that no command runs twice.
func (h *commandHandler) act(ctx context.Context, task *journal.Task) (journal.Record, error) {
	request := task.Request.Act
	question := fmt.Sprintf("%s\n\nRun this in %s?\n\n%s", output.TruncateLine(request.Reason, 1000), h.workspace.Dir, command.FormatList(request.Commands))
	_, hasStarted := h.journal.Find(getStartKey(task.Key.WithStep("0"), 0))
	yes, err := h.approver.askOnce(ctx, task.Key.WithStep("consent"), question, hasStarted)
	if err != nil || !yes {
		// askOnce journals the denial separately, and invalidates it when an earlier effect changes.
		return journal.Record{NotReplayable: true}, err
	}
	record := journal.Record{Result: effect.Result{Bool: true}}
	for index, line := range request.Commands {
		result, err := h.runAtMostOnce(ctx, task.Key.WithStep(strconv.Itoa(index)), line)
		if err != nil {
			return record, err
		}
		record.Result.Commands = append(record.Result.Commands, *result)
		if result.Code != 0 {
			break
		}
	}
	return record, nil
}

// getStartKey returns the key of the step that marks the start of an attempt to run the command commandKey.
func getStartKey(commandKey journal.EntryKey, attempt int) journal.EntryKey {
	return commandKey.WithStep("begun/" + strconv.Itoa(attempt))
}

// runAtMostOnce returns the journaled result of line, or runs it. If an earlier execution
// started it but stored no result, the user decides whether it runs again.
func (h *commandHandler) runAtMostOnce(ctx context.Context, key journal.EntryKey, line effect.CommandLine) (*effect.CommandResult, error) {
	if entry, exists := h.journal.Find(key); exists {
		record, err := h.journal.Read(entry)
		return record.Result.Command, err
	}
	lines := []effect.CommandLine{line}
	attempt := 0
	for ; ; attempt++ {
		if _, wasStarted := h.journal.Find(getStartKey(key, attempt)); !wasStarted {
			break
		}
		question := "The run was interrupted during this command, so the command may have taken effect:\n\n" +
			command.FormatList(lines) + "\n\nRun it again? Answer no if it did take effect."
		shouldRerun, err := h.approver.askOnce(ctx, key.WithStep("again/"+strconv.Itoa(attempt)), question, true)
		if err != nil || !shouldRerun {
			return &effect.CommandResult{Output: "[not run again: the user confirmed that it had taken effect]\n"}, err
		}
	}

	env, err := h.envs.NewUnsandboxed(h.workspace.Dir) // the user has approved the command's changes
	if err != nil {
		return nil, err
	}
	request := effect.Request{Act: &effect.Act{Commands: lines}}
	if err := errors.Join(h.journal.Add(getStartKey(key, attempt), request, journal.Record{}, time.Now()), h.store.Sync()); err != nil {
		return nil, job.StoreError{Err: err}
	}
	var result *effect.CommandResult
	h.staleness.WithFingerprintRefresh(ctx, func() {
		result, err = h.runner.Run(ctx, command.Command{Line: line, Env: env, Timeout: effect.CommandTimeout})
	})
	if err != nil {
		return nil, err
	}
	return result, h.journal.Add(key, request, journal.Record{Result: effect.Result{Command: result}}, time.Now())
}
