package report

import (
	"cmp"
	"context"
	"slices"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/experiment"
)

// runReport is the report on several files of one run. The keys of a recordingReport describe the whole run, apart from
// the engine's version and settings, which are those of its first file.
type runReport struct {
	recordingReport
	Rank  *int     `json:"rank"`  // null: it hides the first file's
	Files []string `json:"files"` // which a "file" that is a number indexes
	analysis.CachedElsewhere
	BusiestShare     analysis.Number          `json:"busiest_share"`
	Apart            []analysis.Apart         `json:"apart"`
	Engines          []analysis.EngineSummary `json:"engines"`
	TopRequests      []analysis.RunRow        `json:"top_requests"`
	WorstPreemptions []enginePreemption       `json:"worst_preemptions"`
	Prefixes         []enginePrefix           `json:"cached_prefixes"`
	// Ranks has each file as it stands by itself.
	Ranks     []*recordingReport `json:"ranks"`
	Imbalance analysis.Imbalance `json:"imbalance"`

	run *Run
}

// inEngine says which engine a part of a runReport is about.
type inEngine struct {
	File   int    `json:"file"`
	Engine string `json:"engine"`
}

type enginePreemption struct {
	inEngine
	analysis.Preemption
}

type enginePrefix struct {
	inEngine
	analysis.Prefix
}

// hasReplicas is false for rank files, which share only their clock. Each of those gets trials of its own.
func (r *Run) hasReplicas() bool { return r.files[0].Header().Replica != nil }

func (r *Run) describeRun(ctx context.Context, o Options) (*runReport, error) {
	advice, err := r.advise(ctx, o)
	if err != nil {
		return nil, err
	}
	s := r.Summary(o.Within)
	report := &runReport{
		recordingReport: r.files[0].blankReport(advice, o), CachedElsewhere: s.CachedElsewhere, BusiestShare: s.BusiestShare,
		Apart: s.Apart, Engines: s.Engines, TopRequests: []analysis.RunRow{}, run: r,
		WorstPreemptions: []enginePreemption{}, Prefixes: []enginePrefix{},
	}
	report.File, report.Summary, report.Warnings = r.Name, s.Summary, []string{}
	report.Breakdowns = r.Breakdowns(o.Within)
	if o.Top > 0 {
		report.TopRequests = r.Requests(o.topQuery()).Rows
	}
	for i, f := range r.files {
		report.addFile(i, f, o)
	}
	slices.SortStableFunc(report.WorstPreemptions, func(x, y enginePreemption) int { return cmp.Compare(y.Lost, x.Lost) })
	slices.SortStableFunc(report.Prefixes, func(x, y enginePrefix) int { return cmp.Or(y.Hits*y.Blocks-x.Hits*x.Blocks, y.Blocks-x.Blocks) })
	report.WorstPreemptions = report.WorstPreemptions[:min(len(report.WorstPreemptions), listed)]
	report.Prefixes = report.Prefixes[:min(len(report.Prefixes), listed)]
	if o.JSON || !r.hasReplicas() {
		err = report.addRanks(ctx, o)
	}
	return report, err
}

func (r *runReport) addFile(i int, f *File, o Options) {
	r.Files, r.Warnings = append(r.Files, f.path), append(r.Warnings, f.Warnings...)
	in := inEngine{i, fleet.Name(f.Header())}
	for _, p := range f.Preemptions(o.Within, listed) {
		r.WorstPreemptions = append(r.WorstPreemptions, enginePreemption{in, p})
	}
	for _, p := range f.Prefixes(nil, listed) {
		r.Prefixes = append(r.Prefixes, enginePrefix{in, p})
	}
}

func (r *runReport) addRanks(ctx context.Context, o Options) error {
	for _, f := range r.run.files {
		if r.run.hasReplicas() {
			advice := experiment.NewAdviser(f.Analysis, o.Within).Untried("changes are tried on the whole run")
			r.Ranks = append(r.Ranks, f.describe(advice, o))
			continue
		}
		advice, err := f.advise(ctx, o)
		if err != nil {
			return err
		}
		r.Ranks = append(r.Ranks, f.describe(advice, o))
	}
	r.Imbalance = analysis.Balance(r.run.Files(), o.Within)
	return nil
}
