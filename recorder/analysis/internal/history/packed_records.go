package history

import "math"

// This file turns each kind of record that a Packed holds into fields, and back.

func (s *Step) write(f *fields) int {
	f[1], f[14] = splitTime(s.Start)
	f[2], f[15] = splitTime(s.End)
	f[2] -= f[1] // the duration changes less than the end
	f[0], f[3], f[4], f[5] = int64(s.Number), int64(s.Used), int64(s.Cached), int64(s.Evicted)
	f[6], f[7], f[8], f[9] = int64(s.Tokens), int64(s.Outputs), int64(s.Running), int64(s.Waiting)
	f[10], f[11], f[12], f[13] = int64(s.Shared), int64(s.Top), int64(s.TopTokens), int64(s.Stop)<<1|oneIf(s.Seen)
	return 16
}

func (s *Step) read(f *fields) {
	s.Start, s.End = joinTime(f[1], f[14]), joinTime(f[1]+f[2], f[15])
	s.Number, s.Used, s.Cached, s.Evicted = int32(f[0]), int32(f[3]), int32(f[4]), int32(f[5])
	s.Tokens, s.Outputs, s.Running, s.Waiting = int32(f[6]), int32(f[7]), int32(f[8]), int32(f[9])
	s.Shared, s.Top, s.TopTokens, s.Stop, s.Seen = int32(f[10]), Ref(f[11]), int32(f[12]), Cause(f[13]>>1), f[13]&1 != 0
}

func (g *TokenGap) write(f *fields) int {
	f[0], f[1], f[2] = int64(g.Step), int64(g.Count), int64(math.Float32bits(g.Seconds))
	return 3
}

func (g *TokenGap) read(f *fields) {
	g.Step, g.Count, g.Seconds = int32(f[0]), int32(f[1]), math.Float32frombits(uint32(f[2]))
}

func (a *Aged) write(f *fields) int {
	f[0], f[1] = splitTime(a.Time)
	f[2], f[3] = int64(a.Blocks), int64(a.Millis)
	return 4
}

func (a *Aged) read(f *fields) {
	a.Time, a.Blocks, a.Millis = joinTime(f[0], f[1]), int32(f[2]), uint32(f[3])
}

func (n *Note) write(f *fields) int {
	f[0], f[1] = splitTime(n.Time)
	f[2], f[3], f[4], f[5] = int64(n.Step), int64(n.Req), int64(n.Count), int64(n.Kind)
	return 6
}

func (n *Note) read(f *fields) {
	n.Time, n.Step, n.Req, n.Count, n.Kind = joinTime(f[0], f[1]), int32(f[2]), Ref(f[3]), int32(f[4]), NoteKind(f[5])
}

func (s *DraftSample) write(f *fields) int {
	f[0], f[1] = splitTime(s.Time)
	f[2], f[3], f[4], f[5] = int64(s.Step), int64(s.Checks), int64(s.Proposed), int64(s.Accepted)
	return 6
}

func (s *DraftSample) read(f *fields) {
	s.Time, s.Step, s.Drafts = joinTime(f[0], f[1]), int(f[2]), Drafts{int(f[3]), int(f[4]), int(f[5])}
}

func (e *Entry) write(f *fields) int {
	f[0], f[1] = splitTime(e.Time)
	f[2], f[3], f[4], f[5] = int64(e.step), int64(e.Req), int64(e.arena), int64(e.offset)
	return 6
}

func (e *Entry) read(f *fields) {
	e.Time, e.step, e.Req, e.arena, e.offset = joinTime(f[0], f[1]), int32(f[2]), Ref(f[3]), int32(f[4]), int32(f[5])
}

func (e *Eviction) write(f *fields) int {
	f[0], f[1], f[2] = int64(e.older), int64(e.lo), int64(e.hi-e.lo)
	f[3], f[4], f[5], f[6] = int64(e.page), int64(e.Entry), int64(e.offset), oneIf(e.down)
	return 7
}

func (e *Eviction) read(f *fields) {
	e.older, e.lo, e.hi = int32(f[0]), uint16(f[1]), uint16(f[1]+f[2])
	e.page, e.Entry, e.offset, e.down = int32(f[3]), int32(f[4]), int32(f[5]), f[6] != 0
}
