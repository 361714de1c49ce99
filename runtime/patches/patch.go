// Package patches reads the patches that runs have saved, and applies or prints them safely.
package patches

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/worktree"
)

// FileName is the base name of every saved patch.
const FileName = "changes.patch"

// The suffixes of the metadata files beside a patch.
const (
	// dirSuffix names the file with the patch's target directory, if that is not the run's directory.
	dirSuffix = ".folder"
	// infoSuffix names the file with the patch's Info. Format 1 has none.
	infoSuffix = ".info"
)

// Info describes the base and the state of a patch. Its field names are stored.
type Info struct {
	Provenance worktree.Provenance
	// Base and Sources are the git tree IDs before and after the patch.
	Base, Sources string
	TreeID        effect.TreeID
	// IsUnfinished is true if the last build of the patch failed.
	IsUnfinished bool
	FailsGate    bool
	Authors      []effect.Lane `cbor:",omitempty"`
	// Includes are the patches of the runs that this one continued, oldest first, unless they were applied before.
	Includes []Included `cbor:",omitempty"`
}

// Patch is a saved patch.
type Patch struct {
	Path string
	Text string
	Dir  string // the directory that it applies to
	Info Info
}

// WriteMetadata saves info beside the patch at path, and also dir unless it equals runDir.
func WriteMetadata(path string, info Info, dir, runDir string) error {
	encoded, err := effect.Marshal(info)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+infoSuffix, encoded, 0o600); err != nil || dir == runDir {
		return err
	}
	return os.WriteFile(path+dirSuffix, []byte(dir), 0o600)
}

// Read returns the patch at path, with its metadata. runDir is the working directory of its run.
func Read(path, runDir string) (Patch, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Patch{}, err
	}
	dir, dirErr := readOptionalFile(path + dirSuffix)
	encodedInfo, infoErr := readOptionalFile(path + infoSuffix)
	if err := errors.Join(dirErr, infoErr); err != nil {
		return Patch{}, err
	}
	patch := Patch{Path: path, Text: string(text), Dir: runDir}
	if dir != nil {
		patch.Dir = string(dir)
	}
	if len(encodedInfo) > 0 { // a killed process can leave the file empty
		err = effect.Unmarshal(encodedInfo, &patch.Info)
	}
	return patch, err
}

// readOptionalFile returns nil if path does not exist.
func readOptionalFile(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// ListUnapplied returns the paths of the run's non-empty, unapplied patches that are not in excludedPaths.
func ListUnapplied(s *store.Store, runID string, excludedPaths []string) (paths []string, err error) {
	listed, err := s.Patches(runID)
	for _, patch := range listed {
		if patch.Applied || slices.Contains(excludedPaths, patch.Path) {
			continue
		}
		if info, err := os.Stat(patch.Path); err == nil && info.Size() > 0 {
			paths = append(paths, patch.Path)
		}
	}
	return paths, err
}

// Apply applies patch, which belongs to the run runID, to the checkout of shadow. If the checkout already
// contains an earlier version of it, from a run that it continued or from an interrupted build of the
// same worktree, Apply applies only the changes since that version.
func Apply(ctx context.Context, s *store.Store, runID string, shadow *worktree.Shadow, patch Patch, options worktree.ApplyOptions) (worktree.ApplyResult, error) {
	options.UndoPath = NewUndoPath(patch.Path)
	if sources := findAppliedInclusion(ctx, s, shadow, patch); sources != "" {
		var increment strings.Builder
		if shadow.WriteDiff(ctx, &increment, sources, patch.Info.Sources) == nil {
			options.WholePatch = &patch.Text
			return shadow.Apply(ctx, increment.String(), options)
		}
	}
	result, err := shadow.Apply(ctx, patch.Text, options)
	if err != nil || result.Conflicts == nil || result.Reason != "" || patch.Info.Base == "" {
		return result, err
	}
	listed, err := s.Patches(runID)
	for _, candidate := range slices.Backward(listed) {
		if !candidate.Applied || candidate.Path == patch.Path {
			continue
		}
		earlier, err := Read(candidate.Path, "")
		if err != nil || earlier.Info.Base != patch.Info.Base || earlier.Info.TreeID != patch.Info.TreeID {
			continue
		}
		if isInCheckout, _ := shadow.ContainsPatch(ctx, earlier.Text); !isInCheckout {
			continue
		}
		var increment strings.Builder
		if shadow.WriteDiff(ctx, &increment, earlier.Info.Sources, patch.Info.Sources) == nil {
			options.WholePatch = &patch.Text
			return shadow.Apply(ctx, increment.String(), options)
		}
	}
	return result, err
}

// findAppliedInclusion returns the Sources of the newest patch that patch includes and that has been applied since, or "".
func findAppliedInclusion(ctx context.Context, s *store.Store, shadow *worktree.Shadow, patch Patch) string {
	for _, included := range slices.Backward(patch.Info.Includes) {
		earlier, err := Read(included.Path, "")
		if err != nil { // its run was pruned
			continue
		}
		if isApplied, _ := IsApplied(ctx, s, included.RunID, shadow, earlier); isApplied {
			return included.Sources
		}
	}
	return ""
}

// FormatBackupNotice returns the message for an apply that saved replaced files in backupDir.
func FormatBackupNotice(backupDir string) string {
	return "The replaced files are backed up in " + backupDir
}

// MarkAppliedIfInCheckout marks each patch of the run as applied if its checkout contains it, as after
// a manual "git apply". It reports whether all of the run's patches are now marked. Errors count as false.
func MarkAppliedIfInCheckout(ctx context.Context, s *store.Store, stateDir, runID string) bool {
	run, runErr := s.Run(runID)
	listed, listErr := s.Patches(runID)
	if runErr != nil || listErr != nil {
		return false
	}
	for _, patch := range listed {
		if patch.Applied {
			continue
		}
		if !isInCheckout(ctx, patch.Path, run.Dir, stateDir) {
			return false
		}
		if err := s.SavePatch(runID, store.Patch{Path: patch.Path, Applied: true}); err != nil {
			return false
		}
	}
	return true
}

func isInCheckout(ctx context.Context, patchPath, runDir, stateDir string) bool {
	patch, err := Read(patchPath, runDir)
	if err != nil {
		return false
	}
	checkout, err := worktree.Locate(ctx, patch.Dir)
	if err != nil {
		return false
	}
	hasPatch, err := worktree.NewShadow(checkout, stateDir, worktree.Limits{}).HasPatch(ctx, patch.Text)
	return err == nil && hasPatch
}

// ToEffectResult converts result to the type that scripts receive.
func ToEffectResult(result worktree.ApplyResult) *effect.ApplyResult {
	return &effect.ApplyResult{
		Done: result.Done, Files: result.Files, Conflicts: result.Conflicts, Outside: result.Outside,
		Discarded: result.Discarded, Reason: result.Reason, IsForceable: result.IsForceable, Backup: result.Backup,
	}
}
