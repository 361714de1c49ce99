package builtins

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"go.starlark.net/starlark"

	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/reference"
)

// The checker rejects names that are not in the reference table, so the table must match the implementation.
func TestReference_ListsEveryBuiltinAndMember(t *testing.T) {
	var implemented, listed []string
	for name, value := range Predeclared() {
		if module, ok := value.(starlark.HasAttrs); !ok {
			implemented = append(implemented, name)
		} else if name != "math" {
			for _, member := range module.AttrNames() {
				implemented = append(implemented, name+"."+member)
			}
		}
	}
	for _, f := range reference.Functions() {
		listed = append(listed, f.Name)
	}
	run, _ := newStoredRun(effect.StoredRun{})
	for name, value := range map[string]starlark.Value{
		"Run": run, "Check": newCheck(effect.Check{}), "TranscriptEntry": newTranscriptEntry(effect.TranscriptEntry{}),
		"Reply": &replyValue{}, "Failure": newFailure(&effect.Failure{}), "Usage": newUsage(effect.Usage{}), "Attempt": newAttempt(effect.Attempt{}),
		"Lane": laneValue{}, "LaneState": newLaneState(effect.LaneState{}), "Tally": &tallyValue{}, "Tree": &treeValue{}, "Command": &commandValue{}, "Gate": &gateValue{},
		"Diff": &diffValue{}, "Landing": &applyResultValue{}, "Action": &actionValue{}, "Match": regexpMatch{}.toStruct(),
	} {
		for _, member := range value.(starlark.HasAttrs).AttrNames() {
			implemented = append(implemented, name+"."+member)
		}
		for _, member := range reference.TypeNamed(name).Members() {
			listed = append(listed, name+"."+member)
		}
	}
	for _, name := range slices.Concat(implemented, listed) {
		if !slices.Contains(implemented, name) || !slices.Contains(listed, name) {
			t.Errorf("%s is in only one of the builtins and builtins/reference", name)
		}
	}
}

type failingHandler struct{}

func (failingHandler) Notify(effect.Notification) {}
func (failingHandler) Next(effect.Batch) (effect.Response, error) {
	return effect.Response{}, errors.New("closed")
}

func TestBuiltins_AcceptEveryReferenceParameter(t *testing.T) {
	for _, f := range reference.Functions() {
		for _, param := range f.Parameters() {
			name, _, _ := strings.Cut(param, "=")
			source := "def main():\n    " + f.Name + "(" + name + " = None)"
			program := effect.Program{Main: "test.star", Sources: map[string]string{"test.star": source}}
			execution := Execute(ExecutionRequest{Program: program, Limits: Limits{Steps: 1e6}}, failingHandler{})
			if strings.Contains(execution.Error, "unexpected keyword argument") {
				t.Error(execution.Error)
			}
		}
	}
}
