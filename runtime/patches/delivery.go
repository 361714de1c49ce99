package patches

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"cli-bridge/runtime/job"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/workspace"
)

// Delivery is a run's patch that is about to be printed for another program.
type Delivery struct {
	// Patch is complete, even if the script received an abridged one.
	Patch Patch

	workspace    *workspace.Workspace
	store        *store.Store
	runID        string
	isApplicable bool
}

// IsPatchReport reports whether the text of report is a real run's patch, for another program to read.
func IsPatchReport(report job.Report) bool {
	return report.Raw && !report.Mock && report.RunID != "" && strings.HasPrefix(report.Text, "diff --git ")
}

// FindDelivery returns the saved patch that equals the text of report, or nil if there is none.
func FindDelivery(w *workspace.Workspace, s *store.Store, report job.Report) (*Delivery, error) {
	run, err := s.Run(report.RunID)
	if err != nil {
		return nil, err
	}
	listed, err := s.Patches(run.ID)
	for _, candidate := range listed {
		if text, _, _ := w.ReadPatchForScript(candidate.Path); text == report.Text {
			patch, err := Read(candidate.Path, run.Dir)
			return &Delivery{Patch: patch, workspace: w, store: s, runID: run.ID}, err
		}
	}
	return nil, err
}

// Check returns an error if the patch must not be printed. If isPipe is true, it assumes that the reader
// is "git apply" in this process's directory. Otherwise it refuses only a patch that discards uncommitted work.
func (d *Delivery) Check(ctx context.Context, isPipe bool) error {
	if _, err := os.Stat(d.Patch.Dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	shadow, err := d.workspace.OpenShadow(ctx, d.Patch.Dir)
	if err != nil {
		return err
	}
	workDir, err := filepath.Abs(".")
	if err != nil {
		return err
	}
	result, err := shadow.CheckForGitApply(ctx, d.Patch.Text, d.Patch.Info.Provenance, workDir)
	d.isApplicable = result.Done
	if err != nil || result.Reason == "" || !isPipe && result.Discarded == nil {
		return err
	}
	advisor := Advisor{Store: d.store, RunID: d.runID, Patch: d.Patch, Shadow: shadow}
	advice := "To apply the whole patch: " + advisor.formatApplyCommand(false, nil)
	if result.IsForceable || result.Conflicts != nil {
		advice = advisor.FormatAdvice(ctx, result)
	}
	return fmt.Errorf("the patch was not written to the pipe or file, because applying it is unsafe: %s\n%s", result.Reason, advice)
}

// MarkDelivered allows the patch to be pruned with its run, unless Check found that "git apply" would fail.
func (d *Delivery) MarkDelivered() error {
	if !d.isApplicable {
		return nil
	}
	return MarkApplied(d.store, d.runID, d.Patch)
}
