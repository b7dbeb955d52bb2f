package analysis

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// step is one engine step. It has no pointers, so the collector skips the millions of them.
type step struct {
	start, end       float64 // end is NaN until it completes
	number           int32
	tokens, outputs  int32
	top              ref // the request with the largest prefill grant
	topTokens        int32
	running, waiting int32
	used, cached     int32 // blocks with a reference, and with only an identity
	stop             cause
	seen             bool // false if only its completion is in the recording
}

// flight pairs the number of a step in flight with its index.
type flight struct {
	number int
	index  int32
}

// stall is a stretch of time in which the waiting queue stood still for one reason. It lasts until the next.
type stall struct {
	start float64
	past  waitClock // all stalls before it
	other ref       // the request responsible
	word  word
	cause cause
	long  bool // the budget went to one long prompt, and few others like it were waiting
}

// waitClock holds seconds of stall by cause, so that any wait is split by a subtraction.
type waitClock struct {
	byCause [behind + 1]float64
	long    float64
}

// tokenGap says that count requests had output from a step, seconds after their previous output.
type tokenGap struct {
	step, count int32
	seconds     float32
}

// counterSample holds the engine's own prefix-cache counters from a time on.
type counterSample struct {
	time          float64
	queries, hits int
}

func (a *Analysis) schedule(e *event.Event, p *event.Schedule) error {
	for _, id := range a.fresh {
		if r := a.request(id); r.live() && (r.current() == before || r.current() == unknown) {
			r.setPhase(a.now, r.phase)
		}
	}
	for _, id := range append(a.starved, a.head) {
		if r := a.request(id); id != 0 && r.live() && (r.current() == tokenBudget || r.current() == noBlocks) {
			r.setPhase(a.now, r.phase)
		}
	}
	a.fresh, a.starved, a.head = a.fresh[:0], a.starved[:0], 0

	index := a.steps.add(step{start: a.now, end: math.NaN(), number: narrow(e.Step), seen: true})
	if err := a.applyOps(e, p.Ops); err != nil {
		return err
	}
	a.inFlight = append(a.inFlight, flight{e.Step, index})
	s := a.steps.at(index)
	s.tokens = narrow(a.state.Last.Tokens)
	a.measure(s)
	for _, g := range a.state.Last.Grants {
		if !g.Decode {
			a.grantPrefill(s, g)
		}
	}
	a.starve(s, p)
	a.stop(s, p.Stop)
	a.sampleCounters()
	return nil
}

func (a *Analysis) measure(s *step) {
	s.running, s.waiting = int32(len(a.state.Running)), int32(len(a.state.Waiting))
	s.used, s.cached = int32(a.state.Pool.Used+a.state.Pool.Shared), int32(a.state.Pool.Cached)
}

func (a *Analysis) sampleCounters() {
	var last counterSample
	if n := len(a.counters); n > 0 {
		last = a.counters[n-1]
	}
	if t := &a.state.Totals; t.Queries != last.queries || t.Hits != last.hits {
		// A blocked request can be looked up at every step. Ranges need no finer detail than this.
		if n := len(a.counters); n > 1000 && a.now-a.counters[n-2].time < 0.5 {
			a.counters = a.counters[:n-1]
		}
		a.counters = append(a.counters, counterSample{a.now, t.Queries, t.Hits})
	}
}

func (a *Analysis) grantPrefill(s *step, g event.Grant) {
	id := a.handles.get(g.Req)
	r := a.request(id)
	if int32(g.Tokens) > s.topTokens {
		s.top, s.topTokens = id, int32(g.Tokens)
	}
	if r.phase == prefill {
		r.chunks++
	}
	if again := min(int32(g.End), r.highWater) - int32(g.End-g.Tokens); again > 0 {
		a.lastPreemption(r).recomputed += again
	}
}

// starve marks running requests that wanted tokens and got none because the budget was spent.
func (a *Analysis) starve(s *step, p *event.Schedule) {
	if budget := a.header.Settings.MaxNumBatchedTokens; p.Stop.Reason != event.StopTokenBudget && (budget == 0 || int(s.tokens) < budget) {
		return
	}
	for _, c := range p.Grants {
		if c.Tokens != 0 {
			continue
		}
		// Under async scheduling, a request whose last token is in flight wants no more.
		if live := a.state.Request(c.Req); live.Running && (live.MaxTokens == 0 || live.Computed < live.PromptLen+live.MaxTokens-1) {
			id := a.handles.get(c.Req)
			a.request(id).enter(segment{start: a.now, cause: tokenBudget, other: s.top})
			a.starved = append(a.starved, id)
		}
	}
}

// stop records why those still waiting were not admitted.
func (a *Analysis) stop(s *step, stop event.Stop) {
	var next stall
	switch stop.Reason {
	case event.StopPassedOver:
		// Blocked requests have segments of their own. The rest did not fit the budget in one piece.
		if a.header.Settings.EnableChunkedPrefill {
			s.stop = blocked
			break
		}
		fallthrough
	case event.StopTokenBudget:
		s.stop, next = tokenBudget, stall{cause: tokenBudget, other: s.top, long: a.hogs(s)}
	case event.StopMaxNumSeqs:
		s.stop, next.cause = noSeat, noSeat
	case event.StopPreempted:
		s.stop, next.cause = noBlocks, noBlocks
	case event.StopNoBlocks:
		s.stop, next.cause = noBlocks, noBlocks
		if id := a.handles.get(stop.Req); id != 0 {
			next = stall{cause: behind, other: id}
			if r := a.request(id); r.live() && r.current() == queued {
				r.enter(segment{start: a.now, cause: noBlocks})
				a.head = id
			}
		}
	default:
		next.word = a.intern(string(stop.Reason))
	}
	a.beginStall(next)
}

// hogs reports whether one long prompt took most of the step, with few others like it in the queue. With many,
// sharing the budget among them would not let a short request through.
func (a *Analysis) hogs(s *step) bool {
	const lookAhead, few = 64, 2
	if s.top == 0 || 2*s.topTokens <= s.tokens {
		return false
	}
	if top := a.request(s.top); top.promptLen-top.hit-top.loaded <= s.tokens {
		return false
	}
	long := 0
	for _, r := range a.state.Waiting[:min(len(a.state.Waiting), lookAhead)] {
		if r.PromptLen > int(s.tokens) {
			long++
		}
	}
	return long <= few
}

func (a *Analysis) beginStall(next stall) {
	last := a.stalls.last()
	if last != nil && last.cause == next.cause && last.other == next.other && last.word == next.word && last.long == next.long {
		return
	}
	if next.start = a.now; last != nil {
		next.past = last.clockAt(a.now)
	}
	a.stalls.add(next)
}

func (s *stall) clockAt(t float64) waitClock {
	clock := s.past
	clock.byCause[s.cause] += t - s.start
	if s.long {
		clock.long += t - s.start
	}
	return clock
}

func (a *Analysis) complete(e *event.Event, p *event.Complete) error {
	if err := a.applyOps(e, p.Ops); err != nil {
		return err
	}
	var index int32
	if i := slices.IndexFunc(a.inFlight, func(f flight) bool { return f.number == e.Step }); i >= 0 {
		index = a.inFlight[i].index
		a.inFlight = slices.Delete(a.inFlight, i, i+1)
	} else {
		index = a.steps.add(step{start: a.now, number: narrow(e.Step)})
		a.measure(a.steps.at(index))
	}
	a.steps.at(index).end = a.now
	a.catchUp(index, a.state.Done)
	for _, c := range a.state.Done.Outputs {
		a.output(a.byHandle(c.Req), index, c.Tokens)
	}
	return nil
}

// catchUp ends the recomputing of requests that are back where they were when preempted.
func (a *Analysis) catchUp(index int32, done *state.Step) {
	if len(a.preemptions) == 0 {
		return
	}
	for _, g := range done.Grants {
		if g.Decode {
			continue
		}
		if r := a.byHandle(g.Req); r.phase == recompute && index >= r.admittedStep && int32(g.End) >= r.highWater {
			a.endLoss(r, a.now)
			a.proceed(r, r.usualPhase())
		}
	}
}

func (r *request) usualPhase() cause {
	if r.generated > 0 {
		return decode
	}
	return prefill
}

// proceed moves a running request to its next phase. One that is starved shows so until the next step.
func (a *Analysis) proceed(r *request, phase cause) {
	if r.phase = phase; r.live() && r.current() != tokenBudget {
		r.setPhase(a.now, phase)
	}
}

// output records that the step at index, which ends now, gave r tokens.
func (a *Analysis) output(r *request, index int32, tokens int) {
	if r.generated == 0 && !r.lostTokens {
		r.firstToken = a.now
	}
	r.generated = narrow(int(r.generated) + tokens)
	a.steps.at(index).outputs += int32(tokens)
	switch {
	case r.phase == recompute && index >= r.admittedStep: // short of highWater, if that counted drafts
		a.endLoss(r, a.now)
		fallthrough
	case r.phase == prefill:
		a.proceed(r, decode)
	}
	if gap := float32(a.now - r.lastToken); !math.IsNaN(r.lastToken) {
		r.worstGap = max(r.worstGap, gap)
		if last := a.tokenGaps.last(); last != nil && last.step == index && last.seconds == gap {
			last.count++
		} else {
			a.tokenGaps.add(tokenGap{index, 1, gap})
		}
		run := &r.tokens[len(r.tokens)-1]
		if run.count == 1 {
			run.stride = index - run.first
		}
		if run.first+run.stride*run.count == index {
			run.count++
			r.lastToken = a.now
			return
		}
	}
	r.tokens, r.lastToken = append(r.tokens, tokenRun{first: index, count: 1}), a.now
}

// stepAt returns the index of the latest step scheduled at or before t, or -1.
func (a *Analysis) stepAt(t float64) int32 {
	return a.steps.search(func(s *step) bool { return s.start > t }) - 1
}

// busy returns the seconds that the step at index had the model to itself, or NaN if that is unknown. Under async
// scheduling a step is scheduled while the one before it runs, and that overlap is left out.
func (a *Analysis) busy(index int32) float64 {
	s := a.steps.at(index)
	if !s.seen {
		return math.NaN()
	}
	if index > 0 {
		if previous := a.steps.at(index - 1).end; previous > s.start && previous <= s.end {
			return s.end - previous
		}
	}
	return s.end - s.start
}
