package supervisor

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// supervisor is a job object that contains a program and its descendants. Windows kills them when the
// job's last handle closes, so no second process is needed.
type supervisor struct {
	job        windows.Handle
	process    *exec.Cmd
	startErr   error
	depthEvent windows.Handle // for Depth
	scratch    string

	interrupted atomic.Bool
}

// Serve is the main function of a supervisor process, which Windows does not use.
func Serve() error { return errors.ErrUnsupported }

// NewSelfCommand returns a command that runs this executable with argument, detached from the console
// so that Ctrl-C cannot kill it before it has cleaned up.
func NewSelfCommand(argument string) *exec.Cmd {
	path, _ := os.Executable() // starting "" fails with an error
	return &exec.Cmd{
		Path:        path,
		Args:        []string{"cli-bridge", argument},
		Dir:         filepath.Dir(path),
		Env:         append(os.Environ(), "GOMAXPROCS=2"),
		SysProcAttr: &syscall.SysProcAttr{CreationFlags: detachedConsoleFlags},
	}
}

const detachedConsoleFlags = windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW

func startSupervisor() (*supervisor, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return nil, errors.Join(err, windows.CloseHandle(job))
	}
	return &supervisor{job: job}, nil
}

// send starts the program. A failure to start is reported by wait.
func (s *supervisor) send(cmd Command, files []*os.File) error {
	s.scratch = cmd.ScratchDir
	if err := s.start(cmd, files); err != nil {
		s.process = &exec.Cmd{Process: &os.Process{}}
		s.startErr = fmt.Errorf("cannot start %s: %w", cmd.Path, err)
	}
	return nil
}

var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// start keeps the program suspended until it is in the job, so that no descendant escapes the job.
func (s *supervisor) start(cmd Command, files []*os.File) error {
	cmd, err := bypassBatchFile(cmd)
	if err != nil {
		return err
	}
	s.process = &exec.Cmd{
		Path: cmd.Path, Args: cmd.Args, Dir: cmd.Dir, Env: cmd.Env, Stdin: files[0], Stdout: files[1], Stderr: files[2],
		SysProcAttr: &syscall.SysProcAttr{CreationFlags: detachedConsoleFlags | windows.CREATE_SUSPENDED},
	}
	if err := s.process.Start(); err != nil {
		return err
	}
	var setupErr error
	err = s.process.Process.WithHandle(func(handle uintptr) {
		setupErr = windows.AssignProcessToJobObject(s.job, windows.Handle(handle))
		if setupErr != nil {
			return
		}
		s.depthEvent, _ = windows.CreateEvent(nil, 0, 0, getDepthEventName(s.process.Process.Pid)) // on failure, the environment variable still limits the depth
		if status, _, _ := resumeProcess.Call(handle); status != 0 {
			setupErr = windows.NTStatus(status)
		}
	})
	err = errors.Join(err, setupErr)
	if err != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
	}
	return err
}

// wait returns once the program and all its descendants have exited.
func (s *supervisor) wait() (exitStatus, error) {
	if s.startErr != nil {
		return exitStatus{Error: s.startErr.Error()}, nil
	}
	_ = s.process.Wait() // only the exit code is needed
	s.terminate()
	// Windows terminates processes asynchronously, and their files stay locked until then.
	for deadline := time.Now().Add(5 * time.Second); s.countActiveProcesses() > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	_ = windows.CloseHandle(s.depthEvent)
	return exitStatus{Code: s.process.ProcessState.ExitCode()}, nil
}

func (s *supervisor) countActiveProcesses() uint32 {
	var accounting struct {
		times                               [4]int64
		faults, total, active, endedByLimit uint32
	}
	_ = windows.QueryInformationJobObject(s.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounting)), uint32(unsafe.Sizeof(accounting)), nil)
	return accounting.active
}

// interrupt kills the program immediately: Windows has no signal that would let it clean up.
func (s *supervisor) interrupt() {
	s.interrupted.Store(true)
	s.terminate()
}

func (s *supervisor) terminate() { _ = windows.TerminateJobObject(s.job, 1) }

func (s *supervisor) Close() {
	_ = windows.CloseHandle(s.job)
	if s.interrupted.Load() {
		_ = os.RemoveAll(s.scratch)
	}
}
