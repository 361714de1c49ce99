package store

import "time"

// Turn is one prompt and its answer in a conversation.
type Turn struct {
	UID            string
	RunID          string
	At             time.Time
	Lane, Dir      string
	Session        []byte // the encoded lane session, used to resume it
	Prompt, Answer string
}

// AddTurn appends t to conversation, unless a turn with its UID exists. It ignores t.At.
func (s *Store) AddTurn(conversation string, t Turn) error {
	return s.exec(`INSERT OR IGNORE INTO turns (uid, conversation, run_id, at_ms, lane, dir, session, prompt, answer)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`, t.UID, conversation, t.RunID, nowMillis(), t.Lane, t.Dir, t.Session, t.Prompt, t.Answer)
}

// Turns returns the turns of conversation, oldest first.
func (s *Store) Turns(conversation string) ([]Turn, error) {
	return queryRows(s, func(t *Turn) []any {
		return []any{&t.UID, &t.RunID, unixMillis{&t.At}, &t.Lane, &t.Dir, &t.Session, &t.Prompt, &t.Answer}
	}, "SELECT uid, run_id, at_ms, lane, dir, session, prompt, answer FROM turns WHERE conversation = ? ORDER BY id", conversation)
}

// Conversation summarizes a stored conversation.
type Conversation struct {
	ID           string
	Turns        int
	Lanes        string // joined with commas
	Last         time.Time
	PromptPrefix string // the start of its first prompt
}

// Conversations returns the count most recently updated conversations, newest first.
func (s *Store) Conversations(count int) ([]Conversation, error) {
	return queryRows(s, func(c *Conversation) []any {
		return []any{&c.ID, &c.Turns, &c.Lanes, unixMillis{&c.Last}, &c.PromptPrefix}
	},
		`SELECT name, size, lanes, last_ms, (SELECT substr(prompt, 1, 1000) FROM turns WHERE id = first_id) FROM (
			SELECT conversation AS name, count(*) AS size, group_concat(DISTINCT lane) AS lanes, max(at_ms) AS last_ms, min(id) AS first_id
			FROM turns GROUP BY conversation ORDER BY max(id) DESC LIMIT ?)`, count)
}
