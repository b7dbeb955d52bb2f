package advice_test

import (
	"math"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
)

// The effect comes from what the trials kept, and must equal what an analysis of the changed simulation's events gives.
func TestEffectOnEachRequestIsThatOfTheChangedRun(t *testing.T) {
	w, tight := load(t, "gen:bursts,size=40,bursts=2"), settings("num_blocks=4000 max_num_seqs=2")
	for i := range w.Requests {
		if i%40 == 7 { // a client that uses an id again
			w.Requests[i].ID = "again"
		}
	}
	file := recorded(t, simulation(t, w, tight), nil)
	a, result := read(t, file), advise(t, file)
	changed := analysed(t, simulation(t, w, tight, result.Combined.Settings))
	better := 0
	for _, row := range a.Requests(analysis.TableQuery{}).Rows {
		effect, want := result.EffectOn(&row), changed.Request(row.Req)
		if effect == nil || effect.Doubt != "" || len(effect.Request) < 2 || effect.All[0].Key != "ttft_p99_s" {
			t.Fatalf("%s: %+v", row.Name, effect)
		}
		for _, s := range effect.Request {
			if !(math.Abs(float64(s.A-row.Figure(s.Key))) < 1e-4 && math.Abs(float64(s.B-want.Figure(s.Key))) < 1e-4) {
				t.Errorf("%s: got %+v, want %v to %v", row.Name, s, row.Figure(s.Key), want.Figure(s.Key))
			}
		}
		if effect.Request[0].Verdict == "better" {
			better++
		}
		if len(effect.All) < 2 || effect.All[1].Verdict != "worse" {
			t.Fatalf("more seats slow each step, and that is not said: %+v", effect.All)
		}
	}
	if better < 60 {
		t.Errorf("only %d of 80 requests get their first token sooner", better)
	}

	slower := a.Request(30).Row
	slower.TTFT *= 2
	if doubt := result.EffectOn(&slower).Doubt; !strings.HasPrefix(doubt, "Its TTFT is "+slower.TTFT.Format("s")+" in the recording") {
		t.Errorf("a request that the simulation does not reproduce has the doubt %q", doubt)
	}
	if effect := result.EffectOn(&analysis.Row{ID: "absent"}); effect != nil {
		t.Errorf("a request that was not simulated has %+v", effect)
	}
}
