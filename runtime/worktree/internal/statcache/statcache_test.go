package statcache

import (
	"io/fs"
	"slices"
	"testing"
	"time"
)

func newListing(paths ...string) (listing Listing) {
	for _, path := range paths {
		listing = append(listing, Entry{Path: path})
	}
	return listing
}

func assertPaths(t *testing.T, label string, listing Listing, expected ...string) {
	t.Helper()
	if actual := listing.Paths(); !slices.Equal(actual, expected) {
		t.Errorf("%s = %q, expected %q", label, actual, expected)
	}
}

func TestBelow_ExcludesSiblingsWithSamePrefix(t *testing.T) {
	listing := newListing("a0", "a/b/c", "a.txt", "a", "a/b", "a-b/c").Sorted()
	assertPaths(t, "Below(a)", listing.FilterByDir("a"), "a/b", "a/b/c")
	assertPaths(t, "Below(a.txt)", listing.FilterByDir("a.txt"))
}

func TestJoin_MergesInPathOrder(t *testing.T) {
	assertPaths(t, "interleaved", Join(newListing("b", "d", "f"), newListing("a", "c", "e")), "a", "b", "c", "d", "e", "f")
	assertPaths(t, "first is empty", Join(nil, newListing("a")), "a")
	assertPaths(t, "second is empty", Join(newListing("a"), nil), "a")
}

func TestCompare_ReportsChangedAndRemovedEntries(t *testing.T) {
	before, after := newListing("a", "b", "c", "z"), newListing("b", "c", "d")
	after[1].Inode = 7
	changed, removed := Compare(before, after)
	assertPaths(t, "changed", changed, "c", "d")
	assertPaths(t, "removed", removed, "a", "z")
}

func TestMarkRacy_MarksEntriesWithinOneTick(t *testing.T) {
	scanTime := time.Unix(1000, int64(500*time.Millisecond))
	for name, c := range map[string]struct {
		age, expectedWindow time.Duration
		isRacy              bool
	}{
		"recent":          {5 * time.Millisecond, 15 * time.Millisecond, true},
		"old":             {30 * time.Millisecond, 0, false},
		"recent, coarse":  {1500 * time.Millisecond, 500 * time.Millisecond, true},
		"old, coarse":     {2500 * time.Millisecond, 0, false},
		"in future clock": {-time.Hour, 0, true},
	} {
		listing := Listing{{Path: "a", FileStat: FileStat{Changed: scanTime.Add(-c.age).UnixNano()}}}
		marked := listing.MarkRacy(scanTime)
		changed, _ := Compare(marked, listing)
		if marked[0].IsRacy() != c.isRacy || (len(changed) == 1) != c.isRacy {
			t.Errorf("%s: IsRacy = %t with %d changed entries, expected %t", name, marked[0].IsRacy(), len(changed), c.isRacy)
		}
		if actual := listing.RacyWindow(scanTime); actual != c.expectedWindow {
			t.Errorf("%s: RacyWindow = %v, expected %v", name, actual, c.expectedWindow)
		}
	}
}

func TestAncestors_YieldsPathThenParents(t *testing.T) {
	if actual, expected := slices.Collect(Ancestors("a/b/c")), []string{"a/b/c", "a/b", "a"}; !slices.Equal(actual, expected) {
		t.Errorf("Ancestors = %q, expected %q", actual, expected)
	}
}

func TestIsWithin_ComparesWholeElements(t *testing.T) {
	for dir, expected := range map[string]bool{"": true, "ab": true, "ab/c": true, "a": false, "ab/c/d": false} {
		if actual := IsWithin(dir, "ab/c"); actual != expected {
			t.Errorf(`IsWithin(%q, "ab/c") = %t, expected %t`, dir, actual, expected)
		}
	}
}

func TestUnmarshalBinary_RoundTripsAndRejectsTruncation(t *testing.T) {
	expected := Listing{
		{Path: "", FileStat: FileStat{Mode: fs.ModeDir | 0o755}},
		{Path: "a/\xff", FileStat: FileStat{Mode: 0o644, Size: 1, Modified: 2, Changed: racyCtime, Inode: 1 << 63}},
	}
	data, err := expected.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	var actual Listing
	if err := actual.UnmarshalBinary(data); err != nil || !slices.Equal(actual, expected) {
		t.Errorf("decoded %v, error %v; expected %v", actual, err, expected)
	}
	for length := range len(data) {
		if err := actual.UnmarshalBinary(data[:length]); err == nil {
			t.Errorf("decoding %d of %d bytes succeeded, expected an error", length, len(data))
		}
	}
}
