package paint

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
)

func init() { stagePictures[slide.Blocks] = drawBlocksPicture }

// drawBlocksPicture draws a few requests, their block tables and the blocks.
func drawBlocksPicture(c *staging, area Rect) {
	s, f, u, st, cast := c.s, c.Frame, c.unit, c.stage, c.cast
	whole := len(f.State.Pool.Refs) <= StageBlocks
	actors := c.chooseActors(cast, whole)
	c.explainBlocks(whole)
	if status := area.cutTop(34 * u); c.shows(slide.Budget) {
		c.drawStatus(status, actors)
		c.name(slide.Budget, status)
	}
	area.cutTop(8 * u)
	empty := !slices.ContainsFunc(actors, func(a *actor) bool { return a != nil })
	if !whole && empty {
		st.drawMap(c, area)
		return
	} else if !whole {
		st.drawMap(c, c.cutSide(&area))
	}
	seats := c.seat(&area, actors)
	for i, a := range actors {
		if a != nil {
			a.layOut(c, seats[i], i%2 == 0, whole)
		}
	}
	blocks := make([]int32, 0, StageBlocks)
	if whole {
		for b := range int32(len(f.State.Pool.Refs)) {
			blocks = append(blocks, b)
		}
	} else {
		blocks = pointedAt(actors)
	}
	c.placeBlocks(area, blocks)
	for _, a := range actors {
		a.drawLinks(c)
	}
	for _, b := range blocks {
		c.draw(s, c.places[b], b, 0)
		if c.targets = append(c.targets, Target{Rect: c.places[b], Block: int(b)}); int(b) == f.View.Block {
			s.Box(c.places[b].inset(-4*u), 12*u, 0, f.Palette.Ink, 2*u)
		}
	}
	for _, a := range actors {
		a.draw(c)
	}
	if font := c.font(19, f.Palette.Muted); empty {
		font.Align = Centre
		s.Text(seats[0].centre().X, seats[0].centre().Y, "No request is here.", font)
	}
}

func (c *staging) explainBlocks(whole bool) {
	plain, v := *c.Frame, view.Default()
	plain.View = &v
	keys := newScheme(&plain, picture{cell: cardsFrom}).keys
	if !whole { // the map
		keys = append(keys, newScheme(&plain, picture{}).keys...)
	}
	for _, key := range keys {
		if len(key.Colours) > 0 {
			c.explain(key)
		}
	}
}

func (c *staging) drawStatus(r Rect, actors []*actor) {
	p, u, step := c.Palette, c.unit, CurrentStep(c.State)
	font, y := c.font(19, p.Muted), r.centre().Y
	text := "idle"
	if step != nil {
		text = "step " + words.Count(step.Step)
	}
	c.s.Text(r.X, y, text, font)
	bar := Rect{r.X + max(95*u, c.s.Measure(text, font)+16*u), r.Y + 3*u, min(r.W*0.3, 380*u), r.H - 6*u}
	c.targets = append(c.targets, Budget(c.s, bar, c.Frame)...)
	text = words.Plural(StepTokens(step), "token")
	if budget := c.State.Header.Settings.MaxNumBatchedTokens; budget > 0 {
		text = words.Count(StepTokens(step)) + " of " + words.Plural(budget, "token")
	}
	if !c.narrow {
		text += " in this step"
	}
	c.s.Text(bar.right()+12*u, y, text, font)
	room := r.right() - bar.right() - 30*u - c.s.Measure(text, font)
	var unseen []string
	for _, r := range c.State.Waiting[:min(len(c.State.Waiting), 8)] {
		if !slices.ContainsFunc(actors, func(a *actor) bool { return a != nil && a.req == r.Req }) {
			unseen = append(unseen, Name(r))
		}
	}
	text = words.Count(c.State.Pool.Empty+c.State.Pool.Cached) + " of " + words.Plural(c.State.Pool.Capacity(), "block") + " free"
	if len(c.State.Pool.Refs) > StageBlocks {
		text = words.Count(len(c.State.Running)) + " running, " + words.Count(len(c.State.Waiting)) + " waiting"
	} else if len(unseen) > 0 {
		text = "also waiting: " + strings.Join(unseen, ", ")
	}
	if font.Align = Right; !c.narrow || c.s.Measure(text, font) <= room {
		c.s.Text(r.right(), y, fit(c.s, text, font, room), font)
	}
}

// seat takes from area the places of the actors: even ones above the pool, and odd ones below.
func (c *staging) seat(area *Rect, actors []*actor) []Rect {
	u, n := c.unit, len(actors)
	height := min(area.H*0.225, 125*u)
	if c.narrow && n > 2 {
		height = min(area.H*0.15, 110*u)
		outer := []Rect{area.cutTop(height), area.cutBottom(height)}
		area.cutTop(4 * u)
		area.cutBottom(4 * u)
		return append([]Rect{area.cutTop(height), area.cutBottom(height)}, outer...)
	}
	top, bottom := area.cutTop(height), area.cutBottom(height)
	if n <= 2 {
		return []Rect{top, bottom}
	}
	seats := []Rect{top, bottom, top, bottom}
	for i, right := range actors[2:] { // two on one side share it by their lengths
		if left, whole := actors[i], seats[i]; left != nil && right != nil {
			share := clamp(float64(left.room(c))/float64(left.room(c)+right.room(c)), 0.33, 0.67)
			seats[i].W = whole.W*share - 12*u
			seats[i+2].X, seats[i+2].W = seats[i].right()+24*u, whole.W*(1-share)-12*u
		}
	}
	return seats
}

// placeBlocks lays the blocks like bricks, so that a line to a far row passes between two blocks of the near one.
func (c *staging) placeBlocks(area Rect, blocks []int32) {
	u, n := c.unit, max(len(blocks), 1)
	rows, narrowest := 1, 72*u
	if c.narrow && n <= 16 {
		narrowest = 95 * u
	}
	for rows < n && area.W/float64(ceilDiv(n, rows)) < narrowest {
		rows++
	}
	cols, gap := ceilDiv(n, rows), 12*u
	across := float64(cols)
	if rows > 2 || (rows == 2 && cols*rows == n) {
		across += 0.5
	}
	w := min((area.W+gap)/across, 150*u)
	links := min(92*u, area.H*0.45) // the height that is left for the lines to the blocks
	h := min((area.H-links+gap)/float64(rows), w*1.05, area.H*0.52)
	gap = min(gap, h/3, w/3)
	left := area.centre().X - (w*across-gap)/2
	c.poolTop = area.centre().Y - (h*float64(rows)-gap)/2
	c.poolEnd = c.poolTop + h*float64(rows) - gap
	c.places = make(map[int32]Rect, n)
	for i, b := range blocks {
		row := i / cols
		x := left + w*float64(i%cols)
		if row%2 == 1 {
			x += w / 2
		}
		c.places[b] = Rect{x, c.poolTop + h*float64(row), w - gap, h - gap}
	}
}

// pointedAt returns the blocks of the actors' boxes from left to right, so that few lines cross.
func pointedAt(actors []*actor) (blocks []int32) {
	var boxes []box
	for _, a := range actors {
		if a != nil {
			boxes = append(boxes, a.boxes...)
		}
	}
	slices.SortStableFunc(boxes, func(a, b box) int { return cmp.Compare(a.X, b.X) })
	for _, b := range boxes {
		if b.block != view.None && !slices.Contains(blocks, b.block) {
			blocks = append(blocks, b.block)
		}
	}
	return blocks
}

// cutSide removes from area a side for the map, and returns it.
func (c *staging) cutSide(area *Rect) Rect {
	if c.narrow {
		return area.cutBottom(area.H * 0.28)
	}
	r := Rect{area.right() - area.W*0.27, area.Y + 6*c.unit, area.W * 0.27, area.H - 6*c.unit}
	area.W -= r.W + 24*c.unit
	return r
}

// drawMap draws the whole pool.
func (st *Stage) drawMap(c *staging, r Rect) {
	u := c.unit
	font := c.font(15, c.Palette.Muted)
	font.Align = Centre
	label := r.cutBottom(22 * u).centre()
	c.s.Text(label.X, label.Y, fit(c.s, "all "+words.Plural(len(c.State.Pool.Refs), "block"), font, r.W), font)
	frame, v := *c.Frame, view.Default()
	v.Order, v.Req, v.Block, v.Speed, frame.View = "id", c.View.Req, c.View.Block, c.View.Speed, &v
	st.miniature.blocks.plain = true
	st.miniature.Draw(c.s, r, &frame)
}

func blockLabel(b int32) string { return "block " + strconv.Itoa(int(b)) }
