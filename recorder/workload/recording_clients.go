package workload

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// noteCause keeps a copy of why a request was sent. Row 0 is a request that the engine never saw.
func (rec *recording) noteCause(row int, cause *event.Cause) {
	if cause != nil && row > 0 {
		kept := *cause
		kept.After = slices.Clone(cause.After)
		rec.causes[row] = kept
	}
}

// restoreClients makes the workload react as the recording's clients did, if they sent all its requests and no others.
func (sum *tally) restoreClients(w *Workload) {
	h := w.Header
	if h.Clients == nil {
		return
	}
	rows, strangers := map[int]int{}, 0 // by number
	for i := range w.Requests {
		if cause, known := sum.causes[w.Requests[i].Row]; known {
			rows[cause.Number] = w.Requests[i].Row
		} else {
			strangers++
		}
	}
	// A replay writes a request's cause at its end, so the unfinished requests of a cut have none.
	if h.Ranks > max(len(w.Replicas), 1) || strangers > sum.unfinished+sum.outlived {
		w.notef("its clients reacted (%v), but they shared the engine with others or used others too, so the recorded times are kept", h.Clients)
		return
	}
	w.Clients = *h.Clients
	usable := func(seconds float64) float64 { return max(0, min(seconds, MaxSeconds)) }
	if think := w.Clients.ThinkTime; think != nil {
		w.Clients.ThinkTime = new(usable(*think))
	}
	for i := range w.Requests {
		r := &w.Requests[i]
		cause := sum.causes[r.Row]
		r.moveTo(r.Arrival-usable(cause.Held), 0)
		after := After{Think: usable(cause.Think)}
		for _, number := range cause.After {
			if row, known := rows[number]; known {
				after.Rows = append(after.Rows, row)
			}
		}
		if after.Rows != nil {
			r.After = &after
		}
	}
}
