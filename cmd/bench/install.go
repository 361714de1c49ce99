package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// install installs the CLIs and the peers in dir, builds this checkout's cli-bridge, and adds them all
// to PATH.
func install(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if _, err := os.Stat(".ci/lanes"); err != nil {
		return fmt.Errorf("run bench from the root of the repository: %w", err)
	}
	toolDirs, err := runCommand(".ci/lanes", "peers", dir)
	if err != nil {
		return err
	}
	binDir := filepath.Join(dir, "bin")
	if _, err := runCommand("go", "build", "-o", binDir+"/", "./cmd/cli-bridge"); err != nil {
		return err
	}
	return os.Setenv("PATH", strings.Join([]string{binDir, toolDirs, os.Getenv("PATH")}, string(os.PathListSeparator)))
}

func runCommand(program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}
