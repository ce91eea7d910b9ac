package main

// A server's idle timeouts, as in the C harness's connections.c.

import (
	"runtime"
	"sync/atomic"
	"time"
)

// How early or late a timeout may fire without failing the check on the number of expiries.
const tolerance = 20 * time.Millisecond

type connection struct {
	expired atomic.Bool
	timer   *time.Timer
}

// span is when a batch really ran.
type span struct{ began, ended time.Duration }

type server struct {
	connections []connection
	timeout     time.Duration
	closeOneIn  int
	batchSize   int
	random      xorshift
}

func (s *server) nextEvent(random *xorshift) (index int, closes bool) {
	index = random.below(len(s.connections))
	return index, random.below(s.closeOneIn) == 0
}

func (s *server) open(c *connection) {
	c.timer = time.AfterFunc(s.timeout, func() {
		c.expired.Store(true)
		expired.Add(1)
	})
}

func (s *server) handle(index int, closes bool) {
	c := &s.connections[index]
	if !closes && !c.expired.Load() && c.timer.Reset(s.timeout) {
		return
	}
	c.timer.Stop()
	c.expired.Store(false)
	s.open(c)
}

func (s *server) openAll() span {
	began := now()
	for i := range s.connections {
		s.open(&s.connections[i])
	}
	return span{began, now()}
}

func (s *server) runBatch(due time.Duration, events int) span {
	time.Sleep(due - now())
	began := now()
	for range events {
		s.handle(s.nextEvent(&s.random))
	}
	return span{began, now()}
}

// checkExpiries replays the events to find how long each connection was silent. There must be at
// least as many expiries as silences that were surely longer than the timeout, and at most as many
// as may have been.
func (s *server) checkExpiries(expiries int64, spans []span) {
	random := randomSeed
	heardIn := make([]int, len(s.connections))
	var fewest, most int64
	endSilence := func(index, batch int) {
		heard := spans[heardIn[index]]
		if spans[batch].began-heard.ended > s.timeout+tolerance {
			fewest++
		}
		if spans[batch].ended-heard.began > s.timeout-tolerance {
			most++
		}
		heardIn[index] = batch
	}
	last := len(spans) - 1
	for batch := 1; batch < last; batch++ {
		for range s.batchSize {
			index, _ := s.nextEvent(&random)
			endSilence(index, batch)
		}
	}
	for index := range heardIn {
		endSilence(index, last)
	}
	require(expiries >= fewest, "the connections that fell silent expired")
	require(expiries <= most, "only connections that fell silent expired")
}

func serveConnections() {
	period := milliseconds("period_ms")
	s := server{
		connections: make([]connection, param("connections")),
		timeout:     milliseconds("timeout_ms"),
		closeOneIn:  param("close_one_in"),
		batchSize:   param("rate") * param("period_ms") / 1000,
		random:      randomSeed,
	}
	require(len(s.connections) > 0 && s.closeOneIn > 0 && s.batchSize > 0 && param("count") >= s.batchSize,
		"there are connections, and events for a batch")
	// Nothing expires during the first timeout, so the warm-up counts from its end.
	warm := int((s.timeout + milliseconds("warmup_ms")) / period)
	measured := param("count") / s.batchSize
	last := warm + measured + 1
	spans := make([]span, last+1)

	spans[0] = s.openAll()
	runtime.GC()
	start := now()
	var cpu time.Duration
	for batch := 1; batch < last; batch++ {
		if batch == warm+1 {
			cpu = processCPU()
		}
		spans[batch] = s.runBatch(start+time.Duration(batch)*period, s.batchSize)
	}
	cpu = processCPU() - cpu
	length := time.Duration(last) * period
	spans[last] = s.runBatch(start+length, 0)
	expiries := expired.Load()
	spans[last].ended = now()

	require(spans[last].began-start < length*11/10, "the contender kept the rate")
	s.checkExpiries(expiries, spans)
	report("cpu_ns", float64(cpu)/float64(measured*s.batchSize))
	report("expiries", float64(expiries))
}
