package findings

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/join"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// An engine is hot if its requests wait far longer than the typical other's, or if it gets far more and decodes more slowly.
const (
	hotWait      = 4   // times the others' wait
	hotRequests  = 1.5 // times their requests
	hotTPOT      = 1.5 // times their time for a token
	minHotLosses = 5
)

// load is what one file's requests came to, ready to be summed over any range.
type load struct {
	*history.History
	file, engine int
	blackouts    []history.Range
	sums         []loadSum // by arrival; each includes those before it
}

type loadSum struct {
	arrival                float64
	requests, tpots        int
	waitSeconds, tpotTotal float64
}

func (s loadSum) plus(other loadSum, sign int) loadSum {
	return loadSum{
		other.arrival, s.requests + sign*other.requests, s.tpots + sign*other.tpots,
		s.waitSeconds + float64(sign)*other.waitSeconds, s.tpotTotal + float64(sign)*other.tpotTotal,
	}
}

func (s loadSum) meanWait() float64 { return s.waitSeconds / float64(max(s.requests, 1)) }
func (s loadSum) meanTPOT() float64 { return query.Ratio(s.tpotTotal, float64(s.tpots)) }

// queuedFor returns how long a request waited for its first admission, or has so far. It is 0 if that is unknown.
// The transfer of its KV from a prefill engine is no queue.
func queuedFor(h *history.History, r *history.Request) float64 {
	until := h.EndOf(r)
	switch {
	case r.Partial:
		return 0
	case r.Counted:
		until = r.Admitted
	}
	if r.Role() == history.Decodes {
		return until - r.Start() - query.SpentBy(h, r, r.Start(), until).ByCause[history.Transfer]
	}
	return until - r.Start()
}

func loadOf(run *join.Run, file int) *load {
	h := run.Files[file]
	l := &load{History: h, file: file, engine: run.EngineOf(file), blackouts: query.Blackouts(h)}
	for _, r := range h.Within(history.Range{}) {
		s := loadSum{arrival: r.Start(), requests: 1, waitSeconds: queuedFor(h, r)}
		if tpot := h.Figures(r).TPOT(); query.Known(tpot) {
			s.tpots, s.tpotTotal = 1, tpot
		}
		l.sums = append(l.sums, s)
	}
	slices.SortFunc(l.sums, func(x, y loadSum) int { return cmp.Compare(x.arrival, y.arrival) })
	for i := 1; i < len(l.sums); i++ {
		l.sums[i] = l.sums[i-1].plus(l.sums[i], 1)
	}
	return l
}

// within sums the requests that arrived in a range.
func (l *load) within(in history.Range) loadSum {
	upTo := func(after func(float64) bool) loadSum {
		if n := history.FirstWhere(len(l.sums), func(i int) bool { return after(l.sums[i].arrival) }); n > 0 {
			return l.sums[n-1]
		}
		return loadSum{}
	}
	if in.Whole() {
		in = history.Range{From: math.Inf(-1), To: math.Inf(1)}
	}
	return upTo(func(t float64) bool { return t > in.To }).plus(upTo(func(t float64) bool { return t >= in.From }), -1)
}

// inSight reports whether the engine is known to have been there at a time.
func (l *load) inSight(t float64) bool {
	return t >= l.Edges.Attached && !slices.ContainsFunc(l.blackouts, func(b history.Range) bool { return b.From < t && t < b.To })
}

func (l *load) hasNoQueue(t float64) bool {
	step := l.StepAt(t)
	return l.inSight(t) && (step < 0 || l.Steps.At(step).Waiting == 0)
}

// peers are the files of the other engines that could have served an engine's requests.
type peers []*load

// typical returns the peers' median of a figure in a range, among those that were in sight at a time.
func (all peers) typical(in history.Range, at float64, of func(loadSum) float64) float64 {
	var s figure.Sample
	for _, l := range all {
		if l.inSight(at) {
			s.Add(of(l.within(in)))
		}
	}
	return s.Sorted().Quantile(0.5)
}

func requestsOf(s loadSum) float64 { return float64(s.requests) }

func findHotReplicas(run *join.Run, within history.Range) (found []InRun) {
	var loads []*load
	for file, h := range run.Files {
		if h.HasCauses() {
			loads = append(loads, loadOf(run, file))
		}
	}
	for _, l := range loads {
		others := peers(slices.DeleteFunc(slices.Clone(loads), func(o *load) bool {
			return o.engine == l.engine || (o.Requests.Len > 1 && o.Role() != l.Role()) || !fleet.SameModel(o.Header, l.Header)
		}))
		f, hot := l.queuing(others, within)
		if !hot {
			f, hot = l.crowding(others, within)
		}
		if hot {
			f.Kind, f.Title, f.Advice = HotReplica, "A hot replica", "What bears on it: the router's policy."
			found = append(found, InRun{f, l.file})
		}
	}
	if len(found) == 0 {
		return nil
	}
	return []InRun{merge(run, found)}
}

// queuing looks for long waits in one engine's queue while another had none.
func (l *load) queuing(others peers, within history.Range) (Finding, bool) {
	least := max(minWait, minWaitSteps*query.MeanStep(l.History, within))
	var all losses
	for id, r := range l.Within(within) {
		wait := queuedFor(l.History, r)
		if middle := r.Start() + wait/2; wait >= least && slices.ContainsFunc(others, func(o *load) bool { return o.hasNoQueue(middle) }) {
			all = append(all, loss{req: id, seconds: wait, at: r.Start(), from: r.Start(), to: r.Start() + wait})
		}
	}
	t, found := weigh(l.History, within, all, func(waits losses, in history.Range, _ float64) bool {
		own := l.within(in)
		return len(waits) >= minHotLosses && float64(len(waits)) >= episodeShare*float64(own.requests) && waits.seconds() >= episodeWorst &&
			own.meanWait() >= hotWait*others.typical(in, waits.worst().at, loadSum.meanWait)
	})
	if !found {
		return Finding{}, false
	}
	in, worst := t.span(within), t.worst()
	return t.finding(Finding{Figure: query.KeyMeanTTFT, Evidence: fmt.Sprintf(
		"%s waited %s on average in its queue, while another replica had none. %s The typical one's mean wait was %s. %s waited longest: %s.",
		digits.Plural(len(t.losses), "request"), digits.Seconds(t.mean()), l.tellShare(others, in, worst.at),
		digits.Seconds(others.typical(in, worst.at, loadSum.meanWait)), wording.Name(l.History, worst.req), digits.Seconds(worst.seconds))}), true
}

func (l *load) tellShare(others peers, in history.Range, at float64) string {
	return fmt.Sprintf("It got %s, and the typical other replica %s.",
		digits.Plural(l.within(in).requests, "request"), digits.Count(int(math.Round(others.typical(in, at, requestsOf)))))
}

// crowding looks for an engine that admits all that it gets, and whose larger batches slow every token.
func (l *load) crowding(others peers, within history.Range) (Finding, bool) {
	span, own := l.Clip(within), l.within(within)
	middle := (span.From + span.To) / 2
	usual := others.typical(span, middle, loadSum.meanTPOT)
	if !(own.meanTPOT() >= hotTPOT*usual && requestsOf(own) >= hotRequests*others.typical(span, middle, requestsOf)) {
		return Finding{}, false
	}
	var all losses
	for id, r := range l.Within(within) {
		if lost := (l.Figures(r).TPOT() - usual) * float64(r.Generated-1); lost >= minWait {
			all = append(all, loss{req: id, seconds: lost, at: r.FirstToken})
		}
	}
	if len(all) < minHotLosses || all.seconds() < episodeWorst {
		return Finding{}, false
	}
	worst := all.worst()
	return Finding{Figure: figure.MeanTPOT.Key, Cost: all.seconds(), Worst: Moment{worst.at, worst.req}, Evidence: fmt.Sprintf(
		"%s Its mean TPOT was %s, against %s there. %s lost most: %s.", l.tellShare(others, span, middle),
		digits.Seconds(own.meanTPOT()), digits.Seconds(usual), wording.Name(l.History, worst.req), digits.Seconds(worst.seconds))}, true
}
