package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// Detail is all that is known of one request.
type Detail struct {
	Row
	// ToFirstToken is nil if that time is unknown. For a live request without a token it is the time so far.
	ToFirstToken *Split       `json:"to_first_token"`
	Life         Split        `json:"life"`
	Gaps         []Gap        `json:"longest_gaps"` // the longest between two tokens, longest first
	Prompt       []Tokens     `json:"prompt"`       // in the prompt's order; they add up to its length
	Preempted    []Preemption `json:"preempted"`
	Client       *ClientTimes `json:"client,omitempty"`
	// The text is there only in recordings that have it.
	PromptText   string   `json:"prompt_text,omitempty"`
	PromptPieces []string `json:"prompt_pieces,omitempty"`
	Output       []Output `json:"output,omitempty"`
}

// Gap is the time from one token to the next.
type Gap struct {
	Split
	Text string `json:"text"` // its main cause
	Link Link   `json:"link"`
}

// Output is a piece of generated text.
type Output struct {
	Time float64 `json:"time"`
	Text string  `json:"text"`
}

// ClientTimes is a request as the load driver timed it, from when it was sent.
type ClientTimes struct {
	ID     string  `json:"id"`
	Label  string  `json:"label,omitempty"`
	Sent   float64 `json:"sent"`
	Late   Number  `json:"late_s"` // from when it was due
	TTFT   Number  `json:"ttft_s"`
	TPOT   Number  `json:"tpot_s"`
	E2E    Number  `json:"e2e_s"`
	Cached Number  `json:"cached_prompt_tokens"` // as the server told it
	Error  string  `json:"error,omitempty"`
}

// Preemption is one preemption and its cost.
type Preemption struct {
	Link   Link   `json:"link"`
	Victim Party  `json:"victim"`
	For    *Party `json:"for"` // the request that needed a block; nil if unknown
	// Discarded is the tokens that the victim had computed, and Recomputed those that were computed again. The rest
	// were still cached when it resumed.
	Discarded  Number `json:"discarded_tokens"`
	Recomputed Number `json:"recomputed_tokens"`
	Freed      Number `json:"freed_blocks"` // at once: shared blocks and those the engine holds on to are not freed
	Waited     Number `json:"waited_s"`     // until it resumed
	Lost       Number `json:"lost_s"`       // until it had caught up; so far, if it has not
	Text       string `json:"text"`
}

const maxGaps = 3

// Request returns the detail of the request with that handle, or nil if there is none.
func (a *Analysis) Request(handle int) *Detail {
	h := a.history
	id := h.Handles.Get(handle)
	if id == 0 {
		return nil
	}
	a.folder.SettleClients()
	r := h.Request(id)
	d := &Detail{
		Row: rowOf(h, id), Life: splitOf(h, id, r.Start(), h.EndOf(r)),
		Gaps: longestGaps(h, id), Prompt: promptOf(h, id), Preempted: []Preemption{},
	}
	if !math.IsNaN(r.Arrival) && !math.IsNaN(r.FirstToken) {
		d.ToFirstToken = new(splitOf(h, id, r.Start(), r.FirstToken))
	} else if r.Live() && r.Generated == 0 && !math.IsNaN(r.Arrival) {
		d.ToFirstToken = new(d.Life)
	}
	for _, i := range r.Preemptions {
		d.Preempted = append(d.Preempted, costOf(h, &h.Preemptions[i]))
	}
	if c := r.Client; c != nil {
		timed := h.ClientFigures(c)
		d.Client = &ClientTimes{
			c.ID, c.Label, c.Arrival, Number(c.Arrival - c.Due), Number(timed.TTFT()), Number(timed.TPOT()), Number(timed.E2E()),
			known(history.Narrow(timed.CachedTokens)), c.Failure,
		}
	}
	if t := r.Text; t != nil {
		d.PromptText, d.PromptPieces = t.Prompt, t.Pieces
		for _, piece := range t.Output {
			d.Output = append(d.Output, Output(piece))
		}
	}
	return d
}

func costOf(h *history.History, p *history.Preemption) Preemption {
	cost := Preemption{
		Link: linkAt(h, p.Time, p.Victim), Victim: *partyOf(h, p.Victim), For: partyOf(h, p.Served),
		Discarded: known(p.Discarded), Recomputed: known(p.Recomputed), Freed: known(p.Freed),
		Waited: Number(p.Resumed - p.Time), Lost: Number(h.LossOf(p)),
	}
	cost.Text = wording.Preemption(h, p) + "; " + digits.Seconds(h.LossOf(p)) + " lost"
	if math.IsNaN(p.Ended) {
		cost.Text += " so far"
	}
	if p.Recomputed >= 0 {
		cost.Text += fmt.Sprintf(", %s recomputed, %s freed", digits.Plural(p.Recomputed, "token"), digits.Plural(p.Freed, "block"))
	}
	return cost
}

// Preemptions returns the preemptions in a range that lost the most time, at most limit of them, worst first.
func (a *Analysis) Preemptions(within Range, limit int) []Preemption {
	h := a.history
	var worst []*history.Preemption
	for i := range h.Preemptions {
		if history.Range(within).Has(h.Preemptions[i].Time) {
			worst = append(worst, &h.Preemptions[i])
		}
	}
	slices.SortStableFunc(worst, func(x, y *history.Preemption) int { return cmp.Compare(h.LossOf(y), h.LossOf(x)) })
	costs := []Preemption{}
	for _, p := range worst[:min(len(worst), max(limit, 0))] {
		costs = append(costs, costOf(h, p))
	}
	return costs
}

func longestGaps(h *history.History, id history.Ref) []Gap {
	r := h.Request(id)
	var longest []history.Range
	previous := math.NaN()
	for t := range h.OutputTimes(r) {
		// Longer by a microsecond, so that rounding does not decide among equal steps.
		at := history.FirstWhere(len(longest), func(i int) bool { return t-previous > longest[i].To-longest[i].From+1e-7 })
		if t > previous && at < maxGaps && (!r.LostTokens || query.SpentBy(h, r, previous, t).ByCause[history.Unknown] == 0) {
			longest = slices.Insert(longest, at, history.Range{From: previous, To: t})
			longest = longest[:min(len(longest), maxGaps)]
		}
		previous = t
	}
	gaps := []Gap{}
	for _, g := range longest {
		gaps = append(gaps, explainGap(h, id, g))
	}
	return gaps
}

func explainGap(h *history.History, id history.Ref, g history.Range) Gap {
	gap := Gap{Split: splitOf(h, id, g.From, g.To), Text: "cause unknown", Link: linkAt(h, g.From, id)}
	if len(gap.Parts) == 0 || h.Observed() {
		return gap
	}
	main := &gap.Parts[0]
	for i := range gap.Parts {
		if gap.Parts[i].Seconds > main.Seconds {
			main = &gap.Parts[i]
		}
	}
	if main.Cause == CauseDecode {
		blameStep(h, main, id, g)
	}
	gap.Text, gap.Link = main.Text, main.Link
	return gap
}

// blameStep names the longest step of a gap in which the request was decoding, and the prefill that it carried.
func blameStep(h *history.History, p *Part, id history.Ref, g history.Range) {
	worst, longest := int32(-1), 0.0
	for i := h.StepAt(g.To); i >= 0 && !(h.Steps.At(i).End <= g.From); i-- {
		if busy := h.Busy(i); h.Steps.At(i).End <= g.To && busy > longest {
			worst, longest = i, busy
		}
	}
	if worst < 0 {
		return
	}
	s := h.Steps.At(worst)
	p.Link = linkStep(h, s.Start, worst, id)
	switch {
	case 2*longest < p.Seconds:
		p.Text = "decode, mostly outside any step"
	case s.Top != 0 && s.Top != id:
		p.Text = fmt.Sprintf("decode, in a step that also prefilled %s of %s", digits.Plural(s.TopTokens, "token"), wording.Name(h, s.Top))
		p.Parties = []Party{*partyOf(h, s.Top)}
	default:
		p.Text = "decode, in a step of " + digits.Plural(s.Tokens, "token")
	}
}

// Find returns the handles of the requests that an id names: the client's id, the engine's, a name such as "r-12" or
// a handle. The engine's may be given without what vLLM adds to it, and then names every child of a request with n
// above 1. Failing those, it returns all whose ids contain it.
func (a *Analysis) Find(id string) []int { return query.Find(a.history, id) }
