package experiment

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/state"
)

// Fidelity sets a recording beside the simulation of its own settings. A change smaller than the difference means little.
type Fidelity struct {
	// Verdict is a sentence about the worst of the mean latencies, and Close says that all are within closeEnough.
	Verdict string        `json:"verdict"`
	Close   bool          `json:"close"`
	Rows    []FidelityRow `json:"rows"`
}

const closeEnough = 0.15

// FidelityRow is one figure. Latencies are those of the requests that the recording saw from start to end.
type FidelityRow struct {
	Key       string          `json:"key"`
	Label     string          `json:"label"`
	Unit      string          `json:"unit"` // for Number.Format
	Recorded  analysis.Number `json:"recorded"`
	Simulated analysis.Number `json:"simulated"`
	Error     analysis.Number `json:"error"` // of Simulated, as a share of Recorded
}

// witness keeps what a recording measured, while it is read as a workload.
type witness struct {
	Measurements
	state *state.State
	// What clients saw. A server that reports cached tokens leaves them out when there are none.
	prompt, cached int
	told           bool
}

func (w *witness) watch(s *state.State, e *event.Event) error {
	w.state = s
	if client, ok := e.Payload.(*event.Client); ok && client.Error == "" {
		if w.prompt += client.PromptLen; client.Cached != nil {
			w.cached, w.told = w.cached+*client.Cached, true
		}
	}
	return w.Watch(s, e)
}

// totals returns the recording's hit rate and preemptions, where it knows them.
func (w *witness) totals() (hitRate, preemptions analysis.Number) {
	switch t := &w.state.Totals; {
	case w.state.Header.Source != event.Observed:
		return quotient(t.CachedPromptTokens, float64(t.PromptTokens)), analysis.Number(t.Preemptions)
	case w.told:
		return quotient(w.cached, float64(w.prompt)), analysis.Unknown()
	}
	return analysis.Unknown(), analysis.Unknown()
}

// compare returns nil if the recording timed no request.
func (w *witness) compare(ctx context.Context, unchanged *Trial, progress func(done, total int64)) (*Fidelity, error) {
	if len(w.requests) == 0 {
		unchanged.whatIf.notef("The recording holds no request from start to end, so nothing checks the simulation.")
		return nil, nil
	}
	var recorded, simulated latencies
	figures, err := unchanged.run(ctx, nil, progress, func(o sim.Outcome) {
		if i, timed := slices.BinarySearchFunc(w.requests, o.Req-1, func(m measured, place int) int { return m.place - place }); timed {
			recorded.add(w.requests[i].latency)
			simulated.add(latencyOf(o))
		}
	})
	if err != nil {
		return nil, err
	}
	f := &Fidelity{}
	ttft, tpot, e2e := recorded.describe()
	simTTFT, simTPOT, simE2E := simulated.describe()
	f.add("ttft_s.mean", "mean TTFT", analysis.UnitSeconds, ttft.Mean, simTTFT.Mean)
	f.add("tpot_s.mean", "mean TPOT", analysis.UnitSeconds, tpot.Mean, simTPOT.Mean)
	f.add("e2e_s.mean", "mean end-to-end time", analysis.UnitSeconds, e2e.Mean, simE2E.Mean)
	f.judge(figures.Rejected)
	f.add("ttft_s.p99", "p99 TTFT", analysis.UnitSeconds, ttft.P99, simTTFT.P99)
	f.add("e2e_s.p99", "p99 end-to-end time", analysis.UnitSeconds, e2e.P99, simE2E.P99)
	hitRate, preemptions := w.totals()
	f.add("hit_rate", "hit rate", analysis.UnitShare, hitRate, figures.HitRate)
	f.add("preemptions", "preemptions", analysis.UnitCount, preemptions, analysis.Number(figures.Preemptions))
	return f, nil
}

func (f *Fidelity) add(key, label, unit string, recorded, simulated analysis.Number) {
	row := FidelityRow{key, label, unit, recorded, simulated, simulated/recorded - 1}
	if simulated == recorded {
		row.Error = 0
	}
	if recorded.Known() {
		f.Rows = append(f.Rows, row)
	}
}

// judge looks at the rows so far.
func (f *Fidelity) judge(rejected int) {
	worst := FidelityRow{}
	for _, row := range f.Rows {
		if !(math.Abs(float64(row.Error)) <= math.Abs(float64(worst.Error))) {
			worst = row
		}
	}
	size := analysis.Number(math.Abs(float64(worst.Error)))
	if f.Close = size <= closeEnough; f.Close {
		f.Verdict = fmt.Sprintf("Unchanged settings reproduce the recording's mean latencies within %s.", max(size, 0.001).Format(analysis.UnitShare))
	} else {
		f.Verdict = fmt.Sprintf("Unchanged settings give a %s of %s where the recording has %s: compare a change with the unchanged run, and trust its direction more than its size.",
			worst.Label, worst.Simulated.Format(worst.Unit), worst.Recorded.Format(worst.Unit))
	}
	if rejected > 0 {
		f.Verdict += fmt.Sprintf(" %d requests do not fit.", rejected)
	}
}
