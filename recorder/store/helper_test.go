package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

var (
	plain      = store.Options{}
	snapshots  = store.Options{Snapshots: true}
	manyFrames = store.Options{Compression: store.Zstd}.WithFrameWork(1500)
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	file, err := os.ReadFile("testdata/v1/" + name)
	must(t, err)
	return file
}

func tryOpen(file []byte) (*store.Reader, error) {
	f, err := input.NewReader("f", bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	return store.NewReader(f)
}

func open(t testing.TB, file []byte) *store.Reader {
	t.Helper()
	r, err := tryOpen(file)
	must(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

func contents(b *store.Buffer) []byte {
	file, _ := io.ReadAll(io.NewSectionReader(b, 0, b.Size()))
	return file
}

// record returns the file of the events that produce gives to its argument.
func record(t testing.TB, h *event.Header, options store.Options, produce func(func(*event.Event) error) error) []byte {
	t.Helper()
	var file store.Buffer
	w, err := store.NewWriter(&file, h, options)
	must(t, err)
	must(t, errors.Join(produce(w.Write), w.Close()))
	return contents(&file)
}

func convert(t testing.TB, file []byte, options store.Options) []byte {
	t.Helper()
	r := open(t, file)
	options.Start = r.Start
	return record(t, r.Header, options, r.Each)
}

// simulated is a crowded run with hits, evictions, preemptions and aborts. Odd seeds schedule asynchronously.
func simulated(t testing.TB, seed int) []byte {
	t.Helper()
	random := rand.New(rand.NewPCG(uint64(seed), 5))
	w, err := workload.Load("gen:chat,sessions=4,system=12,input=8,output=12,think=0.01,rate=200", workload.Options{Seed: int64(seed)})
	must(t, err)
	for i := range w.Requests {
		if r := &w.Requests[i]; random.IntN(6) == 0 {
			r.Abort = &workload.Abort{At: r.Arrival + random.Float64()/20}
		}
		w.Requests[i].Priority = random.IntN(3)
	}
	config, err := sim.Configure(w, sim.Options{Values: map[string]string{
		"rules": []string{"0.35", "0.10"}[seed/2%2], "async_scheduling": fmt.Sprint(seed%2 == 1), "block_size": "4",
		"scheduling_policy": []string{"fcfs", "priority"}[seed/4%2], "enable_prefix_caching": fmt.Sprint(seed%5 != 4),
		"num_blocks": fmt.Sprint(14 + random.IntN(14)), "max_num_batched_tokens": "24", "max_num_seqs": "6", "max_model_len": "512",
	}})
	must(t, err)
	s := &sim.Simulation{Config: config, Workload: w}
	return record(t, s.Header(), plain, func(write func(*event.Event) error) error {
		_, err := s.Run(t.Context(), write)
		return err
	})
}

// withGaps loses 7 events in every 40, as a tap does when its reader stalls.
func withGaps(t testing.TB, file []byte) []byte {
	t.Helper()
	r := open(t, file)
	s, err := state.New(r.Header)
	must(t, err)
	return record(t, r.Header, plain, func(write func(*event.Event) error) error {
		return r.Each(func(e *event.Event) error {
			must(t, s.Apply(e))
			switch n := r.Line() % 40; {
			case n < 33 || e.IsAnnotation():
				return write(e)
			case n == 33:
				return write(&event.Event{Step: e.Step, Time: e.Time, Payload: &event.Gap{}})
			case n == 39:
				k := s.Keyframe()
				k.Sync, k.Totals = true, nil
				return write(&event.Event{Step: e.Step, Time: e.Time, Payload: k})
			}
			return nil
		})
	})
}

func check(t testing.TB, file []byte) (end *state.State, faults []state.Fault) {
	t.Helper()
	r := open(t, file)
	c, err := state.NewChecker(r.Header, func(f state.Fault) { faults = append(faults, f) })
	must(t, err)
	must(t, r.Each(func(e *event.Event) error { return c.Apply(e, r.Line()) }))
	return c.State, faults
}

// sound requires a file to have no fault, and returns its last state.
func sound(t testing.TB, file []byte) *state.State {
	t.Helper()
	end, faults := check(t, file)
	if len(faults) > 0 {
		t.Fatalf("%d faults, the first %+v", len(faults), faults[0])
	}
	return end
}

// describe writes out a state from its fields. It avoids State.Keyframe, which could leave something out.
func describe(s *state.State) string {
	text := fmt.Appendln(nil, s.Time, s.InGap, s.Totals, s.Pool.Counts, s.Pool.Refs, s.Pool.IDs)
	for b := range s.Pool.Free() {
		text = fmt.Append(text, b, " ")
	}
	for _, list := range [][]*state.Request{s.Running, s.Waiting} {
		text = append(text, '\n')
		for _, r := range list {
			ids, _ := r.IDs.MarshalJSON()
			text = fmt.Appendln(text, r.Req, r.ID, r.PromptLen, r.Running, r.Progress, r.Tables, string(ids))
		}
	}
	for _, step := range append([]*state.Step{s.Last}, s.InFlight...) {
		if step != nil {
			text = fmt.Appendln(text, step.Step, step.Start, step.End, step.Done, step.Grants, step.Stop, step.Report)
		}
	}
	return string(text)
}
