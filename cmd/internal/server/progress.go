package server

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cli-bridge/lanes/output"
	"cli-bridge/runtime/event"
)

const (
	// heartbeatInterval prevents a host from timing out a call that has no events.
	heartbeatInterval = 5 * time.Second
	// minProgressInterval limits the notification rate during parallel calls.
	minProgressInterval = 100 * time.Millisecond
)

// progressNotifier sends the latest event of a tool call to the host.
type progressNotifier struct {
	latest  atomic.Pointer[event.Event]
	changed chan struct{}
	stop    func() // returns after the last notification
}

// startProgress sends notifications until stop is called. It sends none if request has no progress token.
func startProgress(ctx context.Context, request *mcp.CallToolRequest) *progressNotifier {
	p := &progressNotifier{changed: make(chan struct{}, 1)}
	done := make(chan struct{})
	var sending sync.WaitGroup
	p.stop = func() {
		close(done)
		sending.Wait() // no notification may follow the result
	}
	if token := request.Params.GetProgressToken(); token != nil {
		sending.Go(func() {
			for count := 1.0; ; count++ {
				message, ok := p.waitForMessage(done)
				if !ok {
					return
				}
				_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: count, Message: message})
				select {
				case <-done:
					return
				case <-time.After(minProgressInterval):
				}
			}
		})
	}
	return p
}

func (p *progressNotifier) observe(e event.Event) {
	if e.Kind == event.ParallelProgressed {
		return
	}
	p.latest.Store(&e)
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

// waitForMessage blocks until an event or a heartbeat is due. ok is false once done is closed.
func (p *progressNotifier) waitForMessage(done <-chan struct{}) (message string, ok bool) {
	prefix := ""
	select {
	case <-done:
		return "", false
	case <-p.changed:
	case <-time.After(heartbeatInterval):
		prefix = "still running "
	}
	if e := p.latest.Load(); e != nil {
		message = e.String()
	}
	return output.TruncateLine(prefix+message, 300), true
}
