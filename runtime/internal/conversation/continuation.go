package conversation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cli-bridge/lanes"
	"cli-bridge/runtime/internal/journal"
)

// Continuation describes how a call continues a conversation.
type Continuation struct {
	Turns []journal.Turn
	// Preface introduces the transcript, and MaxChars limits its length.
	Preface  string
	MaxChars int
	// NoInstructions prevents resuming a session that received project instruction files.
	NoInstructions bool
}

// Apply makes call continue from Turns. It resumes the vendor's session if that session
// contains exactly those turns, and otherwise prepends a transcript to call.Prompt.
func (c Continuation) Apply(lane *lanes.Lane, call *lanes.Call) {
	call.PersistSession = true
	if len(c.Turns) == 0 {
		return
	}
	last := c.Turns[len(c.Turns)-1]
	isSameContext := last.Lane.Key == lane.Key && last.Dir == call.Dir && (last.Answer != "" || last.IsInterrupted)
	hasExcludedInstructions := c.NoInstructions && last.Session.InstructionsDigest != ""
	if isSameContext && !hasExcludedInstructions && !call.NoResume && lane.CanResume(last.Session) {
		call.Session = last.Session
		if last.IsInterrupted { // the vendor may not have saved that request
			call.Prompt = "You were interrupted, and the files are as you left them. The request was:\n\n" + last.Prompt + "\n\nNow:\n\n" + call.Prompt
		}
		return
	}
	call.Prompt = c.Preface + "\n\n" + c.formatTranscript(lane.Key) + "\n\nNow:\n\n" + call.Prompt
}

// formatTranscript formats the newest turns that fit in MaxChars, addressed to the lane laneKey.
// It always includes the first turn, which states the task, and the last.
func (c Continuation) formatTranscript(laneKey string) string {
	const omissionMarker = "(Turns are left out here, for length.)"
	var parts []string
	remainingChars := c.MaxChars
	for i, turn := range slices.Backward(c.Turns) {
		author := "another assistant"
		if turn.Lane.Key == laneKey {
			author = "you"
		}
		answer := cmp.Or(turn.Answer, "(It broke off partway, after changing files.)")
		text := fmt.Sprintf("<request>\n%s\n</request>\n<response by=%q>\n%s\n</response>", turn.Prompt, author, answer)
		remainingChars -= len(text)
		if remainingChars >= 0 || i == 0 || i == len(c.Turns)-1 {
			parts = append(parts, text)
		} else if parts[len(parts)-1] != omissionMarker {
			parts = append(parts, omissionMarker)
		}
	}
	slices.Reverse(parts)
	return strings.Join(parts, "\n\n")
}
