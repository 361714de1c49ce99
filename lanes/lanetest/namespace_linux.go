package lanetest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// setUpVariable marks a child whose namespace is new, with loopback down.
	setUpVariable = "LANETEST_SET_UP_NAMESPACE"
	// setUpFailed is an exit status that package testing does not use.
	setUpFailed = 77
)

func init() {
	if os.Getenv(setUpVariable) != "" {
		fmt.Fprintln(os.Stderr, "lanetest: set up the namespace:", setUpAndRestart())
		os.Exit(setUpFailed)
	}
}

// RunIsolated runs a copy of this program in a network namespace that has only loopback.
func RunIsolated(child *exec.Cmd) error {
	child.Env = append(child.Environ(), setUpVariable+"=1", isolatedVariable+"=1")
	attr := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		// The user keeps their own id: CLIs and file modes treat root differently.
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	}
	child.SysProcAttr = attr
	err := runAttached(child)
	if child.Process == nil || child.ProcessState.ExitCode() == setUpFailed {
		return fmt.Errorf("%w: %w", errNoNamespace, err)
	}
	return err
}

// setUpAndRestart brings loopback up and drops the capability that this required,
// since codex's sandbox refuses to start with one. Capabilities belong to
// threads, so only an exec removes it from the whole process. It returns on failure.
func setUpAndRestart() error {
	if err := bringLoopbackUp(); err != nil {
		return err
	}
	binary, err := os.Executable()
	err = errors.Join(err, os.Unsetenv(setUpVariable), unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0))
	if err != nil {
		return err
	}
	return syscall.Exec(binary, os.Args, os.Environ())
}

func bringLoopbackUp() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback)
}

// runAttached runs cmd so that it ends even if this process dies without its
// clean-ups, as it does when a test times out.
func runAttached(cmd *exec.Cmd) error {
	// The signal follows the death of the starting thread, not of the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGTERM
	return cmd.Run()
}
