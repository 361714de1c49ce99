package store

import (
	"strings"
	"time"
)

// Effect is the metadata of a journal entry, without its request and record.
type Effect struct {
	ID         int64 // increases with each entry added
	Position   int
	Key        string
	Ordinal    int
	Kind       string
	Replayable bool
	Started    time.Time
}

// AddEffect appends to a run's journal, and returns the entry's ID.
func (s *Store) AddEffect(runID string, e Effect, request, record []byte) (int64, error) {
	return s.insert(`INSERT INTO effects (run_id, position, key, ordinal, kind, replayable, started_ms, ended_ms, request, record)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		runID, e.Position, e.Key, e.Ordinal, e.Kind, e.Replayable, e.Started.UnixMilli(), nowMillis(), request, record)
}

// Effects returns the journal entries of a run in insertion order.
func (s *Store) Effects(runID string) ([]Effect, error) {
	return queryRows(s, func(e *Effect) []any {
		return []any{&e.ID, &e.Position, &e.Key, &e.Ordinal, &e.Kind, &e.Replayable, unixMillis{&e.Started}}
	}, "SELECT id, position, key, ordinal, kind, replayable, started_ms FROM effects WHERE run_id = ? ORDER BY id", runID)
}

// ListTreeEffects returns the IDs of the entries, of all runs, that may reference worktree content.
func (s *Store) ListTreeEffects() ([]int64, error) {
	return queryRows(s, singleColumn[int64], "SELECT id FROM effects WHERE record IS NOT NULL AND (kind IN ('worktree', 'build') OR kind LIKE 'tree.%')")
}

// LoadRecord returns the encoded record of an entry, or nil if there is none.
func (s *Store) LoadRecord(effectID int64) ([]byte, error) {
	return queryRow(s, singleColumn[[]byte], "SELECT record FROM effects WHERE id = ?", effectID)
}

// LoadEffect returns the encoded request and record of an entry, and its end time.
func (s *Store) LoadEffect(effectID int64) (request, record []byte, ended time.Time, err error) {
	_, err = queryRow(s, func(*struct{}) []any { return []any{&request, &record, unixMillis{&ended}} },
		"SELECT request, record, ended_ms FROM effects WHERE id = ?", effectID)
	return request, record, ended, err
}

// MoveEffect sets the replay position of an entry.
func (s *Store) MoveEffect(effectID int64, position int) error {
	return s.exec("UPDATE effects SET position = ? WHERE id = ?", position, effectID)
}

// DirFingerprint is the hash of the file metadata in Dir. It applies to lane calls that started at or
// after Since.
type DirFingerprint struct {
	Dir         string
	Since       time.Time
	Skipped     []string // paths excluded from the hash
	Fingerprint string
}

// SaveFingerprint records fingerprint, replacing one with the same Dir and Since.
func (s *Store) SaveFingerprint(runID string, fingerprint DirFingerprint) error {
	return s.exec("REPLACE INTO sights VALUES (?, ?, ?, ?, ?)",
		runID, fingerprint.Dir, fingerprint.Since.UnixMilli(), strings.Join(fingerprint.Skipped, "\x00"), fingerprint.Fingerprint)
}

// Fingerprints returns the fingerprints of a run, newest first.
func (s *Store) Fingerprints(runID string) ([]DirFingerprint, error) {
	return queryRows(s, func(v *DirFingerprint) []any {
		return []any{&v.Dir, unixMillis{&v.Since}, nulSeparatedList{&v.Skipped}, &v.Fingerprint}
	},
		"SELECT dir, since_ms, skipped, fingerprint FROM sights WHERE run_id = ? ORDER BY since_ms DESC", runID)
}

// nulSeparatedList scans a text column of NUL-separated values into target.
type nulSeparatedList struct{ target *[]string }

func (n nulSeparatedList) Scan(column any) error {
	text, _ := column.(string)
	*n.target = strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
	return nil
}
