// Package httpapi calls lanes that are model servers: Ollama, and OpenAI-compatible endpoints.
package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/wire"
	"cli-bridge/lanes/output"
)

// OpenAI implements the chat completions API, which most model servers support.
type OpenAI struct{}

// openAIStopReasons are the servers' names for the end of a complete answer.
var openAIStopReasons = []string{"stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete"}

type openAIMessage struct {
	Content json.RawMessage `json:"content"` // a string, or a list of parts
	Refusal string          `json:"refusal"`
}

func (m openAIMessage) getText() string {
	texts := []string{wire.Decode[string](m.Content)}
	for _, part := range wire.Decode[[]struct{ Type, Text string }](m.Content) {
		if part.Type == "text" {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "")
}

type openAIChunk struct {
	Model   string `json:"model"`
	Choices []struct {
		Delta        openAIMessage `json:"delta"`
		Message      openAIMessage `json:"message"` // from a server that does not stream
		FinishReason string        `json:"finish_reason"`
	} `json:"choices"`
	Usage *struct {
		Input  int `json:"prompt_tokens"`
		Output int `json:"completion_tokens"`
	} `json:"usage"`
	Error *json.RawMessage `json:"error"`
}

// Call sends call.Prompt in one streaming request, which is repeated after a brief rate limit.
func (OpenAI) Call(ctx context.Context, lane *lanes.Lane, call lanes.Call) (result lanes.Result) {
	if failure := checkAPIKey(lane); failure != nil {
		return lanes.Result{Failure: failure}
	}
	request, err := buildOpenAIRequest(lane, call)
	if err != nil {
		return lanes.NewRejectedResult(err)
	}
	answer := &output.Spool{Overflow: call.Overflow}
	var finishReason, refusal string
	readChunk := func(data []byte) {
		chunk := wire.Decode[openAIChunk](data)
		result.Model = cmp.Or(chunk.Model, result.Model)
		for _, choice := range chunk.Choices {
			_, _ = answer.Write([]byte(cmp.Or(choice.Delta.getText(), choice.Message.getText())))
			finishReason, refusal = cmp.Or(choice.FinishReason, finishReason), refusal+choice.Delta.Refusal+choice.Message.Refusal
		}
		if chunk.Usage != nil {
			result.Usage = lanes.Usage(*chunk.Usage)
		}
		if chunk.Error != nil {
			result.Failure = lane.Classify(lanes.VendorError{Message: string(*chunk.Error)})
		}
	}
	var document []byte // a response that is not a stream, which may span lines
	endpoint := wire.NewEndpoint(lane, lane.ExpandURL(), "chat/completions")
	failure := endpoint.FetchWithRetries(ctx, call.RateLimitTimeout, request, func(line []byte) {
		if data, isEvent := bytes.CutPrefix(line, []byte("data:")); isEvent || document == nil && json.Valid(line) {
			readChunk(data)
		} else if len(document) < wire.MaxLineBytes && (document != nil || bytes.HasPrefix(bytes.TrimSpace(line), []byte("{"))) {
			document = append(document, line...)
		}
	})
	readChunk(document)
	result.Failure = cmp.Or(failure, result.Failure)
	switch {
	case result.Failure != nil:
	case refusal != "":
		result.Failure = lanes.NewFailure(lanes.CauseRefusal, lanes.AppendOutput("the model refused", refusal))
	case !slices.Contains(openAIStopReasons, strings.ToLower(finishReason)):
		result.Failure = lanes.NewTruncatedFailure(finishReason)
	}
	result.Text = answer.Finish()
	return result
}

func buildOpenAIRequest(lane *lanes.Lane, call lanes.Call) (wire.Object, error) {
	message := wire.Object{"role": "user", "content": call.Prompt} // some servers reject a list of parts
	images, err := wire.ReadImages(call.Images)
	if err != nil {
		return nil, err
	}
	if len(images) > 0 {
		parts := []wire.Object{{"type": "text", "text": call.Prompt}}
		for _, image := range images {
			dataURL := "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
			parts = append(parts, wire.Object{"type": "image_url", "image_url": wire.Object{"url": dataURL}})
		}
		message["content"] = parts
	}
	request := wire.Object{"model": call.Model, "messages": []wire.Object{message}, "stream": true, "stream_options": wire.Object{"include_usage": true}}
	if call.Effort != "" {
		request["reasoning_effort"] = lane.TranslateEffort(call.Model, call.Effort)
	}
	return request, nil
}

// checkAPIKey returns a failure if the lane needs an API key whose variable is unset.
func checkAPIKey(lane *lanes.Lane) *lanes.Failure {
	if lane.KeyEnv != "" && os.Getenv(lane.KeyEnv) == "" {
		return &lanes.Failure{Kind: lanes.Auth, Message: "the API key is missing: set the environment variable " + lane.KeyEnv}
	}
	return nil
}

// ListModels returns the IDs of the server's models.
func (OpenAI) ListModels(ctx context.Context, lane *lanes.Lane) (names []string, failure *lanes.Failure) {
	if failure := checkAPIKey(lane); failure != nil {
		return nil, failure
	}
	listing, failure := wire.FetchMetadata[struct {
		Data []struct {
			ID string `json:"id"`
		} `json:"data"`
	}](ctx, wire.NewEndpoint(lane, lane.ExpandURL(), "models"), nil)
	for _, model := range listing.Data {
		names = append(names, model.ID)
	}
	return names, failure
}

// FindDefaultModel returns the server's model, and fails unless there is exactly one.
func (o OpenAI) FindDefaultModel(ctx context.Context, lane *lanes.Lane) (string, *lanes.Failure) {
	names, failure := o.ListModels(ctx, lane)
	switch {
	case failure != nil:
		return "", failure
	case len(names) == 1:
		return names[0], nil
	}
	return "", &lanes.Failure{Kind: lanes.Missing, Message: fmt.Sprintf("cannot select a default among the server's %d models: pass a model, or set %s", len(names), lane.FormatVariableName("model"))}
}
