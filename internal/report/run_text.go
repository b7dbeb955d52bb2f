package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis"
)

// asOne returns the run in the form of one recording, with the engine in each name and sentence.
func (r *runReport) asOne() *recordingReport {
	one := r.recordingReport
	for _, row := range r.TopRequests {
		row.Name = row.FullName
		one.TopRequests = append(one.TopRequests, row.Row)
	}
	for _, p := range r.WorstPreemptions {
		p.Text = "on " + p.Engine + ", " + p.Text
		one.WorstPreemptions = append(one.WorstPreemptions, p.Preemption)
	}
	for _, p := range r.Prefixes {
		p.Text = p.Engine + ": " + p.Text
		one.Prefixes = append(one.Prefixes, p.Prefix)
	}
	return &one
}

func (r *runReport) print(p *page) {
	one := r.asOne()
	r.printHeader(p, "")
	r.printSaved(p)
	one.printFindings(p, "Findings")
	one.printFigures(p)
	if r.run.hasReplicas() {
		r.printEngines(p)
	} else {
		r.printRanks(p)
	}
	one.printRequests(p)
}

func (r *runReport) printHeader(p *page, label string) {
	r.printOrigin(p, label)
	engines := Count(len(r.Engines)) + " engines"
	if len(r.Engines) == 1 {
		engines = "1 engine"
	}
	if replica := r.run.files[0].Header().Replica; replica != nil && replica.Routing != "" {
		engines += " with " + replica.Routing + " routing"
	}
	limits := func(f *File) string { return limitsOf(&f.Header().Settings, analysis.BlockContents(f.Header())) }
	switch first := limits(r.run.files[0]); {
	case slices.ContainsFunc(r.run.files, func(f *File) bool { return limits(f) != first }):
		p.line("  %s, which differ; the first has %s", engines, first)
	case first != "":
		p.line("  %s, each %s", engines, first)
	default:
		p.line("  %s", engines)
	}
	r.printExtent(p)
}

func (r *runReport) printEngines(p *page) {
	p.heading("Engines")
	rows := [][]string{{"", "rank", "requests", "share", "hit", "elsewhere", "TTFT mean", "p99", "most waiting", "pool", "preempted"}}
	for _, e := range r.Engines {
		rows = append(rows, []string{
			e.Name, fmt.Sprint(e.Rank), Count(e.Requests), Share(e.Share), Share(e.HitRate), Share(e.ElsewhereTokens / analysis.Number(e.PromptTokens)),
			Seconds(e.TTFT.Mean), Seconds(e.TTFT.P99), Count(e.PeakWaiting), Share(e.PeakUsage), Count(e.Preemptions),
		})
	}
	if !slices.ContainsFunc(r.Engines, func(e analysis.EngineSummary) bool { return !strings.HasSuffix(e.Name, fmt.Sprint(" ", e.Rank)) }) {
		for i := range rows { // the names give the ranks
			rows[i] = slices.Delete(rows[i], 1, 2)
		}
	}
	p.table("lr", rows)
}

func (r *runReport) printRanks(p *page) {
	rows := [][]string{{""}}
	for _, rank := range r.Ranks {
		rows[0] = append(rows[0], fmt.Sprintf("rank %d", rank.Rank))
	}
	rows[0] = append(rows[0], "max / mean")
	for _, f := range r.Imbalance.Figures {
		row := []string{f.Label}
		for _, v := range f.Values {
			row = append(row, v.Format(f.Unit))
		}
		if f.Ratio.Known() {
			row = append(row, fmt.Sprintf("%.2f", f.Ratio))
		}
		rows = append(rows, row)
	}
	p.heading("Imbalance")
	p.table("lr", rows)
	p.wrap(2, r.Imbalance.Text)
	for _, rank := range r.Ranks {
		rank.printFindings(p, fmt.Sprintf("Findings in rank %d", rank.Rank))
	}
}
