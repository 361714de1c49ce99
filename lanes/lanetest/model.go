package lanetest

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// The values of [Request.Wire].
const (
	WireAnthropic = "anthropic"
	WireResponses = "responses"
	WireChat      = "chat"
	WireGemini    = "gemini"
)

// The usage that every answer reports.
const (
	InputTokens  = 100
	OutputTokens = 10
)

// A Request is one call that a CLI made to the model.
type Request struct {
	Wire  string // the API that was called
	Model string
	// Prompt is the newest prompt that the user sent, byte for byte. The CLI's
	// own reminders and context messages are recognized by their prefixes, and omitted.
	Prompt      string
	Prompts     []string // every prompt of the conversation, oldest first
	Tools       []string // those offered; one in a namespace is "namespace.name"
	ToolResults []string // the results of the tool calls since Prompt
	Header      http.Header
	Body        []byte

	isNonStreaming bool // the client requested one JSON document
}

func (r *Request) addPrompt(prompt string) {
	r.Prompt = prompt
	r.Prompts = append(r.Prompts, prompt)
	r.ToolResults = nil
}

// A Model is a scripted fake of the vendors' APIs, served on loopback.
type Model struct {
	URL string // such as http://127.0.0.1:4321

	t     T
	reply func(Request) Turn

	mu       sync.Mutex
	requests []Request
}

// NewModel serves a model until the test ends. It calls reply for each request,
// concurrently if requests overlap.
func NewModel(t T, reply func(Request) Turn) *Model {
	m := &Model{t: t, reply: reply}
	mux := http.NewServeMux()
	for route, api := range apiByRoute {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) { m.serve(api, w, r) })
	}
	mux.HandleFunc("POST /v1internal:loadCodeAssist", rejectPersonalAccount)
	server := httptest.NewUnstartedServer(mux)
	// The test's context releases hanging turns, which Close would wait for.
	server.Config.BaseContext = func(net.Listener) context.Context { return t.Context() }
	server.Start()
	t.Cleanup(server.Close)
	m.URL = server.URL
	return m
}

// Requests returns the requests so far, oldest first, including those that are
// not yet answered. It is safe for concurrent use.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

func (m *Model) serve(api api, w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client disconnected
	}
	request, err := api.parseRequest(body)
	if err != nil {
		m.t.Errorf("lanetest: parse the request to %s: %v", r.URL.Path, err)
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request.Header, request.Body = r.Header, body
	if model, _, inPath := strings.Cut(r.PathValue("call"), ":"); inPath {
		request.Model = model
	}
	m.mu.Lock()
	m.requests = append(m.requests, request)
	m.mu.Unlock()
	m.reply(request).respond(exchange{
		ResponseWriter: w, api: api, model: request.Model, isNonStreaming: request.isNonStreaming, disconnected: r.Context().Done(), inputTokens: InputTokens,
	})
}
