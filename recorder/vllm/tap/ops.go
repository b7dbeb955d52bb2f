package tap

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// op folds ops into the state, and adds them to the event being made.
func (s *Stream) op(ops ...event.Op) error {
	s.ops = append(s.ops, ops...)
	return s.state.Apply(&event.Event{Time: s.state.Time, Payload: &event.Change{Ops: ops}})
}

func (s *Stream) rawOps(ops []rawOp) error {
	for i := range ops {
		if err := s.rawOp(&ops[i]); err != nil {
			return fmt.Errorf("%.20s: %w", ops[i].Op, err)
		}
	}
	return nil
}

func (s *Stream) rawOp(raw *rawOp) error {
	if raw.Group < 0 || raw.Group >= len(s.state.Header.Groups) || raw.At < -1 || !s.inPool(raw.Blocks) {
		return errors.New("a number is out of range")
	}
	// A request that has finished may still have blocks, which are then held.
	r, op := s.live[raw.ID], event.Op{Blocks: raw.Blocks}
	if r != nil {
		op.Req, op.Group = r.Req, raw.Group
	}
	switch raw.Op {
	case "alloc", "hit":
		if op.Kind = event.OpKind(raw.Op); len(op.Blocks) == 0 {
			return nil
		}
		return s.op(op)
	case "hash":
		return s.hash(raw, r)
	case "release":
		return s.release(raw, r)
	case "insert":
		return s.insert(raw.Blocks, int32(raw.At))
	case "reset":
		return s.op(event.Op{Kind: event.OpReset})
	}
	if r != nil {
		return s.requestOp(raw, r)
	}
	return nil // if it mattered, the counts will differ
}

func (s *Stream) inPool(blocks []int32) bool {
	return !slices.ContainsFunc(blocks, func(b int32) bool { return b < 0 || int(b) >= len(s.state.Pool.Refs) })
}

func (s *Stream) requestOp(raw *rawOp, r *tracked) error {
	switch raw.Op {
	case "tables":
		return s.setTables(r, raw.Tables)
	case "table":
		return s.setTableEnd(raw, r)
	case "hold":
		return s.hold(r)
	case "load":
		r.hit = raw.Tokens
		return s.op(event.Op{Kind: event.OpBlock, Req: r.Req, Reason: event.BlockedRemoteKV})
	case "admit":
		// Some models compute the end of a hit again.
		hit := min(raw.Tokens+r.hit, raw.At)
		r.hit = 0
		return s.op(event.Op{Kind: event.OpAdmit, Req: r.Req, Tokens: hit, Loaded: raw.At - hit})
	case "enter":
		return s.enter(raw, r)
	case "leave":
		return s.leave(raw, r)
	case "preempt":
		op := event.Op{Kind: event.OpPreempt, Req: r.Req, At: s.placeOf(r, 0), Reason: raw.Reason}
		if served := s.live[raw.For]; served != nil {
			op.For = served.Req
		}
		return s.op(op)
	case "identify":
		return s.identify(raw, r)
	case "finish":
		return s.finish(raw, r)
	}
	return errors.New("unknown op")
}

// identify names those of r's generated blocks that no op has.
func (s *Stream) identify(raw *rawOp, r *tracked) error {
	if known := r.IDs.Len() - raw.At; known >= 0 && known < len(raw.Hashes) {
		return s.op(event.Op{Kind: event.OpIdentify, Req: r.Req, IDs: s.ids.list(raw.Hashes[known:])})
	}
	return nil
}

func (s *Stream) finish(raw *rawOp, r *tracked) error {
	if err := s.identify(raw, r); err != nil {
		return err
	}
	if delete(s.live, raw.ID); s.state.Header.Settings.KVConnector != "" {
		s.ended[raw.ID] = r.Req
	}
	op := event.Op{Kind: event.OpFinish, Req: r.Req, Reason: finishReason(raw.Status), Tokens: r.surplus(raw.Tokens)}
	return errors.Join(s.hold(r), s.op(op))
}

// surplus returns how many tokens r generated after the step in which its nth completed a stop string; 0 if n is.
// The engine's metrics count that step whole.
func (r *tracked) surplus(n int) int {
	if n <= 0 {
		return 0
	}
	for _, burst := range r.bursts {
		if burst.before < n && n < burst.after {
			n = burst.after
		}
	}
	return max(r.Generated-n, 0)
}

// hold hands the engine whatever blocks r still has.
func (s *Stream) hold(r *tracked) error {
	for group, table := range r.Tables {
		if len(table) > 0 {
			if err := s.op(event.Op{Kind: event.OpHold, Req: r.Req, Group: group}); err != nil {
				return err
			}
		}
	}
	return nil
}

// hash sets the blocks' identities. It uses the short form, which also names the request's blocks, where it can.
func (s *Stream) hash(raw *rawOp, r *tracked) error {
	if r != nil && raw.Blocks == nil && raw.At >= 0 && raw.At < len(r.Tables[raw.Group]) {
		raw.Blocks = []int32{r.Tables[raw.Group][raw.At]}
	}
	if len(raw.Hashes) != len(raw.Blocks) {
		return errors.New("blocks and hashes differ in number")
	}
	if r != nil && raw.At >= 0 && !slices.Contains(raw.Hashes, 0) {
		table := r.Tables[raw.Group]
		if end := raw.At + len(raw.Blocks); end <= len(table) && slices.Equal(table[raw.At:end], raw.Blocks) {
			return s.op(event.Op{Kind: event.OpHash, Req: r.Req, Group: raw.Group, At: raw.At, IDs: s.ids.list(raw.Hashes)})
		}
	}
	named, evicted := event.Op{Kind: event.OpHash}, event.Op{Kind: event.OpEvict}
	for i, b := range raw.Blocks {
		if id := s.ids.of(raw.Hashes[i]); id == s.state.Pool.IDs[b] || b == s.state.Pool.Null {
			continue
		} else if id == 0 {
			evicted.Blocks = append(evicted.Blocks, b)
		} else {
			named.Blocks, named.IDs = append(named.Blocks, b), named.IDs.Append(id)
		}
	}
	return s.onBlocks(evicted, named)
}

// onBlocks applies those of the ops that list any block.
func (s *Stream) onBlocks(ops ...event.Op) error {
	return s.op(slices.DeleteFunc(ops, func(op event.Op) bool { return len(op.Blocks) == 0 })...)
}

func (s *Stream) withoutNull(blocks []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(blocks), func(b int32) bool { return b == s.state.Pool.Null })
}

func (s *Stream) release(raw *rawOp, r *tracked) error {
	blocks := s.withoutNull(raw.Blocks)
	if err := s.addUnseenRefs(raw); err != nil {
		return err
	}
	op, left := event.Op{Kind: event.OpRelease, Blocks: blocks}, []int32(nil)
	if r != nil {
		op.Req, op.Group, left = r.Req, raw.Group, slices.Clone(r.Tables[raw.Group])
	}
	requeue := event.Op{Kind: event.OpRequeue, To: event.ToHead}
	if len(raw.Front) > 0 {
		unhashed := slices.DeleteFunc(slices.Clone(blocks), func(b int32) bool {
			return s.state.Pool.IDs[b] != 0 || s.state.Pool.Refs[b] != 1
		})
		if slices.Equal(unhashed, raw.Front) {
			op.To = event.ToSplit
		} else {
			requeue.Blocks = raw.Front
		}
	}
	if r == nil {
		return s.onBlocks(op, requeue)
	}
	backwards := s.withoutNull(left)
	if slices.Reverse(backwards); raw.Whole && slices.Equal(backwards, blocks) {
		op.Blocks = nil
		return errors.Join(s.op(op), s.onBlocks(requeue))
	}
	// Part of the table: a window has moved on, and null blocks take the place of those it has left behind.
	// A block that is not in the table was being held for the request.
	var adopted []int32
	for _, b := range blocks {
		if i := slices.Index(left, b); i >= 0 {
			left[i] = s.state.Pool.Null
		} else {
			adopted = append(adopted, b)
		}
	}
	return errors.Join(s.adopt(r, raw.Group, adopted), s.onBlocks(op, requeue), s.spliceTable(r, raw.Group, left))
}

// addUnseenRefs holds the references that the engine added without a call on the pool, just before it drops them.
func (s *Stream) addUnseenRefs(raw *rawOp) error {
	if len(raw.Refs) != len(raw.Blocks) {
		return nil
	}
	dropped := map[int32]int32{}
	for _, b := range raw.Blocks {
		dropped[b]++
	}
	for i, b := range raw.Blocks {
		if unseen := raw.Refs[i] + dropped[b] - s.state.Pool.Refs[b]; unseen > 0 && b != s.state.Pool.Null {
			if unseen > event.MaxLive {
				return errors.New("a reference count is out of range")
			}
			if err := s.op(event.Op{Kind: event.OpHit, Blocks: slices.Repeat([]int32{b}, int(unseen))}); err != nil {
				return err
			}
		}
	}
	return nil
}

// adopt turns held references into entries at the end of r's table. No count ends up changed.
func (s *Stream) adopt(r *tracked, group int, blocks []int32) error {
	if len(blocks) == 0 {
		return nil
	}
	// The table gains a reference, and the held one goes.
	return s.op(event.Op{Kind: event.OpHit, Req: r.Req, Group: group, Blocks: blocks}, event.Op{Kind: event.OpRelease, Blocks: blocks})
}

func (s *Stream) setTables(r *tracked, tables [][]int32) error {
	if len(tables) != len(r.Tables) {
		return errors.New("the cache groups differ in number")
	}
	for group, want := range tables {
		if err := s.setTable(r, group, want); err != nil {
			return err
		}
	}
	return nil
}

// setTable makes r's table the one given. The engine holds the blocks that leave it, and held those that enter.
func (s *Stream) setTable(r *tracked, group int, want []int32) error {
	if !s.inPool(want) {
		return errors.New("a block is outside the pool")
	}
	have := r.Tables[group]
	left, entered := s.only(have, want), s.only(want, have)
	return errors.Join(
		s.onBlocks(event.Op{Kind: event.OpHit, Blocks: left}, event.Op{Kind: event.OpRelease, Req: r.Req, Group: group, Blocks: left}),
		s.adopt(r, group, entered),
		s.spliceTable(r, group, want))
}

// only returns the blocks of a that are not in b, less the null block.
func (s *Stream) only(a, b []int32) []int32 {
	sorted := slices.Sorted(slices.Values(b))
	return slices.DeleteFunc(s.withoutNull(a), func(block int32) bool {
		_, found := slices.BinarySearch(sorted, block)
		return found
	})
}

// spliceTable replaces the stretch of r's table that differs from want.
func (s *Stream) spliceTable(r *tracked, group int, want []int32) error {
	have, at := r.Tables[group], 0
	for len(have) > 0 && len(want) > 0 && have[0] == want[0] {
		have, want, at = have[1:], want[1:], at+1
	}
	for len(have) > 0 && len(want) > 0 && have[len(have)-1] == want[len(want)-1] {
		have, want = have[:len(have)-1], want[:len(want)-1]
	}
	if len(have)+len(want) == 0 {
		return nil
	}
	return s.op(event.Op{Kind: event.OpTable, Req: r.Req, Group: group, At: at, Count: len(have), Blocks: want})
}

// insert moves free blocks to just before another, by requeuing them along with all that comes before it.
func (s *Stream) insert(blocks []int32, before int32) error {
	if before < 0 {
		return s.onBlocks(event.Op{Kind: event.OpRequeue, Blocks: blocks})
	}
	var ahead []int32
	for b := range s.state.Pool.Free() {
		if b == before {
			break
		}
		ahead = append(ahead, b)
	}
	return s.onBlocks(event.Op{Kind: event.OpRequeue, To: event.ToHead, Blocks: append(s.only(ahead, blocks), blocks...)})
}
