package paint

// placeInColumns stacks the blocks. A second column is half a block lower, so that a line to the far one passes between
// two blocks of the near one.
func (m *memory) placeInColumns(blocks []int32) {
	const mostInOne = 13
	g, u, cols := m.grid, m.unit, 1
	if len(blocks) > mostInOne {
		cols = 2
	}
	rows := max(ceilDiv(len(blocks), cols), 1)
	height := min(g.H/(float64(rows)+0.5*float64(cols-1)), 64*u)
	width := max(g.W-10*u*float64(cols-1), 0) / float64(cols)
	for i, b := range blocks {
		col := float64(i / rows)
		m.places[b] = Rect{g.X + col*(g.W-width), g.Y + height*(float64(i%rows)+col/2), width, height}.pad(0, height*0.04*float64(cols+1)*0.8)
	}
}

// placeInRows takes the number of columns that gives the largest slots, among those that leave room for a block's label.
func (m *memory) placeInRows(blocks []int32) {
	g, em, cols, best := m.grid, m.font(15, 0).Size, 8, 0.0
	for n := 2; n <= 11; n++ {
		cell := Rect{W: g.W / float64(n), H: g.H / float64(max(ceilDiv(len(blocks), n), 1))}
		_, holders, slots := m.partBlock(cell.inset(1))
		_, side := slotGrid(slots, m.blockSize())
		if holders.W > 2*em && side > 6 {
			side *= 2.2
		}
		if side > best && cell.H >= 1.15*em {
			cols, best = n, side
		}
	}
	if best == 0 {
		cols = 11
	}
	w, h := g.W/float64(cols), g.H/float64(max(ceilDiv(len(blocks), cols), 1))
	for i, b := range blocks {
		m.places[b] = Rect{g.X + w*float64(i%cols), g.Y + h*float64(i/cols), w, h}.inset(1)
	}
}

// partBlock returns the places of a block's number, holders and slots: the first two above the slots, or on each side.
func (m *memory) partBlock(r Rect) (number, holders, slots Rect) {
	em := m.font(15, 0).Size
	slots = r.inset(clamp(0.1*r.H, 1.5, 5*m.unit))
	if m.narrow && r.H >= 2.2*em {
		slots = r.inset(2.5)
		holders = slots.cutTop(1.1 * em)
		return holders.cutLeft(1.3 * em), holders, slots
	}
	switch number = slots.cutLeft(1.35 * em); {
	case r.W > 15*em:
		holders = slots.cutRight(3.9 * em)
	case r.W > 9*em:
		holders = slots.cutRight(2.9 * em)
	case r.W > 6.5*em:
		holders = slots.cutRight(2.3 * em)
	}
	return number, holders, slots
}

// slotGrid returns the columns in which n slots are largest, and their shorter side.
func slotGrid(r Rect, n int) (cols int, side float64) {
	cols = n
	for rows := 1; rows <= n; rows++ {
		if across := ceilDiv(n, rows); n%rows == 0 || rows == 2 {
			if s := min(r.W/float64(across), r.H/float64(rows)); s > 1.1*side {
				cols, side = across, s
			}
		}
	}
	return cols, side
}
