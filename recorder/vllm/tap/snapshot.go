package tap

import (
	"errors"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// snapshot gathers the parts of a snapshot as they come.
type snapshot struct {
	rawBlocks
	running, waiting []*rawRequest
}

func (p *snapshot) add(m *message) {
	switch {
	case m.Blocks != nil && len(p.Next) <= event.MaxBlocks:
		p.Next, p.Refs = append(p.Next, m.Blocks.Next...), append(p.Refs, m.Blocks.Refs...)
		p.Hashes = append(p.Hashes, m.Blocks.Hashes...)
	case m.Request == nil:
	case m.Kind == "running":
		p.running = append(p.running, m.Request)
	default:
		p.waiting = append(p.waiting, m.Request)
	}
}

func (p *snapshot) hashesOf(blocks []int32) []hash {
	hashes := make([]hash, len(blocks))
	for i, b := range blocks {
		hashes[i] = p.Hashes[b]
	}
	return hashes
}

// restore makes the keyframe that the parts and their closing message add up to.
func (s *Stream) restore(m *message, now float64) error {
	parts := s.parts
	s.parts = snapshot{}
	s.gap(now, "the tap started afresh")
	k, err := s.keyframe(&parts, m, now)
	if err == nil {
		err = s.state.Apply(&event.Event{Time: now, Payload: k})
	}
	if err != nil {
		return err
	}
	live := map[string]*tracked{}
	states := slices.Concat(k.Running, k.Waiting)
	for i, raw := range slices.Concat(parts.running, parts.waiting) {
		live[raw.ID] = &tracked{Request: s.state.Request(states[i].Req), arrival: raw.Arrival}
	}
	if len(live) != len(states) {
		return errors.New("two live requests have the same id")
	}
	s.live, s.synced = live, true
	s.skipped, s.polls, s.lastStop = nil, nil, event.Stop{}
	s.emit(now, k)
	if m.Offload != nil && m.Offload.Used != 0 {
		s.emit(now, &event.Offload{Used: m.Offload.Used})
	}
	return nil
}

func (s *Stream) keyframe(p *snapshot, m *message, now float64) (*event.Keyframe, error) {
	size := len(s.state.Pool.Refs)
	if len(p.Next) != size || len(p.Hashes) != size || (len(p.Refs) != size && len(p.Refs) != 0) {
		return nil, errors.New("the pool has changed size")
	}
	k := &event.Keyframe{Sync: true}
	if pause := pauses[m.Pause]; pause != event.PauseOver {
		k.Paused = pause
	}
	unnamed := make([]int32, size) // references that no table accounts for
	copy(unnamed, p.Refs)
	listed := make([]bool, size)
	var err error
	if k.Running, err = s.requestStates(p, p.running, unnamed, listed, now); err != nil {
		return nil, err
	}
	if k.Waiting, err = s.requestStates(p, p.waiting, unnamed, listed, now); err != nil {
		return nil, err
	}
	for b := m.Head; b >= 0; b = p.Next[b] {
		if int(b) >= size || len(k.Free) == size {
			return nil, errors.New("the free queue is broken")
		}
		k.Free, listed[b] = append(k.Free, b), true
	}
	k.FreeIDs = s.ids.list(p.hashesOf(k.Free))
	for i, refs := range unnamed {
		b := int32(i)
		if b == s.state.Pool.Null || (len(p.Refs) == 0 && listed[b]) {
			continue
		}
		total := int32(1)
		if len(p.Refs) == 0 {
			refs = total // it is neither free nor in a table, so something holds it
		} else {
			total = p.Refs[b]
		}
		if len(k.Held)+int(refs) > event.MaxListed {
			return nil, errors.New("a reference count is out of range")
		}
		k.Held = append(k.Held, slices.Repeat([]int32{b}, int(max(refs, 0)))...)
		if refs < 0 || (!listed[b] && p.Hashes[b] != 0) {
			k.Blocks = append(k.Blocks, event.BlockState{Block: b, Refs: total, ID: s.ids.of(p.Hashes[b])})
		}
	}
	if len(m.Steps) > event.MaxInFlight {
		return nil, errors.New("too many steps are in flight")
	}
	k.Steps = s.stepStates(m, slices.Concat(k.Running, k.Waiting))
	return k, nil
}

func (s *Stream) requestStates(p *snapshot, raws []*rawRequest, unnamed []int32, listed []bool, now float64) ([]event.RequestState, error) {
	states := make([]event.RequestState, len(raws))
	for i, raw := range raws {
		r := &states[i]
		if known := s.live[raw.ID]; known != nil {
			r.Request, r.Progress = s.describe(raw, known.Req), known.Progress
			r.Arrival, r.Unseen = known.Arrival, known.Unseen
		} else {
			s.handles++
			r.Request, r.Queued = s.describe(raw, s.handles), now
			r.Unseen = true
		}
		r.Computed, r.Generated, r.Blocked = raw.Computed, raw.Generated, blockedReason(raw.Status)
		r.Preemptions = max(r.Preemptions, raw.Preemptions)
		switch raw.Status {
		case "PREEMPTED":
			r.Preemptions = max(r.Preemptions, 1)
			r.Admissions = max(r.Admissions, r.Preemptions)
		case "RUNNING":
			r.Admissions = max(r.Admissions, r.Preemptions+1)
		}
		for _, table := range raw.Tables {
			if !s.inPool(table) {
				return nil, errors.New("a block is outside the pool")
			}
			for _, b := range table {
				unnamed[b]--
				listed[b] = true
			}
			r.Tables, r.TableIDs = append(r.Tables, table), append(r.TableIDs, s.ids.list(p.hashesOf(table)))
		}
	}
	return states, nil
}

// stepStates lists the steps in flight. For a new engine it also numbers its steps, so that they follow on in the file.
func (s *Stream) stepStates(m *message, requests []event.RequestState) []event.StepState {
	if !s.numbered {
		first := m.Step + 1
		if len(m.Steps) > 0 {
			first = m.Steps[0].Step
		}
		s.stepOffset, s.numbered = s.step+1-first, true
	}
	s.step = m.Step + s.stepOffset
	steps := make([]event.StepState, len(m.Steps))
	for i, raw := range m.Steps {
		steps[i] = event.StepState{Step: raw.Step + s.stepOffset, Start: event.Round(raw.Time + s.clock)}
	}
	for _, r := range requests {
		end := r.Computed
		for i, raw := range slices.Backward(m.Steps) {
			if tokens := raw.Grants[r.ID]; tokens > 0 {
				if tokens > end { // it has been preempted since, and its output may still count
					end = max(tokens, r.PromptLen+r.Generated)
				}
				decode := end-tokens >= max(r.PromptLen, r.PromptLen+r.Generated-1)
				steps[i].Grants = append(steps[i].Grants, event.Grant{Req: r.Req, Tokens: tokens, End: end, Decode: decode})
				end -= tokens
			}
		}
	}
	return steps
}
