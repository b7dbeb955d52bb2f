// Package advice tries changes of an engine's settings in the simulator, on a recording's own workload, and offers for
// each finding only a change that helped there.
//
// options.go, pool.go, features.go and routing.go say what is worth trying, trial.go runs and judges it, choose.go picks among those
// that pass, combine.go sees that they work together, and words.go says what came of it.
package advice

import (
	"slices"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// Advice is a recording's findings, with what came of trying to mend them.
type Advice struct {
	Findings []Finding `json:"findings"`
	Trials   `json:"trials"`

	perRequest *perRequest // nil unless a change is offered
}

// Trials is what the simulations for a recording's findings have in common.
type Trials struct {
	// Combined is every offered change at once. It is nil if none is offered.
	Combined *Prediction `json:"combined,omitempty"`
	// Basis says how closely the unchanged simulation reproduced the run, and what the trials held fixed.
	// It is empty if nothing was simulated.
	Basis []string `json:"basis,omitempty"`
	// Close says that the unchanged simulation was near enough to the recording to trust the size of an effect.
	Close bool `json:"close"`
	// Runs counts the changes that were simulated.
	Runs int `json:"runs"`
}

// Finding is an analysis's finding. Its Change is set only if Status is Helps, and its Advice says what was tried.
type Finding struct {
	analysis.Finding
	Status     Status      `json:"status"`
	Prediction *Prediction `json:"prediction,omitempty"` // of Change alone
	// Alternative is a scheduler's flag that passed too, where Change needs more memory or replicas; or a policy that
	// spreads the load, where Change does not. It is not among the combined flags.
	Alternative *Prediction `json:"alternative,omitempty"`
}

// Status is what became of a finding's trials.
type Status string

// The statuses.
const (
	Helps    Status = "helps"
	NoHelp   Status = "no_help"  // changes were simulated, and none passed
	Conflict Status = "conflict" // one passed alone, and not beside the changes for costlier findings
	Untried  Status = "untried"
	Pending  Status = "pending" // its trials have yet to finish
)

// Prediction is what the simulator expects of some changed settings.
type Prediction struct {
	Flags string `json:"flags"` // for `vllm serve`; in a run, for every engine's
	// Only a run's advice has these: the flags for vllm-router, and how many replicas to have if that changes.
	RouterFlags string            `json:"router_flags,omitempty"`
	Replicas    int               `json:"replicas,omitempty"`
	Settings    map[string]string `json:"settings"` // for the simulator, by the names that Change uses
	// Figures go from the unchanged simulation (A) to the changed one (B), over the report's range.
	Figures []analysis.Shift `json:"figures"`
	// Episode is the finding's figure within its episode, if it has one.
	Episode *analysis.Shift `json:"episode,omitempty"`
}

// Case is all that trials need from an analysis, so that the analysis is free for other questions while they run.
type Case struct {
	header   *event.Header
	within   analysis.Range
	findings []analysis.Finding
	// firstArrival is the time on the recording's clock at which a simulation's clock begins.
	firstArrival float64
	peakRunning  int // on one engine

	// overloaded says that it is a run whose every engine kept requests waiting.
	overloaded bool
	// hasPast says that the findings count prefixes from before the recording, which a simulation of it lacks.
	hasPast bool
}

// NewCase takes the findings of a range.
func NewCase(a *analysis.Analysis, within analysis.Range) *Case {
	c := &Case{header: a.Header(), within: within, findings: a.Findings(within)}
	if len(c.findings) == 0 {
		return c
	}
	if rows := a.Requests(analysis.TableQuery{Limit: 1}).Rows; len(rows) > 0 {
		c.firstArrival = rows[0].Start
	}
	c.noteFile(a)
	return c
}

// NewRunCase takes the findings of a range of a run.
func NewRunCase(r *analysis.Run, within analysis.Range) *Case {
	c := &Case{header: r.Files()[0].Header(), within: within, findings: r.Findings(within)}
	if len(c.findings) == 0 {
		return c
	}
	if rows := r.Requests(analysis.TableQuery{Limit: 1}).Rows; len(rows) > 0 {
		c.firstArrival = rows[0].Start
	}
	var headers []*event.Header
	for _, a := range r.Files() {
		headers = append(headers, a.Header())
		c.noteFile(a)
	}
	c.overloaded = slices.ContainsFunc(c.findings, isOverload) && !slices.ContainsFunc(fleet.Engines(headers), func(e fleet.Engine) bool {
		return !slices.ContainsFunc(e.Files, func(file int) bool { return slices.ContainsFunc(r.Files()[file].Findings(within), isOverload) })
	})
	return c
}

func (c *Case) noteFile(a *analysis.Analysis) {
	first, _ := a.Extent()
	c.hasPast = c.hasPast || a.RemembersSince() < first
	for step := range a.Steps(c.within) {
		c.peakRunning = max(c.peakRunning, step.Running)
	}
}

// Triable reports whether any finding is of a kind that a setting of the simulator could mend.
func (c *Case) Triable() bool {
	for _, f := range c.findings {
		if remedyFor(f.Kind).options != nil {
			return true
		}
	}
	return false
}

// Untried returns the findings with no trials, for a reason that can follow "because".
func (c *Case) Untried(reason string) *Advice {
	return c.begin(func(f *Finding) { f.leaveUntried(reason) })
}

// Pending returns the findings as they stand before their trials.
func (c *Case) Pending() *Advice {
	return c.begin(func(f *Finding) { f.Status = Pending })
}

func (c *Case) begin(markTriable func(*Finding)) *Advice {
	a := &Advice{Findings: make([]Finding, len(c.findings))}
	for i := range c.findings {
		f := &a.Findings[i]
		f.Finding = c.findings[i]
		if remedyFor(f.Kind).options == nil {
			f.leaveUntried("the simulator has no setting for this")
		} else {
			markTriable(f)
		}
	}
	return a
}
