package flow

import (
	"maps"
	"slices"
)

// label is what a branch can lead to: the end of a block before a region, or the start of a loop.
type label struct {
	*region
	back bool
}

type writer struct {
	*function
	out  []byte
	open []label // outermost first; the zero label is for unwinding
}

// rewrite returns the function's new body.
func (f *function) rewrite() []byte {
	whole, all := new(region), map[int]bool{}
	var starts []int
	for i, p := range f.pieces {
		if all[i] = true; p.resumable {
			starts = append(starts, i)
		}
	}
	f.order(whole, starts, all)
	for pc, at := range f.pieceAt {
		if f.pieces[at].resumable {
			f.route(nil, pc)
		}
	}
	w := writer{function: f}
	for range 2 { // the first time finds the entries and labels that are needed
		w.out, w.open = slices.Clone(f.prologue), nil
		if f.unwinds {
			w.begin(beginBlock, label{})
		}
		w.sequence(whole)
	}
	if w.out = append(w.out, opUnreachable); f.unwinds {
		w.out = append(w.out, unwind...)
	}
	return append(w.out, opEnd)
}

func (w *writer) begin(code string, l label) {
	w.out, w.open = append(w.out, code...), append(w.open, l)
}

func (w *writer) end() { w.out, w.open = append(w.out, opEnd), w.open[:len(w.open)-1] }

// depth returns the operand of a branch to l.
func (w *writer) depth(l label) int { return len(w.open) - 1 - slices.Index(w.open, l) }

// sequence writes the regions inside r.
func (w *writer) sequence(r *region) {
	if r.entries != nil {
		w.first(r).labelled = true
	}
	for _, inner := range slices.Backward(r.inner) {
		if inner.labelled {
			w.begin(beginBlock, label{region: inner})
		}
	}
	if r.entries != nil {
		w.table(r)
	}
	for i, inner := range r.inner {
		if len(w.open) > 0 && w.open[len(w.open)-1] == (label{region: inner}) {
			w.end()
		}
		if inner.inner != nil {
			w.begin(beginLoop, label{inner, true})
			w.sequence(inner)
			w.end()
			continue
		}
		var next *region
		if i+1 < len(r.inner) {
			next = r.inner[i+1]
		}
		w.piece(inner, next)
	}
}

// first returns the region inside r that runs first.
func (*writer) first(r *region) *region {
	return r.inner[slices.IndexFunc(r.inner, func(inner *region) bool { return inner.piece == r.piece })]
}

// table sends a pc other than 0 to its entry. In a loop, any other pc is that of its start. At the start of the function, it
// means that this package is wrong about where Go resumes, and traps.
func (w *writer) table(r *region) {
	other := label{region: w.first(r)}
	w.out = appendNumber(append(append(w.out, getPC...), opIsZero, opBranchIf), w.depth(other))
	if r.parent == nil {
		other = label{region: r}
		w.begin(beginBlock, other)
	}
	pcs := slices.Sorted(maps.Keys(r.entries))
	low, high := pcs[0], pcs[len(pcs)-1]
	if w.out = append(w.out, getPC...); low > 0 {
		w.out = append(appendConstant(w.out, low), opSubtract)
	}
	w.out = appendNumber(append(w.out, opTable), high-low+1)
	for pc := low; pc <= high+1; pc++ {
		to := other
		if entry := r.entries[pc]; entry != nil {
			to = label{region: entry}
		}
		w.out = appendNumber(w.out, w.depth(to))
	}
	if r.parent == nil {
		w.end()
		w.out = append(w.out, opUnreachable)
	}
}

// piece writes r, which is a piece. next is the region that the code after it belongs to, if that needs no branch.
func (w *writer) piece(r, next *region) {
	p := &w.pieces[r.piece]
	for _, part := range p.parts {
		w.out = append(w.out, part.code...)
		switch {
		case part.pc == toUnwind:
			w.out = appendNumber(append(w.out, opBranchIf), w.depth(label{}))
		case part.branch == opBranch && part.depth == 0 && len(p.parts[len(p.parts)-1].code) == 0:
			w.jump(r, part, next)
			return
		case part.branch != 0:
			w.jump(r, part, nil)
		}
	}
	if p.runsOn {
		pc, _ := slices.BinarySearch(w.pieceAt, r.piece+1)
		w.jump(r, part{branch: opBranch, pc: pc}, next)
	}
}

func (w *writer) jump(from *region, p part, next *region) {
	to, back := w.route(from, p.pc)
	if to.entries != nil { // it begins with a table, which must be told where to go
		if w.target(p.pc) == to.piece {
			p.pc = 0
		}
		w.out = append(appendConstant(w.out, p.pc), setPC...)
	}
	if to != next || back {
		to.labelled = to.labelled || !back
		w.out = appendNumber(append(w.out, p.branch), p.depth+w.depth(label{to, back}))
	}
}
