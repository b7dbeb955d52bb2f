package workload

import (
	"cmp"
	"math"

	"github.com/kvreel/kvreel/recorder/input"
)

// delays links the turns of a Mooncake trace that says how long its clients wait. The tools disagree:
//   - for Dynamo and AIPerf, `delay` comes before its row, from the end of the session's last turn, or of the requests
//     that Dynamo's `wait_for` names;
//   - for GenAI-Perf it comes after its row. Its files have no times, and a delay on a session's first turn.
type delays struct {
	latest map[string]sent // by session
	named  map[string]sent // by request_id
	own    map[int]float64 // by row: the delay that it carries, if the trace has no times

	given, needed bool // some row has a delay; and some row has nothing else to go by
	onFirstTurn   bool
	unknownWaits  int
	// Rows whose delay is there with no value, and the turns that wait for no time because of their own.
	null      map[int]bool
	nullWaits int
}

// sent is a request that others may follow.
type sent struct {
	row int
	end float64
}

var delayNames = []string{"delay", "delay_ms"}

// waits reports whether a row says what it waits for, and so needs no time.
func waits(row input.Row) bool {
	return !row.Get("wait_for").Empty() || !row.Get(delayNames...).Empty() && !row.Get("session_id").Empty()
}

// secondsOf reads a length of time, which is 0 if the cell is empty.
func secondsOf(c input.Cell, unit string) (float64, error) {
	if c.Empty() {
		return 0, nil
	}
	t, err := c.Float()
	switch t /= perSecond[unit]; {
	case err != nil:
		return 0, err
	case t < 0:
		return 0, c.Errorf("is negative")
	case t > MaxSeconds:
		return 0, c.Errorf("is out of range")
	}
	return t, nil
}

// link makes r follow what its row says. If it has no time, it gets the one at which it would come at an assumed pace.
func (rd *reader) link(row input.Row, r *Request, hasTime bool) error {
	d, id := &rd.delays, row.Get("request_id").Label()
	if r.Session == "" && id == "" {
		return nil
	}
	delay, err := secondsOf(row.Get(delayNames...), "ms")
	tools, toolsErr := secondsOf(row.Get("tool_wait_ms"), "ms")
	if err := cmp.Or(err, toolsErr); err != nil {
		return err
	}
	var earlier []sent
	last, continues := d.latest[r.Session]
	switch {
	case row.Has("wait_for"):
		for name := range row.Get("wait_for").Items() {
			if s, known := d.named[name.Label()]; known {
				earlier = append(earlier, s)
			} else {
				d.unknownWaits++
			}
		}
	case continues && (waits(row) || !hasTime):
		earlier = []sent{last}
	}
	d.given, d.needed = d.given || waits(row), d.needed || !hasTime && earlier != nil
	if row.Has(delayNames...) && row.Get(delayNames...).Empty() {
		if d.null == nil {
			d.null = map[int]bool{}
		}
		d.null[r.Row] = true
		if earlier != nil {
			d.nullWaits++
		}
	}
	d.onFirstTurn = d.onFirstTurn || !continues && delay > 0
	if !rd.timed && delay > 0 {
		d.own[r.Row] = delay
	}
	end := follows(r, earlier, delay+tools)
	switch {
	case hasTime:
	case earlier != nil:
		r.Arrival = end + r.After.Think
	case len(rd.w.Requests) > 0 && rd.timed:
		r.Arrival = rd.w.Requests[0].Arrival
	}
	if r.Session != "" {
		d.latest[r.Session] = sent{r.Row, r.assumedEnd()}
	}
	if id != "" {
		d.named[id] = sent{r.Row, r.assumedEnd()}
		rd.textBytes += len(id) + 64
	}
	return nil
}

// follows makes r wait for some requests, if there are any, and returns when the last of them ended.
func follows(r *Request, earlier []sent, think float64) (end float64) {
	if len(earlier) == 0 {
		return 0
	}
	r.After, end = &After{Think: think}, math.Inf(-1)
	for _, s := range earlier {
		r.After.Rows, end = append(r.After.Rows, s.row), max(end, s.end)
	}
	return end
}

// settleDelays decides, once all rows are read, what the delays mean.
func (rd *reader) settleDelays() {
	d, w := &rd.delays, rd.w
	if d.unknownWaits > 0 {
		w.notef("wait_for names %s that no earlier row has; nothing waits for those", count(d.unknownWaits, "request"))
	}
	w.Clients.FollowTurns = d.given && d.needed
	switch {
	case rd.timed:
	case !d.given:
		for i := range w.Requests {
			w.Requests[i].Arrival, w.Requests[i].After = 0, nil
		}
	case d.needed && d.onFirstTurn && len(d.named) == 0:
		w.notef("first turns have delays, so each delay is taken to come after its own row, as in GenAI-Perf; " +
			"unlike there, no history is added to a prompt")
		latest := map[string]*Request{}
		d.nullWaits = 0
		for i := range w.Requests {
			r := &w.Requests[i]
			if last := latest[r.Session]; last != nil && r.After != nil {
				r.After.Think = d.own[last.Row]
				r.Arrival = last.assumedEnd() + r.After.Think
				if d.null[last.Row] {
					d.nullWaits++
				}
			}
			latest[r.Session] = r
		}
	}
	if d.nullWaits > 0 && (d.given || rd.timed) {
		w.notef("the delay before %s is null or blank, and counts as 0; --think-time gives every turn one", count(d.nullWaits, "turn"))
	}
}
