package trees

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/worktree"
)

// The edits of an unfinished build are saved twice: as a patch, and as a journal step from which
// a resume continues. A live process writes both itself. If it is killed, the next process
// writes them from the worktree's lease.

// LeaseOwner is the data that a run stores in the lease of a worktree that it has built in. Its field names are stored.
type LeaseOwner struct {
	RunID, Origin, Patch, Applied string
	TreeID                        effect.TreeID
	Build                         journal.UnfinishedBuild // the latest build
}

// SaveLease stores the progress of build in the lease of handle. If isBeingEdited is true,
// a recovery scans the files again and does not rely on the last recorded state.
func (m *Manager) SaveLease(handle *Handle, build journal.UnfinishedBuild, isBeingEdited bool) error {
	if m.options.IsEphemeral {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	handle.leaseOwner = &LeaseOwner{RunID: m.options.RunID, Origin: handle.Origin, TreeID: handle.ID, Build: build}
	handle.isBeingEdited = isBeingEdited
	return handle.writeLease()
}

// writeLease rewrites the lease, if the worktree has one. The caller must hold Manager.mu.
func (h *Handle) writeLease() error {
	if h.leaseOwner == nil {
		return nil
	}
	h.leaseOwner.Patch, h.leaseOwner.Applied = h.patchPath, h.AppliedState
	encoded, err := effect.Marshal(h.leaseOwner)
	if err != nil {
		return err
	}
	return h.Files.SaveLease(encoded, h.isBeingEdited)
}

// UnversionedDir returns the directory that keeps a build's ignored files, such as dependencies, for a resume.
func (m *Manager) UnversionedDir() string {
	return filepath.Join(m.options.Store.RunDir(m.options.RunID), "unversioned")
}

// saveForResume saves the patch and the ignored files of handle.
func (m *Manager) saveForResume(ctx context.Context, handle *Handle) error {
	if _, err := m.SavePatch(ctx, handle, false); err != nil {
		return err
	}
	_ = handle.Files.SaveUnversioned(ctx, m.UnversionedDir()) // a resume also works without these files
	return nil
}

// ReleaseLeases deletes the run's leases. If mayResume is true, it first saves each leased worktree. The caller must first
// wait for all lane calls and commands. A worktree that cannot be saved, as on a full disk, keeps its lease for a later process, and yields one error.
func (m *Manager) ReleaseLeases(mayResume bool) (errs []error) {
	for _, handle := range m.handles {
		if handle.leaseOwner == nil || handle.isClosed {
			continue
		}
		if err := m.releaseLease(handle, mayResume); err != nil {
			errs = append(errs, fmt.Errorf("cannot save the unfinished edits, which remain in %s until a later command saves them: %w", handle.Files.Root, err))
		}
	}
	return errs
}

func (m *Manager) releaseLease(handle *Handle, mayResume bool) error {
	if handle.isBeingEdited {
		return errors.New("the worktree could not be scanned")
	}
	if mayResume {
		if err := m.saveForResume(context.Background(), handle); err != nil {
			return err
		}
	}
	return handle.Files.DeleteLease()
}

// Recover saves the edits in files, a worktree that the killed run of owner had leased.
func Recover(ctx context.Context, options Options, owner LeaseOwner, files *worktree.Tree) error {
	runJournal := journal.New(options.Store, options.RunID)
	if err := runJournal.Load(); err != nil {
		return err
	}
	if entry, _ := runJournal.Find(owner.Build.Key); !entry.Replayable {
		if err := runJournal.AddUnfinishedBuild(owner.Build, files.State, files.IsRewound, "the run's process was killed"); err != nil {
			return err
		}
	}
	handle := &Handle{Files: files, ID: owner.TreeID, Origin: owner.Origin, AppliedState: owner.Applied, patchPath: owner.Patch}
	manager := &Manager{options: options, handles: []*Handle{handle}}
	return manager.saveForResume(ctx, handle)
}
