package experiment

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/internal/follow"
	"github.com/kvreel/kvreel/recorder/sim/sched"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/workload"
)

// Measurements are the times that a workload took on a real engine. Start with the zero value.
type Measurements struct {
	File     string   // that they were read from
	Warnings []string // about what could not be used

	name     string
	workload *workload.Workload
	places   map[string]int // of the workload's requests, by id
	requests []measured     // those that completed, in arrival order
	leftOut  int            // the others
	steps    sample[timedStep]
	pauses   sample[float64] // between a completion and the next step, while requests were running
	watches  []*stopwatch    // one for each file, until Match
	hasPast  bool            // a file tells of the cache before it

	// Of a recording: its figures, and the latencies of each of the workload's requests, completed or not.
	recorded         figure.Tally
	preemptions      int // for lack of blocks
	resetPreemptions int // by resets of the cache
	byPlace          []latency
	// The simulator never pauses. So unpaused is recorded without the requests that a pause delayed, whose places are in paused.
	unpaused figure.Tally
	paused   map[int]bool
}

// latency holds a request's TTFT, TPOT and end-to-end time, in seconds. One that is unknown is 0.
type latency [3]float64

func latencyOf(r figure.Request) latency {
	l := latency{r.TTFT(), r.TPOT(), r.E2E()}
	for k, seconds := range l {
		if math.IsNaN(seconds) {
			l[k] = 0
		}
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

// Match completes the measurements once w has been loaded from path. A recording's come from Watch, a benchmark's
// from its own requests, and a fixture's from the table beside its sidecar.
func (m *Measurements) Match(path string, w *workload.Workload) error {
	m.File, m.name, m.workload, m.places = path, filepath.Base(path), w, map[string]int{}
	for i := range w.Requests {
		m.places[w.Requests[i].ID] = i
	}
	switch h := w.Header; {
	case h == nil && hasMeasured(w):
		m.takeMeasured()
	case h == nil:
		folder := filepath.Dir(workload.File(path))
		absolute, _ := filepath.Abs(folder) // only for its name
		m.File, m.name = filepath.Join(folder, metricsFile), filepath.Base(absolute)
		if _, err := os.Stat(m.File); err != nil {
			return fmt.Errorf("%s has no measured times: give a recording, a result of `vllm bench serve --save-detailed` or a vllm-vcr trace that has arrival times, or a fixture folder with a %s", path, metricsFile)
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
	m.byPlace, m.paused = make([]latency, len(w.Requests)), map[int]bool{}
	for _, watch := range m.watches {
		m.addTimed(watch)
	}
	slices.SortStableFunc(m.requests, func(a, b measured) int { return a.place - b.place })
	m.requests, m.watches = slices.CompactFunc(m.requests, func(a, b measured) bool { return a.place == b.place }), nil
	return nil
}

// addTimed takes in the requests that Watch timed in one file.
func (m *Measurements) addTimed(w *stopwatch) {
	w.follower.Close()
	m.preemptions += w.preemptions - w.interruptions.ResetPreemptions
	m.resetPreemptions += w.interruptions.ResetPreemptions
	places, delayed := m.placesOn(w.header), w.interruptions.Delayed(w.timed)
	for _, r := range w.timed {
		if r.Start < w.cutFrom() { // a cut's figures are those of the requests that arrived in it
			continue
		}
		r.CachedTokens = figure.CachedByClient(r.CachedTokens, r.Ending, w.serverReportsCached)
		m.recorded.Add(r.Request)
		place, known := places[r.Name]
		if known {
			m.byPlace[place] = latencyOf(r.Request)
		}
		if !delayed(r) {
			m.unpaused.Add(r.Request)
		} else if known {
			m.paused[place] = true
		}
		if known && r.Ending == figure.Completed && !r.Told && r.TTFT() > 0 {
			m.requests = append(m.requests, measured{place, m.byPlace[place]})
		} else {
			m.leftOut++
		}
	}
}

// placesOn returns the places of one engine's requests, by the ids that it knew them by. A request that a router tried on
// two engines has one id in both, to which the workload adds its place.
func (m *Measurements) placesOn(h *event.Header) map[string]int {
	w := m.workload
	if w.Replicas == nil {
		return m.places
	}
	places := map[string]int{}
	for i := len(w.Requests) - 1; i >= 0; i-- { // backwards, so that the first with an id keeps it
		if r := &w.Requests[i]; w.Replicas[r.Route].Header.Rank == h.Rank {
			places[strings.TrimSuffix(r.ID, "#"+strconv.Itoa(i))] = i
		}
	}
	return places
}

// stopwatch is what Watch remembers between the events of one file.
type stopwatch struct {
	header              *event.Header
	interruptions       follow.Interruptions
	preemptions         int
	follower            follow.Follower
	timed               []*follow.Request // until the workload is known
	serverReportsCached bool
	cutStart            *float64

	lastEnd *float64 // of the latest step
	busy    bool     // that step left requests running, and no other in flight
}

func (w *stopwatch) cutFrom() float64 {
	if w.cutStart == nil {
		return math.Inf(-1)
	}
	return *w.cutStart
}

// Watch times a recording's steps and requests. It is for workload.Options.Watch: s is the state after e.
func (m *Measurements) Watch(s *state.State, e *event.Event) error {
	w := m.stopwatchFor(s.Header)
	w.follower.Apply(s, e)
	w.interruptions.Apply(s, e)
	w.preemptions = s.Totals.Preemptions
	switch p := e.Payload.(type) {
	case *event.Schedule:
		if w.busy {
			m.pauses.add(e.Time - *w.lastEnd)
		}
		w.busy = false
	case *event.Complete:
		m.timeStep(w, s)
	case *event.Keyframe:
		w.busy = w.busy && !p.Sync
	case *event.Client:
		w.serverReportsCached = w.serverReportsCached || (s.Header.Source == event.Observed && p.Cached != nil)
	case *event.Past:
		m.hasPast = true
	case *event.Edge:
		if !p.End {
			w.cutStart = new(e.Time)
		}
	}
	return nil
}

// stopwatchFor relies on a run's files being read one after another.
func (m *Measurements) stopwatchFor(h *event.Header) *stopwatch {
	if n := len(m.watches); n > 0 && m.watches[n-1].header == h {
		return m.watches[n-1]
	}
	w := &stopwatch{header: h}
	w.follower.OnEnd = func(r *follow.Request) { w.timed = append(w.timed, r) }
	m.watches = append(m.watches, w)
	return w
}

// interruptionsSeen counts the resets and pauses in what Watch has seen, in words, before Match.
func (m *Measurements) interruptionsSeen() string {
	var all follow.Interruptions
	for _, w := range m.watches {
		all.Resets += w.interruptions.Resets
		all.Pauses = append(all.Pauses, w.interruptions.Pauses...)
	}
	return all.String()
}

// timeStep counts from when the GPU could start on the step: under async scheduling, once the one before was done.
func (m *Measurements) timeStep(w *stopwatch, s *state.State) {
	step := s.Done
	if w.lastEnd == nil {
		w.lastEnd = new(step.Start)
	}
	timed := timedStep{seconds: step.End - max(step.Start, *w.lastEnd)}
	for _, g := range s.Header.Groups { // the model is not known yet, but its windows and chunks are
		if tokens := max(g.SlidingWindow, g.AttentionChunkSize); tokens > timed.work.Reach.Tokens {
			timed.work.Reach = sched.Reach{Tokens: tokens, Chunked: g.AttentionChunkSize > 0}
		}
	}
	for _, g := range step.Grants {
		timed.work.Add(g.Tokens, g.End)
	}
	if timed.work.Tokens > 0 && timed.seconds > 0 {
		m.steps.add(timed)
	}
	*w.lastEnd, w.busy = step.End, len(s.Running) > 0 && len(s.InFlight) == 0
}
