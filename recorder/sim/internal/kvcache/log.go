package kvcache

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// Log is the decisions of one call on the scheduler. Reset reuses its memory.
type Log struct {
	Ops    []event.Op
	blocks []int32
}

// Reset starts the next call.
func (l *Log) Reset() { l.Ops, l.blocks = l.Ops[:0], l.blocks[:0] }

// Add notes a decision about a request, or about held blocks if req is 0. The result is valid until the next Add.
func (l *Log) Add(kind event.OpKind, req int) *event.Op {
	l.Ops = slices.Grow(l.Ops, 1)[:len(l.Ops)+1]
	op := &l.Ops[len(l.Ops)-1]
	*op = event.Op{Kind: kind, Req: req, IDs: op.IDs[:0]}
	return op
}

// addBlocks copies the blocks, since a table may change again within the call.
func (l *Log) addBlocks(kind event.OpKind, req, group int, blocks ...int32) *event.Op {
	start := len(l.blocks)
	l.blocks = append(l.blocks, blocks...)
	op := l.Add(kind, req)
	op.Group, op.Blocks = group, l.blocks[start:len(l.blocks):len(l.blocks)]
	return op
}
