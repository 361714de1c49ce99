package htmlreport

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
)

func TestLayOutRows_SortsAndShortensIdleIntervals(t *testing.T) {
	t.Parallel()
	start := time.Now()
	rows := []timelineRow{
		{start: start.Add(time.Hour), Duration: 5 * time.Second},
		{start: start, Duration: 4 * time.Second},
		{start: start.Add(time.Second), Duration: time.Second},
	}
	layOutRows(rows)
	for i, expected := range []struct{ left, width float64 }{{0, 40}, {10, 10}, {50, 50}} {
		if math.Abs(rows[i].Left-expected.left) > 1e-6 || math.Abs(rows[i].Width-expected.width) > 1e-6 {
			t.Errorf("row %d has left %v and width %v, expected %+v", i, rows[i].Left, rows[i].Width, expected)
		}
	}
}

func TestHighlightPatch_ClassifiesHeadersByPosition(t *testing.T) {
	t.Parallel()
	expected := []span{
		{"file", "diff --git a/x b/x\n--- a/x\n+++ b/x\n"}, {"hunk", "@@ -1,2 +1,3 @@\n"}, {"", " same\n"},
		{"removed", "--- old\n"}, {"added", "+new\n+++ newer\n"}, {"file", "diff --git a/y b/y\n--- a/y\n"},
	}
	var patch strings.Builder
	for _, s := range expected {
		patch.WriteString(s.Text)
	}
	if actual := highlightPatch(patch.String()); !slices.Equal(actual, expected) {
		t.Errorf("spans = %q, expected %q", actual, expected)
	}
}

func TestSanitizeText_RedactsSecretAtTruncationPoint(t *testing.T) {
	t.Parallel()
	actual := sanitizeText("ghp_"+strings.Repeat("a1", 18)+" "+strings.Repeat("x", 59), 20)
	if !strings.HasPrefix(actual, "[redacted]") || !strings.Contains(actual, "100 bytes") {
		t.Errorf("sanitizeText = %q, expected a redacted prefix and the total size", actual)
	}
}

func TestRenderPage_EscapesEveryText(t *testing.T) {
	t.Parallel()
	const markup = "<em>x</em>"
	rows := appendRow(nil, history.Step{
		Request: effect.Request{Ask: &effect.Ask{Call: effect.Call{Prompt: "prompt" + markup, Label: "label" + markup}}},
		Result:  effect.Result{Reply: &effect.Reply{Text: "answer" + markup}},
	})
	details := &history.Details{
		Run: history.Run{Tool: "tool" + markup}, Report: job.Report{Text: "result" + markup, Error: "error" + markup},
		Script: "script" + markup, Log: "log" + markup, Ballots: []store.Ballot{{Lane: "a", Choice: "choice" + markup}},
		Patches: []store.Patch{{Path: "path" + markup}}, LaneUsage: []store.LaneUsage{{Lane: "lane" + markup}},
	}
	var page strings.Builder
	if err := renderPage(&page, details, rows); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(page.String(), markup) {
		t.Errorf("the page contains %s unescaped", markup)
	}
	for field := range strings.FieldsSeq("prompt label answer tool result error script log choice path lane") {
		if !strings.Contains(page.String(), field+"&lt;em&gt;x") {
			t.Errorf("the page lacks the escaped %s", field)
		}
	}
}
