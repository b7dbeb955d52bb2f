package fold

import (
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
)

// stopCauses gives the cause that each of the engine's reasons for admitting no more stands for.
var stopCauses = map[event.StopReason]history.Cause{
	event.StopTokenBudget: history.TokenBudget, event.StopMaxNumSeqs: history.NoSeat,
	event.StopNoBlocks: history.NoBlocks, event.StopPreempted: history.NoBlocks,
	event.StopPassedOver: history.Blocked, event.StopPaused: history.Paused,
	event.StopPrefillInterval: history.PrefillInterval, event.StopMicrobatch: history.Microbatch,
	event.StopMambaState: history.MambaState, event.StopEncoderBudget: history.EncoderBudget,
	event.StopMaxLoRAs: history.MaxLoRAs, event.StopUnknown: history.Unknown,
}

// considerArrivals ends, at time t, the wait of requests that the scheduler had not considered yet.
func (f *Folder) considerArrivals(t float64) {
	for _, id := range f.arrivals {
		r := f.Request(id)
		if live := f.State.Request(r.Handle); live != nil && r.Live() && (r.Current() == history.Before || r.Current() == history.Unknown) {
			r.SetPhase(min(max(t, live.Queued), f.Now), r.Phase)
		}
	}
	f.arrivals = f.arrivals[:0]
}

// endStepWaits ends, at time t, the waits that the latest step caused for single requests.
func (f *Folder) endStepWaits(t float64) {
	for _, id := range f.skipped {
		if r := f.Request(id); r.Live() && (r.Current().SkipsRunning() || r.Current() == history.NoBlocks) {
			r.SetPhase(t, r.Phase)
		}
	}
	f.skipped = f.skipped[:0]
}

// recordWaits records why the step that has just been scheduled left requests without tokens.
func (f *Folder) recordWaits(s *history.Step, p *event.Schedule) {
	if p.Stop.Reason == "" && len(p.Grants) == 0 && f.State.Paused == "" {
		f.beginStall(f.Now, history.Stall{}) // most steps: all run and nobody waits
		return
	}
	stop := StopOf(f.State, f.State.Last)
	if stop.Reason != p.Stop.Reason && f.Header.GuessesCauses() {
		if stop.Reason == event.StopUnknown {
			f.Doubts.UnknownStops++
		} else if stop.Reason != event.StopTokenBudget {
			f.Doubts.InferredStops++
		}
	}
	cause, known := stopCauses[stop.Reason]
	s.Stop = cause
	f.skipRunning(s, p.Grants)

	stall, next := history.Stall{Cause: cause}, f.Handles.Get(stop.Req)
	switch {
	case f.State.Paused != "":
		stall.Cause = history.Paused
	case !known:
		stall.Word = f.Intern(string(stop.Reason))
	case cause == history.Blocked: // those requests have segments of their own
		stall.Cause = history.Unknown
	case cause == history.TokenBudget:
		stall.Other, stall.Long = s.Top, f.oneLongPromptFills(s)
	case cause == history.MambaState || cause == history.EncoderBudget:
		stall.Other = next
	case stop.Reason == event.StopNoBlocks && next != 0:
		stall = history.Stall{Cause: history.Behind, Other: next}
		if r := f.Request(next); r.Live() && r.Current() == history.Queued {
			r.Enter(history.Segment{Start: f.Now, Cause: history.NoBlocks})
			f.skipped = append(f.skipped, next)
		}
	}
	f.beginStall(f.Now, stall)
}

// skipRunning marks the running requests that wanted tokens and got none.
func (f *Folder) skipRunning(s *history.Step, grants []event.Count) {
	settings := &f.Header.Settings
	wait := history.Segment{Start: f.Now, Cause: s.Stop}
	switch budget := settings.MaxNumBatchedTokens; {
	case s.Stop == history.TokenBudget, budget > 0 && int(s.Tokens) >= budget:
		wait.Cause, wait.Other = history.TokenBudget, s.Top
	case !s.Stop.SkipsRunning():
		if !defersPrefills(f.State, f.State.Last) { // with nobody waiting, the step gives no reason
			return
		}
		wait.Cause = history.PrefillInterval
	}
	for _, c := range grants {
		if c.Tokens != 0 {
			continue
		}
		live := f.State.Request(c.Req)
		wantsMore := live.Computed < live.PromptLen
		if wait.Cause == history.TokenBudget {
			// Under async scheduling, a request whose last token is in flight wants no more.
			wantsMore = live.MaxTokens == 0 || live.Computed < live.PromptLen+live.MaxTokens-1
		}
		if live.Running && wantsMore {
			id := f.Handles.Get(c.Req)
			f.Request(id).Enter(wait)
			f.skipped = append(f.skipped, id)
		}
	}
}

// oneLongPromptFills reports whether one long prompt took most of the step, with few others like it in the queue. With many,
// sharing the budget among them would not let a short request through.
func (f *Folder) oneLongPromptFills(s *history.Step) bool {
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

// beginStall gives the waiting queue a new cause from time t on, unless it has that one already.
func (f *Folder) beginStall(t float64, next history.Stall) {
	next.Start = t
	if last := f.Stalls.Last(); last != nil {
		if last.Cause == next.Cause && last.Other == next.Other && last.Word == next.Word && last.Long == next.Long {
			return
		}
		next.Start = max(t, last.Start)
		next.Past = last.ClockAt(next.Start)
	}
	f.Stalls.Add(next)
}

// blockedSegment returns the wait of a request that the scheduler skips for a reason.
func (f *Folder) blockedSegment(r *history.Request, reason string) history.Segment {
	s := history.Segment{Start: f.Now, Cause: history.Blocked, Word: f.Intern(reason)}
	switch reason {
	case event.BlockedLoRA:
		s.Cause = history.MaxLoRAs
	case event.BlockedEncoder:
		s.Cause = history.EncoderBudget
	case event.BlockedRemoteKV:
		if r.Role() == history.Decodes {
			s.Cause = history.Transfer
		}
	}
	return s
}

func (f *Folder) block(id history.Ref, reason string, running bool) {
	r := f.Request(id)
	if reason == "" {
		switch r.Current() {
		case history.Transfer: // like an arrival, it waits for the next step to consider it
			r.Enter(history.Segment{Start: f.Now, Cause: history.Before})
			f.arrivals = append(f.arrivals, id)
		case history.Blocked, history.MaxLoRAs, history.EncoderBudget:
			r.Enter(f.usualSegment(r))
		}
		return
	}
	if running {
		r.Phase = history.Queued
	}
	r.Enter(f.blockedSegment(r, reason))
	f.note(history.Note{Kind: history.NoteBlocked, Req: id, Count: int32(f.Intern(reason))})
}

// usualSegment returns what r is doing from now on, when nothing in particular holds it up.
func (f *Folder) usualSegment(r *history.Request) history.Segment {
	s := history.Segment{Start: f.Now, Cause: r.Phase}
	if r.Phase == history.Preempted && len(r.Preemptions) > 0 {
		s.Other = f.LastPreemption(r).Served
	}
	return s
}
