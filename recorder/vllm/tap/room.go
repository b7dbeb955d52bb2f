package tap

import (
	"errors"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// This file spells out what the plugin's room.py says briefly, as the ops that watching the pool would have given.

// withGrowth returns a step's ops with the running requests' allocations among them, each before that request's hashes.
func (s *Stream) withGrowth(m *message) ([]rawOp, error) {
	if len(m.Grown) != len(m.Gained) || slices.ContainsFunc(m.Gained, func(groups [][]int32) bool { return len(groups) != 1 }) {
		return nil, errors.New("requests and their new blocks do not pair up")
	}
	if len(m.Grown) == 0 {
		return m.Ops, nil
	}
	ops, rest, next := make([]rawOp, 0, len(m.Grown)+len(m.Ops)), m.Ops, 0
	for _, r := range s.state.Running {
		if next < len(m.Grown) && m.Grown[next] == r.ID {
			ops = append(ops, rawOp{Op: "alloc", ID: r.ID, Blocks: m.Gained[next][0]})
			next++
		}
		for len(rest) > 0 && rest[0].ID == r.ID {
			ops, rest = append(ops, rest[0]), rest[1:]
		}
	}
	if next < len(m.Grown) {
		return nil, errors.New("a request that got blocks is not in its place among the running")
	}
	return append(ops, rest...), nil
}

// enter admits r with a whole table: the blocks that it hit, and then new ones.
func (s *Stream) enter(raw *rawOp, r *tracked) error {
	hit := raw.Tokens / s.state.Header.Settings.BlockSize
	if hit < 0 || hit > len(raw.Blocks) {
		return errors.New("the hit does not fit the table")
	}
	return errors.Join(
		s.op(event.Op{Kind: event.OpAdmit, Req: r.Req, Tokens: raw.Tokens}),
		s.onBlocks(
			event.Op{Kind: event.OpHit, Req: r.Req, Blocks: raw.Blocks[:hit]},
			event.Op{Kind: event.OpAlloc, Req: r.Req, Blocks: raw.Blocks[hit:]}))
}

// leave releases the whole of r's table, last block first.
func (s *Stream) leave(raw *rawOp, r *tracked) error {
	blocks := slices.Clone(r.Tables[0])
	slices.Reverse(blocks)
	return s.release(&rawOp{Blocks: blocks, Front: raw.Front, Whole: true}, r)
}
