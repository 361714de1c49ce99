// Package client is the entry point for calling and inspecting lanes.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/adapters"
	"cli-bridge/lanes/internal/httpapi"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/output"
	"cli-bridge/lanes/supervisor"
	"cli-bridge/lanes/uptime"
)

// modelServer is a protocol over HTTP. Every other protocol is in adapters.ByProtocol.
type modelServer interface {
	Call(ctx context.Context, lane *lanes.Lane, call lanes.Call) lanes.Result
	FindDefaultModel(ctx context.Context, lane *lanes.Lane) (string, *lanes.Failure)
	ListModels(ctx context.Context, lane *lanes.Lane) ([]string, *lanes.Failure)
}

var serverByProtocol = map[string]modelServer{"openai": httpapi.OpenAI{}, "ollama": httpapi.Ollama{}}

// Client calls real lanes. Its zero value is ready, and it is safe for concurrent use.
type Client struct {
	// Supervisors starts every process of the client.
	Supervisors supervisor.Pool

	runner subprocess.Runner
}

// Close stops the warm processes and the idle supervisors. It blocks until the calls on warm processes have ended.
func (c *Client) Close() {
	c.runner.Close()
	c.Supervisors.Close()
}

// Call makes one attempt of call on lane, which must not be a mock. The result has either
// an answer or a Failure. No process outlives the call, except a warm one.
func (c *Client) Call(ctx context.Context, lane *lanes.Lane, call lanes.Call) lanes.Result {
	return runAndNormalize(ctx, lane, call, c.ResolveModel, func(ctx context.Context, call lanes.Call) lanes.Result {
		if server := serverByProtocol[lane.Protocol]; server != nil {
			return server.Call(ctx, lane, call)
		}
		return c.runner.Call(ctx, &c.Supervisors, adapters.ByProtocol[lane.Protocol], lane, call)
	})
}

// ResolveModel returns the model that a call for model would request, which is ""
// if the CLI selects its own. It may query a model server.
func (*Client) ResolveModel(ctx context.Context, lane *lanes.Lane, model string) (string, *lanes.Failure) {
	if configured := cmp.Or(model, lane.DefaultModel); configured != "" {
		return configured, nil
	}
	if server := serverByProtocol[lane.Protocol]; server != nil {
		return server.FindDefaultModel(ctx, lane)
	}
	if adapter := adapters.ByProtocol[lane.Protocol]; adapter != nil && adapter.FindDefaultModel != nil {
		return adapter.FindDefaultModel(), nil
	}
	return "", nil
}

// IsTinyModel reports whether the lane's server states that model has under a billion parameters.
func (*Client) IsTinyModel(ctx context.Context, lane *lanes.Lane, model string) bool {
	ollama, isOllama := serverByProtocol[lane.Protocol].(httpapi.Ollama)
	return isOllama && ollama.IsTinyModel(ctx, lane, model)
}

type (
	resolveFunc func(ctx context.Context, lane *lanes.Lane, model string) (string, *lanes.Failure)
	sendFunc    func(ctx context.Context, call lanes.Call) lanes.Result
)

// runAndNormalize resolves the call's model and calls send, both within call.Timeout. It removes
// thinking and terminal escapes from the result, and gives every result without an answer a Failure.
func runAndNormalize(ctx context.Context, lane *lanes.Lane, call lanes.Call, resolveModel resolveFunc, send sendFunc) (result lanes.Result) {
	ctx, cancel := uptime.WithTimeout(ctx, call.Timeout, subprocess.ErrTimeout)
	defer cancel()
	if lane.Protocol != "text" {
		call.Prompt = decodeLatin1(call.Prompt)
	}
	call.Model, result.Failure = resolveModel(ctx, lane, call.Model)
	if result.Failure == nil {
		result = send(ctx, call)
	}
	result.Model = cmp.Or(result.Model, call.Model)
	if !isValidUsage(result.Usage) {
		result.Usage = lanes.Usage{}
	}
	result.Text = strings.TrimRight(output.StripThinking(output.StripEscapes(result.Text), call.Prompt), "\r\n")
	result.Commentary = strings.TrimSpace(output.StripThinking(output.StripEscapes(result.Commentary), call.Prompt))
	result.Stderr = output.StripEscapes(result.Stderr)
	switch {
	case result.Failure == nil && strings.TrimSpace(result.Text) == "":
		result.Failure = &lanes.Failure{Kind: lanes.Empty, Message: lanes.AppendOutput("the call ended without an answer", result.Stderr)}
	case result.Failure == nil:
		return result
	case errors.Is(context.Cause(ctx), subprocess.ErrTimeout):
		result.Failure = &lanes.Failure{Kind: lanes.Timeout, Message: fmt.Sprintf("the call timed out after %v: to wait longer, raise timeout_s", call.Timeout)}
	case ctx.Err() != nil:
		result.Failure = &lanes.Failure{Kind: lanes.Interrupted, Message: "the call was cancelled"}
	case result.Failure.Message == "":
		result.Failure.Message = lanes.AppendOutput("the call failed without an error message", result.Stderr)
	}
	lane.ExplainLogin(result.Failure, call)
	return result
}

// isValidUsage returns false for a count that would refund a budget, by being negative or by overflowing a sum.
func isValidUsage(usage lanes.Usage) bool {
	return min(usage.Input, usage.Output) >= 0 && max(usage.Input, usage.Output) <= math.MaxInt32
}

// decodeLatin1 returns text as valid UTF-8, reading each invalid byte as Latin-1.
func decodeLatin1(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var decoded strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if size == 1 {
			r = rune(text[0])
		}
		decoded.WriteRune(r)
		text = text[size:]
	}
	return decoded.String()
}
