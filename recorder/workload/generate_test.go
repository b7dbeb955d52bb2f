package workload

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestGeneratorsAreSeeded(t *testing.T) {
	_, specs := Generators()
	for _, spec := range specs {
		w := mustLoad(t, spec, Options{Seed: 3})
		checkUsable(t, w)
		if name, _, _ := strings.Cut(spec, ","); !reflect.DeepEqual(w.Requests, mustLoad(t, name, Options{Seed: 3}).Requests) {
			t.Errorf("%s: the same seed gave other requests", spec)
		}
		if reflect.DeepEqual(w.Requests, mustLoad(t, spec, Options{Seed: 4}).Requests) {
			t.Errorf("%s: another seed gave the same requests", spec)
		}
	}
}

// sharedTokens returns how many leading tokens of each request an earlier one had.
func sharedTokens(w *Workload) []int {
	var shared []int
	newest := int64(0)
	for _, ids := range w.Index(1).Requests {
		n := 0
		for n < ids.Len() && ids.At(n) <= newest {
			n++
		}
		shared, newest = append(shared, n), max(newest, ids.At(ids.Len()-1))
	}
	return shared
}

func TestChatTurnRepeatsAllThatWasSaid(t *testing.T) {
	w := mustLoad(t, "gen:chat,sessions=9,system=21", Options{})
	said := map[string]int{}
	for i, got := range sharedTokens(w) {
		r := &w.Requests[i]
		if want := max(said[r.Session], 21); i > 0 && got != want {
			t.Errorf("turn %d of session %s shares %d tokens, want %d", r.Turn, r.Session, got, want)
		}
		said[r.Session] = r.InputLength + r.OutputLength
	}
}

func TestSharedTextIsExact(t *testing.T) {
	for spec, want := range map[string]map[int]int{
		"gen:system-prompt,requests=50,prompts=3,system=37": {0: 3, 37: 47},
		"gen:documents,requests=30,documents=2,length=1000": {0: 2, 1000: 28},
		"gen:bursts,bursts=2,size=5":                        {0: 10},
	} {
		got := map[int]int{}
		for _, n := range sharedTokens(mustLoad(t, spec, Options{})) {
			got[n]++
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: requests by shared tokens are %v, want %v", spec, got, want)
		}
	}
}

func TestBadGenerators(t *testing.T) {
	for spec, want := range map[string]string{
		"gen:":                     "gen:documents",
		"gen:chat,session=2":       `no parameter "session"`,
		"gen:chat,turns=1.5":       "whole number",
		"gen:chat,rate=NaN":        "rate must be",
		"gen:chat,turns=100000":    "over the limit",
		"gen:bursts,size=30000000": "over the limit",
	} {
		if _, err := Load(spec, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}

func TestWholePassagesChangeNothingThatASimulationSees(t *testing.T) {
	for _, spec := range []string{
		"gen:chat,system=0,input=3,output=4", "gen:chat,system=21,sessions=9", "gen:system-prompt,prompts=3,system=32",
		"gen:documents,length=1001", "gen:bursts,size=5",
	} {
		split, whole := mustLoad(t, spec, Options{Seed: 5}), mustLoad(t, spec, Options{Seed: 5, WholePassages: true})
		for _, size := range []int{1, 16, 24} {
			if !reflect.DeepEqual(split.IndexAhead(size, size%3), whole.IndexAhead(size, size%3)) {
				t.Errorf("%s: the indexes of blocks of %d differ", spec, size)
			}
		}
		want, _ := split.Sessions()
		got, _ := whole.Sessions()
		sketchOfSplit, sketchOfWhole := split.Sketches(), whole.Sketches()
		for i, r := range whole.Requests {
			if len(r.HashIDs) > mostPassages || got[i] != want[i] || !reflect.DeepEqual(sketchOfSplit(i, i), sketchOfWhole(i, i)) {
				t.Fatalf("%s: request %d has %d ids, or another session or sketch", spec, i, len(r.HashIDs))
			}
		}
	}
}

func TestGeneratedHashBlocks(t *testing.T) {
	w := mustLoad(t, "gen:chat,sessions=2,turns=2,system=20,input=8,output=8,think=0,rate=0.01", Options{})
	var got []string
	for _, r := range w.Requests {
		got = append(got, fmt.Sprint(r.HashIDs, r.TokenCounts))
	}
	if want := []string{"[0 1 2] [16 4 15]", "[0 1 2 3] [16 4 16 14]", "[0 1 4 5] [16 4 16 2]", "[0 1 4 5] [16 4 16 15]"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
