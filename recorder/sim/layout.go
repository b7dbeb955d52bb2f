package sim

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/internal/arch"
	"github.com/kvreel/kvreel/recorder/internal/kvspec"
	"github.com/kvreel/kvreel/recorder/sim/sched"
)

// deriveLayout gives the engine its model's cache groups, unless it keeps a recording's or a scenario's.
// It returns the bytes of a block on one GPU, which are the default model's if none was named.
func (c *Config) deriveLayout(v values) (blockBytes int64, err error) {
	shape, e := c.Profile.Model.Architecture(), c.cacheSettings()
	if m := &shape.Mixers[0]; len(shape.Kinds()) == 1 && m.Window >= c.Profile.Model.MaxLen && c.Rules.Version != sched.Rules035.Version {
		m.Kind, m.Window = kvspec.FullAttention, 0 // it never slides, and older rules have no other kind of group
	}
	if v.asked("tensor_parallel_size") || v.asked("model") {
		if err := shape.CheckGPUs(e.GPUs); err != nil {
			return 0, err
		}
	}
	replicated := e.GPUs > 1 && !slices.ContainsFunc(shape.Kinds(), func(m arch.Mixer) bool { return m.Latent == 0 })
	var carried []kvspec.Group
	if c.Layout != nil {
		carried = c.Layout.Groups
	}
	if len(carried) > 0 && (c.Stepped || !v.asked("model")) {
		own, err := shape.Layout(e)
		// The layers are spread over the groups that there are: one, say, if the hybrid cache manager was off.
		blockBytes = own.BlockBytes * int64(len(own.Groups)) / int64(len(carried))
		if c.modelNamed && !c.modelAssumed {
			c.Layout.BlockBytes, c.Layout.Replicated = cmp.Or(c.Layout.BlockBytes, blockBytes), replicated
		}
		return cmp.Or(c.Layout.BlockBytes, blockBytes), err
	}

	// Only a plain cache's block size means the same for another plain model.
	otherCache := !c.Stepped && v.asked("model") && (c.Layout.Hybrid() || !shape.Plain())
	if _, given := v["block_size"]; !given || otherCache && !v.asked("block_size") {
		if e.BlockSize = plainBlockSize; !shape.Plain() {
			e.BlockSize = shape.DefaultBlockSize()
		}
	}
	if v.asked("block_size") {
		if err := shape.CheckBlockSize(e.BlockSize); err != nil {
			return 0, err
		}
	}
	layout, err := shape.Layout(e)
	if err != nil {
		return 0, err
	}
	layout.Replicated = replicated
	if otherCache && !v.asked("num_blocks") && !slices.Equal(c.groups(), layout.Groups) {
		delete(v, "num_blocks") // it counts blocks of another kind
	}
	c.Layout, c.BlockSize = &layout, arch.HashBlockSize(layout.Groups)
	if v.asked("block_size") && c.BlockSize > e.BlockSize {
		c.notef("vLLM raises this model's block size from %d to %d, so that a block can hold a Mamba state", e.BlockSize, c.BlockSize)
	}
	return layout.BlockBytes, nil
}

// plainBlockSize is the default for a model with full attention alone, under every release's rules.
const plainBlockSize = 16

func (c *Config) cacheSettings() arch.Engine {
	p := &c.Profile
	// The attention backend decides: FlashMLA takes "fp8" but not a checkpoint's "fp8_e4m3", and a B200 prefers FlashInfer.
	dtype := strings.ToLower(c.kvDtype)
	return arch.Engine{
		GPUs: p.TensorParallelSize, KVBytes: p.Model.KVBytes, BlockSize: c.BlockSize,
		ScaledLatent:  dtype == "fp8_ds_mla" || dtype == "fp8" && p.GPU.Name != "b200" && p.GPU.Name != "b300",
		PrefixCaching: c.EnablePrefixCaching, MaxModelLen: c.MaxModelLen, SpeculativeTokens: min(max(c.Speculation.Drafts, 0), kvspec.MaxDrafts),
	}
}
