package findings

import (
	"fmt"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// findStorm looks for running requests that outgrew the pool. A cache reset preempts too, and is left out.
func findStorm(h *history.History, within history.Range) []Finding {
	var all losses
	for i := range h.Preemptions {
		if p := &h.Preemptions[i]; within.Has(p.Time) && !p.Reset {
			all = append(all, loss{req: p.Victim, seconds: h.LossOf(p), at: p.Time, from: p.Time, to: p.Time + h.LossOf(p)})
		}
	}
	t, found := weigh(h, within, all, amongArrivals(h))
	if !found || t.seconds() < minAffected*minWait {
		return nil
	}
	var recomputed float64
	victims := map[history.Ref]bool{}
	for i := range h.Preemptions {
		if p := &h.Preemptions[i]; t.span(within).Has(p.Time) && !p.Reset {
			victims[p.Victim] = true
			recomputed += query.CountOrNaN(p.Recomputed)
		}
	}
	evidence := fmt.Sprintf("%s of %s, which had outgrown the pool, lost %s in all", digits.Plural(len(t.losses), "preemption"),
		digits.Plural(len(victims), "request"), digits.Seconds(t.seconds()))
	if query.Known(recomputed) {
		evidence += fmt.Sprintf(", and %s had to be recomputed", digits.Plural(int(recomputed), "token"))
	}
	evidence += fmt.Sprintf(". The worst cost %s %s.", wording.Name(h, t.worst().req), digits.Seconds(t.worst().seconds))
	settings := []string{"watermark", "max_num_seqs", poolSize}
	if h.Header.Settings.Other["scheduler_reserve_full_isl"] == false {
		settings = append([]string{"scheduler_reserve_full_isl"}, settings...)
	}
	return []Finding{t.finding(Finding{
		Kind: PreemptionStorm, Title: "Preemption storm", Figure: query.KeyPreemptions, Evidence: evidence, Advice: bearing(h, settings...),
	})}
}
