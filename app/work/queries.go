package work

import (
	"bytes"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/store"
)

// Sizes of answers, chosen for the panels that show them.
const (
	histogramBins   = 28
	seriesBuckets   = 120
	overviewSamples = 800
	logEntries      = 30
	prefixRows      = 30
)

// query defines a method that only asks an analysis.
func query[A, R any](all methods, m Method[A, R], ask func(*analysis.Analysis, A) R) {
	define(all, m, func(j *job, args A) (result R, err error) {
		err = j.locked(func() error {
			r, err := j.find(0)
			if err == nil {
				result = ask(r.analysis, args)
			}
			return err
		})
		return result, err
	})
}

// Digest is what the viewer shows when nothing is selected.
type Digest struct {
	Summary  analysis.Summary
	Findings []analysis.Finding
}

// Plots is what the charts show.
type Plots struct {
	Series     analysis.Series
	Histograms []analysis.Histogram
}

// BlockAt names a block at a time.
type BlockAt struct {
	Block int32
	Time  float64
}

// Questions about one recording.
var (
	Lanes    = Method[analysis.LaneQuery, analysis.Lanes]{"lanes"}
	Request  = Method[int, *analysis.Detail]{"request"}
	Requests = Method[analysis.TableQuery, analysis.Table]{"requests"}
	PoolUse  = Method[float64, analysis.PoolUse]{"pool-use"}
	Block    = Method[BlockAt, analysis.BlockLife]{"block"}
	Log      = Method[float64, analysis.Log]{"log"}
	Summary  = Method[analysis.Range, Digest]{"summary"}
	Charts   = Method[analysis.Range, Plots]{"charts"}
	// Figures is Summary without the findings, which wait until all has been read.
	Figures = Method[analysis.Range, Digest]{"figures"}
	// Series and Histograms are the halves of Charts, for when they cover different ranges.
	Series     = Method[analysis.Range, analysis.Series]{"series"}
	Histograms = Method[analysis.Range, []analysis.Histogram]{"histograms"}
	// Overview is the timeline's data for a part of the recording, in finer samples than the index has.
	Overview   = Method[analysis.Range, store.Overview]{"overview"}
	CSV        = Method[analysis.TableQuery, string]{"csv"}
	Breakdowns = Method[analysis.Range, []analysis.Breakdown]{"breakdowns"}
	// RequestDrafts, LatestDrafts and Tier are asked only of engines that speculate or offload.
	RequestDrafts = Method[int, []analysis.DraftCheck]{"request-drafts"}
	LatestDrafts  = Method[float64, *analysis.DraftCheck]{"latest-drafts"}
	Tier          = Method[float64, analysis.TierLevel]{"tier"}
	// LaneOf returns the row of a request's lane, or 0.
	LaneOf = Method[int, int]{"lane-of"}
)

func defineQueries(all methods) {
	query(all, Lanes, (*analysis.Analysis).Lanes)
	query(all, Request, (*analysis.Analysis).Request)
	query(all, Requests, (*analysis.Analysis).Requests)
	query(all, PoolUse, (*analysis.Analysis).PoolUse)
	query(all, Block, func(a *analysis.Analysis, at BlockAt) analysis.BlockLife { return a.Block(at.Block, at.Time) })
	query(all, Log, func(a *analysis.Analysis, t float64) analysis.Log { return a.Log(t, logEntries, 1) })
	query(all, Summary, func(a *analysis.Analysis, within analysis.Range) Digest {
		return Digest{a.Summary(within), a.Findings(within)}
	})
	query(all, Figures, func(a *analysis.Analysis, within analysis.Range) Digest { return Digest{Summary: a.Summary(within)} })
	query(all, Charts, func(a *analysis.Analysis, within analysis.Range) Plots {
		return Plots{a.Series(within, seriesBuckets), a.Histograms(within, histogramBins)}
	})
	query(all, Series, func(a *analysis.Analysis, within analysis.Range) analysis.Series {
		return a.Series(within, seriesBuckets)
	})
	query(all, Histograms, func(a *analysis.Analysis, within analysis.Range) []analysis.Histogram {
		return a.Histograms(within, histogramBins)
	})
	query(all, Overview, func(a *analysis.Analysis, within analysis.Range) store.Overview {
		return a.Overview(within, overviewSamples)
	})
	query(all, CSV, func(a *analysis.Analysis, q analysis.TableQuery) string {
		var text bytes.Buffer
		_ = a.WriteCSV(&text, q) // a buffer cannot fail
		return text.String()
	})
	query(all, Breakdowns, (*analysis.Analysis).Breakdowns)
	query(all, RequestDrafts, (*analysis.Analysis).RequestDrafts)
	query(all, LatestDrafts, (*analysis.Analysis).LatestDrafts)
	query(all, Tier, (*analysis.Analysis).TierAt)
	query(all, LaneOf, func(a *analysis.Analysis, req int) int {
		if d := a.Request(req); d != nil {
			for _, bar := range a.Lanes(analysis.LaneQuery{Range: analysis.Range{From: d.Start - 1e-6, To: d.Start + 1e-3}}).Bars {
				if bar.Req == req {
					return bar.Row
				}
			}
		}
		return 0
	})
}

// Prefixes returns what holds the cache at a time.
var Prefixes = Method[float64, []analysis.Prefix]{"prefixes"}

func (j *job) prefixes(t float64) (prefixes []analysis.Prefix, err error) {
	r, err := j.get(0)
	if err != nil {
		return nil, err
	}
	reel, err := r.reel()
	if err != nil {
		return nil, err
	}
	cursor, err := reel.NewCursor()
	if err == nil {
		err = cursor.SeekTime(t)
	}
	if err != nil {
		return nil, err
	}
	err = j.locked(func() error {
		if r, err = j.find(0); err == nil {
			prefixes = r.analysis.Prefixes(cursor.State, prefixRows)
		}
		return err
	})
	return prefixes, err
}
