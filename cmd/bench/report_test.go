package main

import (
	"errors"
	"testing"
)

func newResult(name string, role role, milliseconds ...float64) result {
	r := result{subject: subject{name: name, role: role}}
	for _, ms := range milliseconds {
		r.samples = append(r.samples, sample{milliseconds: ms})
	}
	return r
}

func TestFormatGoalRow_ComparesWithBestSuccessfulResult(t *testing.T) {
	broken := newResult("broken", rolePeer, 1)
	broken.err = errors.New("no answer")
	results := []result{newResult("ours", roleSelf, 90, 5, 7, 3), newResult("slow", rolePeer, 40), newResult("quick", rolePeer, 3), broken, newResult("bare", roleBaseline, 2)}
	for expected, target := range map[string]target{
		"| call | 6.0 ms | 3.0 ms, quick | 0.50 | 1 | missed |\n":            {metric: milliseconds, comparedRole: rolePeer, minRatio: 1},
		"| call, time added | 4.0 ms | 1.0 ms, quick | 0.25 | 0.2 | met |\n": {metric: milliseconds, comparedRole: rolePeer, minRatio: 0.2, subtractBaseline: true},
		"| call |  |  |  | 1 | not measured |\n":                             {metric: milliseconds, comparedRole: roleInformational, minRatio: 1},
	} {
		if actual := target.formatGoalRow("call", results); actual != expected {
			t.Errorf("actual %q, expected %q", actual, expected)
		}
	}
}

func TestRunInterleaved_RotatesAndDiscardsWarmup(t *testing.T) {
	var order string
	newSubject := func(name string) subject {
		return subject{name: name, measure: func() (sample, error) {
			order += name
			return sample{milliseconds: float64(len(order))}, nil
		}}
	}
	results := (&benchEnv{ctx: t.Context(), rounds: 2}).runInterleaved(1, []subject{newSubject("a"), newSubject("b")})
	if median := results[0].median(milliseconds); order != "abbaab" || median != 4.5 {
		t.Errorf("the order was %s and a's median is %v, expected abbaab and 4.5", order, median)
	}
}
