package statcache

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// Stat returns the metadata of paths, which are sorted and relative to root. It omits a path that is
// missing, inaccessible, or below a symlink.
func Stat(root string, paths []string) (Listing, error) {
	found := make(Listing, len(paths))
	for i, path := range paths {
		found[i].Path = path
	}
	return statEntries(root, found)
}

// Refresh returns the current metadata of the entries of l that still exist under root.
func (l Listing) Refresh(root string) (Listing, error) { return statEntries(root, slices.Clone(l)) }

// statEntries sets the metadata of entries in place, and removes the entries that Stat would omit.
func statEntries(root string, entries Listing) (Listing, error) {
	const missing = -1
	err := ForEachBatch(entries, 512, func(batch Listing) error {
		dirCursor := cursor{root: root}
		defer dirCursor.close()
		for i := range batch {
			var err error
			batch[i].FileStat, err = dirCursor.statPath(batch[i].Path)
			if isInaccessible(err) {
				batch[i].Size = missing
			} else if err != nil {
				return &fs.PathError{Op: "lstat", Path: filepath.Join(root, batch[i].Path), Err: err}
			}
		}
		return nil
	})
	return slices.DeleteFunc(entries, func(entry Entry) bool { return entry.Size == missing }), err
}

// ForEachBatch calls process for each batch of at most batchSize entries, on up to GOMAXPROCS goroutines,
// and returns the first error.
func ForEachBatch(entries Listing, batchSize int, process func(batch Listing) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for batch := range slices.Chunk(entries, batchSize) {
		group.Go(func() error { return process(batch) })
	}
	return group.Wait()
}

func isInaccessible(err error) bool {
	return err != nil && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) ||
		errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP))
}

// Scan lists the entries at or below the paths Starts, which are relative to Root.
type Scan struct {
	Root       string
	StartPaths []string
	// Previous is an earlier result for some of Starts. A directory whose metadata is unchanged is not read
	// again.
	Previous Listing
	// FixPermissions restores the owner's permission to read files and to modify directories.
	FixPermissions bool
	// SkipUnchangedDirs asserts that no file was modified in place since Previous, so that only the files in
	// changed directories are checked.
	SkipUnchangedDirs bool
}

// Run performs the scan, and returns the sorted entries.
func (s Scan) Run() (Listing, error) {
	found, err := s.refreshPrevious()
	if err != nil {
		return nil, err
	}
	known, next := found, slices.Clone(s.StartPaths)
	pending, _ := Compare(s.Previous, found)
	for len(pending)+len(next) > 0 {
		for _, entry := range pending {
			names, err := s.visitEntry(entry)
			if err != nil {
				return nil, err
			}
			for _, name := range names {
				next = append(next, path.Join(entry.Path, name))
			}
		}
		next = slices.DeleteFunc(next, func(path string) bool {
			_, listed := known.Find(path)
			return listed
		})
		slices.Sort(next)
		if pending, err = Stat(s.Root, next); err != nil {
			return nil, err
		}
		found = append(found, pending...)
		next = nil
	}
	if len(found) > len(known) {
		added := found[len(known):]
		slices.SortFunc(added, comparePaths)
		return Join(known, added), nil
	}
	return found, nil
}

// refreshPrevious returns the current metadata of the entries of s.Previous that still exist.
func (s Scan) refreshPrevious() (Listing, error) {
	if !s.SkipUnchangedDirs {
		return s.Previous.Refresh(s.Root)
	}
	dirs := s.Previous.Dirs()
	current, err := dirs.Refresh(s.Root)
	if err != nil {
		return nil, err
	}
	changed, removed := Compare(dirs, current)
	changedDirs := Join(changed, removed)
	if len(changedDirs) == 0 {
		return slices.Clip(s.Previous), nil
	}
	unchanged, candidates := make(Listing, 0, len(s.Previous)), Listing{}
	for _, entry := range s.Previous {
		dir, _ := Split(entry.Path)
		if _, isInChangedDir := changedDirs.Find(dir); isInChangedDir || entry.Mode.IsDir() {
			candidates = append(candidates, entry)
		} else {
			unchanged = append(unchanged, entry)
		}
	}
	candidates, err = statEntries(s.Root, candidates)
	return Join(unchanged, candidates), err
}

// visitEntry applies FixPermissions to entry and, if it is a directory, returns the names of its children.
func (s Scan) visitEntry(entry Entry) ([]string, error) {
	full := filepath.Join(s.Root, entry.Path)
	var needed fs.FileMode
	switch {
	case entry.Mode.IsDir():
		needed = 0o700
	case entry.Mode.IsRegular():
		needed = 0o400
	}
	if s.FixPermissions && entry.Mode&needed != needed {
		if err := os.Chmod(full, entry.Mode|needed); err != nil {
			return nil, err
		}
	}
	if !entry.Mode.IsDir() {
		return nil, nil
	}
	return ListNames(full)
}

// ForEachChild calls visit concurrently for each child of the directories in entries. It skips unreadable
// directories.
func ForEachChild(root string, entries Listing, visit func(dir string, child fs.DirEntry)) {
	_ = ForEachBatch(entries.Dirs(), 16, func(batch Listing) error {
		for _, dir := range batch {
			file, err := os.Open(filepath.Join(root, dir.Path))
			if err != nil {
				continue
			}
			children, _ := file.ReadDir(0) // os.ReadDir would sort them
			file.Close()
			for _, child := range children {
				visit(dir.Path, child)
			}
		}
		return nil
	})
}

// ListNames returns the unsorted names of the children of dir. A missing or inaccessible dir has none.
func ListNames(dir string) ([]string, error) {
	file, err := os.Open(dir)
	if isInaccessible(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(0)
	if isInaccessible(err) { // dir was deleted, or replaced by a file
		return nil, nil
	}
	return names, err
}
