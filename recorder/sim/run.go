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
	// OnFinish, if set, is told of each request as it ends. Outcome.Place is its place in the workload; with one
	// replica, and unless the clients react, Outcome.Req is 1 more.
	OnFinish func(Outcome)
	// OnPreempt, if set, is told the time of each preemption.
	OnPreempt func(seconds float64)
}

// Header returns the header of the simulation's recording, or of its first replica's.
func (s *Simulation) Header() *event.Header { return s.Headers()[0] }

// Headers returns the header of each replica's recording.
func (s *Simulation) Headers() []*event.Header {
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
	headers := s.Config.Headers(fmt.Sprint(sum.Sum64()))
	for _, h := range headers {
		h.Title, h.Clients = path.Base(s.Workload.Name), reacting
	}
	return headers
}

// Run simulates to the end, or until ctx is done or emit fails. With a nil emit it makes no events, and is faster.
// Several replicas need an Emit each, which RunReplicas takes.
func (s *Simulation) Run(ctx context.Context, emit Emit) (Summary, error) {
	var emits []Emit
	if emit != nil {
		emits = []Emit{emit}
	}
	summaries, err := s.RunReplicas(ctx, emits)
	return Total(summaries), err
}

// RunReplicas is Run with an Emit for each of Headers, or with none. It returns what each replica has done.
func (s *Simulation) RunReplicas(ctx context.Context, emits []Emit) ([]Summary, error) {
	f, err := newFleet(s.Config, emits, true)
	if err != nil {
		return nil, err
	}
	sender := s.newSender(emits != nil)
	unheard := make([][]Outcome, len(f.replicas)) // by rank: ends that the clients have yet to hear of
	f.OnPreempt = s.OnPreempt
	f.OnFinish = func(o Outcome) {
		unheard[o.Replica] = append(unheard[o.Replica], o)
		if s.OnFinish != nil {
			s.OnFinish(o)
		}
	}
	react, due := s.clients().React(), sender.Next()
	for moves := 0; ; moves++ {
		for ; due <= f.Next() && !math.IsInf(due, 1); due = sender.Next() { // a scenario's are all 0: its engine waits for the steps
			f.Submit(sender.take())
		}
		if math.IsInf(f.Next(), 1) {
			return f.Summaries(), f.End()
		}
		if moves%1024 == 0 && ctx.Err() != nil {
			return f.Summaries(), context.Cause(ctx)
		}
		moved, err := f.move()
		if err != nil {
			return f.Summaries(), err
		}
		ends := &unheard[moved.rank]
		if len(*ends) > 0 && !moved.aboutToSchedule() {
			for _, o := range *ends {
				sender.Ended(o.Place, o.End)
			}
			*ends, due = (*ends)[:0], sender.Next()
		}
		// Where clients react, an end that they have yet to hear of, or one on another replica, may bring a request before due.
		if emits == nil && moved.aboutToSchedule() && (!react || len(f.replicas) == 1 && len(*ends) == 0) {
			moved.coast(due)
			f.reorder(moved)
		}
	}
}

// Total sums up what the replicas of a run have done.
func Total(replicas []Summary) (all Summary) {
	for _, s := range replicas {
		all.Requests += s.Requests
		all.Steps += s.Steps
		all.Preemptions += s.Preemptions
		all.SeqSteps += s.SeqSteps
		all.Rejected += s.Rejected
		all.Seconds, all.FirstRejected = max(all.Seconds, s.Seconds), cmp.Or(all.FirstRejected, s.FirstRejected)
	}
	return all
}
