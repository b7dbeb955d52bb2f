package analysis

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/join"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// RunSummary is a run, or a range of it, in figures. Its Summary pools all requests and steps, and its peaks are those of
// the sums. Its classes take the whole run's view, and its IdealHitRate is that of one unlimited cache for all engines.
type RunSummary struct {
	Summary
	CachedElsewhere
	// BusiestShare is the largest Share of an engine.
	BusiestShare Number          `json:"busiest_share"`
	Engines      []EngineSummary `json:"engines"` // by rank
	Apart        []Apart         `json:"apart"`   // why some engines' caches cannot be compared
}

// CachedElsewhere counts the tokens of ClassElsewhere.
type CachedElsewhere struct {
	// ElsewhereTokens is unknown, and not 0, if none were found and some may have been missed.
	ElsewhereTokens Number `json:"cached_elsewhere_tokens"`
	// ElsewhereUnknown counts the requests of which an engine that could not be looked at may have had more.
	ElsewhereUnknown int `json:"cached_elsewhere_unknown"`
}

// EngineSummary is one engine's part of a run, with the run's classes.
type EngineSummary struct {
	Name  string `json:"name"`
	Rank  int    `json:"rank"`
	Files []int  `json:"files"` // earliest first
	// Share is its part of the run's requests. One that was prefilled and decoded apart counts for both of its engines.
	Share Number `json:"share"`
	Summary
	CachedElsewhere
}

// Apart says why the caches of two engines cannot be compared, and how to mend that.
type Apart struct {
	Why  string `json:"why"`
	Mend string `json:"mend"`
}

// Summary returns the figures of a range, for the whole run and for each engine.
func (r *Run) Summary(within Range) RunSummary {
	s := r.wholeSummary(history.Range(within))
	poolPeaks(r.join.FileViews(), &s.Summary, history.Range(within))
	for i, engine := range r.join.Engines {
		own := EngineSummary{Name: engine.Name, Rank: engine.Rank, Files: slices.Clone(engine.Files)}
		own.Summary = summarize(r.join.EngineViews(i), history.Range(within))
		poolPeaks(r.join.EngineViews(i), &own.Summary, history.Range(within))
		own.Caveats, own.Share = wording.RunCaveats(r.join, engine.Files), ratio(own.Requests, s.Requests)
		own.CachedElsewhere, _ = r.countElsewhere(engine.Files, history.Range(within))
		s.Engines = append(s.Engines, own)
	}
	return s
}

// poolPeaks sets the peaks of several files to those of their sums.
func poolPeaks(views query.Views, s *Summary, within history.Range) {
	if len(views) == 1 {
		return
	}
	s.PeakRunning, s.PeakWaiting, s.PeakUsage = Unknown(), Unknown(), Unknown()
	asked := views.Watched(within)
	for load := range views.Loads(asked) {
		if load.AtStep && asked.From <= load.Time && within.Has(load.Time) {
			s.raisePeaks(load.Running, load.Waiting, ratio(int(load.Used), load.Capacity))
		}
	}
}

// wholeSummary is Summary without the Engines and the peaks.
func (r *Run) wholeSummary(within history.Range) RunSummary {
	r.update()
	s := RunSummary{Summary: summarize(r.join.Views(), within), Apart: []Apart{}, BusiestShare: Unknown()}
	var files []int
	for i, engine := range r.join.Engines {
		files = append(files, engine.Files...)
		s.BusiestShare.raise(ratio(r.join.EngineViews(i).Requests(within), s.Requests))
	}
	var doubted []string
	s.CachedElsewhere, doubted = r.countElsewhere(files, within)
	if i := slices.IndexFunc(s.PromptClasses, func(c ClassShare) bool { return c.Class == ClassEvicted }); i >= 0 && len(r.join.Engines) > 1 && s.ElsewhereUnknown == 0 {
		s.PromptClasses[i].Label = "evicted everywhere"
	}
	s.Caveats = r.Caveats()
	if len(doubted) > 0 {
		s.Caveats = append(s.Caveats, wording.Doubted(s.ElsewhereUnknown, doubted))
	}
	for _, apart := range r.join.Apart {
		s.Apart = append(s.Apart, Apart(apart))
	}
	return s
}

// countElsewhere also names the engines that could not be looked at, other than for reasons that hold throughout.
func (r *Run) countElsewhere(files []int, within history.Range) (c CachedElsewhere, doubted []string) {
	isDoubted := make([]bool, len(r.join.Engines))
	for _, file := range files {
		h := r.files[file].history
		for id, o := range query.Arrivals(h, h.Asked(within)) {
			at := join.Place{File: file, Ref: id}
			tokens, sure := r.join.Elsewhere(at)
			c.ElsewhereTokens += Number(tokens)
			if sure || !query.Known(o.Admitted) {
				continue
			}
			c.ElsewhereUnknown++
			if v := r.join.Verdict(at); v.Doubt != join.Sure && v.Doubt != join.Incomparable && v.Doubt != join.NoFile {
				isDoubted[r.join.EngineOf(int(v.Doubted))] = true
			}
		}
	}
	if c.ElsewhereTokens == 0 && (c.ElsewhereUnknown > 0 || len(r.join.Apart) > 0) {
		c.ElsewhereTokens = Unknown()
	}
	for i, engine := range r.join.Engines {
		if isDoubted[i] {
			doubted = append(doubted, engine.Name)
		}
	}
	return c, doubted
}

// figures lists what only a run has to show in a comparison.
func (s *RunSummary) figures() []Figure {
	busiest := figure.BusiestShare
	return []Figure{
		{"cached_elsewhere_rate", "Cached on another replica", UnitShare, 0, ratio(s.ElsewhereTokens, Number(s.PromptTokens))},
		{busiest.Key, busiest.Label, busiest.Unit, busiest.Better, s.BusiestShare},
	}
}
