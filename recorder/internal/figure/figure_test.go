package figure

import (
	"math"
	"testing"
)

func same(a, b float64) bool { return math.Abs(a-b) < 1e-12 || math.IsNaN(a) && math.IsNaN(b) }

// ended returns a request that arrived at 1 s with 10 prompt tokens, and had 5 tokens from 3 s to 5 s.
func ended(reason string, limits Limits) Request {
	r := Arrived(1, 10)
	r.FirstToken, r.LastToken, r.GeneratedTokens, r.CachedTokens = 3, 5, 5, 4
	if reason != "" {
		r.Finish(6, reason, limits)
	}
	return r
}

func TestEachEndingHasItsLatencies(t *testing.T) {
	none := math.NaN()
	for _, c := range []struct {
		reason          string
		limits          Limits
		ending          Ending
		ttft, tpot, e2e float64
	}{
		{"stop", Limits{}, Completed, 2, 0.5, 5},
		{"repetition", Limits{}, Completed, 2, 0.5, 5},
		{"length", Limits{MaxTokens: 5, MaxModelLen: 15}, Completed, 2, 0.5, 5},
		{"length", Limits{MaxTokens: 6}, Completed, 2, 0.5, 5},
		{"stop", Limits{MaxTokens: 6, MaxModelLen: 15}, Completed, 2, 0.5, 5},
		{"length", Limits{MaxTokens: 6, MaxModelLen: 15}, Clipped, 2, 0.5, none},
		{StopOrAbort, Limits{}, EndUnknown, 2, 0.5, none},
		{"abort", Limits{}, Aborted, 2, none, none},
		{"error", Limits{}, Failed, 2, none, none},
		{"", Limits{}, Unfinished, 2, none, none},
		{"rejected", Limits{}, Rejected, none, none, none},
	} {
		r := ended(c.reason, c.limits)
		if r.Ending != c.ending || !same(r.TTFT(), c.ttft) || !same(r.TPOT(), c.tpot) || !same(r.E2E(), c.e2e) {
			t.Errorf("%+v: got ending %d and %g, %g, %g", c, r.Ending, r.TTFT(), r.TPOT(), r.E2E())
		}
	}
}

func TestTallyCountsWhatItLeavesOut(t *testing.T) {
	var tally Tally
	if !math.IsNaN(tally.HitRate()) || !math.IsNaN(tally.RequestRate()) || !math.IsNaN(tally.TTFT.Mean()) {
		t.Errorf("no requests have figures: %+v", tally)
	}
	failed := ended("error", Limits{})
	failed.CachedTokens = CachedByClient(-1, failed.Ending, true)
	for _, r := range []Request{ended("stop", Limits{}), ended("abort", Limits{}), failed, Arrived(11, 10)} {
		tally.Add(r)
	}
	if want := (Endings{Unfinished: 1, Completed: 1, Aborted: 1, Failed: 1}); tally.Endings != want {
		t.Errorf("endings are %v", tally.Endings)
	}
	if tally.TTFT.Count() != 3 || tally.E2E.Count() != 1 || tally.NoHitCount != 2 || !same(tally.HitRate(), 0.4) ||
		!same(tally.RequestRate(), 0.1) || !same(tally.TokenRate(), 1.5) {
		t.Errorf("got %+v", tally)
	}
}

func TestQuantiles(t *testing.T) {
	var s Sample
	s.Add(10)
	s.AddMany(2, 2)
	s.Add(math.NaN())
	s.Add(1)
	// numpy.quantile([1, 2, 2, 10], q), with its default method and with "lower".
	for q, want := range map[float64][2]float64{0: {1, 1}, 0.25: {1.75, 1}, 0.5: {2, 2}, 0.95: {8.8, 2}, 1: {10, 10}} {
		if got, below := s.Sorted().Quantile(q), s.Sorted().QuantileBelow(q); !same(got, want[0]) || below != want[1] {
			t.Errorf("quantile %g is %g, and from below %g: want %v", q, got, below, want)
		}
	}
}
