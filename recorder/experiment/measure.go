package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/sim/sched"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/workload"
)

// metricsFile is the table of per-request measurements that lies beside a fixture's sidecar.
const metricsFile = "request_metrics.csv"

// Measurements are the times that a workload took on a real engine. Start with the zero value.
type Measurements struct {
	File     string   // that they were read from
	Warnings []string // about what could not be used

	name     string
	workload *workload.Workload
	places   map[string]int // of the workload's requests, by id
	requests []measured     // in arrival order; there may be fewer than the workload has
	steps    sample[timedStep]
	pauses   sample[float64] // between a completion and the next step, while requests were running
	watch    stopwatch
}

// latency holds a request's TTFT, TPOT and end-to-end time, in seconds. One that is unknown is 0.
type latency [3]float64

func newLatency(arrival, firstToken, end float64, generated int) latency {
	l := latency{firstToken - arrival, 0, end - arrival}
	if generated > 1 {
		l[1] = (end - firstToken) / float64(generated-1)
	}
	return l
}

type measured struct {
	place int // in the workload
	latency
}

type timedStep struct {
	work    sched.Work
	seconds float64
}

// sample keeps an even spread of a stream of any length, in order.
type sample[T any] struct {
	items       []T
	seen, shift int
}

func (s *sample[T]) add(item T) {
	const limit = 1 << 15
	if s.seen++; (s.seen-1)%(1<<s.shift) != 0 {
		return
	}
	if s.items = append(s.items, item); len(s.items) == limit {
		for i := range limit / 2 {
			s.items[i] = s.items[2*i]
		}
		s.items, s.shift = s.items[:limit/2], s.shift+1
	}
}

// Match completes the measurements once w has been loaded from path. A recording's come from Watch, and a fixture's
// from the table beside its sidecar.
func (m *Measurements) Match(path string, w *workload.Workload) error {
	m.File, m.name, m.workload, m.places = path, filepath.Base(path), w, map[string]int{}
	for i := range w.Requests {
		m.places[w.Requests[i].ID] = i
	}
	switch h := w.Header; {
	case h == nil:
		folder := filepath.Dir(workload.File(path))
		absolute, _ := filepath.Abs(folder) // only for its name
		m.File, m.name = filepath.Join(folder, metricsFile), filepath.Base(absolute)
		if _, err := os.Stat(m.File); err != nil {
			return fmt.Errorf("%s has no measured times: give a recording, or a fixture folder with a %s", path, metricsFile)
		}
		if err := m.readMetrics(); err != nil {
			return err
		}
	case h.Source == event.Imported:
		return fmt.Errorf("%s is in the snapshot form, which does not say what each step computed: it cannot be calibrated on", path)
	case h.Note != "":
		m.name += " (" + h.Note + ")"
	case h.Source == event.Simulated:
		m.name += " (itself simulated)"
	}
	for _, r := range m.watch.byID {
		if place, known := m.places[r.id]; known {
			m.requests = append(m.requests, measured{place, r.latency})
		}
	}
	slices.SortStableFunc(m.requests, func(a, b measured) int { return a.place - b.place })
	m.requests, m.watch = slices.CompactFunc(m.requests, func(a, b measured) bool { return a.place == b.place }), stopwatch{}
	return nil
}

func (m *Measurements) readMetrics() error {
	f, err := input.Open(m.File)
	if err != nil {
		return err
	}
	defer f.Close()
	table, err := f.Table(func(row input.Row) bool { return row.Has("request_id") && row.Has("ttft_s", "e2e_s") })
	if errors.Is(err, input.ErrNoHeader) {
		return fmt.Errorf("%w: it needs request_id, and ttft_s or e2e_s", err)
	} else if err != nil {
		return err
	}
	table.Learn([]string{"e2e_s", "ttft_s"}, nil)
	skipped, first := 0, error(nil)
	for n := 0; ; n++ {
		if err := input.CheckUnusable(skipped, n-skipped, first); err != nil {
			return err
		}
		row, err := table.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			if err = m.addRow(row); err != nil {
				err = &input.Error{File: m.File, Line: row.Line, Err: err}
			}
		} else if !errors.Is(err, input.ErrMalformed) && !errors.Is(err, input.ErrTruncated) {
			return err
		}
		if err != nil {
			if skipped++; skipped == 1 {
				first = err
			}
		}
		if errors.Is(err, input.ErrTruncated) {
			break
		}
	}
	if skipped > 0 {
		m.Warnings = append(m.Warnings, fmt.Sprintf("%d rows of measurements were left out; the first: %v", skipped, first))
	}
	return nil
}

func (m *Measurements) addRow(row input.Row) error {
	id := row.Get("request_id")
	place, known := m.places[id.Label()]
	if !known {
		return id.Errorf("is not in the workload")
	}
	r := measured{place: place}
	for i, column := range []string{"ttft_s", "tpot_s", "e2e_s"} {
		if cell := row.Get(column); !cell.Empty() {
			seconds, err := cell.Float()
			if err != nil {
				return err
			} else if seconds < 0 || seconds > workload.MaxSeconds {
				return cell.Errorf("is not a time that a request could take")
			}
			r.latency[i] = seconds
		}
	}
	if r.latency == (latency{}) {
		return id.Errorf("has no times")
	}
	m.requests = append(m.requests, r)
	return nil
}

// stopwatch is what Watch remembers between events.
type stopwatch struct {
	live    map[int]*timedRequest // those that were admitted, by handle
	byID    []identified          // until the workload is known
	lastEnd *float64              // of the latest step
	busy    bool                  // that step left requests running, and no other in flight
}

type timedRequest struct {
	*state.Request
	firstToken float64
}

type identified struct {
	id string
	latency
}

// Watch times a recording's steps and requests. It is for workload.Options.Watch: s is the state after e.
func (m *Measurements) Watch(s *state.State, e *event.Event) error {
	w := &m.watch
	switch p := e.Payload.(type) {
	case *event.Schedule:
		if w.busy {
			m.pauses.add(e.Time - *w.lastEnd)
		}
		w.busy = false
		w.track(s, p.Ops)
	case *event.Complete:
		m.timeStep(s)
		w.timeRequests(s.Done, p.Ops)
	case *event.Change:
		w.track(s, p.Ops)
	case *event.Keyframe: // the state makes its requests anew
		for handle, r := range w.live {
			if r.Request = s.Request(handle); r.Request == nil || p.Sync {
				delete(w.live, handle)
			}
		}
		w.busy = w.busy && !p.Sync
	case *event.Client:
		if times := p.TokenTimes; s.Header.Source == event.Observed && p.Error == "" && len(times) > 0 {
			w.byID = append(w.byID, identified{p.ID, newLatency(p.Sent, times[0], times[len(times)-1], p.Generated)})
		}
	}
	return nil
}

// timeStep counts from when the GPU could start on the step: under async scheduling, once the one before was done.
func (m *Measurements) timeStep(s *state.State) {
	step, w := s.Done, &m.watch
	if w.lastEnd == nil {
		w.lastEnd = new(step.Start)
	}
	timed := timedStep{seconds: step.End - max(step.Start, *w.lastEnd)}
	for _, g := range step.Grants {
		timed.work.Add(g.Tokens, g.End)
	}
	if timed.work.Tokens > 0 && timed.seconds > 0 {
		m.steps.add(timed)
	}
	*w.lastEnd, w.busy = step.End, len(s.Running) > 0 && len(s.InFlight) == 0
}

// track follows a request from its first admission, unless it is aborted.
func (w *stopwatch) track(s *state.State, ops []event.Op) {
	for i := range ops {
		switch op := &ops[i]; op.Kind {
		case event.OpAdmit:
			if r := s.Request(op.Req); r != nil && !r.Unseen && r.Admissions == 1 {
				if w.live == nil {
					w.live = map[int]*timedRequest{}
				}
				w.live[op.Req] = &timedRequest{Request: r, firstToken: math.Inf(1)}
			}
		case event.OpFinish:
			delete(w.live, op.Req)
		}
	}
}

func (w *stopwatch) timeRequests(step *state.Step, ops []event.Op) {
	for _, out := range step.Outputs {
		if r := w.live[out.Req]; r != nil {
			r.firstToken = min(r.firstToken, step.End)
		}
	}
	for i := range ops {
		r := w.live[ops[i].Req]
		if ops[i].Kind != event.OpFinish || r == nil {
			continue
		}
		arrival := r.Queued
		if delete(w.live, r.Req); r.Arrival != nil {
			arrival = *r.Arrival
		}
		if r.Generated > 0 {
			w.byID = append(w.byID, identified{cmp.Or(r.ID, strconv.Itoa(r.Req)), newLatency(arrival, r.firstToken, step.End, r.Generated)})
		}
	}
}
