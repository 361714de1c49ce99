package builtins

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"go.starlark.net/starlark"

	"cli-bridge/builtins/effect"
)

func createWorktree(call *BuiltinCall) (starlark.Value, error) {
	var request effect.OpenTree
	var base starlark.Value
	err := call.Unpack("base??", &base, "hide??", (*stringList)(&request.Hide), "dir??", &request.Dir, "max_bytes??", &request.MaxBytes,
		"markers?", &request.Markers)
	if err := cmp.Or(err, call.checkWriteAllowed()); err != nil {
		return nil, err
	}
	switch base := base.(type) {
	case nil:
	case *treeValue:
		if request.Dir != "" || request.MaxBytes != 0 {
			return nil, call.Errorf("dir and max_bytes cannot be used when base is a worktree")
		}
		request.From = base.id
	case starlark.String:
		request.Commit = string(base)
	default:
		return nil, call.Errorf("base is a %s, expected a git revision, a worktree or a run id", base.Type())
	}
	result, err := call.performEffect(effect.Request{OpenTree: &request})
	if result.Tree == 0 {
		return starlark.None, err
	}
	return &treeValue{id: result.Tree, conflicts: result.Texts}, err
}

func (call *BuiltinCall) checkWriteAllowed() error {
	if call.branch.script.canWrite {
		return nil
	}
	return call.Errorf("requires meta(writes = True) at the top of this script and of every script that calls it")
}

// treeValue is a script's handle on a worktree.
type treeValue struct {
	immutable
	id        effect.TreeID
	conflicts []string // of merging the patch of the run that the worktree continues
}

func (t *treeValue) Type() string          { return "worktree" }
func (t *treeValue) String() string        { return fmt.Sprintf("<worktree %d>", t.id) }
func (t *treeValue) Truth() starlark.Bool  { return true }
func (t *treeValue) Hash() (uint32, error) { return uint32(t.id), nil }
func (t *treeValue) AttrNames() []string {
	return append(slices.Sorted(maps.Keys(t.methods())), "conflicts")
}

func (t *treeValue) methods() Functions {
	return Functions{
		"build": requireWriteAllowed(t.build), "exec": requireWriteAllowed(t.exec), "write": requireWriteAllowed(t.write), "close": requireWriteAllowed(t.close),
		"merge": requireWriteAllowed(t.merge), "apply": requireWriteAllowed(t.apply), "read": t.read, "save": t.save, "diff": t.diff,
		"verify": requireWriteAllowed(t.verify), "exists": t.exists,
	}
}

func (t *treeValue) Attr(name string) (starlark.Value, error) {
	if name == "conflicts" {
		return NewStringList(t.conflicts), nil
	}
	if method, ok := t.methods()[name]; ok {
		return method.newBuiltin(name), nil
	}
	return nil, nil
}

// requireWriteAllowed wraps method so that it fails in a script that does not declare meta(writes = True), even if
// its caller passed it the worktree.
func requireWriteAllowed(method Function) Function {
	return func(call *BuiltinCall) (starlark.Value, error) {
		if err := call.checkWriteAllowed(); err != nil {
			return nil, err
		}
		return method(call)
	}
}

func (t *treeValue) build(call *BuiltinCall) (starlark.Value, error) {
	request := effect.Build{Tree: t.id}
	if err := call.unpackLaneCall(&request.Call); err != nil {
		return nil, err
	}
	return call.callLane(effect.Request{Build: &request})
}

func (t *treeValue) exec(call *BuiltinCall) (starlark.Value, error) {
	request := effect.TreeExec{Tree: t.id}
	keep := true
	err := call.Unpack("cmd", (*commandLine)(&request.CommandLine), "timeout_s??", (*durationSeconds)(&request.TimeoutS), "keep?", &keep,
		"env??", (*envVariables)(&request.Env))
	if err != nil {
		return nil, err
	}
	request.Discard = !keep
	result, err := call.performEffect(effect.Request{TreeExec: &request})
	return &commandValue{result: result.Command}, err
}

func (t *treeValue) read(call *BuiltinCall) (starlark.Value, error) {
	request := effect.TreeRead{Tree: t.id}
	if err := call.Unpack("path", &request.Path); err != nil {
		return nil, err
	}
	result, err := call.performEffect(effect.Request{TreeRead: &request})
	return NewString(result.Text), err
}

func (t *treeValue) exists(call *BuiltinCall) (starlark.Value, error) {
	request := effect.TreeExists{Tree: t.id}
	if err := call.Unpack("path", &request.Path); err != nil {
		return nil, err
	}
	result, err := call.performEffect(effect.Request{TreeExists: &request})
	return starlark.Bool(result.Bool), err
}

func (t *treeValue) write(call *BuiltinCall) (starlark.Value, error) {
	request := effect.TreeWrite{Tree: t.id}
	if err := call.Unpack("path", &request.Path, "text", &request.Text); err != nil {
		return nil, err
	}
	_, err := call.performEffect(effect.Request{TreeWrite: &request})
	return starlark.None, err
}

func (t *treeValue) diff(call *BuiltinCall) (starlark.Value, error) {
	request := effect.TreeDiff{Tree: t.id}
	if err := call.Unpack("paths??", (*stringList)(&request.Paths)); err != nil {
		return nil, err
	}
	if request.Paths != nil && len(request.Paths) == 0 {
		return call.saveDiff("") // git would treat an empty path list as all paths
	}
	result, err := call.performEffect(effect.Request{TreeDiff: &request})
	return &diffValue{diff: result.Diff}, err
}

func (t *treeValue) save(call *BuiltinCall) (starlark.Value, error) {
	if err := call.Unpack(); err != nil {
		return nil, err
	}
	result, err := call.performEffect(effect.Request{TreeSave: &effect.TreeSave{Tree: t.id}})
	return NewString(result.Text), err
}

func (t *treeValue) close(call *BuiltinCall) (starlark.Value, error) {
	if err := call.Unpack(); err != nil {
		return nil, err
	}
	_, err := call.performEffect(effect.Request{CloseTree: &effect.CloseTree{Tree: t.id}})
	return starlark.None, err
}
