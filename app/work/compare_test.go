package work

import (
	"math"
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

func TestAComparisonCoversTheSelectedRangeOnEachClock(t *testing.T) {
	p := &workerPage{t: t}
	early, late := p.open(chatRun{}.file(t)), p.open(chatRun{delay: 1000.1}.file(t))
	within := analysis.Range{From: 1, To: 3}
	part, whole := p.summary(early, within), p.summary(early, analysis.Range{})
	if part.Requests == 0 || part.TTFT.Mean == whole.TTFT.Mean {
		t.Fatalf("the range is no test: it has %d of %d requests", part.Requests, whole.Requests)
	}
	for name, c := range map[string]Contrast{
		"early first": p.compare(within, early, late),
		"late first":  p.compare(analysis.Range{From: 1001.1, To: 1003.1}, late, early),
	} {
		ttft := shiftByKey(t, c.Comparison.Figures, "ttft_mean_s")
		if math.Abs(float64(ttft.A-part.TTFT.Mean)) > 1e-5 || math.Abs(float64(ttft.B-part.TTFT.Mean)) > 1e-5 {
			t.Errorf("%s: the mean TTFTs are %v and %v, and the range's is %v", name, ttft.A, ttft.B, part.TTFT.Mean)
		}
		if math.Abs(math.Abs(c.Offsets[1])-1000.1) > 1e-5 || len(c.Comparison.Differences) > 0 {
			t.Errorf("%s: offsets %v, differences %v", name, c.Offsets, c.Comparison.Differences)
		}
	}
	if ttft := shiftByKey(t, p.compare(analysis.Range{}, early, late).Comparison.Figures, "ttft_mean_s"); math.Abs(float64(ttft.B-whole.TTFT.Mean)) > 1e-5 {
		t.Errorf("with no range, B's mean TTFT is %v and not %v", ttft.B, whole.TTFT.Mean)
	}
}

func TestAWhatIfIsNotCreditedWithTheSimulatorsError(t *testing.T) {
	slowGPU := map[string]string{"num_blocks": "300", "gpu": "l4"}
	for name, run := range map[string]chatRun{
		"snapshots": {options: store.Options{Snapshots: true}, settings: slowGPU},
		"recorded":  {source: event.Recorded, settings: slowGPU},
	} {
		t.Run(name, func(t *testing.T) {
			p := &workerPage{t: t}
			source := p.open(run.file(t))
			p.prepare(source)
			// The changed run comes first, so that it has to make the unchanged one by itself.
			changed, unchanged := p.simulate(source, map[string]string{"max_num_seqs": "1"}), p.simulate(source, nil)
			for side, c := range []Contrast{p.compare(analysis.Range{}, source, unchanged), p.compare(analysis.Range{}, unchanged, source)} {
				for _, s := range c.Comparison.Figures {
					if s.Change != "same" {
						t.Errorf("nothing was changed, and %s is %s", s.Label, s)
					}
				}
				if c.Baseline == nil || c.Baseline.Side != side {
					t.Fatalf("the recording is on side %d, and the baseline is %+v", side, c.Baseline)
				}
				if got, want := shiftByKey(t, c.Baseline.Figures, "ttft_mean_s").A, p.summary(source, analysis.Range{}).TTFT.Mean; got != want {
					t.Errorf("the baseline gives the recording a mean TTFT of %v, and it has %v", got, want)
				}
			}
			c := p.compare(analysis.Range{}, source, changed).Comparison
			ttft := shiftByKey(t, c.Figures, "ttft_mean_s")
			if ttft.Verdict != "worse" || ttft.A != p.summary(unchanged, analysis.Range{}).TTFT.Mean {
				t.Errorf("with one seat, the mean TTFT is %+v", ttft)
			}
			if !slices.ContainsFunc(c.Differences, func(d analysis.Difference) bool { return d.Name == "max_num_seqs" }) || len(c.Differences) != 1 {
				t.Errorf("the differences are %v", c.Differences)
			}

			stranger := p.open(run.file(t))
			if c := p.compare(analysis.Range{}, stranger, changed); c.Baseline != nil || shiftByKey(t, c.Comparison.Figures, "ttft_mean_s").NoVerdict == "" {
				t.Errorf("against a file that it was not made from: %+v", c.Comparison)
			}
		})
	}
}

func TestASimulationThatComesOutTheSameIsItsOwnBaseline(t *testing.T) {
	p := &workerPage{t: t}
	source := p.open(chatRun{}.file(t))
	p.prepare(source)
	c := p.compare(analysis.Range{}, source, p.simulate(source, map[string]string{"enable_prefix_caching": "false"}))
	if hits := shiftByKey(t, c.Comparison.Figures, "hit_rate"); c.Baseline != nil || hits.Verdict != "worse" {
		t.Errorf("the baseline is %+v, and the hit rate %+v", c.Baseline, hits)
	}
}
