package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
)

// Detail is all that is known of one request.
type Detail struct {
	Row
	Answer Answer `json:"answer"`
	// ToFirstToken is nil if that time is unknown. For a live request without a token it is the time so far.
	ToFirstToken *Split       `json:"to_first_token"`
	Life         Split        `json:"life"`
	Gaps         []Gap        `json:"longest_gaps"` // the longest between two tokens, longest first
	Prompt       []Tokens     `json:"prompt"`       // in the prompt's order; they add up to its length
	Preempted    []Preemption `json:"preempted"`
	Client       *ClientTimes `json:"client,omitempty"`
	Drafts       *Drafts      `json:"drafts,omitempty"` // if the engine speculates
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
	id := a.history.Handles.Get(handle)
	if id == 0 {
		return nil
	}
	a.folder.SettleClients()
	return detailOf(query.View{History: a.history}, id)
}

func detailOf(v query.View, id history.Ref) *Detail {
	h, r := v.History, v.Request(id)
	pieces, _ := v.Prompt(id)
	d := &Detail{
		Row: rowOf(v, id), Life: splitOf(h, id, r.Start(), h.EndOf(r)),
		Gaps: longestGaps(h, id), Prompt: promptOf(h, id, pieces), Preempted: []Preemption{},
	}
	if !math.IsNaN(r.Arrival) && !math.IsNaN(r.FirstToken) {
		d.ToFirstToken = new(splitOf(h, id, r.Start(), r.FirstToken))
	} else if r.Live() && r.Generated == 0 && !math.IsNaN(r.Arrival) {
		d.ToFirstToken = new(d.Life)
	}
	d.Answer = answerOf(h, id, d)
	d.Answer.Text = wording.OnlyHalf(r) + d.Answer.Text
	if h.Speculates() {
		d.Drafts = draftsOfRequest(r)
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
	return Preemption{
		Link: linkNoted(h, p.Time, p.Victim, history.NotePreempt), Victim: *partyOf(h, p.Victim), For: partyOf(h, p.Served),
		Discarded: known(p.Discarded), Recomputed: known(p.Recomputed), Freed: known(p.Freed),
		Waited: Number(p.Resumed - p.Time), Lost: Number(h.LossOf(p)), Text: wording.PreemptionCost(h, p),
	}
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
	gaps := []Gap{}
	for _, g := range query.LongestGaps(h, h.Request(id), maxGaps) {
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
	index := query.LongestStep(h, g)
	if index < 0 {
		return
	}
	text, prefilled := wording.DecodeGap(h, id, index, p.Seconds)
	p.Text, p.Link = text, linkStep(h, h.Steps.At(index).Start, index, id)
	if prefilled != 0 {
		p.Parties = []Party{*partyOf(h, prefilled)}
	}
}

// Find returns the handles of the requests that an id names: the client's id, the engine's, a name such as "r-12" or
// a handle; or a trace id, which names all the trace's requests. The engine's may be given without what vLLM adds to it, and then names every child of a request with n
// above 1. Failing those, it returns all whose ids contain it.
func (a *Analysis) Find(id string) []int { return query.Find(a.history, id) }
