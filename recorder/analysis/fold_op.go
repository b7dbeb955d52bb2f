package analysis

import (
	"math"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// preemption is one request losing its blocks.
type preemption struct {
	time, resumed, ended float64 // ended is when it had caught up, finished or was preempted again; NaN until then
	victim, served       ref
	discarded            int32 // tokens that it had computed
	recomputed           int32 // -1 if unknown
	freed                int32 // blocks that became free in the same event; -1 if unknown
}

func (a *Analysis) lastPreemption(r *request) *preemption {
	return &a.preemptions[r.preemptions[len(r.preemptions)-1]]
}

func (a *Analysis) endLoss(r *request, t float64) {
	if len(r.preemptions) > 0 && math.IsNaN(a.lastPreemption(r).ended) {
		a.lastPreemption(r).ended = t
	}
}

// applyOps applies an event that has these ops. onOp sees each of them on the way.
func (a *Analysis) applyOps(e *event.Event, ops []event.Op) error {
	if len(ops) == 0 {
		return a.state.Apply(e)
	}
	// A prompt is judged before the request's own allocation evicts or hashes anything, and the format does not say
	// whether that comes before or after the admit op. So look ahead for the length of its hit.
	for i := range ops {
		if op := &ops[i]; op.Kind == event.OpAdmit && a.handles.get(op.Req) != 0 {
			if r := a.byHandle(op.Req); r.pieces == nil && !r.counted {
				r.hit = max(0, min(narrow(op.Tokens), r.promptLen))
				r.loaded, r.counted = max(0, min(narrow(op.Loaded), r.promptLen-r.hit)), true
			}
		}
	}
	earlier := len(a.preemptions)
	if err := a.state.Apply(e); err != nil {
		return err
	}
	for _, id := range a.admitted {
		a.creditHit(a.request(id))
	}
	for i := earlier; i < len(a.preemptions); i++ {
		a.preemptions[i].freed = a.freed[a.preemptions[i].victim]
	}
	a.admitted = a.admitted[:0]
	clear(a.freed)
	return nil
}

func (a *Analysis) onOp(op *event.Op, live *state.Request, blocks []int32) {
	id := a.handles.get(op.Req)
	r := a.request(id)
	if r.counted && r.pieces == nil {
		a.classify(id, live)
		a.admitted = append(a.admitted, id)
	}
	switch op.Kind {
	case event.OpAdmit:
		a.admit(id, op.Tokens+op.Loaded)
	case event.OpPreempt:
		a.preempt(id, a.handles.get(op.For), int32(live.Computed))
	case event.OpFinish:
		a.finish(id, op.Reason)
	case event.OpBlock:
		a.block(id, op.Reason, live.Running)
	case event.OpIdentify:
		a.identities.claimNew(op.IDs, id)
	default:
		a.onBlockOp(op, id, live, blocks)
	}
}

func (a *Analysis) admit(id ref, computed int) {
	r := a.request(id)
	r.admittedStep = a.steps.len - 1
	n := note{kind: noteAdmit, req: id}
	if r.phase == preempted {
		n = note{kind: noteResume, req: id, count: narrow(computed)}
		if len(r.preemptions) > 0 && math.IsNaN(a.lastPreemption(r).resumed) {
			a.lastPreemption(r).resumed = a.now
		}
	}
	a.note(n)
	if computed < int(r.highWater) {
		r.setPhase(a.now, recompute)
		return
	}
	a.endLoss(r, a.now)
	r.setPhase(a.now, r.usualPhase())
}

func (a *Analysis) preempt(id, served ref, computed int32) {
	r := a.request(id)
	a.endLoss(r, a.now)
	r.highWater = max(r.highWater, computed)
	r.preemptions = append(r.preemptions, int32(len(a.preemptions)))
	a.preemptions = append(a.preemptions, preemption{
		time: a.now, resumed: math.NaN(), ended: math.NaN(), victim: id, served: served, discarded: computed, freed: -1,
	})
	r.phase = preempted
	r.enter(segment{start: a.now, cause: preempted, other: served})
	a.note(note{kind: notePreempt, req: id, count: int32(len(a.preemptions) - 1)})
}

func (a *Analysis) block(id ref, reason string, running bool) {
	r := a.request(id)
	if reason == "" {
		if r.current() == blocked {
			r.setPhase(a.now, r.phase)
		}
		return
	}
	if running {
		r.phase = queued
	}
	r.enter(segment{start: a.now, cause: blocked, word: a.intern(reason)})
	a.note(note{kind: noteBlocked, req: id, count: int32(a.intern(reason))})
}

func (a *Analysis) onBlockOp(op *event.Op, id ref, live *state.Request, blocks []int32) {
	pool := &a.state.Pool
	act := action{req: id}
	if live != nil {
		act.group, act.at = int32(op.Group), int32(len(live.Tables[op.Group]))
	}
	switch op.Kind {
	case event.OpHit:
		act.kind = actShare
		a.record(act, blocks)
	case event.OpAlloc:
		act.kind = actFill
		a.evict(a.record(act, blocks), blocks, pool.IDs)
	case event.OpEvict:
		act.kind = actEvict
		a.evict(a.record(act, blocks), blocks, pool.IDs)
	case event.OpReset:
		a.evict(a.record(action{kind: actReset}, hashedBlocks(pool.IDs)), hashedBlocks(pool.IDs), pool.IDs)
	case event.OpHash:
		for i, identity := range op.IDs.All() {
			if b := blocks[i]; b != pool.Null {
				a.identities.uncache(pool.IDs[b])
				a.identities.cache(identity, id)
			}
		}
	case event.OpHold:
		act.kind = actHold
		a.record(act, nil)
	case event.OpRelease:
		var freed int32
		for _, b := range blocks {
			if pool.Refs[b] == 1 {
				freed++
			}
		}
		a.freed[id] += freed
		if act.kind = actRelease; len(op.Blocks) == 0 {
			act.kind = actReleaseTable
		}
		a.record(act, op.Blocks)
	}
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
func (a *Analysis) record(act action, blocks []int32) int32 {
	act.time, act.step = a.now, a.steps.len-1
	return a.journal.add(act, blocks)
}

// churnSample says how many blocks had been evicted before a journal entry.
type churnSample struct {
	entry     int32
	evictions int
}

// evictedSince returns about how many blocks have been evicted from a journal entry on, erring high. The free queue
// is first in, first out, so a pool larger by that many would still hold what the entry evicted.
func (a *Analysis) evictedSince(entry int32) int {
	i := firstWhere(len(a.churn), func(i int) bool { return a.churn[i].entry > entry })
	return a.state.Totals.Evictions - a.churn[max(i-1, 0)].evictions
}

// evict takes from the blocks of a journal entry the identities that they had.
func (a *Analysis) evict(entry int32, blocks []int32, identities []int64) {
	var count int32
	for offset, b := range blocks {
		if identity := identities[b]; identity != 0 {
			a.identities.evict(identity, entry, int32(offset))
			count++
		}
	}
	if n := len(a.churn); n == 0 || a.state.Totals.Evictions-a.churn[n-1].evictions > a.state.Pool.Capacity()/64 {
		a.churn = append(a.churn, churnSample{entry, a.state.Totals.Evictions})
	}
	switch act := a.journal.action(entry); {
	case act.kind == actReset:
		a.note(note{kind: noteReset, count: count})
	case count > 0 && act.kind != actLost:
		a.noteEviction(act.req, count)
	}
}
