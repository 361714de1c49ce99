package patchapply

import (
	"fmt"
	"slices"
	"strings"
)

// ApplyWithMarkers is like Apply, but a conflict does not prevent the other changes. mergeWithMarkers must
// write conflict markers, and report a conflict only for content that cannot contain them. A file with such
// a conflict is not changed, and is omitted from applied. conflicts lists the paths of both kinds.
func (a *Applier) ApplyWithMarkers(patch Patch, blobs map[string][]byte, keptDir string, mergeWithMarkers TextMerger) (applied Patch, conflicts []string, err error) {
	if _, conflicts, err = a.planPatch(patch, blobs); err != nil {
		return nil, nil, err
	}
	planner := &Applier{Root: a.Root, MergeText: mergeWithMarkers, mergesAdditions: true}
	var swaps []change
	for { // omitting a deletion can block the creation of another path, so the plan is repeated
		var skipped []string
		if swaps, skipped, err = planner.planPatch(patch, blobs); err != nil {
			return nil, nil, err
		}
		if len(skipped) == 0 {
			break
		}
		conflicts = append(conflicts, skipped...)
		patch = patch.ExcludePaths(func(path string) bool { return slices.Contains(skipped, path) })
	}
	for _, file := range patch {
		if index := slices.Index(conflicts, file.OldName); file.IsRename && index >= 0 {
			conflicts[index] = file.NewName // the markers are in the renamed file
		}
	}
	if len(swaps) == 0 {
		return patch, sortUnique(conflicts), nil
	}
	edited, err := a.execute(a.newLog(swaps, keptDir))
	if len(edited) > 0 {
		return nil, nil, fmt.Errorf("cannot merge the patch: another process modified %s during the merge; try again", strings.Join(edited, ", "))
	}
	return patch, sortUnique(conflicts), err
}
