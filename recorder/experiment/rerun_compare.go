package experiment

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// changes lists what either side touched in one event. States are compared and not ops, since several lists of ops
// can say the same; and only where they were touched, since a pool is large.
type changes struct {
	blocks   []int32
	requests []int
	released int // blocks, since the free queues were last compared
	// Queues that were equal stay so under equal moves, which spares walking a long one at every step.
	recordedMoves, simulatedMoves []queueMove
	misplaced                     bool // an arrival joined the two queues at different places
}

// queueMove is an op that changes the running list or the waiting queue.
type queueMove struct {
	kind    event.OpKind
	req, at int
}

func (c *changes) reset() {
	c.blocks, c.requests = c.blocks[:0], c.requests[:0]
	c.recordedMoves, c.simulatedMoves, c.misplaced = c.recordedMoves[:0], c.simulatedMoves[:0], false
}

func (c *changes) noteRecorded(op *event.Op, r *state.Request, blocks []int32) {
	c.note(op, r, blocks, &c.recordedMoves)
}

func (c *changes) noteSimulated(op *event.Op, r *state.Request, blocks []int32) {
	c.note(op, r, blocks, &c.simulatedMoves)
}

func (c *changes) note(op *event.Op, r *state.Request, blocks []int32, moves *[]queueMove) {
	c.blocks = append(c.blocks, blocks...)
	if r != nil {
		c.requests = append(c.requests, r.Req)
	}
	switch op.Kind {
	case event.OpRelease, event.OpRequeue:
		c.released += len(blocks) + 1
	case event.OpAdmit, event.OpPreempt, event.OpFinish, event.OpMove:
		*moves = append(*moves, queueMove{op.Kind, op.Req, op.At})
	}
}

func (c *changes) queuesMayDiffer() bool {
	return c.misplaced || !slices.Equal(c.recordedMoves, c.simulatedMoves)
}

// compare returns the first way in which the two states differ after an event, or nil.
func (r *Rerun) compare(recorded, own event.Payload) *Difference {
	a, b := r.recorded, r.simulated
	if _, isStep := own.(*event.Schedule); isStep && !slices.Equal(a.Last.Grants, b.Last.Grants) {
		return firstDifference("tokens granted", grants(a), grants(b))
	}
	if _, completed := own.(*event.Complete); completed && !slices.Equal(a.Done.Outputs, b.Done.Outputs) {
		return firstDifference("tokens generated", outputs(a), outputs(b))
	}
	if same := func(x, y *state.Request) bool { return x.Req == y.Req }; r.touched.queuesMayDiffer() {
		if !slices.EqualFunc(a.Running, b.Running, same) {
			return firstDifference("running requests", names(a.Running), names(b.Running))
		}
		if !slices.EqualFunc(a.Waiting, b.Waiting, same) {
			return firstDifference("waiting requests", names(a.Waiting), names(b.Waiting))
		}
	}
	for _, handle := range r.touched.requests {
		if x, y := a.Request(handle), b.Request(handle); x != nil && y != nil {
			if d := compareRequests(x, y); d != nil {
				return d
			}
		}
	}
	for _, n := range r.touched.blocks {
		if a.Pool.Refs[n] != b.Pool.Refs[n] || a.Pool.IDs[n] != b.Pool.IDs[n] {
			return &Difference{What: fmt.Sprint("block ", n), Recorded: blockText(a, n), Simulated: blockText(b, n)}
		}
	}
	if a.Pool.Counts != b.Pool.Counts {
		return &Difference{What: "blocks", Recorded: fmt.Sprintf("%+v", a.Pool.Counts), Simulated: fmt.Sprintf("%+v", b.Pool.Counts)}
	}
	// An engine that keeps no statistics has no counters.
	if x, isStep := recorded.(*event.Schedule); isStep && a.Header.Counters.Per != "" {
		if y := own.(*event.Schedule); x.Lookups != y.Lookups || x.Queries != y.Queries || !r.sameHits(x.Hits, y.Hits) {
			return &Difference{What: "prefix-cache counters", Recorded: counters(x), Simulated: counters(y)}
		}
	}
	// A small pool's free queue is compared after every release, and a large one's when that has become cheap.
	if size := len(a.Pool.Refs); r.touched.released > 0 && (size <= 4096 || r.touched.released >= size) {
		return r.compareFreeQueues()
	}
	return nil
}

func compareRequests(recorded, simulated *state.Request) *Difference {
	for group, table := range recorded.Tables {
		if slices.Equal(table, simulated.Tables[group]) {
			continue
		}
		what := "block table of " + recorded.Name()
		if len(recorded.Tables) > 1 {
			what += fmt.Sprint(" in group ", group)
		}
		return firstDifference(what, table, simulated.Tables[group])
	}
	if recorded.Running && recorded.Computed != simulated.Computed {
		return &Difference{What: "computed tokens of " + recorded.Name(), Recorded: fmt.Sprint(recorded.Computed), Simulated: fmt.Sprint(simulated.Computed)}
	}
	return nil
}

// sameHits allows for what a recording cannot say. Under async scheduling a victim's last full block may never have
// been hashed, and so has no identity yet. If a request with the same output holds it, a lookup that fails to admit
// the victim counts one block more, and only releases up to 0.11.0 count such lookups.
func (r *Rerun) sameHits(recorded, own int) bool {
	if recorded <= own || r.config.Rules.ResumesUncounted {
		return recorded == own
	}
	size, unnamed := r.config.BlockSize, 0
	for _, was := range r.recorded.Waiting {
		if req := r.requests[was.Req]; req != nil && req.known.Len() < (was.NumTokens()-1)/size {
			unnamed++
		}
	}
	return (recorded-own)%size == 0 && recorded-own <= unnamed*size
}

func (r *Rerun) compareFreeQueues() *Difference {
	r.touched.released = 0
	r.recordedFree = slices.AppendSeq(r.recordedFree[:0], r.recorded.Pool.Free())
	r.simulatedFree = slices.AppendSeq(r.simulatedFree[:0], r.simulated.Pool.Free())
	return firstDifference("free queue", r.recordedFree, r.simulatedFree)
}

// firstDifference shows two lists from where they part. It returns nil if they do not.
func firstDifference[T comparable](what string, recorded, simulated []T) *Difference {
	at := 0
	for at < min(len(recorded), len(simulated)) && recorded[at] == simulated[at] {
		at++
	}
	if at == len(recorded) && at == len(simulated) {
		return nil
	}
	show := func(list []T) string {
		const most = 6
		var parts []string
		for _, item := range list[at:min(at+most, len(list))] {
			parts = append(parts, fmt.Sprint(item))
		}
		if len(list) > at+most {
			parts = append(parts, "...")
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	if at > 0 {
		what += fmt.Sprintf(", after the first %d", at)
	}
	return &Difference{What: what, Recorded: show(recorded), Simulated: show(simulated)}
}

func nameOf(s *state.State, handle int) string {
	if r := s.Request(handle); r != nil {
		return r.Name()
	}
	return (&event.Request{Req: handle}).Name()
}

func grants(s *state.State) (list []string) {
	for _, g := range s.Last.Grants {
		list = append(list, fmt.Sprintf("%s: %d from %d", nameOf(s, g.Req), g.Tokens, g.End-g.Tokens))
	}
	return list
}

func outputs(s *state.State) (list []string) {
	for _, out := range s.Done.Outputs {
		list = append(list, fmt.Sprintf("%s: %d", nameOf(s, out.Req), out.Tokens))
	}
	return list
}

func names(requests []*state.Request) (list []string) {
	for _, r := range requests {
		list = append(list, fmt.Sprintf("%s (req %d)", r.Name(), r.Req))
	}
	return list
}

func blockText(s *state.State, b int32) string {
	return fmt.Sprintf("ref count %d, identity %d", s.Pool.Refs[b], s.Pool.IDs[b])
}

func counters(s *event.Schedule) string {
	return fmt.Sprintf("%d lookups, %d tokens asked for, %d hit", s.Lookups, s.Queries, s.Hits)
}
