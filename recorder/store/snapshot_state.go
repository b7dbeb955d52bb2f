package store

import (
	"cmp"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

type snapshotJSON struct {
	Step    int            `json:"step"`
	Config  configJSON     `json:"config"`
	Pool    poolJSON       `json:"block_pool"`
	Running []sequenceJSON `json:"running"`
	Waiting []sequenceJSON `json:"waiting"`
}

type configJSON struct {
	Model               string `json:"model"`
	BlockSize           int    `json:"block_size"`
	NumBlocks           int    `json:"num_blocks"`
	MaxNumSeqs          int    `json:"max_num_seqs"`
	MaxNumBatchedTokens int    `json:"max_num_batched_tokens"`
	PrefixCaching       bool   `json:"prefix_caching"`
}

type poolJSON struct {
	NumBlocks int     `json:"num_blocks"`
	BlockSize int     `json:"block_size"`
	Free      int     `json:"num_free_blocks"`
	Cached    int     `json:"num_cached_entries"`
	Hits      int     `json:"prefix_cache_hits"`
	Lookups   int     `json:"prefix_cache_lookups"`
	Refs      []int32 `json:"ref_counts"`
	Hashed    []bool  `json:"hashed"`
}

type sequenceJSON struct {
	SeqID     int     `json:"seq_id"`
	RequestID string  `json:"request_id"`
	Status    string  `json:"status"`
	PromptLen int     `json:"prompt_len"`
	Generated int     `json:"num_generated"`
	Computed  int     `json:"num_computed_tokens"`
	Cached    int     `json:"num_cached_prefix_tokens"`
	Table     []int32 `json:"block_table"`
}

// snapshot copies the state. said is what an imported file gave as the pool's totals, or nil.
// The form has no null block, so that one counts as free; and it has one table a request, so groups are joined.
func (x *exporter) snapshot(step int, said *event.PoolReport) *snapshotJSON {
	h, pool := x.s.Header, &x.s.Pool
	set := &h.Settings
	if said == nil {
		said = &event.PoolReport{Free: len(pool.Refs) - pool.Used - pool.Shared, Cached: pool.Hashed, Hits: x.s.Totals.Hits, Lookups: x.s.Totals.Queries}
		if h.Counters.Unit == "tokens" && set.BlockSize > 0 {
			said.Hits, said.Lookups = said.Hits/set.BlockSize, said.Lookups/set.BlockSize
		}
	}
	hashed := make([]bool, len(pool.IDs))
	for b, id := range pool.IDs {
		hashed[b] = id != 0
	}
	return &snapshotJSON{
		Step:    step,
		Config:  configJSON{h.Model, set.BlockSize, set.NumBlocks, set.MaxNumSeqs, set.MaxNumBatchedTokens, set.EnablePrefixCaching},
		Pool:    poolJSON{set.NumBlocks, set.BlockSize, said.Free, said.Cached, said.Hits, said.Lookups, append([]int32{}, pool.Refs...), hashed},
		Running: x.sequences(x.s.Running),
		Waiting: x.sequences(x.s.Waiting),
	}
}

func (x *exporter) sequences(requests []*state.Request) []sequenceJSON {
	ahead := map[int]int{} // tokens of steps in flight, which the form counts only when they complete
	for _, step := range x.s.InFlight {
		for _, g := range step.Grants {
			ahead[g.Req] += g.Tokens
		}
	}
	list := make([]sequenceJSON, len(requests))
	for i, r := range requests {
		name := x.names[r.Req]
		q := sequenceJSON{name.seq, name.id, "waiting", r.PromptLen, r.Generated, max(r.Computed-ahead[r.Req], 0), r.Cached, []int32{}}
		if r.Running {
			if q.Status = "running"; q.Computed < max(r.PromptLen, r.NumTokens()-1) {
				q.Status = "prefilling"
			}
		} else if r.Preemptions > 0 {
			q.Status = "preempted"
		}
		q.Status = cmp.Or(r.Status, q.Status)
		for _, table := range r.Tables {
			for _, b := range table {
				if b != x.s.Pool.Null {
					q.Table = append(q.Table, b)
				}
			}
		}
		list[i] = q
	}
	return list
}
