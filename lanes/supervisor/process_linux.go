package supervisor

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// getExecutablePath returns a path that stays valid after an upgrade replaces the executable.
func getExecutablePath() string { return "/proc/self/exe" }

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// killOrphans does nothing on Linux, where the supervisor adopts every orphan.
func killOrphans(int) {}

// newProgramAttr detaches the program from the terminal, so that it cannot prompt, and sends it
// SIGTERM if the supervisor is killed.
func newProgramAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}

func listChildren() []int { return readChildrenByParent()[os.Getpid()] }

func readChildrenByParent() map[int][]int {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if parent := readParentPID(pid); parent != 0 {
				children[parent] = append(children[parent], pid)
			}
		}
	}
	return children
}

// MeasureTreeMemory returns the proportional set size, in bytes, of pid and its descendants: a shared page is
// divided among its processes. Unreadable processes count as 0.
func MeasureTreeMemory(pid int) (size int) {
	children := readChildrenByParent()
	for queue := []int{pid}; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		summary, _ := os.ReadFile("/proc/" + strconv.Itoa(queue[0]) + "/smaps_rollup")
		if _, rest, found := bytes.Cut(summary, []byte("\nPss:")); found {
			kilobytes, _ := strconv.Atoi(string(bytes.Fields(rest)[0]))
			size += kilobytes << 10
		}
	}
	return size
}

// readParentPID returns the parent of pid, or 0 if pid has exited.
func readParentPID(pid int) int {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The command name, which precedes the state, may contain spaces and parentheses.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	return parent
}

// CountAncestorSupervisors returns the number of supervisors among this process's ancestors. Unlike an environment
// variable, it works when a CLI clears the environment of its children.
func CountAncestorSupervisors() (depth int) {
	for pid := os.Getppid(); pid > 1; pid = readParentPID(pid) {
		cmdline, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
		if string(cmdline) == "cli-bridge\x00"+Argument+"\x00" {
			depth++
		}
	}
	return depth
}
