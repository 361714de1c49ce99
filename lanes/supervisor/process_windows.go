package supervisor

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

func readProcessTable() (table []processInfo) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil
	}
	defer windows.CloseHandle(snapshot)
	row := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &row); err == nil; err = windows.Process32Next(snapshot, &row) {
		table = append(table, processInfo{pid: int(row.ProcessID), parent: int(row.ParentProcessID)})
	}
	return table
}

// getDepthEventName returns the name of an event that exists while pid is supervised.
func getDepthEventName(pid int) *uint16 {
	name, _ := windows.UTF16PtrFromString(fmt.Sprint(`Local\cli-bridge-guarded-`, pid))
	return name
}

// CountAncestorSupervisors returns the number of supervisors above this process. Unlike an environment variable, it works
// when a CLI clears the environment of its children.
func CountAncestorSupervisors() (depth int) {
	for _, pid := range append(listAncestors(readProcessTable(), os.Getpid()), os.Getpid()) {
		if depthEvent, err := windows.OpenEvent(windows.SYNCHRONIZE, false, getDepthEventName(pid)); err == nil {
			_ = windows.CloseHandle(depthEvent)
			depth++
		}
	}
	return depth
}

var getProcessMemoryInfo = windows.NewLazySystemDLL("kernel32.dll").NewProc("K32GetProcessMemoryInfo")

// MeasureTreeMemory returns the working set size, in bytes, of pid and its descendants.
func MeasureTreeMemory(pid int) (size int) {
	for _, member := range append((&descendantTracker{root: pid}).update(readProcessTable()), pid) {
		handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(member))
		if err != nil {
			continue
		}
		var counters struct {
			size, faults     uint32
			peak, workingSet uintptr
			_                [6]uintptr
		}
		_, _, _ = getProcessMemoryInfo.Call(uintptr(handle), uintptr(unsafe.Pointer(&counters)), unsafe.Sizeof(counters))
		_ = windows.CloseHandle(handle)
		size += int(counters.workingSet)
	}
	return size
}
