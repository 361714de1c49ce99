package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strings"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/wire"
	"cli-bridge/lanes/output"
)

// Ollama implements Ollama's HTTP API. The ollama command is not used, because it downloads
// a missing model and silently truncates a long prompt.
type Ollama struct{}

type ollamaChunk struct {
	Message struct {
		Content string `json:"content"`
	} `json:"message"`
	Error      string `json:"error"`
	DoneReason string `json:"done_reason"`
	Input      int    `json:"prompt_eval_count"`
	Output     int    `json:"eval_count"`
}

// Call sends call.Prompt, and sends it again with a larger context size if the server's is too small.
func (Ollama) Call(ctx context.Context, lane *lanes.Lane, call lanes.Call) lanes.Result {
	if failure := validateOllamaCall(ctx, lane, call); failure != nil {
		return lanes.Result{Failure: failure}
	}
	images, err := wire.ReadImages(call.Images)
	if err != nil {
		return lanes.NewRejectedResult(err)
	}
	var imageData [][]byte
	for _, image := range images {
		imageData = append(imageData, image.Data)
	}
	request := wire.Object{
		"model":    call.Model,
		"messages": []wire.Object{{"role": "user", "content": call.Prompt, "images": imageData}},
		"truncate": false, // makes a prompt that does not fit an error
		"shift":    false, // ends an answer that fills the context
	}
	if call.Schema != "" {
		request["format"] = json.RawMessage(call.Schema)
	}
	// The user's own context size applies unless the call does not fit in it.
	contextSize := chooseContextSize(len(call.Prompt))
	if len(call.Prompt) <= ollamaMinContextSize || ollamaRejectsLongPrompts(ctx, lane) {
		result := sendOllamaChat(ctx, lane, call, request)
		tokenCount := result.Usage.Input + result.Usage.Output
		filledSmallerContext := tokenCount >= ollamaMinContextSize-1 && tokenCount < contextSize-1
		if f := result.Failure; f == nil || !f.NeedsNewSession && (!f.Permanent || !filledSmallerContext) {
			return result
		}
	}
	request["options"] = wire.Object{"num_ctx": contextSize}
	return sendOllamaChat(ctx, lane, call, request)
}

// ollamaMinContextSize is the smallest context size that a server has by default.
const ollamaMinContextSize = 2048

// ollamaRejectsLongPrompts reports whether the server obeys "truncate". An older one truncates silently.
func ollamaRejectsLongPrompts(ctx context.Context, lane *lanes.Lane) bool {
	version, _ := Ollama{}.Version(ctx, lane) // a server that is down fails the call
	return lanes.CompareVersions(version, "0.13") >= 0
}

func sendOllamaChat(ctx context.Context, lane *lanes.Lane, call lanes.Call, request wire.Object) lanes.Result {
	answer := &output.Spool{Overflow: call.Overflow}
	var last ollamaChunk
	failure := newOllamaEndpoint(lane, "chat").Fetch(ctx, request, func(line []byte) {
		last = wire.Decode[ollamaChunk](line)
		_, _ = answer.Write([]byte(last.Message.Content))
	})
	switch {
	case failure != nil:
	case last.Error != "":
		failure = lane.Classify(lanes.VendorError{Message: last.Error})
	case last.DoneReason != "stop":
		failure = lanes.NewTruncatedFailure(last.DoneReason)
	}
	return lanes.Result{Text: answer.Finish(), Usage: lanes.Usage{Input: last.Input, Output: last.Output}, Failure: failure}
}

// validateOllamaCall returns a failure if the server would silently forward the prompt of a
// Free lane to its cloud, or drop an image.
func validateOllamaCall(ctx context.Context, lane *lanes.Lane, call lanes.Call) *lanes.Failure {
	model, failure := wire.FetchMetadata[struct {
		RemoteHost   string   `json:"remote_host"`
		Capabilities []string `json:"capabilities"`
	}](ctx, newOllamaEndpoint(lane, "show"), wire.Object{"model": call.Model})
	isCloudModel := model.RemoteHost != "" || strings.HasSuffix(call.Model, ":cloud") || strings.HasSuffix(call.Model, "-cloud")
	switch {
	case isCloudModel && lane.Cost == lanes.Free:
		return lanes.NewRejectedResult(fmt.Errorf(`model %s runs in Ollama's cloud, so it is neither local nor free: `+
			`use a lane that extends %s and sets "cost" to limited or paid`, call.Model, lane.Key)).Failure
	case failure == nil && len(call.Images) > 0 && !slices.Contains(model.Capabilities, "vision"):
		return lanes.NewRejectedResult(fmt.Errorf("model %s does not accept images: select a vision model", call.Model)).Failure
	}
	return failure
}

// chooseContextSize returns a context size large enough for the prompt and an answer.
// There are few sizes, since each change reloads the model.
func chooseContextSize(promptBytes int) int {
	contextSize := 8192
	for contextSize < promptBytes/2+4096 {
		contextSize *= 2
	}
	return contextSize
}

type ollamaModel struct {
	Name         string   `json:"name"`
	RemoteHost   string   `json:"remote_host"`
	Capabilities []string `json:"capabilities"`
	Details      struct {
		Family        string `json:"family"`
		ParameterSize string `json:"parameter_size"`
	} `json:"details"`
}

// canChat reports whether the model generates text. An old server lists no capabilities.
func (m ollamaModel) canChat(ctx context.Context, lane *lanes.Lane) bool {
	if m.Capabilities == nil {
		m, _ = wire.FetchMetadata[ollamaModel](ctx, newOllamaEndpoint(lane, "show"), wire.Object{"model": m.Name}) // the call reports a failure
	}
	return m.Capabilities == nil || slices.Contains(m.Capabilities, "completion")
}

// fetchOllamaModels returns the server's models, the newest first.
func fetchOllamaModels(ctx context.Context, lane *lanes.Lane) ([]ollamaModel, *lanes.Failure) {
	listing, failure := wire.FetchMetadata[struct {
		Models []ollamaModel `json:"models"`
	}](ctx, newOllamaEndpoint(lane, "tags"), nil)
	return listing.Models, failure
}

// FindDefaultModel returns the newest model that runs locally and can chat.
func (Ollama) FindDefaultModel(ctx context.Context, lane *lanes.Lane) (string, *lanes.Failure) {
	models, failure := fetchOllamaModels(ctx, lane)
	if failure != nil {
		return "", failure
	}
	for _, model := range models {
		isEmbedding := strings.Contains(model.Name, "embed") || strings.Contains(model.Details.Family, "bert")
		if model.RemoteHost == "" && !isEmbedding && model.canChat(ctx, lane) {
			return model.Name, nil
		}
	}
	return "", &lanes.Failure{Kind: lanes.Missing, Message: "the Ollama server has no local chat model: download one with ollama pull MODEL"}
}

// IsTinyModel reports whether the server lists the model name with under a billion parameters.
// The structured verdicts of such a model are random.
func (Ollama) IsTinyModel(ctx context.Context, lane *lanes.Lane, name string) bool {
	models, _ := fetchOllamaModels(ctx, lane) // a server that is down fails the call
	return slices.ContainsFunc(models, func(m ollamaModel) bool {
		size := m.Details.ParameterSize // such as 134.52M or 7.6B
		return (m.Name == name || m.Name == name+":latest") && (strings.HasSuffix(size, "M") || strings.HasSuffix(size, "K"))
	})
}

// ListModels returns the names of the server's models, the newest first.
func (Ollama) ListModels(ctx context.Context, lane *lanes.Lane) (names []string, failure *lanes.Failure) {
	models, failure := fetchOllamaModels(ctx, lane)
	for _, model := range models {
		names = append(names, model.Name)
	}
	return names, failure
}

// Version returns the server's version.
func (Ollama) Version(ctx context.Context, lane *lanes.Lane) (string, *lanes.Failure) {
	server, failure := wire.FetchMetadata[struct {
		Version string `json:"version"`
	}](ctx, newOllamaEndpoint(lane, "version"), nil)
	return server.Version, failure
}

// newOllamaEndpoint returns the endpoint /api/name. It parses the lane's URL as Ollama parses
// OLLAMA_HOST, where the scheme, the host and the port are each optional.
func newOllamaEndpoint(lane *lanes.Lane, name string) wire.Endpoint {
	address := strings.TrimSpace(lane.ExpandURL())
	if !strings.Contains(address, "://") {
		host, path, _ := strings.Cut(address, "/")
		hostname, port, err := net.SplitHostPort(host)
		if err != nil {
			hostname, port = strings.Trim(host, "[]"), "11434"
		}
		address = "http://" + net.JoinHostPort(cmp.Or(hostname, "127.0.0.1"), port) + "/" + path
	}
	return wire.NewEndpoint(lane, address, "api/"+name)
}
