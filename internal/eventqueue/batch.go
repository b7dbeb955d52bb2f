package eventqueue

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
)

// batch holds copies of events. Those of every step are made in its own lists, which it uses again.
type batch struct {
	entries   []entry
	schedules []event.Schedule
	completes []event.Complete
	ops       []event.Op
	counts    []event.Count
	blocks    []int32
	runs      []event.Run
}

type entry struct {
	emit  sim.Emit
	event event.Event
}

// itemBytes is about the size of an event with its payload, or of an op.
const itemBytes = 128

// size returns roughly the bytes that are in use.
func (b *batch) size() int {
	return itemBytes*(len(b.entries)+len(b.ops)) + 16*(len(b.counts)+len(b.runs)) + 4*len(b.blocks)
}

func (b *batch) empty() {
	*b = batch{b.entries[:0], b.schedules[:0], b.completes[:0], b.ops[:0], b.counts[:0], b.blocks[:0], b.runs[:0]}
}

// copy returns a payload that stays valid until the batch is emptied. For a rare type it returns p itself, and false.
func (b *batch) copy(p event.Payload) (_ event.Payload, copied bool) {
	switch p := p.(type) {
	case *event.Schedule:
		b.schedules = append(b.schedules, *p)
		own := &b.schedules[len(b.schedules)-1]
		own.Ops, own.Grants = b.copyOps(p.Ops), keep(&b.counts, p.Grants)
		return own, true
	case *event.Complete:
		b.completes = append(b.completes, event.Complete{Tokens: keep(&b.counts, p.Tokens), Ops: b.copyOps(p.Ops)})
		return &b.completes[len(b.completes)-1], true
	case *event.Change:
		return &event.Change{Ops: b.copyOps(p.Ops), Pause: p.Pause}, true
	case *event.Request:
		own := *p // the rest of what it points to never changes, since a State keeps it for as long as the request lives
		own.IDs = keep(&b.runs, p.IDs)
		return &own, true
	case *event.Text:
		return new(*p), true
	case *event.Offload:
		own := &event.Offload{
			Evicted: b.copyChunks(p.Evicted), Started: slices.Clone(p.Started),
			Finished: slices.Clone(p.Finished), Done: slices.Clone(p.Done), Used: p.Used,
		}
		for i := range own.Started {
			own.Started[i].Chunks = b.copyChunks(own.Started[i].Chunks)
		}
		return own, true
	}
	return p, false
}

func (b *batch) copyOps(ops []event.Op) []event.Op {
	ops = keep(&b.ops, ops)
	for i := range ops {
		op := &ops[i]
		op.Blocks, op.IDs = keep(&b.blocks, op.Blocks), keep(&b.runs, op.IDs)
	}
	return ops
}

func (b *batch) copyChunks(chunks []event.Chunks) []event.Chunks {
	chunks = slices.Clone(chunks)
	for i := range chunks {
		chunks[i].IDs = keep(&b.runs, chunks[i].IDs)
	}
	return chunks
}

// keep copies items to the end of a list, and returns the copy. If the list has to move, earlier copies stay where they were.
func keep[T any](list *[]T, items []T) []T {
	if len(items) == 0 {
		return nil
	}
	*list = append(*list, items...)
	return slices.Clip((*list)[len(*list)-len(items):])
}
