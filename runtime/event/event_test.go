package event

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestActivity_TracksLatestLineAcrossChunks(t *testing.T) {
	t.Parallel()
	var activity Activity
	for _, step := range []struct{ chunk, expected string }{
		{"one\ntw", "tw"}, {"o\n", "two"}, {"\n", "two"}, {"three", "three"}, {"\r50%", "50%"},
	} {
		activity.AppendOutput([]byte(step.chunk))
		if actual := activity.LatestLine(); actual != step.expected {
			t.Errorf("after %q: LatestLine = %q, expected %q", step.chunk, actual, step.expected)
		}
	}
}

func TestLog_WritesFileAndFiltersDiagnostics(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "run.log")
	var stderr strings.Builder
	var observedCount int
	log, err := OpenLog(LogOptions{Path: path, Level: "warning", Stderr: &stderr, Observe: func(Event) { observedCount++ }})
	if err != nil {
		t.Fatal(err)
	}
	log.Print("text")
	log.Emit(Event{Kind: ParallelProgressed})
	log.EndActivity(log.StartActivity("gpt", "label"), ActivityFailed, "limit")
	log.Close(slog.LevelInfo, "[done]")

	if actual, _ := os.ReadFile(path); string(actual) != "text\n→ gpt: label\n✗ gpt: limit\n[done]\n" || observedCount != 4 {
		t.Errorf("log = %q, after %d observed events", actual, observedCount)
	}
	if actual := stderr.String(); strings.Count(actual, "\n") != 1 || !strings.Contains(actual, "gpt: limit") {
		t.Errorf("diagnostics = %q, expected only the failure", actual)
	}
}
