package work

import (
	"bytes"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/store"
)

// This file answers questions about a run. A call lists all its files, and an answer names one by its place in that list.

// cardBuckets is how many points a replica's TTFT line has.
const cardBuckets = 40

// joined is some open recordings as one run. Joining them takes a sweep over all their requests, so it is kept.
type joined struct {
	*analysis.Run
	ids   []int
	files []*recording

	digest   *RunDigest // the latest, which the cards and the inspector both ask for
	digestOf digestKey
}

type digestKey struct {
	within analysis.Range
	events int
}

// run returns the run of the call's recordings from one place up to another. The caller holds the lock.
func (j *job) run(from, to int) (*analysis.Run, error) {
	run, err := j.join(from, to)
	if err != nil {
		return nil, err
	}
	return run.Run, nil
}

func (j *job) join(from, to int) (run *joined, err error) {
	ids := j.Recordings[from:to]
	if i := slices.IndexFunc(j.runs, func(run *joined) bool { return slices.Equal(run.ids, ids) }); i >= 0 {
		return j.runs[i], nil
	}
	run = &joined{ids: ids}
	var analyses []*analysis.Analysis
	for n := from; n < to; n++ {
		r, err := j.find(n)
		if err != nil {
			return nil, err
		}
		run.files, analyses = append(run.files, r), append(analyses, r.analysis)
	}
	if run.Run, err = analysis.NewRun(analyses); err != nil {
		return nil, err
	}
	j.forgetRuns(ids) // as they were before a file joined
	j.runs = append(j.runs, run)
	return run, nil
}

// forgetRuns drops the runs that have any of these recordings. The caller holds the lock.
func (s *Service) forgetRuns(ids []int) {
	s.runs = slices.DeleteFunc(s.runs, func(run *joined) bool {
		return slices.ContainsFunc(run.ids, func(id int) bool { return slices.Contains(ids, id) })
	})
}

// runQuery defines a method that only asks the run of all the call's recordings.
func runQuery[A, R any](all methods, m Method[A, R], ask func(*joined, A) R) {
	define(all, m, func(j *job, args A) (result R, err error) {
		err = j.locked(func() error {
			run, err := j.join(0, len(j.Recordings))
			if err == nil {
				result = ask(run, args)
			}
			return err
		})
		return result, err
	})
}

// RunDigest is what the viewer shows of a run when nothing is selected.
type RunDigest struct {
	Summary  analysis.RunSummary
	Findings []analysis.Finding
}

func (run *joined) digestIn(within analysis.Range) *RunDigest {
	key := digestKey{within: within}
	for _, r := range run.files {
		key.events += r.progress.Events
	}
	if run.digest == nil || run.digestOf != key {
		run.digest, run.digestOf = &RunDigest{run.Summary(within), run.Findings(within)}, key
	}
	return run.digest
}

// Card is the figures on an engine's card.
type Card struct {
	HitRate analysis.Number
	Hot     bool // a finding names it as getting too much of the load
}

func (run *joined) cards(within analysis.Range) (cards []Card) {
	digest := run.digestIn(within)
	for _, engine := range digest.Summary.Engines {
		cards = append(cards, Card{engine.HitRate, slices.ContainsFunc(digest.Findings, func(f analysis.Finding) bool {
			return f.Kind == analysis.HotReplica && slices.Contains(engine.Files, f.In.File)
		})})
	}
	return cards
}

// TTFTLines is each engine's median TTFT over time.
type TTFTLines struct {
	Range   analysis.Range
	Seconds [][]analysis.Number // by engine, and then by bucket
}

func (run *joined) ttftLines(within analysis.Range) (lines TTFTLines) {
	for _, series := range run.EngineSeries(within, cardBuckets) {
		var seconds []analysis.Number
		if i := slices.IndexFunc(series.Lines, func(l analysis.Line) bool { return l.Key == "ttft_p50_s" }); i >= 0 {
			seconds = series.Lines[i].Values
		}
		lines.Range, lines.Seconds = series.Range, append(lines.Seconds, seconds)
	}
	return lines
}

// RequestIn names a request of a run, by its file's place and its handle.
type RequestIn struct{ File, Req int }

// Questions about a run. Lists of engines are in the order of their ranks.
var (
	RunSummary    = Method[analysis.Range, *RunDigest]{"run-summary"}
	RunCards      = Method[analysis.Range, []Card]{"run-cards"}
	RunTTFTs      = Method[analysis.Range, TTFTLines]{"run-ttfts"}
	RunRequests   = Method[analysis.TableQuery, analysis.RunTable]{"run-requests"}
	RunRequest    = Method[RequestIn, *analysis.RunDetail]{"run-request"}
	RunOverview   = Method[analysis.Range, store.Overview]{"run-overview"}
	RunBreakdowns = Method[analysis.Range, []analysis.Breakdown]{"run-breakdowns"}
	RunCSV        = Method[analysis.TableQuery, string]{"run-csv"}
	// RunFigures is RunSummary without the findings, which wait until all has been read.
	RunFigures = Method[analysis.Range, *RunDigest]{"run-figures"}
)

func defineRunQueries(all methods) {
	runQuery(all, RunSummary, (*joined).digestIn)
	runQuery(all, RunFigures, func(run *joined, within analysis.Range) *RunDigest { return &RunDigest{Summary: run.Summary(within)} })
	runQuery(all, RunCards, (*joined).cards)
	runQuery(all, RunTTFTs, (*joined).ttftLines)
	runQuery(all, RunRequests, func(run *joined, q analysis.TableQuery) analysis.RunTable { return run.Requests(q) })
	runQuery(all, RunRequest, func(run *joined, at RequestIn) *analysis.RunDetail { return run.Request(at.File, at.Req) })
	runQuery(all, RunOverview, func(run *joined, within analysis.Range) store.Overview {
		return run.Overview(within, overviewSamples)
	})
	runQuery(all, RunBreakdowns, (*joined).Breakdowns)
	runQuery(all, RunCSV, func(run *joined, q analysis.TableQuery) string {
		var text bytes.Buffer
		_ = run.WriteCSV(&text, q) // a buffer cannot fail
		return text.String()
	})
}
