package builtins

import "github.com/bluekeyes/go-gitdiff/gitdiff"

// hunkMargin is the number of bytes reserved for a longer hunk header and a "No newline at end of file" marker.
const hunkMargin = 80

// splitFile divides the patch of file into patches of at most limit bytes. Only a binary file or a single long
// line can exceed limit.
func splitFile(file *gitdiff.File, limit int) []string {
	whole := file.String()
	if len(whole) <= limit || len(file.TextFragments) == 0 {
		return []string{whole}
	}
	part := *file
	part.TextFragments = []*gitdiff.TextFragment{{}}
	availableBytes := limit - len(part.String())

	var hunks []*gitdiff.TextFragment
	for _, hunk := range file.TextFragments {
		hunks = append(hunks, splitHunk(hunk, availableBytes-hunkMargin-len(hunk.Comment))...)
	}
	var patches []string
	for _, group := range groupBySize(hunks, availableBytes, func(hunk *gitdiff.TextFragment) int { return len(hunk.String()) }) {
		part.TextFragments = group
		patches = append(patches, part.String())
	}
	return patches
}

// splitHunk divides hunk between lines, preserving line numbers. Pieces that contain only context are omitted.
func splitHunk(hunk *gitdiff.TextFragment, limit int) (pieces []*gitdiff.TextFragment) {
	oldLine, newLine := hunk.OldPosition, hunk.NewPosition
	for _, lines := range groupBySize(hunk.Lines, limit, func(line gitdiff.Line) int { return len(line.Line) + 1 }) {
		piece := &gitdiff.TextFragment{Comment: hunk.Comment, OldPosition: oldLine, NewPosition: newLine, Lines: lines}
		changed := false
		for _, line := range lines {
			if line.Old() {
				piece.OldLines++
			}
			if line.New() {
				piece.NewLines++
			}
			changed = changed || line.Op != gitdiff.OpContext
		}
		oldLine, newLine = oldLine+piece.OldLines, newLine+piece.NewLines
		if changed {
			pieces = append(pieces, piece)
		}
	}
	return pieces
}

// groupBySize groups consecutive items so that the total size of each group is at most limit, unless a single item
// is larger.
func groupBySize[T any](items []T, limit int, size func(T) int) (groups [][]T) {
	start, total := 0, 0
	for i, item := range items {
		next := size(item)
		if i > start && total+next > limit {
			groups, start, total = append(groups, items[start:i]), i, 0
		}
		total += next
	}
	if start < len(items) {
		groups = append(groups, items[start:])
	}
	return groups
}
