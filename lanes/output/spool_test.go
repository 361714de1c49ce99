package output

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSpool_SavesOutputBeyondLimit(t *testing.T) {
	spool := Spool{Overflow: Overflow{Limit: 6, Dir: t.TempDir()}}
	_, _ = spool.Write([]byte("abcdef"))
	if spool.HasOverflowed() {
		t.Error("Overflowed() = true at the limit")
	}
	_, _ = spool.Write([]byte("gh"))
	_, _ = spool.Write([]byte("i"))
	excerpt := spool.Finish()
	entries, _ := os.ReadDir(spool.Dir)
	if len(entries) != 1 {
		t.Fatalf("saved files = %v, expected one", entries)
	}
	path := filepath.Join(spool.Dir, entries[0].Name())
	if !strings.HasPrefix(excerpt, "abc\n[") || !strings.HasSuffix(excerpt, "]\nghi") || !strings.Contains(excerpt, path) {
		t.Errorf("Finish() = %q, expected both ends and %s", excerpt, path)
	}
	if saved, err := os.ReadFile(path); err != nil || string(saved) != "abcdefghi" {
		t.Errorf("saved output = %q, %v; expected abcdefghi", saved, err)
	}
}

func TestHeadAndTail_DropPartialCharacter(t *testing.T) {
	if head, tail := Head("aéb", 2), Tail("aéb", 2); head != "a" || tail != "b" {
		t.Errorf("Head = %q and Tail = %q, expected a and b", head, tail)
	}
}
