package paint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/internal/owners"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/event"
)

// drawPoolPicture draws the queue, the whole pool and the counts so far. Their places follow from the area and the
// view alone, so they are the same busy and idle.
func drawPoolPicture(c *staging, area Rect) {
	t := c.typesetter(area)
	if len(c.State.Pool.Refs) == 0 {
		t.drawNotice(area)
		return
	}
	line, gap := 1.4*t.strong(22).Size, 8*t.zoom
	if c.shows(slide.Counts) {
		height := 1.5 * t.strong(26).Size
		if t.compact {
			height = 1.2 * (t.strong(26).Size + t.plain(18).Size)
		}
		t.drawCounts(area.cutBottom(height))
		area.cutBottom(gap)
	}
	clockWidth := t.drawClock(Rect{area.X, area.Y, area.W, min(line, area.H)}, t.Time, t.Reel.Index.End)
	switch {
	case !c.shows(slide.Queue):
	case t.compact:
		t.drawQueueAbove(area.cutTop(line+0.13*area.H), clockWidth)
		area.cutTop(gap)
		clockWidth = 0
	default:
		t.drawQueueBeside(area.cutLeft(0.175 * area.W))
	}
	head := area.cutTop(line)
	head.cutRight(clockWidth)
	size := words.Plural(len(c.State.Pool.Refs), "block")
	if c.State.Pool.Null >= 0 && !c.narrow { // or the parts would not add up
		size += ", one of them never used"
	}
	if c.State.InGap {
		size += ", out of date: events were lost"
	}
	title := t.write(head, phrase{"GPU memory", t.strong(22)}, phrase{size, t.plain(19)})
	c.name(slide.Memory, Rect{area.X, title.Y, area.W, area.bottom() - title.Y})
	t.drawMemory(area)
}

// drawClock writes the time at the right of r, and returns the width that is kept for any up to end.
func (t typesetter) drawClock(r Rect, now, end float64) float64 {
	if !t.shows(slide.Clock) {
		return 0
	}
	font, widest := t.strong(22), "00:00.0"
	if end >= 3600 {
		widest = "00:00:00.0"
	}
	r = r.cutRight(t.s.Measure(widest, font))
	t.s.Text(r.X, r.centre().Y, words.Clock(now, 1), font) // from the left, so that only its last digits move
	t.name(slide.Clock, r)
	return r.W + font.Size
}

// drawCounts gives each figure a place of its own, so that none moves as another grows.
func (t typesetter) drawCounts(r Rect) {
	totals := &t.State.Totals
	noun := func(n int, one string) string { return strings.TrimPrefix(words.Plural(n, one), words.Count(n)+" ") }
	blocks, preemptions := noun(totals.Evictions, "block"), noun(totals.Preemptions, "preemption")
	counts := []struct{ part, value, label, short string }{
		{slide.Running, words.Count(len(t.State.Running)), "running now", "running"},
		{slide.Hits, words.Percent(float64(totals.CachedPromptTokens), float64(totals.PromptTokens)), "hit rate so far", "hit rate so far"},
		{slide.Evictions, slide.EvictedSoFar(t.State), blocks + " evicted so far", "evicted"},
		{slide.Preemptions, words.Count(totals.Preemptions), preemptions + " so far", preemptions},
	}
	shares := []float64{0.175, 0.255, 0.32, 0.25}
	if t.compact {
		shares = []float64{0.19, 0.3, 0.26, 0.25}
	}
	t.name(slide.Counts, r)
	width := r.W
	for i, count := range counts {
		place, value := r.cutLeft(shares[i]*width), phrase{count.value, t.strong(26)}
		if !t.shows(count.part) {
			continue
		}
		var used Rect
		if t.compact {
			used = t.write(place.cutTop(1.2*value.font.Size), t.shrunk(value, 0.92*place.W))
			used.W, used.H = max(used.W, t.write(place, phrase{count.short, t.plain(18)}).W), r.H
		} else {
			used = t.write(place, value, phrase{count.label, t.plain(18)})
		}
		t.name(count.part, used)
		if count.part == slide.Evictions {
			t.name(slide.Evicted, used)
		}
	}
}

// region is the blocks in one state.
type region struct {
	part         string
	blocks       int
	label, short string
	colours      []uint32
	place        Rect // empty if they are not together, or not in sight
}

// drawMemory draws the pool, under the names and counts of its regions.
func (t typesetter) drawMemory(area Rect) {
	height := 1.5 * t.plain(19).Size
	if t.compact {
		height = 2.7 * t.plain(19).Size
	}
	labels := area.cutTop(height)
	frame, v := *t.Frame, *t.View
	if v.Order == "auto" {
		v.Order = "owner"
	}
	frame.View = &v
	pool := cmp.Or(t.cast.Pool, new(Pool))
	pool.owners.onSlide, pool.blocks.plain = true, true
	pool.Draw(legibleOnly{t.s}, area, &frame)

	regions := t.regionsOf(pool)
	if t.compact {
		t.drawRegionGrid(labels, regions)
	} else {
		t.drawRegionRow(labels, regions)
	}
	if pool.ByOwner() {
		t.nameTiles(&pool.owners.layout, area)
	}
	for _, key := range pool.Legend() {
		if key.Group != legend.Counted && key.Sign != legend.Seam && key.Label != "selected" && t.hasHappened(key, pool) {
			t.explain(key)
		}
	}
}

// hasHappened reports whether what a legend's entry stands for can have been seen by now. It goes by totals where it
// can, so that entries do not come and go while playing.
func (t typesetter) hasHappened(key legend.Key, pool *Pool) bool {
	h, totals := t.State.Header, &t.State.Totals
	switch key.Label {
	case "evicted":
		return totals.Evictions > 0 || h.Source == event.Imported
	case "preempted", "recompute":
		return totals.Preemptions > 0
	case "not running", "held by no request": // usual only while blocks are transferred
		return h.Settings.KVConnector != "" || !pool.ByOwner() || slices.ContainsFunc(pool.owners.layout.Held, func(tile owners.Tile) bool {
			return tile.Kind == owners.Unowned || (tile.Kind == owners.Held && tile.Request != nil && !tile.Request.Running)
		})
	}
	return true
}

func (t typesetter) regionsOf(pool *Pool) []region {
	counts := &t.State.Pool
	colours := func(label string) []uint32 {
		if i := slices.IndexFunc(pool.Legend(), func(key legend.Key) bool { return key.Label == label }); i >= 0 {
			return pool.Legend()[i].Colours
		}
		return nil
	}
	regions := []region{
		{part: slide.Shared, blocks: counts.Shared, label: "shared", short: "shared", colours: colours("shared")},
		{part: slide.Held, blocks: counts.Used, label: "held by running requests", short: "held", colours: colours("in use")},
		{part: slide.Cached, blocks: counts.Cached, label: "cached", short: "cached", colours: colours("cached, idle")},
		{part: slide.Empty, blocks: counts.Empty, label: "empty", short: "empty", colours: colours("empty")},
	}
	if !pool.ByOwner() {
		return regions
	}
	l := &pool.owners.layout
	if l.Enlarged {
		regions[1].label, regions[1].short = "held by requests (enlarged)", "held (enlarged)"
	}
	if knowsEvictionOrder(t.Frame) {
		regions[2].label = "cached, oldest at right"
	}
	for i, place := range []owners.Rect{l.Shared.Rect, l.HeldArea, l.Cached.Rect, l.Empty.Rect} {
		if regions[i].blocks > 0 {
			regions[i].place = Rect(place).within(pool.owners.lens.area)
		}
	}
	return regions
}

func (t typesetter) regionPhrases(r *region, label string) []phrase {
	return []phrase{{words.Count(r.blocks), t.strong(19)}, {label, t.plain(19)}}
}

// drawRegionRow puts each name over its region, or as near as the others let it.
func (t typesetter) drawRegionRow(row Rect, regions []region) {
	size := t.plain(19).Size
	widths := make([]float64, len(regions))
	measure := func() (total float64) {
		for i := range regions {
			widths[i] = t.widthOf(t.regionPhrases(&regions[i], regions[i].label)...) + 2*size // with its sample and a space
			total += widths[i]
		}
		return total - size
	}
	measure()
	if cached := regions[2].place; cached.W > 0 && row.X+widths[0]+widths[1] > cached.X { // it would push that name off its region
		regions[1].label = regions[1].short
	}
	for _, i := range []int{1, 2} {
		if measure() > row.W {
			regions[i].label = regions[i].short
		}
	}
	rest, x := measure(), row.X
	for i := range regions {
		r, wanted := &regions[i], x
		if r.place.W > 0 {
			wanted = r.place.X
		} else if r.part == slide.Empty && regions[1].place.W+regions[2].place.W > 0 {
			wanted = row.right()
		}
		x = max(min(wanted, row.right()-rest), x)
		t.drawRegionLabel(Rect{x, row.Y, max(row.right()-x, 0), row.H}, r, r.label)
		x, rest = x+widths[i], rest-widths[i]
	}
}

func (t typesetter) drawRegionGrid(area Rect, regions []region) {
	for i := range regions {
		t.drawRegionLabel(area.cell(i, 2, 2, 0), &regions[i], regions[i].short)
	}
}

func (t typesetter) drawRegionLabel(place Rect, r *region, label string) {
	size, left := t.plain(19).Size, place.X
	sample := place.cutLeft(size)
	if len(r.colours) > 0 {
		drawSample(t.s, Rect{sample.X, sample.centre().Y - 0.35*size, 0.7 * size, 0.7 * size}, t.Palette, legend.Key{Colours: r.colours})
	}
	used := t.write(place, t.regionPhrases(r, label)...)
	t.name(r.part, Rect{left, used.Y, used.right() - left, used.H}.inset(min(0.15*size, used.H/4)))
	if r.place.W > 0 && r.place.H > 0 {
		t.name(r.part, r.place)
	}
}

// nameTiles names the requests' tiles, and the end of the cache at which blocks are evicted.
func (t typesetter) nameTiles(l *owners.Layout, area Rect) {
	name := func(part string, place owners.Rect) {
		if r := Rect(place).within(area); r.W > 0 && r.H > 0 {
			t.name(part, r)
		}
	}
	for i := range l.Held {
		if tile := &l.Held[i]; tile.Request != nil {
			name(slide.Request(tile.Req), tile.Rect)
		}
	}
	if l.Cached.Blocks+l.Evicted.Blocks > 0 && knowsEvictionOrder(t.Frame) {
		end := l.Evicted.X + l.Evicted.W
		from := max(min(l.Evicted.X, end-0.02*area.W), l.Cached.X)
		name(slide.Evicted, owners.Rect{X: from, Y: l.Cached.Y, W: end - from, H: l.Cached.H})
	}
}
