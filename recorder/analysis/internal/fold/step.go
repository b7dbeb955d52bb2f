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
	for _, id := range f.fresh {
		if r := f.Request(id); r.Live() && (r.Current() == history.Before || r.Current() == history.Unknown) {
			r.SetPhase(f.Now, r.Phase)
		}
	}
	for _, id := range append(f.starved, f.head) {
		if r := f.Request(id); id != 0 && r.Live() && (r.Current() == history.TokenBudget || r.Current() == history.NoBlocks) {
			r.SetPhase(f.Now, r.Phase)
		}
	}
	f.fresh, f.starved, f.head = f.fresh[:0], f.starved[:0], 0

	index := f.Steps.Add(history.Step{Start: f.Now, End: math.NaN(), Number: history.Narrow(e.Step), Seen: true})
	if err := f.applyOps(e, p.Ops); err != nil {
		return err
	}
	f.inFlight = append(f.inFlight, flight{e.Step, index})
	s := f.Steps.At(index)
	s.Tokens = history.Narrow(f.State.Last.Tokens)
	f.measure(s)
	for _, g := range f.State.Last.Grants {
		if !g.Decode {
			f.grantPrefill(s, g)
		}
	}
	f.starve(s, p)
	f.stop(s, p.Stop)
	f.sampleCounters()
	return nil
}

func (f *Folder) measure(s *history.Step) {
	s.Running, s.Waiting = int32(len(f.State.Running)), int32(len(f.State.Waiting))
	s.Used, s.Cached = int32(f.State.Pool.Used+f.State.Pool.Shared), int32(f.State.Pool.Cached)
}

func (f *Folder) sampleCounters() {
	var last history.CounterSample
	if n := len(f.Counters); n > 0 {
		last = f.Counters[n-1]
	}
	if t := &f.State.Totals; t.Queries != last.Queries || t.Hits != last.Hits {
		// A blocked request can be looked up at every step. Ranges need no finer detail than this.
		if n := len(f.Counters); n > 1000 && f.Now-f.Counters[n-2].Time < 0.5 {
			f.Counters = f.Counters[:n-1]
		}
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

// starve marks running requests that wanted tokens and got none because the budget was spent.
func (f *Folder) starve(s *history.Step, p *event.Schedule) {
	if budget := f.Header.Settings.MaxNumBatchedTokens; p.Stop.Reason != event.StopTokenBudget && (budget == 0 || int(s.Tokens) < budget) {
		return
	}
	for _, c := range p.Grants {
		if c.Tokens != 0 {
			continue
		}
		// Under async scheduling, a request whose last token is in flight wants no more.
		if live := f.State.Request(c.Req); live.Running && (live.MaxTokens == 0 || live.Computed < live.PromptLen+live.MaxTokens-1) {
			id := f.Handles.Get(c.Req)
			f.Request(id).Enter(history.Segment{Start: f.Now, Cause: history.TokenBudget, Other: s.Top})
			f.starved = append(f.starved, id)
		}
	}
}

// stop records why those still waiting were not admitted.
func (f *Folder) stop(s *history.Step, stop event.Stop) {
	var next history.Stall
	switch stop.Reason {
	case event.StopPassedOver:
		// Blocked requests have segments of their own. The rest did not fit the budget in one piece.
		if f.Header.Settings.EnableChunkedPrefill {
			s.Stop = history.Blocked
			break
		}
		fallthrough
	case event.StopTokenBudget:
		s.Stop, next = history.TokenBudget, history.Stall{Cause: history.TokenBudget, Other: s.Top, Long: f.hogs(s)}
	case event.StopMaxNumSeqs:
		s.Stop, next.Cause = history.NoSeat, history.NoSeat
	case event.StopPreempted:
		s.Stop, next.Cause = history.NoBlocks, history.NoBlocks
	case event.StopNoBlocks:
		s.Stop, next.Cause = history.NoBlocks, history.NoBlocks
		if id := f.Handles.Get(stop.Req); id != 0 {
			next = history.Stall{Cause: history.Behind, Other: id}
			if r := f.Request(id); r.Live() && r.Current() == history.Queued {
				r.Enter(history.Segment{Start: f.Now, Cause: history.NoBlocks})
				f.head = id
			}
		}
	default:
		next.Word = f.Intern(string(stop.Reason))
	}
	f.beginStall(next)
}

// hogs reports whether one long prompt took most of the step, with few others like it in the queue. With many,
// sharing the budget among them would not let a short request through.
func (f *Folder) hogs(s *history.Step) bool {
	const lookAhead, few = 64, 2
	if s.Top == 0 || 2*s.TopTokens <= s.Tokens {
		return false
	}
	if top := f.Request(s.Top); top.PromptLen-top.Hit-top.Loaded <= s.Tokens {
		return false
	}
	long := 0
	for _, r := range f.State.Waiting[:min(len(f.State.Waiting), lookAhead)] {
		if r.PromptLen > int(s.Tokens) {
			long++
		}
	}
	return long <= few
}

func (f *Folder) beginStall(next history.Stall) {
	last := f.Stalls.Last()
	if last != nil && last.Cause == next.Cause && last.Other == next.Other && last.Word == next.Word && last.Long == next.Long {
		return
	}
	if next.Start = f.Now; last != nil {
		next.Past = last.ClockAt(f.Now)
	}
	f.Stalls.Add(next)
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
		f.measure(f.Steps.At(index))
	}
	f.Steps.At(index).End = f.Now
	f.catchUp(index, f.State.Done)
	for _, c := range f.State.Done.Outputs {
		f.output(f.ByHandle(c.Req), index, c.Tokens)
	}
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

// proceed moves a running request to its next phase. One that is starved shows so until the next step.
func (f *Folder) proceed(r *history.Request, phase history.Cause) {
	if r.Phase = phase; r.Live() && r.Current() != history.TokenBudget {
		r.SetPhase(f.Now, phase)
	}
}

// output records that the step at index, which ends now, gave r tokens.
func (f *Folder) output(r *history.Request, index int32, tokens int) {
	if r.Generated == 0 && !r.LostTokens {
		r.FirstToken = f.Now
	}
	r.Generated = history.Narrow(int(r.Generated) + tokens)
	f.Steps.At(index).Outputs += int32(tokens)
	switch {
	case r.Phase == history.Recompute && index >= r.AdmittedStep: // short of highWater, if that counted drafts
		f.endLoss(r, f.Now)
		fallthrough
	case r.Phase == history.Prefill:
		f.proceed(r, history.Decode)
	}
	if gap := float32(f.Now - r.LastToken); !math.IsNaN(r.LastToken) {
		r.WorstGap = max(r.WorstGap, gap)
		if last := f.TokenGaps.Last(); last != nil && last.Step == index && last.Seconds == gap {
			last.Count++
		} else {
			f.TokenGaps.Add(history.TokenGap{Step: index, Count: 1, Seconds: gap})
		}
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
	r.Tokens, r.LastToken = append(r.Tokens, history.TokenRun{First: index, Count: 1}), f.Now
}
