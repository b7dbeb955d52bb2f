package experiment

import (
	"cmp"
	"fmt"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/release"
	"github.com/kvreel/kvreel/recorder/store"
)

// Agreement is what a Rerun has found.
type Agreement struct {
	Rules string `json:"rules"` // the vLLM version whose rules were followed
	// Doubt says why those may not be the engine's rules, as when it is newer than any release that is known.
	Doubt string `json:"doubt,omitempty"`
	// Compared counts the steps that agree. Skipped counts those that could not be compared, for the causes in
	// SkippedFor: an attach or a gap, or something that is not simulated, such as a request waiting for its grammar.
	Compared   int         `json:"steps_compared"`
	Skipped    int         `json:"steps_skipped"`
	SkippedFor string      `json:"skipped_for,omitempty"`
	Difference *Difference `json:"difference,omitempty"` // the first; nil if there is none
	// Refusal, which RerunAlong and Finish set, says why the simulator could not start, or could go no further.
	Refusal string `json:"refusal,omitempty"`
}

// Difference is something that the simulator did otherwise than the recorded engine.
type Difference struct {
	Step      int    `json:"step"`
	Line      int    `json:"line"`
	What      string `json:"what"`
	Recorded  string `json:"recorded"`
	Simulated string `json:"simulated"`
	Cause     string `json:"cause,omitempty"` // where it is known
}

// RerunAlong gives visit every event that is left in r, and reruns them as it goes. What the simulator cannot do does
// not keep visit from reaching the end: it is the result's Refusal. rules is as for NewRerun.
func RerunAlong(r *store.Reader, rules string, visit func(*event.Event) error) (*Agreement, error) {
	if err := release.Check(rules); err != nil {
		return nil, err
	}
	rerun, refusal := NewRerun(r.Header, rules)
	if refusal != nil {
		nearest, _ := release.Nearest(cmp.Or(rules, r.Header.EngineVersion))
		rerun = &Rerun{Agreement: Agreement{Rules: nearest.String()}}
	}
	err := r.Each(func(e *event.Event) error {
		if err := visit(e); err != nil || refusal != nil {
			return err
		}
		if err := rerun.Apply(e, r.Line()); err != nil {
			refusal = fmt.Errorf("line %d: %w", r.Line(), err)
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case refusal != nil:
		rerun.Refusal = refusal.Error()
	default:
		rerun.Finish(r.Line())
	}
	return &rerun.Agreement, nil
}

// Verdict says how far the simulator agreed. It leaves the Refusal itself to the caller.
func (a *Agreement) Verdict() string {
	text := fmt.Sprintf("the simulator (vLLM %s rules) ", a.Rules)
	switch d := a.Difference; {
	case d != nil:
		text += fmt.Sprintf("first differs at step %d, line %d, in %s:\n  recorded:  %s\n  simulated: %s\n  %d steps agreed before that",
			d.Step, d.Line, d.What, d.Recorded, d.Simulated, a.Compared)
		if d.Cause != "" {
			text += "\n  this is " + d.Cause
		}
	case a.Refusal != "" && a.Compared == 0:
		text += "could compare no step"
	case a.Refusal != "":
		text += fmt.Sprintf("agrees at %d steps, and could go no further", a.Compared)
	case a.Compared+a.Skipped == 0:
		text += "had no step to compare"
	case a.Skipped > 0:
		text += fmt.Sprintf("agrees at %d steps; %d could not be compared, because of %s", a.Compared, a.Skipped, a.SkippedFor)
	default:
		text += fmt.Sprintf("agrees at all %d steps", a.Compared)
	}
	if a.Doubt != "" {
		text += "\n  note: " + a.Doubt + "; --rules names other rules"
	}
	return text
}
