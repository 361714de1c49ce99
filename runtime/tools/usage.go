package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"cli-bridge/builtins/signature"
	"cli-bridge/runtime"
	"cli-bridge/runtime/config"
	"cli-bridge/runtime/internal/budget"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/workspace"
)

const estimateNote = "Token counts are estimated where a lane reports none. Credits are always estimated."

// usageReport is the result of usage_report.
type usageReport struct {
	Calls   int          `json:"total_runs"`
	Credits float64      `json:"est_total_credits"`
	ByLane  []laneUsage  `json:"by_lane"`
	Recent  []recentCall `json:"recent"`
}

type laneUsage struct {
	Lane         string  `json:"lane"`
	Calls        int     `json:"runs"`
	Successes    int     `json:"ok"`
	MeanMS       int     `json:"avg_ms"`
	InputTokens  int     `json:"est_input_tokens"`
	OutputTokens int     `json:"est_output_tokens"`
	Credits      float64 `json:"est_credits"`
}

type recentCall struct {
	RunID     string    `json:"run_id"`
	Lane      string    `json:"lane"`
	Model     string    `json:"model"`
	Kind      string    `json:"kind"` // "ok", or the kind of failure
	LatencyMS int       `json:"latency_ms"`
	Started   time.Time `json:"started"`
}

func newUsageReport() *tool {
	return newStoreTool("Report the calls, tokens and credits of each lane.", reportUsage,
		newOptionalParam("since", signature.String, "How far back, such as 90m, 24h or 7d (default: all that is kept)"))
}

func reportUsage(_ context.Context, call runtime.ToolCall, s *store.Store) (job.Report, error) {
	since, err := parseSince(call.Args.Text("since"))
	if err != nil {
		return job.Report{}, err
	}
	laneStats, statsErr := s.LaneStatsSince(since)
	recentCalls, recentErr := s.LatestCalls("", since, 10)
	if err := errors.Join(statsErr, recentErr); err != nil {
		return job.Report{}, err
	}
	report := usageReport{ByLane: []laneUsage{}, Recent: []recentCall{}}
	rows := [][]string{{"LANE", "CALLS", "OK", "MEAN MS", "TOKENS IN", "OUT", "CREDITS"}}
	for _, stats := range laneStats {
		u := laneUsage{stats.Lane, stats.Calls, stats.Answered, int(stats.MeanMS), stats.InputTokens, stats.OutputTokens, stats.Credits}
		report.Calls += u.Calls
		report.Credits += u.Credits
		report.ByLane = append(report.ByLane, u)
		rows = append(rows, strings.Fields(fmt.Sprintf("%s %d %d %d %d %d %.4g", u.Lane, u.Calls, u.Successes, u.MeanMS, u.InputTokens, u.OutputTokens, u.Credits)))
	}
	for _, past := range recentCalls {
		report.Recent = append(report.Recent, recentCall{past.RunID, past.Lane, past.Model, cmp.Or(past.Failure, "ok"), past.MS, past.Started})
	}
	text := fmt.Sprintf("%s\n%s, %.4g credits. %s", formatTable(rows, ""), job.FormatCount(report.Calls, "call"), report.Credits, estimateNote)
	return job.NewReport(report, strings.TrimSpace(text))
}

// parseSince returns the time that lies age in the past. age is a Go duration or a number
// of days such as "7d". For "" and "all", it returns the zero time.
func parseSince(age string) (time.Time, error) {
	if age == "" || age == "all" {
		return time.Time{}, nil
	}
	duration, err := time.ParseDuration(age)
	if number, isInDays := strings.CutSuffix(age, "d"); isInDays {
		var days float64
		days, err = strconv.ParseFloat(number, 64)
		duration = config.Seconds(days * 24 * 3600).Duration()
	}
	if err != nil || duration < 0 {
		return time.Time{}, job.Usagef("since is %q, expected a duration such as 90m, 24h or 7d", age)
	}
	return time.Now().Add(-duration), nil
}

// addUnusedLanes returns stats plus an empty entry for each available lane that has none, sorted by lane.
func addUnusedLanes(w *workspace.Workspace, stats []store.LaneStats) []store.LaneStats {
	for _, lane := range w.Lanes {
		if w.IsAvailable(lane) && !slices.ContainsFunc(stats, func(s store.LaneStats) bool { return s.Lane == lane.Key }) {
			stats = append(stats, store.LaneStats{LaneUsage: store.LaneUsage{Lane: lane.Key}})
		}
	}
	slices.SortFunc(stats, func(a, b store.LaneStats) int { return strings.Compare(a.Lane, b.Lane) })
	return stats
}

// dailyUsage is one lane in the result of usage_budget.
type dailyUsage struct {
	Lane      string  `json:"lane"`
	Calls     int     `json:"runs_today"`
	Limit     *int    `json:"daily_limit"`
	IsAtLimit bool    `json:"over_limit"`
	Tokens    int     `json:"est_tokens_today"`
	Credits   float64 `json:"est_credits_today"`
}

func (u dailyUsage) formatLimit() string {
	switch {
	case u.Limit == nil:
		return "none"
	case u.IsAtLimit:
		return strconv.Itoa(*u.Limit) + ", reached"
	}
	return strconv.Itoa(*u.Limit)
}

func newUsageBudget() *tool {
	return newStoreTool("Show each lane's use today (UTC) beside its daily limit.", reportDailyUsage)
}

func reportDailyUsage(_ context.Context, call runtime.ToolCall, s *store.Store) (job.Report, error) {
	w := call.Workspace
	laneStats, err := s.LaneStatsSince(budget.StartOfDay())
	if err != nil {
		return job.Report{}, err
	}
	usages, rows := []dailyUsage{}, [][]string{{"LANE", "CALLS TODAY", "LIMIT", "TOKENS", "CREDITS"}}
	var totalCredits float64
	for _, stats := range addUnusedLanes(w, laneStats) {
		u := dailyUsage{Lane: stats.Lane, Calls: stats.Calls - stats.Refused, Tokens: stats.InputTokens + stats.OutputTokens, Credits: stats.Credits}
		if lane := w.Lanes.Find(u.Lane); lane != nil && w.DailyCallLimit(lane) > 0 {
			u.Limit = new(w.DailyCallLimit(lane))
			u.IsAtLimit = u.Calls >= *u.Limit
		}
		usages = append(usages, u)
		totalCredits += u.Credits
		rows = append(rows, []string{u.Lane, strconv.Itoa(u.Calls), u.formatLimit(), strconv.Itoa(u.Tokens), fmt.Sprintf("%.4g", u.Credits)})
	}
	total := fmt.Sprintf("%.4g credits today", totalCredits)
	if w.Config.DailyCreditCap > 0 {
		total += fmt.Sprintf(", of %v", w.Config.DailyCreditCap)
	}
	return job.NewReport(usages, fmt.Sprintf("%s\n%s. %s", formatTable(rows, ""), total, estimateNote))
}
