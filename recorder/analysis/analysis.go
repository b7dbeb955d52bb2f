// Package analysis folds a recording into what happened to each request, and answers questions about it: why a
// request waited, why its prompt missed the cache, what became of a block, and which limit held the engine back.
//
// Results are plain data, with the sentences that a user reads, for the viewer and the report alike. Every query is
// valid at any point of the fold. An Analysis is not safe for concurrent use.
//
// This package declares the results and fills them in. The work is done under internal: fold turns events into the
// records of history, query computes from those, wording writes the sentences, and findings judges. For a Run,
// join sets the files against each other.
package analysis

import (
	"github.com/kvreel/kvreel/recorder/analysis/internal/fold"
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/event"
)

// Analysis is what is known after some events of one recording.
type Analysis struct {
	history *history.History
	folder  *fold.Folder
	ledger  ledger
}

// New returns the analysis of a recording that has this header and no events yet.
func New(h *event.Header) (*Analysis, error) {
	folder, err := fold.New(h)
	if err != nil {
		return nil, err
	}
	return &Analysis{history: folder.History, folder: folder}, nil
}

// NewWithoutBlockHistory is New for a caller that asks about no single block, and takes half the memory. Block tells of
// no events, a request's links name no block, and PoolUse and Prefixes know only the latest state. All else is the same.
func NewWithoutBlockHistory(h *event.Header) (*Analysis, error) {
	a, err := New(h)
	if err == nil {
		a.history.Journal.OnlyLatest = true
	}
	return a, err
}

// Apply folds in the next event. It keeps no reference to the event's memory, except that an event.Past must stay as
// it is until the next change of state.
func (a *Analysis) Apply(e *event.Event) error { return a.folder.Apply(e) }

// Header returns the recording's header.
func (a *Analysis) Header() *event.Header { return a.history.Header }

// Extent returns the times of the first and the latest event, or zeros before any.
func (a *Analysis) Extent() (from, to float64) { return a.history.Extent() }

// UTC returns the wall-clock time of t to the millisecond, or "" if the recording has no wall clock.
func (a *Analysis) UTC(t float64) string { return wording.UTC(a.history, t) }

// Caveats says what the recording cannot show.
func (a *Analysis) Caveats() []string { return wording.Caveats(a.history) }

// Cue is one of the recording's cues, with its moment.
type Cue struct {
	Time float64 `json:"time"`
	Step int     `json:"step"`
	event.Cue
}

// Cues returns the recording's cues in time order.
func (a *Analysis) Cues() []Cue {
	var cues []Cue
	for _, cue := range a.history.Cues {
		cues = append(cues, Cue(cue))
	}
	return cues
}
