// Package journal records the effects of a run, and replays them in order when the run is resumed.
package journal

import (
	"errors"
	"sync"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
)

// Journal reads and writes the effects of one run. It is safe for concurrent use.
// A failed write is a job.StoreError.
type Journal struct {
	store *store.Store
	runID string
	// previousEntries contains the latest entry of each key before this execution. It is read-only after Load.
	previousEntries map[EntryKey]store.Effect

	mu           sync.Mutex
	lastPosition int
	hasDiverged  bool // true once this execution has added an entry
	// newestResultID is the highest ID among the results that the script has received, other than approvals.
	newestResultID      int64
	replayedCallCount   int
	replayableCallCount int
}

// New returns an empty journal for the run runID.
func New(s *store.Store, runID string) *Journal { return &Journal{store: s, runID: runID} }

// Load reads the entries of the run's earlier executions. Call it before any other method.
func (j *Journal) Load() error {
	entries, err := j.store.Effects(j.runID)
	j.previousEntries = make(map[EntryKey]store.Effect, len(entries))
	for _, entry := range entries {
		j.previousEntries[EntryKey{entry.Key, entry.Ordinal}] = entry
		j.lastPosition = max(j.lastPosition, entry.Position)
	}
	return err
}

// countReplayable returns the number of loaded entries that a script can request again.
func (j *Journal) countReplayable() (count int) {
	for key, entry := range j.previousEntries {
		if entry.Replayable && !key.isStep() {
			count++
		}
	}
	return count
}

// Find returns the entry that an earlier execution stored under key.
func (j *Journal) Find(key EntryKey) (entry store.Effect, exists bool) {
	entry, exists = j.previousEntries[key]
	return entry, exists
}

// Read returns the record of entry.
func (j *Journal) Read(entry store.Effect) (record Record, err error) {
	encoded, err := j.store.LoadRecord(entry.ID)
	if err != nil {
		return record, err
	}
	err = effect.Unmarshal(encoded, &record)
	return record, err
}

// IsApprovalCurrent reports whether the user's answer in entry is newer than every
// result that the script has received, which means that it was based on those results.
func (j *Journal) IsApprovalCurrent(entry store.Effect) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return entry.ID > j.newestResultID
}

// Add appends the effect request, which started at the given time, under key.
func (j *Journal) Add(key EntryKey, request effect.Request, record Record, started time.Time) error {
	encodedRequest, requestErr := effect.Marshal(request)
	encodedRecord, recordErr := effect.Marshal(record)
	if err := errors.Join(requestErr, recordErr); err != nil {
		return job.StoreError{Err: err}
	}
	entry := newEntry(key, request, started)
	entry.Replayable = request.Kind().IsReplayable && !record.NotReplayable
	return j.appendEntry(entry, encodedRequest, encodedRecord, record)
}

// AddApproval stores the user's answer to question under key.
func (j *Journal) AddApproval(key EntryKey, question string, yes bool) error {
	request := effect.Request{Approve: &effect.Approve{Question: question}}
	return j.Add(key, request, Record{Result: effect.Result{Bool: yes}}, time.Now())
}

// UnfinishedStep is the name of the step that AddUnfinishedBuild stores.
const UnfinishedStep = "unfinished"

// AddUnfinishedBuild stores the progress of build, so that a resume continues from the worktree
// content state. reason is why the build stopped. A build without turns is not stored.
func (j *Journal) AddUnfinishedBuild(build UnfinishedBuild, state string, isRewound bool, reason string) error {
	if len(build.Turns) == 0 {
		return nil
	}
	reply := &effect.Reply{Lane: build.Turns[len(build.Turns)-1].Lane, Failure: &effect.Failure{Kind: string(lanes.Interrupted), Message: reason}}
	record := Record{Result: effect.Result{Reply: reply}, State: state, IsRewound: isRewound, Turns: build.Turns, Session: build.Session, NotReplayable: true}
	return j.Add(build.Key.WithStep(UnfinishedStep), build.Request, record, build.Started)
}

// addPosition records only the position of a non-replayable effect in the order of results.
func (j *Journal) addPosition(key EntryKey, request effect.Request, started time.Time) error {
	return j.appendEntry(newEntry(key, request, started), nil, nil, Record{})
}

func newEntry(key EntryKey, request effect.Request, started time.Time) store.Effect {
	return store.Effect{Key: key.Hash, Ordinal: key.Ordinal, Kind: request.Kind().Name, Started: started}
}

func (j *Journal) appendEntry(entry store.Effect, encodedRequest, encodedRecord []byte, record Record) (err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.hasDiverged = true
	j.lastPosition++
	entry.Position = j.lastPosition
	if entry.ID, err = j.store.AddEffect(j.runID, entry, encodedRequest, encodedRecord); err != nil {
		return job.StoreError{Err: err}
	}
	j.countResult(entry, record)
	return nil
}

// markReused records that the script receives the result of an earlier entry. Once this execution
// has added an entry, the reused one moves to the end, so that the next resume replays this order.
func (j *Journal) markReused(entry store.Effect, record Record) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.countResult(entry, record)
	if entry.Replayable && record.Result.Reply != nil {
		j.replayedCallCount++
	}
	if !j.hasDiverged {
		return nil
	}
	j.lastPosition++
	if err := j.store.MoveEffect(entry.ID, j.lastPosition); err != nil {
		return job.StoreError{Err: err}
	}
	return nil
}

// countResult updates newestResultID and replayableCallCount. The caller must hold mu.
func (j *Journal) countResult(entry store.Effect, record Record) {
	if !entry.Replayable {
		return
	}
	if entry.Kind != "approve" && entry.Kind != "act" {
		j.newestResultID = max(j.newestResultID, entry.ID)
	}
	if record.Result.Reply != nil {
		j.replayableCallCount++
	}
}

// CallCounts returns how many lane calls this execution replayed, and how many a further resume would replay.
func (j *Journal) CallCounts() (replayed, replayable int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.replayedCallCount, j.replayableCallCount
}
