package analysis

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// blindness says why an identity that the recording has not shown may still have been in the cache once.
type blindness uint8

const (
	sighted blindness = iota
	forgotten
	afterGap
	begunLater
)

func (a *Analysis) liveRefs() []ref {
	var ids []ref
	for _, row := range a.rows.rows {
		if id := row[len(row)-1]; a.request(id).live() {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (a *Analysis) gap(p *event.Gap) {
	if !a.state.InGap {
		a.gaps = append(a.gaps, Range{a.now, a.now})
	}
	a.blind = max(a.blind, afterGap)
	a.loseSight()
	a.note(note{kind: noteGap, count: int32(a.intern(p.Reason))})
}

// loseSight makes what live requests do from now on unknown.
func (a *Analysis) loseSight() {
	for _, id := range a.liveRefs() {
		r := a.request(id)
		r.partial = true
		r.enter(segment{start: a.now, cause: unknown})
	}
	a.fresh, a.starved, a.head = a.fresh[:0], a.starved[:0], 0
	a.beginStall(stall{})
}

// synchronize takes in a fresh look at the engine: at the start, or after a gap.
func (a *Analysis) synchronize(e *event.Event, k *event.Keyframe) error {
	earlier := slices.Clone(a.state.Pool.IDs)
	if a.started && a.hasCauses() && !a.state.InGap {
		a.blind = max(a.blind, afterGap)
		a.loseSight()
	} else if a.state.InGap {
		a.gaps[len(a.gaps)-1].To = a.now
	}
	if err := a.state.Apply(e); err != nil {
		return err
	}
	pool := &a.state.Pool
	if !a.started && (pool.Empty < pool.Capacity() || len(k.Running)+len(k.Waiting) > 0 || (a.hasCauses() && e.Step > 1)) {
		a.blind, a.midRun = begunLater, true
	}
	if a.hasCauses() {
		a.resumePool(earlier)
	}
	for _, id := range a.liveRefs() {
		if r := a.request(id); a.state.Request(r.handle) == nil {
			r.lostEnd, r.lostTokens = true, true
			a.finish(id, "")
		}
	}
	for _, from := range slices.Concat(k.Running, k.Waiting, k.Aside) {
		a.resumeRequest(a.state.Request(from.Req))
	}
	a.inFlight = a.inFlight[:0]
	for _, s := range a.state.InFlight {
		index := a.steps.add(step{start: a.now, end: math.NaN(), number: narrow(s.Step)})
		a.measure(a.steps.at(index))
		a.inFlight = append(a.inFlight, flight{s.Step, index})
	}
	return nil
}

// resumePool accounts for the identities that left and entered the pool unseen.
func (a *Analysis) resumePool(earlier []int64) {
	pool := &a.state.Pool
	var lost []int32
	for b, identity := range pool.IDs {
		// A block that is in use and has no identity may have changed hands as well.
		if identity != earlier[b] || (identity == 0 && pool.Refs[b] > 0) {
			lost = append(lost, int32(b))
		}
	}
	if len(lost) == 0 {
		return
	}
	a.evict(a.record(action{kind: actLost}, lost), lost, earlier)
	for _, b := range lost {
		a.identities.cache(pool.IDs[b], 0)
	}
}

func (a *Analysis) resumeRequest(live *state.Request) {
	id := a.handles.get(live.Req)
	if id == 0 || !a.request(id).live() {
		start := min(a.now, live.Queued)
		if live.Arrival != nil {
			start = min(start, *live.Arrival)
		}
		var r *request
		id, r = a.newRequest(&live.Request, start, unknown)
		if r.partial = true; live.Arrival != nil || !live.Unseen {
			r.arrival = start
		}
	}
	r := a.request(id)
	for group, table := range live.Tables {
		if len(table) > 0 {
			a.record(action{kind: actFound, req: id, group: int32(group)}, table)
		}
	}
	if int32(live.Generated) != r.generated {
		r.generated, r.lostTokens, r.lastToken = int32(live.Generated), true, math.NaN()
	}
	if r.pieces == nil && (live.Running || live.Admissions+live.Preemptions+live.Generated > 0) {
		a.classifyUnseen(id, live)
	}
	switch {
	case live.Running:
		a.endLoss(r, a.now)
		r.setPhase(a.now, r.usualPhase())
	case live.Preemptions > 0:
		r.setPhase(a.now, preempted)
	default:
		r.setPhase(a.now, queued)
	}
	if live.Blocked != "" {
		r.enter(segment{start: a.now, cause: blocked, word: a.intern(live.Blocked)})
	}
}
