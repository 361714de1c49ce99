package adapters

import (
	"cmp"
	"context"
	"database/sql"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	_ "modernc.org/sqlite" // registers the driver

	"cli-bridge/lanes/internal/environ"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/toolcall"
	"cli-bridge/lanes/internal/wire"
)

// opencodeToolPart has the fields of a message part of the type "tool".
type opencodeToolPart struct {
	ID    string `json:"id"`
	Tool  string `json:"tool"`
	State struct {
		Status   string `json:"status"`
		Input    any    `json:"input"`
		Output   string `json:"output"`
		Error    string `json:"error"`
		Metadata struct {
			ExitCode int `json:"exit"`
		} `json:"metadata"`
	} `json:"state"`
}

// opencodeTranscript reports the tool calls of a call. opencode run prints one only after it has
// ended, and none of a subagent's, so those are read from opencode's database.
type opencodeTranscript struct {
	state *subprocess.CallState
	// hasEndedByPartID has the tool calls that were reported, because each may be received several times.
	hasEndedByPartID map[string]bool
	startTime        time.Time // older parts are from an earlier call in the session
	lastUpdateMilli  int64     // the latest time_updated that was read

	// mayHaveOpenText is set while the step may have a text that has not ended. opencode ends
	// that only after the tool calls that follow it have started, so they wait in deferredParts.
	mayHaveOpenText bool
	deferredParts   []opencodeToolPart
}

func newOpencodeTranscript(state *subprocess.CallState) *opencodeTranscript {
	return &opencodeTranscript{state: state, hasEndedByPartID: map[string]bool{}, startTime: time.Now()}
}

// addPart reports part, or defers it until the text before it has ended.
func (t *opencodeTranscript) addPart(part *opencodeToolPart) {
	if _, hasStarted := t.hasEndedByPartID[part.ID]; t.mayHaveOpenText && !hasStarted {
		t.deferredParts = append(t.deferredParts, *part)
		return
	}
	t.reportPart(part)
}

// reportDeferredParts reports the step's text and then the deferred parts, if there are any.
func (t *opencodeTranscript) reportDeferredParts() {
	if len(t.deferredParts) > 0 {
		t.state.EndMessage()
	}
	for _, part := range t.deferredParts {
		t.reportPart(&part)
	}
	t.mayHaveOpenText, t.deferredParts = false, nil
}

func (t *opencodeTranscript) reportPart(part *opencodeToolPart) {
	hasEnded, hasStarted := t.hasEndedByPartID[part.ID]
	status := part.State.Status
	if hasEnded || status == "pending" { // a pending call has no input yet
		return
	}
	if !hasStarted {
		t.state.ReportToolStart(toolcall.New(part.ID, part.Tool, part.State.Input))
	}
	t.hasEndedByPartID[part.ID] = status != "running"
	if status != "running" {
		t.state.ReportToolEnd(part.ID, cmp.Or(part.State.Error, part.State.Output), status == "error" || part.State.Metadata.ExitCode != 0)
	}
}

// opencodePartsQuery selects the tool calls of the session ?1 and its descendants that were
// created since ?2 and updated since ?3. It omits those that follow a text that has not ended.
const opencodePartsQuery = `
WITH RECURSIVE tree(id) AS (SELECT ?1 UNION SELECT session.id FROM session JOIN tree ON session.parent_id = tree.id)
SELECT id, session_id, time_updated, data FROM part
WHERE session_id IN tree AND time_created >= ?2 AND time_updated >= ?3
	AND data ->> 'type' = 'tool' AND NOT EXISTS (SELECT 1 FROM part AS sibling
		WHERE sibling.message_id = part.message_id AND sibling.data ->> 'type' = 'text' AND sibling.data ->> '$.time.end' IS NULL)
ORDER BY id`

// pollDatabase reports the tool calls that stdout lacks. It ignores errors, after which the transcript has only those on stdout.
func (t *opencodeTranscript) pollDatabase() {
	const commitDelayMilli = 1000 // a row may be committed after one with a later time_updated
	sessionID := t.state.Result.Session.ID
	if sessionID == "" {
		return
	}
	path := environ.ResolvePath(t.state.Launch.Command.Env, "XDG_DATA_HOME", ".local/share", "opencode/opencode.db")
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "mode=ro"}
	database, err := sql.Open("sqlite", uri.String())
	if err != nil {
		return
	}
	defer database.Close()
	rows, err := database.QueryContext(context.Background(), opencodePartsQuery, sessionID, t.startTime.UnixMilli(), t.lastUpdateMilli-commitDelayMilli)
	if err != nil {
		return
	}
	defer rows.Close()
	for rows.Next() {
		var partID, partSessionID string
		var updateMilli int64
		var data []byte
		if rows.Scan(&partID, &partSessionID, &updateMilli, &data) != nil {
			return
		}
		t.lastUpdateMilli = max(t.lastUpdateMilli, updateMilli)
		part := wire.Decode[opencodeToolPart](data)
		part.ID = partID
		if partSessionID == sessionID && part.State.Status != "running" {
			continue // stdout has it, in order with the texts
		}
		if partSessionID == sessionID && !t.hasEndedByPartID[partID] {
			t.state.EndMessage() // the text before the tool call
			t.reportDeferredParts()
		}
		t.reportPart(&part)
	}
}
