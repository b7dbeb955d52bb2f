package paint

import (
	"sort"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
)

func TestListsAndLanesAgreeOnWhatIsRecomputed(t *testing.T) {
	met := map[string]int{}
	for _, l := range []load{cramped, {cramped.spec, cramped.settings + " enable_prefix_caching=false"}} {
		f, a := simulated(t, l)
		lanes := map[int][]analysis.Segment{}
		for _, bar := range a.Lanes(analysis.LaneQuery{}).Bars {
			lanes[bar.Req] = bar.Segments
		}
		for step := 1; step <= f.Reel.Index.Steps; step++ {
			check(t, f.SeekNth(step))
			for _, g := range f.State.Last.Grants {
				r, segments := f.State.Request(g.Req), lanes[g.Req]
				want := segments[sort.Search(len(segments), func(i int) bool { return segments[i].End > f.Time })].Phase.String()
				if got := f.Phase(r); got != want {
					t.Fatalf("at step %d, %s is in %s, and its lane says %s", step, Name(r), got, want)
				}
				if _, got := f.describeGrant(g.Req, g.Decode); got != want {
					t.Fatalf("at step %d, the budget says %s of %s, and its lane says %s", step, got, Name(r), want)
				}
				if got := Phase(f.State, r); got == "recompute" && want != got {
					t.Fatalf("at step %d, the state alone says that %s recomputes, and its lane says %s", step, Name(r), want)
				}
				if r.Preemptions > 0 && r.Generated == 0 {
					met["early "+want]++
				} else if r.Preemptions > 0 {
					met["late "+want]++
				}
			}
		}
	}
	for _, kind := range []string{"early recompute", "early prefill", "late recompute", "late decode"} {
		if met[kind] == 0 {
			t.Errorf("the runs have no %s after a preemption: %v", kind, met)
		}
	}
}
