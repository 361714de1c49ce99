// Package statcache detects changes in a directory tree from file metadata, without reading file content.
// It never follows a symlink.
package statcache

import (
	"io/fs"
	"iter"
	"slices"
	"strings"
	"time"
)

// FileStat is the metadata of a file. Every change to the file changes it, except a change within the same
// timestamp tick as the previous one.
type FileStat struct {
	Mode              fs.FileMode
	Size              int64
	Modified, Changed int64 // mtime and ctime, in nanoseconds
	Inode             uint64
}

// IsFile reports whether the entry is a regular file or a symlink, the types that git can store.
func (s FileStat) IsFile() bool { return s.Mode.IsRegular() || s.Mode&fs.ModeSymlink != 0 }

// IsCoarse reports whether the ctime is a whole second, which indicates a file system with coarse
// timestamps.
func (s FileStat) IsCoarse() bool { return s.Changed%int64(time.Second) == 0 }

// getRacyDeadline returns the time after which a change is guaranteed to produce a different ctime.
func (s FileStat) getRacyDeadline() time.Time {
	tick := 20 * time.Millisecond // twice the longest kernel tick
	if s.IsCoarse() {
		tick = 2 * time.Second // the resolution of FAT
	}
	return time.Unix(0, s.Changed).Add(tick)
}

// Entry is a file or a directory. Path is slash-separated, and is "" for the root.
type Entry struct {
	Path string
	FileStat
}

// Listing is a list of entries sorted by path, so a directory precedes its descendants. It is never
// modified in place.
type Listing []Entry

func comparePaths(a, b Entry) int { return strings.Compare(a.Path, b.Path) }

// Sorted returns a copy of l, whose entries may be in any order, sorted by path.
func (l Listing) Sorted() Listing { return slices.SortedFunc(slices.Values(l), comparePaths) }

// Find returns the metadata of path, and whether the listing contains it.
func (l Listing) Find(path string) (FileStat, bool) {
	if i, found := slices.BinarySearchFunc(l, Entry{Path: path}, comparePaths); found {
		return l[i].FileStat, true
	}
	return FileStat{}, false
}

// FilterByDir returns the descendants of dir, which must not be "".
func (l Listing) FilterByDir(dir string) Listing {
	start, _ := slices.BinarySearchFunc(l, Entry{Path: dir + "/"}, comparePaths)
	end, _ := slices.BinarySearchFunc(l, Entry{Path: dir + "0"}, comparePaths) // '0' follows '/'
	return l[start:end]
}

// Filter returns the entries for which keep is true.
func (l Listing) Filter(keep func(Entry) bool) (kept Listing) {
	for _, entry := range l {
		if keep(entry) {
			kept = append(kept, entry)
		}
	}
	return kept
}

// Dirs returns the entries that are directories.
func (l Listing) Dirs() Listing {
	return l.Filter(func(entry Entry) bool { return entry.Mode.IsDir() })
}

// Paths returns the path of each entry.
func (l Listing) Paths() []string {
	paths := make([]string, len(l))
	for i, entry := range l {
		paths[i] = entry.Path
	}
	return paths
}

// TotalBytes returns the sum of the entries' sizes.
func (l Listing) TotalBytes() (total int64) {
	for _, entry := range l {
		total += entry.Size
	}
	return total
}

// racyCtime is the value of Changed in an entry that MarkRacy has marked. It matches no real ctime.
const racyCtime = -1

// IsRacy reports whether MarkRacy has marked the entry.
func (s FileStat) IsRacy() bool { return s.Changed == racyCtime }

// MarkRacy returns a copy in which each entry whose ctime is within one timestamp tick of scanTime compares
// as changed, because a later write could leave its metadata unchanged.
func (l Listing) MarkRacy(scanTime time.Time) Listing {
	l = slices.Clone(l)
	for i := range l {
		if l[i].getRacyDeadline().After(scanTime) {
			l[i].Changed = racyCtime
		}
	}
	return l
}

// RacyWindow returns the time from now until no entry is racy. It ignores timestamps far in the future,
// which come from a different clock.
func (l Listing) RacyWindow(now time.Time) (wait time.Duration) {
	for _, entry := range l {
		if remaining := entry.getRacyDeadline().Sub(now); remaining <= 2*time.Second {
			wait = max(wait, remaining)
		}
	}
	return wait
}

// Join merges two listings into one sorted listing. It does not remove duplicates.
func Join(a, b Listing) Listing {
	if len(b) == 0 {
		return a
	}
	if len(a) == 0 {
		return b
	}
	joined := make(Listing, 0, len(a)+len(b))
	for _, entry := range b {
		before, _ := slices.BinarySearchFunc(a, entry, comparePaths)
		joined, a = append(append(joined, a[:before]...), entry), a[before:]
	}
	return append(joined, a...)
}

// Compare returns the entries of after that are new or changed, and the entries of before that were
// removed.
func Compare(before, after Listing) (changed, removed Listing) {
	for _, entry := range after {
		for len(before) > 0 && before[0].Path != entry.Path && before[0].Path < entry.Path {
			removed, before = append(removed, before[0]), before[1:]
		}
		known := len(before) > 0 && before[0].Path == entry.Path
		if !known || before[0].FileStat != entry.FileStat {
			changed = append(changed, entry)
		}
		if known {
			before = before[1:]
		}
	}
	return changed, append(removed, before...)
}

// Split returns the directory of path, which is "" for the root, and its base name.
func Split(path string) (dir, name string) {
	slash := strings.LastIndexByte(path, '/')
	return path[:max(slash, 0)], path[slash+1:]
}

// Ancestors yields path and then each of its ancestors, excluding the root.
func Ancestors(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := path; rest != "" && yield(rest); {
			rest, _ = Split(rest)
		}
	}
}

// IsWithin reports whether path is dir or is below it. Every path is within "".
func IsWithin(dir, path string) bool {
	return dir == "" || strings.HasPrefix(path, dir) && (len(path) == len(dir) || path[len(dir)] == '/')
}
