package store

import "time"

// Call describes one attempt on a lane. Credits is its maximum possible cost.
type Call struct {
	Lane    string
	Mock    bool
	Credits float64
}

// DailyCaps limits the calls that started at or after Since. A zero limit is disabled.
type DailyCaps struct {
	Since     time.Time
	LaneCalls int
	Credits   float64 // of all lanes
}

// isBilledSQL is false for a call that was rate-limited before the lane reported any token usage.
const isBilledSQL = "(failure != 'limit' OR NOT estimated AND input_tokens + output_tokens > 0)"

// BeginCall records a call before it starts and returns its ID, or 0 if it would exceed caps. One
// statement checks and inserts, so concurrent processes cannot exceed a cap.
func (s *Store) BeginCall(runID string, call Call, caps DailyCaps) (int64, error) {
	const today = "FROM calls WHERE started_ms >= ?6 AND NOT mock AND " + isBilledSQL
	return s.insert(`INSERT INTO calls (run_id, lane, mock, started_ms, credits) SELECT ?1, ?2, ?3, ?4, ?5
		WHERE (?7 = 0 OR (SELECT count(*) `+today+` AND lane = ?2) < ?7)
		AND (?8 = 0 OR ?5 = 0 OR (SELECT total(credits) `+today+`) + ?5 <= ?8)`,
		runID, call.Lane, call.Mock, nowMillis(), call.Credits, caps.Since.UnixMilli(), caps.LaneCalls, caps.Credits)
}

// Usage is the cost of one or more calls. Estimated is true if any token count is an estimate.
type Usage struct {
	Calls                     int
	InputTokens, OutputTokens int
	Estimated                 bool
	Credits                   float64
}

// EndCall records the usage of call id. failure is the failure kind, or "" on success.
func (s *Store) EndCall(id int64, model, failure string, usage Usage) error {
	return s.exec("UPDATE calls SET ended_ms = ?, model = ?, failure = ?, input_tokens = ?, output_tokens = ?, estimated = ?, credits = ? WHERE id = ?",
		nowMillis(), model, failure, usage.InputTokens, usage.OutputTokens, usage.Estimated, usage.Credits, id)
}

// LaneUsage is the Usage of one lane.
type LaneUsage struct {
	Lane string
	Usage
}

// RunUsage returns the usage of a run, including all its resumes, sorted by lane.
func (s *Store) RunUsage(runID string) ([]LaneUsage, error) {
	return queryRows(s, func(l *LaneUsage) []any {
		return []any{&l.Lane, &l.Calls, &l.InputTokens, &l.OutputTokens, &l.Estimated, &l.Credits}
	}, `SELECT lane, count(*), sum(input_tokens), sum(output_tokens), max(estimated), total(credits)
		FROM calls WHERE run_id = ? AND `+isBilledSQL+` GROUP BY lane ORDER BY lane`, runID)
}
