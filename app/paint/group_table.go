package paint

import (
	"strconv"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/state"
)

// groupRow draws a request's table in one cache group, in one line. An entry with no block is hatched, and a Mamba
// state is round.
type groupRow struct {
	*cards
	s       Surface
	request *state.Request
	group   int
	font    Font
	wording int // an index into blockLabels; past its end, none fits

	targets Targets
	behind  []Rect
}

// GroupTable draws a request's block table in one of several cache groups.
func GroupTable(s Surface, area Rect, f *Frame, r *state.Request, group int) Targets {
	row := groupRow{cards: &cards{Frame: f, fills: map[int32]fill{}}, s: s, request: r, group: group, font: Font{Size: 10}}
	row.noteTail(r, stepFills(f.State, r.Req)[r.Req])
	row.draw(area.inset(1), 38)
	return row.targets
}

// draw gives each entry a width if there is room. Otherwise each run of null entries is folded, so that the few blocks
// of a window stay large.
func (g *groupRow) draw(r Rect, width float64) {
	table, null := g.request.Tables[g.group], g.State.Pool.Null
	folded := 0.0
	if float64(len(table))*width > r.W+0.01 {
		runs := 0
		for i, b := range table {
			if b == null && (i == 0 || table[i-1] != null) {
				runs++
			}
		}
		folded = min(9*g.font.Size, 0.4*r.W/float64(max(runs, 1)))
		width = min(width, (r.W-folded*float64(runs))/float64(max(slide.CountTable(&g.State.Pool, table).Held, 1)))
	}
	g.chooseWording(width)
	for i := 0; i < len(table); i++ {
		if table[i] != null {
			g.drawBlock(r.cutLeft(width), i)
			continue
		}
		first := i
		for i+1 < len(table) && table[i+1] == null {
			i++
		}
		if folded > 0 {
			g.drawBehind(r.cutLeft(folded), i+1-first)
		} else {
			g.drawBehind(r.cutLeft(width*float64(i+1-first)), i+1-first)
		}
	}
}

func (g *groupRow) drawBehind(r Rect, entries int) {
	p, font := g.Palette, g.font
	r = r.pad(min(r.W/10, 1), 0)
	g.behind = append(g.behind, r)
	hatch(g.s, r, p.Panel.towards(p.Muted, 0.6), max(r.H/4, 7))
	g.s.Box(r, 0, 0, p.Line, 1)
	font.Colour, font.Align = p.Ink, Centre
	for _, text := range []string{slide.DescribeNulls(g.State.Header.Groups[g.group], entries), words.Count(entries)} {
		if width := g.s.Measure(text, font) + 6; width < r.W && font.Size < r.H {
			g.s.Fill(r.pad((r.W-width)/2, max(r.H/2-0.65*font.Size, 0)), p.Panel)
			g.s.Text(r.centre().X, r.centre().Y, text, font)
			return
		}
	}
}

func (g *groupRow) drawBlock(r Rect, entry int) {
	p, pool, group := g.Palette, &g.State.Pool, g.State.Header.Groups[g.group]
	b := g.request.Tables[g.group][entry]
	g.targets = append(g.targets, Target{Rect: r, Block: int(b)})
	colour, font := g.colour(b), g.font
	if entry < g.request.Cached/group.BlockSize {
		colour = p.Shared
	}
	if r.W > 4 {
		r = r.pad(min(r.W/10, 1), 0)
	}
	if slide.IsMamba(group) {
		g.s.Box(r, min(r.W, r.H)/2, colour, 0, 0)
	} else {
		g.s.Fill(r, colour)
	}
	labels := g.labels(b)
	if font.Colour, font.Align = colour.readable(), Centre; g.wording < len(labels) && r.H > font.Size {
		g.s.Text(r.centre().X, r.centre().Y, labels[g.wording], font)
	} else if side := min(r.W/2, 5); pool.Refs[b] > 1 {
		g.s.Fill(r.pad((r.W-side)/2, max(r.H-5, 0)/2), font.Colour)
	}
	if int(b) == g.View.Block {
		g.s.Box(r.inset(-1), 1, 0, p.Ink, 2)
	}
}

// blockLabels are the wordings of a block's number and signs, from the longest to the shortest.
type blockLabels [3]string

func (g *groupRow) labels(b int32) blockLabels {
	pool, noun, brief := &g.State.Pool, "block ", strconv.Itoa(int(b))
	if slide.IsMamba(g.State.Header.Groups[g.group]) {
		noun = "state in block "
	}
	if pool.Refs[b] > 1 {
		brief += " ×" + strconv.Itoa(int(pool.Refs[b]))
	}
	full := brief
	if pool.IDs[b] != 0 {
		full += " #"
	}
	return blockLabels{noun + full, full, brief}
}

// chooseWording finds the longest of the labels that fits every block, so that a missing sign means something.
func (g *groupRow) chooseWording(width float64) {
	for _, b := range g.request.Tables[g.group] {
		if g.wording == len(blockLabels{}) {
			return
		}
		for labels := g.labels(b); b != g.State.Pool.Null && g.wording < len(labels) && g.s.Measure(labels[g.wording], g.font) > width-5; {
			g.wording++
		}
	}
}
