package state

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// Fault is one way in which a recording contradicts itself. docs/reference/format.md lists the rules.
type Fault struct {
	Line   int    `json:"line"`
	Step   int    `json:"step"`
	Rule   string `json:"rule"`
	Detail string `json:"detail"`
}

// Checker folds a recording and reports its faults.
type Checker struct {
	State *State

	report     func(Fault)
	line, step int
	named      []int32 // for each block, the references that tables and holds account for
	touched    []int32 // blocks whose two counts may have parted during this event
	started    bool    // some event other than the header has changed state
	deltas     map[int]int
	hasDeltas  bool // an imported file may leave them out altogether
}

// NewChecker returns a Checker that calls report for each fault, in order.
func NewChecker(h *event.Header, report func(Fault)) (*Checker, error) {
	s, err := New(h)
	if err != nil {
		return nil, err
	}
	c := &Checker{State: s, report: report, named: make([]int32, len(s.Pool.Refs)), deltas: map[int]int{}}
	s.OnOp = c.checkOp
	return c, nil
}

func (c *Checker) fault(rule, format string, args ...any) {
	c.report(Fault{Line: c.line, Step: c.step, Rule: rule, Detail: fmt.Sprintf(format, args...)})
}

// Apply folds in the event from that line. An error means, as for State.Apply, that the fold cannot go on.
func (c *Checker) Apply(e *event.Event, line int) error {
	s := c.State
	if _, isHeader := e.Payload.(*event.Header); isHeader || e.IsAnnotation() {
		return s.Apply(e)
	}
	c.line, c.step = line, e.Step
	c.checkOrder(e)
	var err error
	switch p := e.Payload.(type) {
	case *event.Keyframe:
		err = c.applyKeyframe(e, p)
	case *event.Patch:
		err = c.applyPatch(e, p)
	case *event.Schedule:
		if err = s.Apply(e); err == nil {
			c.checkSchedule()
		}
	case *event.Complete:
		if err = s.Apply(e); err == nil {
			c.checkComplete()
		}
	default:
		err = s.Apply(e)
	}
	c.started = true
	for _, b := range c.touched {
		c.checkRefs(b)
	}
	c.touched = c.touched[:0]
	return err
}

func (c *Checker) checkOrder(e *event.Event) {
	s := c.State
	if c.started && e.Time < s.Time {
		c.fault("order", "time goes back from %.6f to %.6f", s.Time, e.Time)
	}
	isStep := false
	switch p := e.Payload.(type) {
	case *event.Keyframe, *event.Gap:
		return
	case *event.Schedule:
		isStep = true
	case *event.Patch:
		isStep = p.Report != nil
	case *event.Complete:
		if i := slices.IndexFunc(s.InFlight, func(f *Step) bool { return f.Step == e.Step }); i > 0 {
			c.fault("order", "step %d completes before step %d", e.Step, s.InFlight[0].Step)
		} else if i < 0 && s.Done != nil && s.Done.Seen {
			c.fault("order", "step %d completes but is not in flight", e.Step)
		}
	}
	if s.InGap {
		c.fault("order", "a %s line follows a gap with no keyframe between", e.Payload.Type())
		s.InGap = false
	}
	if isStep && s.Last != nil && e.Step <= s.Last.Step {
		c.fault("order", "step %d follows step %d", e.Step, s.Last.Step)
	}
}

// checkRefs reports a block once, and then follows the file, so that one lost event is one fault.
func (c *Checker) checkRefs(b int32) {
	pool := &c.State.Pool
	if b != pool.Null && pool.Refs[b] != c.named[b] {
		c.fault("ref_count", "block %d has ref count %d, but block tables name it %d times", b, pool.Refs[b], c.named[b])
		c.named[b] = pool.Refs[b]
	}
}

func (c *Checker) checkAllRefs() {
	c.named = c.State.references()
	for b := range c.named {
		c.checkRefs(int32(b))
	}
}

func (c *Checker) checkSchedule() {
	s := c.State
	c.checkLimits(s.Last.Tokens)
	for _, r := range s.Last.requests {
		if !r.Running {
			c.fault("not_running", "%s is granted tokens but is not running", r.Name())
		}
		c.checkTableLength(r)
	}
}

func (c *Checker) checkLimits(tokens int) {
	s := c.State
	if limit := s.Header.Settings.MaxNumBatchedTokens; limit > 0 && tokens > limit {
		c.fault("token_budget", "%d tokens are scheduled, over max_num_batched_tokens of %d", tokens, limit)
	}
	if limit := s.Header.Settings.MaxNumSeqs; limit > 0 && len(s.Running) > limit {
		c.fault("max_num_seqs", "%d requests are running, over max_num_seqs of %d", len(s.Running), limit)
	}
}

func (c *Checker) checkTableLength(r *Request) {
	for i, group := range c.State.Header.Groups {
		if n := len(r.Tables[i]); r.Computed > n*group.BlockSize &&
			(group.Kind == event.FullAttention || group.Kind == event.SlidingWindow) {
			c.fault("table_too_short", "%s: %d computed tokens in %d blocks of %d", r.Name(), r.Computed, n, group.BlockSize)
		}
	}
}

// hashesEveryBlock reports whether the engine is one that caches each block as soon as it is full.
// Hybrid models, speculation and connectors may all put that off.
func (c *Checker) hashesEveryBlock() bool {
	h := c.State.Header
	return h.Settings.EnablePrefixCaching && len(h.Groups) == 1 && h.Groups[0].Kind == event.FullAttention &&
		h.Settings.NumSpeculativeTokens == 0 && h.Settings.KVConnector == ""
}

func (c *Checker) checkComplete() {
	if !c.hashesEveryBlock() {
		return
	}
	step, size := c.State.Done, c.State.Header.Groups[0].BlockSize
	for i, r := range step.requests {
		// A request that was preempted while the step was in flight has other blocks by now.
		if g := step.Grants[i]; r != nil && !r.gone && r.Running && (r.Preemptions == 0 || c.State.Last == step) {
			c.checkHashed(r, (g.End-g.Tokens)/size, g.End/size)
		}
	}
}

func (c *Checker) checkHashed(r *Request, from, to int) {
	pool, table := &c.State.Pool, r.Tables[0]
	for i := from; i < min(to, len(table)); i++ {
		if b := table[i]; b != pool.Null && pool.IDs[b] == 0 {
			c.fault("full_block_unhashed", "%s: block %d is full but not in the prefix cache", r.Name(), b)
		}
	}
}

func (c *Checker) applyKeyframe(e *event.Event, k *event.Keyframe) error {
	s := c.State
	var folded map[string][]byte
	if c.started && !k.Sync && !s.InGap {
		folded = keyframeParts(s.Keyframe())
	}
	if err := s.Apply(e); err != nil {
		return err
	}
	if folded == nil {
		c.checkAllRefs()
		c.checkFreeQueue()
		return nil
	}
	c.named = slices.Clone(s.Pool.Refs) // what was wrong before has been reported
	written := keyframeParts(s.Keyframe())
	for _, part := range []string{"totals", "requests", "blocks", "steps"} {
		if !bytes.Equal(folded[part], written[part]) {
			c.fault("keyframe", "the keyframe's %s differ from what the events before it add up to", part)
		}
	}
	return nil
}

func keyframeParts(k *event.Keyframe) map[string][]byte {
	parts := map[string][]byte{}
	for name, part := range map[string]*event.Keyframe{
		"totals":   {Totals: k.Totals},
		"requests": {Running: k.Running, Waiting: k.Waiting, Aside: k.Aside},
		"blocks":   {Free: k.Free, FreeIDs: k.FreeIDs, Held: k.Held, Blocks: k.Blocks},
		"steps":    {Steps: k.Steps, Paused: k.Paused},
	} {
		parts[name], _ = (&event.Event{Payload: part}).AppendLine(nil) // a state holds only finite numbers
	}
	return parts
}

func (c *Checker) checkFreeQueue() {
	pool := &c.State.Pool
	for b, refs := range pool.Refs {
		if b := int32(b); b != pool.Null && pool.isFree(b) != (refs == 0) {
			c.fault("free_queue", "block %d has ref count %d, and being in the free queue is %t", b, refs, pool.isFree(b))
		}
	}
}
