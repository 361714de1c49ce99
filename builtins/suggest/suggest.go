// Package suggest finds the most likely correction of a misspelled name.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// FindNearest returns the candidate closest to name, or "" if none is close. It ignores case, and treats - and _
// as equal.
func FindNearest(name string, candidates []string) string {
	input := normalizeName(name)
	best, limit := "", min(3, max(2, len(input)/3))
	for _, candidate := range candidates {
		normalized := normalizeName(candidate)
		if len(input) > len(normalized)+limit {
			continue // also bounds the time spent on a huge input
		}
		distance := levenshtein.ComputeDistance(input, normalized)
		if len(input) >= 3 && strings.HasPrefix(normalized, input) {
			distance = min(distance, 2)
		}
		if isAnagram(input, normalized) { // a transposition counts as one edit
			distance = (distance + 1) / 2
		}
		if distance <= limit && distance < len(normalized) {
			best, limit = candidate, distance-1
		}
	}
	return best
}

// FormatHint returns " (did you mean X?)" for the nearest candidate, or "".
func FormatHint(name string, candidates []string) string {
	if near := FindNearest(name, candidates); near != "" {
		return fmt.Sprintf(" (did you mean %s?)", near)
	}
	return ""
}

func normalizeName(name string) string {
	return strings.ToLower(strings.ReplaceAll(name, "-", "_"))
}

func isAnagram(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}
