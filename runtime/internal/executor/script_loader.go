package executor

import (
	"sync"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/workspace"
)

// scriptLoader loads the scripts that a running script names in call().
type scriptLoader struct {
	workspace *workspace.Workspace
	caller    *catalog.Tool
	journal   *journal.Journal

	journaledKeys sync.Map // the set of journal.EntryKey that load has written in this execution
}

// load returns the program of the requested script. It journals the sources at their
// first use in a run, so that a resume after an upgrade gets the same built-in sources.
func (l *scriptLoader) load(task *journal.Task) (journal.Record, error) {
	tool, err := l.workspace.FindCallee(l.caller, task.Request.Script.Name)
	if err != nil {
		return journal.Record{}, err
	}
	sourcesKey := journal.EntryKey{Hash: task.Key.Hash}.WithStep("sources")
	entry, isStored := l.journal.Find(sourcesKey)
	if isStored {
		stored, err := l.journal.Read(entry)
		if err != nil {
			return journal.Record{}, err
		}
		tool = tool.WithStoredPresets(*stored.Result.Program)
	}
	program, err := l.workspace.LoadProgram(tool)
	record := journal.Record{Result: effect.Result{Program: &program}}
	if err != nil || isStored {
		return record, err
	}
	if _, isJournaled := l.journaledKeys.LoadOrStore(sourcesKey, true); isJournaled {
		return record, nil
	}
	return record, l.journal.Add(sourcesKey, task.Request, record, time.Now())
}
