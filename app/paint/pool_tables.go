package paint

import (
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/state"
)

const tableStrip = 64

// drawTables shows the block tables of the selection, as far as they point at blocks in sight, with lines to those.
func (p *blockPicture) drawTables(s Surface, f *Frame) {
	pal, strip := f.Palette, p.strip
	requests := Owners(f.State, int32(f.View.Block))
	if r := f.State.Request(f.View.Req); r != nil && len(requests) == 0 {
		requests = []*state.Request{r}
	}
	if len(requests) == 0 && p.grid.n <= StageBlocks {
		requests = f.State.Running
	}
	if len(requests) == 0 {
		if p.grid.fitCell >= cardsFrom {
			s.Text(strip.centre().X, strip.centre().Y, "Select a request or a block to see its block tables.", Font{Size: 12, Colour: pal.Muted, Align: Centre})
		}
		return
	}
	requests = requests[:min(len(requests), max(int(strip.W/200), 1))]
	s.Fill(strip, pal.Panel)
	inSight := map[int32]Rect{}
	p.grid.eachVisible(func(place int) {
		if r := p.cardRect(place); r.bottom() <= strip.Y+1 && p.grid.area.Has(r.centre()) {
			inSight[p.blockAt(place)] = r
		}
	})
	delete(inSight, f.State.Pool.Null)
	width := strip.W / float64(len(requests))
	for i, r := range requests {
		x, y := strip.X+float64(i)*width+2, strip.bottom()-40
		font := Font{Size: 11, Colour: pal.Muted}
		s.Text(x, y+32, fit(s, "block table of "+Name(r), font, width-12), font)
		p.targets = append(p.targets, Target{Rect: Rect{x, y, width, 40}, Req: r.Req, Block: view.None, Label: Name(r)})
		font.Colour, font.Align = pal.Ink, Centre
		for _, b := range slices.Concat(r.Tables...) {
			card, ok := inSight[b]
			if !ok {
				continue
			}
			label := strconv.Itoa(int(b))
			entry := Rect{x, y, max(s.Measure(label, font)+10, 24), 21}
			if x = entry.right() + 3; x > strip.X+float64(i+1)*width-6 {
				break
			}
			colour, faint := f.blockColour(b), 0.45
			if f.View.Colour != "state" {
				colour = p.colours[b]
			}
			if r.Req == f.View.Req || int(b) == f.View.Block {
				faint = 1
			}
			end := link(s, Point{entry.centre().X, y}, Point{card.centre().X, card.bottom()}, 1, colour.alpha(faint), 1.5)
			s.Box(Rect{end.X - 3, end.Y - 3, 6, 6}, 3, colour, 0, 0)
			s.Box(entry, 4, pal.Panel, colour, 1.5)
			s.Text(entry.centre().X, entry.centre().Y, label, font)
			p.targets = append(p.targets, Target{Rect: entry, Req: r.Req, Block: int(b)})
		}
	}
}
