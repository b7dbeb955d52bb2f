package sim

import (
	"cmp"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/clients"
	"github.com/kvreel/kvreel/recorder/sim/internal/route"
	"github.com/kvreel/kvreel/recorder/workload"
)

// clients returns the rules by which the simulation's requests are sent.
func (s *Simulation) clients() event.Clients {
	if s.Clients != nil {
		return *s.Clients
	}
	return s.Workload.Clients
}

// sender plays a simulation's clients: it turns what their queue says into requests for an engine.
type sender struct {
	*clients.Queue
	simulation *Simulation
	index      *workload.Index
	// These are nil unless the router reads them.
	sessions []string        // by place
	tokens   *workload.Index // of blocks of one token
	// These are nil unless the run is recorded.
	names    *namer
	sketchOf func(i, shared int) *event.Sketch
}

func (s *Simulation) newSender(recorded bool) *sender {
	c := &sender{Queue: clients.New(s.Workload.Requests, s.clients(), cmp.Or(s.TimeScale, 1)), simulation: s, index: s.Index}
	if lookahead := s.Config.Speculation.HashLookahead; c.index == nil || lookahead > 0 {
		c.index = s.Workload.IndexAhead(s.Config.BlockSize, lookahead)
	}
	switch s.Config.policyName() {
	case route.ConsistentHash:
		c.sessions, _ = s.Workload.Sessions()
	case route.CacheAware:
		c.tokens = s.Workload.Index(1)
	}
	if recorded {
		c.names, c.sketchOf = newNamer(c.index), s.Workload.Sketches()
	}
	return c
}

// take returns the next request.
func (c *sender) take() Request {
	s, send := c.simulation, c.Take()
	w := s.Workload.Requests[send.Place].Scaled(cmp.Or(s.TimeScale, 1))
	runs := c.index.Requests[send.Place]
	r := Request{
		ID: w.ID, Place: send.Place, Cause: send.Cause, Arrival: send.At, Abort: w.Abort,
		PromptLen: w.InputLength, OutputLen: w.OutputLength, Priority: w.Priority, Route: w.Route,
	}
	if c.sessions != nil {
		r.Session = c.sessions[send.Place]
	}
	if c.tokens != nil {
		r.tokens = event.IDs(nil).AppendRange(listed(c.tokens.Requests[send.Place]), 0, r.PromptLen)
	}
	if s.Config.Stepped {
		r.Arrival = float64(w.ArrivalStep)
	} else if w.Abort != nil && send.At != w.Arrival { // its client's patience counts from when it is sent
		r.Abort = &workload.Abort{At: send.At + (w.Abort.At - w.Arrival)}
	}
	if c.names != nil {
		var shared int
		r.IDs, shared = c.names.name(runs)
		r.Sketch = c.sketchOf(send.Place, shared*s.Config.BlockSize)
		return r
	}
	r.IDs = listed(runs)
	return r
}

func listed(runs workload.Identities) event.IDs {
	ids := make(event.IDs, 0, len(runs))
	for _, run := range runs {
		ids = ids.AppendRun(event.Run{First: run.First, Len: int32(run.Count)})
	}
	return ids
}

// namer numbers identities in the order in which they are sent, as a recording must. An Index has them in the
// workload's order, which clients that react do not keep.
type namer struct {
	// firsts begin the stretches of identities that one request each brought to the index. Any request that has a part
	// of a stretch has its start.
	firsts []int64
	named  []event.IDs // by stretch: the new numbers of as much of it as has been sent
	count  int64
}

func newNamer(index *workload.Index) *namer {
	n, known := &namer{}, int64(0)
	for _, runs := range index.Requests {
		if blocks := runs.Len(); blocks > 0 && runs.At(blocks-1) > known {
			n.firsts, known = append(n.firsts, known+1), runs.At(blocks-1)
		}
	}
	n.named = make([]event.IDs, len(n.firsts))
	n.firsts = append(n.firsts, known+1)
	return n
}

// name returns a request's identities, and how many of them an earlier request had.
func (n *namer) name(runs workload.Identities) (ids event.IDs, shared int) {
	for _, run := range runs {
		k, _ := slices.BinarySearch(n.firsts, run.First)
		for end := run.First + int64(run.Count); n.firsts[k] < end; k++ {
			want, have := int(min(end, n.firsts[k+1])-n.firsts[k]), n.named[k].Len()
			if want > have {
				n.named[k] = n.named[k].AppendRun(event.Run{First: n.count + 1, Len: int32(want - have)})
				n.count += int64(want - have)
			}
			ids, shared = ids.AppendRange(n.named[k], 0, want), shared+min(want, have)
		}
	}
	return ids, shared
}
