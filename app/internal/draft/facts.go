// Package draft makes a talk's cues from a recording's findings, to be edited. A caption cites only numbers that its
// picture draws, from the same answers of the analysis; the rest of the evidence goes into the speaker's notes.
package draft

import (
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// Facts is what a draft needs to know of a recording, apart from the trials.
type Facts struct {
	Summary analysis.Summary
	Run     *analysis.RunSummary // nil unless it is a run of replicas, which has no Series and no Slowest
	Series  analysis.Series      // as the picture Chart draws it
	Setting Moment               // the engine at work, early on
	Cases   []Case               // the findings, costliest first
	Slowest *analysis.Detail     // to its first token; nil if no such time is known

	Steps map[string]int // the latest step at each time that a cue may have, by stepKey
}

// Case is a finding, with its worst request and a moment that shows its cause.
type Case struct {
	analysis.Finding
	Request *analysis.Detail // nil if it names none
	Moment  Moment
	// Prefilling is, for a stall, the request whose prompt made the step long. It is nil for any other kind.
	Prefilling *analysis.Party

	// In a run: the rank of the request's engine, and what another had of its prompt.
	Rank      int
	Elsewhere analysis.Elsewhere
}

// Moment is what the picture Pool counts at one time.
type Moment struct {
	File                    int // in a run
	Time                    float64
	Running, Waiting        int
	Blocks, Cached, Empty   int
	Evictions, Preemptions  int
	PromptTokens, HitTokens int
}

// Gather asks an analysis about its whole recording. The series has that many buckets.
func Gather(a *analysis.Analysis, buckets int) Facts {
	whole := analysis.Range{}
	f := Facts{Summary: a.Summary(whole), Series: a.Series(whole, buckets)}
	f.Setting.Time = settingTime(a, &f.Series)
	for _, finding := range a.Findings(whole) {
		f.Cases = append(f.Cases, caseOf(a, finding, a.Request(finding.Link.Req)))
	}
	if rows := a.Requests(analysis.TableQuery{Sort: "ttft_s", Descending: true, Limit: 1}).Rows; len(rows) > 0 && rows[0].TTFT.Known() {
		f.Slowest = a.Request(rows[0].Req)
	}
	return f
}

func caseOf(a *analysis.Analysis, finding analysis.Finding, d *analysis.Detail) Case {
	c := Case{Finding: finding, Request: d, Moment: Moment{Time: finding.Link.Time}}
	if family := storyOf(c.Kind).family; d != nil && (family == waits || family == unevenLoad) && d.Queue.Known() {
		c.Moment.Time = event.Round(d.Start + float64(d.Queue)/2)
	}
	if c.Kind == analysis.DecodeStall {
		c.Prefilling = prefillingAt(a, c.Moment.Time)
	}
	return c
}

// prefillingAt returns the request with the largest prefill in the step that the model begins at a time.
func prefillingAt(a *analysis.Analysis, t float64) *analysis.Party {
	for step := range a.Steps(analysis.Range{}) {
		if step.End.Known() && event.Round(float64(step.End)) > event.Round(t) {
			return step.Prefill
		}
	}
	return nil
}

// settingTime returns when half as many requests run as ever do, which is usually before the worst. It is at a request's
// first token, so that the engine is not caught idle.
func settingTime(a *analysis.Analysis, series *analysis.Series) float64 {
	running := lineOf(series, "running")
	if running == nil {
		return series.From
	}
	line, top := slide.Highest([]analysis.Line{*running})
	if line == nil {
		return series.From
	}
	first := slices.IndexFunc(line.Values, func(n analysis.Number) bool { return n >= line.Values[top]/2 })
	from := series.From + float64(first)*series.Width
	next := a.Requests(analysis.TableQuery{Range: analysis.Range{From: from, To: series.To}, Limit: 1}).Rows
	if len(next) > 0 && next[0].TTFT.Known() {
		return event.Round(next[0].Start + float64(next[0].TTFT))
	}
	return event.Round(from)
}

func lineOf(series *analysis.Series, key string) *analysis.Line {
	if i := slices.IndexFunc(series.Lines, func(l analysis.Line) bool { return l.Key == key }); i >= 0 {
		return &series.Lines[i]
	}
	return nil
}

// Look fills in what the engines held at the facts' moments. It takes a reel for each file.
func (f *Facts) Look(reels ...*store.Reel) error {
	f.Steps = map[string]int{}
	moments := []*Moment{&f.Setting}
	for i := range f.Cases {
		c := &f.Cases[i]
		moments = append(moments, &c.Moment, &Moment{File: c.Moment.File, Time: c.arrival()})
	}
	if f.Slowest != nil {
		moments = append(moments, &Moment{Time: f.Slowest.Start})
	}
	for _, m := range moments {
		cursor, err := reels[m.File].NewCursor()
		if err != nil {
			return err
		}
		if err := cursor.SeekTime(m.Time); err != nil {
			return err
		}
		s := cursor.State
		m.Running, m.Waiting, m.Blocks, m.Cached, m.Empty = len(s.Running), len(s.Waiting), len(s.Pool.Refs), s.Pool.Cached, s.Pool.Empty
		m.Evictions, m.Preemptions, m.PromptTokens, m.HitTokens = s.Totals.Evictions, s.Totals.Preemptions, s.Totals.PromptTokens, s.Totals.CachedPromptTokens
		if s.Last != nil {
			f.Steps[stepKey(m.File, m.Time)] = s.Last.Step
		}
	}
	return nil
}

// stepKey is a file and a time as text, since JSON has no other keys.
func stepKey(file int, t float64) string {
	return strconv.Itoa(file) + " " + strconv.FormatFloat(t, 'f', -1, 64)
}

// arrival returns when the worst request came.
func (c *Case) arrival() float64 {
	if c.Request == nil {
		return c.Moment.Time
	}
	return c.Request.Start
}
