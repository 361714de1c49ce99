package event

import (
	"bytes"
	"io"
	"os"
	"sync"
	"time"
)

// stderrTimeout is how long a write waits for a host that does not read stderr.
const stderrTimeout = time.Second

// ServerStderr is stderr for a process that serves a host. A host need not read it, so
// output is discarded while the pipe is full.
var ServerStderr io.Writer = &lossyWriter{out: os.Stderr}

// lossyWriter abandons a write after stderrTimeout, and discards further writes until
// that one has completed. It is safe for concurrent use.
type lossyWriter struct {
	out io.Writer

	mu      sync.Mutex
	pending chan struct{} // closed when the latest write has completed
}

func (w *lossyWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pending != nil {
		select {
		case <-w.pending:
		default:
			return len(data), nil
		}
	}
	done, owned := make(chan struct{}), bytes.Clone(data)
	w.pending = done
	go func() {
		defer close(done)
		_, _ = w.out.Write(owned) // there is nowhere to report a failure
	}()
	select {
	case <-done:
	case <-time.After(stderrTimeout):
	}
	return len(data), nil
}
