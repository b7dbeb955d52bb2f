package store

import "github.com/kvreel/kvreel/recorder/state"

const (
	maxSamples       = 1024
	firstSampleWidth = 0.001 // seconds; it doubles whenever the samples would be too many
)

// Overview is the whole recording in at most 1,024 samples of equal width.
type Overview struct {
	Start   float64  `json:"start"`
	Width   float64  `json:"width"` // seconds
	Samples []Sample `json:"samples"`
}

// Sample describes one stretch of time. Its Measures index it.
type Sample [numMeasures]int32

// The measures. Those of blocks are from the moment when the most were in use.
const (
	UsedBlocks = iota
	SharedBlocks
	CachedBlocks
	PeakRunning
	PeakWaiting
	Preemptions
	InGap // 1 if events were lost
	numMeasures
)

func (a *Sample) merge(b *Sample) {
	if b[UsedBlocks]+b[SharedBlocks] >= a[UsedBlocks]+a[SharedBlocks] {
		copy(a[:PeakRunning], b[:])
	}
	a[PeakRunning], a[PeakWaiting] = max(a[PeakRunning], b[PeakRunning]), max(a[PeakWaiting], b[PeakWaiting])
	a[Preemptions] += b[Preemptions]
	a[InGap] |= b[InGap]
}

type sampler struct {
	Overview
	latest      Sample // the state since the latest event
	preemptions int
}

// note takes the state after an event. Unless that was a decision, new arrivals are not counted as waiting: every request
// waits for a moment, which would bury the queues that last.
func (o *sampler) note(s *state.State, decided bool) {
	waiting := int32(len(s.Waiting))
	if !decided {
		waiting = min(waiting, o.latest[PeakWaiting])
	}
	for (s.Time-o.Start)/o.Width >= maxSamples {
		o.halve()
	}
	for i := int((s.Time - o.Start) / o.Width); len(o.Samples) <= max(i, 0); {
		o.Samples = append(o.Samples, o.latest)
	}
	o.latest = Sample{
		UsedBlocks: int32(s.Pool.Used), SharedBlocks: int32(s.Pool.Shared), CachedBlocks: int32(s.Pool.Cached),
		PeakRunning: int32(len(s.Running)), PeakWaiting: waiting,
	}
	if s.InGap {
		o.latest[InGap] = 1
	}
	last := &o.Samples[len(o.Samples)-1]
	last.merge(&o.latest)
	last[Preemptions] += int32(max(s.Totals.Preemptions-o.preemptions, 0))
	o.preemptions = s.Totals.Preemptions
}

func (o *sampler) halve() {
	for i := range o.Samples {
		if i%2 == 0 {
			o.Samples[i/2] = o.Samples[i]
		} else {
			o.Samples[i/2].merge(&o.Samples[i])
		}
	}
	o.Samples, o.Width = o.Samples[:(len(o.Samples)+1)/2], 2*o.Width
}
