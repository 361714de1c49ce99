package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"cli-bridge/builtins"
	"cli-bridge/lanes"
	"cli-bridge/runtime"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
)

// laneHistory is one lane in the result of lane_stats.
type laneHistory struct {
	Lane                string         `json:"lane"`
	Calls               int            `json:"total_runs"`
	Failures            int            `json:"total_failures"`
	ConsecutiveFailures int            `json:"consecutive_failures"`
	ConsecutiveTimeouts int            `json:"consecutive_timeouts"`
	CooldownRemainingS  int            `json:"cooldown_remaining_s"`
	LastKind            string         `json:"last_kind"`
	LastModel           string         `json:"last_model"`
	LastCallTime        time.Time      `json:"last_run_at,omitzero"`
	Votes               map[string]int `json:"votes"`
	Abstentions         int            `json:"abstentions"`
	Dissents            int            `json:"dissents"`
}

func newLaneStats() *tool {
	return newStoreTool("Show each lane's failures, cooldown, and how it has voted.", reportLaneStats)
}

func reportLaneStats(_ context.Context, call runtime.ToolCall, s *store.Store) (job.Report, error) {
	laneStats, statsErr := s.LaneStatsSince(time.Time{})
	cooldowns, cooldownsErr := s.Cooldowns()
	ballots, ballotsErr := s.CountBallots()
	if err := errors.Join(statsErr, cooldownsErr, ballotsErr); err != nil {
		return job.Report{}, err
	}
	histories, rows := []laneHistory{}, [][]string{{"LANE", "CALLS", "FAILED", "IN A ROW", "LAST", "COOLDOWN", "VOTES"}}
	for _, stats := range addUnusedLanes(call.Workspace, laneStats) {
		recentCalls, err := s.LatestCalls(stats.Lane, time.Time{}, min(stats.Calls, 100))
		if err != nil {
			return job.Report{}, err
		}
		h := laneHistory{Lane: stats.Lane, Calls: stats.Calls, Failures: stats.Failures, Votes: map[string]int{}}
		h.addRecentCalls(recentCalls)
		h.addBallots(ballots)
		h.addCooldowns(cooldowns)
		histories = append(histories, h)
		rows = append(rows, []string{
			h.Lane, strconv.Itoa(h.Calls), strconv.Itoa(h.Failures), strconv.Itoa(h.ConsecutiveFailures),
			cmp.Or(h.LastKind, "-"), (time.Duration(h.CooldownRemainingS) * time.Second).String(), h.formatVotes(),
		})
	}
	return job.NewReport(histories, formatTable(rows, "No lanes.")+"\nA lane that never dissents from the winner adds little to a jury.")
}

func (h *laneHistory) addRecentCalls(newestFirst []store.FinishedCall) {
	if len(newestFirst) == 0 {
		return
	}
	countLeading := func(matches func(failureKind lanes.Kind) bool) (count int) {
		for count < len(newestFirst) && matches(lanes.Kind(newestFirst[count].Failure)) {
			count++
		}
		return count
	}
	h.ConsecutiveFailures = countLeading(func(kind lanes.Kind) bool { return kind != "" && kind != lanes.Interrupted })
	h.ConsecutiveTimeouts = countLeading(func(kind lanes.Kind) bool { return kind == lanes.Timeout })
	last := newestFirst[0]
	h.LastKind, h.LastModel, h.LastCallTime = cmp.Or(last.Failure, "ok"), last.Model, last.Started
}

// addBallots adds the counts in allLanes that belong to this lane.
func (h *laneHistory) addBallots(allLanes []store.BallotCount) {
	for _, ballots := range allLanes {
		switch {
		case ballots.Lane != h.Lane:
		case ballots.Choice == "":
			h.Abstentions = ballots.Count
		default:
			h.Votes[ballots.Choice] = ballots.Count
			h.Dissents += ballots.Dissents
		}
	}
}

// addCooldowns sets CooldownRemainingS from the longest cooldown in allLanes that belongs to this lane.
func (h *laneHistory) addCooldowns(allLanes []store.Cooldown) {
	for _, cooldown := range allLanes {
		if builtins.ParseLane(cooldown.Lane).Key == h.Lane {
			h.CooldownRemainingS = max(h.CooldownRemainingS, int(time.Until(cooldown.Until).Seconds())+1)
		}
	}
}

// formatVotes returns the counts of the four most frequent choices, the abstentions, and the votes in which another choice won.
func (h *laneHistory) formatVotes() string {
	if len(h.Votes)+h.Abstentions == 0 {
		return "-"
	}
	var text strings.Builder
	choices := slices.SortedFunc(maps.Keys(h.Votes), func(a, b string) int { return cmp.Or(h.Votes[b]-h.Votes[a], strings.Compare(a, b)) })
	for _, choice := range choices[:min(len(choices), 4)] {
		fmt.Fprintf(&text, "%d %s, ", h.Votes[choice], choice)
	}
	return fmt.Sprintf("%s%d abstained; %s", &text, h.Abstentions, job.FormatCount(h.Dissents, "dissent"))
}
