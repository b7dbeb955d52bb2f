package analysis

import (
	"math"
	"slices"
)

// rowPacker gives each request the lowest row that is free from its start. A row never changes afterwards.
type rowPacker struct {
	rows [][]ref // each in time order
	// freeFrom is a tree of minima over the time from which each row is free. Its leaves are its second half.
	freeFrom []float64
}

func (p *rowPacker) place(id ref, start float64) int32 {
	row := len(p.rows)
	if leaves := len(p.freeFrom) / 2; leaves > 0 && p.freeFrom[1] <= start {
		for row = 1; row < leaves; {
			if row *= 2; p.freeFrom[row] > start {
				row++
			}
		}
		row -= leaves
	} else if p.rows = append(p.rows, nil); row == leaves {
		p.grow()
	}
	p.rows[row] = append(p.rows[row], id)
	p.free(int32(row), math.Inf(1))
	return int32(row)
}

func (p *rowPacker) grow() {
	old := p.freeFrom[len(p.freeFrom)/2:]
	p.freeFrom = slices.Repeat([]float64{math.Inf(1)}, max(2, 4*len(old)))
	for row, t := range old {
		p.free(int32(row), t)
	}
}

func (p *rowPacker) free(row int32, from float64) {
	i := len(p.freeFrom)/2 + int(row)
	for p.freeFrom[i] = from; i > 1; i /= 2 {
		p.freeFrom[i/2] = min(p.freeFrom[i], p.freeFrom[i^1])
	}
}

// overlapping returns the requests of a row that are alive at some time from `from` to `to`.
func (a *Analysis) overlapping(row []ref, from, to float64) []ref {
	row = row[firstWhere(len(row), func(i int) bool { return a.endOf(a.request(row[i])) >= from }):]
	return row[:firstWhere(len(row), func(i int) bool { return a.request(row[i]).start() > to })]
}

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

func (c cause) phase() Phase {
	switch c {
	case unknown:
		return PhaseUnknown
	case prefill:
		return PhasePrefill
	case decode:
		return PhaseDecode
	case preempted:
		return PhasePreempted
	case recompute:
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
}

// Lanes is requests laid out in rows.
type Lanes struct {
	Rows int   `json:"rows"` // one more than the highest row in use in the range, asked for or not
	Bars []Bar `json:"bars"` // by row, then time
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
	if q.whole() {
		q.Range = a.clip(q.Range)
	}
	lanes := Lanes{Bars: []Bar{}}
	var rows [][]ref
	first, total := max(q.FirstRow, 0), 0
	for i, row := range a.rows.rows {
		if row = a.overlapping(row, q.From, q.To); len(row) > 0 {
			lanes.Rows = i + 1
		}
		if i >= first && (q.Rows <= 0 || i-first < q.Rows) {
			rows, total = append(rows, row), total+len(row)
		}
	}
	pixel, shortest, limit := 0.0, 0.0, math.MaxInt
	if q.Width > 0 {
		if pixel, limit = (q.To-q.From)/float64(q.Width), q.MaxBars; limit <= 0 {
			limit = 4000
		}
		for shortest = pixel; total > limit && shortest < q.To-q.From && a.countBars(rows, shortest) > limit; {
			shortest *= 1.5
		}
	}
	for i, row := range rows {
		for len(row) > 0 && len(lanes.Bars) < limit {
			n := a.nextBar(row, shortest)
			lanes.Bars = append(lanes.Bars, a.bar(first+i, row[:n], pixel))
			row = row[n:]
		}
	}
	return lanes
}

// nextBar returns how many of the row's first requests go in one bar: those that end within `shortest` of its start.
func (a *Analysis) nextBar(row []ref, shortest float64) int {
	limit := a.request(row[0]).start() + shortest
	n := 1
	for n < len(row) && a.endOf(a.request(row[n])) < limit {
		n++
	}
	return n
}

func (a *Analysis) countBars(rows [][]ref, shortest float64) int {
	n := 0
	for _, row := range rows {
		for ; len(row) > 0; n++ {
			row = row[a.nextBar(row, shortest):]
		}
	}
	return n
}

func (a *Analysis) bar(row int, ids []ref, pixel float64) Bar {
	first, last := a.request(ids[0]), a.request(ids[len(ids)-1])
	bar := Bar{Row: row, Req: first.handle, Start: first.start(), Live: last.live()}
	if len(ids) == 1 {
		bar.Name = a.name(ids[0])
		for s, end := range a.segmentsOf(first) {
			bar.extend(Segment{end, s.cause.phase()}, pixel)
		}
		return bar
	}
	var spent [numPhases]float64
	var sum, longest float64
	for _, id := range ids {
		r := a.request(id)
		for s, end := range a.segmentsOf(r) {
			spent[s.cause.phase()] += end - s.start
		}
		length := a.endOf(r) - r.start()
		if sum += length; length > longest {
			bar.Req, longest = r.handle, length
		}
	}
	bar.Merged = len(ids)
	at, end := bar.Start, a.endOf(last)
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
