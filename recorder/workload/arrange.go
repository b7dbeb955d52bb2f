package workload

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/recorder/input"
)

// arrange applies the options that work on every workload, which has at least one request.
func (w *Workload) arrange(o Options) error {
	w.Seed = o.Seed
	keepOrder := o.FileOrder || o.AsWritten && w.Format == FormatCohort
	if !keepOrder {
		w.sort()
	}
	if o.Limit > 0 && o.Limit < len(w.Requests) {
		clear(w.Requests[o.Limit:])
		w.Requests = w.Requests[:o.Limit]
	}
	w.nameRequests()
	if err := w.chooseClients(o); err != nil {
		return err
	}
	if o.RequestRate > 0 {
		if err := w.respace(o); err != nil {
			return err
		}
	}
	origin := w.Requests[0].Arrival
	if o.AsWritten && w.TimeUnit != unitDate {
		origin = 0
	}
	return w.retime(origin, cmp.Or(o.TimeScale, 1))
}

func (w *Workload) sort() {
	byArrival := func(a, b Request) int {
		return cmp.Or(cmp.Compare(a.Arrival, b.Arrival), cmp.Compare(a.ArrivalStep, b.ArrivalStep), cmp.Compare(a.Row, b.Row))
	}
	if !slices.IsSortedFunc(w.Requests, byArrival) {
		slices.SortFunc(w.Requests, byArrival)
		if w.Format != formatGenerated && w.Format != formatRecording && !w.interleaved {
			w.notef("the rows were not in arrival order, and were sorted")
		}
	}
}

// nameRequests numbers the requests if the file names none, and otherwise makes the names unique.
func (w *Workload) nameRequests() {
	if !slices.ContainsFunc(w.Requests, func(r Request) bool { return r.ID != "" }) {
		for i := range w.Requests {
			w.Requests[i].ID = strconv.Itoa(i)
		}
		return
	}
	taken, renamed := make(map[string]bool, len(w.Requests)), 0
	for i := range w.Requests {
		r := &w.Requests[i]
		if r.ID == "" || taken[r.ID] {
			renamed++
		}
		for r.ID == "" || taken[r.ID] {
			r.ID += "#" + strconv.Itoa(i)
		}
		taken[r.ID] = true
	}
	if renamed > 0 {
		w.notef("added #N to the id of %s whose id was missing or taken", count(renamed, "request"))
	}
}

// respace keeps the order of the requests and draws new gaps between them. Turns that follow move with their session's start.
func (w *Workload) respace(o Options) error {
	if w.Stepped {
		return errors.New("a scenario's requests arrive at steps, so a request rate cannot apply")
	}
	random, now := newDice(o.Seed, 1), 0.0
	moved := map[int]float64{} // seconds, by row; empty unless turns follow
	for i := range w.Requests {
		r := &w.Requests[i]
		arrival := now
		by, follows := 0.0, false
		if r.After != nil && len(r.After.Rows) > 0 {
			by, follows = moved[r.After.Rows[0]]
		}
		if follows {
			moved[r.Row], arrival = by, r.Arrival+by
		} else {
			now += random.gap(1 / o.RequestRate)
			if w.Clients.FollowTurns {
				moved[r.Row] = arrival - r.Arrival
			}
		}
		r.moveTo(arrival, 0)
	}
	if w.Clients.FollowTurns {
		slices.SortStableFunc(w.Requests, func(a, b Request) int { return cmp.Compare(a.Arrival, b.Arrival) })
	}
	return nil
}

// Scaled returns r with its arrival and think time multiplied by factor. Steps are rounded. A client's patience stays as it was.
func (r Request) Scaled(factor float64) Request {
	r.scale(factor)
	return r
}

func (r *Request) scale(factor float64) {
	if r.After != nil && factor != 1 {
		r.After = &After{Rows: r.After.Rows, Think: r.After.Think * factor}
	}
	r.moveTo(r.Arrival*factor, int(math.Round(min(float64(r.ArrivalStep)*factor, 1<<53))))
}

func (r *Request) moveTo(arrival float64, step int) {
	if r.Abort != nil {
		r.Abort = &Abort{At: r.Abort.At + (arrival - r.Arrival), Step: r.Abort.Step + step - r.ArrivalStep}
	}
	r.Arrival, r.ArrivalStep = arrival, step
}

// retime counts times from origin and scales them.
func (w *Workload) retime(origin, scale float64) error {
	for i := range w.Requests {
		r := &w.Requests[i]
		arrival := r.Arrival - origin
		if w.TimeUnit == unitDate {
			arrival = math.Round(arrival*1e9) / 1e9 // dates are exact to the nanosecond; the rest is the subtraction's noise
		}
		r.moveTo(arrival, r.ArrivalStep)
		r.scale(scale)
		if gap := math.Abs(r.Arrival - w.Requests[0].Arrival); !(gap <= MaxSeconds) || r.ArrivalStep > MaxSeconds {
			return fmt.Errorf("%w: request %s (row %d) arrives more than %.0f seconds or steps after the first; "+
				"check its time, --time-unit and --time-scale", input.ErrLimit, input.Quote(r.ID), r.Row+1, MaxSeconds)
		}
	}
	return nil
}
