package command

import (
	"os/exec"
	"path/filepath"
)

// findShell returns the sh of Git for Windows, so that a command line has the same meaning
// on every system. The sh in its bin directory also adds the Unix tools to PATH.
func findShell() string {
	git, _ := exec.LookPath("git")
	for _, relative := range []string{`..\..\bin\sh.exe`, `..\..\..\bin\sh.exe`} {
		if path, err := exec.LookPath(filepath.Join(git, relative)); err == nil && git != "" {
			return path
		}
	}
	return "sh"
}
