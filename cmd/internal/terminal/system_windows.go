package terminal

import (
	"io"
	"os"
)

// Lanes are defined in terms of HOME, which Windows does not set.
func init() {
	if home, err := os.UserHomeDir(); err == nil && os.Getenv("HOME") == "" {
		os.Setenv("HOME", home)
	}
}

// openTerminal reads from the console and writes to stderr. The caller must check that stderr is the console.
func openTerminal() (io.ReadWriteCloser, error) {
	keyboard, err := os.OpenFile("CONIN$", os.O_RDWR, 0)
	return struct {
		io.ReadCloser
		io.Writer
	}{keyboard, os.Stderr}, err
}
