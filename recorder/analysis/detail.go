package analysis

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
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
	id := a.handles.get(handle)
	if id == 0 {
		return nil
	}
	a.settleClients()
	r := a.request(id)
	d := &Detail{
		Row: a.row(id), Life: a.split(id, r.start(), a.endOf(r)),
		Gaps: a.longestGaps(id), Prompt: a.promptOf(id), Preempted: []Preemption{},
	}
	if !math.IsNaN(r.arrival) && !math.IsNaN(r.firstToken) {
		d.ToFirstToken = new(a.split(id, r.start(), r.firstToken))
	} else if r.live() && r.generated == 0 && !math.IsNaN(r.arrival) {
		d.ToFirstToken = new(d.Life)
	}
	for _, i := range r.preemptions {
		d.Preempted = append(d.Preempted, a.costOf(&a.preemptions[i]))
	}
	if c := r.client; c != nil {
		ttft, tpot, e2e := c.latencies()
		d.Client = &ClientTimes{c.id, c.label, c.sent, Number(c.sent - c.due), ttft, tpot, e2e, known(c.cached), c.failure}
		if a.clientsCached && c.failure == "" {
			d.Client.Cached = Number(max(c.cached, 0))
		}
	}
	if t := r.text; t != nil {
		d.PromptText, d.PromptPieces, d.Output = t.prompt, t.pieces, slices.Clone(t.output)
	}
	return d
}

// Find returns the handles of the requests that an id names: the client's id, the engine's, a name such as "r-12" or
// a handle, in that order. Failing those, it returns all whose ids contain it.
func (a *Analysis) Find(id string) []int {
	var byClient, byEngine, containing []int
	for _, r := range a.within(Range{}) {
		switch {
		case r.client != nil && r.client.id == id:
			byClient = append(byClient, r.handle)
		case r.id == id || Name(r.handle, r.id) == id:
			byEngine = append(byEngine, r.handle)
		case r.matches(strings.ToLower(id)):
			containing = append(containing, r.handle)
		}
	}
	if exact := slices.Concat(byClient, byEngine); len(exact) > 0 {
		return exact
	}
	if handle, err := strconv.Atoi(strings.TrimPrefix(id, "r-")); err == nil && a.handles.get(handle) != 0 {
		return []int{handle}
	}
	return containing
}

func (a *Analysis) lossOf(p *preemption) float64 {
	if math.IsNaN(p.ended) {
		return a.now - p.time
	}
	return p.ended - p.time
}

func (a *Analysis) costOf(p *preemption) Preemption {
	cost := Preemption{
		Link: a.link(p.time, p.victim), Victim: *a.party(p.victim), For: a.party(p.served),
		Discarded: known(p.discarded), Recomputed: known(p.recomputed), Freed: known(p.freed),
		Waited: Number(p.resumed - p.time), Lost: Number(a.lossOf(p)),
	}
	cost.Text = a.describePreemption(p) + "; " + seconds(a.lossOf(p)) + " lost"
	if math.IsNaN(p.ended) {
		cost.Text += " so far"
	}
	if p.recomputed >= 0 {
		cost.Text += fmt.Sprintf(", %s recomputed, %s freed", plural(p.recomputed, "token"), plural(p.freed, "block"))
	}
	return cost
}

// Preemptions returns the preemptions in a range that lost the most time, at most limit of them, worst first.
func (a *Analysis) Preemptions(within Range, limit int) []Preemption {
	var worst []*preemption
	for i := range a.preemptions {
		if within.has(a.preemptions[i].time) {
			worst = append(worst, &a.preemptions[i])
		}
	}
	slices.SortStableFunc(worst, func(x, y *preemption) int { return cmp.Compare(a.lossOf(y), a.lossOf(x)) })
	costs := []Preemption{}
	for _, p := range worst[:min(len(worst), max(limit, 0))] {
		costs = append(costs, a.costOf(p))
	}
	return costs
}

// outputTimes yields each time at which r had output.
func (a *Analysis) outputTimes(r *request) iter.Seq[float64] {
	if a.observed() && r.client != nil {
		return r.client.tokenTimes
	}
	return func(yield func(float64) bool) {
		for _, run := range r.tokens {
			for i := range run.count {
				if !yield(a.steps.at(run.first + i*run.stride).end) {
					return
				}
			}
		}
	}
}

func (c *client) tokenTimes(yield func(float64) bool) {
	t := c.firstToken
	if math.IsNaN(t) || !yield(t) {
		return
	}
	for _, gap := range c.gaps {
		if t = min(t+float64(gap), c.lastToken); !yield(t) {
			return
		}
	}
}

func (a *Analysis) longestGaps(id ref) []Gap {
	r := a.request(id)
	var longest []Range
	previous := math.NaN()
	for t := range a.outputTimes(r) {
		// Longer by a microsecond, so that rounding does not decide among equal steps.
		at := firstWhere(len(longest), func(i int) bool { return t-previous > longest[i].To-longest[i].From+1e-7 })
		if t > previous && at < maxGaps && (!r.lostTokens || a.spentBy(r, previous, t).byCause[unknown] == 0) {
			longest = slices.Insert(longest, at, Range{previous, t})
			longest = longest[:min(len(longest), maxGaps)]
		}
		previous = t
	}
	gaps := []Gap{}
	for _, g := range longest {
		gaps = append(gaps, a.explainGap(id, g))
	}
	return gaps
}

func (a *Analysis) explainGap(id ref, g Range) Gap {
	gap := Gap{Split: a.split(id, g.From, g.To), Text: "cause unknown", Link: a.link(g.From, id)}
	if len(gap.Parts) == 0 || a.observed() {
		return gap
	}
	main := &gap.Parts[0]
	for i := range gap.Parts {
		if gap.Parts[i].Seconds > main.Seconds {
			main = &gap.Parts[i]
		}
	}
	if main.Cause == CauseDecode {
		a.blameStep(main, id, g)
	}
	gap.Text, gap.Link = main.Text, main.Link
	return gap
}

// blameStep names the longest step of a gap in which the request was decoding, and the prefill that it carried.
func (a *Analysis) blameStep(p *Part, id ref, g Range) {
	worst, longest := int32(-1), 0.0
	for i := a.stepAt(g.To); i >= 0 && !(a.steps.at(i).end <= g.From); i-- {
		if busy := a.busy(i); a.steps.at(i).end <= g.To && busy > longest {
			worst, longest = i, busy
		}
	}
	if worst < 0 {
		return
	}
	s := a.steps.at(worst)
	p.Link = a.linkStep(s.start, worst, id)
	switch {
	case 2*longest < p.Seconds:
		p.Text = "decode, mostly outside any step"
	case s.top != 0 && s.top != id:
		p.Text = fmt.Sprintf("decode, in a step that also prefilled %s of %s", plural(s.topTokens, "token"), a.name(s.top))
		p.Parties = []Party{*a.party(s.top)}
	default:
		p.Text = "decode, in a step of " + plural(s.tokens, "token")
	}
}
