package experiment

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// Why steps could not be compared, in words that follow "because of".
const (
	causeGap    = "an attach or a gap"
	causeTwins  = "two equal blocks whose order the recording lacks"
	causePause  = "a pause"
	causeReset  = "a cache reset that preempted requests"
	causeGuess  = "what the engine kept from before an attach or a skipped step, which no recording holds"
	causeTier   = "the CPU tier's unknown contents"
	causeDrafts = "drafts that a grammar may have cut short"
)

// lapse follows what keeps the simulator from running beside the recording: a stretch that the recorder missed, or
// something that the engine did and that is not simulated.
type lapse struct {
	cause   string       // of the current lapse
	causes  []string     // of all those in which a step was skipped
	blocked map[int]bool // requests that were blocked and have not run since: some releases queue them apart
	// lastOddStep is the latest step that was scheduled while the engine did what is not simulated.
	lastOddStep int
}

// note sees each recorded op.
func (l *lapse) note(op *event.Op) {
	switch {
	case op.Kind == event.OpBlock && op.Reason != "":
		l.block(op.Req)
	case op.Kind == event.OpAdmit || op.Kind == event.OpFinish:
		delete(l.blocked, op.Req)
	}
}

func (l *lapse) block(req int) {
	if l.blocked == nil {
		l.blocked = map[int]bool{}
	}
	l.blocked[req] = true
}

// see returns why an event that s has just taken cannot be followed, or "" if it can.
// loads says that the simulator knows the CPU tier, and so which requests wait for it.
func (l *lapse) see(e *event.Event, s *state.State, loads bool) (cause string) {
	switch p := e.Payload.(type) {
	case *event.Gap:
		return causeGap
	case *event.Keyframe:
		if !p.Sync {
			return ""
		}
		clear(l.blocked)
		for _, r := range s.Waiting {
			if r.Blocked != "" {
				l.block(r.Req)
			}
		}
		return causeGap
	case *event.Schedule:
		cause = oddStop(p.Stop.Reason)
		if cause == "" {
			cause = oddOp(p.Ops, true, loads)
		}
	case *event.Complete:
		cause = oddOp(p.Ops, false, loads)
	case *event.Change:
		cause = oddOp(p.Ops, false, loads)
		if p.Pause != "" {
			cause = causePause
		}
	}
	if cause != "" && s.Last != nil {
		l.lastOddStep = s.Last.Step
	}
	return cause
}

func oddStop(reason event.StopReason) (cause string) {
	switch reason {
	case event.StopPaused:
		return causePause
	case event.StopEncoderBudget:
		return "the encoder's budget"
	}
	return ""
}

func oddOp(ops []event.Op, scheduling, loads bool) (cause string) {
	for i := range ops {
		switch op := &ops[i]; {
		case op.Kind == event.OpBlock && (op.Reason == event.BlockedRemoteKV || op.Reason == "kv_lookup"):
			if !loads {
				return causeTier
			}
		case op.Kind == event.OpBlock && op.Reason != "":
			return fmt.Sprintf("a request that was blocked (%.40s)", op.Reason)
		case op.Kind == event.OpPreempt && !scheduling:
			return causeReset
		}
	}
	return ""
}

// over reports whether the simulator can start from s, which has just taken e. No step may be in flight that the
// recorder did not see scheduled, or whose output the engine may drop.
func (l *lapse) over(e *event.Event, s *state.State) bool {
	if s.InGap || s.Paused != "" || len(l.blocked) > 0 {
		return false
	}
	if len(s.Running)+len(s.Waiting) == 0 {
		return true
	}
	_, completed := e.Payload.(*event.Complete)
	return completed && s.Done.Seen && s.Done.Step >= l.lastOddStep
}

// suspend stops the simulator until the lapse is over.
func (r *Rerun) suspend(cause string) {
	r.sched, r.requests, r.lapse.cause = nil, nil, cause
}

// skip counts steps that the current lapse kept from being compared.
func (r *Rerun) skip(steps int) {
	r.Skipped += steps
	const mostCauses = 6
	if l := &r.lapse; len(l.causes) < mostCauses && !slices.Contains(l.causes, l.cause) {
		l.causes = append(l.causes, l.cause)
		r.SkippedFor = strings.Join(l.causes, "; ")
	}
}

// catchUp takes an event during a lapse.
func (r *Rerun) catchUp(e *event.Event) error {
	if _, scheduled := e.Payload.(*event.Schedule); scheduled {
		r.skip(1)
	}
	if r.lapse.over(e, r.recorded) {
		return r.restore()
	}
	return nil
}
