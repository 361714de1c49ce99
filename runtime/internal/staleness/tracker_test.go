package staleness

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
)

func TestTracker_DetectsOnlyChangesByOthers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ownFile, otherFile string
		expectedStale      bool
	}{
		"no change":            {},
		"own change":           {ownFile: "own"},
		"excluded file":        {otherFile: "script.star"},
		"other change":         {otherFile: "other", expectedStale: true},
		"other and own change": {ownFile: "own", otherFile: "other", expectedStale: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, _ := filepath.EvalSymlinks(t.TempDir())
			writeFile := func(name string) {
				if name == "" {
					return
				}
				if err := os.WriteFile(filepath.Join(dir, name), []byte(name), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			writeFile("existing")
			s, err := store.Open(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close()
			if err := s.BeginRun("run", "test", dir, []byte{0}); err != nil {
				t.Fatal(err)
			}
			options := Options{Store: s, RunID: "run", ExcludedPaths: []string{filepath.Join(dir, "script.star")}, Cache: &Cache{}, Background: &sync.WaitGroup{}}
			first := NewTracker(options)
			first.RecordFingerprint(dir)
			options.Background.Wait()
			writeFile(c.otherFile)
			first.WithFingerprintRefresh(t.Context(), func() { writeFile(c.ownFile) })

			resumed := NewTracker(options)
			resumed.CheckFingerprint(t.Context(), dir, time.Now())
			if actual := resumed.IsStale(); actual != c.expectedStale {
				t.Errorf("IsStale = %t, expected %t", actual, c.expectedStale)
			}
		})
	}
}

func TestDowngradeIfStale_ReplacesOnlyTopLevelOutcome(t *testing.T) {
	t.Parallel()
	tracker := NewTracker(Options{})
	tracker.isStale.Store(true)
	actual := tracker.DowngradeIfStale(job.Report{Outcome: "approved", Result: `{"vote":{"outcome":"approved"},"outcome":"approved","n":1.0}`})
	if expected := `{"vote":{"outcome":"approved"},"outcome":"inconclusive","n":1.0}`; actual.Result != expected || actual.Outcome != "inconclusive" || !actual.Stale {
		t.Errorf("report = %+v, expected the result %s", actual, expected)
	}
}
