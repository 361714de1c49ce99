package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// importMarkerName is the file that identifies the refs of the last importHistory.
const importMarkerName = "adopted"

// importHistory hard-links the checkout's objects into the shadow repository, saves its refs, and returns
// its current branch. Alternates are not used, because the user's git gc could then delete objects that
// snapshots need.
func (s *Shadow) importHistory(ctx context.Context, head string) (branch string, err error) {
	refs, branch, err := s.readRefs(ctx)
	if err != nil {
		return "", err
	}
	shallow, _ := os.ReadFile(filepath.Join(s.commonDir, "shallow"))
	marker, state := s.join(importMarkerName), fmt.Sprintf("%s\n%x\n%s", head, sha256.Sum256([]byte(refs)), shallow)
	if savedState, _ := os.ReadFile(marker); string(savedState) == state {
		return branch, nil
	}
	if err := s.linkHistory(ctx, shallow); err != nil {
		return "", err
	}
	if err := s.replaceFile(refsName, refs); err != nil {
		return "", err
	}
	return branch, os.WriteFile(marker, []byte(state), 0o600)
}

// linkHistory imports the checkout's objects, and adds the commits in shallow to the repository's shallow
// file.
func (s *Shadow) linkHistory(ctx context.Context, shallow []byte) error {
	packs := s.listPacks()
	sources, err := s.importObjects(ctx, s.Checkout)
	if err != nil {
		return err
	}
	if !slices.Equal(packs, s.listPacks()) {
		_ = s.repackOrphanedPacks(ctx, sources) // a failure only wastes space until the next new pack
	}
	// Keep the previous shallow boundaries, because older snapshots may still end at them.
	before, _ := os.ReadFile(s.join("shallow"))
	boundaries := slices.Compact(slices.Sorted(strings.Lines(string(before) + string(shallow))))
	if len(boundaries) == 0 {
		return nil
	}
	return s.replaceFile("shallow", strings.Join(boundaries, ""))
}

// replaceFile atomically writes the repository's file name, which trees read without a lock.
func (s *Shadow) replaceFile(name, text string) error {
	if err := os.WriteFile(s.join(name+".partial"), []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(s.join(name+".partial"), s.join(name))
}

// importObjects hard-links the objects of the checkout from, including its alternates, and returns their
// object directories.
func (s *Shadow) importObjects(ctx context.Context, from *Checkout) (sources []string, err error) {
	report, err := newUserGit(from.Root).withConfig("core.quotePath", "false").run(ctx, "count-objects", "-v")
	if err != nil {
		return nil, err
	}
	sources = []string{filepath.Join(from.commonDir, "objects")}
	for line := range strings.SplitSeq(report, "\n") {
		if alternate, ok := strings.CutPrefix(line, "alternate: "); ok {
			sources = append(sources, alternate)
		}
	}
	for _, source := range sources {
		if err := linkObjects(source, s.join("objects")); err != nil {
			return nil, fmt.Errorf("cannot copy the git objects in %s to the state directory: %w", source, err)
		}
	}
	return sources, nil
}

const packDirName = "objects/pack"

// listPacks returns the names, without extension, of the packs that have an index.
func (r shadowRepo) listPacks() (names []string) {
	entries, _ := os.ReadDir(r.join(packDirName))
	for _, entry := range entries {
		if name, isPack := strings.CutSuffix(entry.Name(), ".pack"); isPack && pathExists(r.getPackPath(name+".idx")) {
			names = append(names, name)
		}
	}
	return names
}

func (r shadowRepo) getPackPath(name string) string { return filepath.Join(r.join(packDirName), name) }

func (r shadowRepo) removePack(name string) error {
	return removeFiles(r.getPackPath(name+".pack"), r.getPackPath(name+".idx"), r.getPackPath(name+".rev"))
}

// keptPackPrefix starts the name of each pack that this package wrote, as opposed to imported.
const keptPackPrefix = "kept"

// repackOrphanedPacks replaces the packs that no longer exist in sources, the user's object directories, by
// one pack of the objects that only they contained. No object is lost, and a concurrent git process finds
// each in the new pack. CollectGarbage deletes the unreachable ones later.
func (s *Shadow) repackOrphanedPacks(ctx context.Context, sources []string) error {
	var orphaned []string
	var list strings.Builder
	for _, name := range s.listPacks() {
		if slices.ContainsFunc(sources, func(dir string) bool { return pathExists(filepath.Join(dir, "pack", name+".pack")) }) {
			list.WriteString("^") // excludes the objects of this pack
		} else {
			orphaned = append(orphaned, name)
		}
		list.WriteString(name + ".pack\n")
	}
	if slices.ContainsFunc(orphaned, func(name string) bool { return !strings.HasPrefix(name, keptPackPrefix) }) {
		var hash strings.Builder
		err := s.git().stream(ctx, strings.NewReader(list.String()), &hash, "pack-objects", "--quiet", "--stdin-packs", "--non-empty", "--delta-base-offset", s.getPackPath(keptPackPrefix))
		if err != nil {
			return err
		}
		for _, name := range orphaned {
			if name == keptPackPrefix+"-"+strings.TrimSpace(hash.String()) { // the new pack is identical to this one
				continue
			}
			if err := s.removePack(name); err != nil {
				return err
			}
		}
	}
	_, err := s.git().run(ctx, "prune-packed", "--quiet")
	return err
}

// linkObjects hard-links or copies the packs and loose objects from one object directory to another.
func linkObjects(from, to string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		dir, file := filepath.Split(name)
		isPack := dir == "pack/" && (strings.HasSuffix(file, ".pack") || strings.HasSuffix(file, ".idx"))
		isLoose := len(dir) == len("00/")
		switch {
		case err != nil:
		case entry.IsDir():
			err = os.MkdirAll(filepath.Join(to, name), 0o700)
		case (isPack || isLoose) && !strings.Contains(file, "tmp"):
			err = linkOrCopy(filepath.Join(from, name), filepath.Join(to, name))
		}
		if errors.Is(err, fs.ErrNotExist) { // the user's git has just packed or pruned it
			return nil
		}
		return err
	})
}
