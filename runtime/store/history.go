package store

import "time"

// LaneStats aggregates the calls of one lane, excluding mock calls.
type LaneStats struct {
	LaneUsage
	Answered int
	Failures int
	Refused  int     // rate-limited before any token was used; included in Calls and Failures
	MeanMS   float64 // mean duration of the answered calls
}

// isFailedSQL is true for a failed call. An interruption is not a failure of the lane.
const isFailedSQL = "failure NOT IN ('', 'interrupted')"

// queryLaneStats aggregates the calls selected by filterSQL, which follows a WHERE condition.
func (s *Store) queryLaneStats(filterSQL string, args ...any) ([]LaneStats, error) {
	return queryRows(s, func(u *LaneStats) []any {
		return []any{&u.Lane, &u.Calls, &u.InputTokens, &u.OutputTokens, &u.Estimated, &u.Credits, &u.Answered, &u.Failures, &u.Refused, &u.MeanMS}
	}, `SELECT lane, count(*), sum(input_tokens), sum(output_tokens), max(estimated), total(credits) FILTER (WHERE `+isBilledSQL+`),
			count(ended_ms) FILTER (WHERE failure = ''), sum(`+isFailedSQL+`), sum(NOT `+isBilledSQL+`), coalesce(avg(ended_ms - started_ms) FILTER (WHERE failure = ''), 0)
		FROM (SELECT * FROM calls WHERE NOT mock `+filterSQL+`) GROUP BY lane ORDER BY lane`, args...)
}

// LaneStatsSince returns per-lane statistics of the calls that started at or after since.
func (s *Store) LaneStatsSince(since time.Time) ([]LaneStats, error) {
	return s.queryLaneStats("AND started_ms >= ?", since.UnixMilli())
}

// RecentLaneStats returns per-lane statistics of the latest callCount calls.
func (s *Store) RecentLaneStats(callCount int) ([]LaneStats, error) {
	return s.queryLaneStats("ORDER BY id DESC LIMIT ?", callCount)
}

// FinishedCall is a call that has ended.
type FinishedCall struct {
	RunID, Lane, Model, Failure string
	Started                     time.Time
	MS                          int
}

// LatestCalls returns up to limit finished calls of lane that started at or after since, newest first.
// An empty lane selects all lanes.
func (s *Store) LatestCalls(lane string, since time.Time, limit int) ([]FinishedCall, error) {
	return queryRows(s, func(c *FinishedCall) []any {
		return []any{&c.RunID, &c.Lane, &c.Model, &c.Failure, unixMillis{&c.Started}, &c.MS}
	},
		`SELECT run_id, lane, model, failure, started_ms, ended_ms - started_ms FROM calls
		WHERE NOT mock AND ended_ms AND ?1 IN ('', lane) AND started_ms >= ?2 ORDER BY started_ms DESC, id DESC LIMIT ?3`,
		lane, since.UnixMilli(), limit)
}

// AddRating records a score for lane in mode. An empty mode applies to all modes.
func (s *Store) AddRating(lane, mode string, score int, note string) error {
	return s.exec("INSERT INTO ratings VALUES (?, ?, ?, ?, ?)", lane, mode, score, note, nowMillis())
}

// Rating summarizes the scores of one lane.
type Rating struct {
	Lane  string  `json:"lane"`
	Count int     `json:"count"`
	Mean  float64 `json:"mean"`
}

// Ratings returns each lane's rating from the scores for mode and those for all modes.
func (s *Store) Ratings(mode string) ([]Rating, error) {
	return queryRows(s, func(r *Rating) []any { return []any{&r.Lane, &r.Count, &r.Mean} },
		"SELECT lane, count(*), avg(score) FROM ratings WHERE mode IN ('', ?) GROUP BY lane", mode)
}

// BallotCount counts a lane's votes for one Choice, which is "" for abstentions. Dissents counts those in
// which another choice won.
type BallotCount struct {
	Lane, Choice    string
	Count, Dissents int
}

// Ballot is the choice of one seat in one vote of a run.
type Ballot struct {
	Vote, Seat           int
	Lane, Choice, Winner string
}

// SaveBallot records b, replacing the ballot of the same vote and seat from before a resume.
func (s *Store) SaveBallot(runID string, mock bool, b Ballot) error {
	return s.exec("REPLACE INTO ballots VALUES (?, ?, ?, ?, ?, ?, ?)", runID, mock, b.Vote, b.Seat, b.Lane, b.Choice, b.Winner)
}

// ListRunBallots returns the ballots of a run, sorted by vote and seat.
func (s *Store) ListRunBallots(runID string) ([]Ballot, error) {
	return queryRows(s, func(b *Ballot) []any { return []any{&b.Vote, &b.Seat, &b.Lane, &b.Choice, &b.Winner} },
		"SELECT vote, seat, lane, choice, winner FROM ballots WHERE run_id = ? ORDER BY vote, seat", runID)
}

// CountBallots returns the ballot counts by lane and choice over all stored runs, excluding mock runs.
func (s *Store) CountBallots() ([]BallotCount, error) {
	return queryRows(s, func(b *BallotCount) []any { return []any{&b.Lane, &b.Choice, &b.Count, &b.Dissents} },
		"SELECT lane, choice, count(*), sum(winner NOT IN ('', choice)) FROM ballots WHERE NOT mock GROUP BY lane, choice")
}
