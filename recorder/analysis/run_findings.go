package analysis

import (
	"github.com/kvreel/kvreel/recorder/analysis/internal/findings"
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/join"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
)

// Findings returns what went wrong in a range, costliest first: between the engines, and within them. A kind that several
// engines have is told once, of the engine that it cost most, with the cost to all. Figures are the whole run's.
func (r *Run) Findings(within Range) []Finding {
	r.update()
	all, found := []Finding{}, findings.FindInRun(r.join, history.Range(within))
	if len(found) == 0 {
		return all
	}
	views := r.join.Views()
	summary := summarize(views, history.Range(within))
	figures := figuresOf(views, &summary, history.Range(within), query.ShortPrompt(views[0].History))
	for _, f := range found {
		finding := findingOf(r.files[f.File].history, f.Finding, figures)
		finding.In = new(r.placeOf(join.Place{File: f.File, Ref: f.Worst.Req}))
		all = append(all, finding)
	}
	return all
}
