package analysis

import (
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

func TestAChangeIsWordedWithoutASign(t *testing.T) {
	latency, hits, preemptions := Figure{Unit: UnitSeconds, Better: -1}, Figure{Unit: UnitShare, Better: 1}, Figure{Unit: UnitCount, Better: -1}
	for _, c := range []struct {
		figure      Figure
		from, to    Number
		text, words string
	}{
		{latency, 2, 1.23, "-38.5%", "38.5% lower, better"},
		{latency, 2, 2.5, "+25.0%", "25.0% higher, worse"},
		{latency, 2, 2.02, "+1.0%", "1.0% higher"},
		{latency, 2, 1.9999, "-0.0%", "about the same"},
		{latency, 2, 2, "same", "same"},
		{latency, 2, 7, "3.50 times", "3.50 times as high, worse"},
		{latency, 0, 0.007, "+7.00 ms", "7.00 ms higher, worse"},
		{latency, 2, Unknown(), "", ""},
		{hits, 0.408, 0.877, "+46.9 points", "46.9 points higher, better"},
		{hits, 0.5, 0.4, "-10.0 points", "10.0 points lower, worse"},
		{preemptions, 8, 2, "-75.0%", "75.0% fewer, better"},
		{preemptions, 0, 3, "+3", "3 more, worse"},
		{preemptions, 1, 4, "4.00 times", "4.00 times as many, worse"},
	} {
		c.figure.Value = c.from
		if s := c.figure.Shift(c.to); s.Text != c.text || s.String() != c.words {
			t.Errorf("from %v to %v %s: %q and %q", c.from, c.to, c.figure.Unit, s.Text, s)
		}
	}
}

const burstOfTwenty = "gen:bursts,bursts=1,size=20,input=64,output=50,spread=0.001"

func TestASlowerEngineHasTheSameWorkloadInARange(t *testing.T) {
	slow, quick := simulate(t, burstOfTwenty, map[string]string{"max_num_seqs": "1"}), simulate(t, burstOfTwenty, map[string]string{"max_num_seqs": "20"})
	within := Range{From: 0, To: 0.2}
	if a, b := slow.Summary(within), quick.Summary(within); a.Requests != 20 || a.GeneratedTokens >= b.GeneratedTokens {
		t.Fatalf("the range is no test: it has %d requests, and %d and %d tokens", a.Requests, a.GeneratedTokens, b.GeneratedTokens)
	}
	if c := Compare(slow, quick, within); len(c.Differences) != 1 || c.Differences[0].Name != "max_num_seqs" || len(c.Caveats) > 0 {
		t.Errorf("the differences are %v, and the caveats %q", c.Differences, c.Caveats)
	}
}

// judged returns the keys of the figures and causes that have a verdict.
func judged(c Comparison) (keys []string) {
	for _, s := range slices.Concat(c.Figures, c.SlowestCauses, []Shift{c.Slowest}) {
		if s.Verdict != "" {
			keys = append(keys, s.Key)
		}
	}
	return keys
}

func TestAVerdictNeedsFiguresThatWereMeasuredAlike(t *testing.T) {
	tight := simulate(t, burstOfTwenty, map[string]string{"num_blocks": "30"})
	roomy := simulate(t, burstOfTwenty, map[string]string{"num_blocks": "300", "gpu": "rtx4090"})
	a, b := tight.history.Header, roomy.history.Header
	all, presets := judged(Compare(tight, roomy, Range{})), b.Timing
	if !slices.Contains(all, "ttft_mean_s") || !slices.Contains(all, "preemptions") {
		t.Fatalf("two simulations from presets have verdicts on %v", all)
	}
	for _, c := range []struct {
		a, b       event.Source
		timing     string
		want       []string
		conclusion string
		caveat     string
	}{
		{event.Recorded, event.Recorded, "", all, "B is better on", ""},
		{event.Recorded, event.Simulated, presets, nil, "There is no verdict: only B is simulated.", "the simulator's own error"},
		{event.Simulated, event.Imported, "", nil, "There is no verdict: only A is simulated.", "the simulator's own error"},
		{event.Simulated, event.Simulated, "fitted to run.jsonl", nil, "different origins", "B's are fitted to run.jsonl"},
		{event.Simulated, event.Simulated, "m on h100, calibrated on run.jsonl", nil, "different origins", "B's are calibrated on run.jsonl"},
		{event.Recorded, event.Imported, "", []string{"preemptions", "recomputed_tokens"}, "(timed differently)", "B was timed from snapshots"},
	} {
		a.Source, b.Source, b.Timing = c.a, c.b, c.timing
		got := Compare(tight, roomy, Range{})
		if !slices.Equal(judged(got), c.want) || !strings.Contains(got.Conclusion, c.conclusion) || !strings.Contains(strings.Join(got.Caveats, " "), c.caveat) {
			t.Errorf("%s against %s %s: verdicts on %v; %s %q", c.a, c.b, c.timing, judged(got), got.Conclusion, got.Caveats)
		}
	}
}

func TestTurningRequestsAwayIsNoImprovement(t *testing.T) {
	const chats = "gen:chat,sessions=10,turns=8,rate=2,output=20"
	whole := simulate(t, chats, map[string]string{"enable_prefix_caching": "false"})
	picky := simulate(t, chats, map[string]string{"enable_prefix_caching": "false", "max_model_len": "600"})
	c := Compare(whole, picky, Range{})
	if ttft := c.Figures[0]; !(ttft.B < 0.98*ttft.A) {
		t.Fatalf("rejecting the long prompts should lower the mean TTFT: %+v", ttft)
	}
	if !slices.Equal(judged(c), []string{"generated_tokens_per_s", "completed"}) || !strings.HasPrefix(c.Conclusion, "B is worse") ||
		!strings.Contains(c.Caveats[0], "A rejected 0 requests and B ") {
		t.Errorf("verdicts on %v; %s %q", judged(c), c.Conclusion, c.Caveats)
	}
}

func TestTotalsOfUnequalWorkloadsGetNoVerdict(t *testing.T) {
	c := Compare(simulate(t, burstOfTwenty, nil), simulate(t, "gen:bursts,bursts=1,size=5,input=64,output=50", nil), Range{})
	if keys := judged(c); slices.Contains(keys, "completed") || !slices.Contains(keys, "ttft_mean_s") {
		t.Errorf("verdicts on %v", keys)
	}
}

func TestAComparisonIsSummedUpInASentence(t *testing.T) {
	change := func(n figure.Name, from, to Number) Shift {
		return Figure{n.Key, n.Label, n.Unit, n.Better, from}.Shift(to)
	}
	faster, fewer, slower := change(figure.P99TTFT, 2, 1), change(figure.Preemptions, 1, 0), change(figure.MeanTPOT, 1, 1.1)
	level := change(figure.HitRate, 0.5, 0.5)
	for want, figures := range map[string][]Shift{
		"B is better on 2 figures, such as p99 TTFT (50.0% lower), but worse on mean TPOT (10.0% higher).": {fewer, faster, slower, level},

		"B is better on preemptions (100.0% fewer), and worse on none.": {fewer, level},
		"B is worse on mean TPOT (10.0% higher), and better on none.":   {slower},
		"B is within 2% of A on 1 figure.":                              {level},
	} {
		if got := conclude(figures, 9, 9); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	run := simulate(t, burstOfTwenty, nil)
	if c := CompareRanges(run, Range{}, run, Range{From: 500, To: 600}); c.Conclusion != "There is no verdict: no request arrived here in B." || judged(c) != nil {
		t.Errorf("verdicts on %v; %s", judged(c), c.Conclusion)
	}
	summary := run.Summary(Range{})
	for _, f := range figuresOf(query.Alone(run.history), &summary, run.history.Edges.Cut, 0) {
		if (figure.Phrase(f.Key) != "") != (f.Better != 0) {
			t.Errorf("%s has the phrase %q", f.Key, figure.Phrase(f.Key))
		}
	}
}
