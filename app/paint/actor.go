package paint

import (
	"math"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/order"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// actor is what the stage knows of a request that it shows.
type actor struct {
	req    int
	title  string
	live   *state.Request   // nil once it has finished
	detail *analysis.Detail // nil while the analysis is under way
	table  []int32          // of the main cache group

	prompt, hit, written int // tokens
	stored               int // tokens that have a slot
	writing              int // the last of those, which a step in flight is computing
	final                int // tokens at its end, as far as that is known, so that its card keeps its layout
	pieces               []string
}

// mostCards is how many requests the picture Blocks shows in full.
const mostCards = 4

// cardCount returns for how many requests there is a place: as many as are ever there at once.
func (c *staging) cardCount() int {
	if c.View.Mode == view.Playground { // what will be sent is not known
		return mostCards
	}
	n := 2
	if len(c.cast.Bars) == 1 && !c.cast.Bars[0].Live {
		n = 1
	}
	for _, bar := range c.cast.Bars {
		n = max(n, bar.Row+1)
	}
	return min(n, mostCards)
}

// chooseActors gives each place a request, or nil. In order of arrival, a request gets the place that has been vacant
// longest, and keeps it after it has finished, until another needs it.
func (c *staging) chooseActors() []*actor {
	n := c.cardCount()
	holders, vacantFrom := make([]int, n), slices.Repeat([]float64{math.Inf(-1)}, n)
	bars := slices.Clone(c.cast.Bars)
	order.Sort(bars, func(a, b analysis.Bar) int { return a.Req - b.Req })
	for _, bar := range bars {
		if r := c.State.Request(bar.Req); r != nil || endOf(bar) <= c.Time+sameMoment {
			place := slices.Index(vacantFrom, slices.Min(vacantFrom))
			if c.State.Request(holders[place]) == nil && (vacantFrom[place] < c.Time || r == nil || r.Running) {
				holders[place] = bar.Req
			}
			vacantFrom[place] = max(vacantFrom[place], endOf(bar))
		}
	}
	// The analysis may be late, and a request may have passed one that came earlier.
	for _, r := range slices.Concat(c.State.Running, c.State.Waiting[:min(len(c.State.Waiting), n)]) {
		if slices.Contains(holders, r.Req) {
			continue
		}
		place := slices.Index(holders, 0)
		if place < 0 && r.Running {
			place = slices.IndexFunc(holders, func(req int) bool { other := c.State.Request(req); return other == nil || !other.Running })
		}
		if place >= 0 {
			holders[place] = r.Req
		}
	}
	actors := make([]*actor, n)
	for i, req := range holders {
		actors[i] = c.newActor(req)
	}
	return actors
}

func endOf(bar analysis.Bar) float64 {
	if bar.Live {
		return math.Inf(1)
	} else if len(bar.Segments) == 0 {
		return bar.Start
	}
	return bar.Segments[len(bar.Segments)-1].End
}

// sameMoment is the seconds within which the analysis's times, which are sums, equal the recording's.
const sameMoment = 1e-6

func (c *staging) detailOf(req int) *analysis.Detail {
	switch {
	case req == 0:
		return nil
	case c.cast.Detail != nil:
		return c.cast.Detail(req)
	case c.Details != nil:
		return c.Details.Request(req)
	}
	return nil
}

// newActor returns nil unless the request is live or is known to have ended.
func (c *staging) newActor(req int) *actor {
	r, detail := c.State.Request(req), c.detailOf(req)
	a := &actor{req: req, live: r, detail: detail}
	if detail != nil {
		a.title, a.prompt, a.written, a.pieces = detail.Name, detail.PromptTokens, detail.GeneratedTokens, detail.PromptPieces
		a.final, a.hit = a.length(), -1
		if detail.CachedTokens.Known() {
			a.hit = int(detail.CachedTokens)
		} else if detail.GeneratedTokens == 0 { // it was never admitted
			a.hit = 0
		}
	}
	switch {
	case r != nil:
		if r.Admissions <= 1 || detail == nil { // the count is that of its first admission, as in the totals
			a.hit = r.Cached
		}
		a.title, a.prompt, a.written, a.pieces = Name(r), r.PromptLen, r.Generated, r.Pieces
		a.stored, a.writing = min(r.Computed, a.length()), stepFills(c.State, req)[req].writing
		if len(r.Tables) > 0 {
			a.table = r.Tables[c.mainGroup()]
		}
	case detail == nil || !(float64(detail.End) <= c.Time+sameMoment):
		return nil
	}
	a.final = max(a.final, a.length())
	if len(a.pieces) != a.prompt {
		a.pieces = nil
	} else if detail != nil && len(detail.Output) == detail.GeneratedTokens {
		a.pieces = slices.Clone(a.pieces)
		for _, piece := range detail.Output {
			a.pieces = append(a.pieces, piece.Text)
		}
	}
	return a
}

func (a *actor) length() int { return a.prompt + a.written }

// word returns the text of a token, or "" if the recording lacks it.
func (a *actor) word(i int) string {
	if i >= len(a.pieces) {
		return ""
	}
	return strings.Join(strings.Fields(strings.ReplaceAll(a.pieces[i], "\n", `\n`)), " ")
}

// mainGroup returns the cache group whose table stands for a request's: the first with full attention, if there is one.
func (c *staging) mainGroup() int {
	return max(0, slices.IndexFunc(c.State.Header.Groups, func(g event.Group) bool { return g.Kind == event.FullAttention }))
}

func (c *staging) blockSize() int {
	if groups := c.State.Header.Groups; len(groups) > 0 {
		return max(groups[c.mainGroup()].BlockSize, 1)
	}
	return max(c.State.Header.Settings.BlockSize, 1)
}

// status says what the request is doing, in wordings from the longest to the shortest.
func (a *actor) status(c *staging) ([]string, Colour) {
	p := c.Palette
	if a.live == nil {
		switch a.detail.Status {
		case event.FinishStop, event.FinishLength:
			return []string{"finished"}, p.Muted
		case event.FinishAbort:
			return []string{"aborted"}, p.Muted
		}
		return []string{a.detail.Status}, p.Preempted
	}
	switch c.Phase(a.live) {
	case "prefill":
		return []string{"reading its prompt", "reading"}, p.Ink
	case "recompute":
		return []string{"recomputing what it lost", "recomputing"}, p.Ink
	case "decode":
		return []string{"writing its reply", "writing"}, p.Ink
	case "preempted":
		if lost := a.lost(); lost > 0 {
			return []string{"preempted: lost " + words.Plural(lost, "slot"), "preempted: lost " + words.Count(lost)}, p.Preempted
		}
		return []string{"preempted"}, p.Preempted
	}
	return []string{"waiting in the queue", "waiting"}, p.Muted
}

// lost returns the tokens that had a slot when the request was last preempted, or 0 if that is not known.
func (a *actor) lost() int {
	if a.live == nil || a.detail == nil || a.live.Preemptions == 0 || a.live.Preemptions > len(a.detail.Preempted) {
		return 0
	}
	if discarded := a.detail.Preempted[a.live.Preemptions-1].Discarded; discarded.Known() {
		return int(discarded)
	}
	return 0
}

func (a *actor) numbers(c *staging) []figure {
	hit := countOf("", a.hit, "hit").unless(!c.shows(slide.Hits))
	if a.hit < 0 {
		hit.value = "?"
	}
	return []figure{pluralOf("", a.prompt, "prompt token").or("prompt", "in"), countOf("", a.written, "written").or("written", "out"), hit}
}

// times returns how long the request waited to be admitted and for its first token. The wait counts up as it happens.
func (a *actor) times(c *staging) []figure {
	waited := figure{before: "waited", value: "?"}.or("waited", "wait")
	first := figure{before: "first token after", value: "?"}.or("1st token", "1st token", "first")
	if a.detail != nil && a.detail.Queue.Known() {
		waited.value = words.Duration(float64(a.detail.Queue))
	}
	if r := a.live; r != nil && r.Admissions == 0 && !r.Running && !r.Unseen {
		arrival := r.Queued
		if r.Arrival != nil {
			arrival = *r.Arrival
		}
		waited.value = words.Duration(max(c.Time-arrival, 0))
	}
	if a.detail != nil && a.detail.TTFT.Known() {
		first.value = words.Duration(float64(a.detail.TTFT))
	}
	return []figure{waited.unless(a.live == nil && waited.value == "?"), first.unless(a.written == 0)}
}

// recomputed returns the tokens that the request has had to compute again so far, and after how many preemptions.
func (a *actor) recomputed() (tokens, preemptions int) {
	if a == nil || a.detail == nil {
		return 0, 0
	}
	for i, p := range a.detail.Preempted {
		r := a.live
		switch {
		case r != nil && i >= r.Preemptions:
			return tokens, preemptions
		case r != nil && i == r.Preemptions-1 && !r.Running:
		case r != nil && i == r.Preemptions-1 && p.Discarded.Known():
			tokens += max(min(r.Computed, int(p.Discarded))-r.Cached-r.Loaded, 0)
		case p.Recomputed.Known():
			tokens += int(p.Recomputed)
		default:
			continue
		}
		preemptions++
	}
	return tokens, preemptions
}
