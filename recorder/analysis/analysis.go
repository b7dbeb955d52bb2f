// Package analysis folds a recording into what happened to each request, and answers questions about it: why a
// request waited, why its prompt missed the cache, what became of a block, and which limit held the engine back.
//
// Results are plain data, with the sentences that a user reads, for the viewer and the report alike. Every query is
// valid at any point of the fold. An Analysis is not safe for concurrent use.
package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// Analysis is what is known after some events of one recording.
type Analysis struct {
	header *event.Header
	state  *state.State

	first, now float64 // the earliest and latest times seen; first is +Inf before any event
	started    bool    // an event has changed the state

	requests list[request] // by ref; entry 0 is a placeholder
	handles  handleIndex
	rows     rowPacker
	words    []string // reasons that the engine gave, by word; entry 0 is empty
	wordOf   map[string]word

	steps       list[step]
	inFlight    []flight
	stalls      list[stall]
	tokenGaps   list[tokenGap]
	preemptions []preemption
	notes       list[note]

	journal    journal
	identities identities
	blind      blindness // why an identity that is new to the recording may not be new to the engine
	midRun     bool
	gaps       []Range
	counters   []counterSample
	churn      []churnSample

	// Requests whose latest segment lasts only until the next step is scheduled.
	fresh, starved []ref
	head           ref
	// What the event being applied has done so far.
	admitted []ref
	freed    map[ref]int32

	clients       []*client
	clientsCached bool // the server reports cached tokens, so a client without them had none
	clientsSeen   int  // how many clients the last call of settleClients covered
	metrics       map[string]*metric
	cues          []Cue
}

// New returns the analysis of a recording that has this header and no events yet.
func New(h *event.Header) (*Analysis, error) {
	s, err := state.New(h)
	if err != nil {
		return nil, err
	}
	a := &Analysis{
		header: h, state: s, first: math.Inf(1), now: math.Inf(-1),
		words: []string{""}, wordOf: map[string]word{"": 0},
		freed: map[ref]int32{}, metrics: map[string]*metric{},
	}
	a.requests.add(request{})
	a.journal.init(h.Settings.NumBlocks)
	s.OnOp = a.onOp
	return a, nil
}

// Header returns the recording's header.
func (a *Analysis) Header() *event.Header { return a.header }

// Extent returns the times of the first and the latest event, or zeros before any.
func (a *Analysis) Extent() (from, to float64) {
	if a.first > a.now {
		return 0, 0
	}
	return a.first, a.now
}

// Apply folds in the next event. It keeps no reference to the event's memory.
func (a *Analysis) Apply(e *event.Event) error {
	if e.IsAnnotation() {
		a.annotate(e)
		return nil
	}
	switch p := e.Payload.(type) {
	case *event.Header:
		return a.state.Apply(e)
	case *event.Keyframe:
		if a.started && !p.Sync && !a.state.InGap && a.header.Source != event.Imported {
			return nil // it repeats what the events before it add up to
		}
	}
	a.advance(e.Time)
	err := a.change(e)
	if a.started = true; a.identities.full {
		return fmt.Errorf("the recording has more than %d block identities, or they are not numbered in order: "+
			"cut it with convert --from and --to", maxPages*pageLen)
	}
	return err
}

func (a *Analysis) change(e *event.Event) error {
	switch p := e.Payload.(type) {
	case *event.Schedule:
		return a.schedule(e, p)
	case *event.Complete:
		return a.complete(e, p)
	case *event.Change:
		return a.applyOps(e, p.Ops)
	case *event.Keyframe:
		return a.synchronize(e, p)
	case *event.Patch:
		return a.patch(e, p)
	case *event.Gap:
		a.gap(p)
	case *event.Request:
		if err := a.state.Apply(e); err != nil {
			return err
		}
		a.arrive(p)
		return nil
	}
	return a.state.Apply(e)
}

func (a *Analysis) advance(t float64) { a.first, a.now = min(a.first, t), max(a.now, t) }

func (a *Analysis) annotate(e *event.Event) {
	switch p := e.Payload.(type) {
	case *event.Text:
		if id := a.handles.get(p.Req); id != 0 {
			a.request(id).addOutput(e.Time, p.Text)
		}
	case *event.Cue:
		cue := Cue{Time: e.Time, Step: e.Step, Cue: *p}
		at := firstWhere(len(a.cues), func(i int) bool { return a.cues[i].Time > cue.Time })
		a.cues = slices.Insert(a.cues, at, cue)
	case *event.Client:
		a.addClient(p)
	case *event.Metrics:
		a.addMetrics(e.Time, p)
	case *event.Forget:
		a.blind = max(a.blind, forgotten)
	}
}

// Cue is one of the recording's cues, with its moment.
type Cue struct {
	Time float64 `json:"time"`
	Step int     `json:"step"`
	event.Cue
}

// Cues returns the recording's cues in time order.
func (a *Analysis) Cues() []Cue { return slices.Clone(a.cues) }

// word stands for a reason in the engine's own words.
type word uint16

func (a *Analysis) intern(s string) word {
	w, ok := a.wordOf[s]
	if !ok && len(a.words) <= math.MaxUint16 {
		w = word(len(a.words))
		a.words, a.wordOf[s] = append(a.words, s), w
	}
	return w
}

// hasCauses reports whether the recording says why the scheduler did what it did.
func (a *Analysis) hasCauses() bool {
	return a.header.Source == event.Recorded || a.header.Source == event.Simulated
}

func (a *Analysis) observed() bool { return a.header.Source == event.Observed }
