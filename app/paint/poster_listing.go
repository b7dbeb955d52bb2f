package paint

import (
	"cmp"
	"slices"

	"github.com/kvreel/kvreel/app/internal/listing"
	"github.com/kvreel/kvreel/app/internal/order"
	"github.com/kvreel/kvreel/app/words"
)

// This file paints the panels that are text.

// Sizes in CSS pixels.
const (
	listingType = 13
	listingRow  = 19
	listingGap  = 8 // between cells, and above a line that is apart
)

// drawSections gives each section the height that it needs, or else an equal part of what the shorter ones leave. The
// first, which has a panel's answer, is served first if it needs no more than half.
func drawSections(s Surface, r Rect, p *Palette, sections []listing.Section) {
	heights, byHeight := make([]float64, len(sections)), make([]int, len(sections))
	for i, section := range sections {
		byHeight[i], heights[i] = i, float64(min(section.More, 1))*listingRow
		for _, line := range section.Lines {
			heights[i] += drawLine(measuring{s}, r, p, line)
		}
	}
	order.Sort(byHeight, func(a, b int) int { return cmp.Compare(heights[a], heights[b]) })
	left := r.H
	if len(sections) > 0 && heights[0] <= r.H/2 {
		byHeight, left = slices.DeleteFunc(byHeight, func(i int) bool { return i == 0 }), left-heights[0]
	}
	for n, i := range byHeight {
		heights[i] = min(heights[i], left/float64(len(byHeight)-n))
		left -= heights[i]
	}
	for i, section := range sections {
		drawSection(s, r.cutTop(heights[i]), p, section)
	}
}

func drawSection(s Surface, r Rect, p *Palette, section listing.Section) {
	for i, line := range section.Lines {
		after := len(section.Lines) - 1 - i + section.More
		if drawLine(measuring{s}, r, p, line)+float64(min(after, 1))*listingRow > r.H+0.01 {
			section.More = after + 1
			break
		}
		r.cutTop(drawLine(s, r, p, line))
	}
	if section.More > 0 && r.H >= listingType {
		s.Text(r.X, r.Y+listingRow/2, "and "+words.Count(section.More)+" more", Font{Size: listingType - 1, Colour: p.Muted})
	}
}

// drawLine paints a line at the top of r, and returns its height.
func drawLine(s Surface, r Rect, p *Palette, line listing.Line) (height float64) {
	spare, flexible := r.W-listingGap*float64(len(line.Cells)-1), 0.0
	for _, cell := range line.Cells {
		spare -= cell.Width
		if cell.Width == 0 {
			flexible++
		}
	}
	if line.Apart {
		height = listingGap
	}
	if line.Selected {
		s.Box(Rect{r.X - 4, r.Y + height, r.W + 8, listingRow}, 4, p.Panel.towards(p.Line, 0.5), 0, 0)
	}
	rows, x := 1, r.X
	for _, cell := range line.Cells {
		box := Rect{x, r.Y + height, cmp.Or(cell.Width, max(spare, 0)/max(flexible, 1)), listingRow}
		rows, x = max(rows, drawCell(s, box, p, cell, line.Wraps)), box.right()+listingGap
	}
	return height + float64(rows)*listingRow
}

// drawCell returns how many rows as high as r it took.
func drawCell(s Surface, r Rect, p *Palette, cell listing.Cell, wraps bool) (rows int) {
	const thickness = 10
	strip := Rect{r.X, r.centre().Y - thickness/2, r.W, thickness}
	switch {
	case cell.Key != "":
		s.Box(strip, 2, p.Of(cell.Key), p.Line, 0.5)
	case cell.Bar != nil:
		s.Fill(strip, p.Empty)
		x := strip.X
		for _, share := range cell.Bar.Shares {
			width := clamp(strip.W*share.Size/max(cell.Bar.Total, 1e-12), 0, strip.right()-x)
			s.Fill(Rect{x, strip.Y, width, strip.H}, p.Of(share.Class))
			x += width
		}
	}
	font, x := Font{Size: listingType, Colour: p.Ink, Bold: cell.Style == listing.Strong}, r.X
	if cell.Style == listing.Muted {
		font.Colour = p.Muted
	}
	if cell.Right {
		font.Align, x = Right, r.right()
	}
	texts := []string{fit(s, cell.Text, font, r.W)}
	if wraps {
		texts = wrapWhole(s, cell.Text, font, r.W)
	}
	for i, text := range texts {
		if text != "" {
			s.Text(x, r.centre().Y+float64(i)*r.H, text, font)
		}
	}
	return len(texts)
}
