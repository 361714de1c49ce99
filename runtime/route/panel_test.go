package route

import (
	"testing"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
)

func TestPanel_SelectsDistinctFamilies(t *testing.T) {
	f := newFixture(t, "host/w", "a/x", "sibling/x", "b/y", "unknown/")
	f.router.Host, f.router.HasHost = f.router.Lanes[0], true
	for name, test := range map[string]struct {
		request  effect.Panel
		expected []string
	}{
		"host is the default author": {effect.Panel{Size: 4}, []string{"a", "b"}},
		"size":                       {effect.Panel{Size: 1}, []string{"a"}},
		"author's family":            {effect.Panel{Size: 4, Authors: newLanes("sibling")}, []string{"b"}},
		"family name":                {effect.Panel{Size: 4, Authors: newLanes("y")}, []string{"a"}},
		"host joins to reach min":    {effect.Panel{Size: 4, Min: 2, Authors: newLanes("a")}, []string{"b", "host"}},
		"candidates":                 {effect.Panel{Size: 4, Candidates: newLanes("sibling", "a")}, []string{"sibling"}},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := f.router.Panel(t.Context(), test.request)
			requireNoError(t, err)
			assertEqual(t, listKeys(result.Lanes), test.expected)
		})
	}
	_, err := f.router.Panel(t.Context(), effect.Panel{Size: 3, Min: 3})
	assertErrorContains(t, err, "3 lanes", "found 2", "\n  sibling: ", "\n  unknown: ", "\n  host: ")
}

func TestPanel_RejectsResponseFromExcludedFamily(t *testing.T) {
	f := newFixture(t, "author/anthropic", "member/x")
	panel, err := f.router.Panel(t.Context(), effect.Panel{Size: 1, Authors: newLanes("author")})
	requireNoError(t, err)
	assertEqual(t, panel.ExcludedFamilies, []string{"anthropic", "x"})

	request := effect.Call{Prompt: "question", Lanes: panel.Lanes, ExcludedFamilies: panel.ExcludedFamilies}
	f.results["member"] = []lanes.Result{{Text: "dependent", Model: "claude-sonnet"}, {Text: "independent", Model: "gpt-5"}}
	assertEqual(t, f.call(request, false).Failure.Kind, string(lanes.Failed))
	assertEqual(t, f.call(request, false).Text, "independent")
}
