package history

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes/output"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/store"
)

// maxCheckOutputBytes is how much of the end of a test command's output a TreeHistory keeps.
const maxCheckOutputBytes = 8 << 10

// TreeHistory is what a run's journal records about one of its worktrees.
type TreeHistory struct {
	Turns []journal.Turn
	// Session is the vendor's session after the last turn, or nil.
	Session *journal.BuildSession
	// Slot is the worktree's pool slot. Session can be resumed only in the same slot.
	Slot string
	// RequestedModel is the model that the script requested for the last turn, or "" for the lane's default.
	RequestedModel string
	Checks         []effect.Check
}

// LoadTreeHistory returns the history of the worktree id. If id is 0, as in
// the patches of format 1, it returns the combined history of all worktrees.
func (r Run) LoadTreeHistory(id effect.TreeID) (history TreeHistory, err error) {
	entries, err := r.listLatestEntries("worktree", "build", "tree.verify")
	if err != nil {
		return history, err
	}
	isSelected := func(other effect.TreeID) bool { return id == 0 || other == id }
	for _, entry := range entries {
		request, record, err := r.loadEntry(entry)
		if err != nil {
			return history, err
		}
		switch {
		case request.OpenTree != nil && isSelected(record.Result.Tree):
			history.Slot = record.TreeSlot
			history.Turns = append(history.Turns, record.Turns...)
		case request.Build != nil && isSelected(request.Build.Tree) && len(record.Turns) > 0:
			history.Turns, history.Session = append(history.Turns, record.Turns...), record.Session
			history.RequestedModel = findRequestedModel(request.Build.Call, record.Turns[len(record.Turns)-1].Lane.Key)
		case request.TreeVerify != nil && isSelected(request.TreeVerify.Tree) && len(request.TreeVerify.Restore) == 0:
			gate := record.Result.Gate
			history.Checks = append(history.Checks, effect.Check{
				Line: request.TreeVerify.CommandLine, Status: gate.Status, Output: output.Tail(output.Redact(gate.Command.Output), maxCheckOutputBytes),
			})
		}
	}
	return history, nil
}

func findRequestedModel(call effect.Call, laneKey string) string {
	index := slices.IndexFunc(call.Lanes, func(lane effect.Lane) bool { return lane.Key == laneKey })
	if call.Model != "" || index < 0 {
		return call.Model
	}
	return call.Lanes[index].Model
}

// listLatestEntries returns the last journal entry of each effect of these kinds, in the order of their results.
// The entry of a build replaces that of its unfinished step, whose turns it includes.
func (r Run) listLatestEntries(kinds ...string) ([]store.Effect, error) {
	entries, err := r.store.Effects(r.ID)
	latest := map[journal.EntryKey]store.Effect{}
	for _, entry := range entries {
		if slices.Contains(kinds, entry.Kind) {
			latest[journal.EntryKey{Hash: strings.TrimSuffix(entry.Key, "/"+journal.UnfinishedStep), Ordinal: entry.Ordinal}] = entry
		}
	}
	return slices.SortedFunc(maps.Values(latest), func(a, b store.Effect) int { return cmp.Compare(a.Position, b.Position) }), err
}

// loadEntry returns the request and the record of entry. Both are empty if only the entry's position is stored.
func (r Run) loadEntry(entry store.Effect) (request effect.Request, record journal.Record, err error) {
	encodedRequest, encodedRecord, _, err := r.store.LoadEffect(entry.ID)
	if err != nil || encodedRequest == nil {
		return request, record, err
	}
	err = errors.Join(effect.Unmarshal(encodedRequest, &request), effect.Unmarshal(encodedRecord, &record))
	return request, record, err
}
