//go:build js

package app

import (
	"math"
	"strings"
	"syscall/js"

	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

// gesture is a press on a canvas, until it is let go.
type gesture struct {
	pane      *pane
	fingers   map[int]paint.Point
	start     paint.Point
	startRow  int
	startTime float64
	dragged   bool
	ranging   bool // it selects a time range
}

func (p *page) listenToPointers() {
	var g *gesture
	p.on(document, "pointerdown", func(e js.Value) {
		c := p.paneOf(e.Get("target"))
		if p.pointing = true; c == nil || e.Get("button").Int() != 0 || p.current() == nil {
			return
		}
		if g == nil || g.pane != c {
			g = &gesture{pane: c, fingers: map[int]paint.Point{}, start: pointOn(c, e), startRow: p.firstRow, startTime: p.view.Time}
			g.ranging = e.Get("shiftKey").Bool() && c.playhead.Truthy()
		}
		g.fingers[e.Get("pointerId").Int()] = pointOn(c, e)
		if c.kind == "overview" && !g.ranging {
			p.seekTo(p.timeAt(c, g.start))
		}
	})
	p.on(document, "pointermove", func(e js.Value) {
		if g != nil && p.current() != nil {
			p.drag(g, e.Get("pointerId").Int(), pointOn(g.pane, e))
		}
		p.hover(when(g == nil, p.paneOf(e.Get("target"))), e)
	})
	p.on(document, "pointerup", func(e js.Value) {
		if g == nil {
			return
		}
		if !g.dragged && p.current() != nil {
			p.press(g.pane, g.start)
		}
		if delete(g.fingers, e.Get("pointerId").Int()); len(g.fingers) == 0 {
			g = nil
		}
	})
	p.on(document, "pointercancel", func(js.Value) { g = nil })
	p.on(document, "wheel", p.onWheel)
}

func pointOn(c *pane, e js.Value) paint.Point {
	box := c.Element.Call("getBoundingClientRect")
	return paint.Point{X: e.Get("clientX").Float() - box.Get("left").Float(), Y: e.Get("clientY").Float() - box.Get("top").Float()}
}

// timeAt returns the view's time at a point of a pane with a time axis.
func (p *page) timeAt(c *pane, at paint.Point) float64 {
	_, offset := p.sessionOf(c)
	return event.Round(min(max(c.axis.Time(at.X), c.axis.From), c.axis.To) - offset)
}

func (p *page) drag(g *gesture, finger int, at paint.Point) {
	const slop = 4 // pixels that a click may wander
	c, v := g.pane, &p.view
	before, pressing := g.fingers[finger]
	if g.dragged = g.dragged || math.Hypot(at.X-g.start.X, at.Y-g.start.Y) > slop; !g.dragged || !pressing {
		return
	}
	g.fingers[finger] = at
	s, _ := p.sessionOf(c)
	switch {
	case g.ranging:
		from, to := p.timeAt(c, g.start), p.timeAt(c, at)
		v.From, v.To = min(from, to), max(from, to)
	case c.kind == "overview" || c.kind == "chart":
		p.seekTo(p.timeAt(c, at))
	case c.kind == "lanes":
		const pixelsARow = 3
		p.firstRow = max(g.startRow+int((g.start.Y-at.Y)/pixelsARow), 0)
		p.seekTo(event.Round(g.startTime + (g.start.X-at.X)/c.Area.W*(c.axis.To-c.axis.From)))
	case c.kind == "pool":
		factor, about := 1.0, at
		for id, other := range g.fingers {
			if id != finger {
				factor, about = math.Hypot(at.X-other.X, at.Y-other.Y)/max(math.Hypot(before.X-other.X, before.Y-other.Y), 1), other
			}
		}
		s.pool.Move(v, factor, about, when(len(g.fingers) == 1, paint.Point{X: at.X - before.X, Y: at.Y - before.Y}))
	}
	p.changed()
}

func (p *page) onWheel(e js.Value) {
	c := p.paneOf(e.Get("target"))
	// In a page that scrolls, a plain wheel is the page's.
	scrolls := p.view.Embed || document.Get("documentElement").Get("scrollHeight").Int() > window.Get("innerHeight").Int()+1
	if c == nil || (c.kind != "pool" && c.kind != "lanes") || (scrolls && !e.Get("ctrlKey").Bool()) || p.current() == nil {
		return
	}
	e.Call("preventDefault")
	pixels := e.Get("deltaY").Float()
	if e.Get("deltaMode").Int() != 0 { // it counts lines
		pixels *= 30
	}
	factor := math.Exp(-min(max(pixels, -200), 200) / 250)
	if s, _ := p.sessionOf(c); c.kind == "pool" {
		s.pool.Move(&p.view, factor, pointOn(c, e), paint.Point{})
	} else {
		p.zoomLanes(factor)
	}
	p.changed()
}

func (p *page) zoomLanes(factor float64) {
	index := p.current().index()
	whole := index.End - index.Start
	p.view.Span = event.Round(max(min(min(p.laneSpan(p.current()), whole)/factor, whole+1e-6), 1e-3))
}

func (p *page) targetAt(c *pane, at paint.Point) *paint.Target {
	if s, _ := p.sessionOf(c); c.kind == "pool" {
		return s.pool.At(at)
	}
	return c.targets.At(at)
}

// press selects what is at a point, or goes to its time.
func (p *page) press(c *pane, at paint.Point) {
	v, target := &p.view, p.targetAt(c, at)
	switch {
	case c.kind == "overview" || c.kind == "histogram":
	case c.kind == "chart" || (c.kind == "lanes" && target == nil):
		p.seekTo(p.timeAt(c, at))
	case target == nil:
		v.Req, v.Block = when(c.kind == "table", v.Req), view.None
	case v.Mode == view.Compare:
		p.showFile(c.n)
		v.Req, v.Block = target.Req, target.Block
	case target.Req != 0:
		if v.Req, v.Block = target.Req, target.Block; c.kind == "lanes" && p.current().player.State.Request(v.Req) == nil {
			p.seekTo(p.timeAt(c, at)) // it has no blocks to show at any other time
		}
	case target.Block == v.Block:
		v.Block = view.None
	default:
		v.Block = target.Block
	}
	p.changed()
}

// hover shows what is under the pointer, if it is on pane c.
func (p *page) hover(c *pane, e js.Value) {
	text := ""
	if c != nil && p.current() != nil && e.Get("pointerType").String() != "touch" {
		s, offset := p.sessionOf(c)
		switch at := pointOn(c, e); {
		case c.kind == "overview":
			text = describeMoment(s, p.timeAt(c, at)+offset)
		case p.targetAt(c, at) == nil:
		case p.targetAt(c, at).Block != view.None:
			text = strings.Join(describeBlock(s.player.State, p.targetAt(c, at).Block), "\n")
		default:
			text = p.targetAt(c, at).Label
		}
	}
	tip := element("tooltip")
	if tip.Set("textContent", text); text != "" {
		x, y := e.Get("clientX").Float()+14, e.Get("clientY").Float()+16
		x = min(x, window.Get("innerWidth").Float()-tip.Get("offsetWidth").Float()-8)
		if height := tip.Get("offsetHeight").Float(); y+height > window.Get("innerHeight").Float() {
			y -= height + 28
		}
		tip.Get("style").Call("setProperty", "transform", "translate("+ftoa(math.Round(x))+"px,"+ftoa(math.Round(y))+"px)")
	}
}

func describeMoment(s *session, t float64) string {
	text, o := words.Clock(t, 1), &s.index().Overview
	if i := int((t - o.Start) / o.Width); o.Width > 0 && i >= 0 && i < len(o.Samples) {
		sample := &o.Samples[i]
		text += "\n" + words.Percent(float64(sample[store.UsedBlocks]+sample[store.SharedBlocks]), float64(s.player.State.Pool.Capacity())) +
			" of blocks in use\n" + words.Count(int(sample[store.PeakRunning])) + " running, " + words.Count(int(sample[store.PeakWaiting])) + " waiting"
	}
	return text
}

// blockState names the state of a block that is in the pool.
func blockState(pool *state.Pool, b int) string {
	hashed := when(pool.IDs[b] != 0, ", hashed")
	switch refs := int(pool.Refs[b]); {
	case int32(b) == pool.Null:
		return "the null block: a placeholder that is never handed out"
	case refs > 1:
		return "shared by " + words.Count(refs) + hashed
	case refs == 1:
		return "in use" + hashed
	case hashed != "":
		return "cached, idle: free, but it can still give a hit"
	}
	return "empty"
}

func describeBlock(s *state.State, b int) []string {
	const mostNames = 4
	if b >= len(s.Pool.Refs) {
		return nil
	}
	var names []string
	owners := paint.Owners(s, int32(b))
	for _, r := range owners[:min(len(owners), mostNames)] {
		names = append(names, paint.Name(r))
	}
	lines := []string{"Block " + itoa(b), blockState(&s.Pool, b)}
	if len(names) > 0 {
		lines = append(lines, strings.Join(names, ", ")+when(len(owners) > mostNames, ", …"))
	}
	return lines
}
