package kvcache

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/state"
)

// Restore makes a new manager's pool a recorded one. groupOf returns the group in which a cached block was hashed.
//
// A recording does not say which of two blocks with one identity was hashed first. The lower number is taken.
func (m *Manager) Restore(from *state.Pool, groupOf func(block int32) int) {
	pool := &m.pool
	pool.links[0], pool.free = link{}, 0
	for b := range from.Free() {
		if pool.enqueue(b, pool.tail()); pool.firstCached == 0 && from.IDs[b] != 0 {
			pool.firstCached = b
		}
	}
	for b := int32(1); b < int32(m.NumBlocks); b++ {
		if pool.blocks[b].refs = from.Refs[b]; from.IDs[b] != 0 {
			pool.hash(b, from.IDs[b], int32(groupOf(b)))
		}
	}
}

// RestoreTables gives a sequence its recorded tables. Each has been hashed up to its last block with an identity.
func (m *Manager) RestoreTables(s *Sequence, tables [][]int32) {
	for i, blocks := range tables {
		t := &s.tables[i]
		t.blocks, t.hashed = slices.Clone(blocks), len(blocks)
		for t.hashed > 0 && m.pool.blocks[blocks[t.hashed-1]].id == 0 {
			t.hashed--
		}
	}
}
