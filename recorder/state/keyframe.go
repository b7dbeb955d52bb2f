package state

import (
	"errors"
	"maps"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// Keyframe returns the whole state. It shares memory with s, so it is valid until the next Apply.
func (s *State) Keyframe() *event.Keyframe {
	pool := &s.Pool
	k := &event.Keyframe{Totals: new(s.Totals), Free: pool.freeQueue()}
	k.FreeIDs, k.Paused = s.identities(k.Free), s.Paused
	k.Running, k.Waiting, k.Aside = s.requestStates(s.Running), s.requestStates(s.Waiting), s.requestStates(s.aside())
	for _, b := range slices.Sorted(maps.Keys(s.held)) {
		k.Held = append(k.Held, slices.Repeat([]int32{b}, int(s.held[b]))...)
	}
	k.Blocks = s.exceptions()
	for _, step := range s.InFlight {
		k.Steps = append(k.Steps, step.StepState)
	}
	if s.Last != nil && s.Last.Done {
		k.Steps = append(k.Steps, s.Last.StepState)
	}
	return k
}

// freeQueue lists the free queue. Each link has to wait for the one before it, so it goes in from both ends at once.
func (p *Pool) freeQueue() []int32 {
	queue := make([]int32, p.queued)
	next, prev, front, back := p.next, p.prev, p.sentinel(), p.sentinel()
	for i, j := 0, len(queue)-1; i <= j; i, j = i+1, j-1 {
		front, back = next[front], prev[back]
		queue[i], queue[j] = front, back
	}
	return queue
}

// exceptions returns the blocks whose references or identity the tables, Held and the free queue do not give.
func (s *State) exceptions() (blocks []event.BlockState) {
	pool, anyHeld := &s.Pool, len(s.held) > 0
	for b, named := range s.references() {
		inTables, id := named, pool.IDs[b]
		if anyHeld && named > 0 {
			inTables -= s.held[int32(b)]
		}
		listed := max(inTables-1, pool.next[b]) >= 0 // in a table or free, without a branch that is hard to predict
		if pool.Refs[b] != named || id < 0 || !listed && id > 0 {
			blocks = append(blocks, event.BlockState{Block: int32(b), Refs: pool.Refs[b], ID: id})
		}
	}
	return blocks
}

// references counts, for each block, the table entries and held references that name it.
func (s *State) references() []int32 {
	named := make([]int32, len(s.Pool.Refs))
	for _, r := range s.live {
		for _, table := range r.Tables {
			for _, b := range table {
				named[b]++
			}
		}
	}
	for b, n := range s.held {
		named[b] += n
	}
	if s.Pool.Null >= 0 {
		named[s.Pool.Null] = 0
	}
	return named
}

// aside returns the live requests that are in neither list, by handle.
func (s *State) aside() []*Request {
	if len(s.live) == len(s.Running)+len(s.Waiting) {
		return nil
	}
	rest := maps.Clone(s.live)
	for _, r := range slices.Concat(s.Running, s.Waiting) {
		delete(rest, r.Req)
	}
	return slices.SortedFunc(maps.Values(rest), func(a, b *Request) int { return a.Req - b.Req })
}

func (s *State) requestStates(requests []*Request) []event.RequestState {
	states := make([]event.RequestState, len(requests))
	for i, r := range requests {
		states[i] = event.RequestState{Request: r.Request, Progress: r.Progress}
		if !slices.ContainsFunc(r.Tables, func(table []int32) bool { return len(table) > 0 }) {
			continue
		}
		for _, table := range r.Tables {
			states[i].Tables = append(states[i].Tables, table)
			states[i].TableIDs = append(states[i].TableIDs, s.identities(table))
		}
	}
	return states
}

// identities lists the blocks' identities, without trailing zeros. Unknown ones are left to Keyframe.Blocks.
func (s *State) identities(blocks []int32) event.IDs {
	ids := make(event.IDs, 0, 128) // on the stack, and enough for most tables
	for known := s.Pool.IDs; len(blocks) > 0; {
		// One identity or two may join the run before them, so Append decides. The rest of a run is only counted.
		ids, blocks = ids.Append(max(known[blocks[0]], 0)), blocks[1:]
		if last := &ids[len(ids)-1]; last.Len > 1 {
			n := continuing(known, blocks, *last)
			last.Len, blocks = last.Len+int32(n), blocks[n:]
		}
	}
	if n := len(ids); n > 0 && ids[n-1].First == 0 {
		ids = ids[:n-1]
	}
	return append(event.IDs(nil), ids...)
}

// continuing returns how many of the first blocks have the identities that come next in a run.
func continuing(ids []int64, blocks []int32, r event.Run) int {
	step := stepOf(r)
	if r.Down {
		blocks = blocks[:min(int64(len(blocks)), r.First-int64(r.Len))] // it cannot go below 1
	}
	want := r.First + step*int64(r.Len)
	for i, b := range blocks {
		if ids[b] != want {
			return i
		}
		want += step
	}
	return len(blocks)
}

func (s *State) restore(k *event.Keyframe) error {
	s.Pool.clear()
	err := s.fill(k)
	if s.Pool.recount(); err != nil {
		return err
	}
	for _, b := range k.Blocks {
		if err := s.checkBlocks(b.Block); err != nil {
			return err
		}
		s.Pool.set(b.Block, b.Refs, b.ID)
	}
	return s.restoreSteps(k.Steps)
}

// fill restores the requests and the blocks that they and the free queue name. It leaves the pool's counts behind,
// since a seek waits for it and one count at the end is quicker.
func (s *State) fill(k *event.Keyframe) (err error) {
	s.live, s.held, s.listed = map[int]*Request{}, map[int32]int32{}, 0
	s.Running, s.Waiting, s.InFlight, s.Last, s.Done, s.InGap = nil, nil, nil, nil, nil, false
	s.Paused = k.Paused
	if k.Totals != nil {
		s.Totals = *k.Totals
	}
	if s.Running, err = s.restoreRequests(k.Running, true); err != nil {
		return err
	}
	if s.Waiting, err = s.restoreRequests(k.Waiting, false); err != nil {
		return err
	}
	if _, err = s.restoreRequests(k.Aside, false); err != nil {
		return err
	}
	if err := errors.Join(s.restoreIDs(k.Free, k.FreeIDs), s.checkBlocks(k.Held...)); err != nil {
		return err
	}
	s.Pool.refer(k.Held)
	s.hold(k.Held, 1)
	s.Pool.pushBack(k.Free...)
	return nil
}

func (s *State) restoreRequests(states []event.RequestState, running bool) ([]*Request, error) {
	requests := make([]*Request, 0, len(states))
	for i := range states {
		from := &states[i]
		r, err := s.add(&from.Request, from.Progress)
		if err != nil {
			return nil, err
		}
		if len(from.Tables) > len(r.Tables) {
			return nil, errors.New("a request has more block tables than the header has groups")
		}
		for group, table := range from.Tables {
			var ids event.IDs
			if group < len(from.TableIDs) {
				ids = from.TableIDs[group]
			}
			if err := errors.Join(s.restoreIDs(table, ids), s.splice(r, group, 0, 0, table)); err != nil {
				return nil, err
			}
			s.Pool.refer(table)
		}
		r.Running = running
		requests = append(requests, r)
	}
	return requests, nil
}

func (s *State) restoreIDs(blocks []int32, ids event.IDs) error {
	if err := s.checkBlocks(blocks...); err != nil {
		return err
	}
	if ids.Len() > len(blocks) {
		return errors.New("a list of identities is longer than its list of blocks")
	}
	named := s.Pool.IDs
	for _, run := range ids {
		if id, step := run.First, stepOf(run); id != 0 {
			for _, b := range blocks[:run.Len] {
				named[b] = id
				id += step
			}
		}
		blocks = blocks[run.Len:]
	}
	return nil
}

func (s *State) restoreSteps(states []event.StepState) error {
	for _, from := range states {
		step := &Step{StepState: from, Seen: true}
		step.Grants = slices.Clone(from.Grants)
		for _, g := range step.Grants {
			if err := checkTokens(g.Req, g.Tokens, g.End, g.End-g.Tokens); err != nil {
				return err
			}
			step.Tokens += g.Tokens
			step.requests = append(step.requests, s.live[g.Req])
		}
		if s.Last = step; !step.Done {
			s.InFlight = append(s.InFlight, step)
		}
	}
	return nil
}
