// Package progress shows a run in a terminal. Phases, logs and failures are printed once, to the
// scrollback. Below them, a frame with the activities and the budget is redrawn periodically.
package progress

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/event"
)

const (
	// frameInterval is the time between redraws. An event only changes the view's
	// state, so the cost of drawing does not grow with the number of events.
	frameInterval = 100 * time.Millisecond
	// maxFinishedActivities is the number of finished activities that a frame shows.
	maxFinishedActivities = 8
	// maxPrintedFailures is the number of failures printed to the scrollback. "runs tail" shows all of them.
	maxPrintedFailures = 20
)

// View is the live display of one run. It is safe for concurrent use.
type View struct {
	out            *os.File
	palette        palette
	stop           func()
	drawnLineCount int        // the height of the last frame, which the next one replaces
	screenMu       sync.Mutex // held while drawing a frame or asking a question

	mu             sync.Mutex
	scrollback     []string // not yet written
	running        []*event.Activity
	finished       []finishedActivity
	failureCount   int
	phase          string
	parallel       effect.ParallelProgress
	getBudgetUsage func() effect.BudgetUsage
}

type finishedActivity struct {
	endEvent event.Event
	duration time.Duration
}

// IsInteractive reports whether out is a terminal that supports redrawing, outside CI.
func IsInteractive(out *os.File) bool {
	return term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb" && os.Getenv("CI") == ""
}

// Start returns a view that redraws on out until Close is called.
func Start(out *os.File) *View {
	v := &View{out: out, palette: os.Getenv("NO_COLOR") == ""}
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for frames := time.Tick(frameInterval); ; {
			select {
			case <-done:
				return
			case <-frames:
				v.screenMu.Lock()
				v.draw(true)
				v.screenMu.Unlock()
			}
		}
	})
	v.stop = func() { close(done); drawing.Wait() }
	return v
}

// Close stops redrawing, and leaves the last frame on the screen.
func (v *View) Close() {
	v.stop()
	v.draw(true)
}

// Observe updates the state that the next frame shows.
func (v *View) Observe(e event.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch e.Kind {
	case event.RunStarted:
		v.getBudgetUsage, v.scrollback = e.BudgetUsage, append(v.scrollback, v.palette.apply(dim, e.String()))
	case event.PhaseStarted:
		v.phase, v.scrollback = e.Text, append(v.scrollback, v.palette.apply(bold, e.String()))
	case event.Logged:
		v.scrollback = append(v.scrollback, e.String())
	case event.ParallelProgressed:
		v.parallel = e.Parallel
	case event.ActivityStarted:
		v.running = append(v.running, e.Activity)
	case event.ActivitySucceeded, event.ActivityFailed:
		v.running = slices.DeleteFunc(v.running, func(activity *event.Activity) bool { return activity == e.Activity })
		v.finished = append(v.finished[max(0, len(v.finished)+1-maxFinishedActivities):], finishedActivity{e, time.Since(e.Activity.Started)})
		if e.Kind == event.ActivityFailed {
			v.failureCount++
			if v.failureCount <= maxPrintedFailures {
				v.scrollback = append(v.scrollback, v.palette.apply(red, e.String()))
			}
		}
	}
}

// WrapPrompt returns a function that erases the frame and suspends redrawing while it calls ask.
func (v *View) WrapPrompt(ask func(context.Context, string) (bool, error)) func(context.Context, string) (bool, error) {
	return func(ctx context.Context, question string) (bool, error) {
		v.screenMu.Lock()
		defer v.screenMu.Unlock()
		v.draw(false)
		return ask(ctx, question)
	}
}

// draw replaces the last frame, in one write so that nothing flickers. The frame's
// lines are drawn with wrapping disabled, so each occupies exactly one row.
func (v *View) draw(withFrame bool) {
	_, height, _ := term.GetSize(int(v.out.Fd()))
	var text strings.Builder
	if v.drawnLineCount > 0 {
		fmt.Fprintf(&text, "\r\x1b[%dA\x1b[J", v.drawnLineCount)
	}
	v.mu.Lock()
	for _, line := range v.scrollback {
		text.WriteString(line + "\n")
	}
	var frame []string
	v.scrollback = nil
	if withFrame {
		frame = v.renderFrame(min(24, cmp.Or(height, 24)-1))
	}
	v.mu.Unlock()
	v.drawnLineCount = len(frame)
	if len(frame) > 0 {
		text.WriteString("\x1b[?7l" + strings.Join(frame, "\n") + "\x1b[?7h\n")
	}
	_, _ = v.out.WriteString(text.String())
}
