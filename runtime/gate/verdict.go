// Package gate decides whether the failure of a test command was caused by the patch or by the environment,
// and serializes test commands that conflict.
package gate

import (
	"path"
	"strings"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/sandbox"
)

// Attempt is one execution of a test command.
type Attempt struct {
	Command effect.CommandResult
	// CommandText is the command line that the script passed.
	CommandText string
	// IsBaseline is true if the command ran without any part of the patch.
	IsBaseline bool
	Denial     *sandbox.Denial
	// Excluded and UsesBuilderDependencies are as in [effect.Gate].
	Excluded                []string
	UsesBuilderDependencies bool
	// OmittedPaths lists the checkout's ignored paths that were not copied into the worktree.
	OmittedPaths []string
	// OmittedVariables maps each variable that a file of OmittedPaths defines to that file.
	OmittedVariables map[string]string
	IsSandboxed      bool

	// StaleOutputs are the checkout's build outputs of the sources that the patch changes.
	StaleOutputs      []string
	HasRebuiltOutputs bool
	// UsedStaleOutput is a stale output that the command read without rebuilding it, or "". See
	// [RunOnCurrentOutputs].
	UsedStaleOutput string
}

// HasPassed reports whether the command exited with code 0 before its timeout.
func (a Attempt) HasPassed() bool { return a.Command.Code == 0 && !a.Command.TimedOut }

// DecideVerdict returns the verdict on an attempt with patch. It calls runBaseline only if the
// output shows a fault that either the patch or the environment could have caused.
func DecideVerdict(attempt Attempt, patch string, runBaseline func() (Attempt, error)) (*effect.Gate, error) {
	gate := &effect.Gate{Status: effect.GatePassed, Command: attempt.Command, Excluded: attempt.Excluded, UsesBuilderDependencies: attempt.UsesBuilderDependencies}
	if attempt.UsedStaleOutput != "" {
		gate.Status, gate.Reason = effect.GateError, describeStaleOutput(attempt.UsedStaleOutput)
	}
	if attempt.HasPassed() || gate.Status == effect.GateError {
		return gate, nil
	}
	gate.Status, gate.LeftOut = effect.GateFailed, attempt.OmittedPaths
	detected := findFault(attempt)
	if detected == nil {
		return gate, nil
	}
	if !attempt.IsBaseline {
		baseline, err := runBaseline()
		if err != nil {
			return nil, err
		}
		baseline.IsBaseline = true
		if gate.Baseline, err = DecideVerdict(baseline, "", nil); err != nil {
			return gate, err
		}
		if isCausedByPatch(*detected, baseline, patch) {
			return gate, nil
		}
	}
	gate.Status, gate.Reason = effect.GateError, detected.reason
	return gate, nil
}

// isCausedByPatch reports whether patch caused the failure despite the fault detected, given the attempt
// baseline without the patch.
func isCausedByPatch(detected fault, baseline Attempt, patch string) bool {
	switch detected.kind {
	case faultTimeout:
		return !baseline.Command.TimedOut
	case faultDenied: // if the baseline passes despite the same denial, the denial is not the cause
		return baseline.HasPassed() && baseline.Denial != nil && *baseline.Denial == detected.denial
	}
	if baseline.HasPassed() {
		return true
	}
	before := findFault(baseline)
	isNew := before == nil || before.kind != detected.kind || before.subject != detected.subject
	return isNew && detected.subject != "" && strings.Contains(patch, path.Base(detected.subject))
}
