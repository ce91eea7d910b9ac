package main

// Workloads whose timers fire and record how late they were.

import (
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
)

var (
	done     = make(chan struct{}, 1)
	samples  []time.Duration
	expected int64
	fired    atomic.Int64
	stored   atomic.Int64

	blocksFor time.Duration
)

// settle lets the runtime finish the work that earlier calls left to it.
func settle() {
	for range 2 {
		time.AfterFunc(0, func() { done <- struct{}{} })
		<-done
	}
}

func resetProbes(capacity int) {
	settle()
	samples = slices.Repeat([]time.Duration{0}, capacity)
	expected = 0
	fired.Store(0)
	stored.Store(0)
}

// block holds its thread in a system call, as a C library's request does.
func block() {
	left := syscall.NsecToTimespec(int64(blocksFor))
	for syscall.Nanosleep(&left, &left) == syscall.EINTR {
	}
}

func scheduleProbe(delay, due time.Duration) {
	time.AfterFunc(delay, func() {
		lateness := (now() - due).Abs()
		goal := expected
		samples[fired.Add(1)-1] = lateness
		if blocksFor > 0 {
			block()
		}
		if stored.Add(1) == goal {
			done <- struct{}{}
		}
	})
}

func reportLateness() {
	settle()
	require(fired.Load() == expected, "every timer fired once")
	slices.Sort(samples)
	percentile := func(percent int64) float64 { return float64(samples[(expected-1)*percent/100]) }
	report("median_ns", percentile(50))
	report("p99_ns", percentile(99))
	report("worst_ns", percentile(100))
}

func fireWithin(count int, lead, window time.Duration) {
	random := randomSeed
	expected += int64(count)
	first := now() + lead
	for range count {
		due := first + time.Duration(random.below(int(window)))
		scheduleProbe(due-now(), due)
	}
	<-done
	settle()
}

func prepareProbes(count int) {
	warmUp(func() {
		resetProbes(20000)
		fireWithin(20000, 10*time.Millisecond, 20*time.Millisecond)
	})
	resetProbes(count)
	runtime.GC()
}

func fire() {
	count := param("count")
	prepareProbes(count)
	cpu := processCPU()
	fireWithin(count, milliseconds("lead_ms"), milliseconds("window_ms"))
	runtime.GC()
	report("cpu_ns", float64(processCPU()-cpu)/float64(count))
	reportLateness()
}

func blocking() {
	count := param("count")
	blocksFor = milliseconds("block_ms")
	resetProbes(count)
	cpu := processCPU()
	fireWithin(count, 100*time.Millisecond, milliseconds("window_ms"))
	report("cpu_ns", float64(processCPU()-cpu)/float64(count))
	reportLateness()
}

func tick() {
	count := param("count")
	prepareProbes(count)
	for range count {
		expected++
		scheduleProbe(time.Millisecond, now()+time.Millisecond)
		<-done
	}
	reportLateness()
}
