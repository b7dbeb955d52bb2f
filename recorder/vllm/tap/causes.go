package tap

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// This file turns what the plugin's causes.py saw into the reasons for which requests wait.

// pauses gives the recording's word for each of vLLM's pause states.
var pauses = map[string]event.Pause{"PAUSED_ALL": event.PauseAll, "PAUSED_NEW": event.PauseNew, "UNPAUSED": event.PauseOver}

// obstacles lists the reasons to skip a request that vLLM decides afresh in each step, with the reason for which
// admission stops if one of them holds back every waiting request.
var obstacles = map[string]event.StopReason{
	event.BlockedLoRA:    event.StopMaxLoRAs,
	event.BlockedEncoder: event.StopEncoderBudget,
	"kv_lookup":          event.StopPassedOver,
}

// stop names, where the plugin did not, the first request that admission had not passed over.
func (s *Stream) stop(m *message) event.Stop {
	if m.Stop == nil || len(s.state.Waiting) == 0 {
		return event.Stop{}
	}
	stop := event.Stop{Reason: m.Stop.Reason, Req: s.state.Waiting[0].Req, Need: m.Stop.Need, Have: m.Stop.Have}
	if r := s.live[m.Stop.ID]; r != nil {
		stop.Req = r.Req
		return stop
	}
	seen := map[string]bool{}
	for _, status := range m.Statuses {
		seen[status[0]] = true
	}
	next := slices.IndexFunc(s.state.Waiting, func(r *state.Request) bool { return !seen[r.ID] })
	if next < 0 {
		stop.Reason = s.passedOver()
	} else if stop.Reason != event.StopPassedOver {
		stop.Req = s.state.Waiting[next].Req
	}
	return stop
}

// passedOver names the obstacle for which all the waiting requests were skipped, if they share one.
func (s *Stream) passedOver() event.StopReason {
	first := s.state.Waiting[0].Blocked
	reason, known := obstacles[first]
	if !known || slices.ContainsFunc(s.state.Waiting, func(r *state.Request) bool { return r.Blocked != first }) {
		return event.StopPassedOver
	}
	return reason
}

// setStatuses blocks and unblocks the requests that a step looked at. One that an earlier step skipped, and that this
// one did not reach, now waits for whatever stopped this one.
func (s *Stream) setStatuses(statuses [][2]string) error {
	earlier, seen := s.skipped, map[*tracked]bool{}
	s.skipped = nil
	for _, status := range statuses {
		r := s.live[status[0]]
		if r == nil {
			continue
		}
		if err := s.setStatus(r, status[1]); err != nil {
			return err
		}
		seen[r] = true
		if obstacles[r.Blocked] != "" {
			s.skipped = append(s.skipped, r)
		}
	}
	for _, r := range earlier {
		if !seen[r] && s.live[r.ID] == r {
			if err := s.setStatus(r, "WAITING"); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Stream) setStatus(r *tracked, status string) error {
	if reason := blockedReason(status); !r.Running && reason != r.Blocked {
		return s.op(event.Op{Kind: event.OpBlock, Req: r.Req, Reason: reason})
	}
	return nil
}

func blockedReason(status string) string {
	switch cause, blocked := strings.CutPrefix(status, "WAITING_FOR_"); {
	case !blocked:
		return ""
	case cause == "FSM" || cause == "STRUCTURED_OUTPUT_GRAMMAR":
		return event.BlockedGrammar
	case cause == "REMOTE_KVS":
		return event.BlockedRemoteKV
	default:
		return strings.ToLower(cause)
	}
}
