package flow

import "slices"

// region is a piece, or a loop of regions that begins with a piece, or the whole function. A jump within a loop leads to a
// later region of it or to its start.
type region struct {
	piece  int       // the first to run
	inner  []*region // nil for a piece
	parent *region

	// entries holds the inner regions that can be reached from outside other than by way of the start, by pc.
	entries  map[int]*region
	labelled bool // a branch from earlier in the parent leads here
}

// order sorts the pieces that can be reached from the starts, and makes a loop of each set in which all can reach each
// other. It follows only jumps to the members of parent, other than its start.
//
// This is Tarjan's algorithm for strongly connected components, applied again inside each.
func (f *function) order(parent *region, starts []int, member map[int]bool) {
	var stack []int
	place := map[int]int{} // on the stack, from 1; len(f.pieces)+1 once it has a region
	var visit func(int) int
	visit = func(at int) (lowest int) {
		if place[at] > 0 {
			return place[at]
		}
		stack = append(stack, at)
		place[at], lowest = len(stack), len(f.pieces)+1
		for _, next := range f.pieces[at].next {
			if member[next] {
				lowest = min(lowest, visit(next))
			}
		}
		own := place[at]
		if lowest < own {
			return lowest
		}
		r, others := &region{piece: at, parent: parent}, map[int]bool{}
		for _, other := range stack[own:] {
			others[other], place[other] = true, len(f.pieces)+1
		}
		stack, place[at] = stack[:own-1], len(f.pieces)+1
		if parent.inner = append(parent.inner, r); lowest == own {
			f.order(r, []int{at}, others)
		} else {
			f.pieces[at].region = r
		}
		return place[at]
	}
	for _, at := range starts {
		visit(at)
	}
	slices.Reverse(parent.inner)
}

// contains reports whether other is r or inside it.
func (r *region) contains(other *region) bool {
	for other != nil && other != r {
		other = other.parent
	}
	return other != nil
}

// route returns the region whose start a jump must branch to, to get from a piece, or from the function's caller, to a
// pc. back is set if that is a loop that the jump is in. The loops that it enters in the middle are given entries for the pc.
func (f *function) route(from *region, pc int) (r *region, back bool) {
	to := f.pieces[f.target(pc)].region
	if loop := to.parent; loop.parent != nil && loop.piece == to.piece && loop.contains(from) {
		return loop, true
	}
	for r = to; r.parent != nil && !r.parent.contains(from); r = r.parent {
		if loop := r.parent; loop.piece != to.piece || loop.parent == nil {
			if loop.entries == nil {
				loop.entries = map[int]*region{}
			}
			loop.entries[pc], r.labelled = r, true
		}
	}
	return r, false
}
