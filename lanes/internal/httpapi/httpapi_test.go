package httpapi

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/calltest"
)

// newServerLane returns a lane whose server returns a fixed body for each path, and a channel
// of its chat requests, each as its Authorization header and its body.
func newServerLane(t *testing.T, protocol string, bodies map[string]string) (lanes.Spec, chan string) {
	requests := make(chan string, 16)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if strings.Contains(r.URL.Path, "chat") {
			requests <- r.Header.Get("Authorization") + " " + string(body)
		}
		if strings.Contains(string(body), "one too many") {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		fmt.Fprint(w, bodies[r.URL.Path])
	}))
	t.Cleanup(server.Close)
	spec := lanes.NewSpec("server")
	spec.Protocol, spec.URL = protocol, server.URL
	return spec, requests
}

func assertOneRequest(t *testing.T, requests chan string, parts ...string) {
	t.Helper()
	if len(requests) != 1 {
		t.Fatalf("%d requests, expected one", len(requests))
	}
	request := <-requests
	for _, part := range parts {
		if !strings.Contains(request, part) {
			t.Errorf("the request %s lacks %s", request, part)
		}
	}
}

func TestOpenAI_StreamsAnswer(t *testing.T) {
	spec, requests := newServerLane(t, "openai", map[string]string{
		"/models": "{\n\"data\": [{\"id\": \"only\"}]\n}",
		"/chat/completions": `: waiting

data: {"model":"glm-5","choices":[{"delta":{"content":"y"}}],"error":null}

data: {"choices":[{"delta":{"content":"es"},"finish_reason":"stop"}]}

data: {"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":2}}

data: [DONE]`,
	})
	spec.KeyEnv = "ACME_KEY"
	call := calltest.NewCall(t, "hi")
	if f := ask(t, spec, call).Failure; f == nil || f.Kind != lanes.Auth || !strings.Contains(f.Message, "ACME_KEY") {
		t.Errorf("with no key, failure = %v", f)
	}

	t.Setenv("ACME_KEY", "dummy")
	call.Effort, call.Images = "low", []string{calltest.WriteFile(t, call.Dir, "a.png", calltest.PNGHeader)}
	actual := ask(t, spec, call)
	calltest.AssertText(t, actual, "yes")
	if actual.Model != "glm-5" || actual.Usage != (lanes.Usage{Input: 7, Output: 2}) {
		t.Errorf("result = %+v, expected the server's model and usage", actual)
	}
	assertOneRequest(t, requests, "Bearer dummy", `"model":"only"`, `"reasoning_effort":"low"`, "data:image/png;base64,iVBORw0KGgo=")

	if f := ask(t, spec, calltest.NewCall(t, "one too many")).Failure; f == nil || f.Kind != lanes.Limit || time.Until(f.ResetAt) < 59*time.Minute {
		t.Errorf("failure = %#v, expected a limit of an hour", f)
	}
}

func TestOpenAI_RejectsAmbiguousModelAndTruncatedAnswer(t *testing.T) {
	spec, requests := newServerLane(t, "openai", map[string]string{
		"/models":           `{"data": [{"id": "small"}, {"id": "dear"}]}`,
		"/chat/completions": `data: {"choices":[{"delta":{"content":"ye"},"finish_reason":"length"}]}`,
	})
	call := calltest.NewCall(t, "hi")
	if f := ask(t, spec, call).Failure; f == nil || f.Kind != lanes.Missing || len(requests) > 0 {
		t.Errorf("with no model named, failure = %v", f)
	}
	if models, err := (OpenAI{}).ListModels(t.Context(), &lanes.Lane{Spec: spec}); !slices.Equal(models, []string{"small", "dear"}) {
		t.Errorf("ListModels = %q, %v", models, err)
	}
	call.Model = "small"
	if f := ask(t, spec, call).Failure; f == nil || !strings.Contains(f.Message, "stop reason: length") {
		t.Errorf("failure = %v, expected an incomplete answer", f)
	}
}

func newOllamaLane(t *testing.T, showResponse string) (lanes.Spec, chan string) {
	return newServerLane(t, "ollama", map[string]string{
		"/api/tags": `{"models": [{"name": "far", "remote_host": "https://example.com"}, {"name": "nomic-embed"},
			{"name": "painter", "capabilities": ["image"]}, {"name": "near"}]}`,
		"/api/show": showResponse,
		"/api/chat": `{"message": {"content": "yes"}, "done_reason": "stop"}`,
	})
}

func TestOllama_SendsImagesOnlyToVisionModel(t *testing.T) {
	call := calltest.NewCall(t, "hi")
	call.Images = []string{calltest.WriteFile(t, call.Dir, "a.png", calltest.PNGHeader)}
	textOnly, _ := newOllamaLane(t, `{"capabilities": ["completion"]}`)
	calltest.AssertRejected(t, ask(t, textOnly, call), "near does not accept images")
	vision, requests := newOllamaLane(t, `{"capabilities": ["completion", "vision"]}`)
	calltest.AssertText(t, ask(t, vision, call), "yes")
	assertOneRequest(t, requests, `"images":["iVBORw0KGgo="]`, `"truncate":false`)
}

func TestOllama_RejectsCloudModelOnFreeLane(t *testing.T) {
	spec, requests := newOllamaLane(t, `{"remote_host": "https://example.com"}`)
	call := calltest.NewCall(t, "hi")
	call.Model = "far"
	calltest.AssertRejected(t, ask(t, spec, call), "neither local nor free")
	spec.Cost = lanes.Limited
	calltest.AssertText(t, ask(t, spec, call), "yes")
	assertOneRequest(t, requests, `"model":"far"`)
}

func TestOpenAI_ReadsEachServersDialect(t *testing.T) {
	for _, body := range []string{
		`data: {"choices":[{"delta":{"content":"yes"},"finish_reason":"eos"}]}`,
		`data: {"choices":[{"delta":{"content":[{"type":"thinking","thinking":[]},{"type":"text","text":"yes"}]},"finish_reason":"stop"}]}`,
		`{"choices":[{"message":{"content":"yes"},"finish_reason":"stop"}]}`,
		"{\n\"choices\": [\n{\"message\": {\"content\": \"yes\"}, \"finish_reason\": \"stop\"}\n]\n}\n",
	} {
		spec, _ := newServerLane(t, "openai", map[string]string{"/chat/completions": body})
		spec.DefaultModel = "m"
		calltest.AssertText(t, ask(t, spec, calltest.NewCall(t, "hi")), "yes")
	}
}

// newSequenceLane returns a lane whose server answers each chat request with the next status and body, and the requests' bodies.
func newSequenceLane(t *testing.T, protocol string, statuses []int, bodies ...string) (lanes.Spec, chan string) {
	requests := make(chan string, len(bodies))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.URL.Path, "chat") {
			fmt.Fprint(w, `{"version": "0.24.0"}`)
			return
		}
		index := len(requests)
		body, _ := io.ReadAll(r.Body)
		requests <- string(body)
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(statuses[index])
		fmt.Fprint(w, bodies[index])
	}))
	t.Cleanup(server.Close)
	spec := lanes.NewSpec("server")
	spec.Protocol, spec.URL, spec.DefaultModel = protocol, server.URL, "m"
	return spec, requests
}

func TestOpenAI_WaitsForALimitThatEndsInTime(t *testing.T) {
	spec, _ := newSequenceLane(t, "openai", []int{429, 200}, "", `data: {"choices":[{"delta":{"content":"yes"},"finish_reason":"stop"}]}`)
	call := calltest.NewCall(t, "hi")
	call.RateLimitTimeout = time.Hour
	calltest.AssertText(t, ask(t, spec, call), "yes")
}

func TestOllama_SetsTheContextSizeOnlyIfTheCallDoesNotFit(t *testing.T) {
	for status, body := range map[int]string{
		400: `{"error": "the input length exceeds the context length"}`,
		200: `{"done_reason": "length", "prompt_eval_count": 4000, "eval_count": 96}`,
	} {
		spec, requests := newSequenceLane(t, "ollama", []int{status, 200}, body, `{"message": {"content": "yes"}, "done_reason": "stop"}`)
		calltest.AssertText(t, ask(t, spec, calltest.NewCall(t, strings.Repeat("x", 20_000))), "yes")
		if t.Failed() {
			return
		}
		if strings.Contains(<-requests, "num_ctx") || !strings.Contains(<-requests, `"num_ctx":16384`) {
			t.Errorf("after %s, expected num_ctx in the second request only", body)
		}
	}
}

// ask makes call on the lane's server, with its default model if call names none.
func ask(t *testing.T, spec lanes.Spec, call lanes.Call) (result lanes.Result) {
	lane := calltest.NewLane(spec)
	findDefaultModel, send := OpenAI{}.FindDefaultModel, OpenAI{}.Call
	if spec.Protocol == "ollama" {
		findDefaultModel, send = Ollama{}.FindDefaultModel, Ollama{}.Call
	}
	call.Model = cmp.Or(call.Model, spec.DefaultModel)
	if call.Model == "" {
		call.Model, result.Failure = findDefaultModel(t.Context(), lane)
	}
	if result.Failure != nil {
		return result
	}
	return send(t.Context(), lane, call)
}
