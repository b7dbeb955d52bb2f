package sim

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"math"
	"path"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/workload"
)

// Simulation is one workload under one configuration.
type Simulation struct {
	Config   *Config
	Workload *workload.Workload
	// Index is Workload.Index(Config.BlockSize). Runs that share a block size may share it; if nil, Run makes it.
	Index *workload.Index
	// TimeScale, if set, multiplies the arrival times, so that runs at several loads may share one Workload.
	TimeScale float64
	// OnFinish, if set, is told of each request as it ends. Outcome.Req is 1 + its place in the workload.
	OnFinish func(Outcome)
	// OnPreempt, if set, is told the time of each preemption.
	OnPreempt func(seconds float64)
}

// Header returns the header of the simulation's recording.
func (s *Simulation) Header() *event.Header {
	sum := fnv.New64a()
	var row []byte
	for i := range s.Workload.Requests {
		r := &s.Workload.Requests[i]
		row = row[:0]
		for _, n := range []int{r.InputLength, r.OutputLength, r.ArrivalStep} {
			row = binary.AppendVarint(row, int64(n))
		}
		_, _ = sum.Write(binary.AppendUvarint(row, math.Float64bits(r.Arrival*cmp.Or(s.TimeScale, 1)))) // a hash takes every write
	}
	h := s.Config.Header(fmt.Sprint(sum.Sum64()))
	h.Title = path.Base(s.Workload.Name)
	return h
}

// Run simulates to the end, or until ctx is done or emit fails. With a nil emit it makes no events, and is faster.
func (s *Simulation) Run(ctx context.Context, emit Emit) (Summary, error) {
	e, err := NewEngine(s.Config, emit)
	if err != nil {
		return Summary{}, err
	}
	index, next := s.Index, 0
	if index == nil {
		index = s.Workload.Index(s.Config.BlockSize)
	}
	e.OnFinish, e.OnPreempt = s.OnFinish, s.OnPreempt
	sketchOf := s.sketcher()
	e.refill = func() {
		const batch = 64
		for end := min(next+batch, len(index.Requests)); next < end; next++ {
			r := s.request(next, index.Requests[next])
			if emit != nil {
				r.Sketch = sketchOf(next, index.Requests[next])
			}
			e.Submit(r)
		}
	}
	e.refill()
	for moves, at := 0, e.Next(); !math.IsInf(at, 1); moves, at = moves+1, e.Next() {
		if moves%1024 == 0 && ctx.Err() != nil {
			return e.Summary, context.Cause(ctx)
		}
		if err := e.move(at); err != nil {
			return e.Summary, err
		}
	}
	return e.Summary, e.End()
}

// sketcher returns a function that gives each request's sketch. It must be called in the workload's order.
func (s *Simulation) sketcher() func(i int, runs workload.Identities) *event.Sketch {
	sketchOf, known := s.Workload.Sketches(), int64(0)
	return func(i int, runs workload.Identities) *event.Sketch {
		shared := 0 // an Index numbers identities as they first come, so those up to known are an earlier request's
		for _, run := range runs {
			shared += int(max(0, min(known-run.First+1, int64(run.Count))))
		}
		if blocks := runs.Len(); blocks > 0 {
			known = max(known, runs.At(blocks-1))
		}
		return sketchOf(i, shared*s.Config.BlockSize)
	}
}

func (s *Simulation) request(i int, runs workload.Identities) Request {
	w := s.Workload.Requests[i].Scaled(cmp.Or(s.TimeScale, 1))
	r := Request{
		ID: w.ID, Arrival: w.Arrival, Abort: w.Abort, PromptLen: w.InputLength, OutputLen: w.OutputLength,
		Priority: w.Priority, IDs: make(event.IDs, 0, len(runs)),
	}
	if s.Config.Stepped {
		r.Arrival = float64(w.ArrivalStep)
	}
	for _, run := range runs {
		r.IDs = r.IDs.AppendRun(event.Run{First: run.First, Len: int32(run.Count)})
	}
	return r
}
