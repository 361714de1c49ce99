package server

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cli-bridge/runtime/event"
)

// maxMessageBytes fits the largest prompt even if JSON escapes every byte.
const maxMessageBytes = 128 << 20

// shutdownTimeout is how long a host has to read the remaining output once the server stops.
const shutdownTimeout = time.Second

// transport implements mcp.Transport and mcp.Connection on stdio. Unlike the SDK's, it skips an invalid line,
// and a host that does not read cannot block its shutdown.
type transport struct {
	in           io.Reader
	messages     chan jsonrpc.Message
	onDisconnect func() // called at the end of input, and after a failed write
	closed       chan struct{}
	closeOnce    sync.Once

	writeExpired chan struct{} // closed shutdownTimeout after the server began to stop
	writeSlot    chan struct{} // a semaphore for out
	out          io.Writer
}

// newTransport returns the transport of a server that stops when ctx ends.
func newTransport(ctx context.Context, in io.Reader, out io.Writer, onDisconnect func()) *transport {
	t := &transport{
		in: in, out: out, onDisconnect: onDisconnect, messages: make(chan jsonrpc.Message), closed: make(chan struct{}),
		writeExpired: make(chan struct{}), writeSlot: make(chan struct{}, 1),
	}
	context.AfterFunc(ctx, func() { time.AfterFunc(shutdownTimeout, func() { close(t.writeExpired) }) })
	return t
}

func (t *transport) Connect(context.Context) (mcp.Connection, error) {
	go t.readMessages()
	return t, nil
}

func (t *transport) readMessages() {
	defer t.onDisconnect()
	defer close(t.messages)
	reader := bufio.NewReaderSize(t.in, 64<<10)
	for {
		line, err := readLine(reader)
		if err != nil {
			return
		}
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		message, err := jsonrpc.DecodeMessage(line)
		if err != nil {
			// The request ID is unknown, and some hosts fail on an error response without one.
			fmt.Fprintf(event.ServerStderr, "cli-bridge: ignored an input line that is not a JSON-RPC message of at most %d bytes\n", maxMessageBytes)
			continue
		}
		select {
		case t.messages <- message:
		case <-t.closed:
			return
		}
	}
}

// readLine returns the next line, truncated after maxMessageBytes.
func readLine(reader *bufio.Reader) (line []byte, err error) {
	for {
		fragment, hasMore, err := reader.ReadLine()
		if len(line) < maxMessageBytes {
			line = append(line, fragment...)
		}
		if !hasMore || err != nil {
			return line, err
		}
	}
}

func (t *transport) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message, ok := <-t.messages:
		if ok {
			return message, nil
		}
	case <-t.closed:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return nil, io.EOF
}

func (t *transport) Write(_ context.Context, message jsonrpc.Message) error {
	encoded, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	select {
	case t.writeSlot <- struct{}{}:
	case <-t.writeExpired:
		return io.ErrClosedPipe
	}
	// A write to an inherited descriptor has no deadline, so it is abandoned instead.
	result := make(chan error, 1)
	go func() {
		_, err := t.out.Write(append(encoded, '\n'))
		<-t.writeSlot
		result <- err
	}()
	select {
	case err = <-result:
	case <-t.writeExpired:
		err = io.ErrClosedPipe
	}
	if err != nil {
		t.onDisconnect() // before the SDK cancels the requests, which would store their runs as cancelled
	}
	return err
}

func (t *transport) Close() error {
	t.closeOnce.Do(func() { close(t.closed) })
	return nil
}

func (t *transport) SessionID() string { return "" }
