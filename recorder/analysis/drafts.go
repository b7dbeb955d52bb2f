package analysis

import (
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// Drafts is what came of speculative decoding.
type Drafts struct {
	Checks   int `json:"checks"` // vLLM's num_drafts: the times that a step checked one request's drafts
	Proposed int `json:"proposed"`
	Accepted int `json:"accepted"`
	Rejected int `json:"rejected"`
	// AcceptanceRate is accepted / proposed, and TokensPerStep 1 + accepted / checks: vLLM's mean acceptance length.
	AcceptanceRate Number `json:"acceptance_rate"`
	TokensPerStep  Number `json:"tokens_per_step"`
}

func draftsOf(d history.Drafts) *Drafts {
	return &Drafts{d.Checks, d.Proposed, d.Accepted, d.Proposed - d.Accepted, ratio(d.Accepted, d.Proposed), 1 + ratio(d.Accepted, d.Checks)}
}

// summarizeDrafts returns nil if no engine speculates.
func summarizeDrafts(views query.Views, within history.Range) (drafts *Drafts) {
	var sum history.Drafts
	for _, v := range views {
		if v.Speculates() {
			d := v.DraftsWithin(v.Asked(within))
			sum = history.Drafts{Checks: sum.Checks + d.Checks, Proposed: sum.Proposed + d.Proposed, Accepted: sum.Accepted + d.Accepted}
			drafts = draftsOf(sum)
		}
	}
	return drafts
}

// String gives the figures in a sentence.
func (d *Drafts) String() string {
	if d.Checks == 0 {
		return "No draft was checked."
	}
	return fmt.Sprintf("%s proposed, %s accepted, %s rejected: an acceptance rate of %s, and %.2f tokens a step.",
		digits.Plural(d.Proposed, "draft"), digits.Count(d.Accepted), digits.Count(d.Rejected), d.AcceptanceRate.Format(UnitShare), float64(d.TokensPerStep))
}

// DraftsIn returns how many of a grant's tokens are drafts.
func DraftsIn(h *event.Header, g event.Grant) int { return figure.DraftsIn(h, g) }

// DraftCheck is what a step made of its drafts: those of one request, or of all.
type DraftCheck struct {
	Time     float64 `json:"time"` // of the step's completion
	Step     int     `json:"step"`
	Proposed int     `json:"proposed"`
	Accepted int     `json:"accepted"`
}

// LatestDrafts returns the latest step that had checked drafts by time t, or nil.
func (a *Analysis) LatestDrafts(t float64) *DraftCheck {
	h := a.history
	n := h.Drafts.Search(func(s *history.DraftSample) bool { return s.Time > t })
	if n == 0 {
		return nil
	}
	d, s := h.DraftsBetween(n-1, n), h.Drafts.At(n-1)
	return &DraftCheck{s.Time, s.Step, d.Proposed, d.Accepted}
}

// RequestDrafts returns an entry for each step that gave a request output, with or without drafts. It is empty if the
// engine does not speculate.
func (a *Analysis) RequestDrafts(handle int) []DraftCheck {
	h, checks := a.history, []DraftCheck{}
	r := h.ByHandle(handle)
	for _, run := range r.Tokens {
		for i := int32(0); i < run.Count && len(checks) < len(r.Checks); i++ {
			s, c := h.Steps.At(run.First+i*run.Stride), r.Checks[len(checks)]
			checks = append(checks, DraftCheck{s.End, int(s.Number), int(c.Proposed), int(c.Accepted)})
		}
	}
	return checks
}

func draftsOfRequest(r *history.Request) *Drafts {
	var sum history.Drafts
	for _, c := range r.Checks {
		sum.Add(int(c.Proposed), int(c.Accepted))
	}
	return draftsOf(sum)
}

func draftLines(h *history.History, b bucketer) []Line {
	if !h.Speculates() {
		return nil
	}
	sums, rates := make([]history.Drafts, b.n), slices.Repeat([]Number{Unknown()}, b.n)
	for i := h.Drafts.Search(func(s *history.DraftSample) bool { return s.Time >= b.From }); i < h.Drafts.Len && h.Drafts.At(i).Time <= b.To; i++ {
		d, at := h.DraftsBetween(i, i+1), b.of(h.Drafts.At(i).Time)
		sums[at].Proposed += d.Proposed
		sums[at].Accepted += d.Accepted
		rates[at] = draftsOf(sums[at]).AcceptanceRate
	}
	return []Line{{"draft_acceptance_rate", "Drafts", "accepted", UnitShare, rates}}
}
