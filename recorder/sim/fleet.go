package sim

import (
	"container/heap"
	"fmt"
	"math"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim/internal/route"
)

// Fleet is a Config's replicas behind their router, on one clock. Identities must mean the same in all its requests.
type Fleet struct {
	// OnFinish and OnPreempt, if set, are those of every Engine.
	OnFinish  func(Outcome)
	OnPreempt func(seconds float64)

	replicas []*member // by rank
	soonest  members
	policy   route.Policy
	listener route.Listener // the policy, if it is one
	inFlight []int          // by rank: requests that were sent there and have not ended
}

// member is an engine of a Fleet.
type member struct {
	*Engine
	rank  int
	next  float64 // the time of its next move
	place int     // in the heap
}

// NewFleet returns idle engines at time 0. emits has an Emit for each of the Config's Headers, or is nil.
func NewFleet(c *Config, emits []Emit) (*Fleet, error) { return newFleet(c, emits, false) }

// newFleet takes indexed as newEngine does.
func newFleet(c *Config, emits []Emit, indexed bool) (*Fleet, error) {
	n := max(c.Replicas, 1)
	if emits == nil {
		emits = make([]Emit, n)
	} else if len(emits) != n {
		return nil, fmt.Errorf("%d replicas make %d recordings, and not %d", n, n, len(emits))
	}
	policy, err := route.New(c.policyName(), n, c.router)
	if err != nil {
		return nil, err
	}
	f := &Fleet{policy: policy, inFlight: make([]int, n)}
	f.listener, _ = policy.(route.Listener)
	for rank, emit := range emits {
		e, err := newEngine(c.Replica(rank), emit, indexed)
		if err != nil {
			return nil, err
		}
		e.OnFinish = func(o Outcome) {
			o.Replica = rank
			f.finished(o)
		}
		e.OnPreempt = f.preempted
		m := &member{Engine: e, rank: rank, next: math.Inf(1), place: rank}
		f.replicas, f.soonest = append(f.replicas, m), append(f.soonest, m)
	}
	return f, nil
}

func (f *Fleet) finished(o Outcome) {
	f.inFlight[o.Replica]--
	if f.listener != nil {
		f.listener.Ended(o.Replica, o.Place)
	}
	if f.OnFinish != nil {
		f.OnFinish(o)
	}
}

func (f *Fleet) preempted(seconds float64) {
	if f.OnPreempt != nil {
		f.OnPreempt(seconds)
	}
}

// Submit routes a request, and returns the rank of its engine. The router sees the engines as they are now, so first
// make the moves that come before its Arrival.
func (f *Fleet) Submit(r Request) int {
	seen := route.Request{Number: r.Place, At: r.Arrival, Session: r.Session, Recorded: r.Route, Prompt: r.tokens, Unit: 1, Tokens: r.PromptLen}
	if r.tokens == nil && len(f.replicas) > 1 {
		seen.Unit = f.replicas[0].config.BlockSize
		seen.Prompt = event.IDs(nil).AppendRange(r.IDs, 0, r.PromptLen/seen.Unit)
	}
	rank := f.policy.Choose(seen, f.inFlight)
	f.inFlight[rank]++
	f.replicas[rank].Submit(r)
	f.reorder(f.replicas[rank])
	return rank
}

// Next returns the time of the next move of any engine, which is +Inf when none has anything left to do.
func (f *Fleet) Next() float64 { return f.soonest[0].next }

// RunUntil makes every move up to and including that time. With +Inf it runs until nothing is left.
func (f *Fleet) RunUntil(seconds float64) error {
	for f.Next() <= seconds && !math.IsInf(f.Next(), 1) {
		if _, err := f.move(); err != nil {
			return err
		}
	}
	return nil
}

// move makes the move that Next spoke of, and returns the engine that made it.
func (f *Fleet) move() (*member, error) {
	m := f.soonest[0]
	err := m.move(m.next)
	if f.listener != nil {
		var load route.Load
		load.Waiting, load.Running, load.Usage = m.sched.Load()
		f.listener.Report(m.rank, m.next, load)
	}
	f.reorder(m)
	return m, err
}

func (f *Fleet) reorder(m *member) {
	m.next = m.Next()
	if len(f.soonest) > 1 {
		heap.Fix(&f.soonest, m.place)
	}
}

// Summaries returns what each engine has done.
func (f *Fleet) Summaries() []Summary {
	summaries := make([]Summary, len(f.replicas))
	for rank, m := range f.replicas {
		summaries[rank] = m.Summary
	}
	return summaries
}

// End emits the event that closes each recording. They all end together, since a replica that is idle still has its cache.
func (f *Fleet) End() error {
	last := math.Inf(-1)
	for _, m := range f.replicas {
		last = max(last, m.now)
	}
	for _, m := range f.replicas {
		m.now = last
		if err := m.End(); err != nil {
			return err
		}
	}
	return nil
}

// members is a heap of engines, the next to move first.
type members []*member

func (h members) Len() int { return len(h) }
func (h members) Less(i, j int) bool {
	return h[i].next < h[j].next || h[i].next == h[j].next && h[i].rank < h[j].rank
}

func (h members) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i, j
}
func (members) Push(any) { panic("no engine joins a fleet") }
func (members) Pop() any { panic("no engine leaves a fleet") }
