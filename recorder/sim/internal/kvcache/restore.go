package kvcache

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/internal/kvspec"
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

// RestoreTables gives a sequence its recorded tables. Full attention has been hashed up to its last full block with an
// identity. Other groups hash with gaps, and are taken to have been offered all that they could have been.
func (m *Manager) RestoreTables(s *Sequence, tables [][]int32) {
	for i, blocks := range tables {
		t, g := &s.tables[i], m.groups[i].base()
		t.blocks, t.hashed = slices.Clone(blocks), min(len(blocks), min(s.Computed, m.Identities(s)*m.IdentitySize)/g.BlockSize)
		for g.Kind == kvspec.FullAttention && t.hashed > 0 && m.pool.blocks[blocks[t.hashed-1]].id == 0 {
			t.hashed--
		}
		if g.Kind == kvspec.Mamba {
			t.states = &mambaStates{running: len(blocks) > 0}
		}
		for place, b := range blocks {
			if m.pool.lengths != nil {
				m.pool.lengths[b] = int32(min((place+1)*g.BlockSize, s.Computed/m.IdentitySize*m.IdentitySize))
			}
		}
	}
}
