//go:build !linux

package lanetest

import (
	"fmt"
	"os/exec"
	"runtime"
)

// RunIsolated needs the namespaces of Linux.
func RunIsolated(*exec.Cmd) error {
	return fmt.Errorf("%w on %s", errNoNamespace, runtime.GOOS)
}

func runAttached(cmd *exec.Cmd) error { return cmd.Run() }
