package fold

import (
	"cmp"
	"math"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/sketch"
)

// Successor returns a fresh Folder that takes the next event in place of f. Beyond what Handover tells, it knows what
// the live requests have waited for and what their preemptions are costing, so it counts their rest as f would have. It
// knows too little to explain anything. Nor can it date back, to before now, a pause that the first tap did not mark.
//
// It takes f's records of blocks. Those of requests and the CacheLog stay, and may be read meanwhile.
func (f *Folder) Successor() (*Folder, error) {
	next, err := New(f.Header)
	if err != nil {
		return nil, err
	}
	f.blur = new(blur)
	err = f.Handover(func(e *event.Event) error {
		// The events have been made, so the most of f's memory can go before as much is taken for the next.
		f.sketches, f.Identities, f.Journal = sketch.Index{}, history.Identities{}, history.Journal{}
		return next.Apply(e)
	})
	if err != nil || !f.started {
		return next, err
	}
	for _, id := range f.liveRefs() {
		next.adopt(f, f.Request(id))
	}
	if last := f.Stalls.Last(); last != nil {
		next.beginStall(f.Now, history.Stall{Cause: last.Cause})
	}
	next.arrivals, next.skipped = next.refsOf(f, f.arrivals), next.refsOf(f, f.skipped)
	next.pause = f.pause
	next.pause.wait.Word, next.pause.held = 0, next.refsOf(f, f.pause.held)
	if f.State.InGap {
		next.Gaps[len(next.Gaps)-1] = f.Gaps[len(f.Gaps)-1]
	}
	next.releasedAt, f.releasedAt = f.releasedAt, nil
	return next, nil
}

// blur takes from a past what only sentences need: which eviction took an identity, and who had it last. Blocks are
// often evicted one by one, so without these the same room holds many times the history.
type blur struct {
	claimant history.Ref // stands for all the requests that have ended in this Folder
}

// apply makes m like its neighbours. It may move its last use later, which only puts off forgetting it.
func (b *blur) apply(f *Folder, m *history.Memory) {
	if m.Evicted && m.Entry >= 0 {
		m.Entry = f.Identities.Evictions.Last().Entry
	}
	if m.Claimant > 0 && f.hashedFor == nil && !f.Request(m.Claimant).Live() { // a hybrid model's classes ask how far it got
		b.claimant = cmp.Or(b.claimant, m.Claimant)
		m.Claimant, m.Wanted = b.claimant, f.Now
	}
}

// refsOf returns f's Refs for those of an earlier Folder's requests that are live.
func (f *Folder) refsOf(earlier *Folder, ids []history.Ref) (own []history.Ref) {
	for _, id := range ids {
		if r := earlier.Request(id); r.Live() {
			own = append(own, f.Handles.Get(r.Handle))
		}
	}
	return own
}

// adopt gives a request that f has found in the handover's keyframe what an earlier Folder knew of it.
func (f *Folder) adopt(earlier *Folder, was *history.Request) {
	id := f.Handles.Get(was.Handle)
	r := f.Request(id)
	r.Arrival, r.Phase, r.HighWater, r.UnseenHighWater = was.Arrival, was.Phase, was.HighWater, was.UnseenHighWater

	// One segment for each cause stands for all its waits so far, so that a long wait takes no more room than a short.
	r.Segments = append(r.Segments[:0], history.Segment{Start: was.Start()})
	at := was.Start()
	for cause, seconds := range query.SpentBy(earlier.History, was, at, f.Now).ByCause {
		if seconds > 0 {
			r.Enter(history.Segment{Start: min(at, f.Now), Cause: history.Cause(cause)})
			at += seconds
		}
	}
	r.Enter(history.Segment{Start: f.Now, Cause: was.Current()})

	r.AdmittedStep = f.Steps.Len - int32(len(f.inFlight))
	for _, step := range earlier.inFlight {
		if step.index < was.AdmittedStep {
			r.AdmittedStep++
		}
	}
	if len(was.Preemptions) > 0 { // only the latest can still add to its cost
		last := earlier.LastPreemption(was)
		rest := history.Preemption{Time: f.Now, Resumed: last.Resumed, Ended: f.Now, Victim: id, Discarded: last.Discarded, Freed: -1}
		if math.IsNaN(last.Ended) {
			rest.Ended = math.NaN()
		}
		r.Preemptions, f.Preemptions = []int32{int32(len(f.Preemptions))}, append(f.Preemptions, rest)
	}
}
