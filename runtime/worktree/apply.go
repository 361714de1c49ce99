package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/runtime/worktree/internal/patchapply"
	"cli-bridge/runtime/worktree/internal/statcache"
)

// ApplyResult is the outcome of applying a patch. Its paths are relative to the checkout's root, like those
// in the patch. If Done is false, no file was changed.
type ApplyResult struct {
	Done      bool
	Files     []string // every path in the patch
	Conflicts []string // paths that cannot be merged with the current files
	Outside   []string // paths outside the zone, or that no patch may write
	Discarded []string // paths with uncommitted changes that the patch would delete or revert
	// Reason explains why the patch was refused. It is empty if the cause is Outside or a merge conflict.
	Reason string
	// IsForceable is true if ApplyOptions.Force would override Reason.
	IsForceable bool
	// IsDiscardOnly is true if Discarded is the only cause in Reason.
	IsDiscardOnly bool
	// Backup is the directory that contains the replaced files, or "" if no file was replaced.
	Backup string
}

// ApplyOptions configure how a patch is merged into the checkout.
type ApplyOptions struct {
	Zone []string // see [NewZoneMatcher]
	// Exclude lists files or directories, relative to the root, whose changes are skipped.
	Exclude    []string
	Provenance Provenance
	// WholePatch is the tree's complete diff, if the patch contains only the changes since an earlier apply.
	WholePatch *string
	// RefusalReason is a reason of the caller's to refuse the patch, or "".
	RefusalReason string
	// Force overrides Objection, a different branch or repository, and the loss of uncommitted changes.
	Force bool
	// BackupDir receives the files that the patch replaces. It must not exist.
	BackupDir string
	// UndoPath, if set, is the file that receives the record for [Shadow.Undo], before any file is changed.
	// An apply that changes no file does not write it.
	UndoPath string
}

// maxListedPaths limits the paths in one message, because a git reset can change every file.
const maxListedPaths = 20

// formatPaths joins the first maxListedPaths of paths with commas, and appends the count of the rest.
func formatPaths(paths []string) string {
	if len(paths) > maxListedPaths {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:maxListedPaths], ", "), len(paths)-maxListedPaths)
	}
	return strings.Join(paths, ", ")
}

// NewZoneMatcher returns a predicate that reports whether a path of a patch is inside zone. zone lists
// directories or files, not globs, relative to the run's directory prefix. An empty zone matches every
// path.
func NewZoneMatcher(prefix string, zone []string) (isInZone func(path string) bool, err error) {
	var allowed []string
	for _, input := range zone {
		if !filepath.IsLocal(input) || slices.Contains(strings.Split(filepath.ToSlash(input), "/"), "..") {
			return nil, fmt.Errorf("zone %q is not inside the working directory; use a relative path without \"..\"", input)
		}
		allowed = append(allowed, toGitPath(filepath.Join(prefix, input)))
	}
	return func(path string) bool {
		return len(allowed) == 0 || slices.ContainsFunc(allowed, func(dir string) bool { return statcache.IsWithin(dir, path) })
	}, nil
}

// Apply merges the patch text into the checkout atomically. After it has started to change files,
// cancelling ctx has no effect.
func (s *Shadow) Apply(ctx context.Context, text string, options ApplyOptions) (ApplyResult, error) {
	inZone, err := NewZoneMatcher(s.Prefix, options.Zone)
	if err != nil {
		return ApplyResult{}, err
	}
	patch, err := patchapply.Parse(text)
	if err != nil {
		return ApplyResult{}, err
	}
	wholePatch := patch
	if options.WholePatch != nil {
		if wholePatch, err = patchapply.Parse(*options.WholePatch); err != nil {
			return ApplyResult{}, err
		}
	}
	patch = patch.ExcludePaths(newPathSet(options.Exclude).containsPathOrAncestor)
	internalDirs := newPathSet(s.internalDirs)
	result := checkPaths(patch, func(path string) bool { return inZone(path) && !internalDirs.containsPathOrAncestor(path) })
	if result.Outside != nil {
		return result, nil
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return result, err
	}
	defer unlock()
	if refusal, err := s.findRefusal(ctx, patch, wholePatch, options); err != nil || refusal.Reason != "" {
		refusal.Files = result.Files
		return refusal, err
	}
	if err := os.MkdirAll(filepath.Dir(s.getApplyLogPath()), 0o700); err != nil {
		return result, err
	}
	var replacesFiles bool
	discardRecord := func() error { return nil }
	result.Conflicts, err = s.applyPatch(ctx, patch, s.Root, s.getApplyLogPath(), func(record patchapply.Record) (err error) {
		edits := record.ListEdits()
		replacesFiles = slices.ContainsFunc(edits, func(edit patchapply.Edit) bool { return edit.Old != nil })
		if err := s.writeBackup(options.BackupDir, edits); err != nil {
			return fmt.Errorf("cannot back up the files that the patch replaces to %s, so the patch was not applied: %w", options.BackupDir, err)
		}
		if options.UndoPath != "" {
			discardRecord, err = saveUndoRecord(options.UndoPath, record)
		}
		return err
	})
	if len(result.Conflicts) > 0 { // after an error the record is kept, because the rollback may be incomplete
		err = errors.Join(err, discardRecord())
	}
	result.Done = err == nil && len(result.Conflicts) == 0
	if result.Done && replacesFiles {
		result.Backup = filepath.Join(options.BackupDir, backupFilesName)
	}
	return result, err
}

// Merge merges the patch text into the tree atomically, and updates State.
func (t *Tree) Merge(ctx context.Context, text string) (ApplyResult, error) {
	patch, err := patchapply.Parse(text)
	result := checkPaths(patch, func(string) bool { return true })
	if err != nil || result.Outside != nil {
		return result, err
	}
	if result.Conflicts, err = t.shadow.applyPatch(ctx, patch, t.Root, t.slot.path.join(applyLogName), nil); err != nil || len(result.Conflicts) > 0 {
		return result, err
	}
	result.Done = true
	t.pinPaths(result.Files)
	return result, t.UpdateState(context.WithoutCancel(ctx))
}

// MergeWithMarkers is like Merge, but applies every change of patch that merges, and writes conflict markers
// labelled "checkout" and "patch" into the text files that conflict. For any other conflict, such as one in
// a binary or deleted file, the tree keeps its version. conflicts lists both kinds, sorted and relative to
// the root.
func (t *Tree) MergeWithMarkers(ctx context.Context, patch string) (conflicts []string, err error) {
	parsed, err := parseSafePatch(patch)
	if err != nil {
		return nil, err
	}
	applier, blobs, err := t.shadow.openForPatch(ctx, parsed, t.Root, t.slot.path.join(applyLogName))
	if err != nil {
		return nil, err
	}
	defer applier.Root.Close()
	applied, conflicts, err := applier.ApplyWithMarkers(parsed, blobs, toGitPath(t.shadow.Prefix), t.shadow.mergeTextWithMarkers)
	if err != nil {
		return nil, err
	}
	t.pinPaths(applied.Paths())
	return conflicts, t.UpdateState(context.WithoutCancel(ctx))
}

// parseSafePatch parses text, and fails if it has a path that no patch may write.
func parseSafePatch(text string) (patchapply.Patch, error) {
	patch, err := patchapply.Parse(text)
	if err != nil {
		return nil, err
	}
	if unsafePaths := checkPaths(patch, func(string) bool { return true }).Outside; unsafePaths != nil {
		return nil, fmt.Errorf("invalid patch: these paths are outside the checkout or inside a .git directory: %s", formatPaths(unsafePaths))
	}
	return patch, nil
}

// checkPaths returns a result with only Files and Outside set. A path is outside if it is unsafe or
// mayWrite rejects it.
func checkPaths(patch patchapply.Patch, mayWrite func(path string) bool) (result ApplyResult) {
	result.Files = patch.Paths()
	for _, path := range result.Files {
		if !patchapply.IsSafePath(path) || !mayWrite(path) {
			result.Outside = append(result.Outside, path)
		}
	}
	return result
}

// applyPatch applies patch to the directory root, with its write-ahead log at logPath. beforeApply may be
// nil; see [patchapply.Applier].
func (s *Shadow) applyPatch(ctx context.Context, patch patchapply.Patch, root, logPath string, beforeApply func(patchapply.Record) error) (conflicts []string, err error) {
	applier, blobs, err := s.openForPatch(ctx, patch, root, logPath)
	if err != nil {
		return nil, err
	}
	defer applier.Root.Close()
	applier.BeforeApply = beforeApply
	return applier.Apply(patch, blobs, toGitPath(s.Prefix))
}

// openForPatch returns an applier for root, and the base blobs of patch. The caller must close
// applier.Root.
func (r shadowRepo) openForPatch(ctx context.Context, patch patchapply.Patch, root, logPath string) (applier *patchapply.Applier, blobs map[string][]byte, err error) {
	if blobs, err = r.git().readBlobs(ctx, patch.Blobs()); err != nil {
		return nil, nil, err
	}
	applier, err = r.openApplier(root, logPath)
	return applier, blobs, err
}

func (r shadowRepo) openApplier(root, logPath string) (*patchapply.Applier, error) {
	opened, err := os.OpenRoot(root)
	return &patchapply.Applier{Root: opened, LogPath: logPath, MergeText: r.mergeText, BeforeStep: r.beforeStep}, err
}

// Recover completes or rolls back each Apply whose process exited before it finished. If there is none, it
// only reads one empty directory.
func Recover(stateDir string) error {
	return forEachIdleRepo(stateDir, appliesDirName, shadowRepo.recoverApply)
}

// recoverApply completes or rolls back the repository's interrupted apply, if any. The caller must have
// locked the repository.
func (r shadowRepo) recoverApply() error {
	root, err := patchapply.ReadLogRoot(r.getApplyLogPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot recover an interrupted apply: read its log %s: %w", r.getApplyLogPath(), err)
	}
	applier, err := r.openApplier(root, r.getApplyLogPath())
	if errors.Is(err, fs.ErrNotExist) { // the checkout's disk may be mounted again later; Prune eventually deletes the log
		return nil
	} else if err != nil {
		return err
	}
	defer applier.Root.Close()
	_, err = applier.Recover()
	return err
}
