package paint

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

// queueGrid places the marks of the waiting requests, in rows from the top left.
type queueGrid struct {
	area    Rect
	pitch   float64 // from one mark to the next
	cols    int
	perMark int // requests
}

// newQueueGrid has room for the recording's longest queue, so that a mark keeps its size and meaning while playing.
func (t typesetter) newQueueGrid(area Rect) queueGrid {
	longest := len(t.State.Waiting)
	for i := range t.Reel.Index.Overview.Samples {
		longest = max(longest, int(t.Reel.Index.Overview.Samples[i][store.PeakWaiting]))
	}
	g := queueGrid{area: area, perMark: 1}
	places := func() int { return max(int(area.W/g.pitch), 1) * max(int(area.H/g.pitch), 1) }
	least := math.Round(max(11*t.zoom, 7))
	g.pitch = max(math.Floor(min(26*t.zoom, area.H)), least)
	for g.pitch > least && places() < longest {
		g.pitch--
	}
	if places() < longest {
		g.perMark = int(math.Round(tickStep(float64(longest), float64(places()))))
	}
	g.cols = max(int(area.W/g.pitch), 1)
	return g
}

// scale says what a mark stands for, unless that is one request.
func (g queueGrid) scale() string {
	if g.perMark == 1 {
		return ""
	}
	return words.Count(g.perMark) + " to a mark"
}

func (t typesetter) waitingPhrases() []phrase {
	return []phrase{{words.Count(len(t.State.Waiting)), t.strong(19)}, {"waiting", t.plain(19)}}
}

// drawQueueBeside draws the queue as a column, with an arrow to the pool at its right.
func (t typesetter) drawQueueBeside(area Rect) {
	gutter := area.cutRight(44 * t.zoom)
	t.name(slide.Queue, area)
	t.write(area.cutTop(1.4*t.strong(22).Size), phrase{"Queue", t.strong(22)})
	t.write(area.cutTop(1.5*t.plain(19).Size), t.waitingPhrases()...)
	t.s.Box(area, 4*t.zoom, t.Palette.Panel, 0, 0)
	marks := area.inset(5 * t.zoom)
	g := t.newQueueGrid(marks)
	if g.perMark > 1 {
		note := marks.cutBottom(1.4 * t.plain(16).Size)
		g = t.newQueueGrid(marks)
		t.write(note, phrase{g.scale(), t.plain(16)})
	}
	t.drawQueueMarks(g)

	tip, head := Point{gutter.X + 0.78*gutter.W, area.centre().Y}, 0.2*gutter.W
	t.s.Path([]Point{{gutter.X + 0.22*gutter.W, tip.Y}, tip}, t.Palette.Muted, 2.5*t.zoom)
	t.s.Path([]Point{{tip.X - head, tip.Y - head}, tip, {tip.X - head, tip.Y + head}}, t.Palette.Muted, 2.5*t.zoom)
}

// drawQueueAbove draws the queue as a strip. The clock has the right of its first line.
func (t typesetter) drawQueueAbove(area Rect, clockWidth float64) {
	t.name(slide.Queue, area)
	head := area.cutTop(1.4 * t.strong(22).Size)
	head.cutRight(clockWidth)
	t.s.Box(area, 4*t.zoom, t.Palette.Panel, 0, 0)
	g := t.newQueueGrid(area.inset(2))
	phrases := append([]phrase{{"Queue", t.strong(22)}}, t.waitingPhrases()...)
	if g.perMark > 1 {
		phrases = append(phrases, phrase{"(" + g.scale() + ")", t.plain(16)})
	}
	t.write(head, phrases...)
	t.drawQueueMarks(g)
}

func (t typesetter) drawQueueMarks(g queueGrid) {
	if g.perMark == 1 && t.State.Totals.Preemptions > 0 {
		t.explain(legend.Key{Group: legend.Detail, Label: "waits again", Sign: legend.Wedge, Colours: []uint32{uint32(t.Palette.Preempted)}})
	}
	side, n := g.pitch-math.Ceil(g.pitch/6), 0
	for group := range slices.Chunk(t.State.Waiting, g.perMark) {
		r := Rect{snap(t.s, g.area.X) + g.pitch*float64(n%g.cols), snap(t.s, g.area.Y) + g.pitch*float64(n/g.cols), side, side}
		n++
		if g.perMark == 1 && group[0].Preemptions > 0 {
			wedge(t.s, r, t.Palette.Preempted)
		} else {
			t.s.Fill(Rect{r.X, r.Y, side * float64(len(group)) / float64(g.perMark), side}, t.Palette.Waiting)
		}
		if slices.ContainsFunc(group, func(w *state.Request) bool { return w.Req == t.View.Req }) {
			t.s.Box(r.inset(-1.5), 1, 0, t.Palette.Ink, 2)
		}
		t.targets = append(t.targets, Target{r, group[0].Req, view.None, Name(group[0]) + "\n" + Phase(t.State, group[0])})
		if t.View.Spot != "" { // a queue may have thousands
			for _, w := range group {
				t.name(slide.Request(w.Req), r)
			}
		}
	}
}
