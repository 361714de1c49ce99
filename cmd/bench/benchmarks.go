package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	concurrentCallCount = 64
	opencodeCallCount   = 8
	// idleDelay is the time after its last call at which a server counts as idle.
	idleDelay = 6 * time.Second
)

// benchmark produces one table of the report.
type benchmark struct {
	title   string
	run     func(*benchEnv) []result
	targets []target
}

func listBenchmarks() []benchmark {
	all := []benchmark{
		{"Server start to the tool list", benchStartup, []target{{metric: milliseconds, comparedRole: rolePeer, minRatio: 10}}},
		{"Idle memory, before any call", benchIdleMemory(false), []target{{metric: megabytes, comparedRole: rolePeer, minRatio: 3}}},
		{"Idle memory, after a call on a stub", benchIdleMemory(true), []target{{metric: megabytes, comparedRole: rolePeer, minRatio: 3}}},
		{"One call on a stub", benchSingleCall, []target{{metric: milliseconds, comparedRole: rolePeer, minRatio: 0.2, subtractBaseline: true}}},
		{fmt.Sprintf("%d calls of 1 s at once, on a stub", concurrentCallCount), benchConcurrentCalls, []target{{metric: milliseconds, comparedRole: rolePeer, minRatio: 1}}},
	}
	for _, lane := range realLanes {
		all = append(all, benchmark{"A repeated ask of " + lane.key, benchRepeatedAsk(lane), []target{{metric: milliseconds, comparedRole: roleBaseline, minRatio: lane.targetSpeedup}}})
	}
	return append(all, benchmark{fmt.Sprintf("%d opencode asks at once", opencodeCallCount), benchConcurrentOpencode,
		[]target{{metric: milliseconds, comparedRole: roleBaseline, minRatio: 5}, {metric: megabytes, comparedRole: roleBaseline, minRatio: 3}}})
}

// newPerSampleSubjects returns a subject for each bridge that starts a new server for every sample.
// measure receives the server and its startup time.
func (e *benchEnv) newPerSampleSubjects(bridges []bridge, measure func(*client, sample) (sample, error)) (subjects []subject) {
	for _, b := range bridges {
		e.Link(b.command[0])
		subjects = append(subjects, subject{b.name, b.role, func() (sample, error) {
			var c *client
			startup, err := measureTime(func() (err error) {
				c, err = e.connect(b)
				return err
			})
			if err != nil {
				return sample{}, err
			}
			defer c.close()
			return measure(c, startup)
		}})
	}
	return subjects
}

// newPersistentSubjects returns a subject for each bridge that uses one server for all samples.
func (e *benchEnv) newPersistentSubjects(bridges []bridge, measure func(*client) (sample, error)) (subjects []subject) {
	for _, b := range bridges {
		e.Link(b.command[0])
		c, err := e.connect(b)
		if err == nil {
			e.Cleanup(c.close)
		}
		subjects = append(subjects, subject{b.name, b.role, func() (sample, error) {
			if err != nil {
				return sample{}, err
			}
			return measure(c)
		}})
	}
	return subjects
}

func benchStartup(e *benchEnv) []result {
	e.addStub("")
	return e.runInterleaved(1, e.newPerSampleSubjects(listBridges(), func(_ *client, startup sample) (sample, error) { return startup, nil }))
}

// benchIdleMemory measures one server at a time, because two would share the pages of node or Python.
func benchIdleMemory(afterACall bool) func(*benchEnv) []result {
	return func(e *benchEnv) []result {
		e.addStub("")
		e.rounds = min(e.rounds, 2) // memory varies little, and each sample waits for idleDelay
		return e.runInterleaved(1, e.newPerSampleSubjects(listBridges(), func(c *client, _ sample) (sample, error) {
			if afterACall {
				if err := c.ask("stub"); err != nil {
					return sample{}, err
				}
				time.Sleep(idleDelay)
			}
			privateMB, err := c.readPrivateMegabytes()
			return sample{megabytes: c.readTreeMegabytes(), private: privateMB}, err
		}))
	}
}

func measureAsk(lane string) func(*client) (sample, error) {
	return func(c *client) (sample, error) { return measureTime(func() error { return c.ask(lane) }) }
}

func runAndCheckAnswer(cmd *exec.Cmd, started func()) error {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	started()
	if err := cmd.Wait(); err != nil || !strings.Contains(stdout.String(), expectedAnswer) {
		return fmt.Errorf("%v: %s%s", cmd.ProcessState, &stdout, &stderr)
	}
	return nil
}

func newBaselineSubject(name string, command func() *exec.Cmd) subject {
	return subject{name + " alone", roleBaseline, func() (sample, error) {
		cmd := command()
		return measureTime(func() error { return runAndCheckAnswer(cmd, func() {}) })
	}}
}

func benchSingleCall(e *benchEnv) []result {
	stub := e.addStub("")
	return e.runInterleaved(25, append(e.newPersistentSubjects(listBridges(), measureAsk("stub")), newBaselineSubject("the stub", func() *exec.Cmd { return e.newCommand(stub) })))
}

func benchConcurrentCalls(e *benchEnv) []result {
	e.addStub("sleep 1")
	burst := func(c *client) (sample, error) {
		return measureTime(func() error { return runConcurrently(concurrentCallCount, func(int) error { return c.ask("stub") }) })
	}
	// cli-bridge keeps idle subprocesses for reuse, so each sample needs a new server.
	first := e.newPerSampleSubjects(listBridges(), func(c *client, _ sample) (sample, error) { return burst(c) })
	warmedUp := cliBridge
	warmedUp.name, warmedUp.role = "cli-bridge, straight after as many others", roleInformational
	return e.runInterleaved(1, append(first, e.newPerSampleSubjects([]bridge{warmedUp}, func(c *client, _ sample) (sample, error) {
		if _, err := burst(c); err != nil {
			return sample{}, err
		}
		return burst(c)
	})...))
}

func (e *benchEnv) newColdCommand(lane realLane) *exec.Cmd {
	cmd := e.newCommand(lane.program, lane.args...)
	cmd.Env, cmd.Stdin = append(cmd.Env, lane.env...), strings.NewReader(e.nextPrompt())
	return cmd
}

func benchRepeatedAsk(lane realLane) func(*benchEnv) []result {
	return func(e *benchEnv) []result {
		e.addRealLane(lane)
		bridges := slices.DeleteFunc(slices.Concat([]bridge{cliBridge, cliBridgeCold}, peers), func(b bridge) bool { return b.tools[lane.key] == "" })
		return e.runInterleaved(2, append(e.newPersistentSubjects(bridges, measureAsk(lane.key)), newBaselineSubject(lane.program, func() *exec.Cmd { return e.newColdCommand(lane) })))
	}
}

func benchConcurrentOpencode(e *benchEnv) []result {
	e.addRealLane(opencode)
	e.rounds = min(e.rounds, 3)
	// Concurrent first starts in one home directory would race to create opencode's database.
	if err := runAndCheckAnswer(e.newColdCommand(opencode), func() {}); err != nil {
		e.Fatalf("opencode: %v", err)
	}
	burst := func(c *client) (sample, error) {
		return measureTimeAndMemory(c.readTreeMegabytes, func() error {
			return runConcurrently(opencodeCallCount, func(int) error { return c.ask(opencode.key) })
		})
	}
	// Each server exits before the next sample, which would otherwise share opencode's pages.
	warmedUp := e.newPerSampleSubjects([]bridge{cliBridge}, func(c *client, _ sample) (sample, error) {
		if err := c.ask(opencode.key); err != nil {
			return sample{}, err
		}
		return burst(c)
	})
	unstarted := cliBridge
	unstarted.name, unstarted.role = "cli-bridge, with opencode not yet started", roleInformational
	first := e.newPerSampleSubjects([]bridge{unstarted}, func(c *client, _ sample) (sample, error) { return burst(c) })
	return e.runInterleaved(1, append(slices.Concat(warmedUp, first), subject{fmt.Sprint(opencodeCallCount, " processes"), roleBaseline, e.measureOpencodeProcesses}))
}

func (e *benchEnv) measureOpencodeProcesses() (sample, error) {
	var running sync.Map
	memory := func() (total float64) {
		for cmd := range running.Range {
			total += readTreeMegabytes(cmd.(*exec.Cmd))
		}
		return total
	}
	return measureTimeAndMemory(memory, func() error {
		return runConcurrently(opencodeCallCount, func(int) error {
			cmd := e.newColdCommand(opencode)
			defer running.Delete(cmd)
			return runAndCheckAnswer(cmd, func() { running.Store(cmd, true) })
		})
	})
}
