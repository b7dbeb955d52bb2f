package slide

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/app/internal/order"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// This file picks, from the analysis's answers, what a picture and its text equivalent both show.

// EvictedSoFar writes how many blocks have been evicted. Snapshots do not say.
func EvictedSoFar(s *state.State) string {
	if s.Header.Source == event.Imported {
		return "unknown"
	}
	return words.Count(s.Totals.Evictions)
}

// PromptTitle says how much of a request's prompt was found in the cache.
func PromptTitle(d *analysis.Detail) string {
	if !d.CachedTokens.Known() {
		return "Its prompt: " + words.Plural(d.PromptTokens, "token") + ", hits unknown"
	}
	return "Its prompt: " + d.CachedTokens.Format(analysis.UnitCount) + " of " + words.Plural(d.PromptTokens, "token") + " hit"
}

// Lines returns those of a series that belong to the chart.
func (c *NamedChart) Lines(series *analysis.Series) []analysis.Line {
	return slices.DeleteFunc(slices.Clone(series.Lines), func(l analysis.Line) bool { return !slices.Contains(c.Keys, l.Key) })
}

// ValueAt returns a line's value in the bucket that has a time. It is unknown outside the series.
func ValueAt(series *analysis.Series, line *analysis.Line, t float64) analysis.Number {
	if !(series.From <= t && t <= series.To) || series.Width <= 0 || len(line.Values) == 0 {
		return analysis.Unknown()
	}
	return line.Values[min(int((t-series.From)/series.Width), len(line.Values)-1)]
}

// Highest returns the line and the bucket that have the highest value, or nil if none is above 0.
func Highest(lines []analysis.Line) (line *analysis.Line, bucket int) {
	var top analysis.Number
	for n := range lines {
		for i, v := range lines[n].Values {
			if v.Known() && v > top {
				line, bucket, top = &lines[n], i, v
			}
		}
	}
	return line, bucket
}

// Outcome is what the picture Change shows.
type Outcome struct {
	Settings []Setting
	Figures  []analysis.Shift // at most MostFigures
	Note     string           // names the figures that got worse and have no room
	Doubts   string           // why the figures may not hold; empty if nothing is known against them
	Before   string           // what the earlier figures are of
}

// Setting is one that is changed.
type Setting struct{ Name, Values string }

// MostFigures is how many the picture Change has room for.
const MostFigures = 6

var (
	// headlines are always shown, so that a caption can rely on them.
	headlines = []string{"ttft_mean_s", "ttft_p99_s", "hit_rate"}
	// runnersUp are preferred to the other figures, most of which repeat one of these.
	runnersUp = []string{"e2e_mean_s", "tpot_mean_s", "completed", "preemptions", "generated_tokens_per_s"}
)

// NewOutcome keeps the figures that matter most: those that spot lists, the headlines, those that got worse, and then
// others that changed.
func NewOutcome(settings []analysis.Difference, figures []analysis.Shift, spot string) *Outcome {
	o := new(Outcome)
	for _, d := range settings {
		values := "→ " + readable(d.B)
		if d.A != "" && d.A != "unknown" {
			values = readable(d.A) + " " + values
		}
		o.Settings = append(o.Settings, Setting{d.Name, values})
	}
	known := slices.Concat(headlines, runnersUp)
	place := func(s analysis.Shift) int {
		if i := slices.Index(known, s.Key); i >= 0 {
			return i
		}
		return len(known)
	}
	costIsKnown := slices.ContainsFunc(figures, func(s analysis.Shift) bool { return s.Verdict == "worse" && slices.Contains(known, s.Key) })
	urgency := func(s analysis.Shift) int {
		isKnown, worse := slices.Contains(known, s.Key), s.Verdict == "worse"
		return slices.Index([]bool{
			Lists(spot, Figure(s.Key)), slices.Contains(headlines, s.Key), worse && (isKnown || !costIsKnown),
			isKnown && s.Verdict != "", worse, isKnown, true,
		}, true)
	}
	sorted := order.Sorted(figures, func(a, b analysis.Shift) int {
		return cmp.Or(urgency(a)-urgency(b), place(a)-place(b))
	})
	n := min(len(sorted), MostFigures)
	o.Figures = order.Sorted(sorted[:n], func(a, b analysis.Shift) int { return place(a) - place(b) })
	var unseen []string
	for _, s := range sorted[n:] {
		if s.Verdict == "worse" {
			unseen = append(unseen, s.Label)
		}
	}
	if len(unseen) > 0 {
		o.Note = words.Plural(len(unseen), "more figure") + " got worse: " + strings.Join(unseen, "; ") + "."
	}
	return o
}

// readable gives a whole number its separators.
func readable(value string) string {
	if n, err := strconv.Atoi(value); err == nil {
		return words.Count(n)
	}
	return value
}
