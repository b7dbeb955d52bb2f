package experiment

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// cpuTier follows a recording's Offload annotations. The recording says when transfers end and in which order finished
// requests were taken. What is stored, loaded and evicted is decided afresh.
type cpuTier struct {
	known bool        // the simulator's tier has held what the engine's has, since it was last empty
	used  int         // chunks, as recorded
	jobs  map[int]int // the simulator's number for each recorded transfer under way
	// step is a Schedule whose annotation may yet come, and which is decided only then.
	step *event.Event
	line int
}

// holdBack keeps what is compared of a Schedule, whose memory the reader will use again.
func (t *cpuTier) holdBack(e *event.Event, p *event.Schedule, line int) {
	kept := &event.Schedule{Lookups: p.Lookups, Queries: p.Queries, Hits: p.Hits}
	t.step, t.line = &event.Event{Step: e.Step, Time: e.Time, Payload: kept}, line
}

// decideHeldStep compares the step that was held back, if there is one, given what it did to the recorded tier.
// That is nil if the recording ends before saying.
func (r *Rerun) decideHeldStep(recorded *event.Offload) error {
	e := r.cpu.step
	if r.cpu.step = nil; e == nil {
		return nil
	}
	if recorded != nil {
		r.sched.OrderFinished(recorded.Finished)
	}
	return r.follow(e, r.cpu.line, recorded)
}

func (r *Rerun) applyOffload(e *event.Event, o *event.Offload) error {
	if r.cpu.used = o.Used; len(o.Started)+len(o.Evicted)+len(o.Finished) > 0 {
		return r.decideHeldStep(o)
	}
	if err := r.decideHeldStep(&event.Offload{}); err != nil || r.Difference != nil {
		return err
	}
	if len(o.Done) == 0 { // the tier has changed in a way that is not described
		r.suspend(causeTier)
		return r.catchUp(e)
	}
	for _, job := range o.Done {
		if own, known := r.cpu.jobs[job]; known && r.sched != nil {
			r.sched.Transferred([]int{own})
			delete(r.cpu.jobs, job)
		}
	}
	return nil
}

// poll ends the transfers that were reported by a step which the recording leaves out.
func (r *Rerun) poll(e *event.Event) error {
	if _, completes := e.Payload.(*event.Complete); completes || !r.cpu.known {
		return nil
	}
	return r.simulated.Apply(&event.Event{Step: e.Step, Time: e.Time, Payload: &event.Change{Ops: r.sched.Poll()}})
}

// compareTier returns the first way in which the simulator's latest step used the CPU tier otherwise, or nil.
func (r *Rerun) compareTier(recorded *event.Offload) *Difference {
	if recorded == nil || !r.cpu.known {
		return nil
	}
	own := r.sched.Offloaded()
	if own == nil {
		own = &event.Offload{}
	}
	if d := firstDifference("transfers started", r.transfers(recorded), r.transfers(own)); d != nil {
		return d
	}
	for i, t := range recorded.Started {
		if d := firstDifference(fmt.Sprint("chunks of transfer ", t.Job), chunksOf(t.Chunks), chunksOf(own.Started[i].Chunks)); d != nil {
			return d
		}
		r.cpu.jobs[t.Job] = own.Started[i].Job
	}
	if len(own.Started) > 0 && own.Used != recorded.Used {
		return &Difference{What: "chunks in the CPU tier", Recorded: fmt.Sprint(recorded.Used), Simulated: fmt.Sprint(own.Used)}
	}
	return firstDifference("chunks evicted from the CPU tier", chunksOf(recorded.Evicted), chunksOf(own.Evicted))
}

func (r *Rerun) transfers(o *event.Offload) (list []string) {
	for _, t := range o.Started {
		kind := "store"
		if t.Load {
			kind = "load"
		}
		list = append(list, fmt.Sprintf("%s: %s %d", nameOf(r.recorded, t.Req), kind, t.Len()))
	}
	return list
}

// groupedID is an identity in one cache group.
type groupedID struct {
	id    int64
	group int
}

func (g groupedID) String() string { return fmt.Sprintf("identity %d in group %d", g.id, g.group) }

// chunksOf lists chunks in order, since the order in which one step takes them decides nothing.
func chunksOf(groups []event.Chunks) (list []groupedID) {
	for _, c := range groups {
		for _, id := range c.IDs.All() {
			if len(list) == event.MaxListed {
				break
			}
			list = append(list, groupedID{id, c.Group})
		}
	}
	slices.SortFunc(list, func(a, b groupedID) int { return cmp.Or(a.group-b.group, cmp.Compare(a.id, b.id)) })
	return list
}
