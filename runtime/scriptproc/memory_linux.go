package scriptproc

import (
	"fmt"
	"os"
	"syscall"
)

// limitMemory lets the process map limit more bytes of data than it has mapped now. RLIMIT_AS is
// unsuitable, because Starlark reserves 4 GB that it never uses.
func limitMemory(limit int64) error {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var ignored, dataPages uint64
	if _, err := fmt.Sscan(string(statm), &ignored, &ignored, &ignored, &ignored, &ignored, &dataPages); err != nil {
		return err
	}
	var data syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &data); err != nil {
		return err
	}
	data.Cur = min(data.Cur, dataPages*uint64(os.Getpagesize())+uint64(limit))
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &data)
}
