package advice

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/internal/kvspec"
	"github.com/kvreel/kvreel/recorder/sim/sched"
)

// This file has the options for the CPU tier, retention and drafts, which only the newest rules simulate.

const (
	offloadSetting   = "kv_offloading_size"
	retentionSetting = "prefix_cache_retention_interval"
	draftsSetting    = "num_speculative_tokens"
)

// mostHostGiB is the largest CPU tier that is tried, for each GPU: about the RAM that a server has for each of eight.
const mostHostGiB = 256

// cpuTiers sizes a CPU tier, or a larger one, for the prefixes that were evicted. The tier also keeps a copy of what is
// in the pool, so it needs all of NeededBlocks, which is itself enough for only most of them.
func (e *engine) cpuTiers(f *analysis.Finding) (options []option) {
	gpus := float64(e.Profile.TensorParallelSize)
	chunkGiB := float64(e.blockBytes()) * gpus / (1 << 30)
	if e.Layout != nil && e.Layout.Replicated {
		chunkGiB /= gpus
	}
	now := float64(e.OffloadChunks) * chunkGiB
	needed, most := max(float64(f.NeededBlocks)*chunkGiB, 2*now), max(mostHostGiB*gpus, 2*now)
	sizes := []int{wholeGiB(min(2*needed, most)), wholeGiB(min(needed, most))}
	for _, o := range e.setEach(offloadSetting, sizes, func(gib int) bool { return float64(gib) > now }) {
		if c := e.configure(o); c != nil {
			o.memory, o.hostGiB = true, number(o.value)
			o.caveat = fmt.Sprintf("The host needs %s GiB of RAM free for it, and how much it has is unknown. Copies are assumed to run at %v GB/s.",
				digits.Count(o.hostGiB), c.Header("").Settings.Other["kv_offload_bandwidth"])
			options = append(options, o)
		}
	}
	return options
}

// wholeGiB rounds up, from 20 to a multiple of ten.
func wholeGiB(gib float64) int {
	if gib > 20 && gib < mostHostGiB-10 {
		return 10 * int(math.Ceil(gib/10))
	}
	return int(math.Ceil(gib))
}

func number(text string) int {
	n, _ := strconv.Atoi(text) // the options' own numbers
	return n
}

// whyNoCPUTier says why a flag that the release has cannot be tried, or returns "".
func (e *engine) whyNoCPUTier(f *analysis.Finding) string {
	switch {
	case f.Kind != analysis.CacheThrash || !e.version.Has(offloadSetting) || len(e.cpuTiers(f)) > 0:
		return ""
	case e.Rules.Version != sched.Rules035.Version:
		return "it is simulated only under the rules of vLLM 0.35"
	case e.blockBytes() == 0:
		return "the recording does not say how many bytes a block has"
	}
	return "it is not simulated beside this engine's other settings"
}

// shorterRetention tries intervals that are whole blocks of every group, as vLLM requires.
func (e *engine) shorterRetention(*analysis.Finding) []option {
	now := e.RetentionInterval
	if now == kvspec.Dense || e.Layout == nil {
		return nil
	}
	block := e.BlockSize
	for _, g := range e.Layout.Groups {
		block = kvspec.LCM(block, g.BlockSize)
	}
	intervals := []int{1024, 256, 4096}
	if now > 0 {
		intervals = dividedBy(now, []int{4, 2, 16})
	}
	for i, tokens := range intervals {
		intervals[i] = max(tokens/block, 1) * block
	}
	options := e.setEach(retentionSetting, intervals, func(n int) bool { return now == 0 || n < now })
	return slices.DeleteFunc(options, func(o option) bool { return e.configure(o) == nil })
}

// otherBlocks is the caveat of a change with which vLLM cuts or hashes prompts in another way.
const otherBlocks = "It changes how blocks are cut or hashed, and the recording shows what prompts share only in its own, so a hit may differ by a block."

func (e *engine) hasMamba() bool {
	return e.Layout != nil && kvspec.Has(e.Layout.Groups, kvspec.Mamba)
}

// fewerDrafts keeps the recording's own chance that a draft is accepted. More are never tried, nor is a drafter that the
// recording lacks: how many of those would be accepted is unknown.
func (e *engine) fewerDrafts(*analysis.Finding) (options []option) {
	now := e.Speculation.Drafts
	for _, drafts := range slices.Compact([]int{0, 1, max(now/2, 1)}) {
		o := option{setting: draftsSetting, value: strconv.Itoa(drafts), flag: flagFor("spec_tokens", strconv.Itoa(drafts))}
		o.caveat = "If --speculative-config has num_speculative_tokens, change it there instead. " +
			"Each draft is taken to have the same chance as now, once those before it are accepted."
		if drafts == 0 {
			o.flag, o.caveat = "--speculative-config None", "That turns speculation off, as leaving out --speculative-config and the --spec- flags does."
		}
		if e.hasMamba() || drafts == 0 && e.Speculation.HashLookahead > 0 {
			o.caveat += " " + otherBlocks
		}
		if drafts < now {
			options = append(options, o)
		}
	}
	return options
}
