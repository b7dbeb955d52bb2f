package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// fact is something that two recordings may differ in. Those with a size are the same within 2%.
type fact struct {
	group, name, value string
	size               float64
	optional           bool // each source has its own list of such settings, so that one lacks it says nothing
}

func (c *Comparison) differ(a, b []fact, sameSource bool) {
	find := func(facts []fact, name string) fact {
		if i := slices.IndexFunc(facts, func(f fact) bool { return f.name == name }); i >= 0 {
			return facts[i]
		}
		return fact{}
	}
	var names []string
	for _, f := range slices.Concat(a, b) {
		if !slices.Contains(names, f.name) {
			names = append(names, f.name)
		}
	}
	for _, name := range names {
		x, y := find(a, name), find(b, name)
		// A pool that was given in blocks has no utilization, and num_blocks tells whether the pools differ.
		if x.optional != y.optional && (!sameSource || name == "gpu_memory_utilization") {
			continue
		}
		if x.value != y.value && (x.size == 0 || math.Abs(x.size-y.size) > 0.02*x.size) {
			c.Differences = append(c.Differences, Difference{cmp.Or(x.group, y.group), name, cmp.Or(x.value, "unknown"), cmp.Or(y.value, "unknown")})
		}
	}
}

// maxOther bounds how many of a header's further settings are compared.
const maxOther = 200

func engineFacts(h *history.History) []fact {
	header, set := h.Header, &h.Header.Settings
	var facts []fact
	add := func(group, name, value string) { facts = append(facts, fact{group: group, name: name, value: value}) }
	add("engine", "source", string(header.Source))
	add("engine", "engine", header.Engine)
	add("engine", "version", cmp.Or(header.EngineVersion, header.Rules))
	add("engine", "model", header.Model)
	limit := func(name string, n int) {
		if n > 0 {
			add("settings", name, digits.Count(n))
		}
	}
	limit("block_size", set.BlockSize)
	limit("num_blocks", set.NumBlocks)
	limit("max_num_seqs", set.MaxNumSeqs)
	limit("max_num_batched_tokens", set.MaxNumBatchedTokens)
	limit("max_model_len", set.MaxModelLen)
	if h.HasCauses() { // other sources leave these out, which does not mean off
		limit("cache_groups", len(header.Groups))
		limit("tensor_parallel_size", max(set.TensorParallelSize, 1))
		limit("pipeline_parallel_size", max(set.PipelineParallelSize, 1))
		add("settings", "enable_prefix_caching", strconv.FormatBool(set.EnablePrefixCaching))
		add("settings", "enable_chunked_prefill", strconv.FormatBool(set.EnableChunkedPrefill))
		add("settings", "long_prefill_token_threshold", digits.Count(set.LongPrefillTokenThreshold))
		add("settings", "policy", set.Policy)
		add("settings", "async_scheduling", strconv.FormatBool(set.AsyncScheduling))
		add("settings", "watermark", Number(set.Watermark).plain())
		add("settings", "num_speculative_tokens", digits.Count(set.NumSpeculativeTokens))
		add("settings", "kv_connector", cmp.Or(set.KVConnector, "none"))
	}
	for _, name := range slices.Sorted(maps.Keys(set.Other))[:min(len(set.Other), maxOther)] {
		facts = append(facts, fact{group: "settings", name: name, value: fmt.Sprint(set.Other[name]), optional: true})
	}
	return facts
}

// workloadFacts gives what the arrivals asked for. How much of it was done within the range is up to the engine.
func workloadFacts(of *side) (facts []fact) {
	s, header := &of.summary, of.views[0].Header
	add := func(name, value string) { facts = append(facts, fact{group: "workload", name: name, value: value}) }
	prompts, outputs, first, last := 0, 0, math.Inf(1), math.Inf(-1)
	for _, v := range of.views {
		for _, r := range v.Arrivals(v.Asked(of.within)) {
			prompts, outputs, first, last = prompts+r.PromptTokens, outputs+r.GeneratedTokens, min(first, r.Start), max(last, r.Start)
		}
	}
	add("requests", digits.Count(s.Requests))
	add("prompt tokens", digits.Count(prompts))
	add("generated tokens", digits.Count(outputs))
	switch c := header.Clients; {
	case c != nil && !c.Timed(): // a faster engine is sent the same load sooner
		add("first to last arrival", "up to the engine: "+c.String())
	case s.Requests > 0:
		facts = append(facts, fact{group: "workload", name: "first to last arrival", value: digits.Seconds(last - first), size: last - first})
	}
	return facts
}
