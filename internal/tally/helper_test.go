package tally

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kvreel/kvreel/internal/totals"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/vllm"
	"github.com/kvreel/kvreel/recorder/workload"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// recording is the bytes of a file, since an event is valid only until the next is read.
type recording []byte

func (r recording) open(t testing.TB) *store.Reader {
	f, err := input.NewReader("test", bytes.NewReader(r))
	must(t, err)
	reader, err := store.NewReader(f)
	must(t, err)
	return reader
}

// simulate returns a file for each replica.
func simulate(t testing.TB, w *workload.Workload, settings map[string]string) (files []recording) {
	config, err := sim.Configure(w, sim.Options{Values: settings})
	must(t, err)
	s := sim.Simulation{Config: config, Workload: w}
	headers := s.Headers()
	buffers, writers, emits := make([]bytes.Buffer, len(headers)), make([]*store.Writer, len(headers)), make([]sim.Emit, len(headers))
	for i, h := range headers {
		writers[i], err = store.NewWriter(&buffers[i], h, store.Options{})
		must(t, err)
		emits[i] = writers[i].Write
	}
	_, err = s.RunReplicas(t.Context(), emits)
	must(t, err)
	for i := range writers {
		must(t, writers[i].Close())
		files = append(files, buffers[i].Bytes())
	}
	return files
}

// harm is what befalls a recording. Nothing is seen of the engine from one time to another.
type harm struct {
	from, to float64
	late     bool // the recording starts at to, with no gap
	resets   int  // the cache is reset after every so many events
	restart  int
}

// apply returns the recording with the harm done to it, and with no end, as a recorder's watcher sees it.
func (harm harm) apply(t testing.TB, file recording) recording {
	reader := file.open(t)
	h := *reader.Header
	if h.Replica != nil {
		h.Replica = new(*h.Replica)
		h.Replica.Restart = harm.restart
	}
	s, err := state.New(&h)
	must(t, err)
	var out bytes.Buffer
	w, err := store.NewWriter(&out, &h, store.Options{})
	must(t, err)
	hidden, events := harm.late, 0
	must(t, reader.Each(func(e *event.Event) error {
		switch e.Payload.(type) {
		case *event.Keyframe, *event.End, *event.Header:
			return nil
		}
		must(t, s.Apply(e))
		switch {
		case hidden && e.Time >= harm.to && !e.IsAnnotation():
			k := s.Keyframe()
			k.Sync, k.Totals, hidden, harm.from = true, nil, false, math.Inf(1)
			return w.Write(&event.Event{Step: e.Step, Time: e.Time, Payload: k})
		case hidden:
			return nil
		case e.Time >= harm.from:
			hidden = true
			return w.Write(&event.Event{Step: e.Step, Time: e.Time, Payload: &event.Gap{}})
		}
		must(t, w.Write(e))
		events++
		if harm.resets == 0 || events%harm.resets != 0 {
			return nil
		}
		// The simulator does not hear of this, and may go on to hit blocks that have no identity.
		reset := &event.Event{Step: e.Step, Time: e.Time, Payload: &event.Change{Ops: []event.Op{{Kind: event.OpReset}}}}
		return errors.Join(s.Apply(reset), w.Write(reset))
	}))
	must(t, w.Close())
	return out.Bytes()
}

// draw simulates requests that share prefixes, on engines whose pools are too small for them.
func draw(t testing.TB, random *rand.Rand, replicas int) (files []recording, end float64) {
	size, blocks := 4, 16+random.IntN(16)
	settings := map[string]string{"rules": []string{"0.10", "0.35"}[random.IntN(2)]}
	if random.IntN(4) == 0 { // a group of full attention, and one with a window of 128 tokens
		size, blocks, settings["rules"], settings["model"] = 32, 2*blocks, "0.35", "gpt-oss-20b"
	}
	w := &workload.Workload{Name: "drawn", HashBlockSize: size}
	for i := range replicas * (8 + random.IntN(12)) {
		r := workload.Request{ID: "q" + strconv.Itoa(i), Row: i, Arrival: end, InputLength: 1 + random.IntN(8*size), OutputLength: 1 + random.IntN(20)}
		for r.HashedTokens = r.InputLength; len(r.HashIDs)*size < r.InputLength; {
			r.HashIDs = append(r.HashIDs, workload.HashID(max(1, random.IntN(6)-2)))
		}
		if random.IntN(8) == 0 {
			r.Abort = &workload.Abort{At: end + float64(random.IntN(100))/1000}
		}
		w.Requests, end = append(w.Requests, r), end+float64(random.IntN(40/replicas))/1000
	}
	for name, value := range map[string]any{
		"block_size": size, "num_blocks": blocks, "max_model_len": 13 * size, "max_num_seqs": 1 + random.IntN(6), "replicas": replicas,
		"max_num_batched_tokens": size * (2 + random.IntN(8)), "async_scheduling": random.IntN(2) == 0,
	} {
		settings[name] = fmt.Sprint(value)
	}
	return simulate(t, w, settings), end
}

// bench is a Tally whose clock stands still until a test moves it.
type bench struct {
	*Tally
	t      testing.TB
	now    time.Time
	logged []string
	last   []Engine
}

// newBench returns a Tally that turns over after so much work, and waits for engines that lag.
func newBench(t testing.TB, generation int) *bench {
	b := &bench{t: t, now: time.Unix(1e9, 0)}
	b.Tally = New(func(line string) { b.logged = append(b.logged, line) })
	b.clock, b.limits = func() time.Time { return b.now }, limits{generation: generation, patience: 1 << 20}
	return b
}

func (b *bench) begin(h *event.Header) { b.Begin(vllm.Recording{Rank: h.Rank, Header: h}) }

// look takes a snapshot, in which no counter may be lower than in the one before.
func (b *bench) look() []Engine {
	b.t.Helper()
	engines := b.Snapshot()
	for i, before := range b.last {
		now := countersOf(engines[i])
		for name, was := range countersOf(before) {
			if !(now[name] >= was) {
				b.t.Fatalf("%s of %s went from %v to %v", name, before.Name, was, now[name])
			}
		}
	}
	b.last = engines
	return engines
}

// finish stops the Tally as the recorder does.
func (b *bench) finish() []Engine {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	b.Run(ctx, nil)
	return b.look()
}

// play feeds files of different ranks in bursts, so that some run ahead of others. It returns how many generations there were.
func (b *bench) play(random *rand.Rand, files ...recording) (generations int) {
	var readers []*store.Reader
	for _, file := range files {
		readers = append(readers, file.open(b.t))
		b.begin(readers[len(readers)-1].Header)
	}
	for current := b.ranks[0].file; len(readers) > 0; {
		i := random.IntN(len(readers))
		for range 1 + random.IntN(30) {
			e, err := readers[i].Next()
			if errors.Is(err, io.EOF) {
				readers = slices.Delete(readers, i, i+1)
				break
			}
			must(b.t, err)
			if isFromTap(e) {
				b.Event(readers[i].Header.Rank, e)
			}
			if b.ranks[0].file != current {
				generations, current = generations+1, b.ranks[0].file
			}
		}
		if random.IntN(4) == 0 {
			b.look()
		}
	}
	return generations + 1
}

// isFromTap reports whether a watcher sees such an event. The rest are a load driver's, or the file's own.
func isFromTap(e *event.Event) bool {
	switch e.Payload.(type) {
	case *event.Client, *event.Metrics, *event.Edge, *event.Life, *event.End:
		return false
	}
	return true
}

// countersOf lists an engine's counters by name, without those that are zero.
func countersOf(e Engine) map[string]float64 {
	all := map[string]float64{
		"requests": float64(e.Requests), "first tokens": float64(e.FirstTokens), "preemptions": float64(e.Preemptions),
		"recomputed": float64(e.RecomputedTokens), "lost": e.PreemptionSeconds, "gaps": float64(e.Gaps), "out of sight": e.OutOfSight,
		"evicted": float64(e.EvictedAge.Count), "ages": e.EvictedAge.Sum, "of unknown age": float64(e.EvictedUnknownAge),
	}
	for name, n := range e.Endings {
		all["ending "+name] = float64(n)
	}
	for name, seconds := range e.TTFTSeconds {
		all["cause "+name] = seconds
	}
	for name, tokens := range e.PromptTokens {
		all["class "+name] = float64(tokens)
	}
	maps.DeleteFunc(all, func(_ string, value float64) bool { return value == 0 })
	return all
}

// reported returns the Summary of each engine of whole files, as the counters that it should have.
func reported(t testing.TB, files ...recording) (engines []map[string]float64) {
	var all []*analysis.Analysis
	for _, file := range files {
		reader := file.open(t)
		a, err := analysis.New(reader.Header)
		must(t, err)
		must(t, reader.Each(func(e *event.Event) error {
			if !isFromTap(e) {
				return nil
			}
			return a.Apply(e)
		}))
		all = append(all, a)
	}
	run, err := analysis.NewRun(all)
	must(t, err)
	for _, s := range run.Summary(analysis.Range{}).Engines {
		want := map[string]float64{
			"requests": float64(s.Requests), "first tokens": float64(s.TTFT.Count), "preemptions": float64(s.Preemptions),
			"recomputed": float64(s.RecomputedTokens), "lost": float64(s.PreemptionLoss), "gaps": float64(s.Gaps), "out of sight": float64(s.GapSeconds),
			"evicted": float64(s.EvictedAge.Count), "of unknown age": float64(s.EvictedUnknownAge),
			"ending completed": float64(s.Completed), "ending aborted": float64(s.Aborted), "ending rejected": float64(s.Rejected),
			"ending failed": float64(s.Failed), "ending clipped": float64(s.Clipped), "ending end_unknown": float64(s.EndUnknown),
			"ending unfinished": float64(s.Unfinished),
		}
		if s.EvictedAge.Count > 0 {
			want["ages"] = float64(s.EvictedAge.Mean) * float64(s.EvictedAge.Count)
		}
		for _, c := range s.TTFTCauses {
			want["cause "+string(c.Cause)] = float64(c.Total)
		}
		for _, c := range s.PromptClasses {
			want["class "+string(c.Class)] = float64(c.Tokens)
		}
		engines = append(engines, want)
	}
	return engines
}

// agree compares the totals with the report's figures, and adds them to seen.
func (b *bench) agree(engines []Engine, report []map[string]float64, seen map[string]float64) {
	b.t.Helper()
	faults := slices.Clone(b.logged)
	for i, e := range engines {
		got, want := countersOf(e), report[i]
		got["ending "+totals.Unfinished] += float64(e.Live())
		names := maps.Clone(got)
		maps.Copy(names, want)
		for _, name := range slices.Sorted(maps.Keys(names)) {
			unknown := math.IsNaN(want[name]) && e.UncostedPreemptions > 0
			if !unknown && !(math.Abs(got[name]-want[name]) < 1e-6) {
				faults = append(faults, fmt.Sprintf("%s, %s: %v, and %v in the report", e.Name, name, got[name], want[name]))
			}
			seen[name] += got[name]
		}
	}
	if len(faults) > 0 {
		b.t.Fatal(strings.Join(faults, "\n"))
	}
}
