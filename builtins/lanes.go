package builtins

import (
	"fmt"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"cli-bridge/builtins/effect"
)

func selectPool(call *BuiltinCall) (starlark.Value, error) {
	var request effect.Pool
	if err := call.Unpack("names??", (*laneList)(&request.Names), "mode??", &request.Mode, "host?", &request.WithHost, "min??", &request.Min); err != nil {
		return nil, err
	}
	if request.Min < 0 {
		return nil, call.Errorf("min is %d, expected at least 0", request.Min)
	}
	result, err := call.performEffect(effect.Request{Pool: &request})
	return NewList(result.Lanes, newLane), err
}

func selectPanel(call *BuiltinCall) (starlark.Value, error) {
	var request effect.Panel
	var exclude starlark.Value = starlark.Tuple{}
	request.Min = -1
	err := call.Unpack("size", &request.Size, "exclude??", &exclude, "min??", &request.Min, "among??", (*laneList)(&request.Candidates))
	if err != nil {
		return nil, err
	}
	if request.Min == -1 {
		request.Min = request.Size
	}
	if request.Min < 0 || request.Size < request.Min {
		return nil, call.Errorf("size is %d and min is %d, expected 0 <= min <= size", request.Size, request.Min)
	}
	for _, author := range toValueList(exclude) {
		switch author := author.(type) {
		case starlark.NoneType:
		case *treeValue:
			request.Trees = append(request.Trees, author.id)
		case *diffValue:
			request.Authors = append(request.Authors, author.diff.Authors...)
		case *replyValue:
			if author.reply.Lane.Key != "" {
				request.Authors = append(request.Authors, author.reply.Lane)
			}
		default:
			if err := (*laneList)(&request.Authors).add(author); err != nil {
				return nil, call.Errorf("exclude contains a %s, expected lanes, replies, diffs or worktrees", author.Type())
			}
		}
	}
	result, err := call.performEffect(effect.Request{Panel: &request})
	return NewList(result.Lanes, func(panelMember effect.Lane) starlark.Value {
		return laneValue{lane: panelMember, excludedFamilies: result.ExcludedFamilies, hasUnknownAuthor: result.HasUnknownAuthor}
	}), err
}

// ParseLane parses "key" or "key:model". The model may contain further colons.
func ParseLane(name string) effect.Lane {
	key, model, _ := strings.Cut(name, ":")
	return effect.Lane{Key: key, Model: model}
}

// laneList unpacks a lane, a lane name, or a list of those. It is nil only if the argument was omitted.
type laneList []effect.Lane

func (l *laneList) Unpack(value starlark.Value) error {
	*l = laneList{}
	for _, item := range toValueList(value) {
		if err := l.add(item); err != nil {
			return err
		}
	}
	return nil
}

func (l *laneList) add(value starlark.Value) error {
	switch value := value.(type) {
	case laneValue:
		*l = append(*l, value.lane)
	case starlark.String:
		*l = append(*l, ParseLane(string(value)))
	default:
		return fmt.Errorf("got %s, expected a lane or its name", value.Type())
	}
	return nil
}

// laneArgument unpacks the lane argument of ask or build into request.
type laneArgument struct{ request *effect.Call }

func (c laneArgument) Unpack(value starlark.Value) error {
	for _, item := range toValueList(value) {
		if panelMember, ok := item.(laneValue); ok {
			c.request.ExcludedFamilies = append(c.request.ExcludedFamilies, panelMember.excludedFamilies...)
		}
	}
	return (*laneList)(&c.request.Lanes).Unpack(value)
}

// laneValue is a lane that pool, panel or lane_states returned.
type laneValue struct {
	immutable
	lane effect.Lane

	// These fields describe the panel that the lane is a member of, if any.
	excludedFamilies []string
	hasUnknownAuthor bool
}

func newLane(l effect.Lane) starlark.Value { return laneValue{lane: l} }

func (l laneValue) Type() string          { return "lane" }
func (l laneValue) String() string        { return l.lane.Key }
func (l laneValue) Truth() starlark.Bool  { return true }
func (l laneValue) Hash() (uint32, error) { return starlark.String(l.lane.Key).Hash() }
func (l laneValue) jsonFields() []string  { return []string{"key", "family", "cost", "model"} }
func (l laneValue) AttrNames() []string   { return append(l.jsonFields(), "strength", "author_unknown") }

// AsText returns "key" or "key:model", which is how the lane is passed to another script.
func (l laneValue) AsText() string { return strings.TrimSuffix(l.lane.Key+":"+l.lane.Model, ":") }

func (l laneValue) CompareSameType(op syntax.Token, other starlark.Value, depth int) (bool, error) {
	return starlark.CompareDepth(op, NewString(l.AsText()), NewString(other.(laneValue).AsText()), depth)
}

func (l laneValue) Attr(name string) (starlark.Value, error) {
	switch name {
	case "key":
		return NewString(l.lane.Key), nil
	case "family":
		return NewStringOrNone(l.lane.Family), nil
	case "cost":
		return NewString(l.lane.Cost), nil
	case "model":
		return NewStringOrNone(l.lane.Model), nil
	case "author_unknown":
		return starlark.Bool(l.hasUnknownAuthor), nil
	case "strength":
		return starlark.MakeInt(l.lane.Strength), nil
	}
	return nil, nil
}
