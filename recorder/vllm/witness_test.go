//go:build vllm

package vllm_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

// sight is the engine after one call, as lab/shim/nogpu_witness.py read it from vLLM's own objects.
type sight struct {
	Kind             string
	Refs, Free       []int32
	Hashes           []string
	Running, Waiting []requestSight
}

type requestSight struct {
	ID                  string
	Computed, Generated int
	Tables              [][]int32
}

// readSights returns the witness's sights of each kind, in order.
func readSights(t *testing.T, path string) map[string][]sight {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	sights := map[string][]sight{}
	for line := range bytes.Lines(data) {
		var s sight
		if err := json.Unmarshal(line, &s); err != nil {
			t.Fatal(err)
		}
		sights[s.Kind] = append(sights[s.Kind], s)
	}
	return sights
}

func sightOf(kind string, s *state.State) sight {
	requests := func(list []*state.Request) (sights []requestSight) {
		for _, r := range list {
			sights = append(sights, requestSight{r.ID, r.Computed, r.Generated, r.Tables})
		}
		return sights
	}
	return sight{Kind: kind, Refs: s.Pool.Refs, Free: slices.Collect(s.Pool.Free()), Running: requests(s.Running), Waiting: requests(s.Waiting)}
}

// tally is what a recording held.
type tally struct {
	event.Totals
	header *event.Header
	faults []state.Fault
	// seen counts event types, op kinds, and "finish:", "block:" and "stop:" with each reason.
	seen     map[string]int
	lastStep int
	surplus  int // tokens generated after a stop string
}

// fold checks a recording, and calls visit after each event.
func fold(t *testing.T, path string, visit func(*event.Event, *state.State)) *tally {
	t.Helper()
	reader, err := store.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = reader.Close() }()
	sum := &tally{header: reader.Header, seen: map[string]int{}}
	checker, err := state.NewChecker(reader.Header, func(f state.Fault) { sum.faults = append(sum.faults, f) })
	if err != nil {
		t.Fatal(err)
	}
	check := checker.State.OnOp
	checker.State.OnOp = func(op *event.Op, r *state.Request, blocks []int32) {
		check(op, r, blocks)
		sum.seen[string(op.Kind)]++
		sum.seen[string(op.Kind)+":"+op.Reason]++
		if op.Kind == event.OpFinish {
			sum.surplus += op.Tokens
		}
		if op.Kind == event.OpPreempt && op.For != 0 {
			sum.seen["preempt:for"]++
		}
		lookahead, _ := reader.Header.Settings.Other["num_hash_lookahead_tokens"].(float64)
		if size := reader.Header.Settings.BlockSize; op.Kind == event.OpFinish && r.IDs.Len() != (r.NumTokens()-int(lookahead))/size {
			t.Errorf("%s ends with %d tokens and %d identities", r.ID, r.NumTokens(), r.IDs.Len())
		}
	}
	err = reader.Each(func(e *event.Event) error {
		if err := checker.Apply(e, reader.Line()); err != nil {
			return err
		}
		sum.seen[e.Payload.Type()]++
		if p, ok := e.Payload.(*event.Schedule); ok {
			sum.seen["stop:"+string(p.Stop.Reason)]++
			sum.lastStep = e.Step
			if p.Stop.Reason == event.StopNoBlocks && p.Stop.Need <= p.Stop.Have && reader.Header.Settings.KVConnector == "" {
				t.Errorf("step %d: stopped for blocks at %+v", e.Step, p.Stop)
			}
		}
		if visit != nil {
			visit(e, checker.State)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	sum.Totals = checker.State.Totals
	return sum
}

// want fails unless the recording has some of each thing.
func (sum *tally) want(t *testing.T, things ...string) {
	t.Helper()
	for _, thing := range things {
		if sum.seen[thing] == 0 {
			t.Errorf("the recording has no %q, so that went untested; it has %v", thing, sum.seen)
		}
	}
}

func (sum *tally) wantNoFaults(t *testing.T) {
	t.Helper()
	if len(sum.faults) > 0 {
		t.Errorf("check found %d faults, first %+v", len(sum.faults), sum.faults[0])
	}
}

// compareWithWitness holds the state after every schedule and completion against the engine's own.
// The two must have the same first step, or else the same last.
func compareWithWitness(t *testing.T, recording, witness string, sameFirst bool) *tally {
	t.Helper()
	sights := readSights(t, witness)
	missed := 0
	if !sameFirst {
		missed = len(sights["schedule"]) - 1 - fold(t, recording, nil).lastStep
	}
	ids, hashes := map[string]int64{"": 0}, map[int64]string{0: ""}
	compared := 0
	sum := fold(t, recording, func(e *event.Event, s *state.State) {
		kind := e.Payload.Type()
		if sights[kind] == nil {
			return
		}
		want := sights[kind][e.Step+missed]
		for b, hash := range want.Hashes {
			id := s.Pool.IDs[b]
			_, hashKnown := ids[hash]
			if _, idKnown := hashes[id]; !hashKnown && !idKnown {
				ids[hash], hashes[id] = id, hash
			}
			if ids[hash] != id || hashes[id] != hash {
				t.Fatalf("%s of step %d: block %d has identity %d, but the engine's hash %q has %d", kind, e.Step, b, id, hash, ids[hash])
			}
		}
		want.Hashes = nil
		got := sightOf(kind, s)
		for i := range min(len(want.Waiting), len(got.Waiting)) {
			if len(want.Waiting[i].Tables[0]) > 0 { // a recording counts what a connector loads at admission
				want.Waiting[i].Computed = got.Waiting[i].Computed
			}
		}
		if fmt.Sprint(got) != fmt.Sprint(want) { // far quicker than cmp
			t.Fatalf("%s of step %d (-engine +recording):\n%s", kind, e.Step, cmp.Diff(want, got, cmpopts.EquateEmpty()))
		}
		compared++
	})
	if compared == 0 {
		t.Fatal("the recording has no steps")
	}
	return sum
}

// compareSeeking seeks to every step of a zstd recording, backwards, and expects what folding gave.
func compareSeeking(t *testing.T, path string) {
	t.Helper()
	text := func(s *state.State) string {
		data, err := json.Marshal(s.Keyframe())
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	var steps []int
	folded := map[int]string{}
	fold(t, path, func(e *event.Event, s *state.State) {
		if _, ok := e.Payload.(*event.Schedule); ok {
			steps, folded[e.Step] = append(steps, e.Step), text(s)
		}
	})
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	reel, err := store.OpenReel(path, bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	cursor, err := reel.NewCursor()
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range slices.Backward(steps) {
		if err := cursor.SeekStep(step); err != nil {
			t.Fatal(err)
		}
		if got := text(cursor.State); got != folded[step] {
			t.Fatalf("seeking to step %d gives\n%s\nbut folding gives\n%s", step, got, folded[step])
		}
	}
}
