package effect

import (
	"cmp"
	"time"
)

// TreeVerify runs a test command on a worktree's patch. It sets Result.Gate.
type TreeVerify struct {
	CommandLine
	Tree     TreeID   `cbor:",omitempty"`
	TimeoutS float64  `cbor:",omitempty"`
	Env      []string `cbor:",omitempty"` // additional variables, each NAME=value
	// Restore lists paths, relative to the root, whose changes are omitted from the test. "." means all.
	Restore []string `cbor:",omitempty"`
}

// Timeout returns how long the command may run, which is an hour by default.
func (v TreeVerify) Timeout() time.Duration {
	return cmp.Or(time.Duration(v.TimeoutS*float64(time.Second)), time.Hour)
}

// GateStatus is the verdict of a TreeVerify.
type GateStatus string

// The verdicts.
const (
	GatePassed GateStatus = "passed"
	GateFailed GateStatus = "failed"
	GateError  GateStatus = "error" // the patch is not at fault
)

// Gate is the result of a TreeVerify.
type Gate struct {
	Status  GateStatus    `cbor:",omitempty"`
	Command CommandResult `cbor:",omitempty"`
	// Reason is the cause and the fix of a GateError.
	Reason string `cbor:",omitempty"`
	// Baseline is the result without the patch, if Status depended on it.
	Baseline *Gate `cbor:",omitempty"`
	// Excluded are ignored files that were changed in the worktree, and so not tested.
	Excluded []string `cbor:",omitempty"`
	// LeftOut lists the checkout's ignored paths that were missing from the test directory. It is set only if the
	// command did not pass.
	LeftOut []string `cbor:",omitempty"`
	// UsesBuilderDependencies is set if the patch changes a manifest or a lock file.
	UsesBuilderDependencies bool `cbor:",omitempty"`
}
