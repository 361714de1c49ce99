//go:build unix

package supervisor

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
)

// supervisor is the owner's handle to a supervisor process.
type supervisor struct {
	socket  *socket
	process *exec.Cmd
}

func startSupervisor() (*supervisor, error) {
	syscall.ForkLock.RLock() // so that no other child inherits the pair
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	childEnd := os.NewFile(uintptr(fds[1]), "supervisor")
	defer childEnd.Close()
	parentEnd, err := openSocket(os.NewFile(uintptr(fds[0]), "supervisor"))
	if err != nil {
		return nil, err
	}
	process := NewSelfCommand(Argument)
	process.Stdin = childEnd
	if err := process.Start(); err != nil {
		parentEnd.conn.Close()
		return nil, err
	}
	return &supervisor{socket: parentEnd, process: process}, nil
}

// NewSelfCommand returns a command that runs this executable with argument in a new session, so that a
// signal to the caller's process group cannot kill it before it has cleaned up.
func NewSelfCommand(argument string) *exec.Cmd {
	return &exec.Cmd{
		Path:        getExecutablePath(),
		Args:        []string{"cli-bridge", argument},
		Dir:         "/",
		Env:         append(os.Environ(), "GOMAXPROCS=2"),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
}

func (s *supervisor) send(cmd Command, files []*os.File) error { return s.socket.send(cmd, files) }

// wait returns once the program and all its descendants have exited.
func (s *supervisor) wait() (status exitStatus, err error) {
	err = s.socket.decoder.Decode(&status)
	return status, err
}

// interrupt makes the supervisor kill its program, by the same EOF that the owner's exit would cause.
func (s *supervisor) interrupt() { _ = s.socket.conn.CloseWrite() }

func (s *supervisor) Close() {
	s.socket.conn.Close()
	_ = s.process.Wait() // wait has already returned the relevant status
}

// socket sends three file descriptors and a Command to the supervisor, and an exitStatus back.
type socket struct {
	conn    *net.UnixConn
	encoder *gob.Encoder
	decoder *gob.Decoder
}

func openSocket(file *os.File) (*socket, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return &socket{conn.(*net.UnixConn), gob.NewEncoder(conn), gob.NewDecoder(bufio.NewReader(conn))}, nil
}

func (s *socket) send(cmd Command, files []*os.File) error {
	fds := make([]int, len(files))
	for i, file := range files {
		fds[i] = int(file.Fd()) // Fd also sets blocking mode, which programs expect
	}
	if _, _, err := s.conn.WriteMsgUnix([]byte{0}, syscall.UnixRights(fds...), nil); err != nil {
		return err
	}
	return s.encoder.Encode(cmd)
}

func (s *socket) receive() (cmd Command, fds []int, err error) {
	control := make([]byte, syscall.CmsgSpace(3*4))
	_, size, _, _, err := s.conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return cmd, nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:size])
	if len(messages) != 1 {
		return cmd, nil, errors.Join(io.EOF, err)
	}
	fds, err = syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return cmd, nil, err
	}
	err = s.decoder.Decode(&cmd)
	return cmd, fds, err
}
