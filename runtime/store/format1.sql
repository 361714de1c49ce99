-- Format 1 of the store. Times are milliseconds since 1970, and blobs are CBOR.

CREATE TABLE runs (
	id         TEXT PRIMARY KEY,
	tool       TEXT NOT NULL,
	dir        TEXT NOT NULL,
	status     TEXT NOT NULL,              -- "running" also when its process has died
	outcome    TEXT NOT NULL DEFAULT '',
	started_ms INTEGER NOT NULL,
	active_ms  INTEGER NOT NULL,           -- when it was last seen running
	elapsed_ms INTEGER NOT NULL DEFAULT 0, -- how long it has run, over all resumes
	cancel     INTEGER NOT NULL DEFAULT 0  -- someone asks it to stop
);

-- Apart from runs, so that updating a run does not write these again.
CREATE TABLE invocations (run_id TEXT PRIMARY KEY, invocation BLOB NOT NULL);
CREATE TABLE reports (run_id TEXT PRIMARY KEY, report BLOB NOT NULL);

-- The journal.
CREATE TABLE effects (
	id         INTEGER PRIMARY KEY,
	run_id     TEXT NOT NULL,
	position   INTEGER NOT NULL, -- in the order in which the script last heard the answers
	key        TEXT NOT NULL,    -- a hash of what was asked
	ordinal    INTEGER NOT NULL, -- among the run's requests of that key
	kind       TEXT NOT NULL,
	replayable INTEGER NOT NULL,
	started_ms INTEGER NOT NULL,
	ended_ms   INTEGER NOT NULL,
	record     BLOB,
	request    BLOB
);
CREATE INDEX effects_of_run ON effects (run_id);

-- Each start of a lane. It is written first, with the most that it could cost.
CREATE TABLE calls (
	id            INTEGER PRIMARY KEY,
	run_id        TEXT NOT NULL,
	lane          TEXT NOT NULL,
	mock          INTEGER NOT NULL,
	started_ms    INTEGER NOT NULL,
	ended_ms      INTEGER,
	model         TEXT NOT NULL DEFAULT '',
	failure       TEXT NOT NULL DEFAULT '', -- its kind
	input_tokens  INTEGER NOT NULL DEFAULT 0,
	output_tokens INTEGER NOT NULL DEFAULT 0,
	estimated     INTEGER NOT NULL DEFAULT 0,
	credits       REAL NOT NULL
);
CREATE INDEX calls_of_run ON calls (run_id);
CREATE INDEX calls_by_time ON calls (started_ms);

-- What a folder was like when a run's lanes could first read it.
CREATE TABLE sights (
	run_id      TEXT NOT NULL,
	dir         TEXT NOT NULL,
	since_ms    INTEGER NOT NULL,
	skipped     TEXT NOT NULL, -- paths, joined with NUL
	fingerprint TEXT NOT NULL,
	PRIMARY KEY (run_id, dir, since_ms)
);

CREATE TABLE steering (
	id        INTEGER PRIMARY KEY,
	run_id    TEXT NOT NULL,
	text      TEXT NOT NULL,
	interrupt INTEGER NOT NULL
);
CREATE INDEX steering_of_run ON steering (run_id);

-- The diffs of worktrees: work that exists nowhere else until it is applied.
CREATE TABLE patches (
	run_id  TEXT NOT NULL,
	path    TEXT NOT NULL,
	applied INTEGER NOT NULL DEFAULT 0,
	PRIMARY KEY (run_id, path)
);

CREATE TABLE turns (
	id           INTEGER PRIMARY KEY,
	uid          TEXT NOT NULL UNIQUE,
	conversation TEXT NOT NULL,
	run_id       TEXT NOT NULL,
	at_ms        INTEGER NOT NULL,
	lane         TEXT NOT NULL,
	dir          TEXT NOT NULL,
	session      BLOB NOT NULL,
	prompt       TEXT NOT NULL,
	answer       TEXT NOT NULL
);
CREATE INDEX turns_of_conversation ON turns (conversation);

CREATE TABLE cooldowns (
	lane     TEXT PRIMARY KEY, -- key, or key:model
	since_ms INTEGER NOT NULL,
	until_ms INTEGER NOT NULL,
	kind     TEXT NOT NULL,
	message  TEXT NOT NULL,
	streak   INTEGER NOT NULL
);

CREATE TABLE ratings (
	lane  TEXT NOT NULL,
	mode  TEXT NOT NULL, -- '' is every mode
	score INTEGER NOT NULL,
	note  TEXT NOT NULL,
	at_ms INTEGER NOT NULL
);

CREATE TABLE ballots (
	run_id TEXT NOT NULL,
	mock   INTEGER NOT NULL,
	vote   INTEGER NOT NULL, -- counts the run's votes
	seat   INTEGER NOT NULL,
	lane   TEXT NOT NULL,
	choice TEXT NOT NULL,    -- '' where it abstained
	winner TEXT NOT NULL,    -- '' where there was none
	PRIMARY KEY (run_id, vote, seat)
);

CREATE TABLE paces (lane TEXT PRIMARY KEY, start_ms INTEGER NOT NULL)
