package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"cli-bridge/lanes/supervisor"
)

const callTimeout = 3 * time.Minute

// client is a minimal MCP client. The SDK's client would add its own probing and validation to each
// server's time.
type client struct {
	bridge       bridge
	benchEnv     *benchEnv
	process      *exec.Cmd
	stdin        io.WriteCloser
	stdoutClosed chan struct{}

	mu          sync.Mutex
	pendingByID map[int]chan []byte
	lastID      int
}

type object map[string]any

// connect starts a server, and returns once it has listed its tools.
func (e *benchEnv) connect(b bridge) (*client, error) {
	c := &client{bridge: b, benchEnv: e, process: e.newCommand(b.command[0], b.command[1:]...), stdoutClosed: make(chan struct{}), pendingByID: map[int]chan []byte{}}
	c.process.Env = append(c.process.Env, b.env...)
	stdin, stdinErr := c.process.StdinPipe()
	stdout, stdoutErr := c.process.StdoutPipe()
	if err := errors.Join(stdinErr, stdoutErr, c.process.Start()); err != nil {
		return nil, err
	}
	c.stdin = stdin
	go c.readResponses(stdout)
	if err := c.initialize(); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// initialize performs the MCP handshake and lists the tools.
func (c *client) initialize() error {
	params := object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "bench", "version": "1"}}
	if _, err := c.request("initialize", params); err != nil {
		return err
	}
	if err := json.NewEncoder(c.stdin).Encode(object{"jsonrpc": "2.0", "method": "notifications/initialized"}); err != nil {
		return err
	}
	return c.requestAndMatch(`"inputSchema"`, "tools/list", object{})
}

func (c *client) readResponses(stdout io.Reader) {
	defer close(c.stdoutClosed)
	lines := bufio.NewReader(stdout)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		var message struct {
			ID     int
			Method string
		}
		_ = json.Unmarshal(line, &message) // a line that is not a response matches no pending ID
		c.mu.Lock()
		if reply := c.pendingByID[message.ID]; reply != nil && message.Method == "" {
			reply <- line
			delete(c.pendingByID, message.ID)
		}
		c.mu.Unlock()
	}
}

func (c *client) request(method string, params object) ([]byte, error) {
	reply := make(chan []byte, 1)
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.pendingByID[id] = reply
	c.mu.Unlock()
	if err := json.NewEncoder(c.stdin).Encode(object{"jsonrpc": "2.0", "id": id, "method": method, "params": params}); err != nil {
		return nil, err
	}
	select {
	case line := <-reply:
		return line, nil
	case <-c.stdoutClosed:
		return nil, errors.New("the server closed stdout before it responded")
	case <-time.After(callTimeout):
		return nil, fmt.Errorf("no response within %v", callTimeout)
	}
}

// requestAndMatch sends a request, and returns an error unless the response contains text.
func (c *client) requestAndMatch(text, method string, params object) error {
	line, err := c.request(method, params)
	if err == nil && !bytes.Contains(line, []byte(text)) {
		err = fmt.Errorf("%s", line)
	}
	return err
}

func (c *client) ask(lane string) error {
	return c.requestAndMatch(expectedAnswer, "tools/call", object{"name": c.bridge.tools[lane], "arguments": object{c.bridge.promptKey: c.benchEnv.nextPrompt()}})
}

func (c *client) readTreeMegabytes() float64 { return readTreeMegabytes(c.process) }

// readPrivateMegabytes returns the server's anonymous memory, which is the cost of one more server. It
// excludes file-backed pages, which are shared and reclaimable.
func (c *client) readPrivateMegabytes() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.process.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "\nRssAnon:")
	var kilobytes float64
	_, err = fmt.Sscan(rest, &kilobytes)
	return kilobytes / 1024, err
}

func readTreeMegabytes(cmd *exec.Cmd) float64 {
	return float64(supervisor.MeasureTreeMemory(cmd.Process.Pid)) / (1 << 20)
}

func (c *client) close() {
	c.stdin.Close()
	kill := time.AfterFunc(3*time.Second, func() { _ = c.process.Process.Kill() })
	defer kill.Stop()
	_ = c.process.Wait() // the exit status is not measured
}
