// Package report is `kvreel report`: what it says of one recording or run, or of two, as the schema of
// its JSON and as text for a terminal.
package report

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/experiment"
)

// Options say what a report covers.
type Options struct {
	Within analysis.Range
	// Top is how many requests to list: those with the largest value in the column Sort.
	Top  int
	Sort string
	// Search keeps that list to the requests that it finds; see analysis.TableQuery.
	Search string
	// Trials has changes simulated for the findings, which takes a second reading of the file.
	Trials bool
	// NoBlockHistory saves memory where neither Request nor Block will be called.
	NoBlockHistory bool
	// JSON adds what only the JSON shows, and is costly: each file of a run as it stands by itself.
	JSON bool
	// Progress is called often while a file is read or tried. Calls never overlap.
	Progress func(label string, done, total int64)
}

// Answer is a report. It marshals to the JSON that --json prints.
type Answer interface{ print(*page) }

// Print writes an answer as text. Every line passes through clean, which must disarm control characters.
func Print(out io.Writer, answer Answer, clean func(string) string) error {
	p := page{bufio.NewWriter(out), clean}
	answer.print(&p)
	return p.out.Flush()
}

// recordingReport is the report on one recording, as --json prints it.
type recordingReport struct {
	File          string         `json:"file"`
	Engine        string         `json:"engine,omitempty"`
	EngineVersion string         `json:"engine_version,omitempty"`
	Rules         string         `json:"rules,omitempty"`
	Model         string         `json:"model,omitempty"`
	Rank          int            `json:"rank"`
	Settings      event.Settings `json:"settings"`
	Saved         *event.Saved   `json:"saved,omitempty"`
	analysis.Summary
	Breakdowns       []analysis.Breakdown        `json:"breakdowns"`
	Findings         []experiment.AdvisedFinding `json:"findings"`
	Trials           experiment.Trials           `json:"trials"`
	TopRequests      []analysis.Row              `json:"top_requests"`
	WorstPreemptions []analysis.Preemption       `json:"worst_preemptions"`
	Prefixes         []analysis.Prefix           `json:"cached_prefixes"` // at the end of the recording
	Warnings         []string                    `json:"warnings"`

	sortedBy, search, blockContents string
}

// part is the report on a recording or on a run.
type part interface {
	Answer
	printHeader(p *page, label string)
	printFindings(p *page, title string)
}

type comparisonReport struct {
	A part `json:"a"`
	B part `json:"b"`
	analysis.Comparison
}

// Describe reports on one recording or run, or compares two.
func Describe(ctx context.Context, runs []*Run, o Options) (Answer, error) {
	if len(runs) > 2 {
		return nil, fmt.Errorf("%s, %s and %s are not of one run, and only two recordings can be compared, or two runs", runs[0].Name, runs[1].Name, runs[2].Name)
	}
	parts := make([]part, len(runs))
	for i, r := range runs {
		var err error
		if parts[i], err = r.describe(ctx, o); err != nil {
			return nil, err
		}
	}
	switch {
	case len(runs) == 1:
		return parts[0], nil
	case runs[0].isLone() && runs[1].isLone():
		return &comparisonReport{parts[0], parts[1], analysis.Compare(runs[0].files[0].Analysis, runs[1].files[0].Analysis, o.Within)}, nil
	}
	return &comparisonReport{parts[0], parts[1], analysis.CompareRuns(runs[0].Run, o.Within, runs[1].Run, o.Within)}, nil
}

func (r *Run) describe(ctx context.Context, o Options) (part, error) {
	if !r.isLone() {
		return r.describeRun(ctx, o)
	}
	advice, err := r.files[0].advise(ctx, o)
	if err != nil {
		return nil, err
	}
	report := r.files[0].describe(advice, o)
	if h := r.files[0].Header(); h.Replica != nil && h.Ranks > 1 {
		report.Caveats = append(report.Caveats, fmt.Sprintf("This is %s, one of %d engines. "+
			"Give all the run's files, or its folder, to see what the others had cached.", fleet.Name(h), h.Ranks))
	}
	return report, nil
}

// listed is how many preemptions, and how many prefixes, a report lists.
const listed = 3

// blankReport has what the file's header says, and the advice.
func (f *File) blankReport(advice *experiment.Advice, o Options) recordingReport {
	h := f.Header()
	return recordingReport{
		File: f.path, Engine: h.Engine, EngineVersion: h.EngineVersion, Rules: h.Rules, Model: h.Model, Rank: h.Rank,
		Settings: h.Settings, Saved: h.Saved, Findings: advice.Findings, Trials: advice.Trials, TopRequests: []analysis.Row{}, Warnings: f.Warnings,
		sortedBy: o.Sort, search: o.Search, blockContents: analysis.BlockContents(h),
	}
}

func (f *File) describe(advice *experiment.Advice, o Options) *recordingReport {
	r := f.blankReport(advice, o)
	r.Summary, r.WorstPreemptions, r.Prefixes = f.Summary(o.Within), f.Preemptions(o.Within, listed), f.Prefixes(nil, listed)
	r.Breakdowns = f.Breakdowns(o.Within)
	if o.Top > 0 {
		r.TopRequests = f.Requests(o.topQuery()).Rows
	}
	return &r
}

func (o Options) topQuery() analysis.TableQuery {
	return analysis.TableQuery{Range: o.Within, Search: o.Search, Sort: o.Sort, Descending: true, Limit: o.Top}
}
