package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"cli-bridge/lanes"
	"cli-bridge/lanes/schema"
)

// Stub is a client whose results come from a function. It starts no process and opens no connection.
type Stub func(lane *lanes.Lane, call lanes.Call) lanes.Result

// Call returns the function's result, normalized as that of a real lane is.
func (s Stub) Call(ctx context.Context, lane *lanes.Lane, call lanes.Call) lanes.Result {
	return runAndNormalize(ctx, lanes.NewMockLane(lane.Spec), call, s.ResolveModel, func(_ context.Context, call lanes.Call) lanes.Result { return s(lane, call) })
}

// ResolveModel returns model, or the lane's default if model is "".
func (Stub) ResolveModel(_ context.Context, lane *lanes.Lane, model string) (string, *lanes.Failure) {
	return cmp.Or(model, lane.DefaultModel), nil
}

// IsTinyModel returns false.
func (Stub) IsTinyModel(context.Context, *lanes.Lane, string) bool { return false }

// NewMock returns the client of --mock. It answers with a fixed text, or with an
// example of the call's schema. A build writes MOCK.md.
func NewMock() Stub {
	return func(lane *lanes.Lane, call lanes.Call) lanes.Result {
		result := lanes.Result{Text: fmt.Sprintf("[mock] This stands in for an answer from %s. No model was asked.", lane.Key)}
		var err error
		if call.Build {
			err = os.WriteFile(filepath.Join(call.Dir, "MOCK.md"), []byte(result.Text+"\n"), 0o666)
		}
		if call.Schema != "" && err == nil {
			var example json.RawMessage
			example, err = schema.GenerateExample(call.Schema)
			result.Text = string(example)
		}
		if err != nil {
			result.Failure = &lanes.Failure{Kind: lanes.Failed, Message: err.Error()}
		}
		return result
	}
}
