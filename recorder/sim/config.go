package sim

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/release"
	"github.com/kvreel/kvreel/recorder/internal/room"
	"github.com/kvreel/kvreel/recorder/sim/sched"
	"github.com/kvreel/kvreel/recorder/sim/timing"
	"github.com/kvreel/kvreel/recorder/workload"
)

// Config is a simulated engine, with nothing left to default.
type Config struct {
	sched.Config
	Profile timing.Profile
	Cost    timing.Cost // worked out from Profile, unless the caller replaces it
	// Stepped makes requests arrive and abort at steps, as in a scenario file, and not at times.
	Stepped bool
	// PoolEstimated says that NumBlocks was given nowhere and comes from the GPU's memory.
	PoolEstimated bool
	// Notes say what was assumed or ignored.
	Notes []string

	release     release.Version
	utilization float64
	kvDtype     string
	gpuNamed    bool // by the caller, the workload or a timing file
	modelNamed  bool
}

// Options are what a caller asks for. They override what a workload carries, which overrides the defaults.
type Options struct {
	// Values holds settings as text, by the names in Settings.
	Values map[string]string
	// Model, if set, takes the place of Values["model"].
	Model *timing.Model
	// Timing, if set, gives the factors, and the hardware as far as Values and Model do not.
	Timing *timing.Profile
}

// Configure works out the engine for a workload, which may be nil.
func Configure(w *workload.Workload, o Options) (*Config, error) {
	c := &Config{Stepped: w != nil && w.Stepped}
	v, err := c.gather(w, o)
	if err != nil {
		return nil, err
	}
	if err := c.chooseHardware(v, o); err != nil {
		return nil, err
	}
	if err := c.chooseRelease(v); err != nil {
		return nil, err
	}
	c.setDefaults()
	if err := c.set(v); err != nil {
		return nil, err
	}
	if err := c.derive(v); err != nil {
		return nil, err
	}
	c.Cost = c.Profile.Cost(c.AsyncScheduling)
	if err := c.Validate(); err != nil {
		return c, err
	}
	return c, checkRoom(c.NumBlocks)
}

// checkRoom refuses a pool that would not fit in memory, once in the scheduler and once in the recording's writer.
func checkRoom(blocks int) error {
	const bytesPerBlock, always = 100, 64 << 20
	if need := float64(blocks) * bytesPerBlock; need > always && need > room.Bytes() {
		return fmt.Errorf("a pool of %d blocks needs more than the %.1f GB of memory here; lower --num-blocks", blocks, max(room.Bytes(), 0)/1e9)
	}
	return nil
}

func (c *Config) chooseHardware(v values, o Options) error {
	p := &c.Profile
	p.GPU, _ = timing.FindGPU(timing.DefaultGPU) // the defaults are presets
	p.Model, _ = timing.FindModel(timing.DefaultModel)
	p.TensorParallelSize, p.Factors = 1, timing.DefaultFactors
	if o.Timing != nil {
		*p, c.gpuNamed, c.modelNamed = *o.Timing, true, true
	}
	// A name that only the workload carries may be of anything, and need not be a preset.
	if name, ok := v["gpu"]; ok {
		if gpu, err := timing.FindGPU(name.text); err == nil {
			p.GPU, c.gpuNamed = gpu, true
		} else if !name.carried {
			return err
		}
	}
	if name, ok := v["model"]; o.Model != nil {
		p.Model, c.modelNamed = *o.Model, true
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

// derive fills in the defaults that depend on other settings.
func (c *Config) derive(v values) error {
	p := &c.Profile
	c.fitBatchLimits(v)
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
	if _, given := v["num_blocks"]; given || c.BlockSize < 1 {
		return nil
	}
	blocks, err := p.EstimateBlocks(c.BlockSize, c.release.UsableShare(c.utilization, p.GPU.Name, p.GPU.MemoryGiB))
	c.NumBlocks, c.PoolEstimated = min(blocks, event.MaxBlocks), true
	return err
}

func (c *Config) notef(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// Describe says in two lines what is simulated, and which of the hardware is a default.
func (c *Config) Describe() string {
	choose := func(yes bool, a, b string) string {
		if yes {
			return a
		}
		return b
	}
	defaults := choose(c.gpuNamed, choose(c.modelNamed, "", " (default model: see --model)"),
		choose(c.modelNamed, " (default GPU: see --gpu)", " (the default: see --gpu and --model)"))
	return fmt.Sprintf("engine: vLLM %s rules, %s, %s, %d blocks of %d%s, %d tokens a step, %d seats, max_model_len %d%s%s\ntiming: %s%s",
		c.Rules.Version, choose(c.AsyncScheduling, "async", "sync"), c.Policy, c.NumBlocks, c.BlockSize,
		choose(c.PoolEstimated, " (estimated)", ""), c.MaxNumBatchedTokens, c.MaxNumSeqs, c.MaxModelLen,
		choose(c.EnablePrefixCaching, "", ", no prefix caching"), choose(c.EnableChunkedPrefill, "", ", no chunked prefill"),
		c.Cost.Name, defaults)
}

// Header returns a header for this engine. Its run id is derived from the settings and from seed.
func (c *Config) Header(seed string) *event.Header {
	sum := fnv.New64a()
	fmt.Fprint(sum, c.Config, c.Cost, seed)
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
		},
		Groups:    []event.Group{{Kind: event.FullAttention, BlockSize: c.BlockSize}},
		NullBlock: new(int32),
		Counters:  counters,
	}
}
