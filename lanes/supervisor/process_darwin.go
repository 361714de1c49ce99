package supervisor

import (
	"bytes"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// macOS has no subreapers, so the supervisor polls the process table. It misses only a process that
// leaves both its group and its parent between two polls.

const pollInterval = 200 * time.Millisecond

var descendants struct {
	mu      sync.Mutex
	tracker descendantTracker
}

func getExecutablePath() string {
	path, _ := os.Executable() // starting "" fails with an error
	return path
}

func newProgramAttr() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func (SandboxPolicy) apply() error { return nil }

func adoptOrphans() error {
	go func() {
		for range time.Tick(pollInterval) {
			listChildren()
		}
	}()
	return nil
}

// listChildren returns the pids of all live tracked descendants.
func listChildren() []int {
	descendants.mu.Lock()
	defer descendants.mu.Unlock()
	descendants.tracker.root = os.Getpid()
	return descendants.tracker.update(readProcessTable())
}

// killOrphans terminates the remaining descendants of the program that led group. They are not
// children of this process, so it polls instead of waiting.
func killOrphans(group int) {
	descendants.mu.Lock()
	if descendants.tracker.startTimes == nil {
		descendants.tracker.startTimes = map[int]int64{}
	}
	descendants.tracker.startTimes[group] = 0 // the leader may have started and exited between two polls
	descendants.mu.Unlock()

	signal := syscall.SIGTERM
	for started := time.Now(); time.Since(started) < 2*gracePeriod; time.Sleep(10 * time.Millisecond) {
		orphans := listChildren()
		if len(orphans) == 0 {
			return
		}
		if time.Since(started) > gracePeriod {
			signal = syscall.SIGKILL
		}
		for _, pid := range orphans {
			_ = syscall.Kill(pid, signal)
		}
		signal = 0 // send SIGTERM only once
	}
}

func readProcessTable() (table []processInfo) {
	const zombie = 5
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // on failure, the process group is still killed
	for _, row := range rows {
		if row.Proc.P_stat != zombie {
			table = append(table, processInfo{int(row.Proc.P_pid), int(row.Eproc.Ppid), int(row.Eproc.Pgid), row.Proc.P_starttime.Nano()})
		}
	}
	return table
}

// CountAncestorSupervisors returns the number of supervisors among this process's ancestors. Unlike an environment
// variable, it works when a CLI clears the environment of its children.
func CountAncestorSupervisors() (depth int) {
	for _, pid := range listAncestors(readProcessTable(), os.Getpid()) {
		args, _ := unix.SysctlRaw("kern.procargs2", pid)
		if bytes.Contains(args, []byte("\x00cli-bridge\x00"+Argument+"\x00")) {
			depth++
		}
	}
	return depth
}

// MeasureTreeMemory returns the resident bytes of pid and its descendants. It runs ps, as the system call
// needs cgo.
func MeasureTreeMemory(pid int) (size int) {
	args := []string{"-o", "rss="}
	for _, member := range append((&descendantTracker{root: pid}).update(readProcessTable()), pid) {
		args = append(args, "-p", strconv.Itoa(member))
	}
	sizes, _ := exec.Command("/bin/ps", args...).Output()
	for field := range strings.FieldsSeq(string(sizes)) {
		kilobytes, _ := strconv.Atoi(field)
		size += kilobytes << 10
	}
	return size
}
