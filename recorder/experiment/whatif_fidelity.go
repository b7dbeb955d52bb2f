package experiment

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/sim"
)

// Fidelity sets a recording beside the simulation of its own settings. A change smaller than the difference means little.
type Fidelity struct {
	// Close says that the mean latencies, the hit rate and the preemptions are all near the recording's, and Verdict says
	// how near, or which are not.
	Verdict string        `json:"verdict"`
	Close   bool          `json:"close"`
	Rows    []FidelityRow `json:"rows"`
}

// How far a simulation may be from its recording, and be close.
const (
	closeLatency = 0.15 // as a share of the recording's mean
	closeHitRate = 0.05 // as a share of prompt tokens
	// Which request is preempted turns on microseconds, so the counts differ only if they do by more than all of these.
	closePreemptions           = 2
	closePreemptionShare       = 0.25 // of the larger count
	closePreemptionsPerRequest = 0.02
)

// FidelityRow is one figure. Recorded is what a report on the recording gives. Simulated is what the unchanged trial gives,
// unless the recording lacks a latency for some requests: then it leaves out the same ones, and the Label says so.
// Both leave out the latencies of requests that a pause delayed, and preemptions by a cache reset; the Label says that too.
type FidelityRow struct {
	Key       string          `json:"key"`
	Label     string          `json:"label"`
	Unit      string          `json:"unit"` // for Number.Format
	Recorded  analysis.Number `json:"recorded"`
	Simulated analysis.Number `json:"simulated"`
	Error     analysis.Number `json:"error"` // of Simulated, as a share of Recorded
}

// compare returns nil if the recording timed no request.
func (m *Measurements) compare(ctx context.Context, unchanged *Trial, progress func(done, total int64)) (*Fidelity, error) {
	recorded := &m.recorded
	if recorded.TTFT.Count() == 0 {
		unchanged.whatIf.notef("The recording holds no request from its arrival to its first token, so nothing checks the simulation.")
		return nil, nil
	}
	compared, paused := &m.unpaused, m.paused
	if compared.TTFT.Count() == 0 { // a pause delayed them all, and there is nothing else to compare
		compared, paused = recorded, nil
	}
	var alike [3]figure.Sample // the simulated latencies of the requests that have them in the recording
	simulation := unchanged.simulation()
	figures, err := unchanged.run(ctx, nil, progress, func(o sim.Outcome) {
		for k, seconds := range latencyOf(simulation.Figures(o)) {
			if m.byPlace[o.Place][k] > 0 && seconds > 0 && !paused[o.Place] {
				alike[k].Add(seconds)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	f := &Fidelity{}
	var tails Fidelity
	for k, latency := range []struct {
		key, label string
		recorded   *figure.Sample
		all        analysis.Distribution
	}{
		{"ttft_s", "TTFT", &compared.TTFT, figures.TTFT},
		{"tpot_s", "TPOT", &compared.TPOT, figures.TPOT},
		{"e2e_s", "end-to-end time", &compared.E2E, figures.E2E},
	} {
		want, got, label := describe(latency.recorded), describe(&alike[k]), latency.label
		if got.Count < latency.all.Count {
			label += " over " + digits.Plural(want.Count, "request")
		}
		f.add(latency.key+".mean", "mean "+label, analysis.UnitSeconds, want.Mean, got.Mean)
		if latency.key != "tpot_s" {
			tails.add(latency.key+".p99", "p99 "+label, analysis.UnitSeconds, want.P99, got.P99)
		}
	}
	f.Rows = append(f.Rows, tails.Rows...)
	f.add(figure.HitRate.Key, "hit rate", analysis.UnitShare, analysis.Number(recorded.HitRate()), figures.HitRate)
	if recorded.LoadedTokens+figures.LoadedPromptTokens > 0 {
		f.add(figure.ReuseRate.Key, "prompt tokens hit or loaded", analysis.UnitShare, analysis.Number(recorded.ReuseRate()), figures.ReuseRate)
	}
	if m.workload.Header.Source != event.Observed {
		label := "preemptions"
		if m.resetPreemptions > 0 {
			label += " for lack of blocks"
		}
		f.add(figure.Preemptions.Key, label, analysis.UnitCount, analysis.Number(m.preemptions), analysis.Number(figures.Preemptions))
	}
	subject := "the recording"
	if m.workload.Replicas != nil {
		subject = "this run"
	}
	f.judge(figures, subject)
	if len(paused) > 0 {
		f.Verdict += fmt.Sprintf(" The latencies compared leave out %s that met a pause or its backlog.", digits.Plural(len(paused), "request"))
	}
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

// judge sets the verdict from the rows. Subject is what it calls the recording.
func (f *Fidelity) judge(unchanged *Figures, subject string) {
	var worst FidelityRow // of the mean latencies
	var far []string
	for _, row := range f.Rows {
		got, want := row.Simulated.Format(row.Unit), row.Recorded.Format(row.Unit)
		apart := math.Abs(float64(row.Simulated - row.Recorded))
		switch {
		case strings.HasSuffix(row.Key, ".mean"):
			if worst.Error.Known() && !(math.Abs(float64(row.Error)) <= math.Abs(float64(worst.Error))) {
				worst = row
			}
		case row.Key == figure.HitRate.Key && !(apart <= closeHitRate):
			far = append(far, fmt.Sprintf("a hit rate of %s where %s has %s", got, subject, want))
		case row.Key == figure.ReuseRate.Key && !(apart <= closeHitRate):
			far = append(far, fmt.Sprintf("%s of prompt tokens hit or loaded where %s has %s", got, subject, want))
		case row.Key == figure.Preemptions.Key:
			larger := float64(max(row.Simulated, row.Recorded))
			if apart > max(closePreemptions, closePreemptionShare*larger, closePreemptionsPerRequest*float64(unchanged.Requests)) {
				far = append(far, fmt.Sprintf("%s where %s has %s", digits.Plural(int(row.Simulated), "preemption"), subject, want))
			}
		}
	}
	size := math.Abs(float64(worst.Error))
	if !(size <= closeLatency) {
		far = append([]string{fmt.Sprintf("a %s of %s where %s has %s",
			worst.Label, worst.Simulated.Format(worst.Unit), subject, worst.Recorded.Format(worst.Unit))}, far...)
	}
	f.Close = len(far) == 0
	if f.Close {
		f.Verdict = fmt.Sprintf("Unchanged settings reproduce %s's mean latencies within %s.", subject, digits.Percent(max(size, 0.001)))
	} else {
		f.Verdict = "Unchanged settings give " + strings.Join(far, ", and ") +
			": compare a change with the unchanged run, and trust its direction more than its size."
	}
	if unchanged.Rejected > 0 {
		f.Verdict += fmt.Sprintf(" %s do not fit.", digits.Plural(unchanged.Rejected, "request"))
	}
}
