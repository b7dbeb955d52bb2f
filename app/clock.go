//go:build js

package app

import (
	"syscall/js"

	"github.com/kvreel/kvreel/app/paint"
)

// Seconds of the viewer's time.
const (
	renderInterval = 0.12 // between updates of the text while playing; nobody reads faster
	fullInterval   = 1.0  // between updates, while playing, of the text that does not follow the playhead
	seekPatience   = 0.1  // for which nothing is drawn while a seek waits for the file, since drawing would delay it
	longestFrame   = 0.25 // after a hidden tab or a stall, playing goes on from where it was
)

// clock drives the page from requestAnimationFrame: it moves the time, paints, and now and then renders.
type clock struct {
	page    *page
	onFrame js.Func
	address addressTimer
	changes int // counts the calls of changed

	requested     bool
	lastFrame     float64 // 0 if the frame before was not drawn
	lastRender    float64
	lastFull      float64
	lastSettled   float64 // the latest frame that did not wait for a seek, or the first that did
	stale, urgent bool    // the text is out of date; and that should not wait
	skippedPool   bool    // in the latest frame
}

func newClock(p *page) *clock {
	c := &clock{page: p, address: addressTimer{page: p}}
	c.onFrame = js.FuncOf(func(_ js.Value, args []js.Value) any {
		now := args[0].Float() / 1000
		p.run(func() { c.tick(now) })
		return nil
	})
	return c
}

// repaint asks for a frame.
func (c *clock) repaint() {
	if !c.requested {
		c.requested = true
		window.Call("requestAnimationFrame", c.onFrame)
	}
}

// refresh asks for a frame, for new text, and for the address to follow.
func (c *clock) refresh() {
	c.stale = true
	c.repaint()
	c.address.follow()
}

// changed follows something that the user did.
func (c *clock) changed() {
	c.changes++
	c.urgent = true
	c.refresh()
}

// landed follows the end of a seek.
func (c *clock) landed() {
	c.urgent = c.urgent || !c.page.model.View.Playing
	c.refresh()
}

func (c *clock) tick(now float64) {
	p, m, elapsed := c.page, c.page.model, 0.0
	if c.lastFrame > 0 {
		elapsed = min(now-c.lastFrame, longestFrame)
	}
	c.requested, c.lastFrame = false, now
	p.screen.applyPreferences()
	c.advance(elapsed)
	if !m.Seeking() || elapsed == 0 {
		c.lastSettled = now
	}
	if m.Seeking() && now-c.lastSettled < seekPatience && p.screen.showsPool() {
		c.repaint()
		return
	}
	// Time can stand still while playing, as when a live engine is idle. What the last rendering left out then catches up.
	catchingUp := !c.stale && p.board.Partial()
	rendering := (c.stale || catchingUp) && (c.urgent || !m.View.Playing || !p.screen.uncovered || now-c.lastRender >= renderInterval)
	if rendering {
		if catchingUp || c.urgent || !m.View.Playing || now-c.lastFull >= fullInterval {
			c.lastFull = now
			p.board.Invalidate()
		}
		c.stale, c.urgent, c.lastRender = false, false, now
		p.ctx.Update()
	}
	// New text and a huge pool do not both fit in a frame, so while playing they take turns.
	c.skippedPool = rendering && m.View.Playing && !c.skippedPool
	p.screen.paint(c.skippedPool)
	m.FrameDrawn()
	filling := m.Settled() && m.Rested < paint.GrowSeconds && p.screen.showsSlots()
	if c.stale || (m.Current() != nil && (m.View.Playing || filling || m.Shooting())) {
		c.repaint()
	} else {
		c.lastFrame = 0
	}
}

func (c *clock) advance(elapsed float64) {
	p, m := c.page, c.page.model
	before := m.View
	m.Tick(elapsed)
	if m.Shooting() {
		p.board.Shoot()
		c.stale = true
	}
	p.settle()
	if m.View != before {
		c.refresh()
	}
}
