package supervisor

import (
	"fmt"
	"testing"
)

func TestDescendantTracker_FollowsOrphans(t *testing.T) {
	const supervisorPID, program = 10, 11
	tracker := descendantTracker{root: supervisorPID}
	for _, step := range []struct {
		name     string
		table    []processInfo
		expected string
	}{
		{"a child, a grandchild in its own session, and an unrelated process",
			[]processInfo{{13, 12, 13, 1}, {12, program, program, 1}, {program, supervisorPID, program, 1}, {supervisorPID, 2, supervisorPID, 1}, {20, 2, 2, 1}}, "[11 12 13]"},
		{"the parents exit, leaving an unobserved process in the group",
			[]processInfo{{13, 1, 13, 1}, {14, 1, program, 1}, {supervisorPID, 2, supervisorPID, 1}, {20, 2, 2, 1}}, "[13 14]"},
		{"an unrelated process with a child reuses a tracked pid",
			[]processInfo{{13, 2, 13, 5}, {21, 13, 13, 5}, {14, 1, program, 1}}, "[14]"},
	} {
		if actual := fmt.Sprint(tracker.update(step.table)); actual != step.expected {
			t.Errorf("%s: actual %s, expected %s", step.name, actual, step.expected)
		}
	}
}

func TestListAncestors_StopsAtCycle(t *testing.T) {
	if actual := fmt.Sprint(listAncestors([]processInfo{{pid: 3, parent: 2}, {pid: 2, parent: 1}, {pid: 1, parent: 2}}, 3)); actual != "[2 1]" {
		t.Errorf("actual %s", actual)
	}
}
