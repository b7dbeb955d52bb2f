package state

import (
	"errors"
	"fmt"

	"github.com/kvreel/kvreel/recorder/event"
)

var errNoRequest = errors.New(`it needs a "req"`)

// subjects validates an op on blocks and returns the blocks that it acts on.
func (s *State) subjects(op *event.Op, r *Request) ([]int32, error) {
	if err := s.checkBlocks(op.Blocks...); err != nil {
		return nil, err
	}
	if op.To != event.ToTail && op.To != event.ToHead && op.To != event.ToSplit {
		return nil, fmt.Errorf(`"to" is %.20q: it must be "head", "split" or absent`, op.To)
	}
	var table []int32
	if r != nil {
		if op.Group < 0 || op.Group >= len(r.Tables) {
			return nil, fmt.Errorf("there is no cache group %d: the header has %d", op.Group, len(r.Tables))
		}
		table = r.Tables[op.Group]
	}
	implied := len(op.Blocks) == 0
	switch {
	case op.Kind == event.OpHash && !implied:
		if n := op.IDs.Len(); n != len(op.Blocks) {
			return nil, fmt.Errorf("it has %d identities for %d blocks", n, len(op.Blocks))
		}
	case op.Kind == event.OpHash:
		return stretch(r, table, op.At, op.IDs.Len())
	case op.Kind == event.OpTable:
		_, err := stretch(r, table, op.At, op.Count)
		return op.Blocks, err
	case op.Kind == event.OpHold, op.Kind == event.OpRelease && implied:
		return stretch(r, table, 0, len(table))
	}
	return op.Blocks, nil
}

func stretch(r *Request, table []int32, at, count int) ([]int32, error) {
	if r == nil {
		return nil, errNoRequest
	}
	if at < 0 || count < 0 || at+count > len(table) {
		return nil, fmt.Errorf("%d entries from %d are outside request %d's table of %d blocks", count, at, r.Req, len(table))
	}
	return table[at : at+count], nil
}

func (s *State) blockOp(op *event.Op, r *Request, blocks []int32) error {
	pool := &s.Pool
	switch op.Kind {
	case event.OpHit, event.OpAlloc:
		s.Totals.Evictions += pool.acquireAll(blocks, op.Kind == event.OpAlloc)
		if r != nil {
			return s.splice(r, op.Group, len(r.Tables[op.Group]), 0, blocks)
		}
		if s.listed+len(blocks) > event.MaxListed {
			return fmt.Errorf("block tables and held references are over their limit of %d in all", event.MaxListed)
		}
		s.hold(blocks, 1)
	case event.OpHash:
		s.hash(op, r, blocks)
	case event.OpRelease:
		return s.release(op, r, blocks)
	case event.OpHold:
		s.hold(blocks, 1)
		return s.splice(r, op.Group, 0, len(blocks), nil)
	case event.OpTable:
		return s.splice(r, op.Group, op.At, op.Count, blocks)
	case event.OpRequeue:
		queue := pool.enqueuer(op.To)
		for _, b := range blocks {
			if pool.isFree(b) {
				queue.add(b)
			}
		}
	case event.OpEvict:
		for _, b := range blocks {
			if pool.IDs[b] != 0 {
				s.Totals.Evictions++
			}
			pool.set(b, pool.Refs[b], 0)
		}
	case event.OpReset:
		clear(pool.IDs)
		pool.Empty, pool.Cached, pool.Hashed = pool.Empty+pool.Cached, 0, 0
	}
	return nil
}

func (s *State) hash(op *event.Op, r *Request, blocks []int32) {
	s.Pool.nameAll(blocks, op.IDs)
	if len(op.Blocks) == 0 && s.Header.Groups[op.Group].BlockSize == s.Header.Settings.BlockSize {
		if known := r.IDs.Len(); known >= op.At {
			r.IDs = r.IDs.AppendRange(op.IDs, known-op.At, len(blocks))
		}
	}
}

func (s *State) release(op *event.Op, r *Request, blocks []int32) error {
	wholeTable := len(op.Blocks) == 0
	s.Pool.releaseAll(blocks, wholeTable, op.To)
	if wholeTable {
		return s.splice(r, op.Group, 0, len(blocks), nil)
	}
	if r == nil {
		s.hold(blocks, -1)
	}
	return nil
}

// hold counts references that no request owns. The count stops at zero, and the Checker sees the difference.
func (s *State) hold(blocks []int32, by int32) {
	for _, b := range blocks {
		if s.held[b]+by < 0 || b == s.Pool.Null {
			continue
		}
		s.listed += int(by)
		if s.held[b] += by; s.held[b] == 0 {
			delete(s.held, b)
		}
	}
}
