package experiment

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/workload"
)

// tape is a recording in memory.
type tape struct {
	header *event.Header
	events []*event.Event
}

// crowdedChats fills a small pool with turns that repeat earlier output.
const crowdedChats = "gen:chat,sessions=12,turns=3,system=32,input=20,output=60,rate=50,think=0"

func crowdedSettings(rules string, async bool) map[string]string {
	return map[string]string{
		"rules": rules, "async_scheduling": fmt.Sprint(async), "num_blocks": "32", "max_num_seqs": "8", "max_num_batched_tokens": "64",
	}
}

func generated(t testing.TB, spec string, o sim.Options) *sim.Simulation {
	t.Helper()
	w, err := workload.Generate(spec, workload.Options{})
	if err != nil {
		t.Fatal(err)
	}
	config, err := sim.Configure(w, o)
	if err != nil {
		t.Fatal(err)
	}
	return &sim.Simulation{Config: config, Workload: w}
}

func taped(t testing.TB, s *sim.Simulation) *tape {
	t.Helper()
	recorded := &tape{header: s.Header()}
	_, err := s.Run(t.Context(), recorded.keep)
	if err != nil {
		t.Fatal(err)
	}
	return recorded
}

// keep adds a copy of e, as a reader would find it in a file.
func (p *tape) keep(e *event.Event) error {
	line, err := e.AppendLine(nil)
	if err == nil {
		e, err = new(event.Decoder).Decode(bytes.TrimSpace(line))
	}
	p.events = append(p.events, e)
	return err
}

func (p *tape) rerun(t testing.TB, rules string) Agreement {
	t.Helper()
	r, err := NewRerun(p.header, rules)
	if err != nil {
		t.Fatal(err)
	}
	for i, e := range p.events {
		if err := r.Apply(e, i+2); err != nil {
			t.Fatal(err)
		}
	}
	r.Finish(len(p.events) + 1)
	return r.Agreement
}

func (p *tape) foldTo(t *testing.T, n int) *state.State {
	t.Helper()
	s, err := state.New(p.header)
	for i := 0; i < n && err == nil; i++ {
		err = s.Apply(p.events[i])
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// attachedAt returns what a tap would record if it attached before that event. It has not seen the steps in flight,
// so it lists their tokens in full.
func (p *tape) attachedAt(t *testing.T, at int) *tape {
	t.Helper()
	before, s := p.foldTo(t, at), p.foldTo(t, at)
	k := before.Keyframe()
	k.Sync, k.Steps = true, nil
	late := &tape{p.header, append([]*event.Event{{Time: before.Time, Payload: k}}, p.events[at:]...)}
	for i, unseen := 1, len(before.InFlight); unseen > 0; i++ {
		e := late.events[i]
		if err := s.Apply(e); err != nil {
			t.Fatal(err)
		}
		if done, ok := e.Payload.(*event.Complete); ok {
			late.events[i] = &event.Event{Step: e.Step, Time: e.Time, Payload: &event.Complete{Tokens: slices.Clone(s.Done.Outputs), Ops: done.Ops}}
			unseen--
		}
	}
	return late
}

func TestRerunAgreesFromTheStartAndFromAnyAttach(t *testing.T) {
	for _, rules := range []string{"0.10", "0.35"} {
		for _, async := range []bool{false, true} {
			whole := taped(t, generated(t, crowdedChats, sim.Options{Values: crowdedSettings(rules, async)}))
			totals := whole.foldTo(t, len(whole.events)).Totals
			if got := whole.rerun(t, ""); got.Difference != nil || got.Compared != totals.Steps || totals.Preemptions == 0 {
				t.Errorf("rules %s, async %t: %+v, %+v, after %+v", rules, async, got, got.Difference, totals)
			}
			for at := 1; at < len(whole.events)-20; at += 53 {
				got, before := whole.attachedAt(t, at).rerun(t, ""), whole.foldTo(t, at)
				if got.Difference != nil || got.Compared+got.Skipped != totals.Steps-before.Totals.Steps || got.Skipped > 8 {
					t.Errorf("rules %s, async %t, attached at event %d: %+v, %+v", rules, async, at, got, got.Difference)
				}
			}
		}
	}
}

func TestRerunFindsTheFirstDifference(t *testing.T) {
	onOp := func(kind event.OpKind, change func(*event.Op)) func(event.Payload) bool {
		return func(p event.Payload) bool {
			var ops []event.Op
			switch p := p.(type) {
			case *event.Schedule:
				ops = p.Ops
			case *event.Complete:
				ops = p.Ops
			}
			i := slices.IndexFunc(ops, func(op event.Op) bool { return op.Kind == kind && len(op.Blocks) != 1 })
			if i >= 0 {
				change(&ops[i])
			}
			return i >= 0
		}
	}
	onStep := func(change func(*event.Schedule) bool) func(event.Payload) bool {
		return func(p event.Payload) bool { s, ok := p.(*event.Schedule); return ok && change(s) }
	}
	for want, tamper := range map[string]func(event.Payload) bool{
		"block table":           onOp(event.OpAlloc, func(op *event.Op) { slices.Reverse(op.Blocks) }),
		"free queue":            onOp(event.OpRelease, func(op *event.Op) { op.To = event.ToHead }),
		"block ":                onOp(event.OpHash, func(op *event.Op) { op.IDs = nil }),
		"waiting requests":      onOp(event.OpPreempt, func(op *event.Op) { op.At++ }),
		"prefix-cache counters": onStep(func(s *event.Schedule) bool { s.Hits++; return true }),
		"tokens granted": onStep(func(s *event.Schedule) bool {
			if len(s.Grants) > 0 {
				s.Grants[0].Tokens++
			}
			return len(s.Grants) > 0
		}),
	} {
		p := taped(t, generated(t, crowdedChats, sim.Options{Values: crowdedSettings("0.35", false)}))
		from := 100
		if want == "free queue" { // its order is plain to see only once it is long
			from = len(p.events) - 2
		}
		at := from + slices.IndexFunc(p.events[from:], func(e *event.Event) bool { return tamper(e.Payload) })
		d := p.rerun(t, "").Difference
		if d == nil || !strings.HasPrefix(d.What, want) || d.Step != p.events[at].Step || d.Line != at+2 || d.Recorded == d.Simulated {
			t.Errorf("%s, changed at step %d, line %d: got %+v", want, p.events[at].Step, at+2, d)
		}
	}
}

func TestRerunTellsRuleSetsApart(t *testing.T) {
	p := taped(t, generated(t, crowdedChats, sim.Options{Values: crowdedSettings("0.10", false)}))
	if got := p.rerun(t, "0.35"); got.Difference == nil || got.Rules != "0.35.0" {
		t.Errorf("got %+v", got)
	}
}

func TestRerunRefusesByName(t *testing.T) {
	for want, change := range map[string]func(*event.Header){
		"speculative decoding": func(h *event.Header) { h.Settings.NumSpeculativeTokens, h.EngineVersion = 3, "0.30.0" },
		"KV connector":         func(h *event.Header) { h.Settings.KVConnector = "LMCacheConnectorV1" },
		"on separate engines":  func(h *event.Header) { h.Settings.KVConnector = "NixlConnector" },
		"pipeline parallelism": func(h *event.Header) { h.Settings.PipelineParallelSize = 2 },
		"hybrid model": func(h *event.Header) {
			h.Groups, h.EngineVersion = append(h.Groups, event.Group{Kind: event.SlidingWindow, BlockSize: 16, SlidingWindow: 64}), "0.30.0"
		},
		"other than vLLM": func(h *event.Header) { h.Engine = "sglang" },
	} {
		h := generated(t, crowdedChats, sim.Options{}).Header()
		change(h)
		if _, err := NewRerun(h, ""); !errors.Is(err, sim.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", want, err)
		}
	}
}

// Under async scheduling a victim may have a full block that was never hashed, and so never named. If a request with
// the same output has hashed it, 0.10.2 counts it as a hit each time that the victim fails to get back in.
func TestRerunWithEqualOutputs(t *testing.T) {
	for blocks := 12; blocks < 40; blocks++ {
		w := &workload.Workload{HashBlockSize: 100}
		for i := range 12 {
			w.Requests = append(w.Requests, workload.Request{
				ID: fmt.Sprint(i), Arrival: float64(i) * 0.013, InputLength: 9 + i%4, OutputLength: 30,
				HashIDs: []workload.HashID{workload.HashID(i % 4)}, HashedTokens: 39 + i%4,
			})
		}
		values := crowdedSettings("0.10", true)
		values["block_size"], values["num_blocks"] = "4", fmt.Sprint(blocks)
		config, err := sim.Configure(w, sim.Options{Values: values})
		if err != nil {
			t.Fatal(err)
		}
		if got := taped(t, &sim.Simulation{Config: config, Workload: w}).rerun(t, ""); got.Difference != nil || got.Skipped > 0 {
			t.Errorf("%d blocks: %+v, %+v", blocks, got, got.Difference)
		}
	}
}
