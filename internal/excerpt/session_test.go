package excerpt

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type writeFunc = func(*event.Event) error

// recording is the bytes of a file.
type recording []byte

func record(t testing.TB, h *event.Header, events func(writeFunc) error) recording {
	t.Helper()
	var file bytes.Buffer
	w, err := store.NewWriter(&file, h, store.Options{})
	must(t, err)
	must(t, events(w.Write))
	must(t, w.Close())
	return file.Bytes()
}

func (r recording) open(t testing.TB) *store.Reader {
	t.Helper()
	f, err := input.NewReader("test", bytes.NewReader(r))
	must(t, err)
	reader, err := store.NewReader(f)
	must(t, err)
	return reader
}

func (r recording) analyze(t testing.TB) *analysis.Analysis {
	t.Helper()
	reader := r.open(t)
	a, err := analysis.New(reader.Header)
	must(t, err)
	must(t, reader.Each(a.Apply))
	return a
}

func (r recording) cut(t testing.TB, o Options) recording {
	t.Helper()
	reader := r.open(t)
	return record(t, reader.Header, func(write writeFunc) error {
		c, err := New(reader.Header, o, write)
		must(t, err)
		return errors.Join(reader.Each(c.Write), c.Close())
	})
}

func (r recording) save(t testing.TB) (path string) {
	path = filepath.Join(t.TempDir(), "events.jsonl")
	must(t, os.WriteFile(path, r, 0o600))
	return path
}

func needsOf(t testing.TB, files []recording, from, to float64) *Needs {
	n := newNeeds()
	for _, file := range files {
		must(t, n.add(file.open(t), from, to))
	}
	return n
}

func runOf(t testing.TB, files []recording) *analysis.Run {
	var all []*analysis.Analysis
	for _, file := range files {
		all = append(all, file.analyze(t))
	}
	run, err := analysis.NewRun(all)
	must(t, err)
	return run
}

const (
	blockSize      = 4
	sessionSeconds = 3
)

// engineKinds are settings for pools that are far too small for their prompts.
var engineKinds = []string{
	`"num_blocks":24`, `"num_blocks":24,"enable_prefix_caching":false`, `"num_blocks":44,"sliding_window":8`,
	`"num_blocks":40,"mamba_block_size":4`, `"num_blocks":20,"kv_offload_chunks":30`, `"num_blocks":40,"sliding_window":8,"kv_offload_chunks":50`,
}

// A harm is what keeps a recorder from seeing everything.
type harm int

const (
	unharmed harm = iota
	withGap
	attached
	forgetful
	harms
)

// session is some engines whose prompts share prefixes, and a recorder that numbers their contents.
type session struct {
	*rand.Rand
	identities map[[3]int64]int64 // by salt, parent and content
	last       int64
	used       map[int64]float64 // when each identity was last in a pool or a request
	engines    []*engine
	forgetful  bool
}

// engine passes a simulated engine's events to its file, but for those in a time that the recorder misses.
type engine struct {
	*sim.Engine
	state            *state.State
	file             bytes.Buffer
	writer           *store.Writer
	missFrom, missTo float64
	missed           bool
	offloaded        int
}

// simulate returns the files of a session.
func simulate(t testing.TB, seed uint64, kind string, ranks int, h harm) (files []recording) {
	s := &session{Rand: rand.New(rand.NewPCG(seed, 0)), identities: map[[3]int64]int64{}, last: 500, used: map[int64]float64{}}
	for rank := range ranks {
		s.engines = append(s.engines, s.newEngine(t, kind, rank, ranks))
	}
	s.forgetful = h == forgetful
	switch first := s.engines[0]; h {
	case withGap:
		first.missFrom = event.Round(sessionSeconds * s.Float64() / 2)
		first.missTo = first.missFrom + 0.3
	case attached:
		first.missFrom, first.missTo = math.Inf(-1), 0.4
	}
	const requests = 40
	for i := range requests {
		now := event.Round(sessionSeconds * float64(i) / requests)
		for _, e := range s.engines {
			must(t, e.RunUntil(now))
		}
		if h == forgetful && i%10 == 9 {
			s.forget(t, now, now-0.5)
		}
		for range ranks {
			s.engines[s.IntN(ranks)].Submit(s.request(now))
		}
	}
	for _, e := range s.engines {
		must(t, e.RunUntil(math.Inf(1)))
		must(t, e.writer.Write(&event.Event{Time: 10 * sessionSeconds, Payload: &event.End{}}))
		must(t, e.writer.Close())
		files = append(files, e.file.Bytes())
	}
	return files
}

func (s *session) newEngine(t testing.TB, kind string, rank, ranks int) *engine {
	w := &workload.Workload{Requests: []workload.Request{{InputLength: 1, OutputLength: 1}}}
	w.Config = fmt.Appendf(nil, `{%s,"block_size":%d,"max_model_len":56,"max_num_seqs":%d,"max_num_batched_tokens":%d,"async_scheduling":%t}`,
		kind, blockSize, 1+s.IntN(4), 8+s.IntN(24), s.IntN(2) == 0)
	config, err := sim.Configure(w, sim.Options{})
	must(t, err)
	h := (&sim.Simulation{Config: config, Workload: w}).Header()
	h.Source, h.Tap = event.Recorded, 4
	if ranks > 1 {
		h.RunID, h.Rank, h.Ranks, h.Replica = "run", rank, ranks, &event.Replica{Hashing: event.Hashing{Scheme: 1}}
	}
	e := &engine{missFrom: math.Inf(1)}
	e.state, err = state.New(h)
	must(t, err)
	e.writer, err = store.NewWriter(&e.file, h, store.Options{})
	must(t, err)
	resets := s.IntN(3) == 0
	e.Engine, err = sim.NewEngine(config, func(next *event.Event) error {
		s.noteUse(e.state, next.Time)
		must(t, e.write(next))
		if !resets || next.IsAnnotation() || len(e.state.Running)+len(e.state.Waiting) > 0 || s.IntN(6) > 0 {
			return nil
		}
		// The simulator does not hear of this, and may go on to hit blocks that have no identity.
		return e.write(&event.Event{Step: next.Step, Time: next.Time, Payload: &event.Change{Ops: []event.Op{{Kind: event.OpReset}}}})
	})
	must(t, err)
	return e
}

func (e *engine) write(next *event.Event) error {
	if err := e.state.Apply(next); err != nil {
		return err
	}
	if p, ok := next.Payload.(*event.Offload); ok {
		e.offloaded = p.Used
	}
	switch {
	case next.Time < e.missFrom:
		return e.writer.Write(next)
	case !e.missed && !math.IsInf(e.missFrom, -1):
		e.missed = true
		return e.writer.Write(&event.Event{Step: next.Step, Time: e.missFrom, Payload: &event.Gap{}})
	case next.Time < e.missTo || next.IsAnnotation():
		return nil
	}
	k := e.state.Keyframe()
	k.Sync, k.Totals, e.missFrom = true, nil, math.Inf(1)
	err := e.writer.Write(&event.Event{Step: next.Step, Time: next.Time, Payload: k})
	if err != nil || e.offloaded == 0 {
		return err
	}
	return e.writer.Write(&event.Event{Step: next.Step, Time: next.Time, Payload: &event.Offload{Used: e.offloaded}})
}

func (s *session) noteUse(pool *state.State, now float64) {
	for _, identity := range pool.Pool.IDs {
		s.used[identity] = now
	}
	for _, r := range slices.Concat(pool.Running, pool.Waiting) {
		for _, identity := range r.IDs.All() {
			s.used[identity] = now
		}
	}
}

// forget makes contents that have been idle since a time get new identities.
func (s *session) forget(t testing.TB, now, idleSince float64) {
	for _, e := range s.engines {
		s.noteUse(e.state, now)
	}
	before := len(s.identities)
	maps.DeleteFunc(s.identities, func(_ [3]int64, identity int64) bool { return s.used[identity] < idleSince })
	for _, e := range s.engines {
		must(t, e.writer.Write(&event.Event{Time: now, Payload: &event.Forget{Count: before - len(s.identities), IdleSince: idleSince}}))
	}
}

func (s *session) request(now float64) sim.Request {
	r := sim.Request{ID: "q" + strconv.Itoa(s.IntN(1e6)), Arrival: now, PromptLen: 1 + s.IntN(36), OutputLen: 1 + s.IntN(14)}
	r.MaxTokens, r.Sketch = r.OutputLen, &event.Sketch{Width: blockSize, Salt: max(0, s.IntN(12)-9)}
	var identity int64
	topic := int64(s.IntN(4))
	for i := range (r.PromptLen + r.OutputLen) / blockSize {
		content := 1000*topic + int64(10*i+max(1, s.IntN(12)-8))
		key := [3]int64{int64(r.Sketch.Salt), identity, content}
		if (i+1)*blockSize > r.PromptLen && s.forgetful { // a recorder numbers an output only once it is there
			delete(s.identities, key)
		}
		if s.identities[key] == 0 {
			s.last++
			s.identities[key] = s.last
		}
		identity = s.identities[key]
		r.IDs, s.used[identity] = r.IDs.Append(identity), now
		if (i+1)*blockSize <= r.PromptLen {
			r.Sketch.At, r.Sketch.Serials = append(r.Sketch.At, int32(i*blockSize)), r.Sketch.Serials.Append(content)
		}
	}
	return r
}
