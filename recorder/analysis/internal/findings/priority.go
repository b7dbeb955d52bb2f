package findings

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
)

// priorityInversion looks for requests that waited for a seat or for blocks while less urgent ones ran. vLLM orders
// the queue by priority, and never preempts in order to admit.
func (w *waits) priorityInversion() []Finding {
	if !query.HasPriorities(w.h) {
		return nil
	}
	bySeats, byPool := w.behindLessUrgent(w.seats), w.behindLessUrgent(w.pool)
	all, held, settings, causes := bySeats, "seats", []string{"max_num_seqs"}, []history.Cause{history.NoSeat}
	if byPool.seconds() > bySeats.seconds() {
		all, held, settings, causes = byPool, "blocks", []string{poolSize}, []history.Cause{history.NoBlocks, history.Behind}
	}
	t, found := weigh(w.h, w.within, all, amongArrivals(w.h))
	if !found {
		return nil
	}
	why := " A waiting request never displaces a running one, whatever its priority."
	if w.h.Header.Settings.Policy != "priority" {
		why, settings = " The policy is first come, first served.", append(settings, "scheduling_policy")
	}
	return w.finding(&t, Finding{
		Kind: PriorityInversion, Title: "Less urgent requests hold the " + held, Figure: query.KeyUrgentTTFT,
		Evidence: w.tell(&t, "urgent request", "while less urgent ones held "+held) + why, Advice: bearing(w.h, settings...),
	}, causes...)
}

// behindLessUrgent returns the waits in the middle of which a less urgent request had been admitted, and had not ended.
func (w *waits) behindLessUrgent(all losses) (inverted losses) {
	h := w.h
	var admitted []*history.Request
	for _, r := range h.Within(history.Range{}) {
		if r.Counted || r.Generated > 0 {
			admitted = append(admitted, r)
		}
	}
	slices.SortFunc(admitted, func(x, y *history.Request) int { return cmp.Compare(x.Admitted, y.Admitted) })
	middle := func(l loss) float64 { return l.from + l.seconds/2 }
	// busyUntil holds, for each priority, the latest end of a request admitted so far. Expired entries are dropped, so it
	// stays as small as the running set.
	busyUntil := map[int32]float64{}
	for _, l := range slices.SortedFunc(slices.Values(all), func(x, y loss) int { return cmp.Compare(middle(x), middle(y)) }) {
		for ; len(admitted) > 0 && admitted[0].Admitted <= middle(l); admitted = admitted[1:] {
			r := admitted[0]
			if until, known := busyUntil[r.Priority]; !known || h.EndOf(r) > until {
				busyUntil[r.Priority] = h.EndOf(r)
			}
		}
		maps.DeleteFunc(busyUntil, func(_ int32, until float64) bool { return until <= middle(l) })
		leastUrgent := int32(math.MinInt32)
		for priority := range busyUntil {
			leastUrgent = max(leastUrgent, priority)
		}
		if leastUrgent > h.Request(l.req).Priority {
			inverted = append(inverted, l)
		}
	}
	return inverted
}
