package scripttest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"cli-bridge/builtins"
	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/suggest"
	"cli-bridge/lanes"
)

// response is the behaviour of a stub lane or command in one call. It is the value of reply(), outage() and exits().
type response struct {
	opaqueValue
	text     string
	failure  *lanes.Failure
	exitCode int
	timedOut bool
	model    string
	edits    fileEdits
	seconds  nonNegativeNumber
}

func newReply(call *builtins.BuiltinCall) (_ starlark.Value, err error) {
	reply := &response{opaqueValue: "reply"}
	var text starlark.Value = starlark.String("Done.")
	if err := call.Unpack("text?", &text, "files??", &reply.edits, "seconds?", &reply.seconds, "model??", &reply.model); err != nil {
		return nil, err
	}
	reply.text, err = encodeText(text)
	return reply, err
}

func newOutage(call *builtins.BuiltinCall) (starlark.Value, error) {
	outage := &response{opaqueValue: "outage", exitCode: 1}
	kind, message := string(lanes.Failed), ""
	if err := call.Unpack("kind?", &kind, "message?", &message, "files??", &outage.edits, "seconds?", &outage.seconds); err != nil {
		return nil, err
	}
	kinds := []string{"auth", "limit", "timeout", "missing", "empty", "interrupted", "failed"}
	if !slices.Contains(kinds, kind) {
		return nil, call.Errorf("kind is %q%s, expected one of %s", kind, suggest.FormatHint(kind, kinds), strings.Join(kinds, ", "))
	}
	// The failure is permanent, because a retry by the router would consume the next response of a list.
	outage.failure = &lanes.Failure{Kind: lanes.Kind(kind), Message: cmp.Or(message, "a scripted outage ("+kind+")"), Permanent: true}
	return outage, nil
}

func newExit(call *builtins.BuiltinCall) (starlark.Value, error) {
	exit := &response{opaqueValue: "exits"}
	return exit, call.Unpack("code", &exit.exitCode, "output?", &exit.text, "files??", &exit.edits, "seconds?", &exit.seconds, "timed_out?", &exit.timedOut)
}

// byLabel selects the first response whose key is a prefix of a call's label.
type byLabel struct {
	opaqueValue
	responses *starlark.Dict
}

func newByLabel(call *builtins.BuiltinCall) (starlark.Value, error) {
	responses, err := starlark.Call(new(starlark.Thread), starlark.Universe["dict"], call.Args, call.Kwargs)
	if err != nil {
		return nil, call.Errorf("%w", err)
	}
	return &byLabel{"by_label", responses.(*starlark.Dict)}, nil
}

// listUseCounts contains, for one stub, how many responses it has taken from each list.
type listUseCounts map[*starlark.List]int

// responseResolver evaluates the responses that a test passed to given.lane or given.command.
type responseResolver struct {
	module *builtins.Module
	logs   *[]string // receives the log lines of response functions
}

// resolve returns the response to one call. source is a string, a dict, a *response, a list, a *byLabel
// that is matched against label, or a function that is called with argument. The last item of a list repeats.
func (r responseResolver) resolve(source starlark.Value, useCounts listUseCounts, label string, argument starlark.Value) (*response, error) {
	switch source := source.(type) {
	case *response:
		return source, nil
	case starlark.String, *starlark.Dict:
		text, err := encodeText(source)
		return &response{text: text}, err
	case *starlark.List:
		if source.Len() == 0 {
			return nil, errors.New("the list of responses is empty; to respond with a JSON array, write reply([…])")
		}
		index := min(useCounts[source], source.Len()-1)
		useCounts[source]++
		return r.resolve(source.Index(index), useCounts, label, argument)
	case *byLabel:
		for key, selected := range source.responses.Entries() {
			if prefix, _ := starlark.AsString(key); strings.HasPrefix(label, prefix) {
				return r.resolve(selected, useCounts, label, argument)
			}
		}
		return nil, fmt.Errorf("by_label has no key that is a prefix of the label %q", label)
	case starlark.Callable:
		returned, err := r.module.Call(source, argument, pureHandler{r.logs})
		if err != nil {
			return nil, fmt.Errorf("the response function failed: %s", formatValue(starlark.String(r.module.FormatError(err))))
		}
		return r.resolve(returned, useCounts, label, argument)
	}
	return nil, fmt.Errorf("got a value of type %s, expected a string, a dict, reply(), outage(), exits(), by_label(), a function, or a list of those", source.Type())
}

// pureHandler is the effect.Handler of a response function. It rejects every effect.
type pureHandler struct{ logs *[]string }

func (pureHandler) Next(effect.Batch) (effect.Response, error) {
	return effect.Response{}, errors.New("a response function cannot perform effects, such as ask or fs.read")
}

func (h pureHandler) Notify(notification effect.Notification) {
	*h.logs = append(*h.logs, notification.Text)
}

// encodeText returns a string unchanged, and any other value as JSON.
func encodeText(value starlark.Value) (string, error) {
	if text, ok := value.(starlark.String); ok {
		return string(text), nil
	}
	return builtins.EncodeJSON(value)
}
