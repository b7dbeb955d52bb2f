package owners

import (
	"slices"

	"github.com/kvreel/kvreel/app/player"
)

// glide takes back, from the amounts, the part of each recent change that is yet to show. It undoes the marks from the
// newest, so that it knows each block's reference count at the time of each.
func (l *Layout) glide(marks []player.Mark, pending func(*player.Mark) float64) {
	oldest := len(marks)
	for oldest > 0 && pending(&marks[oldest-1]) > 0 {
		oldest--
	}
	marks = marks[oldest:]
	if len(marks) == 0 {
		return
	}
	if n := len(l.state.Pool.Refs); len(l.undone) != n {
		l.undone, l.byReq = make([]int32, n), map[int]int{}
	}
	clear(l.byReq)
	for i := range l.Held {
		l.byReq[l.Held[i].Req] = i
	}
	for i := range slices.Backward(marks) {
		if m := &marks[i]; m.Req != 0 { // an imported file does not say whose blocks changed
			l.undo(m, pending(m), marks[i+1:])
		}
	}
	for i := range marks {
		for _, b := range marks[i].Blocks {
			l.undone[b] = 0
		}
	}
}

// undo takes back a share of one mark. later holds the marks after it, which have been undone.
func (l *Layout) undo(m *player.Mark, share float64, later []player.Mark) {
	pool, a := &l.state.Pool, &l.amounts
	if m.Kind == player.Evicted { // its blocks are also in a mark of their allocation, which counts them as empty
		a.evicted += share * float64(len(m.Blocks))
		a.empty -= share * float64(len(m.Blocks))
		return
	}
	released := m.Kind == player.Released || m.Kind == player.Preempted
	var cached, empty, shared float64 // blocks that the request had to itself, by what they are when free; and with one other
	lastShared := -1
	for i, b := range m.Blocks {
		if b == pool.Null {
			continue
		}
		if released {
			l.undone[b]++
		}
		switch refs := pool.Refs[b] + l.undone[b]; { // with the request's own
		case refs == 2:
			shared, lastShared = shared+1, i
		case refs != 1:
		case m.Kind == player.Hit || (released && pool.IDs[b] != 0):
			cached++
		default:
			empty++
		}
		if !released {
			l.undone[b]--
		}
	}
	if !released {
		share = -share
	}
	own := l.tileOf(m.Req)
	own.amount += share * (cached + empty)
	own.Fading = max(own.Fading, share)
	if m.Kind == player.Preempted && own.Request == nil {
		own.Kind = Preempted
	}
	a.cached -= share * cached
	a.empty -= share * empty
	if lastShared < 0 {
		return
	}
	if other := l.otherHolder(m, lastShared, later); other != 0 {
		l.tileOf(other).amount -= share * shared
		a.shared += share * shared
	}
}

// tileOf returns a request's tile, and adds one if it has no blocks any more. The pointer lasts until the next call.
func (l *Layout) tileOf(req int) *Tile {
	i, ok := l.byReq[req]
	if !ok {
		i, l.byReq[req] = len(l.Held), len(l.Held)
		l.Held = append(l.Held, Tile{Kind: Ended, Req: req})
	}
	return &l.Held[i]
}

// otherHolder returns the request that shared the ith block of a mark, or 0. A prefix has one place in all tables.
func (l *Layout) otherHolder(m *player.Mark, i int, later []player.Mark) int {
	names := func(table []int32) bool { return i < len(table) && table[i] == m.Blocks[i] }
	cameLater := func(req int) bool {
		return slices.ContainsFunc(later, func(hit player.Mark) bool { return hit.Req == req && hit.Kind == player.Hit && names(hit.Blocks) })
	}
	for j := range l.Held {
		if t := &l.Held[j]; t.Request != nil && t.Req != m.Req && slices.ContainsFunc(t.Request.Tables, names) && !cameLater(t.Req) {
			return t.Req
		}
	}
	for j := range later {
		if gone := &later[j]; gone.Req != m.Req && names(gone.Blocks) && !cameLater(gone.Req) {
			return gone.Req
		}
	}
	return 0
}
