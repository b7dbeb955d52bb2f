package tally

import (
	"cmp"
	"math"
	"time"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/internal/totals"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// rank follows one engine through its files.
type rank struct {
	number int
	name   string
	header *event.Header
	totals totals.Totals

	// state is kept apart from the analysis, so that another can start from it if that fails. After an event that does
	// not apply, it is nil until a keyframe.
	state    *state.State
	file     *analysis.Analysis // takes the events; nil after a failure
	previous *analysis.Analysis // the same file in the old generation, during a turnover
	// ended is the engine's file before this one, whose contents the rest of a fleet may ask for. Earlier ones are forgotten.
	ended *analysis.Analysis
	work  int  // that file has had
	due   bool // to pass to the next generation in this turnover

	now           float64 // of the latest event
	nowAt         time.Time
	attached      bool
	heard, silent bool // it has had an event since the last tick; it has had none since the tick before
	sight
}

// older returns the rank's file in the older generation.
func (r *rank) older() *analysis.Analysis { return cmp.Or(r.previous, r.file) }

// begin goes on to the engine's next file. The last one's prompts have been counted.
func (r *rank) begin(h *event.Header, inFleet bool, now time.Time) (err error) {
	if live := r.totals.Live(); live > 0 {
		r.totals.Endings[totals.Unfinished] += live
	}
	if r.header == nil {
		r.now = math.Inf(-1)
	} else {
		r.loseSight(now)
	}
	last := r.file
	r.header, r.name, r.attached = h, fleet.Name(h), true
	r.state, r.file, r.ended, r.work = nil, nil, nil, 0
	if last != nil && inFleet && h.Replica != nil && last.Apply(&event.Event{Time: r.now, Payload: &event.End{}}) == nil {
		r.ended = last
	}
	r.state, err = state.New(h)
	if err != nil {
		return err
	}
	r.file, err = analysis.New(h)
	if err != nil {
		return err
	}
	r.file.Count(&r.totals) // which gives them their keys
	return nil
}

func (r *rank) apply(e *event.Event, now time.Time) error {
	if !e.IsAnnotation() {
		r.now, r.nowAt = max(r.now, e.Time), now
	}
	_, isKeyframe := e.Payload.(*event.Keyframe)
	err := r.follow(e, isKeyframe)
	if err != nil || r.file == nil {
		return err
	}
	r.work += workOf(e)
	err = r.file.Apply(e)
	switch {
	case err != nil:
	case r.state.InGap:
		r.loseSight(now)
	case isKeyframe:
		r.file.Count(&r.totals)
		r.regainSight(now, r.totals.GapSeconds)
	}
	return err
}

// follow applies an event to the rank's own state.
func (r *rank) follow(e *event.Event, isKeyframe bool) (err error) {
	s := r.state
	r.state = nil // in case it fails
	if s == nil && isKeyframe {
		s, err = state.New(r.header)
	}
	if s == nil {
		return err
	}
	err = s.Apply(e)
	if err == nil {
		r.state = s
	}
	return err
}

// drop gives up the analysis after a failure, with what it has not counted yet.
func (r *rank) drop(now time.Time) {
	if r.file != nil || r.previous != nil {
		r.totals.Gaps++
	}
	r.file, r.previous, r.work = nil, nil, 0
	r.loseSight(now)
}

// startAgain starts an analysis from the state, as after a gap.
func (r *rank) startAgain(now time.Time) error {
	file, err := analysis.New(r.header)
	if err != nil {
		return err
	}
	k := r.state.Keyframe()
	k.Sync = true
	for _, p := range []event.Payload{&event.Gap{}, k} {
		if err := file.Apply(&event.Event{Time: r.now, Payload: p}); err != nil {
			return err
		}
	}
	// Most of the requests that it finds were counted on arriving.
	var found totals.Totals
	file.Count(&found)
	live := r.totals.Live()
	r.totals.Requests += max(found.Requests-live, 0)
	r.totals.Endings[totals.EndUnknown] += max(live-found.Requests, 0)
	r.file = file
	r.regainSight(now, r.totals.GapSeconds)
	return nil
}

func (r *rank) snapshot(now time.Time) Engine {
	e := Engine{
		Rank: r.number, Name: r.name, Totals: r.totals.Clone(), OutOfSight: r.outOfSight(now),
		Attached: r.attached, History: math.NaN(),
	}
	if r.file != nil && r.hiddenSince.IsZero() && !math.IsInf(r.now, -1) {
		pool := &r.state.Pool
		e.Pool = &Pool{InUse: pool.Used + pool.Shared, Cached: pool.Cached, Empty: pool.Empty}
		e.History = r.now - r.file.RemembersSince() + now.Sub(r.nowAt).Seconds()
	}
	return e
}
