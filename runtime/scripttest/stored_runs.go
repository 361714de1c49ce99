package scripttest

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"go.starlark.net/starlark"

	"cli-bridge/builtins"
	"cli-bridge/builtins/effect"
)

// setFixtureRun implements given.run. The run's patch makes the edits in files to the fixture's current checkout.
func (s *suite) setFixtureRun(call *builtins.BuiltinCall) (starlark.Value, error) {
	run := effect.StoredRun{Tool: "ask_build", Status: "done"}
	var args, result starlark.Value = starlark.NewDict(0), starlark.None
	var edits fileEdits
	var command, commandStatus = "", string(effect.GatePassed)
	err := call.Unpack("id", &run.ID, "tool?", &run.Tool, "args?", &args, "result?", &result, "status?", &run.Status, "outcome??", &run.Outcome,
		"parent??", &run.Parent, "files??", &edits, "applied?", &run.IsApplied, "builder??", &run.Builder, "check??", &command, "check_status?", &commandStatus)
	if err != nil {
		return nil, err
	}
	var argsErr, resultErr error
	run.Args, argsErr = builtins.EncodeJSON(args)
	run.Result, resultErr = builtins.EncodeJSON(result)
	if err := cmp.Or(argsErr, resultErr); err != nil {
		return nil, call.Errorf("%w", err)
	}
	if command != "" {
		run.Checks = []effect.Check{{Line: effect.CommandLine{Shell: command}, Status: effect.GateStatus(commandStatus)}}
	}
	if edits != nil {
		edited := maps.Clone(s.fixture.checkout)
		edited.applyEdits("", edits)
		run.Diff = &effect.Diff{Patch: formatPatch(s.fixture.checkout, edited, nil), Path: "/runs/" + run.ID + "/changes.patch"}
		if key, _, _ := strings.Cut(run.Builder, ":"); key != "" {
			run.Diff.Authors = []effect.Lane{s.fixture.describeLane(key)}
		}
		if run.IsApplied {
			s.fixture.checkout.applyEdits("", edits)
		}
	}
	s.fixture.runs[run.ID] = run
	return starlark.None, nil
}

// describeLane returns the lane key as an author. Its family is unknown if the fixture has no such lane.
func (f *fixture) describeLane(key string) effect.Lane {
	lane := effect.Lane{Key: key}
	if index := f.indexOfLane(key); index >= 0 {
		lane.Family = f.lanes[index].spec.Family
	}
	return lane
}

func (r *fakeRun) loadRun(id string) (*effect.StoredRun, error) {
	run, exists := r.fixture.runs[id]
	if !exists {
		return nil, fmt.Errorf("run %q not found (given.run adds one)", id)
	}
	return &run, nil
}

// mergeBaseRun gives tree the patch and the authors of the run that request.Commit names, if it names one. It returns the conflicts.
func (r *fakeRun) mergeBaseRun(tree *memTree, request effect.OpenTree) (conflicts []string, err error) {
	run, exists := r.fixture.runs[request.Commit]
	switch {
	case !exists:
		return nil, nil
	case run.Diff == nil:
		return nil, fmt.Errorf("%s has no patch", run.ID)
	}
	tree.addAuthors(run.Diff.Authors...)
	if run.IsApplied {
		return nil, nil
	}
	conflicts, err = mergeWithMarkers(run.Diff.Patch, tree.files)
	if conflicts != nil && !request.Markers {
		return nil, fmt.Errorf("the patch of %s conflicts with the checkout in %s; pass markers = True to get conflict markers", run.ID, strings.Join(conflicts, ", "))
	}
	return conflicts, err
}
