package executor

import (
	"sync"

	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/store"
)

// inbox delivers each steering instruction of a run to its script once.
type inbox struct {
	store *store.Store
	runID string

	mu     sync.Mutex
	cursor int64 // the ID of the last delivered instruction
}

// read returns the instructions after the cursor, and advances the cursor.
func (i *inbox) read() (record journal.Record, err error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	instructions, err := i.store.Instructions(i.runID, i.cursor)
	for _, instruction := range instructions {
		record.Result.Texts = append(record.Result.Texts, instruction.Text)
		i.cursor = instruction.ID
	}
	record.Cursor = i.cursor
	return record, err
}

// restore advances the cursor past the instructions of a replayed read.
func (i *inbox) restore(record *journal.Record) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.cursor = max(i.cursor, record.Cursor)
}
