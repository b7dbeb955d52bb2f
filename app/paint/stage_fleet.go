package paint

import (
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// FleetCast is what the picture "fleet" shows.
type FleetCast struct {
	*FleetFrame
	Picture *Fleet // draws the cards, and then answers for what is where
	Ranks   []int  // of the frame's Replicas
	// Authors is set if every pool is small. For each of the Replicas, it names the request that first filled each identity.
	Authors []map[int64]string

	Request *analysis.RunDetail  // nil if none is selected
	Summary *analysis.RunSummary // nil until it is known
	Scope   string               // of the Summary, such as "of the run"
}

// drawFleetPicture draws a card for each replica, and beside them the selected request and the run's prompt tokens.
func drawFleetPicture(c *staging, area Rect) {
	t, fleet := c.typesetter(area), c.cast.Fleet
	if fleet == nil {
		t.drawNotice(area)
		return
	}
	page := fleetPage{timePage{typesetter: t, wraps: true}, fleet}
	if !t.shows(slide.Classes) && (!t.shows(slide.Answer) || c.View.Req == 0) {
		page.drawCards(area)
		return
	}
	if t.compact {
		page.fit(area.W, 0.48*area.H)
		side := area.cutBottom(min(page.height(area.W), 0.48*area.H))
		area.cutBottom(6)
		page.drawSide(side)
	} else {
		side := area.cutRight(0.3 * area.W)
		area.cutRight(24 * t.zoom)
		page.zoom *= 1.1
		page.fit(side.W, side.H)
		page.drawSide(side)
	}
	page.typesetter = t
	page.drawCards(area)
}

// fleetPage is the picture at one size of type.
type fleetPage struct {
	timePage
	fleet *FleetCast
}

func (p fleetPage) drawCards(area Rect) {
	const mostWithTTFT = 8
	fleet, n := p.fleet, len(p.fleet.Replicas)
	head := area.cutTop(1.4 * p.strong(22).Size)
	head.cutRight(p.drawClock(head, fleet.Time, fleet.TTFTs.To))
	p.write(head, phrase{words.Plural(n, "replica"), p.strong(22)}, phrase{"each with its own KV cache", p.plain(19)})
	area.cutTop(3 * p.zoom)

	frame := *fleet.FleetFrame
	frame.TypeSize, frame.LeastType = max(22*p.zoom, leastType+1), leastType
	frame.NoTTFT = n > mostWithTTFT || p.compact || !p.shows(slide.TTFT)
	if fleet.Authors != nil {
		frame.DrawPool = p.drawBlocks
	}
	fleet.Picture.Draw(p.s, area, &frame)
	for i := range n {
		card := fleet.Picture.Card(i)
		p.name(slide.Replica(fleet.Ranks[i]), card)
		if frame.Replicas[i].Sent {
			p.name(slide.Sent, card)
		}
		if frame.Replicas[i].Holder {
			p.name(slide.Holder, card)
		}
	}
	name := ""
	if frame.Prefix != nil {
		name = frame.Prefix.Name
	}
	for _, key := range FleetLegend(p.Palette, name) {
		p.explain(key)
	}
}

// fit picks the largest type in which the words beside the cards have room.
func (p *fleetPage) fit(width, height float64) {
	for p.height(width) > height && p.strong(24).Size > leastType+1 {
		p.zoom *= 0.93
	}
	p.wraps = p.height(width) <= height
}

func (p fleetPage) height(width float64) float64 {
	s, parts := p.s, len(p.stage.parts)
	p.s = blank{s}
	end := p.writeSide(Rect{W: width})
	p.s, p.stage.parts = s, p.stage.parts[:parts]
	return end
}

func (p fleetPage) drawSide(area Rect) { p.s.Clip(area.inset(-1), func() { p.writeSide(area) }) }

// writeSide fills area from its top, and returns the y at which it has ended, which may be below it.
func (p fleetPage) writeSide(area Rect) float64 {
	area.H = 1e6
	if d := p.fleet.Request; d != nil && p.shows(slide.Answer) {
		top := area.Y
		name := fitName(p.s, d.Name, p.strong(22), area.W/2)
		engine := fitName(p.s, d.Engine, p.plain(19), area.W-p.s.Measure(name, p.strong(22))-p.s.Measure("sent to ", p.plain(19))-p.plain(19).Size/2)
		p.write(area.cutTop(1.4*p.strong(22).Size), phrase{name, p.strong(22)}, phrase{"sent to " + engine, p.plain(19)})
		p.paragraph(&area, slide.PromptTitle(&d.Detail)+".", p.plain(19))
		area.cutTop(5 * p.zoom)
		font := p.plain(19)
		if d.Elsewhere.Holder != nil {
			font = p.strong(24)
		}
		p.paragraph(&area, d.Elsewhere.Text, font)
		p.name(slide.Answer, Rect{area.X, top, area.W, area.Y - top})
		area.cutTop(22 * p.zoom)
	}
	if sum := p.fleet.Summary; sum != nil && p.shows(slide.Classes) {
		all := breakdown{part: slide.Classes, title: "All prompt tokens " + p.fleet.Scope, note: slide.ElsewhereDoubt(sum)}
		classes := sum.PromptClasses
		if sum.HitRate == 0 && (len(classes) == 0 || classes[0].Class != analysis.ClassHit) { // that nothing hit is worth a line
			classes = append([]analysis.ClassShare{{Class: analysis.ClassHit}}, classes...)
		}
		for _, class := range classes {
			number := class.Share.Format(analysis.UnitShare)
			all.shares = append(all.shares, share{slide.PromptClass(string(class.Class)), string(class.Class), float64(class.Tokens), number, slide.RunClassLabel(&class)})
		}
		area.cutTop(p.drawBreakdown(area, &all) - area.Y)
	}
	return area.Y
}
