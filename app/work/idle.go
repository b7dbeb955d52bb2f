package work

import "github.com/kvreel/kvreel/recorder/analysis"

// IdleArgs asks for the stretches with no step that exceed some seconds, in a recording that covers Whole.
type IdleArgs struct {
	Whole   analysis.Range
	Seconds float64
}

// Idle lists them in time order. A recording whose steps were not seen has none.
var Idle = Method[IdleArgs, []analysis.Range]{"idle"}

func idleStretches(a *analysis.Analysis, args IdleArgs) []analysis.Range {
	idle, busyUntil, known := []analysis.Range{}, args.Whole.From, true
	note := func(next float64) {
		if known && next-busyUntil > args.Seconds {
			idle = append(idle, analysis.Range{From: busyUntil, To: next})
		}
	}
	seen := false
	for step := range a.Steps(analysis.Range{}) {
		note(step.Scheduled)
		seen, known = true, step.End.Known()
		if known {
			busyUntil = max(busyUntil, float64(step.End))
		}
	}
	if seen {
		note(args.Whole.To)
	}
	return idle
}
