package experiment

import (
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
)

func TestPausesAreSkippedWhicheverTapRecordedThem(t *testing.T) {
	for name, skipped := range map[string]int{"pause": 2, "pause-busy-first-tap": 3, "pause-busy": 3} {
		a := tapeOfFile(t, "../testdata/engine/"+name+".jsonl.zst").rerun(t, "")
		if a.Difference != nil || a.Skipped != skipped || a.SkippedFor != causePause {
			t.Errorf("%s: %s", name, a.Verdict())
		}
	}
	marking := tapeOfFile(t, "../testdata/engine/pause.jsonl.zst")
	marking.header.Tap = 2
	if a := marking.rerun(t, ""); a.Difference != nil || a.SkippedFor != causeReset {
		t.Errorf("from a tap that would have marked a pause: %s", a.Verdict())
	}
}

func TestAnEmptyStepIsAPauseOnlyWithEvidence(t *testing.T) {
	// untilReset ends the recording just after its empty step, before the reset that the pause made.
	untilReset := func(more ...*event.Event) *tape {
		p := tapeOfFile(t, "../testdata/engine/pause-busy-first-tap.jsonl.zst")
		reset := slices.IndexFunc(p.events, func(e *event.Event) bool { _, is := e.Payload.(*event.Change); return is })
		p.events = append(p.events[:reset], more...)
		return p
	}
	resumeAt := func(seconds float64) *event.Event {
		return &event.Event{Step: 70, Time: seconds, Payload: &event.Schedule{}}
	}
	if a := untilReset(resumeAt(3)).rerun(t, ""); a.Difference != nil || a.SkippedFor != causePause || a.Compared+a.Skipped != 71 {
		t.Errorf("with a standstill: %s", a.Verdict())
	}
	for name, p := range map[string]*tape{"at the end": untilReset(), "with work at once": untilReset(resumeAt(1.36))} {
		if a := p.rerun(t, ""); a.Difference == nil || a.Difference.Step != 69 || a.Skipped != 0 || !strings.Contains(a.Verdict(), "older tap") {
			t.Errorf("%s: %s", name, a.Verdict())
		}
	}
	marking := untilReset(resumeAt(3))
	marking.header.Tap = 2
	if a := marking.rerun(t, ""); a.Difference == nil || a.Difference.Cause != "" {
		t.Errorf("from a tap that marks pauses: %s", a.Verdict())
	}
}

func TestFidelityLeavesOutWhatAPauseCaused(t *testing.T) {
	for _, name := range []string{"pause-busy-first-tap", "pause-busy"} {
		w := orFatal(whatIfOf(t.Context(), engineRecording(t, name), WhatIfOptions{}))(t)
		if notes := strings.Join(w.Notes, " "); !strings.Contains(notes, "has 1 reset of the prefix cache and 1 pause") {
			t.Errorf("%s: the notes are %s", name, notes)
		}
		preemptions := w.Fidelity.Rows[len(w.Fidelity.Rows)-1]
		if preemptions.Label != "preemptions for lack of blocks" || preemptions.Recorded != 0 {
			t.Errorf("%s: got %+v", name, preemptions)
		}
		if !w.Fidelity.Close || !strings.Contains(w.Fidelity.Verdict, "met a pause") {
			t.Errorf("%s: %s", name, w.Fidelity.Verdict)
		}
	}
}
