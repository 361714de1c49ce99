// Package textfile reads and edits user-written text files, such as scripts and settings, and writes
// files atomically.
package textfile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// TooLargeError reports that the file at Path exceeds Limit bytes.
type TooLargeError struct {
	Path    string
	Limit   int
	Setting string // the setting that raises Limit
}

func (e TooLargeError) Error() string {
	return fmt.Sprintf("%s is larger than %d bytes; reduce its size, or raise the setting %s", e.Path, e.Limit, e.Setting)
}

// Decode reads r as UTF-8, or as UTF-16 if it starts with that byte-order mark. It removes the mark.
func Decode(r io.Reader) (string, error) {
	data, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	return string(data), err
}

// Read decodes the file at path. If the text exceeds limit bytes, it returns a TooLargeError that
// names setting.
func Read(path string, limit int, setting string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := Decode(io.LimitReader(file, 2*int64(limit)+8))
	if len(text) > limit {
		return "", TooLargeError{path, limit, setting}
	}
	return text, err
}

// ResolvePath resolves the user-supplied rawPath: a leading ~ is the home directory, and a relative path is
// joined to base.
func ResolvePath(base, rawPath string) string {
	if home, err := os.UserHomeDir(); err == nil && (rawPath == "~" || strings.HasPrefix(filepath.ToSlash(rawPath), "~/")) {
		return filepath.Join(home, rawPath[1:])
	}
	if filepath.IsAbs(rawPath) {
		return filepath.Clean(rawPath)
	}
	return filepath.Join(base, rawPath)
}
