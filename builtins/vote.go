package builtins

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

func tallyVotes(call *BuiltinCall) (starlark.Value, error) {
	var ballots valueList
	var key string
	var needArg starlark.Value
	if err := call.Unpack("ballots", &ballots, "key??", &key, "need??", &needArg); err != nil {
		return nil, err
	}
	t := &tallyValue{need: len(ballots)/2 + 1, seats: len(ballots)}
	if needArg != nil && (starlark.AsInt(needArg, &t.need) != nil || t.need < 1) {
		return nil, call.Errorf("need is %s, expected an integer of at least 1", needArg)
	}
	for _, ballot := range ballots {
		choice := getChoice(ballot, key)
		if choice == starlark.None {
			t.abstained++
		} else if err := t.counts.add(choice, 1); err != nil {
			return nil, call.Errorf("cannot count a ballot of type %s; set key to the field to count", choice.Type())
		}
	}
	call.reportBallots(t, ballots, key)
	return t, nil
}

// reportBallots notifies the handler of the ballots that identify their lane, for the lane statistics.
func (call *BuiltinCall) reportBallots(t *tallyValue, ballots valueList, key string) {
	if call.branch.inUntilCallback {
		return
	}
	formatChoice := func(choice starlark.Value) string {
		if choice == starlark.None {
			return ""
		}
		return fmt.Sprintf("%.80s", signature.FormatValue(choice))
	}
	var reported []effect.Ballot
	for _, ballot := range ballots {
		voter, _ := starlark.AsString(getMember(ballot, "lane"))
		if r, ok := ballot.(*replyValue); ok {
			voter = r.reply.Lane.Key
		}
		if voter != "" {
			reported = append(reported, effect.Ballot{Lane: voter, Choice: formatChoice(getChoice(ballot, key))})
		}
	}
	if reported != nil {
		call.branch.notify(effect.Notification{Vote: &effect.Vote{Winner: formatChoice(t.winner()), Ballots: reported}})
	}
}

func tallyRankings(call *BuiltinCall) (starlark.Value, error) {
	var ballots valueList
	var key string
	if err := call.Unpack("ballots", &ballots, "key??", &key); err != nil {
		return nil, err
	}
	var points, firstRankCounts counter
	abstained := 0
	for _, ballot := range ballots {
		order := parseRanking(getChoice(ballot, key))
		if len(order) == 0 {
			abstained++
			continue
		}
		// parseRanking has hashed each choice, so add cannot fail.
		_ = firstRankCounts.add(order[0], 1)
		for index, choice := range order {
			_ = points.add(choice, len(order)-index)
		}
	}
	compareScores := func(a, b starlark.Value) int {
		return cmp.Or(points.get(b)-points.get(a), firstRankCounts.get(b)-firstRankCounts.get(a))
	}
	order := points.Keys()
	slices.SortFunc(order, func(a, b starlark.Value) int { return cmp.Or(compareScores(a, b), cmp.Compare(a.String(), b.String())) })
	var winner starlark.Value = starlark.None
	if len(order) == 1 || len(order) > 1 && compareScores(order[0], order[1]) < 0 {
		winner = order[0]
	}
	return NewStruct(starlark.StringDict{
		"winner": winner, "order": starlark.NewList(order), "counts": &points.Dict, "abstained": starlark.MakeInt(abstained),
	}), nil
}

// getChoice returns the choice of ballot, or None if it abstains. A non-empty key selects a member of the ballot.
func getChoice(ballot starlark.Value, key string) starlark.Value {
	if r, ok := ballot.(*replyValue); ok {
		switch {
		case r.reply.Failure != nil:
			return starlark.None
		case r.reply.Data == "" && key == "":
			return NewString(strings.TrimSpace(r.reply.Text))
		}
		ballot = r.data
	}
	if key == "" {
		return ballot
	}
	return getMember(ballot, key)
}

// getMember returns an entry of a dict or a field of a struct, or None.
func getMember(value starlark.Value, name string) starlark.Value {
	var found starlark.Value
	switch value := value.(type) {
	case *starlark.Dict:
		found, _, _ = value.Get(NewString(name))
	case *starlarkstruct.Struct:
		found, _ = value.Attr(name)
	}
	if found == nil || found == starlark.None {
		return starlark.None
	}
	return found
}

// parseRanking returns the choices of ranking, or nil if it is not a list of distinct hashable values.
func parseRanking(ranking starlark.Value) valueList {
	var order valueList
	if _, isDict := ranking.(*starlark.Dict); isDict || order.Unpack(ranking) != nil {
		return nil
	}
	var seen counter
	for _, choice := range order {
		if seen.add(choice, 1) != nil || seen.get(choice) > 1 {
			return nil
		}
	}
	return order
}

// counter is a dict of counts, in insertion order.
type counter struct{ starlark.Dict }

func (c *counter) get(choice starlark.Value) (count int) {
	if value, found, _ := c.Get(choice); found {
		count, _ = starlark.AsInt32(value)
	}
	return count
}

func (c *counter) add(choice starlark.Value, count int) error {
	return c.SetKey(choice, starlark.MakeInt(c.get(choice)+count))
}

// tallyValue is the result of vote.
type tallyValue struct {
	immutable
	counts                 counter
	seats, need, abstained int
}

func (t *tallyValue) Type() string { return "tally" }
func (t *tallyValue) jsonFields() []string {
	return []string{"winner", "counts", "abstained", "seats", "need"}
}
func (t *tallyValue) AttrNames() []string { return append(t.jsonFields(), "outcome") }

// Truth is false without a winner, so that "if tally" does not treat an outage as success.
func (t *tallyValue) Truth() starlark.Bool { return t.winner() != starlark.None }

func (t *tallyValue) String() string {
	return fmt.Sprintf("<tally %s, %d abstained>", t.counts.String(), t.abstained)
}

func (t *tallyValue) Attr(name string) (starlark.Value, error) {
	switch name {
	case "winner":
		return t.winner(), nil
	case "counts":
		return shallowCopy(&t.counts.Dict), nil
	case "abstained":
		return starlark.MakeInt(t.abstained), nil
	case "seats":
		return starlark.MakeInt(t.seats), nil
	case "need":
		return starlark.MakeInt(t.need), nil
	case "outcome":
		return Function(t.outcome).newBuiltin(name), nil
	}
	return nil, nil
}

func (t *tallyValue) winner() starlark.Value {
	reached := slices.DeleteFunc(t.counts.Keys(), func(choice starlark.Value) bool { return t.counts.get(choice) < t.need })
	if len(reached) != 1 {
		return starlark.None
	}
	return reached[0]
}

func (t *tallyValue) outcome(call *BuiltinCall) (starlark.Value, error) {
	var yes starlark.Value
	if err := call.Unpack("yes", &yes); err != nil {
		return nil, err
	}
	// If need exceeds the number of seats, the missing seats count as abstentions.
	undecided := t.abstained + max(0, t.need-t.seats)
	switch yesCount := t.counts.get(yes); {
	case yesCount >= t.need && t.winner() != starlark.None:
		return NewString("approved"), nil
	case yesCount+undecided < t.need:
		return NewString("rejected"), nil
	}
	return NewString("inconclusive"), nil
}
