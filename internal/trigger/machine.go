package trigger

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

const (
	signalDelay = 0.5 // lets the taps send what they had queued when a signal came
	leastQuiet  = 2   // outlasts the time between a hung engine's heartbeats
	mostLag     = 2   // the same: an engine that was last heard longer ago is not just late
)

// Incident is one reason to save.
type Incident struct {
	Kind   string
	Limit  Limit   // zero for a death or a signal
	Engine *Engine // nil for a signal
	Req    int     // the request that has waited longest, for TTFT and ITL
	ID     string  // the engine's for it
	// Since is when that wait began, and Time when it passed the limit. For the other kinds they are equal.
	Since, Time float64
	Reason      string // for a death, that of the gap with which the file ends, if it has one
	// Until is the end of what to save, and Heard says how far each engine had been heard by then, by its file's path.
	Until float64
	Heard map[string]float64

	seen     float64 // how far the wait has been followed
	over     bool    // it ended then
	deadline float64 // for the save, whatever the engine does
}

// Waited returns how long the request was seen to wait.
func (in *Incident) Waited() float64 { return in.seen - in.Since }

// storm is a time in which limits are passed with no quiet spell between.
type storm struct {
	latest   float64 // when one was last seen passed
	limit    string  // which that was
	held     int     // triggers since its save began
	told     int     // how many of those have been in the news
	nextNews float64
}

// Machine turns what its Engines measure into Incidents. Any goroutine may call its methods.
type Machine struct {
	limits Limits
	// A save waits for its request at most patience, and then for after. A storm ends after quiet.
	patience, after, quiet, newsInterval float64

	mu      sync.Mutex
	now     float64
	engines map[int]*Engine // by rank
	pending []*Incident
	storm   *storm       // nil while the limits are armed
	died    map[int]bool // the ranks whose tap last went in a death
	held    map[string]int
	news    []string
}

// New returns a Machine for a window of that length. A limit is at most half of it, and a save waits at most a quarter,
// so the beginning of a wait is still there when it is saved.
func New(limits Limits, keep time.Duration) *Machine {
	k := keep.Seconds()
	m := &Machine{
		limits: limits, patience: min(k/4, 60), after: min(k/10, 5), quiet: min(max(k/2, leastQuiet), 300), newsInterval: max(k, 60),
		engines: map[int]*Engine{}, died: map[int]bool{}, held: map[string]int{},
	}
	for _, kind := range limits.Kinds() {
		m.held[kind] = 0
	}
	return m
}

// Begin makes the Engine for a new file, which takes the place of its rank's earlier one.
func (m *Machine) Begin(path string, h *event.Header) error {
	s, err := state.New(h)
	if err != nil {
		return err
	}
	e := &Engine{Rank: h.Rank, Path: path, machine: m, state: s, waits: map[int]*wait{}, attached: math.Inf(1), watched: math.Inf(1)}
	s.OnOp = e.onOp
	m.mu.Lock()
	defer m.mu.Unlock()
	m.engines[e.Rank] = e
	return nil
}

// Engine returns a rank's latest Engine, or nil.
func (m *Machine) Engine(rank int) *Engine {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.engines[rank]
}

// pass takes a limit that is passed. It is told again as a wait goes on, and isNew only the first time.
func (m *Machine) pass(in Incident, isNew bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.advance(in.seen)
	waiting := m.find(isLimit)
	switch {
	case m.storm == nil && !isNew: // its storm has ended, while the tap was late or the save failed
		return
	case m.storm == nil:
		m.storm = new(storm)
		m.add(in, m.patience)
	case isNew:
		m.held[in.Kind]++
		if waiting == nil {
			m.storm.held++
		}
	}
	m.storm.latest, m.storm.limit = m.now, in.Limit.Text
	if waiting != nil && waiting.Kind == in.Kind && in.Req != 0 && waiting.givesWayTo(&in) {
		in.deadline = waiting.deadline
		*waiting = in
	}
}

// givesWayTo reports whether next is later news of the same wait, or a longer one.
func (in *Incident) givesWayTo(next *Incident) bool {
	same := in.Engine == next.Engine && in.Req == next.Req && in.Since == next.Since
	return same || next.Waited() > in.Waited()
}

func isLimit(in *Incident) bool { return in.Limit.Text != "" }

func isDeath(in *Incident) bool { return in.Kind == Death }

func (m *Machine) find(matches func(*Incident) bool) *Incident {
	if i := slices.IndexFunc(m.pending, matches); i >= 0 {
		return m.pending[i]
	}
	return nil
}

func (m *Machine) add(in Incident, within float64) {
	in.deadline = m.now + within
	m.pending = append(m.pending, &in)
}

// lose takes the end of a connection that lasted for uptime. Deaths have storms of their own, one for each engine, so
// that neither slow requests nor another engine's crash loop can hide one.
func (m *Machine) lose(orderly bool, uptime float64, in Incident) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.advance(in.Time)
	rank := in.Engine.Rank
	looping := m.died[rank] && uptime < m.quiet
	m.died[rank] = !orderly
	switch {
	case orderly:
	case m.find(isDeath) != nil:
		m.held[Death]++
	case looping:
		m.held[Death]++
		m.news = append(m.news, fmt.Sprintf("holding back a save: the engine of %s has died again, and had not stayed up for %v",
			in.Engine.Path, duration(m.quiet)))
	default:
		m.add(in, m.after)
	}
}

// Signal asks for a save, whatever else is going on.
func (m *Machine) Signal(now float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.advance(now)
	m.add(Incident{Kind: Signal, Since: m.now, Time: m.now}, signalDelay)
}

// advance moves the clock on, and arms the limits again after a quiet spell.
func (m *Machine) advance(now float64) {
	m.now = max(m.now, now)
	if s := m.storm; s != nil && m.now-s.latest >= m.quiet && m.find(isLimit) == nil {
		if s.held > 0 {
			m.news = append(m.news, fmt.Sprintf("no limit has been passed for %v, so the next will be saved; triggers held back: %d", duration(m.quiet), s.held))
		}
		m.storm = nil
	}
}

// Due returns the incidents to save now, and news for the log. When stopping, nothing waits any longer.
func (m *Machine) Due(now float64, stopping bool) (due []Incident, news []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.advance(now)
	m.pending = slices.DeleteFunc(m.pending, func(in *Incident) bool {
		ready := stopping || m.now >= in.deadline || (in.over && in.Engine.seen().Heard >= in.seen+m.after)
		if ready {
			closed := m.close(*in)
			if !stopping && (in.over || in.Kind == Signal) {
				m.align(&closed)
			}
			due = append(due, closed)
		}
		return ready
	})
	if s := m.storm; s != nil && s.held > s.told && m.now >= s.nextNews {
		s.told, s.nextNews = s.held, m.now+m.newsInterval
		m.news = append(m.news, fmt.Sprintf("holding back triggers, %d so far: %s is still being passed. Limits save again after a quiet %v; SIGUSR1 saves now",
			s.held, s.limit, duration(m.quiet)))
	}
	news, m.news = m.news, nil
	return due, news
}

// close settles how far an incident's save reaches.
func (m *Machine) close(in Incident) Incident {
	in.Until, in.Heard = m.now, map[string]float64{}
	for _, e := range append(slices.Collect(maps.Values(m.engines)), in.Engine) {
		if e != nil {
			heard := e.seen().Heard
			in.Heard[e.Path], in.Until = heard, max(in.Until, heard)
		}
	}
	return in
}

// align ends a fleet's save where all its live engines have been heard, if that is after the incident. Taps send at
// different moments, and a prompt cannot be classed while another engine's cache is out of sight.
func (m *Machine) align(in *Incident) {
	var live []float64
	for _, heard := range in.Heard {
		if m.now-heard < mostLag {
			live = append(live, heard)
		}
	}
	if len(live) < 2 || slices.Min(live) <= max(in.Time, in.seen) {
		return
	}
	in.Until = slices.Min(live)
	for path, heard := range in.Heard {
		in.Heard[path] = min(heard, in.Until)
	}
}

// LatestEvent returns how far the window of an incident's rank has moved on or, for a signal, the furthest of all.
func (m *Machine) LatestEvent(in *Incident) (latest float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for rank, e := range m.engines {
		if in.Engine == nil || in.Engine.Rank == rank {
			latest = max(latest, e.seen().Event)
		}
	}
	return latest
}

// Rearm says that an incident could not be saved, so that its storm may have another try.
func (m *Machine) Rearm(in *Incident) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if isDeath(in) {
		delete(m.died, in.Engine.Rank)
	} else if isLimit(in) && m.find(isLimit) == nil {
		m.storm = nil
	}
}

// HeldBack counts, for each kind that can fire, the triggers that were part of another's storm.
func (m *Machine) HeldBack() map[string]int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.held)
}

func duration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Millisecond)
}
