package main

import (
	"errors"
	"slices"
	"sync"
	"time"
)

// role determines what a subject's result is compared with.
type role int

const (
	roleSelf          role = iota
	rolePeer               // another bridge
	roleBaseline           // the program with no bridge
	roleInformational      // reported, but not compared
)

// sample is one measurement. A quantity that was not measured is 0.
type sample struct{ milliseconds, megabytes, private float64 }

// subject is one of the programs or configurations that a benchmark compares.
type subject struct {
	name    string
	role    role
	measure func() (sample, error)
}

type result struct {
	subject
	samples []sample
	err     error // the first failure, after which the subject is skipped
}

// runInterleaved runs one discarded warm-up round and then e.rounds rounds. In each round, every
// subject is measured repeats times in a row. The order rotates, so that a load spike or a warm cache
// favors no subject.
func (e *benchEnv) runInterleaved(repeats int, subjects []subject) []result {
	results := make([]result, len(subjects))
	for round := 0; round <= e.rounds && e.ctx.Err() == nil; round++ {
		for i := range results {
			i = (i + round) % len(results)
			r := &results[i]
			r.subject = subjects[i]
			for n := 0; n < repeats && r.err == nil; n++ {
				var s sample
				s, r.err = r.measure()
				if r.err == nil && round > 0 {
					r.samples = append(r.samples, s)
				}
			}
		}
	}
	return results
}

func measureTime(work func() error) (sample, error) {
	started := time.Now()
	err := work()
	return sample{milliseconds: time.Since(started).Seconds() * 1000}, err
}

func runConcurrently(count int, work func(i int) error) error {
	errs := make([]error, count)
	var waitGroup sync.WaitGroup
	for i := range errs {
		waitGroup.Go(func() { errs[i] = work(i) })
	}
	waitGroup.Wait()
	return errors.Join(errs...)
}

// measureTimeAndMemory returns the duration of work, and the peak of memory while it runs.
func measureTimeAndMemory(memory func() float64, work func() error) (sample, error) {
	done, peak := make(chan struct{}), make(chan float64)
	go func() {
		var peakMegabytes float64
		for {
			select {
			case <-done:
				peak <- max(peakMegabytes, memory())
				return
			case <-time.After(250 * time.Millisecond):
				peakMegabytes = max(peakMegabytes, memory())
			}
		}
	}()
	s, err := measureTime(work)
	close(done)
	s.megabytes = <-peak
	return s, err
}

// quantity selects one field of a sample.
type quantity struct {
	unit    string
	extract func(sample) float64
}

var (
	milliseconds = quantity{" ms", func(s sample) float64 { return s.milliseconds }}
	megabytes    = quantity{" MB", func(s sample) float64 { return s.megabytes }}
	private      = quantity{" MB private", func(s sample) float64 { return s.private }}
)

// quantile interpolates between the two nearest samples.
func (r result) quantile(metric quantity, q float64) float64 {
	values := make([]float64, len(r.samples))
	for i, s := range r.samples {
		values[i] = metric.extract(s)
	}
	slices.Sort(values)
	position := q * float64(len(values)-1)
	below := int(position)
	return values[below] + (values[min(below+1, len(values)-1)]-values[below])*(position-float64(below))
}

func (r result) median(metric quantity) float64 { return r.quantile(metric, 0.5) }

func (r result) hasSucceeded() bool { return r.err == nil && len(r.samples) > 0 }
