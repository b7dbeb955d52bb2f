package fold

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

func (f *Folder) liveRefs() []history.Ref {
	var ids []history.Ref
	for _, row := range f.Rows.Rows {
		if id := row[len(row)-1]; f.Request(id).Live() {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (f *Folder) gap(p *event.Gap) {
	if !f.State.InGap {
		f.Gaps = append(f.Gaps, history.Range{From: f.Now, To: f.Now})
	}
	f.Blind = max(f.Blind, history.AfterGap)
	if !f.started {
		f.logUnseenPast()
	}
	f.logSight(history.SightLost)
	f.loseSight()
	clear(f.transfers)
	f.note(history.Note{Kind: history.NoteGap, Count: int32(f.Intern(p.Reason))})
}

// loseSight makes what live requests do from now on unknown.
func (f *Folder) loseSight() {
	f.logSight(history.SightDimmed)
	for _, id := range f.liveRefs() {
		r := f.Request(id)
		r.Partial = true
		r.Enter(history.Segment{Start: f.Now, Cause: history.Unknown})
	}
	f.releasedAt = nil // any block may be hit and released unseen
	f.arrivals, f.skipped, f.pause = f.arrivals[:0], f.skipped[:0], pause{idleSince: math.NaN()}
	f.beginStall(f.Now, history.Stall{})
}

// synchronize takes in a fresh look at the engine: at the start, or after a gap.
func (f *Folder) synchronize(e *event.Event, k *event.Keyframe) error {
	earlier := slices.Clone(f.State.Pool.IDs)
	if f.started && f.HasCauses() && !f.State.InGap {
		f.Blind = max(f.Blind, history.AfterGap)
		f.loseSight()
	} else if f.State.InGap {
		f.Gaps[len(f.Gaps)-1].To = f.Now
	}
	if err := f.State.Apply(e); err != nil {
		return err
	}
	pool := &f.State.Pool
	past := f.told.Past
	if !k.Sync || f.told.time != e.Time {
		past = nil
	}
	if past != nil {
		f.beginPast(past)
	} else if !f.started && (pool.Empty < pool.Capacity() || len(k.Running)+len(k.Waiting) > 0 || (f.HasCauses() && e.Step > 1)) {
		f.Blind, f.MidRun = history.BegunLater, true
		f.logUnseenPast()
	}
	if f.HasCauses() {
		f.resumePool(earlier)
		f.logSight(history.SightGained)
	}
	for _, id := range f.liveRefs() {
		if r := f.Request(id); f.State.Request(r.Handle) == nil {
			r.LostEnd, r.LostTokens = true, true
			f.finish(id, "")
		}
	}
	for _, from := range slices.Concat(k.Running, k.Waiting, k.Aside) {
		f.resumeRequest(f.State.Request(from.Req))
	}
	if past != nil {
		f.recall(past)
	}
	f.inFlight = f.inFlight[:0]
	for _, s := range f.State.InFlight {
		index := f.Steps.Add(history.Step{Start: f.Now, End: math.NaN(), Number: history.Narrow(s.Step)})
		f.measure(f.Steps.Last())
		f.inFlight = append(f.inFlight, flight{s.Step, index})
	}
	return nil
}

// resumePool accounts for the identities that left and entered the pool unseen.
func (f *Folder) resumePool(earlier []int64) {
	pool := &f.State.Pool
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
	f.evict(history.Action{Kind: history.ActLost}, lost, earlier)
	for _, b := range lost {
		f.Identities.Cache(pool.IDs[b], 0)
		f.followCached(pool.IDs[b], b)
	}
}

func (f *Folder) resumeRequest(live *state.Request) {
	id := f.Handles.Get(live.Req)
	if id == 0 || !f.Request(id).Live() {
		start := min(f.Now, live.Queued)
		if live.Arrival != nil {
			start = min(start, *live.Arrival)
		}
		var r *history.Request
		id, r = f.newRequest(&live.Request, start, history.Unknown)
		r.Partial = true
		if live.Arrival != nil || !live.Unseen {
			r.Arrival = start
		}
	}
	r := f.Request(id)
	for group, table := range live.Tables {
		if len(table) > 0 {
			f.record(history.Action{Kind: history.ActFound, Req: id, Group: int32(group)}, table)
			f.logGroupOf(table, group)
		}
	}
	if int32(live.Generated) != r.Generated {
		r.Generated, r.LostTokens, r.LastToken = int32(live.Generated), true, math.NaN()
	}
	if r.Pieces == nil && (live.Running || live.Admissions+live.Preemptions+live.Generated > 0) {
		f.classifyUnseen(id, live)
	}
	switch {
	case live.Running:
		f.endLoss(r, f.Now)
		r.SetPhase(f.Now, r.UsualPhase())
	case live.Preemptions > 0:
		r.SetPhase(f.Now, history.Preempted)
	default:
		r.SetPhase(f.Now, history.Queued)
	}
	if live.Blocked != "" {
		r.Enter(f.blockedSegment(r, live.Blocked))
	}
}
