package textfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ByteOrderMark is the byte-order mark, encoded as UTF-8.
const ByteOrderMark = "\ufeff"

// ReadRaw returns the undecoded content of the regular file at path, or "" if it does not exist.
func ReadRaw(path string) (string, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err == nil && !info.Mode().IsRegular() {
		return "", errors.New("the path is not a regular file")
	}
	data, err := os.ReadFile(path)
	return string(data), err
}

// Edit applies change to the file content raw. change receives UTF-8 without a byte-order mark and
// with LF line endings. Edit restores the mark and CRLF endings if raw had them.
func Edit(raw string, change func(text string) (string, error)) (string, error) {
	text, err := Decode(strings.NewReader(raw))
	if err != nil {
		return "", err
	}
	hasBOM := text != raw
	hasCRLF := strings.Contains(text, "\n") && strings.Count(text, "\r\n") == strings.Count(text, "\n")
	if hasCRLF {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	text, err = change(text)
	if hasCRLF {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if hasBOM {
		text = ByteOrderMark + text
	}
	return text, err
}

// ErrReadOnly is wrapped by the error of Replace for a file without owner write permission.
var ErrReadOnly = errors.New("the file is read-only")

// Replace atomically writes text to the file at path, provided that its content still equals old.
// It follows symlinks, preserves the file mode, and creates a missing file with mode 0600.
func Replace(path, old, text string) error {
	target, mode, err := resolveWriteTarget(path)
	if err != nil {
		return err
	}
	return writeAtomic(target, []byte(text), mode, func() error {
		if current, err := ReadRaw(target); err != nil || current != old {
			return fmt.Errorf("cannot write %s: another program modified the file during the edit; retry", target)
		}
		return nil
	})
}

// resolveWriteTarget returns the file that a write to path must replace, and its mode.
func resolveWriteTarget(path string) (target string, mode fs.FileMode, err error) {
	if _, err := os.Lstat(path); err != nil {
		return path, privateMode, nil //nolint:nilerr // the write creates the file, or reports the error
	}
	target, err = filepath.EvalSymlinks(path)
	if err != nil {
		return "", 0, fmt.Errorf("cannot write %s: broken symbolic link: %w", path, err)
	}
	info, err := os.Stat(target)
	if err != nil {
		return "", 0, err
	}
	if info.Mode()&0o200 == 0 {
		return "", 0, fmt.Errorf("cannot write %s: %w", target, ErrReadOnly)
	}
	return target, info.Mode().Perm(), nil
}

// privateMode is the mode of a new file, and the one that os.CreateTemp uses.
const privateMode fs.FileMode = 0o600

// WriteAtomic creates or replaces the file at path with mode 0600, and creates missing parent
// directories. The data is synced before it becomes visible, so a crash leaves no partial file at path.
func WriteAtomic(path string, data []byte) error {
	return writeAtomic(path, data, privateMode, func() error { return nil })
}

// writeAtomic writes data to a temporary file, and renames that to path if checkBeforeRename succeeds.
func writeAtomic(path string, data []byte, mode fs.FileMode, checkBeforeRename func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	tempFile, err := os.CreateTemp(filepath.Dir(path), ".cli-bridge-*")
	if err != nil {
		return err
	}
	defer os.Remove(tempFile.Name())
	_, err = tempFile.Write(data)
	if mode != privateMode { // some file systems reject chmod
		err = errors.Join(err, tempFile.Chmod(mode))
	}
	if err := errors.Join(err, tempFile.Sync(), tempFile.Close()); err != nil {
		return err
	}
	if err := checkBeforeRename(); err != nil {
		return err
	}
	return os.Rename(tempFile.Name(), path)
}
