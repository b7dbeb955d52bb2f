// Package story tells what happens in the playground, in words for someone who has never seen vLLM. Every cause and
// figure is the analysis's. The words assume the playground's engine: one cache group, caching on, first come first served.
package story

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/kvreel/kvreel/app/internal/order"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// Kind is what a line tells of. Of lines that share a moment, a later kind is the more interesting.
type Kind int

// The kinds. Those before Miss are asides, which do not interrupt any other.
const (
	Finish Kind = iota
	FurtherEviction
	Miss // of a prompt that is simply new
	Resume
	Hit
	Eviction // the first
	Wait
	Surprise // a miss that one might have expected to hit
	SelfPreemption
	Preemption // of one request by another
	Rejection
)

// Line is a sentence or two about one moment.
type Line struct {
	Time float64
	Req  int
	Kind Kind
	Hits bool // it tells of an admission with a cache hit, whatever else is to be said of that
	Text string
}

// Story is lines in time order.
type Story []Line

// Tell returns the story of a small recording.
func Tell(a *analysis.Analysis) Story {
	t := teller{settings: &a.Header().Settings, resumes: map[int]int{}}
	for e := range a.Entries("admit", "evict", "resume", "finish") {
		d := a.Request(e.Req)
		switch e.Kind {
		case "evict":
			t.tellEviction(e, d)
		case "admit":
			kind, text := t.explainPrompt(d)
			t.lines = append(t.lines, Line{e.Time, d.Req, kind, d.CachedTokens > 0, text})
			t.admitted = append(t.admitted, d)
			t.tellWaits(d)
			t.tellPreemptions(d)
		case "resume":
			t.tellResumption(e, d)
		default:
			t.tellEnd(e, d)
		}
	}
	order.Sort(t.lines, func(x, y Line) int { return cmp.Compare(x.Time, y.Time) })
	return t.lines.withoutRepeatedEvictions()
}

// withoutRepeatedEvictions keeps the first of the further evictions that have nothing but asides between them.
func (s Story) withoutRepeatedEvictions() (kept Story) {
	told := false
	for _, l := range s {
		if l.Kind != FurtherEviction || !told {
			kept = append(kept, l)
		}
		told = l.Kind == FurtherEviction || (told && l.Kind < Miss)
	}
	return kept
}

// Until returns the lines up to and including a time.
func (s Story) Until(t float64) Story {
	return s[:sort.Search(len(s), func(i int) bool { return s[i].Time > t })]
}

// Latest returns the lines up to a time, the one most worth reading then first.
func (s Story) Latest(t float64) Story {
	const readingTime = 6 // seconds
	worth := func(l Line) float64 {
		if l.Kind < Miss {
			return l.Time - readingTime
		}
		return l.Time
	}
	lines := slices.Clone(s.Until(t))
	order.Sort(lines, func(x, y Line) int { return cmp.Or(cmp.Compare(worth(y), worth(x)), cmp.Compare(y.Kind, x.Kind)) })
	return lines
}

type teller struct {
	settings *event.Settings
	lines    Story
	admitted []*analysis.Detail
	resumes  map[int]int // how many each request has had
	evicted  bool
}

func (t *teller) say(at float64, req int, kind Kind, format string, args ...any) {
	t.lines = append(t.lines, Line{Time: at, Req: req, Kind: kind, Text: fmt.Sprintf(format, args...)})
}

func tokens(n int) string { return words.Plural(n, "token") }

// tellEviction is given no request if one step evicted for several.
func (t *teller) tellEviction(e analysis.Entry, d *analysis.Detail) {
	who := "the running requests"
	if d != nil {
		who = d.Name
	}
	if t.evicted {
		t.say(e.Time, e.Req, FurtherEviction, "More of the cache is evicted, to make room for %s.", who)
		return
	}
	t.evicted = true
	t.say(e.Time, e.Req, Eviction, "No empty block is left for %s, so what was unused for longest is evicted from the cache, and can no longer hit.", who)
}

func (t *teller) tellWaits(d *analysis.Detail) {
	for _, part := range d.Life.Parts {
		why := map[analysis.Cause]string{
			analysis.CauseNoSeat:      fmt.Sprintf("this engine runs at most %s at a time, and every place is taken", words.Plural(t.settings.MaxNumSeqs, "request")),
			analysis.CauseNoBlocks:    "the running requests hold so many blocks that too few are left for it",
			analysis.CauseBehind:      "requests start in order, and one ahead of it is still short of blocks",
			analysis.CauseTokenBudget: fmt.Sprintf("a step computes at most %s, and other requests have used them up", tokens(t.settings.MaxNumBatchedTokens)),
		}[part.Cause]
		if why != "" {
			t.say(part.Link.Time, d.Req, Wait, "%s has to wait: %s.", d.Name, why)
		}
	}
}

func (t *teller) tellPreemptions(d *analysis.Detail) {
	for _, p := range d.Preempted {
		lost := tokens(int(p.Discarded))
		if p.For != nil && p.For.Req != d.Req {
			t.say(p.Link.Time, d.Req, Preemption, "%s needs another block and none is free, so %s, the last to start, is preempted: it gives up its blocks, with %s, and waits.", p.For.Name, d.Name, lost)
		} else {
			t.say(p.Link.Time, d.Req, SelfPreemption, "%s needs another block and none is free. As the last to start, it preempts itself: it gives up its blocks, with %s, and waits.", d.Name, lost)
		}
	}
}

func (t *teller) tellResumption(e analysis.Entry, d *analysis.Detail) {
	p := d.Preempted[t.resumes[d.Req]]
	t.resumes[d.Req]++
	cost := "It must compute " + tokens(int(p.Recomputed)) + " a second time."
	if p.Recomputed == 0 {
		cost = "It computes nothing a second time."
	}
	t.say(e.Time, d.Req, Resume, "%s gets blocks again, %s after it was preempted. %s", d.Name, words.Duration(float64(p.Waited)), cost)
}

func (t *teller) tellEnd(e analysis.Entry, d *analysis.Detail) {
	slots := (t.settings.NumBlocks - 1) * t.settings.BlockSize // the null block holds nothing
	switch {
	case d.Status == event.FinishRejected && d.GeneratedTokens == 0 && d.PromptTokens > slots:
		t.say(e.Time, d.Req, Rejection, "%s is rejected as too long: its prompt has %s, and the whole pool has slots for %d. Shorten it, or choose a larger pool.", d.Name, tokens(d.PromptTokens), slots)
	case d.Status == event.FinishRejected:
		t.say(e.Time, d.Req, Rejection, "%s is rejected as too long: its prompt of %s and its reply do not fit the %d slots of the whole pool.", d.Name, tokens(d.PromptTokens), slots)
	default:
		t.say(e.Time, d.Req, Finish, "%s has finished its reply. Its full blocks stay in the cache, for any prompt that starts the same way, until the room is needed.", d.Name)
	}
}
