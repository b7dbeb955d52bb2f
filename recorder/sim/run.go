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
	// TimeScale, if set, multiplies the arrival and think times, so that runs at several loads may share one Workload.
	TimeScale float64
	// Clients, if set, takes the place of the workload's.
	Clients *event.Clients
	// OnFinish, if set, is told of each request as it ends. Outcome.Place is its place in the workload; unless the
	// clients react, Outcome.Req is 1 more.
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
	var reacting *event.Clients
	if c := s.clients(); c.React() {
		reacting = &c
		fmt.Fprint(sum, c)
	}
	h := s.Config.Header(fmt.Sprint(sum.Sum64()))
	h.Title, h.Clients = path.Base(s.Workload.Name), reacting
	return h
}

// Run simulates to the end, or until ctx is done or emit fails. With a nil emit it makes no events, and is faster.
func (s *Simulation) Run(ctx context.Context, emit Emit) (Summary, error) {
	e, err := NewEngine(s.Config, emit)
	if err != nil {
		return Summary{}, err
	}
	sender := s.newSender(emit != nil)
	var unheard []Outcome // ends that the clients have yet to hear of
	e.OnPreempt = s.OnPreempt
	e.OnFinish = func(o Outcome) {
		unheard = append(unheard, o)
		if s.OnFinish != nil {
			s.OnFinish(o)
		}
	}
	for moves := 0; ; moves++ {
		if len(unheard) > 0 && !e.aboutToSchedule() {
			for _, o := range unheard {
				sender.Ended(o.Place, o.End)
			}
			unheard = unheard[:0]
		}
		at := e.Next()
		for ; sender.dueBy(at); at = e.Next() {
			e.Submit(sender.take())
		}
		if math.IsInf(at, 1) {
			return e.Summary, e.End()
		}
		if moves%1024 == 0 && ctx.Err() != nil {
			return e.Summary, context.Cause(ctx)
		}
		if err := e.move(at); err != nil {
			return e.Summary, err
		}
	}
}
