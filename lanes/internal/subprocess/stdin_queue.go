package subprocess

import (
	"io"
	"sync"
)

// stdinQueue is a program's stdin. Writes keep their order and never block, so that
// the caller keeps reading the program's output, which the program may be waiting for.
type stdinQueue struct {
	reader *io.PipeReader
	writer *io.PipeWriter

	mu      sync.Mutex
	drained chan struct{} // closed once every operation queued so far has finished
}

func newStdinQueue() *stdinQueue {
	q := &stdinQueue{drained: make(chan struct{})}
	q.reader, q.writer = io.Pipe()
	close(q.drained)
	return q
}

func (q *stdinQueue) Read(p []byte) (int, error) { return q.reader.Read(p) }

func (q *stdinQueue) write(text string) {
	q.enqueue(func() { _, _ = io.WriteString(q.writer, text) }) // the program's exit status reports a failure
}

// close ends the input after the queued writes.
func (q *stdinQueue) close() { q.enqueue(q.abort) }

// abort ends the input now, and discards what the program has not read.
func (q *stdinQueue) abort() { q.writer.Close() }

func (q *stdinQueue) enqueue(operation func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	previous, done := q.drained, make(chan struct{})
	q.drained = done
	go func() {
		defer close(done)
		<-previous
		operation()
	}()
}
