package sim

import (
	"fmt"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim/timing"
)

func (c *Config) chooseHardware(v values, o Options) error {
	p := &c.Profile
	gpu, _ := timing.FindGPU(timing.DefaultGPU) // the defaults are presets
	model, _ := timing.FindModel(timing.DefaultModel)
	*p = timing.Preset(gpu, model, 1)
	if o.Timing != nil {
		*p, c.gpuNamed, c.modelNamed = *o.Timing, true, true
	}
	// A name that only the workload carries may be of anything, and need not be a preset.
	if name, ok := v["gpu"]; ok {
		if gpu, err := timing.FindGPU(name.text); err == nil {
			c.setGPU(gpu, o.Timing != nil)
		} else if !name.carried {
			return err
		}
	}
	if name, ok := v["model"]; o.Model != nil {
		p.Model, c.modelNamed = *o.Model, true
		v["model"] = value{text: o.Model.Name} // so that derive sees that the caller chose it
	} else if ok {
		if model, err := timing.FindModel(name.text); err == nil {
			p.Model, c.modelNamed = model, true
		} else if !name.carried {
			return err
		} else {
			c.notef("the workload's model, %.60q, is not a preset: name one, or its config.json, with --model", name.text)
		}
	}
	return nil
}

// setGPU keeps a timing file's factors. One without kernels stays without, since its factors multiply spec-sheet times.
func (c *Config) setGPU(gpu timing.GPU, fromFile bool) {
	p := &c.Profile
	preset := timing.Preset(gpu, p.Model, p.TensorParallelSize)
	if !fromFile {
		p.Factors = preset.Factors
	}
	if p.Kernels != (timing.Kernels{}) && p.GPU.Name != gpu.Name {
		p.Kernels = preset.Kernels
	}
	p.GPU, c.gpuNamed = gpu, true
}

// checkModel sets modelAssumed. A timing file always names a model: the default, if its fit was told of no other.
func (c *Config) checkModel(v, carried values) {
	if v.asked("model") || carried.text("model") == "" {
		return
	}
	_, unknown := timing.FindModel(carried.text("model"))
	c.modelAssumed = unknown != nil && c.Profile.Model.Name == timing.DefaultModel
}

// derive fills in the defaults that depend on other settings.
func (c *Config) derive(v values) error {
	p := &c.Profile
	c.fitBatchLimits(v)
	c.Reach, p.Drafter = p.Model.Reach(), timing.Drafter{Method: c.drafter, Drafts: c.Speculation.Drafts}
	if assumed := p.Drafter.Assumption(); assumed != "" && !c.Stepped {
		c.notef("the drafter's time and memory are not measured: it is taken to be %s", assumed)
	}
	switch dtype := strings.ToLower(c.kvDtype); {
	case strings.HasPrefix(dtype, "fp8"):
		p.Model.KVBytes = 1
	case dtype == "bfloat16" || dtype == "float16":
		p.Model.KVBytes = 2
	case dtype == "" || dtype == "auto":
	case v["kv_cache_dtype"].carried:
		c.notef("the workload's kv_cache_dtype, %.40q, is unknown, so the model's own is assumed", c.kvDtype)
	default:
		return fmt.Errorf("kv_cache_dtype is %.40q: it must be auto, bfloat16, float16 or fp8", c.kvDtype)
	}
	if !(c.utilization > 0 && c.utilization <= 1) {
		return fmt.Errorf("gpu_memory_utilization is %g: it must be above 0 and at most 1", c.utilization)
	}
	if err := p.Validate(); err != nil {
		return err
	}
	if c.BlockSize < 1 || c.MaxModelLen < 1 {
		return nil // Validate refuses these
	}
	blockBytes, err := c.deriveLayout(v)
	if _, given := v["num_blocks"]; given || err != nil {
		return err
	}
	blocks, err := p.EstimateBlocksOf(blockBytes, c.release.UsableShare(c.utilization, p.GPU.Name, p.GPU.MemoryGiB))
	c.NumBlocks, c.PoolEstimated = min(blocks, event.MaxBlocks), true
	return err
}
