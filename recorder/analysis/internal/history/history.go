// Package history holds the records that are kept of a recording: its requests, steps, waits, preemptions and blocks.
// Package fold writes them, and the rest of the analysis reads them.
package history

import (
	"math"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// History is what is known after some events of one recording.
type History struct {
	Header *event.Header
	State  *state.State // after the latest event

	First, Now float64 // the earliest and latest times seen; First is +Inf before any event
	Stopped    float64 // when the recorder stopped looking at a real engine; +Inf until then

	Requests List[Request] // by Ref; entry 0 is a placeholder
	Handles  HandleIndex
	Roles    [numRoles]int // counts the requests
	Rows     RowPacker
	Words    []string // reasons that the engine gave, by Word; entry 0 is empty
	wordOf   map[string]Word

	Steps       Packed[Step, *Step]
	Outputs     int // the sum of the Steps'
	Readings    List[Reading]
	Stalls      List[Stall]
	TokenGaps   Packed[TokenGap, *TokenGap]
	Preemptions []Preemption
	Notes       Packed[Note, *Note]
	Resets      []float64 // when the prefix cache was reset
	Ages        Packed[Aged, *Aged]
	Counters    []CounterSample
	Cues        []Cue
	Drafts      Packed[DraftSample, *DraftSample]
	Tier        Tier

	Journal    Journal
	Identities Identities
	Holdings   Holdings
	Cache      *CacheLog // nil unless the recording shares its identities with others of its run
	Blind      Blindness // why an identity that is new to the recording may not be new to the engine
	MidRun     bool      // the recording began after the engine did
	Gaps       []Range   // where events were lost
	Doubts     Doubts
	Edges      Edges
	Past       Past

	Clients       []*Client
	ClientsCached bool // the server reports cached tokens, so a client without them had none
	Metrics       map[string]*Metric
}

// New returns the history of a recording that has this header and no events yet.
func New(header *event.Header) (*History, error) {
	s, err := state.New(header)
	if err != nil {
		return nil, err
	}
	h := &History{
		Header: header, State: s, First: math.Inf(1), Now: math.Inf(-1), Stopped: math.Inf(1),
		Words: []string{""}, wordOf: map[string]Word{"": 0}, Metrics: map[string]*Metric{},
		Edges: Edges{Attached: math.Inf(-1), Cut: Range{math.Inf(-1), math.Inf(1)}},
	}
	h.Requests.Add(Request{})
	if header.Replica != nil && h.HasCauses() && len(header.Groups) > 0 {
		h.Cache = new(CacheLog)
	}
	h.Journal.Use = emptyUse(header.Settings.NumBlocks)
	h.Journal.Entries.KeepUnpacked(header.Settings.NumBlocks) // those that filled the pool are read in any order
	return h, nil
}

// Cue is one of the recording's cues, with its moment.
type Cue struct {
	Time float64
	Step int
	event.Cue
}

// Extent returns the times of the first and the latest event, or zeros before any.
func (h *History) Extent() (from, to float64) {
	if h.First > h.Now {
		return 0, 0
	}
	return h.First, h.Now
}

// Word stands for a reason in the engine's own words.
type Word uint16

// Intern returns the Word for a reason. Past 65,535 different ones, it returns the empty Word.
func (h *History) Intern(s string) Word {
	w, ok := h.wordOf[s]
	if !ok && len(h.Words) <= math.MaxUint16 {
		w = Word(len(h.Words))
		h.Words, h.wordOf[s] = append(h.Words, s), w
	}
	return w
}

// HasCauses reports whether the recording says why the scheduler did what it did.
func (h *History) HasCauses() bool {
	return h.Header.Source == event.Recorded || h.Header.Source == event.Simulated
}

// Observed reports whether the recording saw only the clients and the server's metrics.
func (h *History) Observed() bool { return h.Header.Source == event.Observed }

// Doubts counts where the analysis does not take a recording at its word.
type Doubts struct {
	Polls         int // empty steps of an engine with a KV connector
	InferredStops int // steps whose reason to admit no more was worked out from the engine's state
	UnknownStops  int // steps whose reason the state contradicts, and does not replace
	InferredPause bool
}
