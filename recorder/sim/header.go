package sim

import (
	"cmp"
	"fmt"
	"hash/fnv"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/release"
)

// Header returns a header for this engine. Its run id is derived from the settings and from seed.
func (c *Config) Header(seed string) *event.Header {
	sum := fnv.New64a()
	settings := c.Config
	settings.Layout = nil // it would print as an address
	fmt.Fprint(sum, settings, c.Layout, c.Cost, c.acceptance, seed)
	other := map[string]any{}
	if c.Profile.GPU.Name != "" {
		other["gpu"] = c.Profile.GPU.Name
	}
	if c.kvDtype != "" && c.kvDtype != "auto" {
		other["kv_cache_dtype"] = c.kvDtype
	}
	if c.PoolEstimated && c.utilization > 0 {
		other["gpu_memory_utilization"] = c.utilization
	}
	if v, _ := release.Nearest(c.Rules.Version); v.Has("scheduler_reserve_full_isl") || c.Rules.ReserveFullISL {
		other["scheduler_reserve_full_isl"] = c.Rules.ReserveFullISL
	}
	if c.AdaptiveThreshold {
		other["long_prefill_token_threshold_adaptive"] = true
	}
	if c.MaxNumActiveSeqs > 0 {
		other["max_num_active_seqs"] = c.MaxNumActiveSeqs
	}
	if c.MaxNumScheduledTokens > 0 {
		other["max_num_scheduled_tokens"] = c.MaxNumScheduledTokens
	}
	c.recordFeatures(other)
	connector := ""
	if c.OffloadChunks > 0 {
		connector = offloadingConnector
	}
	counters := event.Counters{Unit: "tokens", Per: "lookup"}
	if c.Rules.CountAtAdmission {
		counters.Per = "admission"
	}
	return &event.Header{
		Version: event.Version, Source: event.Simulated, Engine: "vllm", EngineVersion: c.Rules.Version,
		Model: c.Profile.Model.Name, RunID: fmt.Sprintf("sim-%016x", sum.Sum64()), Rules: c.Rules.Name, Timing: c.Cost.Name,
		Settings: event.Settings{
			BlockSize: c.BlockSize, NumBlocks: c.NumBlocks, MaxNumSeqs: c.MaxNumSeqs, MaxNumBatchedTokens: c.MaxNumBatchedTokens,
			MaxModelLen: c.MaxModelLen, EnablePrefixCaching: c.EnablePrefixCaching, EnableChunkedPrefill: c.EnableChunkedPrefill,
			LongPrefillTokenThreshold: c.LongPrefillTokenThreshold, Policy: c.Policy, AsyncScheduling: c.AsyncScheduling,
			Watermark: c.Watermark, TensorParallelSize: cmp.Or(c.Profile.TensorParallelSize, 1), Other: other,
			NumSpeculativeTokens: c.Speculation.Drafts, KVConnector: connector,
		},
		Groups:    c.headerGroups(),
		NullBlock: new(int32),
		Counters:  counters,
	}
}
