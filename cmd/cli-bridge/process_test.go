package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// measurePeakMemoryKB returns the sum of the peak memory of pid and its children, or 0
// without /proc. The file-backed pages of their common executable count once.
func measurePeakMemoryKB(pid int) int {
	var private, shared int
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		status, _ := os.ReadFile("/proc/" + entry.Name() + "/status")
		readKB := func(field string) (n int) {
			_, after, _ := strings.Cut(string(status), field)
			_, _ = fmt.Sscan(after, &n) // a zombie has no such field
			return n
		}
		if strings.Contains(string(status), fmt.Sprintf("Pid:\t%d\n", pid)) { // also matches PPid
			private += readKB("VmHWM:") - readKB("RssFile:")
			shared = max(shared, readKB("RssFile:"))
		}
	}
	return private + shared
}

// waitForProcessExit returns an error unless the process with the decimal ID pidText exits within timeout.
func waitForProcessExit(pidText string, timeout time.Duration) error {
	pid, err := strconv.Atoi(strings.TrimSpace(pidText))
	if err != nil {
		return err
	}
	return waitUntil(timeout, fmt.Sprintf("process %d has ended", pid), func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		process, err := os.FindProcess(pid)
		if err != nil {
			return true
		}
		defer func() { _ = process.Release() }()
		return process.Signal(syscall.Signal(0)) != nil || strings.Contains(string(stat), ") Z ") // a zombie has exited too
	})
}
