package analysis

import (
	"math"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
)

// Phase is what a lane shows a request to be doing.
type Phase uint8

// The phases. A running request that the token budget passes over is waiting.
const (
	PhaseUnknown Phase = iota
	PhaseWaiting
	PhasePrefill
	PhaseDecode
	PhasePreempted
	PhaseRecompute
	numPhases
)

func (p Phase) String() string {
	return [...]string{"unknown", "waiting", "prefill", "decode", "preempted", "recompute"}[p]
}

func phaseOf(c history.Cause) Phase {
	switch c {
	case history.Unknown:
		return PhaseUnknown
	case history.Prefill:
		return PhasePrefill
	case history.Decode:
		return PhaseDecode
	case history.Preempted:
		return PhasePreempted
	case history.Recompute:
		return PhaseRecompute
	}
	return PhaseWaiting
}

// LaneQuery picks the lanes to draw.
type LaneQuery struct {
	Range
	// Width is the number of pixels across the range. What is narrower than one is merged. 0 keeps every detail.
	Width    int `json:"width,omitempty"`
	FirstRow int `json:"first_row,omitempty"`
	Rows     int `json:"rows,omitempty"` // 0 for all
	// MaxBars bounds the answer when Width is set: short neighbours are merged until it holds, and then rows are
	// left out. 0 means 4,000.
	MaxBars int `json:"max_bars,omitempty"`
	// Summarise asks for Phases in place of Bars if the requests are too many and too short to be told apart in Width.
	Summarise bool `json:"summarise,omitempty"`
}

// Lanes is requests laid out in rows.
type Lanes struct {
	Rows int   `json:"rows"` // one more than the highest row in use in the range, asked for or not
	Bars []Bar `json:"bars"` // by row, then time
	// Requests counts those that are alive at some time in the range, in any row.
	Requests int `json:"requests"`
	// Phases is set if the lanes were summarised. It has a line for each phase that occurs, with the phase's name as
	// its key: the mean number of requests in that phase.
	Phases *Series `json:"phases,omitempty"`
}

// Bar is one request or, when zoomed out, several that follow each other in a row.
type Bar struct {
	Row    int     `json:"row"`
	Req    int     `json:"req"` // of the longest, if merged
	Name   string  `json:"name,omitempty"`
	Merged int     `json:"merged,omitempty"` // how many requests, if more than one
	Live   bool    `json:"live,omitempty"`   // it has not ended yet
	Start  float64 `json:"start"`
	// Segments follow each other from Start, and are not cut to the range. In a merged bar they show the share of
	// each phase and not its place.
	Segments []Segment `json:"segments"`
}

// Segment is a phase that lasts until End.
type Segment struct {
	End   float64 `json:"end"`
	Phase Phase   `json:"phase"`
}

// Lanes returns the requests that overlap a range.
func (a *Analysis) Lanes(q LaneQuery) Lanes {
	if within := history.Range(q.Range); within.Whole() {
		q.Range = Range(a.history.Clip(within))
	}
	lanes := Lanes{Bars: []Bar{}}
	var rows, all [][]history.Ref
	first, total := max(q.FirstRow, 0), 0
	for i, row := range a.history.Rows.Rows {
		row = a.history.Overlapping(row, q.From, q.To)
		if len(row) > 0 {
			lanes.Rows, lanes.Requests, all = i+1, lanes.Requests+len(row), append(all, row)
		}
		if i >= first && (q.Rows <= 0 || i-first < q.Rows) {
			rows, total = append(rows, row), total+len(row)
		}
	}
	if q.Summarise && tooDense(a.history, all, q) {
		lanes.Phases = phasesOf(a.history, all, q)
		return lanes
	}
	pixel, shortest, limit := 0.0, 0.0, math.MaxInt
	if q.Width > 0 {
		pixel, limit = (q.To-q.From)/float64(q.Width), q.MaxBars
		if limit <= 0 {
			limit = 4000
		}
		for shortest = pixel; total > limit && shortest < q.To-q.From && query.CountBars(a.history, rows, shortest) > limit; {
			shortest *= 1.5
		}
	}
	for i, row := range rows {
		for len(row) > 0 && len(lanes.Bars) < limit {
			n := query.NextBar(a.history, row, shortest)
			lanes.Bars = append(lanes.Bars, barOf(a.history, first+i, row[:n], pixel))
			row = row[n:]
		}
	}
	return lanes
}

func barOf(h *history.History, row int, ids []history.Ref, pixel float64) Bar {
	first, last := h.Request(ids[0]), h.Request(ids[len(ids)-1])
	bar := Bar{Row: row, Req: first.Handle, Start: first.Start(), Live: last.Live()}
	if len(ids) == 1 {
		bar.Name = wording.Name(h, ids[0])
		for s, end := range h.SegmentsOf(first) {
			bar.extend(Segment{end, phaseOf(s.Cause)}, pixel)
		}
		return bar
	}
	var spent [numPhases]float64
	var sum, longest float64
	for _, id := range ids {
		r := h.Request(id)
		for s, end := range h.SegmentsOf(r) {
			spent[phaseOf(s.Cause)] += end - s.Start
		}
		length := h.EndOf(r) - r.Start()
		sum += length
		if length > longest {
			bar.Req, longest = r.Handle, length
		}
	}
	bar.Merged = len(ids)
	at, end := bar.Start, h.EndOf(last)
	for phase, s := range spent {
		if s > 0 {
			at += (end - bar.Start) * s / sum
			bar.extend(Segment{at, Phase(phase)}, pixel)
		}
	}
	if len(bar.Segments) == 0 {
		bar.Segments = []Segment{{}}
	}
	bar.Segments[len(bar.Segments)-1].End = end
	return bar
}

// extend adds a segment, or lets it share the last one if that is less than a pixel wide. The longer of the two gives
// the phase, except that a preemption always shows.
func (b *Bar) extend(s Segment, pixel float64) {
	n := len(b.Segments)
	if n == 0 {
		b.Segments = append(b.Segments, s)
		return
	}
	last, from := &b.Segments[n-1], b.Start
	if n > 1 {
		from = b.Segments[n-2].End
	}
	width, added := last.End-from, s.End-last.End
	switch {
	case last.Phase == s.Phase:
		last.End = s.End
	case width >= pixel || (last.Phase == PhasePreempted && added >= pixel):
		b.Segments = append(b.Segments, s)
	case last.Phase != PhasePreempted && (added > width || s.Phase == PhasePreempted):
		b.Segments = b.Segments[:n-1]
		b.extend(s, 0)
	default:
		last.End = s.End
	}
}
