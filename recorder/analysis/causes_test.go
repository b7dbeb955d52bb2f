package analysis

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
)

// These stories are in the words of a tap that names every cause.

func newTapStory(t *testing.T) *story {
	return newStory(t, func(h *event.Header) { h.Engine, h.Tap, h.Settings.MaxNumSeqs = "vllm", 2, 8 })
}

func TestEachReasonToAdmitNoMoreIsACause(t *testing.T) {
	const unknown = "waiting; the recording does not say why"
	for _, c := range []struct {
		reason       event.StopReason
		cause        Cause
		next, behind string
	}{
		{event.StopPaused, CausePaused, "the engine was paused", ""},
		{event.StopPrefillInterval, CausePrefillInterval, "waiting for a step in which prefill_schedule_interval allows prefill", ""},
		{event.StopMicrobatch, CauseMicrobatch, "the pipeline's micro-batch limit (pp_microbatch_min_tokens), with token budget to spare", ""},
		{event.StopMambaState, CauseMambaState, "waiting for a Mamba state cached in the same step", "behind A, which waited for a Mamba state cached in the same step"},
		{event.StopEncoderBudget, CauseEncoderBudget, "blocked until its media fit the encoder's budget and cache", "behind A, whose media did not fit the encoder's budget or cache"},
		{event.StopMaxLoRAs, CauseMaxLoRAs, "blocked with no LoRA slot free (max_loras)", ""},
		{event.StopTokenBudget, CauseTokenBudget, "token budget, spent on requests that were decoding", ""}, // believed, however empty the step
		{event.StopUnknown, CauseUnknown, unknown, ""},
		{"its_own", CauseUnknown, "waiting, for the engine's reason its_own", ""},
	} {
		s := newTapStory(t)
		s.at(0, arrival(1, "A", 4, nil))
		s.at(0, arrival(2, "B", 4, nil))
		s.at(0, &event.Schedule{Stop: event.Stop{Reason: c.reason, Req: 1}})
		s.at(1, &event.Complete{})
		s.at(3, &event.Schedule{Ops: []event.Op{admit(1, 0), admit(2, 0)}, Grants: grants(1, 4, 2, 4)})
		s.at(4, &event.Complete{})
		checkSums(t, s.Analysis)
		s.want(partLines(s.Request(1).Life), "3 "+c.next+" @0", "1 prefill @3")
		s.want(partLines(s.Request(2).Life), "3 "+cmp.Or(c.behind, c.next)+" @0", "1 prefill @3")

		var text bytes.Buffer
		must(t, s.WriteCSV(&text, TableQuery{}))
		rows, err := csv.NewReader(&text).ReadAll()
		must(t, err)
		if i := slices.Index(rows[0], "ttft_"+string(c.cause)+"_s"); i < 0 || rows[1][i] != "3" || s.Request(1).MainCause != c.cause {
			t.Errorf("%s: got %q", c.reason, rows)
		}
	}
}

func TestSkippedRequestsHaveTheirOwnCause(t *testing.T) {
	s := newTapStory(t)
	block := func(req int, reason string) event.Op { return event.Op{Kind: event.OpBlock, Req: req, Reason: reason} }
	s.at(0, arrival(1, "A", 4, nil))
	s.at(0, arrival(2, "B", 4, nil))
	s.at(0, arrival(3, "C", 8, nil))
	s.at(0, &event.Schedule{
		Ops:    []event.Op{block(1, event.BlockedLoRA), block(2, event.BlockedEncoder), admit(3, 0)},
		Grants: grants(3, 4), Stop: event.Stop{Reason: event.StopPassedOver, Req: 1},
	})
	s.at(2, &event.Complete{})
	s.at(2, &event.Schedule{Ops: []event.Op{block(1, "")}, Grants: grants(3, 0), Stop: event.Stop{Reason: event.StopPrefillInterval, Req: 1}})
	s.at(5, &event.Complete{})
	causesOf := func(req int) []string {
		return lines(s.Request(req).Life.Parts, func(p Part) string { return fmt.Sprint(p.Seconds, " ", p.Cause) })
	}
	s.want(causesOf(1), "3 prefill_schedule_interval", "2 max_loras")
	s.want(causesOf(2), "5 encoder_budget")
	s.want(causesOf(3), "3 prefill_schedule_interval", "2 prefill")
}

// paused has A decoding, B waiting for a seat and C preempted when the engine pauses at 2 s. D arrives at 4 s, and the
// engine resumes at 10 s.
func paused(t *testing.T, kind event.Pause, during func(*story)) *story {
	s := newTapStory(t)
	s.at(0, arrival(1, "A", 4, nil))
	s.at(0, arrival(2, "B", 4, nil))
	s.at(0, arrival(3, "C", 4, nil))
	s.at(0, &event.Schedule{Ops: []event.Op{admit(1, 0), admit(3, 0)}, Grants: grants(1, 4, 3, 4), Stop: event.Stop{Reason: event.StopMaxNumSeqs}})
	s.at(1, &event.Complete{})
	s.at(1, &event.Schedule{Ops: []event.Op{{Kind: event.OpPreempt, Req: 3, For: 1}}, Stop: event.Stop{Reason: event.StopPreempted}})
	s.at(2, &event.Change{Pause: kind})
	s.at(3, &event.Complete{})
	late := arrival(4, "D", 4, nil)
	late.Arrival = new(3.5)
	s.at(4, late)
	during(s)
	s.at(10, &event.Change{Pause: event.PauseOver})
	s.at(10, &event.Schedule{Stop: event.Stop{Reason: event.StopMaxNumSeqs}})
	s.at(11, &event.Complete{})
	checkSums(t, s.Analysis)
	return s
}

func (s *story) secondsBy(req int, cause Cause) float64 {
	for _, part := range s.Request(req).Life.Parts {
		if part.Cause == cause {
			return part.Seconds
		}
	}
	return 0
}

func TestAPauseHoldsBackEveryoneItStops(t *testing.T) {
	for kind, want := range map[event.Pause][]float64{event.PauseAll: {7, 8, 8, 6}, event.PauseNew: {0, 8, 8, 6}} {
		s := paused(t, kind, func(s *story) {
			if kind == event.PauseNew {
				s.at(5, &event.Schedule{Stop: event.Stop{Reason: event.StopPaused}})
				s.at(6, &event.Complete{})
			}
		})
		for i, seconds := range want {
			if got := s.secondsBy(i+1, CausePaused); got != seconds {
				t.Errorf("pause %s: request %d was paused for %v s, want %v", kind, i+1, got, seconds)
			}
		}
		s.want(partLines(s.Request(3).Life), "8 the engine was paused @2", "1 prefill @0", "2 preempted to make room for A @1")
		if s.secondsBy(4, CauseBefore) != 0.5 || s.secondsBy(4, CauseNoSeat) != 1 || s.Request(3).Preempted[0].Lost != 2 {
			t.Errorf("pause %s: got %+v and %+v", kind, s.Request(4).Life, s.Request(3).Preempted)
		}
		s.want(lines(slices.Collect(s.Entries("pause", "unpause")), func(e Entry) string { return fmt.Sprint(e.Time, " ", e.Kind) }), "2 pause", "10 unpause")
	}
}

func TestAResetsPreemptionsAreMarked(t *testing.T) {
	s := paused(t, event.PauseAll, func(s *story) {
		s.at(5, &event.Change{Ops: []event.Op{{Kind: event.OpPreempt, Req: 1, Reason: event.PreemptReset}}})
	})
	if all := s.history.Preemptions; all[0].Reset || !all[1].Reset {
		t.Errorf("got %+v", all)
	}
	s.want(partLines(s.Request(1).Life), "7 the engine was paused @3", "1 prefill @0", "2 decode @1", "1 preempted by a reset of the prefix cache @10")
}

func TestARecordingThatBeginsInAPause(t *testing.T) {
	s := newTapStory(t)
	s.at(0, arrival(1, "A", 4, nil))
	s.at(1, &event.Change{Pause: event.PauseAll})
	k := s.history.State.Keyframe()
	k.Sync = true
	late := newTapStory(t)
	late.at(2, k)
	late.at(5, &event.Change{})
	if got := late.secondsBy(1, CausePaused); got != 3 {
		t.Errorf("got %+v", late.Request(1).Life)
	}
}

func TestARequestEndsAtItsStopString(t *testing.T) {
	// A has 1, 3, 1 and 2 tokens at 1, 2, 4 and 9 s.
	for extra, want := range map[int]struct {
		tokens, gaps  int
		end, worstGap float64
	}{0: {7, 3, 9, 5}, 1: {6, 3, 9, 5}, 2: {5, 2, 4, 2}, 3: {4, 1, 2, 1}, 5: {2, 1, 2, 1}, 6: {1, 0, 1, 0}, 100: {1, 0, 1, 0}} {
		for _, betweenSteps := range []bool{true, false} {
			s := newTapStory(t)
			finish := []event.Op{{Kind: event.OpFinish, Req: 1, Reason: event.FinishStop, Tokens: extra}}
			s.at(0, arrival(1, "A", 4, nil))
			s.at(0, &event.Schedule{Ops: []event.Op{admit(1, 0)}, Grants: grants(1, 4)})
			s.at(1, &event.Complete{})
			s.at(1, &event.Schedule{Grants: grants(1, 3)})
			s.at(2, &event.Complete{Tokens: grants(1, 3)})
			s.at(2, &event.Schedule{})
			s.at(4, &event.Complete{})
			s.at(4, &event.Schedule{Grants: grants(1, 2)})
			if betweenSteps {
				s.at(9, &event.Complete{Tokens: grants(1, 2)})
				s.at(9.5, &event.Change{Ops: finish})
			} else {
				s.at(9, &event.Complete{Tokens: grants(1, 2), Ops: finish})
			}
			checkSums(t, s.Analysis)
			d, m := s.Request(1), s.Summary(Range{})
			if d.GeneratedTokens != want.tokens || m.GeneratedTokens != want.tokens || m.Completed != 1 || m.ITL.Count != want.gaps ||
				!near(d.E2E, want.end) || (want.gaps > 0 && (!near(d.WorstGap, want.worstGap) || !near(m.ITL.Max, want.worstGap))) {
				t.Errorf("%d tokens too many: got %+v, with %d tokens and ITL %+v", extra, d.Row, m.GeneratedTokens, m.ITL)
			}
		}
	}
}

func TestOnlyAnAbortThatMayBeAStopStringIsDoubted(t *testing.T) {
	for _, c := range []struct {
		tap, tokens    int
		reason, status string
	}{{2, 1, "abort", "abort"}, {2, 1, "unknown", "stop_or_abort"}, {0, 1, "abort", "stop_or_abort"}, {0, 0, "abort", "abort"}} {
		s := newStory(t, func(h *event.Header) { h.Engine, h.Tap = "vllm", c.tap })
		s.at(0, arrival(1, "A", 4, nil))
		s.at(0, &event.Schedule{Ops: []event.Op{admit(1, 0)}, Grants: grants(1, 3+c.tokens)})
		s.at(1, &event.Complete{})
		s.at(1, &event.Change{Ops: []event.Op{{Kind: event.OpFinish, Req: 1, Reason: c.reason}}})
		if d := s.Request(1); d.Status != c.status || d.E2E.Known() {
			t.Errorf("%+v: got %+v", c, d.Row)
		}
	}
}
