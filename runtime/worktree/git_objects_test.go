package worktree

import "testing"

func TestParseRawChanges_ReturnsOneChangeForEachPair(t *testing.T) {
	records := []string{":100644 100755 aa bb M", "a b", "\n:000000 100644 00 cc A", "new", ":100644 000000 dd 00 D"}
	assertEqual(t, "changes", parseRawChanges(records), []rawChange{
		{oldMode: "100644", oldID: "aa", newID: "bb", status: "M", path: "a b"},
		{oldMode: "000000", oldID: "00", newID: "cc", status: "A", path: "new"},
	})
}
