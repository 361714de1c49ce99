package builtins

import (
	"fmt"

	"go.starlark.net/starlark"

	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
)

func askLane(call *BuiltinCall) (starlark.Value, error) {
	var request effect.Ask
	var cwd starlark.Value
	if err := call.unpackLaneCall(&request.Call, "cwd??", &cwd, "conversation??", &request.Conversation); err != nil {
		return nil, err
	}
	switch cwd := cwd.(type) {
	case nil:
	case *treeValue:
		request.Tree = cwd.id
	case starlark.String:
		request.Dir = string(cwd)
	default:
		return nil, call.Errorf("cwd is a %s, expected a path or a worktree", cwd.Type())
	}
	return call.callLane(effect.Request{Ask: &request})
}

// unpackLaneCall stores in request the arguments that ask and tree.build share. extraPairs
// declares further parameters, in the form of [starlark.UnpackArgs].
func (call *BuiltinCall) unpackLaneCall(request *effect.Call, extraPairs ...any) error {
	var schema *starlark.Dict
	var role string
	var instructions starlark.Value
	err := call.Unpack(append([]any{
		"prompt", &request.Prompt, "lane??", &laneArgument{request}, "model??", &request.Model, "effort??", &request.Effort, "role??", &role,
		"schema??", &schema, "images??", (*stringList)(&request.Images), "timeout_s??", (*durationSeconds)(&request.TimeoutS), "label??", &request.Label,
		"only_limits?", &request.OnlyLimits, "instructions??", &instructions,
	}, extraPairs...)...)
	if err != nil {
		return err
	}
	if err := call.setInstructions(request, instructions); err != nil {
		return err
	}
	if request.Prompt, err = prependRolePrompt(role, request.Prompt); err != nil {
		return call.Errorf("%w", err)
	}
	request.UsePool = request.Lanes == nil
	if schema != nil {
		if request.Schema, err = EncodeJSON(schema); err != nil {
			return call.Errorf("schema: %w", err)
		}
	}
	return nil
}

// callLane performs an Ask or a Build request, and returns its reply.
func (call *BuiltinCall) callLane(request effect.Request) (starlark.Value, error) {
	result, err := call.performEffect(request)
	if err != nil {
		return nil, err
	}
	r := &replyValue{reply: result.Reply, data: starlark.None}
	if r.reply.Data != "" {
		r.data, err = signature.DecodeJSON(r.reply.Data)
	}
	return r, err
}

// replyValue is the result of ask or tree.build. A failed reply is false, and reading its text or data is an
// error.
type replyValue struct {
	immutable
	reply *effect.Reply
	data  starlark.Value
}

func (r *replyValue) Type() string         { return "reply" }
func (r *replyValue) Truth() starlark.Bool { return r.reply.Failure == nil }
func (r *replyValue) AttrNames() []string {
	return append(r.jsonFields(), "replayed", "transcript")
}

func (r *replyValue) jsonFields() []string {
	return []string{
		"ok", "text", "data", "lane", "model", "family", "usage", "seconds", "attempts", "code", "stderr", "error", "conversation", "new_conversation",
	}
}

func (r *replyValue) String() string {
	if r.reply.Failure != nil {
		return fmt.Sprintf("<failed reply: %s>", r.reply.Failure.Message)
	}
	return fmt.Sprintf("<reply from %s>", r.reply.Lane.Key)
}

func (r *replyValue) Attr(name string) (starlark.Value, error) {
	if r.reply.Failure != nil && (name == "text" || name == "data") {
		return nil, failedReplyError{r.reply.Failure}
	}
	switch name {
	case "ok":
		return r.Truth(), nil
	case "text":
		return NewString(r.reply.Text), nil
	case "data":
		return r.data, nil
	case "lane":
		return NewStringOrNone(r.reply.Lane.Key), nil
	case "model":
		return NewStringOrNone(r.reply.Lane.Model), nil
	case "family":
		return NewStringOrNone(r.reply.Lane.Family), nil
	case "usage":
		return newUsage(r.reply.Usage), nil
	case "seconds":
		return starlark.Float(r.reply.Seconds), nil
	case "attempts":
		return NewList(r.reply.Attempts, newAttempt), nil
	case "code":
		return starlark.MakeInt(r.reply.Code), nil
	case "stderr":
		return NewString(r.reply.Stderr), nil
	case "error":
		return newFailure(r.reply.Failure), nil
	case "conversation":
		return NewStringOrNone(r.reply.Conversation), nil
	case "new_conversation":
		return starlark.Bool(r.reply.IsNewConversation), nil
	case "transcript":
		return NewList(r.reply.Transcript, newTranscriptEntry), nil
	case "replayed":
		return starlark.Bool(r.reply.Replayed), nil
	}
	return nil, nil
}

// failedReplyError is the error of reading .text or .data of a failed reply.
type failedReplyError struct{ failure *effect.Failure }

func (e failedReplyError) Error() string {
	return fmt.Sprintf("the call returned no answer (%s): %s", e.failure.Kind, e.failure.Message)
}

func newTranscriptEntry(e effect.TranscriptEntry) starlark.Value {
	return NewStruct(starlark.StringDict{
		"kind": NewString(e.Kind), "lane": NewString(e.Lane), "text": NewString(e.Text),
		"tool": NewString(e.Tool), "command": NewString(e.Command), "path": NewString(e.Path), "argument": NewString(e.Argument),
		"status": NewString(e.Status), "seconds": starlark.Float(e.Seconds), "output": NewString(e.Output),
	})
}

func newUsage(u effect.Usage) starlark.Value {
	return NewStruct(starlark.StringDict{
		"input_tokens":  starlark.MakeInt(u.InputTokens),
		"output_tokens": starlark.MakeInt(u.OutputTokens),
		"estimated":     starlark.Bool(u.Estimated),
	})
}

func newAttempt(a effect.Attempt) starlark.Value {
	return NewStruct(starlark.StringDict{"lane": NewString(a.Lane), "kind": NewStringOrNone(a.Kind), "seconds": starlark.Float(a.Seconds)})
}

func newFailure(f *effect.Failure) starlark.Value {
	if f == nil {
		return starlark.None
	}
	var retryAfter starlark.Value = starlark.None
	if f.RetryAfterS > 0 {
		retryAfter = starlark.Float(f.RetryAfterS)
	}
	return NewStruct(starlark.StringDict{
		"kind": NewString(f.Kind), "message": NewString(f.Message), "output": NewString(f.Output), "retry_after_s": retryAfter,
	})
}
