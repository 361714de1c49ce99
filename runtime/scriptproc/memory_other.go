//go:build !linux

package scriptproc

import (
	"fmt"
	"os"
	"runtime/metrics"
	"time"
)

// limitMemory polls the heap size and exits when it exceeds limit, because the operating system
// enforces no limit. A script can exceed limit between two polls.
func limitMemory(limit int64) error {
	go func() {
		heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		for range time.Tick(20 * time.Millisecond) {
			metrics.Read(heap)
			if heap[0].Value.Uint64() > uint64(limit) {
				fmt.Fprintln(os.Stderr, "out of memory")
				os.Exit(2)
			}
		}
	}()
	return nil
}
