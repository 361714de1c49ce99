package history

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"cli-bridge/lanes/output"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
)

// pollsPerDiscovery is how often Watch reads the logs for each time that it queries the running runs.
const pollsPerDiscovery = 5

// watchedRun is a run whose log Watch is copying.
type watchedRun struct {
	run    Run
	offset int64
}

// Watch writes the events of every running run to out, each line after a prefix of the run's ID. It also follows
// runs that start meanwhile, and returns the number of runs when none is left or ctx ends.
func Watch(ctx context.Context, s *store.Store, out io.Writer) (runCount int, err error) {
	var watched []*watchedRun
	for pollCount := 0; ctx.Err() == nil; pollCount++ {
		if len(watched) == 0 || pollCount%pollsPerDiscovery == 0 {
			running, err := List(s, Filter{Status: job.Running}, -1)
			if err != nil {
				return runCount, err
			}
			for _, run := range slices.Backward(running) {
				if !slices.ContainsFunc(watched, func(w *watchedRun) bool { return w.run.ID == run.ID }) {
					watched = append(watched, startWatching(run, out))
					runCount++
				}
			}
		}
		if len(watched) == 0 {
			break
		}
		time.Sleep(job.PollInterval)
		watched = slices.DeleteFunc(watched, func(w *watchedRun) bool {
			hasEnded, copyErr := w.copyNewLines(out)
			if copyErr != nil {
				err = copyErr
			}
			return hasEnded
		})
		if err != nil {
			break
		}
	}
	return runCount, err
}

// startWatching writes the task of run and its last few events.
func startWatching(run Run, out io.Writer) *watchedRun {
	w := &watchedRun{run: run}
	invocation, _ := run.LoadInvocation() // without it, the heading has no task
	if info, err := os.Stat(run.store.LogPath(run.ID)); err == nil {
		w.offset = info.Size()
	}
	lines := append([]string{fmt.Sprintf("%s (%s): %s", run.ID, run.Tool, output.TruncateLine(invocation.Task(), 100))}, run.readLinesBefore(w.offset, 3)...)
	_ = w.writeLines(out, strings.Join(lines, "\n")+"\n") // the next write reports a failure
	return w
}

// copyNewLines writes the lines that the log has gained, and reports whether the run has ended.
func (w *watchedRun) copyNewLines(out io.Writer) (hasEnded bool, err error) {
	isLive := w.run.store.IsRunLocked(w.run.ID) // checked first, because a run logs its last line before it releases its lock
	for {
		text, nextOffset, err := w.run.ReadLog(w.offset, 1<<20)
		if err != nil || text == "" {
			return !isLive, err
		}
		w.offset = nextOffset
		if err := w.writeLines(out, text); err != nil {
			return false, err
		}
	}
}

func (w *watchedRun) writeLines(out io.Writer, text string) error {
	var prefixed strings.Builder
	for line := range strings.Lines(text) {
		fmt.Fprintf(&prefixed, "%.6s %s", strings.TrimPrefix(w.run.ID, IDPrefix), line)
	}
	_, err := io.WriteString(out, prefixed.String())
	return err
}
