// Package report is `kvreel report`: what it says of one recording, of two, or of the ranks of a run, as the schema of
// its JSON and as text for a terminal.
package report

import (
	"bufio"
	"context"
	"errors"
	"io"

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
	// Trials has changes simulated for the findings, which takes a second reading of the file.
	Trials bool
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
	analysis.Summary
	Findings         []experiment.AdvisedFinding `json:"findings"`
	Trials           experiment.Trials           `json:"trials"`
	TopRequests      []analysis.Row              `json:"top_requests"`
	WorstPreemptions []analysis.Preemption       `json:"worst_preemptions"`
	Prefixes         []analysis.Prefix           `json:"cached_prefixes"` // at the end of the recording
	Warnings         []string                    `json:"warnings"`

	sortedBy, blockContents string
}

type comparisonReport struct {
	A *recordingReport `json:"a"`
	B *recordingReport `json:"b"`
	analysis.Comparison
}

type ranksReport struct {
	Ranks     []*recordingReport `json:"ranks"`
	Imbalance analysis.Imbalance `json:"imbalance"`
}

// Describe reports on one recording, compares two, or sets the ranks of a run side by side.
func Describe(ctx context.Context, files []*File, o Options) (Answer, error) {
	all := make([]*analysis.Analysis, len(files))
	for i, f := range files {
		all[i] = f.Analysis
	}
	ranks := len(files) > 1 && analysis.SameRun(all)
	if len(files) > 2 && !ranks {
		return nil, errors.New("these are not the ranks of one run, and only two recordings can be compared")
	}
	each := make([]*recordingReport, len(files))
	for i, f := range files {
		advice, err := f.advise(ctx, o)
		if err != nil {
			return nil, err
		}
		each[i] = f.describe(advice, o)
	}
	switch {
	case ranks:
		return &ranksReport{each, analysis.Balance(all, o.Within)}, nil
	case len(files) == 2:
		return &comparisonReport{each[0], each[1], analysis.Compare(all[0], all[1], o.Within)}, nil
	}
	return each[0], nil
}

func (f *File) describe(advice *experiment.Advice, o Options) *recordingReport {
	h := f.Header()
	r := &recordingReport{
		File: f.path, Engine: h.Engine, EngineVersion: h.EngineVersion, Rules: h.Rules, Model: h.Model, Rank: h.Rank,
		Settings: h.Settings, Summary: f.Summary(o.Within), Findings: advice.Findings, Trials: advice.Trials, TopRequests: []analysis.Row{},
		WorstPreemptions: f.Preemptions(o.Within, 3), Prefixes: f.Prefixes(nil, 3), Warnings: f.Warnings,
		sortedBy: o.Sort, blockContents: analysis.BlockContents(h),
	}
	if o.Top > 0 {
		r.TopRequests = f.Requests(analysis.TableQuery{Range: o.Within, Sort: o.Sort, Descending: true, Limit: o.Top}).Rows
	}
	return r
}
