package store

import "time"

// Run is a stored run.
type Run struct {
	ID, Tool, Dir   string
	Status, Outcome string
	Started, Active time.Time
	ElapsedMS       int64
}

const selectRunsSQL = "SELECT id, tool, dir, status, outcome, started_ms, active_ms, elapsed_ms FROM runs "

func runFields(r *Run) []any {
	return []any{&r.ID, &r.Tool, &r.Dir, &r.Status, &r.Outcome, unixMillis{&r.Started}, unixMillis{&r.Active}, &r.ElapsedMS}
}

// BeginRun records the start or resume of run id, and clears its outcome and any cancel request.
func (s *Store) BeginRun(id, tool, dir string, invocation []byte) error {
	if err := s.exec("REPLACE INTO invocations VALUES (?, ?)", id, invocation); err != nil {
		return err
	}
	return s.exec(`INSERT INTO runs (id, tool, dir, status, started_ms, active_ms) VALUES (?1, ?2, ?3, 'running', ?4, ?4)
		ON CONFLICT DO UPDATE SET tool = ?2, status = 'running', outcome = '', active_ms = ?4, cancel = 0`, id, tool, dir, nowMillis())
}

// UpdateElapsed records the elapsed time of a live run, so that it survives a kill.
func (s *Store) UpdateElapsed(id string, elapsed time.Duration) error {
	return s.exec("UPDATE runs SET active_ms = ?, elapsed_ms = ? WHERE id = ?", nowMillis(), elapsed.Milliseconds(), id)
}

// EndRun records the final status, outcome and encoded report of run id.
func (s *Store) EndRun(id, status, outcome string, elapsed time.Duration, report []byte) error {
	if err := s.exec("REPLACE INTO reports VALUES (?, ?)", id, report); err != nil {
		return err
	}
	return s.exec("UPDATE runs SET status = ?, outcome = ?, active_ms = ?, elapsed_ms = ? WHERE id = ?",
		status, outcome, nowMillis(), elapsed.Milliseconds(), id)
}

// EndRunIfNoNewInstruction is EndRun, except that it leaves the run running if it has an instruction whose
// ID is greater than lastInstructionID. The check and the change of status are atomic.
func (s *Store) EndRunIfNoNewInstruction(id, status, outcome string, elapsed time.Duration, report []byte, lastInstructionID int64) (hasEnded bool, err error) {
	if err := s.exec("REPLACE INTO reports VALUES (?, ?)", id, report); err != nil {
		return false, err
	}
	return queryRow(s, singleColumn[bool], `UPDATE runs SET status = ?1, outcome = ?2, active_ms = ?3, elapsed_ms = ?4
		WHERE id = ?5 AND NOT EXISTS (SELECT 1 FROM steering WHERE run_id = ?5 AND id > ?6) RETURNING TRUE`,
		status, outcome, nowMillis(), elapsed.Milliseconds(), id, lastInstructionID)
}

// Run returns the run with that id, or the zero value.
func (s *Store) Run(id string) (Run, error) {
	return queryRow(s, runFields, selectRunsSQL+"WHERE id = ?", id)
}

// Invocation returns the encoded invocation that BeginRun last stored for run id, or nil.
func (s *Store) Invocation(id string) ([]byte, error) {
	return queryRow(s, singleColumn[[]byte], "SELECT invocation FROM invocations WHERE run_id = ?", id)
}

// Report returns the encoded report that EndRun last stored for run id, or nil.
func (s *Store) Report(id string) ([]byte, error) {
	return queryRow(s, singleColumn[[]byte], "SELECT report FROM reports WHERE run_id = ?", id)
}

// RequestCancel sets the cancel flag of run id, which the process that executes the run polls.
func (s *Store) RequestCancel(id string) error {
	return s.exec("UPDATE runs SET cancel = 1 WHERE id = ?", id)
}

// IsCancelRequested reports whether RequestCancel was called since the run last began.
func (s *Store) IsCancelRequested(id string) (bool, error) {
	return queryRow(s, singleColumn[bool], "SELECT cancel FROM runs WHERE id = ?", id)
}

// Instruction is a steering message sent to a run.
type Instruction struct {
	ID        int64
	Text      string
	Interrupt bool // whether to interrupt the current build
}

// AddInstruction queues an instruction, unless the run is done or cancelled.
func (s *Store) AddInstruction(runID, text string, interrupt bool) (isQueued bool, err error) {
	id, err := s.insert(`INSERT INTO steering (run_id, text, interrupt)
		SELECT id, ?, ? FROM runs WHERE id = ? AND status NOT IN ('done', 'cancelled')`, text, interrupt, runID)
	return id != 0, err
}

// Instructions returns the instructions of a run whose ID is greater than after, oldest first.
func (s *Store) Instructions(runID string, after int64) ([]Instruction, error) {
	return queryRows(s, func(i *Instruction) []any { return []any{&i.ID, &i.Text, &i.Interrupt} },
		"SELECT id, text, interrupt FROM steering WHERE run_id = ? AND id > ? ORDER BY id", runID, after)
}

// Patch is a worktree's diff that is saved with a run.
type Patch struct {
	Path    string
	Applied bool
}

// SavePatch records p. It never resets a stored patch from applied to unapplied.
func (s *Store) SavePatch(runID string, p Patch) error {
	return s.exec("INSERT INTO patches VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET applied = applied OR ?3", runID, p.Path, p.Applied)
}

// MarkPatchUnapplied resets a stored patch from applied to unapplied.
func (s *Store) MarkPatchUnapplied(runID, path string) error {
	return s.exec("UPDATE patches SET applied = 0 WHERE run_id = ? AND path = ?", runID, path)
}

// DeletePatch deletes the row of an unapplied patch. It does not delete the file.
func (s *Store) DeletePatch(runID, path string) error {
	return s.exec("DELETE FROM patches WHERE run_id = ? AND path = ? AND NOT applied", runID, path)
}

// Patches returns a run's patches, oldest first.
func (s *Store) Patches(runID string) ([]Patch, error) {
	return queryRows(s, func(p *Patch) []any { return []any{&p.Path, &p.Applied} },
		"SELECT path, applied FROM patches WHERE run_id = ? ORDER BY rowid", runID)
}
