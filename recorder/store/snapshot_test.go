package store_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

func values(t *testing.T, file []byte) (list []any) {
	t.Helper()
	for line := range bytes.Lines(file) {
		list = append(list, nil)
		must(t, json.Unmarshal(line, &list[len(list)-1]))
	}
	return list
}

func thereAndBack(t *testing.T, file []byte) {
	t.Helper()
	if back := convert(t, convert(t, file, manyFrames), snapshots); !bytes.Equal(file, back) {
		if diff := cmp.Diff(values(t, file), values(t, back)); diff != "" {
			t.Fatal(diff)
		}
	}
}

func TestSnapshotFormSurvives(t *testing.T) { thereAndBack(t, fixture(t, "snapshots.jsonl")) }

// Without ../shared, TestSnapshotFormSurvives covers the round trip, and state's TestEachRuleFindsItsFault each of these faults.
func TestReferenceDemo(t *testing.T) {
	const folder = "../../../shared/workloads/golden/demo/"
	file, err := os.ReadFile(folder + "events.jsonl")
	if err != nil {
		t.Skip("the reference demo in ../shared is absent")
	}
	thereAndBack(t, file)
	listed, err := os.ReadFile(folder + "violations.json")
	must(t, err)
	var want []state.Fault
	must(t, json.Unmarshal(listed, &want))
	places := func(faults []state.Fault) (list []string) {
		for _, f := range faults {
			list = append(list, fmt.Sprint(f.Line, " ", f.Step, " ", f.Rule))
		}
		return slices.Sorted(slices.Values(list))
	}
	_, got := check(t, file)
	if diff := cmp.Diff(places(want), places(got)); diff != "" {
		t.Error(diff)
	}
}

func TestSimulatedRunsAsSnapshots(t *testing.T) {
	preemptions := 0
	for seed := range 40 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			file := simulated(t, seed)
			exported := convert(t, file, snapshots)
			want, got := sound(t, file).Totals, sound(t, exported).Totals
			if seed%2 == 1 && got.ScheduledTokens < want.ScheduledTokens { // async: those for a request that has ended are left out
				want.ScheduledTokens = got.ScheduledTokens
			}
			if got.Steps != want.Steps || got.Requests != want.Requests || got.Finished != want.Finished || got.Preemptions != want.Preemptions ||
				got.GeneratedTokens != want.GeneratedTokens || got.ScheduledTokens != want.ScheduledTokens {
				t.Errorf("got %+v\nnot %+v", got, want)
			}
			thereAndBack(t, exported)
			preemptions += want.Preemptions
		})
	}
	if preemptions < 40 {
		t.Errorf("%d preemptions test too little", preemptions)
	}
}

func TestSnapshotsThatLackParts(t *testing.T) {
	file := convert(t, simulated(t, 0), snapshots)
	want := sound(t, file)
	for name, part := range map[string]string{
		"request lines":      `(?m)^\{"type":"request".*\n`,
		"deltas":             `"deltas":\[[^\]]*\],`,
		"the first snapshot": `\A.*\n`,
		"the first 20 lines": `\A(.*\n){20}`,
		"lists":              `"newly_admitted":\[[^\]]*\],"finished":\[[^\]]*\],`,
	} {
		t.Run(name, func(t *testing.T) {
			less := regexp.MustCompile(part).ReplaceAll(file, nil)
			got := sound(t, less)
			if len(less) == len(file) || got.Pool.Counts != want.Pool.Counts || got.Totals.Requests > want.Totals.Requests || got.Totals.Finished == 0 {
				t.Errorf("got\n%s\nnot\n%s", describe(got), describe(want))
			}
		})
	}
}

func TestExportRefusesAStepOfTooManyTokens(t *testing.T) {
	r := open(t, bytes.Replace(fixture(t, "every.jsonl"), []byte(`"tokens":[[1,2]]`), []byte(`"tokens":[[1,60000000]]`), 1))
	w, err := store.NewWriter(io.Discard, r.Header, snapshots)
	must(t, err)
	if err := r.Each(w.Write); !strings.HasPrefix(fmt.Sprint(err), "f:10: the step generates 60000000 tokens") {
		t.Errorf("got %v", err)
	}
}

// Under async scheduling, step 4 may have preempted a request before step 3 was known to finish it.
func TestStepMayNameARequestThatHasJustEnded(t *testing.T) {
	file := fixture(t, "snapshots.jsonl")
	_, pool, _ := bytes.Cut(bytes.SplitAfter(file, []byte("\n"))[4], []byte(`"snapshot":{"step":3`))
	late := `{"type":"step","step":4,"timestamp":104,"payload":{"duration_ms":0,"num_tokens":0,"num_seqs":0,"num_prefill_seqs":0,"num_decode_seqs":0,` +
		`"deltas":[],"newly_admitted":[],"finished":[],"preempted":[7],"snapshot":{"step":4`
	file = slices.Concat(file, []byte(late), pool)
	if got := sound(t, file).Totals; got.Requests != 1 || got.Finished != 1 || got.Preemptions != 1 {
		t.Errorf("got %+v", got)
	}
	thereAndBack(t, file)
}
