package scripttest

import (
	"cmp"
	"slices"

	"go.starlark.net/starlark"

	"cli-bridge/builtins"
	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/runtime/config"
)

// fixture contains the values that one test has set through the module given.
type fixture struct {
	settings  *config.Config
	lanes     []*stubLane
	checkout  memFS
	changes   map[effect.Changes]string
	commands  []*stubCommand
	approvals []bool
	inbox     [][]string
	runs      map[string]effect.StoredRun
	hasTurns  map[string]bool // by conversation ID; a conversation outlives a run
	logs      []string        // of the test, and of every script that it ran
}

func newFixture() *fixture {
	return &fixture{settings: config.Defaults(), checkout: memFS{}, changes: map[effect.Changes]string{}, hasTurns: map[string]bool{}, runs: map[string]effect.StoredRun{}}
}

// stubLane is a lane with its responses, each of which may be nil.
type stubLane struct {
	spec                         lanes.Spec
	isHost                       bool
	askResponses, buildResponses starlark.Value
	useCounts                    listUseCounts
}

// stubCommand contains the responses to each command line that starts with prefix.
type stubCommand struct {
	prefix    string
	responses starlark.Value
	useCounts listUseCounts
}

// indexOfLane returns the index of the lane key in f.lanes, or -1.
func (f *fixture) indexOfLane(key string) int {
	return slices.IndexFunc(f.lanes, func(stub *stubLane) bool { return stub.spec.Key == key })
}

// newRegistry returns a mock lane for each stub. host is the one that is the MCP host, or nil.
func (f *fixture) newRegistry() (registry lanes.Registry, host *lanes.Lane) {
	for _, stub := range f.lanes {
		lane := lanes.NewMockLane(stub.spec)
		registry = append(registry, lane)
		if stub.isHost {
			host = lane
		}
	}
	return registry, host
}

// popInbox removes and returns the instructions for one call of inbox().
func (f *fixture) popInbox() (instructions []string) {
	if len(f.inbox) > 0 {
		instructions, f.inbox = f.inbox[0], f.inbox[1:]
	}
	return instructions
}

func (s *suite) setFixtureLane(call *builtins.BuiltinCall) (starlark.Value, error) {
	stub := &stubLane{spec: lanes.NewSpec(""), useCounts: listUseCounts{}}
	spec, cost, canBuild := &stub.spec, string(lanes.Free), true
	var family starlark.Value
	err := call.Unpack("key", &spec.Key, "answer??", &stub.askResponses, "build??", &stub.buildResponses, "family?", &family, "model??", &spec.DefaultModel,
		"cost?", &cost, "strength?", &spec.Strength, "host?", &stub.isHost, "can_build?", &canBuild, "enabled?", &spec.Enabled)
	if err != nil {
		return nil, err
	}
	spec.Family, spec.Ask = spec.Key, []string{}
	if family != nil {
		spec.Family, _ = starlark.AsString(family)
	}
	if canBuild {
		spec.Build = []string{}
	}
	if err := cmp.Or(spec.Cost.UnmarshalText([]byte(cost)), spec.Validate()); err != nil {
		return nil, call.Errorf("%w", err)
	}
	if index := s.fixture.indexOfLane(spec.Key); index >= 0 {
		s.fixture.lanes[index] = stub
	} else {
		s.fixture.lanes = append(s.fixture.lanes, stub)
	}
	return starlark.None, nil
}

func (s *suite) setFixtureLanes(call *builtins.BuiltinCall) (starlark.Value, error) {
	if len(call.Args) > 0 {
		return nil, call.Errorf(`expected each lane as a keyword argument, as in given.lanes(a = "Yes", b = outage())`)
	}
	for _, pair := range call.Kwargs {
		if _, err := s.setFixtureLane(&builtins.BuiltinCall{Name: call.Name, Args: pair}); err != nil {
			return nil, err
		}
	}
	return starlark.None, nil
}

func (s *suite) setFixtureFiles(call *builtins.BuiltinCall) (starlark.Value, error) {
	var files fileEdits
	err := call.Unpack("files", &files)
	s.fixture.checkout.applyEdits("", files)
	return starlark.None, err
}

func (s *suite) setFixtureChanges(call *builtins.BuiltinCall) (starlark.Value, error) {
	var request effect.Changes
	var patch string
	err := call.Unpack("patch", &patch, "base??", &request.Base, "staged?", &request.Staged)
	s.fixture.changes[withDefaultBase(request)] = patch
	return starlark.None, err
}

// withDefaultBase returns request with an empty Base replaced by "HEAD", for use as a key.
func withDefaultBase(request effect.Changes) effect.Changes {
	request.Base = cmp.Or(request.Base, "HEAD")
	return request
}

func (s *suite) setFixtureCommand(call *builtins.BuiltinCall) (starlark.Value, error) {
	stub := &stubCommand{responses: starlark.String(""), useCounts: listUseCounts{}}
	err := call.Unpack("start", &stub.prefix, "answer?", &stub.responses)
	s.fixture.commands = append(s.fixture.commands, stub)
	return starlark.None, err
}

func (s *suite) setFixtureApprovals(call *builtins.BuiltinCall) (starlark.Value, error) {
	for _, value := range call.Args {
		yes, ok := value.(starlark.Bool)
		if !ok {
			return nil, call.Errorf("got %s, expected True or False for each question, in order", value)
		}
		s.fixture.approvals = append(s.fixture.approvals, bool(yes))
	}
	return starlark.None, starlark.UnpackArgs(call.Name, nil, call.Kwargs)
}

func (s *suite) setFixtureInbox(call *builtins.BuiltinCall) (starlark.Value, error) {
	var texts []string
	for _, value := range call.Args {
		text, ok := starlark.AsString(value)
		if !ok {
			return nil, call.Errorf("got %s, expected a string for each instruction that one call of inbox() returns", value)
		}
		texts = append(texts, text)
	}
	s.fixture.inbox = append(s.fixture.inbox, texts)
	return starlark.None, starlark.UnpackArgs(call.Name, nil, call.Kwargs)
}

func (s *suite) setFixtureSetting(call *builtins.BuiltinCall) (starlark.Value, error) {
	var key string
	var value starlark.Value
	if err := call.Unpack("key", &key, "value", &value); err != nil {
		return nil, err
	}
	encoded, err := builtins.EncodeJSON(value)
	if err != nil {
		return nil, call.Errorf("%w", err)
	}
	if err := s.fixture.settings.SetJSON(key, encoded); err != nil {
		return nil, call.Errorf("%w", err)
	}
	return starlark.None, nil
}
