package builtins

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"go.starlark.net/starlark"

	"cli-bridge/builtins/effect"
)

func readChanges(call *BuiltinCall) (starlark.Value, error) {
	var request effect.Changes
	var patchArg starlark.Value
	if err := call.Unpack("base??", &request.Base, "staged??", &request.Staged, "patch??", &patchArg); err != nil {
		return nil, err
	}
	if patchArg == nil {
		result, err := call.performEffect(effect.Request{Changes: &request})
		return &diffValue{diff: result.Diff}, err
	}
	patch, ok := patchArg.(starlark.String)
	if !ok || request != (effect.Changes{}) {
		return nil, call.Errorf("patch must be a string, and cannot be combined with base or staged")
	}
	d, err := call.saveDiff(string(patch))
	if err != nil {
		return nil, err
	}
	if err := d.parse(); err != nil {
		return nil, call.Errorf("%w", err)
	}
	if d.hasAdditionsOutsideHunks() {
		return nil, call.Errorf("malformed patch (a hunk adds more lines than its header declares); pass the complete output of git diff")
	}
	return d, nil
}

// saveDiff saves patch as an artifact of the run, and returns it as a diff with no authors.
func (call *BuiltinCall) saveDiff(patch string) (*diffValue, error) {
	patch = restoreTrailingNewlines(patch)
	result, err := call.performEffect(effect.Request{Artifact: &effect.Artifact{Name: "changes.patch", Text: patch}})
	return &diffValue{diff: &effect.Diff{Patch: patch, Path: result.Text}}, err
}

// diffValue is a patch. It is parsed lazily, when a script reads an attribute that needs its files.
type diffValue struct {
	immutable
	diff  *effect.Diff
	files []*gitdiff.File
}

func (d *diffValue) Type() string         { return "diff" }
func (d *diffValue) String() string       { return d.diff.Patch }
func (d *diffValue) AsText() string       { return d.diff.Patch }
func (d *diffValue) Truth() starlark.Bool { return d.diff.Patch != "" }
func (d *diffValue) jsonFields() []string {
	return []string{"patch", "stat", "path", "files", "artifacts", "apply_cmd"}
}
func (d *diffValue) AttrNames() []string { return append(d.jsonFields(), "split", "withheld") }

func (d *diffValue) Attr(name string) (starlark.Value, error) {
	switch name {
	case "patch":
		return NewString(d.diff.Patch), nil
	case "path":
		return NewString(d.diff.Path), nil
	case "apply_cmd":
		return NewStringOrNone(d.diff.ApplyCmd), nil
	case "artifacts":
		return NewStringList(d.diff.Artifacts), nil
	case "withheld":
		return NewStringList(d.diff.Withheld), nil
	case "split":
		return Function(d.split).newBuiltin(name), nil
	case "stat":
		err := d.parse()
		return NewString(d.formatStat()), err
	case "files":
		err := d.parse()
		return NewList(d.files, newChangedFile), err
	}
	return nil, nil
}

func (d *diffValue) formatStat() string {
	var added, deleted int64
	for _, file := range d.files {
		for _, hunk := range file.TextFragments {
			added, deleted = added+hunk.LinesAdded, deleted+hunk.LinesDeleted
		}
	}
	noun := "files"
	if len(d.files) == 1 {
		noun = "file"
	}
	return fmt.Sprintf("%d %s changed, +%d -%d", len(d.files), noun, added, deleted)
}

func newChangedFile(file *gitdiff.File) starlark.Value {
	status := "modified"
	switch {
	case file.IsNew || file.IsCopy:
		status = "added"
	case file.IsDelete:
		status = "deleted"
	case file.IsRename:
		status = "renamed"
	}
	return NewStruct(starlark.StringDict{
		"path":     NewString(cmp.Or(file.NewName, file.OldName)),
		"old_path": NewStringOrNone(file.OldName),
		"status":   NewString(status),
		"binary":   starlark.Bool(file.IsBinary),
		"patch":    NewString(file.String()),
	})
}

// split implements diff.split. It divides the diff into diffs of at most max_bytes: between files if possible,
// then between hunks, then between lines.
func (d *diffValue) split(call *BuiltinCall) (starlark.Value, error) {
	var limit int
	if err := call.Unpack("max_bytes", &limit); err != nil {
		return nil, err
	}
	if limit < 1 {
		return nil, call.Errorf("max_bytes is %d, expected at least 1", limit)
	}
	if err := d.parse(); err != nil {
		return nil, err
	}
	var pieces []string
	for _, file := range d.files {
		pieces = append(pieces, splitFile(file, limit)...)
	}
	var parts []starlark.Value
	for _, group := range groupBySize(pieces, limit, func(piece string) int { return len(piece) }) {
		part, err := call.saveDiff(strings.Join(group, ""))
		if err != nil {
			return nil, err
		}
		part.diff.Authors = d.diff.Authors
		parts = append(parts, part)
	}
	return starlark.NewList(parts), nil
}
