package runtime

import (
	"fmt"
	"strings"

	"cli-bridge/runtime/internal/budget"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
)

// estimate is the result of a dry run.
type estimate struct {
	IsEstimate bool `json:"estimate"`
	estimatedCost
	// Pauses is true if the dry run stopped at max_calls, so that a real run may cost more.
	Pauses bool                     `json:"pauses"`
	ByLane map[string]estimatedCost `json:"by_lane"`
}

type estimatedCost struct {
	Calls       int     `json:"calls"`
	InputTokens int     `json:"input_tokens"`
	MinCredits  float64 `json:"min_credits"`
	MaxCredits  float64 `json:"max_credits"`
}

func (c *estimatedCost) add(other estimatedCost) {
	c.Calls += other.Calls
	c.InputTokens += other.InputTokens
	c.MinCredits += other.MinCredits
	c.MaxCredits += other.MaxCredits
}

func (c estimatedCost) String() string {
	return fmt.Sprintf("%s, about %d input tokens, %.4g to %.4g credits", job.FormatCount(c.Calls, "call"), c.InputTokens, c.MinCredits, c.MaxCredits)
}

// newDryRunReport returns the estimate of a dry run whose script ended with scriptReport.
// If the script neither finished nor paused, it returns scriptReport.
func newDryRunReport(s *store.Store, request runRequest, scriptReport job.Report) job.Report {
	if scriptReport.Status != job.Done && scriptReport.Status != job.Paused {
		scriptReport.IsDryRun = true
		return scriptReport
	}
	report, err := estimateCost(s, request, scriptReport)
	if err != nil {
		report = job.NewFailedReport(err)
	}
	report.RunID, report.Mock, report.IsDryRun = scriptReport.RunID, true, true
	if request.signature.Param("dry_run") != nil && scriptReport.Text != "" { // such a script returns a preview
		report.Text += "\n\n" + scriptReport.Text
	}
	return report
}

// estimateCost reports what the mock calls of a dry run would have cost on real lanes.
func estimateCost(s *store.Store, request runRequest, scriptReport job.Report) (job.Report, error) {
	usages, err := s.RunUsage(scriptReport.RunID)
	if err != nil {
		return job.Report{}, err
	}
	total := estimate{IsEstimate: true, Pauses: scriptReport.Status == job.Paused, ByLane: map[string]estimatedCost{}}
	var laneLines strings.Builder
	for _, usage := range usages {
		credits := budget.ComputeCredits(request.workspace.Lanes.Find(usage.Lane), usage.InputTokens)
		cost := estimatedCost{Calls: usage.Calls, InputTokens: usage.InputTokens, MinCredits: credits, MaxCredits: budget.MaxCostFactor * credits}
		total.ByLane[usage.Lane] = cost
		total.add(cost)
		fmt.Fprintf(&laneLines, "\n- %s: %v", usage.Lane, cost)
	}
	text := fmt.Sprintf("Estimate: %v.\n%s\n\nThis is one pass in which every lane agreed and every command succeeded, so a real run may differ.", total.estimatedCost, &laneLines)
	if total.Pauses {
		text += " It stopped at max_calls, and may need more."
	}
	return job.NewReport(total, text)
}
