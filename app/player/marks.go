package player

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

const (
	longestStep     = 2       // seconds for which a paused view still finds its step's marks
	maxMarkedBlocks = 1 << 16 // more than this at once would be a blur
)

// Kind says what happened to a Mark's blocks.
type Kind uint8

// The kinds.
const (
	Allocated Kind = iota
	Hit
	Released
	Evicted
	Preempted // released by a request that was preempted
)

// Mark is something that has just happened to some blocks.
type Mark struct {
	Time   float64
	Kind   Kind
	Req    int
	Blocks []int32 // in table order
}

// Marks holds the recent marks.
type Marks struct {
	List []Mark // oldest first

	state   *state.State
	now     float64                 // of the event being applied
	near    func(*event.Event) bool // whether an event is near enough to where the seek ends to leave marks
	marking bool                    // the event being applied is
	window  float64
	arena   []int32
	blocks  int
}

func (m *Marks) watch(c *store.Cursor) {
	m.state = c.State
	c.State.OnOp = m.op
	c.Before = m.before
	c.After = m.after
	c.Jumped = func() { m.List, m.blocks = nil, 0 }
}

func (m *Marks) before(e *event.Event) {
	m.now, m.marking = e.Time, m.near(e)
	keep := 0
	for keep < len(m.List) && (m.List[keep].Time < e.Time-max(m.window, longestStep) || m.blocks > maxMarkedBlocks) {
		m.blocks -= len(m.List[keep].Blocks)
		keep++
	}
	m.List = m.List[keep:]
	if p, ok := e.Payload.(*event.Patch); ok && m.marking {
		m.patch(p)
	}
}

// after finds the releases of preempted requests, which an engine may report on either side of the preemption.
func (m *Marks) after(e *event.Event) {
	p, ok := e.Payload.(*event.Schedule)
	if !ok {
		return
	}
	for i := range p.Ops {
		if p.Ops[i].Kind != event.OpPreempt {
			continue
		}
		for j := len(m.List) - 1; j >= 0 && m.List[j].Time == m.now; j-- {
			if mark := &m.List[j]; mark.Kind == Released && mark.Req == p.Ops[i].Req {
				mark.Kind = Preempted
			}
		}
	}
}

func (m *Marks) op(op *event.Op, _ *state.Request, blocks []int32) {
	if !m.marking {
		return
	}
	pool := &m.state.Pool
	switch op.Kind {
	case event.OpHit:
		m.add(Hit, op.Req, blocks)
	case event.OpRelease:
		m.add(Released, op.Req, blocks)
	case event.OpAlloc, event.OpEvict:
		if op.Kind == event.OpAlloc {
			m.add(Allocated, op.Req, blocks)
		}
		if evicted := m.add(Evicted, op.Req, blocks); evicted != nil {
			evicted.Blocks = slices.DeleteFunc(evicted.Blocks, func(b int32) bool { return pool.IDs[b] == 0 })
			m.blocks -= len(blocks) - len(evicted.Blocks)
		}
	}
}

// patch infers marks from what changed, because an imported file gives no causes.
func (m *Marks) patch(p *event.Patch) {
	pool := &m.state.Pool
	var changed [Preempted][]int32
	for _, b := range p.Blocks {
		if int(b.Block) >= len(pool.Refs) {
			continue
		}
		kind, wasHashed := Allocated, pool.IDs[b.Block] != 0
		switch refs := pool.Refs[b.Block]; {
		case wasHashed && b.ID == 0:
			kind = Evicted
		case b.Refs < refs:
			kind = Released
		case b.Refs == refs:
			continue
		case wasHashed:
			kind = Hit
		}
		changed[kind] = append(changed[kind], b.Block)
	}
	for kind, blocks := range changed {
		m.add(Kind(kind), 0, blocks)
	}
}

func (m *Marks) add(kind Kind, req int, blocks []int32) *Mark {
	if len(blocks) == 0 {
		return nil
	}
	if len(m.arena)+len(blocks) > cap(m.arena) {
		m.arena = make([]int32, 0, max(len(blocks), 1<<14))
	}
	m.arena = append(m.arena, blocks...)
	m.List = append(m.List, Mark{m.now, kind, req, m.arena[len(m.arena)-len(blocks):]})
	m.blocks += len(blocks)
	return &m.List[len(m.List)-1]
}
