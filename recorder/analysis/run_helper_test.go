package analysis

import (
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// simulateRun analyzes a generated workload on several replicas.
func simulateRun(t testing.TB, spec string, settings map[string]string) *Run {
	t.Helper()
	w, err := workload.Load(spec, workload.Options{})
	must(t, err)
	return simulateRunOf(t, w, settings)
}

func simulateRunOf(t testing.TB, w *workload.Workload, settings map[string]string) *Run {
	t.Helper()
	config, err := sim.Configure(w, sim.Options{Values: settings})
	must(t, err)
	s := sim.Simulation{Config: config, Workload: w}
	var files []*Analysis
	var emits []sim.Emit
	for _, h := range s.Headers() {
		a, err := New(h)
		must(t, err)
		files, emits = append(files, a), append(emits, a.Apply)
	}
	_, err = s.RunReplicas(t.Context(), emits)
	must(t, err)
	return runOf(t, files...)
}

func runOf(t tester, files ...*Analysis) *Run {
	t.Helper()
	run, err := NewRun(files)
	must(t, err)
	return run
}

func analyzeRun(t tester, files []recording) *Run {
	t.Helper()
	var all []*Analysis
	for _, file := range files {
		all = append(all, file.analyze(t))
	}
	return runOf(t, all...)
}

// withHeader returns the recording with a changed header.
func (r recording) withHeader(t tester, change func(*event.Header)) recording {
	reader := r.open(t)
	h := *reader.Header
	change(&h)
	return record(t, &h, store.Options{}, func(emit func(*event.Event) error) error { return reader.Each(emit) })
}

// asReplica makes a header that of a real engine in a run of so many.
func asReplica(rank, ranks, restart int) func(*event.Header) {
	return func(h *event.Header) {
		h.Source, h.Tap, h.RunID, h.Rank, h.Ranks = event.Recorded, 4, "run", rank, ranks
		h.Replica = &event.Replica{Restart: restart, Hashing: event.Hashing{Scheme: 1}}
	}
}

// tape is a recording that is read one event at a time.
type tape struct {
	*store.Reader
	next *event.Event // nil at the end
}

func (r recording) tape(t tester) *tape {
	p := &tape{Reader: r.open(t)}
	p.advance(t)
	return p
}

func (p *tape) advance(t tester) {
	var err error
	if p.next, err = p.Next(); errors.Is(err, io.EOF) {
		p.next = nil
	} else {
		must(t, err)
	}
}

const (
	drawnBlock   = 4
	drawnSeconds = 1.5 // within which the requests of a drawn run arrive, before stretching
)

// drawnRun is a few small engines whose prompts share prefixes, and some of which come to harm.
type drawnRun struct {
	*rand.Rand
	identities map[[2]int64]int64 // by parent and content
	stretch    float64            // of all arrival times
	settings   map[string]string
}

// drawRun returns the files of a run, by rank and restart.
func drawRun(t tester, seed uint64, harmed bool) (files []recording) {
	d := drawnRun{Rand: rand.New(rand.NewPCG(seed, 0)), identities: map[[2]int64]int64{}, stretch: 1}
	if d.IntN(3) == 0 { // longer than a sweep can undo
		d.stretch = 60
	}
	d.settings = map[string]string{
		"rules": []string{"0.10", "0.35"}[d.IntN(2)], "block_size": strconv.Itoa(drawnBlock), "max_model_len": "50",
		"max_num_batched_tokens": strconv.Itoa(6 + d.IntN(30)), "async_scheduling": strconv.FormatBool(d.IntN(2) == 0),
	}
	engines, end := 2+d.IntN(3), 2*drawnSeconds*d.stretch
	for rank := range engines {
		harm, at := -1, event.Round((0.2+0.6*d.Float64())*drawnSeconds*d.stretch)
		if harmed {
			harm = d.IntN(7)
		}
		whole := func(from, to float64, restart int) recording {
			return d.engine(t, from, to, end, asReplica(rank, engines, restart))
		}
		switch harm {
		case 0:
			files = append(files, withGap(t, whole(0, drawnSeconds*d.stretch, 0), at, at+0.2*d.stretch))
		case 1:
			files = append(files, attachedAt(t, whole(0, drawnSeconds*d.stretch, 0), at))
		case 2:
			files = append(files, withGap(t, whole(0, drawnSeconds*d.stretch, 0), at, math.Inf(1)))
		case 3:
			files = append(files, withGap(t, whole(0, drawnSeconds*d.stretch, 0), at, math.Inf(1)), whole(at+0.1, drawnSeconds*d.stretch, 1))
		default:
			files = append(files, whole(0, drawnSeconds*d.stretch, 0))
		}
	}
	return files
}

func (d *drawnRun) request(i int, arrival float64) sim.Request {
	r := sim.Request{ID: "q" + strconv.Itoa(i), Arrival: arrival, PromptLen: 1 + d.IntN(30), OutputLen: 1 + d.IntN(18)}
	r.MaxTokens = r.OutputLen
	var identity int64
	for range (r.PromptLen + r.OutputLen) / drawnBlock {
		key := [2]int64{identity, int64(max(0, d.IntN(6)-3))}
		if d.identities[key] == 0 {
			d.identities[key] = int64(len(d.identities)) + 50 // so that runs cross the words of a set
		}
		identity = d.identities[key]
		r.IDs = r.IDs.Append(identity)
	}
	return r
}

// engine records one engine whose requests arrive between two times, some at the same moment as other engines'.
func (d *drawnRun) engine(t tester, from, to, end float64, place func(*event.Header)) recording {
	d.settings["num_blocks"], d.settings["max_num_seqs"] = strconv.Itoa(14+d.IntN(3)*d.IntN(12)), strconv.Itoa(1+d.IntN(7))
	w := &workload.Workload{Requests: []workload.Request{{InputLength: 1, OutputLength: 1}}}
	config, err := sim.Configure(w, sim.Options{Values: d.settings})
	must(t, err)
	h := (&sim.Simulation{Config: config, Workload: w}).Header()
	place(h)
	pool, err := state.New(h)
	must(t, err)
	resets := d.IntN(3) == 0
	return record(t, h, store.Options{}, func(emit func(*event.Event) error) error {
		engine, err := sim.NewEngine(config, func(e *event.Event) error {
			must(t, pool.Apply(e))
			if err := emit(e); err != nil || !resets || len(pool.Running)+len(pool.Waiting) > 0 || d.IntN(8) > 0 {
				return err
			}
			// The simulator does not hear of this, and may go on to hit blocks that have no identity.
			reset := &event.Event{Step: e.Step, Time: e.Time, Payload: &event.Change{Ops: []event.Op{{Kind: event.OpReset}}}}
			must(t, pool.Apply(reset))
			return emit(reset)
		})
		must(t, err)
		for i := range 8 + d.IntN(16) {
			engine.Submit(d.request(i, from+math.Floor(d.Float64()*(to-from)*20)/20))
		}
		must(t, engine.RunUntil(math.Inf(1)))
		return emit(&event.Event{Time: end, Payload: &event.End{}})
	})
}
