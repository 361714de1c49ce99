//go:build linux || darwin

package patchapply

import (
	"errors"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// renameNoReplace renames from to to, within root. It fails with fs.ErrExist if to exists.
func renameNoReplace(root *os.Root, from, to string) error {
	source, err := root.Open(path.Dir(from))
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := root.Open(path.Dir(to))
	if err != nil {
		return err
	}
	defer target.Close()
	err = renameAtNoReplace(int(source.Fd()), path.Base(from), int(target.Fd()), path.Base(to))
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOTSUP) { // for example on NFS; link also fails if to exists
		if err := root.Link(from, to); err != nil {
			return err
		}
		return root.Remove(from)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}
