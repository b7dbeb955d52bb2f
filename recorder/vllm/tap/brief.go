package tap

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// This file spells out what a plugin says briefly when it is asked to.

// The first number of each of brief.py's tuples.
const (
	briefAlloc = iota
	briefHash
	briefRelease
	briefTable
)

// unmarshalBrief reads one of brief.py's tuples as the op that it stands for.
func (op *rawOp) unmarshalBrief(text []byte) error {
	var (
		kind, block, refs, front int32
		h                        hash
	)
	fields := []any{&kind, &op.ID, &op.Group}
	switch text[1] - '0' {
	case briefAlloc:
		op.Op, fields = "alloc", append(fields, &block)
	case briefHash:
		op.Op, fields = "hash", append(fields, &block, &op.At, &h)
	case briefRelease:
		op.Op, fields = "release", append(fields, &block, &refs, &front)
	case briefTable:
		op.Op, fields = "table", append(fields, &op.At, &op.Blocks)
	}
	want := len(fields)
	if err := json.Unmarshal(text, &fields); err != nil {
		return err
	}
	switch {
	case len(fields) != want || kind > briefTable:
		return errors.New("a brief op is of no known form")
	case kind == briefAlloc:
		op.Blocks = []int32{block}
	case kind == briefHash:
		op.Blocks, op.Hashes = []int32{block}, []hash{h}
	case kind == briefRelease:
		if op.Blocks, op.Refs = []int32{block}, []int32{refs}; front > 0 {
			op.Front = []int32{block}
		}
	}
	return nil
}

// setTableEnd gives r a table of raw.At null blocks, and then raw's.
func (s *Stream) setTableEnd(raw *rawOp, r *tracked) error {
	if raw.At < 0 || raw.At > event.MaxBlocks {
		return errors.New("a table's length is out of range")
	}
	return s.setTable(r, raw.Group, append(slices.Repeat([]int32{s.state.Pool.Null}, raw.At), raw.Blocks...))
}

// spellGrants adds a step's list of grants to its CountsByID. The step's ops must have been applied.
func (s *Stream) spellGrants(m *message) error {
	if m.Grants == nil {
		return nil
	}
	if len(m.Grants) != len(s.state.Running) {
		return errors.New("the running requests and their grants differ in number")
	}
	if m.CountsByID == nil {
		m.CountsByID = map[string]int{}
	}
	for i, r := range s.state.Running {
		if m.Grants[i] != 1 {
			m.CountsByID[r.ID] = m.Grants[i]
		}
	}
	return nil
}

// generated returns how many tokens a completion brought a request that its step had granted some.
func (m *message) generated(id string) int {
	if m.Outputs != nil {
		return m.Outputs[id]
	}
	if tokens, listed := m.CountsByID[id]; listed {
		return tokens
	}
	return 1
}
