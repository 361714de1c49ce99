package adapters

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"net"
	"strings"
	"sync"
	"time"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/wire"
)

// opencodeServer implements opencode serve, which serves concurrent calls, each in its own session.
var opencodeServer = &subprocess.ServerAdapter{
	Adapter: subprocess.Adapter{Prepare: prepareOpencode, NewParser: newOpencodeServerParser, LacksFinalEvent: true}, Listen: configureOpencodeListener,
}

// abortTimeout is how long the server may take to abort the session of a stopped call.
const abortTimeout = 2 * time.Second

// configureOpencodeListener selects an unused port, because opencode's default is the one that the
// user's own tools connect to. The password keeps other local users from controlling the server.
func configureOpencodeListener(launch *subprocess.Launch) (url string, err error) {
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer probe.Close()
	host, port, err := net.SplitHostPort(probe.Addr().String())
	if err != nil {
		return "", err
	}
	password := rand.Text()
	launch.Command.Args = append(launch.Command.Args, "--hostname", host, "--port", port)
	launch.SetEnv("OPENCODE_SERVER_USERNAME", "cli-bridge")
	launch.SetEnv("OPENCODE_SERVER_PASSWORD", password)
	return "http://cli-bridge:" + password + "@" + probe.Addr().String(), nil
}

type opencodeServerParser struct {
	state     *subprocess.CallState
	steps     opencodeParser
	serverURL string
	sessionID string
	isIdle    bool // the session has finished its work
}

func newOpencodeServerParser(state *subprocess.CallState) subprocess.Parser {
	p := &opencodeServerParser{state: state, steps: opencodeParser{state: state, transcript: newOpencodeTranscript(state)}}
	return subprocess.Parser{RunHTTPSession: p.runSession, Finalize: p.steps.transcript.reportDeferredParts}
}

func (p *opencodeServerParser) newEndpoint(path string) wire.Endpoint {
	return wire.Endpoint{Spec: &p.state.Launch.Lane.Spec, URL: p.serverURL + path, DisableKeepAlive: true}
}

// runSession creates a session, sends the prompt and parses the session's events. If the
// call is stopped before the session is idle, it aborts the session.
func (p *opencodeServerParser) runSession(ctx context.Context) {
	state := p.state
	state.IsReusable = true
	url, isReady := state.WaitForServer(ctx)
	if !isReady {
		return
	}
	p.serverURL = url
	session, failure := wire.FetchDocument[struct{ ID string }](ctx, p.newEndpoint("/session"), wire.Object{"title": "cli-bridge"})
	if failure != nil || session.ID == "" {
		state.Stop(subprocess.ErrNotReady)
		return
	}
	p.sessionID = session.ID
	var sender sync.WaitGroup
	failure = p.newEndpoint("/event").Fetch(ctx, nil, func(line []byte) {
		switch {
		case ctx.Err() != nil:
		case !state.IsPromptSent(): // the first line confirms the subscription, so no event will be missed
			state.HandleEvent(func() {
				if state.BeginPrompt() {
					sender.Go(func() { p.sendPrompt(ctx) })
				}
			})
		case bytes.Contains(line, []byte(p.sessionID)):
			state.HandleEvent(func() { p.parseEvent(bytes.TrimPrefix(line, []byte("data:"))) })
		}
	})
	state.Stop(cmp.Or(failure, lanes.NewTruncatedFailure(""))) // has no effect if the call has already ended
	sender.Wait()
	if state.IsPromptSent() && !p.isIdle {
		state.IsReusable = p.abortSession(context.WithoutCancel(ctx))
	}
}

func (p *opencodeServerParser) sendPrompt(ctx context.Context) {
	launch := p.state.Launch
	body := wire.Object{"agent": "bridge-ask", "parts": []wire.Object{{"type": "text", "text": launch.Call.Prompt}}}
	if provider, model, _ := strings.Cut(launch.Call.Model, "/"); provider != "" {
		body["model"] = wire.Object{"providerID": provider, "modelID": model}
	}
	if launch.Call.Effort != "" {
		body["variant"] = launch.Effort()
	}
	if failure := p.newEndpoint("/session/"+p.sessionID+"/prompt_async").Fetch(ctx, body, nil); failure != nil {
		p.state.Stop(failure)
	}
}

// abortSession reports whether the server stopped the session's work within abortTimeout.
func (p *opencodeServerParser) abortSession(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, abortTimeout)
	defer cancel()
	// Deleting the session also stops a prompt that has arrived, but has not begun.
	return p.newEndpoint("/session/"+p.sessionID+"/abort").Fetch(ctx, wire.Object{}, nil) == nil && p.newEndpoint("/session/"+p.sessionID).Delete(ctx) == nil
}

type opencodeServerLine struct {
	Type       string `json:"type"`
	Properties struct {
		opencodeLine
		Info struct {
			Provider  string `json:"providerID"`
			Model     string `json:"modelID"`
			IsSummary bool   `json:"summary"`
		} `json:"info"`
		Status struct {
			Type    string `json:"type"`
			Message string `json:"message"`
			Next    int64  `json:"next"`
		} `json:"status"`
	} `json:"properties"`
}

// parseEvent parses one of the server's events, from which opencode run derives its own.
func (p *opencodeServerParser) parseEvent(line []byte) {
	state, e := p.state, wire.Decode[opencodeServerLine](line)
	switch properties := e.Properties; {
	case properties.SessionID != p.sessionID:
	case e.Type == "message.updated" && properties.Info.Model != "" && !properties.Info.IsSummary:
		state.Result.Model = properties.Info.Provider + "/" + properties.Info.Model
	case e.Type == "message.part.updated" && (properties.Part.Type != "text" || properties.Part.Time.End != 0):
		properties.Type = strings.ReplaceAll(properties.Part.Type, "-", "_")
		p.steps.handleEvent(properties.opencodeLine)
	case e.Type == "message.part.updated" && properties.Part.Time.Start != 0: // the prompt's text has no time
		p.steps.transcript.mayHaveOpenText = true
	case e.Type == "message.part.delta":
		state.ReportRecovery()
	case e.Type == "session.error":
		properties.Type = "error"
		p.steps.handleEvent(properties.opencodeLine)
		state.Stop(subprocess.ErrCallEnded)
	case e.Type == "session.status" && properties.Status.Type == "retry":
		failure := state.ClassifyMessage(properties.Status.Message)
		if next := time.UnixMilli(properties.Status.Next); failure.Kind == lanes.Limit && time.Until(next) > time.Minute {
			failure.ResetAt = next // a shorter delay is opencode's own backoff
		}
		state.ReportRetry(failure)
	case e.Type == "session.status" && properties.Status.Type == "idle":
		p.isIdle = true
		state.Stop(subprocess.ErrCallEnded)
	}
}
