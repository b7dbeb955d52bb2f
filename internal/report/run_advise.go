package report

import (
	"context"

	"github.com/kvreel/kvreel/recorder/experiment"
)

func (r *Run) advise(_ context.Context, o Options) (*experiment.Advice, error) {
	advice := &experiment.Advice{Findings: []experiment.AdvisedFinding{}}
	for _, f := range r.Findings(o.Within) {
		advice.Findings = append(advice.Findings, experiment.AdvisedFinding{Finding: f})
	}
	return advice, nil
}
