package analysis

import (
	"iter"
	"math"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// Overview samples a range as a recording's index samples the whole, but as finely as is asked: down to single steps.
// Requests are counted as waiting once a step has passed them over.
func (a *Analysis) Overview(within Range, samples int) store.Overview {
	h := a.history
	b := bucketer{h.Clip(history.Range(within)), min(max(samples, 1), 10000)}
	o := store.Overview{Start: b.From, Width: b.width()}
	if o.Width == 0 {
		return o
	}
	var latest store.Sample
	for t, level := range levels(h, b.Range) {
		if t > b.From {
			for len(o.Samples) <= b.of(t) {
				o.Samples = append(o.Samples, latest)
			}
			keepPeaks(&o.Samples[len(o.Samples)-1], &level)
		}
		latest = level
	}
	for len(o.Samples) < b.n {
		o.Samples = append(o.Samples, latest)
	}
	for i := range h.Preemptions {
		if t := h.Preemptions[i].Time; b.Has(t) {
			o.Samples[b.of(t)][store.Preemptions]++
		}
	}
	for i, gap := range h.Gaps {
		if i == len(h.Gaps)-1 && h.State.InGap {
			gap.To = math.Inf(1)
		}
		for at := b.of(gap.From); at <= b.of(gap.To) && gap.To > b.From && gap.From < b.To; at++ {
			o.Samples[at][store.InGap] = 1
		}
	}
	return o
}

// keepPeaks raises a sample to a level that was reached during it. The blocks are those of the moment when most were in use.
func keepPeaks(sample, level *store.Sample) {
	if level[store.UsedBlocks]+level[store.SharedBlocks] >= sample[store.UsedBlocks]+sample[store.SharedBlocks] {
		copy(sample[:store.PeakRunning], level[:])
	}
	sample[store.PeakRunning] = max(sample[store.PeakRunning], level[store.PeakRunning])
	sample[store.PeakWaiting] = max(sample[store.PeakWaiting], level[store.PeakWaiting])
}

// levels yields the pool and the queues at each step and reading of a range, in order, from the last ones before it.
func levels(h *history.History, within history.Range) iter.Seq2[float64, store.Sample] {
	return func(yield func(float64, store.Sample) bool) {
		step := max(h.StepAt(within.From), 0)
		if h.Header.Source == event.Imported {
			step = h.Steps.Len // a snapshot shows the end of its step, and has a reading there
		}
		reading := max(h.Readings.Search(func(r *history.Reading) bool { return r.Time > within.From })-1, 0)
		for step < h.Steps.Len || reading < h.Readings.Len {
			var t float64
			var level store.Sample
			if reading < h.Readings.Len && h.Readings.At(reading).Steps <= step {
				r := h.Readings.At(reading)
				t, level = r.Time, store.Sample{r.Used - r.Shared, r.Shared, r.Cached, r.Running, r.Waiting}
				reading++
			} else {
				s := h.Steps.At(step)
				t, level = s.Start, store.Sample{s.Used - s.Shared, s.Shared, s.Cached, s.Running, s.Waiting}
				step++
			}
			if t > within.To || !yield(t, level) {
				return
			}
		}
	}
}
