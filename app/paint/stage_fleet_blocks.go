package paint

import "slices"

// drawBlocks draws a small pool of the picture "fleet" block by block. Each cached one names the request that filled it.
func (p fleetPage) drawBlocks(area Rect, engine int, prefix []int32, typeSize float64) {
	f := p.fleet.Replicas[engine].Frame
	pool := &f.State.Pool
	area.cutBottom(1.25 * typeSize) // for the words on the prefix
	columns, size := 1, 0.0
	for n := 1; n <= pool.Capacity(); n++ { // those that leave a name the largest type
		const nameShape = 1.9
		if fits := min(area.W/float64(n)/nameShape, area.H/float64(ceilDiv(pool.Capacity(), n))); fits > size {
			columns, size = n, fits
		}
	}
	place := 0
	for b := range int32(len(pool.Refs)) {
		if b == pool.Null {
			continue
		}
		cell, colour := area.cell(place, columns, ceilDiv(pool.Capacity(), columns), max(size/14, 1)), f.blockColour(b)
		place++
		if owners := Owners(f.State, b); len(owners) == 1 && owners[0].Generated == 0 {
			colour = f.Palette.Prefill
		}
		inPrefix := slices.Contains(prefix, b)
		if inPrefix && pool.Refs[b] == 0 {
			colour = f.Palette.Ink
		}
		outline := Colour(0)
		if inPrefix {
			outline = f.Palette.Ink
		}
		p.s.Box(cell, size/10, colour, outline, max(size/12, 1.5))
		font := Font{Size: max(0.55*size, leastType), Colour: colour.readable(), Align: Centre, Bold: inPrefix}
		if name := p.fleet.Authors[engine][pool.IDs[b]]; name != "" && font.Size <= cell.H && p.s.Measure(name, font) <= cell.W {
			p.s.Text(cell.centre().X, cell.centre().Y, name, font)
		}
	}
}
