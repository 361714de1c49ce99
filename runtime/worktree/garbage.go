package worktree

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cli-bridge/runtime/worktree/internal/statefile"
)

// GarbageOptions specifies which objects of the shadow repositories CollectGarbage may delete.
type GarbageOptions struct {
	// ListRoots returns the object IDs that stored runs refer to, in any repository. See [ListStateIDs].
	ListRoots func() ([]string, error)
	// Cutoff is the start time of the oldest live run. Git updates the mtime of an object that it writes again,
	// so every object that such a run has not yet journaled is newer than Cutoff, or reachable from a newer
	// one.
	Cutoff time.Time
	// MinBytes is the minimum size of deletion candidates for which a repository's history is traversed.
	MinBytes int64
}

// ListStateIDs returns the object IDs that state, a tree's State, and snapshot refer to. snapshot may be
// nil.
func ListStateIDs(state string, snapshot *Snapshot) []string {
	sources, outputs := splitState(state)
	ids := []string{sources, outputs}
	if snapshot != nil {
		ids = append(ids, snapshot.Tree, snapshot.Commit, snapshot.Outputs, snapshot.Head, snapshot.Provenance.Tree)
	}
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

// CollectGarbage deletes the unreachable objects of every shadow repository that is not locked, and returns
// their size.
func CollectGarbage(ctx context.Context, stateDir string, garbage GarbageOptions) (freedBytes int64, err error) {
	err = forEachIdleRepo(stateDir, shadowsDirName, func(repo shadowRepo) error {
		size, err := repo.collectGarbage(ctx, garbage)
		freedBytes += size
		return err
	})
	return freedBytes, err
}

// collectGarbage is CollectGarbage for one repository, which the caller has locked.
func (r shadowRepo) collectGarbage(ctx context.Context, garbage GarbageOptions) (freedBytes int64, err error) {
	unreachable, roots := map[string]bool{}, r.listInternalRoots()
	var candidateBytes int64
	for id, info := range r.listLooseObjects() {
		if info.ModTime().Before(garbage.Cutoff) {
			unreachable[id] = true
			candidateBytes += info.Size()
		} else {
			roots = append(roots, id)
		}
	}
	packedObjects, packedBytes := r.listKeptPacks(ctx, garbage.Cutoff)
	for _, ids := range packedObjects {
		for _, id := range ids {
			unreachable[id] = true
		}
	}
	if len(unreachable) == 0 || candidateBytes+packedBytes < garbage.MinBytes {
		return 0, nil
	}
	runRoots, err := garbage.ListRoots()
	if err != nil {
		return 0, err
	}
	if err := r.visitReachable(ctx, append(roots, runRoots...), func(id string) { delete(unreachable, id) }); err != nil {
		return 0, err
	}
	for id := range unreachable {
		path := r.join(filepath.Join("objects", id[:2], id[2:]))
		info, err := os.Stat(path)
		if err != nil || !info.ModTime().Before(garbage.Cutoff) {
			continue
		}
		if err := os.Remove(path); err == nil {
			freedBytes += info.Size()
		}
	}
	for name, ids := range packedObjects {
		size, shrinkErr := r.shrinkPack(ctx, name, ids, unreachable)
		freedBytes += size
		err = errors.Join(err, shrinkErr)
	}
	return freedBytes, err
}

// listLooseObjects returns the file metadata of each loose object, by ID.
func (r shadowRepo) listLooseObjects() map[string]fs.FileInfo {
	objects := map[string]fs.FileInfo{}
	paths, _ := fs.Glob(os.DirFS(r.join("objects")), "[0-9a-f][0-9a-f]/[0-9a-f]*") // the pattern is valid
	for _, path := range paths {
		if info, err := os.Stat(r.join("objects/" + path)); err == nil {
			objects[path[:2]+path[3:]] = info
		}
	}
	return objects
}

// listInternalRoots returns the object IDs in the checkout's refs, its last snapshot, its pooled trees and
// their leases.
func (r shadowRepo) listInternalRoots() (roots []string) {
	refs, _ := os.ReadFile(r.join(refsName)) // a checkout with no commit has none
	for line := range strings.Lines(string(refs)) {
		id, _, _ := strings.Cut(line, " ")
		roots = append(roots, id)
	}
	var last struct{ Head, Tree, Commit string }
	if statefile.Load(r.join(snapshotCacheName), &last) == nil {
		roots = append(roots, last.Head, last.Tree, last.Commit)
	}
	for _, dir := range listSlots(r.stateDir, r.name) {
		var manifest struct{ Tree string }
		var leased lease
		_ = statefile.Load(dir.join(manifestName), &manifest) // either file may be missing
		_ = statefile.Load(dir.getLeasePath(), &leased)
		roots = append(roots, manifest.Tree, leased.Base)
		roots = append(roots, ListStateIDs(leased.State, &leased.Origin)...)
	}
	return slices.DeleteFunc(roots, func(id string) bool { return id == "" })
}

// visitReachable calls visit for each object that is reachable from roots. It skips roots that are not in
// this repository.
func (r shadowRepo) visitReachable(ctx context.Context, roots []string, visit func(id string)) error {
	var present strings.Builder
	if err := r.git().stream(ctx, strings.NewReader(strings.Join(roots, "\n")+"\n"), &present, "cat-file", "--batch-check=%(objectname)"); err != nil {
		return err
	}
	roots = slices.DeleteFunc(strings.Split(present.String(), "\n"), func(line string) bool { return line == "" || strings.Contains(line, " ") })
	if len(roots) == 0 {
		return nil
	}
	reader, writer := io.Pipe()
	go func() {
		writer.CloseWithError(r.git().stream(ctx, strings.NewReader(strings.Join(roots, "\n")+"\n"), writer,
			"rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin"))
	}()
	lines := bufio.NewScanner(reader)
	for lines.Scan() {
		visit(strings.TrimSpace(lines.Text()))
	}
	return lines.Err()
}

// listKeptPacks returns the object IDs, by pack name, of the packs that repackOrphanedPacks wrote before
// cutoff, and the total size of those packs.
func (r shadowRepo) listKeptPacks(ctx context.Context, cutoff time.Time) (objects map[string][]string, totalBytes int64) {
	objects = map[string][]string{}
	for _, name := range r.listPacks() {
		info, err := os.Stat(r.getPackPath(name + ".pack"))
		if err != nil || !strings.HasPrefix(name, keptPackPrefix) || !info.ModTime().Before(cutoff) {
			continue
		}
		index, _ := os.ReadFile(r.getPackPath(name + ".idx"))
		var listing strings.Builder
		if r.git().stream(ctx, strings.NewReader(string(index)), &listing, "show-index") != nil {
			continue
		}
		for line := range strings.Lines(listing.String()) { // offset, object ID and checksum
			objects[name] = append(objects[name], strings.Fields(line)[1])
		}
		totalBytes += info.Size()
	}
	return objects, totalBytes
}

// shrinkPack replaces the pack name, which contains ids, by a pack without the unreachable objects.
func (r shadowRepo) shrinkPack(ctx context.Context, name string, ids []string, unreachable map[string]bool) (freedBytes int64, err error) {
	needed := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return unreachable[id] })
	old, err := os.Stat(r.getPackPath(name + ".pack"))
	if err != nil || len(needed) == len(ids) {
		return 0, err
	}
	freedBytes = old.Size()
	if len(needed) > 0 {
		var hash strings.Builder
		if err := r.git().stream(ctx, strings.NewReader(strings.Join(needed, "\n")+"\n"), &hash, "pack-objects", "--quiet", "--delta-base-offset", r.getPackPath(keptPackPrefix)); err != nil {
			return 0, err
		}
		if smaller, err := os.Stat(r.getPackPath(keptPackPrefix + "-" + strings.TrimSpace(hash.String()) + ".pack")); err == nil {
			freedBytes -= smaller.Size()
		}
	}
	return freedBytes, r.removePack(name)
}

// Prune deletes the trees and shadow repositories whose last use was more than unusedFor ago. A snapshot
// therefore remains valid for at least unusedFor after the last use of its repository.
func Prune(stateDir string, unusedFor time.Duration) error {
	err := Recover(stateDir)
	cutoff := time.Now().Add(-unusedFor)
	for _, dir := range listSlots(stateDir, "") {
		if unlock, _ := dir.tryLockUnleased(); unlock != nil {
			if getModTime(dir.join(usageName)).Before(cutoff) {
				err = errors.Join(err, removeLockedDir(string(dir), manifestName))
			}
			unlock()
		}
	}
	return errors.Join(err, forEachIdleRepo(stateDir, shadowsDirName, func(repo shadowRepo) error { return repo.prune(cutoff) }))
}

// prune deletes the repository if it has no slots and was last used before cutoff. The caller must have
// locked it.
func (r shadowRepo) prune(cutoff time.Time) error {
	if len(listSlots(r.stateDir, r.name)) > 0 || !getModTime(r.join(attributesName)).Before(cutoff) {
		return nil
	}
	if err := removeFiles(r.getApplyLogPath(), r.getApplyLogPath()+".partial"); err != nil {
		return err
	}
	return removeLockedDir(r.dir(), attributesName)
}
