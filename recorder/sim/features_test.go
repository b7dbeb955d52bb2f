package sim

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/internal/release"
	"github.com/kvreel/kvreel/recorder/workload"
)

// features are the kinds of random scenario beyond the plain engine. Those with a plus mix several.
var features = []string{"window", "chunked", "mamba", "speculation", "offload", "groups+speculation", "groups+offload", "groups+speculation+offload"}

// featureScenario writes a random scenario for 0.35.0 that has those features, under memory pressure.
func featureScenario(t testing.TB, folder, feature string, seed uint64) string {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 2))
	seed += 1_000_000 * uint64(1+slices.Index(features, feature))
	return scenarioWith(t, folder, seed, release.V(35, 0), func(config map[string]any) {
		e := engineMaker{random, config, config["block_size"].(int), config["max_model_len"].(int), strings.Contains(feature, "offload")}
		for part := range strings.SplitSeq(feature, "+") {
			if part == "groups" {
				part = []string{"window", "window", "mamba", "mamba", "chunked"}[random.IntN(5)]
			}
			map[string]func(){"window": e.window, "chunked": e.chunked, "mamba": e.mamba, "speculation": e.drafter, "offload": e.cpuTier}[part]()
		}
	})
}

type engineMaker struct {
	*rand.Rand
	config       map[string]any
	size, maxLen int
	offloads     bool
}

func (e *engineMaker) between(lo, hi int) int { return lo + e.IntN(hi-lo+1) }
func (e *engineMaker) chance(p float64) bool  { return e.Float64() < p }

func (e *engineMaker) addBlocks(n int) { e.config["num_blocks"] = e.config["num_blocks"].(int) + n }

func (e *engineMaker) retention(grid int, mayBeDense bool) {
	if e.chance(0.25) {
		e.config["prefix_cache_retention_interval"] = grid * e.between(1, 4)
	} else if e.chance(0.25) && mayBeDense {
		e.config["prefix_cache_retention_interval"] = nil
	}
}

func group(kind string, size int, key string, value int) map[string]any {
	return map[string]any{"kind": kind, "block_size": size, key: value}
}

func (e *engineMaker) window() {
	tokens, blocks := e.between(2, e.maxLen/2+2), e.maxLen/e.size
	e.addBlocks(e.between(blocks/2, blocks+2))
	if e.chance(0.5) {
		e.config["sliding_window"] = tokens
		e.retention(e.size, true)
		return
	}
	fullSize := e.size * e.between(1, 2)
	groups := []map[string]any{group("sliding_window", e.size, "sliding_window", tokens)}
	if e.chance(0.5) {
		groups = append(groups, group("sliding_window", e.size, "sliding_window", []int{tokens, e.between(2, e.maxLen)}[e.IntN(2)]))
		e.addBlocks(blocks)
	}
	if e.chance(0.85) {
		groups = slices.Insert(groups, e.IntN(len(groups)+1), group("full_attention", fullSize, "sliding_window", 0))
	}
	e.config["groups"] = groups
	e.retention(fullSize, !e.offloads || fullSize == e.size)
}

func (e *engineMaker) chunked() {
	chunk := e.size * e.between(1, 4)
	e.config["groups"] = []map[string]any{
		group("chunked_local_attention", e.size, "attention_chunk_size", max(chunk, 2)), group("full_attention", e.size, "sliding_window", 0),
	}
	e.addBlocks(e.between(3, e.maxLen/e.size+2))
}

func (e *engineMaker) mamba() {
	size, checkpoints := e.size, e.chance(0.4)
	if e.offloads {
		e.config["enable_prefix_caching"] = true
	} else if e.chance(0.4) {
		size *= e.between(2, 3)
	}
	e.retention(size, true)
	e.addBlocks(e.between(1, 6))
	if e.chance(0.7) {
		e.config["mamba_block_size"], e.config["mamba_checkpoints"] = size, checkpoints
		if e.chance(0.15) {
			e.config["sliding_window"] = e.between(2, e.maxLen/2+2)
			e.addBlocks(e.maxLen / size)
		}
		return
	}
	alignment := 0
	if checkpoints {
		alignment = []int{1, e.size, size}[e.IntN(3)]
	}
	mamba := group("mamba", size, "checkpoint_alignment", alignment)
	e.config["groups"] = []map[string]any{mamba, mamba, group("full_attention", size, "sliding_window", 0)}
	e.addBlocks(3)
}

func (e *engineMaker) drafter() {
	method, drafts := []string{"ngram", "eagle", "eagle3", "mtp", "draft_model"}[e.IntN(5)], e.between(1, 4)
	e.config["speculative_config"] = map[string]any{"method": method, "num_speculative_tokens": drafts}
	e.config["draft_acceptance_rate"] = float64(e.between(0, 10)) / 10
	if method == "mtp" && !e.offloads && e.chance(0.5) {
		e.config["num_prefill_lookahead_tokens"] = drafts
	}
	// vLLM fails on a threshold that cuts a padded decode short.
	if threshold := e.config["long_prefill_token_threshold"].(int); threshold > 0 {
		e.config["long_prefill_token_threshold"] = max(threshold, drafts+1)
	}
	for _, key := range []string{"max_num_batched_tokens", "max_num_scheduled_tokens"} {
		if tokens, ok := e.config[key].(int); ok {
			e.config[key] = tokens + drafts + 1
		}
	}
	e.addBlocks(2 * drafts / e.size)
	if e.config["mamba_block_size"] != nil || e.config["groups"] != nil {
		e.addBlocks(2 * drafts)
	}
}

func (e *engineMaker) cpuTier() {
	e.config["kv_offload_chunks"], e.config["kv_transfer_steps"] = e.between(1, 4*e.config["num_blocks"].(int)), e.IntN(4)
}

func TestFeaturesCheckAndRepeat(t *testing.T) {
	folder := t.TempDir()
	for _, feature := range features {
		for seed := range uint64(25) {
			s := simulation(t, featureScenario(t, folder, feature, seed), workload.Options{}, nil)
			first, _ := checked(t, s)
			if again, _ := checked(t, s); !bytes.Equal(first, again) {
				t.Errorf("%s, seed %d gave other bytes the second time", feature, seed)
			}
		}
	}
}
