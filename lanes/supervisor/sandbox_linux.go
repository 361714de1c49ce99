package supervisor

import (
	"errors"
	"path/filepath"
	"sync"

	landlock "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const (
	readAccess      = landlock.AccessFSReadFile
	fileWriteAccess = landlock.AccessFSWriteFile | landlock.AccessFSTruncate
	writeAccess     = fileWriteAccess | landlock.AccessFSRemoveDir | landlock.AccessFSRemoveFile | landlock.AccessFSRefer |
		landlock.AccessFSMakeChar | landlock.AccessFSMakeDir | landlock.AccessFSMakeReg | landlock.AccessFSMakeSock |
		landlock.AccessFSMakeFifo | landlock.AccessFSMakeBlock | landlock.AccessFSMakeSym
)

// Before version 3 (Linux 6.2), Landlock cannot stop truncation.
var hasLandlock = sync.OnceValue(func() bool {
	version, err := landlock.LandlockGetABIVersion()
	return err == nil && version >= 3
})

// IsSandboxSupported reports whether a SandboxPolicy can be enforced on this machine.
func IsSandboxSupported() bool { return hasLandlock() }

// apply restricts the calling thread and its future children with Landlock.
func (p SandboxPolicy) apply() error {
	if !p.IsEnforced() {
		return nil
	}
	handled := uint64(writeAccess)
	var readable []string
	if len(p.Unreadable) > 0 {
		handled, readable = handled|readAccess, p.listReadablePaths()
	}
	ruleset, err := landlock.LandlockCreateRuleset(&landlock.RulesetAttr{HandledAccessFS: handled}, 0)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	for _, path := range p.listWritablePaths() {
		grantAccess(ruleset, path, writeAccess)
	}
	for _, path := range readable {
		grantAccess(ruleset, path, readAccess)
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	return landlock.LandlockRestrictSelf(ruleset, 0)
}

// grantAccess allows access at and below path, but never through a symlink, which
// could lead into a protected directory. Where it fails, path stays denied.
func grantAccess(ruleset int, path string, access uint64) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		return
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= readAccess | fileWriteAccess
	}
	_ = landlock.LandlockAddPathBeneathRule(ruleset, &landlock.PathBeneathAttr{AllowedAccess: access, ParentFd: fd}, 0)
}

// canUserWrite reports whether file modes allow changing path, or creating it.
func canUserWrite(path string) bool {
	err := unix.Access(path, unix.W_OK)
	if errors.Is(err, unix.ENOENT) && path != filepath.Dir(path) {
		return canUserWrite(filepath.Dir(path))
	}
	return err == nil
}
