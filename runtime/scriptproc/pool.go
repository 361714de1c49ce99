package scriptproc

import "cli-bridge/lanes/idlepool"

// Pool keeps idle script processes for reuse. Its zero value is an empty pool.
type Pool struct{ idle idlepool.Pool[*Process] }

// Acquire returns an idle process that has the memory limit in limits, or starts a new one.
func (p *Pool) Acquire(limits Limits) (*Process, error) {
	for process, ok := p.idle.Get(); ok; process, ok = p.idle.Get() {
		if process.isAlive() && process.memoryMB == limits.MemoryMB { // a process cannot raise its own limit
			return process, nil
		}
		process.Close()
	}
	return Start()
}

// Release returns process to the pool if it is reusable, and otherwise kills it.
func (p *Pool) Release(process *Process) {
	if process.isReusable {
		p.idle.Put(process)
	} else {
		process.Close()
	}
}

// Close kills the idle processes.
func (p *Pool) Close() { p.idle.Close() }
