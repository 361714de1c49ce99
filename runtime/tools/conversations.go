package tools

import (
	"context"
	"strconv"
	"strings"
	"time"

	"cli-bridge/builtins/signature"
	"cli-bridge/builtins/suggest"
	"cli-bridge/lanes/output"
	"cli-bridge/runtime"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
)

func newConversationsList() *tool {
	type conversationSummary struct {
		ID      string   `json:"id"`
		Turns   int      `json:"turns"`
		Lanes   []string `json:"lanes"`
		AgeS    int      `json:"age_s"`
		Preview string   `json:"preview"`
	}
	return newStoreTool("List the latest conversations.", func(_ context.Context, call runtime.ToolCall, s *store.Store) (job.Report, error) {
		conversations, err := s.Conversations(getIntArg(call.Args, "limit", defaultLimit))
		if err != nil {
			return job.Report{}, err
		}
		summaries, rows := []conversationSummary{}, [][]string{{"ID", "TURNS", "LANES", "LAST", "FIRST PROMPT"}}
		for _, c := range conversations {
			preview := output.TruncateLine(c.PromptPrefix, 60)
			summaries = append(summaries, conversationSummary{c.ID, c.Turns, strings.Split(c.Lanes, ","), int(time.Since(c.Last).Seconds()), preview})
			rows = append(rows, []string{c.ID, strconv.Itoa(c.Turns), c.Lanes, formatAge(c.Last), preview})
		}
		return job.NewReport(summaries, formatTable(rows, "No conversations."))
	}, limitParam)
}

func newConversationShow() *tool {
	type turnResult struct {
		Lane   string `json:"lane"`
		Prompt string `json:"prompt"`
		Answer string `json:"answer"`
	}
	return newStoreTool("Show every turn of a conversation.", func(_ context.Context, call runtime.ToolCall, s *store.Store) (job.Report, error) {
		id := call.Args.Text("conversation")
		turns, err := s.Turns(id)
		if err != nil {
			return job.Report{}, err
		}
		if len(turns) == 0 {
			return job.Report{}, newUnknownConversationError(s, id)
		}
		var results []turnResult
		var paragraphs []string
		for _, turn := range turns {
			results = append(results, turnResult{turn.Lane, turn.Prompt, turn.Answer})
			paragraphs = append(paragraphs, "## User", turn.Prompt, "## "+turn.Lane, turn.Answer)
		}
		return job.NewReport(results, strings.Join(paragraphs, "\n\n"))
	}, newRequiredParam("conversation", signature.String, "Conversation id"))
}

func newUnknownConversationError(s *store.Store, id string) error {
	conversations, _ := s.Conversations(1000) // they are needed only for the hint
	var knownIDs []string
	for _, conversation := range conversations {
		knownIDs = append(knownIDs, conversation.ID)
	}
	return job.Usagef("conversation %q not found%s", id, suggest.FormatHint(id, knownIDs))
}
