package scripttest

import (
	"container/heap"

	"cli-bridge/builtins/effect"
)

// scheduler is the effect.Handler of a fakeRun. It performs each effect when the effect
// starts, and returns the responses in order of their simulated end times.
type scheduler struct {
	run         *fakeRun
	pending     responseHeap
	isCancelled map[effect.ID]bool
}

func newScheduler(run *fakeRun) *scheduler {
	return &scheduler{run: run, isCancelled: map[effect.ID]bool{}}
}

// Next implements effect.Handler. It advances the run's clock to the end time of the response.
func (s *scheduler) Next(batch effect.Batch) (effect.Response, error) {
	for _, id := range batch.Cancel {
		s.isCancelled[id] = true
	}
	for _, started := range batch.Start {
		result, seconds, err := s.run.simulateEffect(started.Request)
		if s.run.fixtureErr != nil {
			return effect.Response{}, s.run.fixtureErr
		}
		if err != nil {
			result = effect.Result{FatalError: err.Error()}
		}
		heap.Push(&s.pending, pendingResponse{effect.Response{ID: started.ID, Result: result}, s.run.elapsedSeconds + seconds})
	}
	for {
		next := heap.Pop(&s.pending).(pendingResponse)
		if !s.isCancelled[next.response.ID] {
			s.run.elapsedSeconds = next.endTime
			return next.response, nil
		}
	}
}

// Notify implements effect.Handler.
func (s *scheduler) Notify(notification effect.Notification) {
	if notification.IsLine() {
		s.run.logs = append(s.run.logs, notification.Text)
		s.run.fixture.logs = append(s.run.fixture.logs, notification.Text)
	}
}

type pendingResponse struct {
	response effect.Response
	endTime  float64 // in seconds since the start of the run
}

// responseHeap is a min-heap, ordered by end time and then by effect ID.
type responseHeap []pendingResponse

func (h responseHeap) Len() int      { return len(h) }
func (h responseHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h responseHeap) Less(i, j int) bool {
	return h[i].endTime < h[j].endTime || h[i].endTime == h[j].endTime && h[i].response.ID < h[j].response.ID
}
func (h *responseHeap) Push(item any) { *h = append(*h, item.(pendingResponse)) }

func (h *responseHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
