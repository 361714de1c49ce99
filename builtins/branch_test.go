package builtins

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"cli-bridge/builtins/effect"
)

// sleepHandler completes pending sleeps shortest first, without waiting. It records
// "+S" when a sleep of S seconds starts, "-S" when it is cancelled, "S" when it completes, and each log line.
type sleepHandler struct {
	pending []effect.PendingRequest
	events  []string
}

func (h *sleepHandler) Notify(notification effect.Notification) {
	if notification.IsLine() {
		h.events = append(h.events, notification.Text)
	}
}

func (h *sleepHandler) Next(batch effect.Batch) (effect.Response, error) {
	for _, id := range batch.Cancel {
		h.remove(slices.IndexFunc(h.pending, func(p effect.PendingRequest) bool { return p.ID == id }), "-")
	}
	for _, started := range batch.Start {
		h.pending = append(h.pending, started)
		h.events = append(h.events, fmt.Sprint("+", started.Request.Sleep.Seconds))
	}
	slices.SortStableFunc(h.pending, func(a, b effect.PendingRequest) int { return int(a.Request.Sleep.Seconds - b.Request.Sleep.Seconds) })
	return effect.Response{ID: h.remove(0, "")}, nil
}

func (h *sleepHandler) remove(index int, eventPrefix string) effect.ID {
	removed := h.pending[index]
	h.pending = slices.Delete(h.pending, index, index+1)
	h.events = append(h.events, fmt.Sprint(eventPrefix, removed.Request.Sleep.Seconds))
	return removed.ID
}

// executeMain runs a script whose main has the one-line body, and returns its result and the handler's events.
func executeMain(body string) (ExecutionResult, string) {
	source := `
def wait(seconds):
    sleep(seconds)
    return seconds
def recurse(x):
    return parallel(recurse, [x])
def main():
    ` + body
	handler := &sleepHandler{}
	program := effect.Program{Main: "test.star", Sources: map[string]string{"test.star": source}}
	result := Execute(ExecutionRequest{Program: program, Limits: Limits{Steps: 1e6, ParallelItems: 100}}, handler)
	return result, strings.Join(handler.events, " ")
}

func TestScheduler_OrdersEffects(t *testing.T) {
	for _, test := range []struct{ name, body, expectedJSON, expectedEvents string }{
		{"results keep item order", `return parallel(wait, [3, 1, 2])`, "[3,1,2]", "+3 +1 +2 1 2 3"},
		{"limit", `return parallel(wait, [3, 1, 2], limit = 2)`, "[3,1,2]", "+3 +1 1 +2 2 3"},
		{"nested", `return parallel([lambda: parallel(wait, [1, 3]), lambda: wait(2)])`, "[[1,3],2]", "+1 +3 +2 1 2 3"},
		{"branch runs until it waits", `parallel(lambda s: [log("start"), wait(s), log("end")], [2, 1])`, "null", "start start +2 +1 1 end 2 end"},
		{"until cancels pending effects", `return [parallel(wait, [3, 1, 2], until = any), wait(9)]`, "[[null,1,null],9]", "+3 +1 +2 1 -3 -2 +9 9"},
		{"until cancels descendants", `parallel([lambda: parallel(wait, [2, 3]), lambda: wait(1)], until = any); wait(9)`, "null", "+2 +3 +1 1 -2 -3 +9 9"},
		{"unsent effect is dropped", `parallel([lambda: wait(1), lambda: True], until = any); wait(9)`, "null", "+9 9"},
	} {
		t.Run(test.name, func(t *testing.T) {
			result, events := executeMain(test.body)
			if result.JSON != test.expectedJSON || events != test.expectedEvents {
				t.Errorf("result %+v with events %q, expected %s with %q", result, events, test.expectedJSON, test.expectedEvents)
			}
		})
	}
}

func TestScheduler_ReportsError(t *testing.T) {
	for _, test := range []struct{ name, body, expected string }{
		{"backtrace spans branches", `parallel(wait, [1, "x"])`, "in main\n    parallel(wait, [1, \"x\"])\n  test.star:3:10: in wait"},
		{"effect in until", `parallel(wait, [1], until = lambda results: wait(2))`, "parallel: until"},
		{"branches share the step limit", `parallel(lambda _: [i for i in range(10000)], range(100))`, "max_steps"},
		{"branches share the depth limit", `recurse(0)`, "recursion"},
		{"item limit", `parallel(wait, range(101))`, "max_parallel_items"},
		{"panic", `list(range(1 << 62))`, "out of range"},
	} {
		t.Run(test.name, func(t *testing.T) {
			if result, _ := executeMain(test.body); !strings.Contains(result.Error, test.expected) {
				t.Errorf("error is %q, expected it to contain %q", result.Error, test.expected)
			}
		})
	}
}
