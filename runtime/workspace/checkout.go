package workspace

import (
	"context"

	"cli-bridge/runtime/patchfile"
	"cli-bridge/runtime/worktree"
)

// LocateCheckout returns the checkout that contains dir, which must not be the home or the root directory.
func LocateCheckout(ctx context.Context, dir string) (*worktree.Checkout, error) {
	if err := checkProjectDir(dir); err != nil {
		return nil, err
	}
	return worktree.Locate(ctx, dir)
}

// OpenShadow returns the shadow repository of the checkout that contains dir.
func (w *Workspace) OpenShadow(ctx context.Context, dir string) (*worktree.Shadow, error) {
	return w.OpenShadowWithLimit(ctx, dir, w.Config.MaxSnapshotBytes)
}

// OpenShadowWithLimit is OpenShadow with snapshots limited to maxBytes, if that is below the configured limit.
func (w *Workspace) OpenShadowWithLimit(ctx context.Context, dir string, maxBytes int) (*worktree.Shadow, error) {
	checkout, err := LocateCheckout(ctx, dir)
	if err != nil {
		return nil, err
	}
	limits := worktree.Limits{Files: w.Config.MaxSnapshotFiles, Bytes: min(maxBytes, w.Config.MaxSnapshotBytes)}
	return worktree.NewShadow(checkout, w.Dirs.State, limits), nil
}

// TreeOptions returns the settings for acquiring a worktree.
func (w *Workspace) TreeOptions() worktree.Options {
	return worktree.Options{PoolTrees: w.Config.PoolTrees, PoolBytes: w.Config.PoolBytes, CopyIgnored: w.Config.CopyIgnored}
}

// patchMemoryFactor is the memory that a script needs to parse a patch of short lines, per byte of the patch.
const patchMemoryFactor = 128

// ReadPatchForScript returns the patch at path, abridged if it would exceed a script's memory limit.
func (w *Workspace) ReadPatchForScript(path string) (text string, isAbridged bool, err error) {
	maxWholeBytes := min(w.Config.MaxReadBytes, w.Config.MaxScriptMemoryMB*(1<<20/patchMemoryFactor))
	return patchfile.ReadAbridged(path, maxWholeBytes, w.Config.MaxReadBytes)
}
