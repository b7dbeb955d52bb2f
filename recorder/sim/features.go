package sim

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/internal/kvspec"
	"github.com/kvreel/kvreel/recorder/sim/sched"
)

// refuseUnchecked names the first feature, or mix of them, that has not been checked against the real scheduler.
func (c *Config) refuseUnchecked() error {
	groups := c.groups()
	unequal := slices.ContainsFunc(groups, func(g kvspec.Group) bool { return g.BlockSize != groups[0].BlockSize })
	alignment, partialHits := kvspec.HitAlignment(groups, c.BlockSize)
	offloads, caches := c.OffloadChunks > 0, c.EnablePrefixCaching
	older, under := c.Rules.Version != sched.Rules035.Version, fmt.Sprintf("under the rules of vLLM %s (give --rules 0.35), ", c.Rules.Version)
	for _, feature := range []struct {
		on   bool
		name string
	}{
		{older && c.Layout.Hybrid(), under + "a hybrid model (KV cache groups: " + c.describeGroups() + ")"},
		{older && c.Speculation.Drafts > 0, under + "speculative decoding"},
		{older && offloads, under + "a KV connector for CPU offloading"},
		{caches && len(groups) == 1 && groups[0].BlockSize != c.BlockSize, "a prefix match unit other than the block size"},
		{caches && kvspec.Has(groups, kvspec.Mamba) && unequal, "prefix caching for Mamba layers beside groups with other block sizes"},
		{caches && kvspec.Has(groups, kvspec.ChunkedLocal) && (unequal || alignment != groups[0].BlockSize), "chunked local attention beside groups with other block sizes"},
		{offloads && partialHits, "CPU offloading with a prefix match unit below the block size"},
		{offloads && kvspec.Has(groups, kvspec.Mamba) && !caches, "CPU offloading of Mamba layers with prefix caching off"},
		{offloads && unequal && c.RetentionInterval == kvspec.Dense, "CPU offloading of groups with different block sizes and no retention interval"},
		{offloads && c.Speculation.PrefillLookahead > 1, "CPU offloading with several MTP modules"},
	} {
		if feature.on {
			return fmt.Errorf("%s %w", feature.name, ErrUnsupported)
		}
	}
	return nil
}

// noteIdleSettings names what was asked of a drafter or a CPU tier that the engine lacks. A sweep may set either to 0 on purpose.
func (c *Config) noteIdleSettings(v values) {
	asked := func(name string) bool { return v.asked(name) && v.text(name) != "" }
	for _, s := range []struct {
		name, needs string
		present     bool
	}{
		{"speculative_method", "num_speculative_tokens", c.Speculation.Drafts > 0},
		{"draft_acceptance_rate", "num_speculative_tokens", c.Speculation.Drafts > 0},
		{"kv_offload_bandwidth", "kv_offloading_size", c.OffloadChunks > 0},
	} {
		if asked(s.name) && !s.present && !asked(s.needs) {
			c.notef("--%s does nothing without --%s", strings.ReplaceAll(s.name, "_", "-"), strings.ReplaceAll(s.needs, "_", "-"))
		}
	}
}

// describeFeatures returns a line on the cache groups, the drafter and the CPU tier, or "" if there is none of them.
func (c *Config) describeFeatures() string {
	var parts []string
	if c.Layout.Hybrid() {
		parts = append(parts, "cache groups: "+c.describeGroups())
	}
	if c.Speculation.Drafts > 0 {
		parts = append(parts, fmt.Sprintf("%d drafts by %s, %.0f%% of them accepted", c.Speculation.Drafts, c.drafter, 100*c.acceptance))
	}
	if c.OffloadChunks > 0 {
		parts = append(parts, fmt.Sprintf("a CPU tier of %d blocks at %g GB/s", c.OffloadChunks, c.hostGBs))
	}
	if len(parts) == 0 {
		return ""
	}
	return "\nwith: " + strings.Join(parts, "; ")
}

// recordFeatures adds to a header's other settings what it takes to simulate the same engine from it.
func (c *Config) recordFeatures(other map[string]any) {
	if c.Layout.Hybrid() {
		if other["prefix_cache_retention_interval"] = c.RetentionInterval; c.RetentionInterval == kvspec.Dense {
			other["prefix_cache_retention_interval"] = "None"
		}
	}
	if d := c.Speculation; d.Drafts > 0 {
		other["speculative_method"], other["draft_acceptance_rate"] = c.drafter, c.acceptance
		other["num_lookahead_tokens"], other["num_prefill_lookahead_tokens"] = d.Lookahead, d.PrefillLookahead
		other["max_num_new_slots_for_drafting"] = d.InputSlots
		if d.HashLookahead > 0 {
			other["num_hash_lookahead_tokens"] = d.HashLookahead
		}
	}
	if c.OffloadChunks > 0 {
		other["kv_offload_chunks"], other["kv_offload_bandwidth"] = c.OffloadChunks, c.hostGBs
		if c.offloadGiB > 0 {
			other["kv_offloading_size"] = c.offloadGiB
		}
	}
	if c.Layout != nil && c.Layout.BlockBytes > 0 && (c.Layout.Hybrid() || c.OffloadChunks > 0) {
		other["kv_block_bytes"] = c.Layout.BlockBytes
	}
}
