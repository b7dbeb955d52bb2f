package fold

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// flight pairs the number of a step in flight with its index.
type flight struct {
	number int
	index  int32
}

func (f *Folder) schedule(e *event.Event, p *event.Schedule) error {
	f.endPause()
	f.considerArrivals(f.Now)
	f.endStepWaits(f.Now)
	index := f.Steps.Add(history.Step{Start: f.Now, End: math.NaN(), Number: history.Narrow(e.Step), Seen: true})
	if err := f.applyOps(e, p.Ops); err != nil {
		return err
	}
	f.considerArrivals(f.Now) // those whose transfer this step found to have ended
	f.inFlight = append(f.inFlight, flight{e.Step, index})
	s := f.Steps.Last()
	s.Tokens = history.Narrow(f.State.Last.Tokens)
	f.measure(s)
	for _, g := range f.State.Last.Grants {
		if !g.Decode {
			f.grantPrefill(s, g)
		}
	}
	f.recordWaits(s, p)
	f.pause.hinted = s.Stop == history.Paused
	if s.Tokens == 0 && f.Header.Settings.KVConnector != "" {
		// While a transfer is under way, the engine asks its connector for news a thousand times a second.
		s.Seen = false
		f.Doubts.Polls++
	}
	f.sampleCounters()
	return nil
}

func (f *Folder) measure(s *history.Step) {
	s.Running, s.Waiting = int32(len(f.State.Running)), int32(len(f.State.Waiting))
	s.Used, s.Cached = int32(f.State.Pool.Used+f.State.Pool.Shared), int32(f.State.Pool.Cached)
	s.Shared = int32(f.State.Pool.Shared)
}

func (f *Folder) sampleCounters() {
	var last history.CounterSample
	if n := len(f.Counters); n > 0 {
		last = f.Counters[n-1]
	}
	if t := &f.State.Totals; t.Queries != last.Queries || t.Hits != last.Hits {
		f.Counters = append(f.Counters, history.CounterSample{Time: f.Now, Queries: t.Queries, Hits: t.Hits})
	}
}

func (f *Folder) grantPrefill(s *history.Step, g event.Grant) {
	id := f.Handles.Get(g.Req)
	r := f.Request(id)
	if int32(g.Tokens) > s.TopTokens {
		s.Top, s.TopTokens = id, int32(g.Tokens)
	}
	if r.Phase == history.Prefill {
		r.Chunks++
	}
	if again := min(int32(g.End), r.HighWater) - int32(g.End-g.Tokens); again > 0 {
		f.LastPreemption(r).Recomputed += again
	}
}

func (f *Folder) complete(e *event.Event, p *event.Complete) error {
	if err := f.applyOps(e, p.Ops); err != nil {
		return err
	}
	var index int32
	if i := slices.IndexFunc(f.inFlight, func(f flight) bool { return f.number == e.Step }); i >= 0 {
		index = f.inFlight[i].index
		f.inFlight = slices.Delete(f.inFlight, i, i+1)
	} else {
		index = f.Steps.Add(history.Step{Start: f.Now, Number: history.Narrow(e.Step)})
		f.measure(f.Steps.Last())
	}
	f.Steps.Edit(index).End = f.Now
	if f.Speculates() {
		f.checkDrafts(f.State.Done)
	}
	f.catchUp(index, f.State.Done)
	f.outputs(index, f.State.Done.Outputs...)
	return nil
}

// catchUp ends the recomputing of requests that are back where they were when preempted.
func (f *Folder) catchUp(index int32, done *state.Step) {
	if len(f.Preemptions) == 0 {
		return
	}
	for _, g := range done.Grants {
		if g.Decode {
			continue
		}
		if r := f.ByHandle(g.Req); r.Phase == history.Recompute && index >= r.AdmittedStep && int32(g.End) >= r.HighWater {
			f.endLoss(r, f.Now)
			f.proceed(r, r.UsualPhase())
		}
	}
}

// proceed moves a running request to its next phase. One that the latest step skipped shows so until the next step.
func (f *Folder) proceed(r *history.Request, phase history.Cause) {
	r.Phase = phase
	if r.Live() && !r.Current().SkipsRunning() {
		r.SetPhase(f.Now, phase)
	}
}

// outputs records that the step at index, which ends now, gave requests tokens.
func (f *Folder) outputs(index int32, outputs ...event.Count) {
	var sum int32
	for _, c := range outputs {
		f.output(f.ByHandle(c.Req), index, c.Tokens)
		sum += int32(c.Tokens)
	}
	f.countOutputs(index, sum)
}

func (f *Folder) countOutputs(index, tokens int32) {
	f.Steps.Edit(index).Outputs += tokens
	f.Outputs += int(tokens)
}

func (f *Folder) output(r *history.Request, index int32, tokens int) {
	if r.Generated == 0 && !r.LostTokens {
		r.FirstToken = f.Now
	}
	r.Generated = history.Narrow(int(r.Generated) + tokens)
	r.OutputSizes = r.OutputSizes<<8 | uint64(min(tokens, math.MaxUint8))
	switch {
	case r.Phase == history.Recompute && index >= r.AdmittedStep: // HighWater may count draft tokens, which it need not reach again
		f.endLoss(r, f.Now)
		fallthrough
	case r.Phase == history.Prefill:
		f.proceed(r, history.Decode)
	}
	if gap := float32(f.Now - r.LastToken); !math.IsNaN(r.LastToken) {
		if gap > r.WorstGap {
			r.WorstGap = gap
		}
		if last := f.TokenGaps.Last(); last != nil && last.Step == index && last.Seconds == gap {
			last.Count++
		} else {
			f.TokenGaps.Add(history.TokenGap{Step: index, Count: 1, Seconds: gap})
		}
	}
	if len(r.Tokens) > 0 && !math.IsNaN(r.LastToken) {
		run := &r.Tokens[len(r.Tokens)-1]
		if run.Count == 1 {
			run.Stride = index - run.First
		}
		if run.First+run.Stride*run.Count == index {
			run.Count++
			r.LastToken = f.Now
			return
		}
	}
	if r.LostTokens && (len(r.Tokens) == 0 || math.IsNaN(r.LastToken)) {
		r.Resumes = append(r.Resumes, history.Resume{Step: index, Before: r.LastToken})
	}
	r.Tokens, r.LastToken = append(r.Tokens, history.TokenRun{First: index, Count: 1}), f.Now
}
