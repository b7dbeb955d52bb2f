package advice

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// poolSetting is the simulator's name for the pool's size, however vLLM is to be given it.
const poolSetting = "num_blocks"

const cacheType = "kv_cache_dtype"

// leastGrowth is the factor by which a pool must grow to be worth a trial.
const leastGrowth = 1.05

// largerPool returns the ways to enlarge the pool on the same GPUs.
func (e *engine) largerPool(f *analysis.Finding) []option {
	var options []option
	if e.onPresets() {
		options = e.largerPresetPool(f)
	} else {
		options = e.largerRecordedPool()
	}
	for i := range options {
		options[i].memory = true
	}
	return options
}

// onPresets reports whether the recording was simulated on a GPU and a model whose sizes are known.
func (e *engine) onPresets() bool {
	return e.header.Source == event.Simulated && e.header.Timing == e.Cost.Name
}

func (e *engine) largerPresetPool(f *analysis.Finding) (options []option) {
	gpu := &e.Profile.GPU
	share := e.version.UsableShare(e.version.GPUMemoryUtilization(), gpu.Name, gpu.MemoryGiB)
	fits, err := e.Profile.EstimateBlocksOf(e.blockBytes(), share)
	if err != nil || e.blockBytes() == 0 {
		return nil // the weights alone do not fit, so the pool was made up
	}
	fits = min(fits, event.MaxBlocks)
	if highest := e.version.GPUMemoryUtilization(); float64(fits) >= leastGrowth*float64(e.NumBlocks) && e.recorded("gpu_memory_utilization") > 0 {
		return []option{fullerPool(fits, highest)}
	}
	if float64(fits) < 1.2*float64(e.NumBlocks) {
		if e.Profile.Model.KVBytes == 1 || 2*float64(fits) < leastGrowth*float64(e.NumBlocks) {
			return nil
		}
		options = e.fp8Cache("")
		if len(options) > 0 && options[0].setting == cacheType && e.recorded("gpu_memory_utilization") == 0 { // a size set by hand would stay
			blocks := e.configure(options[0]).NumBlocks
			options[0].with = []option{poolOf(blocks, flagFor("num_gpu_blocks_override", strconv.Itoa(blocks)), "")}
		}
		return options
	}
	sizes := []int{min(2*e.NumBlocks, fits), min(max(4*e.NumBlocks, f.NeededBlocks), fits)}
	for i, blocks := range sizes {
		if i == 0 || blocks > sizes[0] {
			caveat := fmt.Sprintf("The GPU has room for about %s blocks.", digits.Count(fits))
			options = append(options, poolOf(blocks, flagFor("num_gpu_blocks_override", strconv.Itoa(blocks)), caveat))
		}
	}
	return options
}

// largerRecordedPool works from what the tap saw of the memory. An older tap saw nothing of it.
func (e *engine) largerRecordedPool() (options []option) {
	blockBytes, gpuBytes, utilization := e.recorded("kv_block_bytes"), e.recorded("gpu_memory_bytes"), e.recorded("gpu_memory_utilization")
	twice := min(2*e.NumBlocks, event.MaxBlocks)
	// A pool that was sized by hand follows neither the memory's share nor the cache's type.
	if e.recorded("num_gpu_blocks_override") > 0 || e.header.Source == event.Simulated {
		caveat := "The pool's size was set by hand, so whether the GPU has room for more is unknown."
		if blockBytes > 0 {
			caveat += fmt.Sprintf(" It takes %s more on each GPU.", gigabytes(float64(twice-e.NumBlocks)*blockBytes))
		}
		if gpuBytes > 0 && float64(twice)*blockBytes > gpuBytes {
			return nil
		}
		return []option{poolOf(twice, flagFor("num_gpu_blocks_override", strconv.Itoa(twice)), caveat)}
	}
	if utilization > 0 && blockBytes > 0 && gpuBytes > 0 && e.recorded("kv_cache_memory_bytes") == 0 {
		const safest = 0.95 // where vLLM does not measure its memory, more risks running out of it
		highest := max(safest, e.version.GPUMemoryUtilization())
		gpu, _ := e.header.Settings.Other["gpu_name"].(string)
		usable := func(utilization float64) float64 {
			return gpuBytes * e.version.UsableShare(utilization, strings.ToLower(gpu), gpuBytes/(1<<30))
		}
		blocks := min(float64(e.NumBlocks)+(usable(highest)-usable(utilization))/blockBytes, event.MaxBlocks)
		if blocks >= leastGrowth*float64(e.NumBlocks) {
			options = append(options, fullerPool(int(blocks), highest))
		}
	}
	switch dtype, _ := e.header.Settings.Other["kv_cache_dtype"].(string); dtype {
	case "auto", "bfloat16", "float16":
		options = append(options, e.fp8Cache("")...)
	case "":
		options = append(options, e.fp8Cache(", if its cache has 16 bits now, which the recording does not say")...)
	}
	return options
}

func poolOf(blocks int, flag, caveat string) option {
	return option{setting: poolSetting, value: strconv.Itoa(blocks), flag: flag, caveat: caveat}
}

func fullerPool(blocks int, utilization float64) option {
	return poolOf(blocks, flagFor("gpu_memory_utilization", strconv.FormatFloat(utilization, 'g', -1, 64)),
		fmt.Sprintf("That gives the pool about %s blocks, if nothing else uses the GPU's memory.", digits.Count(blocks)))
}

// fp8Cache is the setting itself where the model is known. Otherwise it is only a pool of twice the blocks, which
// says nothing of a model with Mamba layers: their states do not shrink.
func (e *engine) fp8Cache(condition string) []option {
	const flag, quality = "--kv-cache-dtype fp8", "It can change the model's answers, so check their quality."
	o := option{setting: cacheType, value: "fp8", flag: flag}
	if c := e.configure(o); c != nil && (e.onPresets() || !c.PoolEstimated) {
		o.caveat = fmt.Sprintf("That gives the pool %s blocks of %s%s. %s", digits.Count(c.NumBlocks), digits.Plural(c.BlockSize, "token"), condition, quality)
		if c.BlockSize != e.BlockSize {
			o.caveat += " " + otherBlocks
		}
		return []option{o}
	}
	if e.hasMamba() {
		return nil
	}
	blocks := min(2*e.NumBlocks, event.MaxBlocks)
	return []option{poolOf(blocks, flag, fmt.Sprintf("That gives the pool %s blocks in the same memory%s. "+
		"The model is unknown, so it is simulated as a pool of %[1]s blocks with unchanged step times, and its faster reads are left out. %[3]s",
		digits.Count(blocks), condition, quality))}
}

// blockBytes returns the bytes of a block on one GPU, or 0 if they are unknown.
func (e *engine) blockBytes() int64 {
	if e.Layout == nil {
		return 0
	}
	return e.Layout.BlockBytes
}

// recorded returns a number among the header's further settings, or 0.
func (e *engine) recorded(name string) float64 {
	n, _ := e.header.Settings.Other[name].(float64)
	return n
}

// describePool says how much hardware a pool would take, if it is more than the engine has and that can be told.
func (e *engine) describePool(blocks int) string {
	gpus := float64(max(e.header.Settings.TensorParallelSize, 1))
	blockBytes, gpuBytes := float64(e.blockBytes()), e.recorded("gpu_memory_bytes")
	if e.onPresets() {
		gpuBytes = e.Profile.GPU.MemoryGiB * (1 << 30)
	}
	bytes := float64(blocks) * blockBytes
	if gpuBytes == 0 || bytes <= gpuBytes {
		return ""
	}
	return fmt.Sprintf("Keeping most of those prefixes would take %s, which is all the memory of %s such GPUs.",
		gigabytes(bytes*gpus), digits.Count(int(math.Ceil(bytes*gpus/gpuBytes))))
}

func gigabytes(bytes float64) string {
	if bytes < 1e9 {
		return digits.Amount(bytes/1e6) + " MB"
	}
	return digits.Amount(bytes/1e9) + " GB"
}
