package analysis

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/findings"
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
)

// Kinds of finding.
const (
	PreemptionStorm = findings.PreemptionStorm
	HeadOfLine      = findings.HeadOfLine
	SeatBound       = findings.SeatBound
	BudgetBound     = findings.BudgetBound
	PoolBound       = findings.PoolBound
	CacheThrash     = findings.CacheThrash
	CachingOff      = findings.CachingOff
	PartEarly       = findings.PartEarly

	DecodeStall       = findings.DecodeStall
	DuplicatePrefill  = findings.DuplicatePrefill
	PriorityInversion = findings.PriorityInversion
	HeldBack          = findings.HeldBack
	WastedDrafts      = findings.WastedDrafts

	// Only a Run has these.
	ScatteredRouting = findings.ScatteredRouting
	HotReplica       = findings.HotReplica
	DuplicatePrefix  = findings.DuplicatePrefix
)

// Finding is something that cost requests time, and what bears on it.
type Finding struct {
	Kind     string `json:"kind"`
	Title    string `json:"title"`
	Evidence string `json:"evidence"`
	Advice   string `json:"advice"`
	// Cost ranks findings: the seconds that requests lost to it, in all. For the cache it is an estimate, from the
	// recording's own rate of prefill.
	Cost    Number `json:"cost_s"`
	Link    Link   `json:"link"`    // the worst case, with its request
	Example *Party `json:"request"` // that request
	// Change is set only once a simulation has shown that it helps: see experiment.Adviser. Findings leaves it nil.
	Change *Change `json:"change,omitempty"`
	Figure Figure  `json:"figure"` // what a change should improve; a Comparison has it under the same key
	// Episode is its worst stretch, if it happened only now and then. Evidence is then about that stretch.
	Episode *Range `json:"episode,omitempty"`
	// NeededBlocks is, for cache thrash, about the pool that would have kept three quarters of what was lost.
	NeededBlocks int `json:"needed_blocks,omitempty"`
	// In is set in a Run, and says which file Link and Example are in.
	In *Place `json:"in,omitempty"`
}

// Change is a value for one of the engine's settings, under vLLM's name or "num_blocks".
type Change struct {
	Setting string `json:"setting"`
	Value   string `json:"value"`
}

// Findings returns what went wrong in a range, costliest first. An observed recording has none, and an imported one
// only preemptions, because they do not show causes.
func (a *Analysis) Findings(within Range) []Finding {
	h, all := a.history, []Finding{}
	found := findings.Find(h, history.Range(within))
	if len(found) == 0 {
		return all
	}
	summary := a.Summary(within)
	figures := figuresOf(query.Alone(h), &summary, history.Range(within), query.ShortPrompt(h))
	for _, f := range found {
		all = append(all, findingOf(h, f, figures))
	}
	return all
}

func findingOf(h *history.History, f findings.Finding, figures []Figure) Finding {
	finding := Finding{
		Kind: f.Kind, Title: f.Title, Evidence: f.Evidence, Advice: f.Advice, Cost: Number(f.Cost),
		Link:    linkNoted(h, f.Worst.Time, f.Worst.Req, history.NoteAdmit, history.NotePreempt),
		Example: partyOf(h, f.Worst.Req), NeededBlocks: f.NeededBlocks,
		Figure: figures[slices.IndexFunc(figures, func(g Figure) bool { return g.Key == f.Figure })],
	}
	if !f.Episode.Whole() {
		finding.Episode = new(Range(f.Episode))
	}
	return finding
}
