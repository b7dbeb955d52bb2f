// Package fold turns the events of a recording into the records of a history.History, in one pass.
package fold

import (
	"fmt"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/sketch"
)

// Folder writes a History. Its own fields are what it must remember from one event to the next.
type Folder struct {
	*history.History

	started        bool            // an event has changed the state
	step           int             // the highest that an event has had
	tokenBeforeCut map[int]float64 // by handle: the time of the last token before a cut's start
	inFlight       []flight
	churn          []churnSample
	sketches       sketch.Index
	clientsSeen    int // how many clients the last call of SettleClients covered

	pause pause
	blur  *blur // nil until Successor

	releasedAt []float64 // by block: when it last lost its last reference; NaN, or nil for all, if that was out of sight

	told             toldPast // only until the first change of state
	since            float64  // the time from which the cache's contents are known
	filledEarlierFor []int8   // by block: the group that it was filled for before the recording; nil unless a past said so

	transfers   map[int]transfer      // by job
	hashedFor   []int8                // by block: the group that its identity is counted in; nil unless the engine is hybrid
	groupCopies map[groupIdentity]int // the blocks that hold each identity, for the CacheLog of a hybrid engine
	loggedFor   []int8                // by block: the group that groupCopies counts it in

	onceHeld history.Holdings // not 0 for what groupCopies has ever counted

	// Requests whose latest segment lasts only until the next step is scheduled: those that no step has considered
	// yet, and those that the latest step gave no tokens or no blocks.
	arrivals, skipped []history.Ref

	// What the event being applied is, and has done so far.
	ops                       []event.Op // those not yet applied
	betweenSteps, resetsCache bool
	admitted                  []history.Ref
	freed                     map[history.Ref]int32 // blocks, by who released them
	stopStrings               []stopString
}

// New returns a Folder for a recording that has this header.
func New(header *event.Header) (*Folder, error) {
	h, err := history.New(header)
	if err != nil {
		return nil, err
	}
	f := &Folder{History: h, freed: map[history.Ref]int32{}, tokenBeforeCut: map[int]float64{}, pause: pause{idleSince: math.NaN()}}
	f.transfers, f.since = map[int]transfer{}, math.Inf(-1)
	if history.IsHybrid(header.Groups) {
		f.hashedFor = make([]int8, header.Settings.NumBlocks)
		if h.Cache != nil {
			f.groupCopies, f.loggedFor = map[groupIdentity]int{}, make([]int8, header.Settings.NumBlocks)
		}
	}
	h.State.OnOp = f.onOp
	return f, nil
}

// Apply folds in the next event. It keeps no reference to the event's memory, except that an event.Past must stay as
// it is until the next change of state.
func (f *Folder) Apply(e *event.Event) error {
	if e.IsAnnotation() {
		f.annotate(e)
		return nil
	}
	switch p := e.Payload.(type) {
	case *event.Header:
		return f.State.Apply(e)
	case *event.Keyframe:
		if f.Observed() || f.started && !p.Sync && !f.State.InGap && f.Header.Source != event.Imported {
			return nil // it repeats what the events before it add up to
		}
	}
	f.advance(e.Time)
	f.noticeStandstill()
	err := f.change(e)
	if k, ok := e.Payload.(*event.Keyframe); ok && !f.started && err == nil {
		f.attach(k)
	}
	if !f.started && !f.History.Past.Told {
		f.since = max(f.since, f.Now)
	}
	f.started, f.step, f.told = true, max(f.step, e.Step), toldPast{}
	f.endAtStopStrings()
	if err == nil {
		f.followPause()
		f.takeReading(e)
		f.logQueue()
	}
	if f.Identities.Full {
		return fmt.Errorf("the recording has more than %d block identities, or they are not numbered in order: "+
			"cut it with convert --from and --to", history.MaxPages*history.PageLen)
	}
	return err
}

func (f *Folder) change(e *event.Event) error {
	switch p := e.Payload.(type) {
	case *event.Schedule:
		return f.schedule(e, p)
	case *event.Complete:
		return f.complete(e, p)
	case *event.Change:
		return f.applyOps(e, p.Ops)
	case *event.Keyframe:
		return f.synchronize(e, p)
	case *event.Patch:
		return f.patch(e, p)
	case *event.Gap:
		f.gap(p)
	case *event.Request:
		if err := f.State.Apply(e); err != nil {
			return err
		}
		f.arrive(p)
		return nil
	}
	return f.State.Apply(e)
}

// advance compares, as the fold does wherever it runs for each event: under WebAssembly, min and max of floats are calls.
func (f *Folder) advance(t float64) {
	if t < f.First {
		f.First = t
	}
	if t > f.Now {
		f.Now = t
	}
}

func (f *Folder) annotate(e *event.Event) {
	switch p := e.Payload.(type) {
	case *event.Text:
		if id := f.Handles.Get(p.Req); id != 0 {
			f.Request(id).AddOutput(e.Time, p.Text)
		}
	case *event.Cue:
		cue := history.Cue{Time: e.Time, Step: e.Step, Cue: *p}
		at := history.FirstWhere(len(f.Cues), func(i int) bool { return f.Cues[i].Time > cue.Time })
		f.Cues = slices.Insert(f.Cues, at, cue)
	case *event.Client:
		f.addClient(p)
		f.believeClient(f.Handles.Get(p.Req))
		f.endAtStopStrings()
	case *event.Metrics:
		f.addMetrics(e.Time, p)
	case *event.Edge:
		f.addEdge(e.Time, p)
	case *event.Life:
		f.addLife(p)
	case *event.Offload:
		f.offload(e.Time, p)
	case *event.Past:
		f.awaitKeyframe(e.Time, p)
	case *event.Forget:
		f.Blind, f.since = max(f.Blind, history.Forgotten), max(f.since, p.IdleSince)
		f.logSight(history.SightDimmed)
	case *event.End:
		f.end(e.Time)
	}
}
