//go:build js

package app

import (
	"slices"
	"strconv"
	"syscall/js"

	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/panel"
)

// canvas ties a pane to its element.
type canvas struct {
	*panel.Canvas
	surface *browser.Canvas
	painted bool   // since it was last resized
	lines   []line // the playhead and the cursor, if it has them
}

// line is an element that moves across a canvas, so that the picture under it can stay still.
type line struct {
	style js.Value
	x     float64
}

// findCanvases reports whether the set of canvases has changed.
func (s *screen) findCanvases() (changed bool) {
	old, wanted := s.canvases, s.page.board.Canvases()
	s.canvases = nil
	eachElement("["+panel.CanvasAttr+"]", func(e js.Value) {
		id := attribute(e, panel.CanvasAttr)
		if i := slices.IndexFunc(old, func(c *canvas) bool { return c.ID == id && c.surface.Element.Equal(e) }); i >= 0 {
			s.canvases = append(s.canvases, old[i])
			return
		}
		i := slices.IndexFunc(wanted, func(c *panel.Canvas) bool { return c.ID == id })
		if i < 0 { // its panel has been reset since
			return
		}
		c := &canvas{Canvas: wanted[i], surface: browser.NewCanvas(e)}
		for next := e.Get("nextElementSibling"); next.Truthy(); next = next.Get("nextElementSibling") {
			c.lines = append(c.lines, line{style: next.Get("style"), x: -1})
		}
		s.canvases, changed = append(s.canvases, c), true
	})
	return changed || len(old) != len(s.canvases)
}

func (s *screen) measureCanvases() {
	scale := window.Get("devicePixelRatio").Float()
	s.page.board.PixelRatio = scale
	for _, c := range s.canvases {
		surface := c.surface
		w, h := surface.Element.Get("clientWidth").Float(), surface.Element.Get("clientHeight").Float()
		if w != surface.Area.W || h != surface.Area.H || scale != surface.Scale() {
			surface.Resize(w, h, scale)
			c.Pane.Resize(w, h)
			c.painted = false
			s.page.clock.refresh() // what a legend lists depends on its picture's size
		}
	}
}

// canvasOf returns the canvas whose element is e, or nil.
func (s *screen) canvasOf(e js.Value) *canvas {
	if i := slices.IndexFunc(s.canvases, func(c *canvas) bool { return c.surface.Element.Equal(e) }); i >= 0 {
		return s.canvases[i]
	}
	return nil
}

func (s *screen) paint(skipHugePool bool) {
	const hugePool = 100_000 // blocks
	m := s.page.model
	if m.Current() == nil && !m.InGallery() {
		return
	}
	// While a seek waits for the file, the pool that is drawn is as good as a new one.
	blocks := 0
	for _, r := range m.Shown() {
		blocks += r.Header().Settings.NumBlocks
	}
	skipPool := (skipHugePool && blocks > hugePool) || m.Seeking()
	for _, c := range s.canvases {
		if area := c.surface.Area; area.W >= 8 && area.H >= 4 && (!c.showsPools() || !skipPool || !c.painted) {
			c.Use(func(context *pane.Context) { c.Pane.Paint(context, c.surface) })
			c.painted = true
		}
	}
	s.placeLines()
}

func (s *screen) placeLines() {
	for _, c := range s.canvases {
		var places [2]float64
		if len(c.lines) > 0 {
			c.Use(func(context *pane.Context) { places[0], places[1] = c.Pane.Lines(context) })
		}
		for i := range c.lines {
			if l := &c.lines[i]; l.x != places[i] {
				l.x = places[i]
				l.style.Call("setProperty", "transform", "translateX("+strconv.FormatFloat(l.x, 'f', 1, 64)+"px)")
			}
		}
	}
}

// showsPool reports whether a pool has been painted that is still on screen.
func (s *screen) showsPool() bool {
	return slices.ContainsFunc(s.canvases, func(c *canvas) bool { return c.showsPools() && c.painted })
}

func (c *canvas) showsPools() bool {
	switch c.Pane.(type) {
	case *pane.Pool, *pane.Fleet:
		return true
	}
	return false
}

// showsSlots reports whether a picture shows token slots, which go on filling for a moment after the player has stopped.
func (s *screen) showsSlots() bool {
	return s.page.model.View.OnStage() || slices.ContainsFunc(s.canvases, func(c *canvas) bool {
		pool, isPool := c.Pane.(*pane.Pool)
		return isPool && pool.Picture.CloseUp()
	})
}
