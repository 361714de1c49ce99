package supervisor

import (
	"maps"
	"slices"
)

// processInfo is a row of the system's process table.
type processInfo struct {
	pid, parent int
	group       int   // the process group; 0 on Windows
	started     int64 // distinguishes it from a later process with the same pid
}

// descendantTracker tracks the descendants of root on a system without subreapers. A descendant that
// was observed once is still tracked after its parent exits.
type descendantTracker struct {
	root       int
	startTimes map[int]int64 // by pid
}

// update records and returns the sorted pids of the descendants in table.
func (tracker *descendantTracker) update(table []processInfo) []int {
	alive := map[int]int64{}
	isTracked := func(pid int) bool {
		_, found := alive[pid]
		return found || pid == tracker.root
	}
	// A process group outlives its leader, whose pid is not reused while the group exists.
	leaderless := maps.Clone(tracker.startTimes)
	for _, p := range table {
		if started, seen := tracker.startTimes[p.pid]; seen && started == p.started {
			alive[p.pid] = started
		}
		delete(leaderless, p.pid)
	}
	for before := -1; len(alive) > before; {
		before = len(alive)
		for _, p := range table {
			if _, orphaned := leaderless[p.group]; p.pid != tracker.root && (isTracked(p.parent) || isTracked(p.group) || orphaned) {
				alive[p.pid] = p.started
			}
		}
	}
	tracker.startTimes = alive
	return slices.Sorted(maps.Keys(alive))
}

// listAncestors returns the ancestors of pid, the nearest first.
func listAncestors(table []processInfo, pid int) (ancestors []int) {
	parents := map[int]int{}
	for _, p := range table {
		parents[p.pid] = p.parent
	}
	// A descendant may have reused the pid of an exited parent, which creates a cycle.
	for pid = parents[pid]; pid != 0 && !slices.Contains(ancestors, pid); pid = parents[pid] {
		ancestors = append(ancestors, pid)
	}
	return ancestors
}
