package analysis

import (
	"slices"

	"github.com/kvreel/kvreel/internal/totals"
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// ledger says how much of a history has been added to some running totals.
type ledger struct {
	latest  history.Ref // of the requests
	open    []openRequest
	prompts []history.Ref // admitted, and not yet counted

	preemptions int
	costs       []openCost

	ages       int32 // the records before this one have been counted, and it may have grown
	agedBlocks int32 // as many as were counted of it

	gaps, closedGaps int
}

// openRequest is a request whose end has not been counted.
type openRequest struct {
	id              history.Ref
	admitted, timed bool
}

// openCost is what has been counted of a preemption whose cost may still grow.
type openCost struct {
	index   int
	tokens  int32
	seconds float64
}

var endingNames = [len(figure.Endings{})]string{
	figure.Unfinished: totals.Unfinished, figure.Completed: "completed", figure.Aborted: "aborted", figure.Rejected: "rejected",
	figure.Failed: "failed", figure.Clipped: "clipped", figure.EndUnknown: totals.EndUnknown,
}

// Count adds to kvreel's running totals what has happened since the last call, by the definitions of Summary. It leaves
// the prompts to Run.CountPrompts. Its time is that of the live requests and of what is new.
func (a *Analysis) Count(t *totals.Totals) {
	if t.Endings == nil {
		addKeys(t)
	}
	a.ledger.countRequests(a.history, t)
	a.ledger.countPreemptions(a.history, t)
	a.ledger.countEvictions(a.history, t)
	a.ledger.countGaps(a.history, t)
}

func addKeys(t *totals.Totals) {
	t.Endings, t.TTFTSeconds, t.PromptTokens = map[string]int{}, map[string]float64{}, map[string]int{}
	for _, name := range endingNames {
		t.Endings[name] = 0
	}
	for _, cause := range causes {
		t.TTFTSeconds[string(cause.public)] = 0
	}
	for _, class := range classOrder {
		t.PromptTokens[string(class.public)] = 0
	}
}

// Succeed returns an Analysis that goes on from the last call of Count, which must have come after the last event, in
// less memory. Both are good only for counting afterwards. This one takes no more events, and keeps the prompts that it
// has admitted. Another goroutine may go on counting them meanwhile.
func (a *Analysis) Succeed() (*Analysis, error) {
	folder, err := a.folder.Successor()
	if err != nil {
		return nil, err
	}
	next := &Analysis{history: folder.History, folder: folder}
	next.Count(new(totals.Totals)) // all that it starts with has been counted
	return next, nil
}

func (l *ledger) countRequests(h *history.History, t *totals.Totals) {
	for l.latest+1 < history.Ref(h.Requests.Len) {
		l.latest++
		l.open = append(l.open, openRequest{id: l.latest})
		t.Requests++
	}
	stillOpen := l.open[:0]
	for _, open := range l.open {
		r := h.Request(open.id)
		figures := h.Figures(r)
		if r.Counted && !open.admitted {
			open.admitted, l.prompts = true, append(l.prompts, open.id)
		}
		if !open.timed && query.Known(figures.TTFT()) {
			open.timed = true
			t.FirstTokens++
			for c, seconds := range query.TTFTByCause(h, query.Timed{Ref: open.id, TTFT: figures.TTFT()}) {
				t.TTFTSeconds[string(causes[c].public)] += max(seconds, 0)
			}
		}
		if r.Live() {
			stillOpen = append(stillOpen, open)
		} else {
			t.Endings[endingNames[figures.Ending]]++
		}
	}
	l.open = stillOpen
}

func (l *ledger) countPreemptions(h *history.History, t *totals.Totals) {
	for ; l.preemptions < len(h.Preemptions); l.preemptions++ {
		t.Preemptions++
		if h.FollowsUnseen(&h.Preemptions[l.preemptions]) {
			t.UncostedPreemptions++
		} else {
			l.costs = append(l.costs, openCost{index: l.preemptions})
		}
	}
	stillOpen := l.costs[:0]
	for _, counted := range l.costs {
		p := &h.Preemptions[counted.index]
		cost := openCost{counted.index, max(p.Recomputed, counted.tokens), max(h.LossOf(p), counted.seconds)}
		t.RecomputedTokens += int(cost.tokens - counted.tokens)
		t.PreemptionSeconds += cost.seconds - counted.seconds
		if victim := h.Request(p.Victim); victim.Live() && h.LastPreemption(victim) == p {
			stillOpen = append(stillOpen, cost)
		}
	}
	l.costs = stillOpen
}

func (l *ledger) countEvictions(h *history.History, t *totals.Totals) {
	for i := l.ages; i < h.Ages.Len; i++ {
		evicted := h.Ages.At(i)
		blocks := evicted.Blocks
		if i == l.ages {
			blocks -= l.agedBlocks
		}
		if evicted.Millis == history.UnknownAge {
			t.EvictedUnknownAge += int(blocks)
		} else {
			t.EvictedAge.Add(evicted.Seconds(), int(blocks))
		}
	}
	if last := h.Ages.Last(); last != nil {
		l.ages, l.agedBlocks = h.Ages.Len-1, last.Blocks
	}
}

func (l *ledger) countGaps(h *history.History, t *totals.Totals) {
	t.Gaps, l.gaps = t.Gaps+len(h.Gaps)-l.gaps, len(h.Gaps)
	closed := len(h.Gaps)
	if h.State.InGap {
		closed--
	}
	for ; l.closedGaps < closed; l.closedGaps++ {
		t.GapSeconds += h.Gaps[l.closedGaps].To - h.Gaps[l.closedGaps].From
	}
}

// CountPrompts is the rest of Analysis.Count for one of the files. It adds the prompts that were admitted up to a time,
// for which the other files must have had their events, with the run's classes.
func (r *Run) CountPrompts(file int, until float64, t *totals.Totals) {
	a := r.files[file]
	a.Count(t)
	if len(a.ledger.prompts) == 0 {
		return
	}
	r.update()
	view := r.join.View(file)
	var prompts promptTotals
	a.ledger.prompts = slices.DeleteFunc(a.ledger.prompts, func(id history.Ref) bool {
		due := view.Request(id).Admitted <= until
		if due {
			prompts.addAdmitted(view, id)
		}
		return due
	})
	for i, tokens := range prompts.byClass {
		t.PromptTokens[string(classOrder[i].public)] += tokens
	}
}
