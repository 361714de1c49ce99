package runtime

import (
	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/event"
	"cli-bridge/runtime/store"
)

// notifier converts the notifications of one execution to events and stored ballots.
type notifier struct {
	events *event.Log
	store  *store.Store
	runID  string
	isMock bool // mock ballots are excluded from lane statistics

	voteCount int
}

func (n *notifier) notify(notification effect.Notification) {
	switch {
	case notification.Vote != nil:
		n.saveVote(*notification.Vote)
	case notification.Parallel != nil:
		n.events.Emit(event.Event{Kind: event.ParallelProgressed, Parallel: *notification.Parallel})
	case notification.Phase:
		n.events.Emit(event.Event{Kind: event.PhaseStarted, Text: notification.Text})
	default:
		n.events.Print(notification.Text)
	}
}

// saveVote stores the ballots of vote. They are only statistics, so a failed write does not stop the run.
func (n *notifier) saveVote(vote effect.Vote) {
	n.voteCount++
	for seat, ballot := range vote.Ballots {
		_ = n.store.SaveBallot(n.runID, n.isMock, store.Ballot{Vote: n.voteCount, Seat: seat, Lane: ballot.Lane, Choice: ballot.Choice, Winner: vote.Winner})
	}
}
