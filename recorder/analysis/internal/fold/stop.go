package fold

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// StopOf returns why a step admitted no more, given the state just after it was scheduled. That is the step's own
// Stop, except where the first tap may have guessed: there it is what the state proves, or else StopUnknown.
func StopOf(s *state.State, step *state.Step) event.Stop {
	stop, settings := step.Stop, &s.Header.Settings
	if stop.Reason == event.StopPassedOver && !settings.EnableChunkedPrefill && nextUnblocked(s) != nil {
		stop.Reason = event.StopTokenBudget // the prompts did not fit in one piece
	}
	if !s.Header.GuessesCauses() {
		return stop
	}
	switch stop.Reason {
	case event.StopNoBlocks:
		// To put a request off, a cache manager asks for more blocks than the pool has.
		if stop.Need > settings.NumBlocks && hasMamba(s.Header) {
			return event.Stop{Reason: event.StopMambaState, Req: stop.Req}
		} else if stop.Need > settings.NumBlocks {
			return event.Stop{Reason: event.StopUnknown, Req: stop.Req}
		}
	case event.StopTokenBudget:
		if next := nextUnblocked(s); next == nil || !budgetWouldAdmit(s.Header, step, next) {
			return stop
		}
		stop.Reason = event.StopUnknown
		if step.Stop.Reason == event.StopTokenBudget && defersPrefills(s, step) {
			stop.Reason = event.StopPrefillInterval
		} else if lacking, proven := lacksBlocks(s); proven {
			return lacking
		}
	case event.StopPassedOver:
		if lacking, proven := lacksBlocks(s); proven {
			return lacking
		}
		if fillsMicrobatch(s, step) {
			stop.Reason = event.StopMicrobatch
		}
	}
	return stop
}

// nextUnblocked returns the first waiting request that is not blocked, or nil if none is near the head of the queue.
func nextUnblocked(s *state.State) *state.Request {
	const lookAhead = 256
	for _, r := range s.Waiting[:min(len(s.Waiting), lookAhead)] {
		if r.Blocked == "" {
			return r
		}
	}
	return nil
}

func hasMamba(h *event.Header) bool {
	return slices.ContainsFunc(h.Groups, func(g event.Group) bool { return g.Kind == "mamba" })
}

// minorRelease returns 19 for vLLM 0.19.1, and 0 for a version of another form.
func minorRelease(h *event.Header) int {
	rest, _ := strings.CutPrefix(h.EngineVersion, "0.")
	minor, _, _ := strings.Cut(rest, ".")
	n, _ := strconv.Atoi(minor)
	return n
}

// budgetWouldAdmit reports whether the step left enough of the token budget for the next request.
func budgetWouldAdmit(h *event.Header, step *state.Step, next *state.Request) bool {
	settings, least := &h.Settings, 1
	if !settings.EnableChunkedPrefill {
		least = next.NumTokens()
	} else if hasMamba(h) { // chunks end on a block's edge
		for _, g := range h.Groups {
			least = max(least, g.BlockSize)
		}
	}
	forDrafts := settings.NumSpeculativeTokens * (settings.MaxNumSeqs + 1)
	return settings.MaxNumBatchedTokens-step.Tokens-forDrafts >= least
}

// defersPrefills reports whether the step only decoded, in an engine that prefills at intervals.
func defersPrefills(s *state.State, step *state.Step) bool {
	interval, _ := s.Header.Settings.Other["prefill_schedule_interval"].(float64)
	prefills := func(g event.Grant) bool { return !g.Decode && g.Tokens > 1 }
	return interval > 1 && len(s.Running) > 0 && !slices.ContainsFunc(step.Grants, prefills)
}

// lacksBlocks proves, if it can, that the next request's whole prompt did not fit the free blocks. vLLM 0.19 and 0.20
// check that before they allocate, where the first tap did not look.
func lacksBlocks(s *state.State) (stop event.Stop, proven bool) {
	h, next := s.Header, nextUnblocked(s)
	reserves, _ := h.Settings.Other["scheduler_reserve_full_isl"].(bool)
	if minor := minorRelease(h); next == nil || !reserves || (minor != 19 && minor != 20) {
		return stop, false
	}
	// With several groups, a window or a connector, the need is not simply a block for each stretch of tokens.
	if len(h.Groups) != 1 || h.Groups[0].Kind != event.FullAttention || h.Settings.KVConnector != "" {
		return stop, false
	}
	// A hit on an idle block takes it from the free ones too, so only blocks that running requests hold are saved.
	shared, size := 0, h.Groups[0].BlockSize
	if h.Settings.EnablePrefixCaching {
		for _, r := range s.Running {
			shared = max(shared, commonPrefix(r.IDs, next.IDs))
		}
	}
	stop = event.Stop{
		Reason: event.StopNoBlocks, Req: next.Req,
		Need: (next.NumTokens()+size-1)/size - shared, Have: s.Pool.Empty + s.Pool.Cached,
	}
	return stop, stop.Need > stop.Have
}

// commonPrefix returns how many identities two lists share from their start.
func commonPrefix(a, b event.IDs) int {
	n := 0
	for usedA, usedB := int32(0), int32(0); len(a) > 0 && len(b) > 0; {
		if a[0].First == 0 || a[0].First+int64(usedA) != b[0].First+int64(usedB) {
			break
		}
		both := min(a[0].Len-usedA, b[0].Len-usedB)
		n, usedA, usedB = n+int(both), usedA+both, usedB+both
		if usedA == a[0].Len {
			a, usedA = a[1:], 0
		}
		if usedB == b[0].Len {
			b, usedB = b[1:], 0
		}
	}
	return n
}

// defaultMicrobatch is vLLM's default pp_microbatch_min_tokens, which the first tap did not record.
const defaultMicrobatch = 4096

// fillsMicrobatch reports whether the step reached the limit that vLLM, from 0.35, puts on a pipeline's step: each
// stage's share of the prefill that is due, and at least defaultMicrobatch.
func fillsMicrobatch(s *state.State, step *state.Step) bool {
	settings := &s.Header.Settings
	stages := settings.PipelineParallelSize
	if stages < 2 || minorRelease(s.Header) < 35 || !settings.EnableChunkedPrefill || hasMamba(s.Header) || nextUnblocked(s) == nil {
		return false
	}
	granted, cutShort := 0, false
	for _, g := range step.Grants {
		if r := s.Request(g.Req); !g.Decode && r != nil {
			granted += g.Tokens
			cutShort = g.End < r.PromptLen && settings.LongPrefillTokenThreshold == 0
		}
	}
	if granted < defaultMicrobatch || cutShort { // with budget to spare, only a lower limit cuts the last prompt short
		return granted >= defaultMicrobatch
	}
	// This counts no cache hits for those waiting, so the true share is no larger.
	due := granted
	for _, list := range [][]*state.Request{s.Running, s.Waiting} {
		for _, r := range list {
			due += max(r.PromptLen-r.Computed, 0)
			if due > granted*stages {
				return false
			}
		}
	}
	return true
}
