package fold

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

func (f *Folder) endLoss(r *history.Request, t float64) {
	if len(r.Preemptions) > 0 && math.IsNaN(f.LastPreemption(r).Ended) {
		f.LastPreemption(r).Ended = t
	}
}

// applyOps applies an event that has these ops. onOp sees each of them on the way.
func (f *Folder) applyOps(e *event.Event, ops []event.Op) error {
	if len(ops) == 0 {
		return f.State.Apply(e)
	}
	// A prompt is judged before the request's own allocation evicts or hashes anything, and the format does not say
	// whether that comes before or after the admit op. So look ahead for the length of its hit.
	for i := range ops {
		if op := &ops[i]; op.Kind == event.OpAdmit && f.Handles.Get(op.Req) != 0 {
			if r := f.ByHandle(op.Req); r.Pieces == nil && !r.Counted {
				r.Hit = max(0, min(history.Narrow(op.Tokens), r.PromptLen))
				r.Loaded, r.Counted = max(0, min(history.Narrow(op.Loaded), r.PromptLen-r.Hit)), true
			}
		}
	}
	_, f.betweenSteps = e.Payload.(*event.Change)
	f.resetsCache = f.betweenSteps && slices.ContainsFunc(ops, func(op event.Op) bool { return op.Kind == event.OpReset })
	f.pause.hinted = f.pause.hinted || f.resetsCache
	earlier, evicted := len(f.Preemptions), f.State.Totals.Evictions
	f.ops = ops
	err := f.State.Apply(e)
	if f.ops = nil; err != nil {
		return err
	}
	if step := f.Steps.Last(); step != nil {
		step.Evicted += history.Narrow(f.State.Totals.Evictions - evicted)
	}
	for _, id := range f.admitted {
		f.creditHit(f.Request(id))
	}
	for i := earlier; i < len(f.Preemptions); i++ {
		f.Preemptions[i].Freed = f.freed[f.Preemptions[i].Victim]
	}
	f.admitted = f.admitted[:0]
	if len(f.freed) > 0 {
		clear(f.freed)
	}
	return nil
}

func (f *Folder) onOp(op *event.Op, live *state.Request, blocks []int32) {
	f.ops = f.ops[min(1, len(f.ops)):]
	id := f.Handles.Get(op.Req)
	r := f.Request(id)
	if r.Counted && r.Pieces == nil {
		f.classify(id, live)
		f.admitted = append(f.admitted, id)
	}
	switch op.Kind {
	case event.OpAdmit:
		f.admit(id, op.Tokens+op.Loaded)
		if op.Loaded > 0 {
			f.Tier.Loads.Add(history.Load{Time: f.Now, Tokens: history.Narrow(op.Loaded)})
		}
	case event.OpPreempt:
		f.preempt(id, f.Handles.Get(op.For), int32(live.Computed))
		f.LastPreemption(r).Reset = op.Reason == event.PreemptReset || (op.For == 0 && f.resetsCache)
		if f.pause.kind != "" {
			f.pause.wait.Start = f.Now
			f.hold(id)
		}
	case event.OpFinish:
		f.onFinish(id, op, live)
	case event.OpBlock:
		f.block(id, op.Reason, live.Running)
	case event.OpIdentify:
		f.Identities.ClaimNew(op.IDs, id)
		f.logNamed(op.IDs)
	default:
		f.onBlockOp(op, id, live, blocks)
	}
}

func (f *Folder) admit(id history.Ref, computed int) {
	r := f.Request(id)
	r.AdmittedStep = f.Steps.Len - 1
	n := history.Note{Kind: history.NoteAdmit, Req: id}
	if r.Phase == history.Preempted {
		n = history.Note{Kind: history.NoteResume, Req: id, Count: history.Narrow(computed)}
		if len(r.Preemptions) > 0 && math.IsNaN(f.LastPreemption(r).Resumed) {
			f.LastPreemption(r).Resumed = f.Now
		}
	}
	f.note(n)
	if computed < int(r.HighWater) {
		r.SetPhase(f.Now, history.Recompute)
		return
	}
	f.endLoss(r, f.Now)
	r.SetPhase(f.Now, r.UsualPhase())
}

func (f *Folder) preempt(id, served history.Ref, computed int32) {
	r := f.Request(id)
	f.endLoss(r, f.Now)
	r.HighWater = max(r.HighWater, computed)
	r.Preemptions = append(r.Preemptions, int32(len(f.Preemptions)))
	f.Preemptions = append(f.Preemptions, history.Preemption{
		Time: f.Now, Resumed: math.NaN(), Ended: math.NaN(), Victim: id, Served: served, Discarded: computed, Freed: -1,
	})
	r.Phase = history.Preempted
	r.Enter(history.Segment{Start: f.Now, Cause: history.Preempted, Other: served})
	f.note(history.Note{Kind: history.NotePreempt, Req: id, Count: int32(len(f.Preemptions) - 1)})
}

func (f *Folder) onBlockOp(op *event.Op, id history.Ref, live *state.Request, blocks []int32) {
	pool := &f.State.Pool
	act := history.Action{Req: id}
	if live != nil {
		act.Group, act.At = int32(op.Group), int32(len(live.Tables[op.Group]))
	}
	switch op.Kind {
	case event.OpHit:
		act.Kind = history.ActShare
		if live != nil {
			f.logGroupOf(blocks, op.Group)
		}
		f.record(act, blocks)
	case event.OpAlloc:
		act.Kind = history.ActFill
		if f.hashedFor != nil {
			act.At = f.finalPlace(op, act.At)
		}
		f.recordAges(blocks)
		f.evict(act, blocks, pool.IDs)
	case event.OpEvict:
		act.Kind = history.ActEvict
		f.recordAges(blocks)
		f.evict(act, blocks, pool.IDs)
	case event.OpReset:
		f.Resets = append(f.Resets, f.Now)
		f.evict(history.Action{Kind: history.ActReset}, hashedBlocks(pool.IDs), pool.IDs)
	case event.OpHash:
		for _, run := range op.IDs {
			for run.Len > 0 {
				n := f.hash(run.First, blocks[:history.Rising(run)], id)
				run, blocks = history.After(run, n), blocks[n:]
			}
		}
	case event.OpHold:
		act.Kind = history.ActHold
		f.record(act, nil)
	case event.OpRelease:
		f.freed[id] += f.noteReleases(blocks)
		act.Kind = history.ActRelease
		if len(op.Blocks) == 0 {
			act.Kind = history.ActReleaseTable
		}
		f.record(act, op.Blocks)
	}
}

// hash gives some of the blocks the identities that count up from first, and returns how many it has dealt with.
func (f *Folder) hash(first int64, blocks []int32, id history.Ref) int {
	pool := &f.State.Pool
	if blocks[0] == pool.Null {
		return 1
	}
	if b, old := blocks[0], pool.IDs[blocks[0]]; old != 0 {
		f.Identities.Uncache(old)
		f.unhold(b, old, false)
		f.logCopies(b, old, -1)
	}
	n := 1
	for n < len(blocks) && blocks[n] != pool.Null && pool.IDs[blocks[n]] == 0 {
		n++
	}
	f.Identities.CacheRun(first, n, id)
	if f.followsGroupsOrRun() {
		for i, b := range blocks[:n] {
			f.followCached(first+int64(i), b)
		}
	}
	return n
}

func hashedBlocks(identities []int64) []int32 {
	var blocks []int32
	for b, identity := range identities {
		if identity != 0 {
			blocks = append(blocks, int32(b))
		}
	}
	return blocks
}

// record adds an action on blocks to the journal and returns its index.
func (f *Folder) record(act history.Action, blocks []int32) int32 {
	act.Time, act.Step = f.Now, f.Steps.Len-1
	return f.Journal.Add(act, blocks)
}

// churnSample says how many blocks had been evicted before a journal entry.
type churnSample struct {
	entry     int32
	evictions int
}

// evictedSince returns about how many blocks have been evicted from a journal entry on, erring high. The free queue
// is first in, first out, so a pool larger by that many would still hold what the entry evicted.
func (f *Folder) evictedSince(entry int32) int {
	i := history.FirstWhere(len(f.churn), func(i int) bool { return f.churn[i].entry > entry })
	return f.State.Totals.Evictions - f.churn[max(i-1, 0)].evictions
}

// evict records an action that takes from blocks the identities that they had.
func (f *Folder) evict(act history.Action, blocks []int32, identities []int64) {
	entry := f.record(act, blocks)
	var count int32
	for offset := 0; offset < len(blocks); {
		if identities[blocks[offset]] == 0 {
			offset++
			continue
		}
		n := f.Identities.EvictRun(blocks, identities, entry, int32(offset))
		if f.followsGroupsOrRun() {
			for _, b := range blocks[offset : offset+n] {
				f.unhold(b, identities[b], true)
				f.logCopies(b, identities[b], -1)
			}
		}
		offset, count = offset+n, count+int32(n)
	}
	if n := len(f.churn); n == 0 || f.State.Totals.Evictions-f.churn[n-1].evictions > f.State.Pool.Capacity()/64 {
		f.churn = append(f.churn, churnSample{entry, f.State.Totals.Evictions})
	}
	switch {
	case act.Kind == history.ActReset:
		f.note(history.Note{Kind: history.NoteReset, Count: count})
	case count > 0 && act.Kind != history.ActLost:
		f.noteEviction(act.Req, count)
	}
}
