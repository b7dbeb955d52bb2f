package findings

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// loss is the time that one request lost to one cause.
type loss struct {
	req     history.Ref
	seconds float64
	at      float64 // the moment that shows it
	// from and to are the stretch that a range must cover for its figures to show the loss.
	from, to float64
}

// losses are all that one cause brought about.
type losses []loss

func (l losses) seconds() (sum float64) {
	for _, x := range l {
		sum += x.seconds
	}
	return sum
}

func (l losses) mean() float64 { return l.seconds() / float64(len(l)) }

func (l losses) worst() loss {
	return slices.MaxFunc(l, func(x, y loss) int { return cmp.Compare(x.seconds, y.seconds) })
}

// Losses that are too rare for a whole recording are still a finding where they come together and are grave. The bar is
// higher than for a whole recording, since an hour of healthy traffic has its unlucky moments.
const (
	episodeGap      = 10  // seconds with no loss that end an episode
	episodeLoss     = 5   // seconds lost in all
	episodeWorst    = 1   // seconds lost by one request
	episodeShare    = 0.1 // of the requests that arrived in it
	episodesWeighed = 8   // each costs a pass over the requests
)

// episode is losses that came close together.
type episode struct {
	losses
	span history.Range
}

// episodes returns the costliest grave episodes, costliest first.
func (l losses) episodes() (grave []episode) {
	sorted := slices.SortedStableFunc(slices.Values(l), func(x, y loss) int { return cmp.Compare(x.from, y.from) })
	for len(sorted) > 0 {
		n, end := 1, sorted[0].to
		for ; n < len(sorted) && sorted[n].from <= end+episodeGap; n++ {
			end = max(end, sorted[n].to)
		}
		// Rounded outwards, so that the range as printed selects the same requests.
		e := episode{sorted[:n], history.Range{From: math.Floor(sorted[0].from*10) / 10, To: math.Ceil(end*10) / 10}}
		if n >= minAffected && e.seconds() >= episodeLoss && e.worst().seconds >= episodeWorst {
			grave = append(grave, e)
		}
		sorted = sorted[n:]
	}
	slices.SortStableFunc(grave, func(x, y episode) int { return cmp.Compare(y.seconds(), x.seconds()) })
	return grave[:min(len(grave), episodesWeighed)]
}

// trouble is a cause's losses, once they are known to make a finding.
type trouble struct {
	losses             // those that the finding tells of: all, or its worst episode's
	episodes []episode // nil if it runs through the recording
	cost     float64
}

// weigh decides whether losses make a finding. weighty says whether those given are enough for a range, in which they
// have to concern the given share of the requests.
func weigh(h *history.History, within history.Range, all losses, weighty func(l losses, in history.Range, share float64) bool) (t trouble, found bool) {
	if len(all) < minAffected {
		return t, false
	}
	var duration float64
	for _, e := range all.episodes() {
		if !within.Whole() {
			e.span = history.Range{From: max(e.span.From, within.From), To: min(e.span.To, within.To)}
		}
		if weighty(e.losses, e.span, episodeShare) {
			t.episodes = append(t.episodes, e)
			t.cost += e.seconds()
			duration += e.span.To - e.span.From
		}
	}
	span := h.Clip(within)
	confined := t.cost >= 0.75*all.seconds() && 4*duration <= span.To-span.From
	switch {
	case !confined && weighty(all, within, minShare):
		return trouble{losses: all, cost: all.seconds()}, true
	case t.episodes == nil:
		return t, false
	}
	t.losses = t.episodes[0].losses
	return t, true
}

// amongArrivals is the usual test for weigh: the losses are as many as a share of the requests that arrived.
func amongArrivals(h *history.History) func(losses, history.Range, float64) bool {
	return func(l losses, in history.Range, share float64) bool {
		arrivals := 0
		for range h.Within(in) {
			arrivals++
		}
		return float64(len(l)) >= share*float64(arrivals)
	}
}

// span returns the range that t.losses lie in.
func (t *trouble) span(within history.Range) history.Range {
	if t.episodes == nil {
		return within
	}
	return t.episodes[0].span
}

// finding completes f, whose evidence tells of t.losses.
func (t *trouble) finding(f Finding) Finding {
	worst := t.worst()
	f.Cost, f.Worst = t.cost, Moment{worst.at, worst.req}
	if t.episodes == nil {
		return f
	}
	f.Episode = t.episodes[0].span
	f.Evidence = fmt.Sprintf("From %.1f s to %.1f s: %s", f.Episode.From, f.Episode.To, f.Evidence)
	if others := t.episodes[1:]; len(others) > 0 {
		more := digits.Plural(len(others), "other episode")
		if len(t.episodes) == episodesWeighed {
			more = "at least " + more
		}
		f.Evidence += fmt.Sprintf(" There is more of it in %s, most from %.1f s to %.1f s.", more, others[0].span.From, others[0].span.To)
	}
	return f
}
