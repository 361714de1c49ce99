package trees

import (
	"context"
	"errors"
	"io"
	"slices"

	"cli-bridge/runtime/job"
	"cli-bridge/runtime/patches"
	"cli-bridge/runtime/store"
)

// SavePatch writes the complete diff of handle, and returns its path. The patch replaces the
// worktree's previous one in the run's patch list, which "runs apply" reads and pruning preserves.
// An empty patch is listed only if hasArtifacts is true.
func (m *Manager) SavePatch(ctx context.Context, handle *Handle, hasArtifacts bool) (path string, err error) {
	path, err = m.options.Store.SaveFile(m.options.RunID, patches.FileName, func(w io.Writer) error { return handle.Files.Diff(ctx, nil, w) })
	if err != nil || m.options.IsEphemeral {
		return path, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if handle.Files.HasChanges() || hasArtifacts {
		if err := m.addToPatchList(handle, path); err != nil {
			return "", err
		}
	}
	previousPath := handle.patchPath
	if previousPath == path {
		return path, nil
	}
	handle.patchPath = path
	handle.cachedDiff.Store(nil) // it refers to previousPath
	if previousPath != "" && !m.isPatchInUse(previousPath) {
		err = m.options.Store.DeletePatch(m.options.RunID, previousPath)
	}
	return path, errors.Join(err, handle.writeLease())
}

// FormatApplyCommand returns the command that applies the patch at path, or "" if the manager is ephemeral.
func (m *Manager) FormatApplyCommand(path string) string {
	if m.options.IsEphemeral {
		return ""
	}
	return job.FormatApplyCommand(m.options.RunID, path)
}

func (m *Manager) addToPatchList(handle *Handle, path string) error {
	if err := patches.WriteMetadata(path, handle.newPatchInfo(), handle.Origin, m.options.RunDir); err != nil {
		return err
	}
	return m.options.Store.SavePatch(m.options.RunID, store.Patch{Path: path, Applied: handle.AppliedState == handle.Files.State})
}

// isPatchInUse reports whether path belongs to an earlier result or to any worktree. Paths are
// derived from content, so two worktrees with the same change share one. The caller must hold mu.
func (m *Manager) isPatchInUse(path string) bool {
	return slices.Contains(m.options.RetainedPatches, path) ||
		slices.ContainsFunc(m.handles, func(handle *Handle) bool { return handle.patchPath == path })
}
