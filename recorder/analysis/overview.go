package analysis

import (
	"math"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/store"
)

// Overview samples a range as a recording's index samples the whole, but as finely as is asked: down to single steps.
// Requests are counted as waiting once a step has passed them over.
func (a *Analysis) Overview(within Range, samples int) store.Overview {
	return overviewOf(query.Alone(a.history), history.Range(within), samples)
}

func overviewOf(views query.Views, within history.Range, samples int) store.Overview {
	b := bucketer{views.Clip(within), min(max(samples, 1), 10000)}
	o := store.Overview{Start: b.From, Width: b.width()}
	if o.Width == 0 {
		return o
	}
	var latest store.Sample
	for load := range views.Loads(b.Range) {
		level := store.Sample{load.Used - load.Shared, load.Shared, load.Cached, load.Running, load.Waiting}
		if load.Time > b.From {
			for len(o.Samples) <= b.of(load.Time) {
				o.Samples = append(o.Samples, latest)
			}
			keepPeaks(&o.Samples[len(o.Samples)-1], &level)
		}
		latest = level
	}
	for len(o.Samples) < b.n {
		o.Samples = append(o.Samples, latest)
	}
	for _, v := range views {
		markEvents(v.History, b, o.Samples)
	}
	return o
}

// markEvents adds a recording's preemptions and gaps to the samples.
func markEvents(h *history.History, b bucketer, samples []store.Sample) {
	for i := range h.Preemptions {
		if t := h.Preemptions[i].Time; b.Has(t) {
			samples[b.of(t)][store.Preemptions]++
		}
	}
	for i, gap := range h.Gaps {
		if i == len(h.Gaps)-1 && h.State.InGap {
			gap.To = math.Inf(1)
		}
		for at := b.of(gap.From); at <= b.of(gap.To) && gap.To > b.From && gap.From < b.To; at++ {
			samples[at][store.InGap] = 1
		}
	}
}

// keepPeaks raises a sample to a level that was reached during it. The blocks are those of the moment when most were in use.
func keepPeaks(sample, level *store.Sample) {
	if level[store.UsedBlocks]+level[store.SharedBlocks] >= sample[store.UsedBlocks]+sample[store.SharedBlocks] {
		copy(sample[:store.PeakRunning], level[:])
	}
	sample[store.PeakRunning] = max(sample[store.PeakRunning], level[store.PeakRunning])
	sample[store.PeakWaiting] = max(sample[store.PeakWaiting], level[store.PeakWaiting])
}
