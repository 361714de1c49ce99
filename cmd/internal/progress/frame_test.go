package progress

import (
	"strings"
	"testing"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/event"
)

func TestFormatSummary_ShowsCreditLimit(t *testing.T) {
	t.Parallel()
	for expected, usage := range map[string]effect.BudgetUsage{
		"0 of 0 calls · 0.0s":                    {},
		"0 of 0 calls · 1.5 credits · 0.0s":      {Credits: 1.5},
		"0 of 0 calls · 0 of 0 credits · 0.0s":   {HasMaxCredits: true},
		"0 of 0 calls · 1.5 of 2 credits · 0.0s": {Credits: 1.5, MaxCredits: 2, HasMaxCredits: true},
	} {
		view := &View{getBudgetUsage: func() effect.BudgetUsage { return usage }}
		if actual := view.formatSummary(); actual != expected {
			t.Errorf("got %q, expected %q", actual, expected)
		}
	}
}

func TestRenderFrame_PrefersRunningActivities(t *testing.T) {
	t.Parallel()
	view := &View{}
	for _, label := range []string{"older", "newer", "active"} {
		activity := &event.Activity{Subject: "gpt", Label: label, Started: time.Now()}
		view.Observe(event.Event{Kind: event.ActivityStarted, Activity: activity})
		if label != "active" {
			view.Observe(event.Event{Kind: event.ActivityFailed, Activity: activity})
		}
	}
	lines := view.renderFrame(3)
	if len(lines) != 3 || !strings.Contains(lines[0], "newer") || !strings.Contains(lines[1], "active") || lines[2] != "1 running · 2 failed" {
		t.Errorf("renderFrame(3) = %q, expected newer, active and the summary", lines)
	}
}
