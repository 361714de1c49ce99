package idlepool

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type fakeItem struct{ closeCount atomic.Int32 }

func (f *fakeItem) Close() { f.closeCount.Add(1) }

// advanceClock advances the fake clock of a synctest bubble, and waits for the timers that expire.
func advanceClock(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

func assertCloseCount(t *testing.T, expected int32, items ...*fakeItem) {
	t.Helper()
	for index, item := range items {
		if actual := item.closeCount.Load(); actual != expected {
			t.Errorf("item %d was closed %d times, expected %d", index, actual, expected)
		}
	}
}

func TestGet_ReturnsNewestAndStopsItsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pool Pool[*fakeItem]
		older, newer := new(fakeItem), new(fakeItem)
		pool.Put(older)
		pool.Put(newer)
		if item, ok := pool.Get(); !ok || item != newer {
			t.Errorf("Get() = %p, %t; expected the newer item %p", item, ok, newer)
		}
		advanceClock(idleTimeout - time.Millisecond)
		assertCloseCount(t, 0, older)
		advanceClock(time.Millisecond)
		assertCloseCount(t, 1, older)
		assertCloseCount(t, 0, newer)
		if _, ok := pool.Get(); ok {
			t.Error("Get returned an expired item")
		}
	})
}

func TestClose_ClosesEachItemOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pool Pool[*fakeItem]
		first, second := new(fakeItem), new(fakeItem)
		pool.Put(first)
		pool.Put(second)
		pool.Close()
		assertCloseCount(t, 1, first, second)
		advanceClock(idleTimeout)
		assertCloseCount(t, 1, first, second)
	})
}
