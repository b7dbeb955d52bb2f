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
func query[A, R any](name string, ask func(*analysis.Analysis, A) R) Method[A, R] {
	return define(name, func(j *job, args A) (result R, err error) {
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
	Lanes    = query("lanes", (*analysis.Analysis).Lanes)
	Request  = query("request", (*analysis.Analysis).Request)
	Requests = query("requests", (*analysis.Analysis).Requests)
	PoolUse  = query("pool-use", (*analysis.Analysis).PoolUse)
	Block    = query("block", func(a *analysis.Analysis, at BlockAt) analysis.BlockLife { return a.Block(at.Block, at.Time) })
	Log      = query("log", func(a *analysis.Analysis, t float64) analysis.Log { return a.Log(t, logEntries, 1) })
	Summary  = query("summary", func(a *analysis.Analysis, within analysis.Range) Digest {
		return Digest{a.Summary(within), a.Findings(within)}
	})
	Charts = query("charts", func(a *analysis.Analysis, within analysis.Range) Plots {
		return Plots{a.Series(within, seriesBuckets), a.Histograms(within, histogramBins)}
	})
	// Series and Histograms are the halves of Charts, for when they cover different ranges.
	Series = query("series", func(a *analysis.Analysis, within analysis.Range) analysis.Series {
		return a.Series(within, seriesBuckets)
	})
	Histograms = query("histograms", func(a *analysis.Analysis, within analysis.Range) []analysis.Histogram {
		return a.Histograms(within, histogramBins)
	})
	// Overview is the timeline's data for a part of the recording, in finer samples than the index has.
	Overview = query("overview", func(a *analysis.Analysis, within analysis.Range) store.Overview {
		return a.Overview(within, overviewSamples)
	})
	CSV = query("csv", func(a *analysis.Analysis, q analysis.TableQuery) string {
		var text bytes.Buffer
		_ = a.WriteCSV(&text, q) // a buffer cannot fail
		return text.String()
	})
	Breakdowns = query("breakdowns", (*analysis.Analysis).Breakdowns)
	// RequestDrafts, LatestDrafts and Tier are asked only of engines that speculate or offload.
	RequestDrafts = query("request-drafts", (*analysis.Analysis).RequestDrafts)
	LatestDrafts  = query("latest-drafts", (*analysis.Analysis).LatestDrafts)
	Tier          = query("tier", (*analysis.Analysis).TierAt)
	// LaneOf returns the row of a request's lane, or 0.
	LaneOf = query("lane-of", func(a *analysis.Analysis, req int) int {
		if d := a.Request(req); d != nil {
			for _, bar := range a.Lanes(analysis.LaneQuery{Range: analysis.Range{From: d.Start - 1e-6, To: d.Start + 1e-3}}).Bars {
				if bar.Req == req {
					return bar.Row
				}
			}
		}
		return 0
	})
)

// Prefixes returns what holds the cache at a time.
var Prefixes = define("prefixes", func(j *job, t float64) (prefixes []analysis.Prefix, err error) {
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
})
