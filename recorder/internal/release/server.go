package release

import (
	"maps"
	"slices"
	"strings"
)

// flags gives the release in which `vllm serve` gained each flag that bears on scheduling. Oldest stands for "or before".
var flags = map[string]Version{
	"async_scheduling":                      Oldest,
	"block_size":                            Oldest,
	"enable_chunked_prefill":                Oldest,
	"enable_prefix_caching":                 Oldest,
	"gpu_memory_utilization":                Oldest,
	"kv_cache_dtype":                        Oldest,
	"long_prefill_token_threshold":          Oldest,
	"max_loras":                             Oldest,
	"max_model_len":                         Oldest,
	"max_num_batched_tokens":                Oldest,
	"max_num_seqs":                          Oldest,
	"num_gpu_blocks_override":               Oldest,
	"scheduling_policy":                     Oldest,
	"tensor_parallel_size":                  Oldest,
	"kv_offloading_size":                    V(11, 1),
	"scheduler_reserve_full_isl":            V(19, 0),
	"prefill_schedule_interval":             V(24, 0),
	"watermark":                             V(24, 0),
	"max_num_scheduled_tokens":              V(26, 0),
	"prefix_match_unit":                     V(26, 0),
	"max_num_queued_reqs":                   V(29, 0),
	"prefix_cache_retention_interval":       V(29, 0), // from 0.23.0 to 0.29.0, also VLLM_PREFIX_CACHE_RETENTION_INTERVAL
	"long_prefill_token_threshold_adaptive": V(31, 0),
	"max_num_active_seqs":                   V(31, 0),
	"cache_aware_admission_window":          V(34, 0),
	"async_scheduling_depth":                V(35, 0),
	"encoder_cache_size":                    V(35, 0),
	"pp_microbatch_min_tokens":              V(35, 0),
}

// Flags lists the flags that Since and Has know.
func Flags() []string { return slices.Sorted(maps.Keys(flags)) }

// Since returns the first known release whose server has a flag, named as max_num_seqs or as --max-num-seqs.
// It fails for a flag that is not listed here.
func Since(flag string) (first Version, ok bool) {
	first, ok = flags[strings.ReplaceAll(strings.TrimPrefix(flag, "--"), "-", "_")]
	return first, ok
}

// Has reports whether the release's server is known to have a flag.
func (v Version) Has(flag string) bool {
	first, ok := Since(flag)
	return ok && v.AtLeast(first)
}

// HasPriorityDefect reports whether, under the priority policy, a victim may keep the tokens that it had in the step.
func (v Version) HasPriorityDefect() bool { return v.AtLeast(V(2, 0)) && !v.AtLeast(V(11, 1)) }

// RendersOnlyWithScaleOut reports whether the server needs --enable-scale-out for /render, by which a router gets a
// prompt's tokens. Without it, 0.30 and 0.31 answer 404, and later releases 403.
func (v Version) RendersOnlyWithScaleOut() bool { return v.AtLeast(V(30, 0)) }

// AsyncByDefault reports whether the server schedules asynchronously unless it is told otherwise.
func (v Version) AsyncByDefault() bool { return v.AtLeast(V(14, 0)) }

// BatchDefaults returns the server's max_num_batched_tokens and max_num_seqs on a GPU, before each is fitted to the other.
func (v Version) BatchDefaults(gpuName string, memoryGiB float64) (tokens, seqs int) {
	switch {
	case memoryGiB >= 160 && v.AtLeast(V(28, 0)):
		return 16384, 1024
	case memoryGiB >= 70 && !strings.Contains(gpuName, "a100"):
		return 8192, 1024
	}
	return 2048, 256
}

// FitBudget returns what the server makes of its default max_num_batched_tokens, given its other settings.
func (v Version) FitBudget(tokens, maxNumSeqs, maxModelLen int, chunkedPrefill bool) int {
	switch {
	case !v.AtLeast(V(11, 1)) && chunkedPrefill:
		return tokens
	case !v.AtLeast(V(11, 1)):
		return maxModelLen
	case !chunkedPrefill:
		tokens = max(tokens, maxModelLen)
	}
	if maxNumSeqs <= tokens/maxModelLen {
		return maxNumSeqs * maxModelLen
	}
	return tokens
}

// DropsThreshold reports whether the server ignores long_prefill_token_threshold when both chunked prefill and prefix
// caching are off.
func (v Version) DropsThreshold() bool { return v.AtLeast(V(11, 1)) && !v.AtLeast(V(12, 0)) }

// measuresMemory is the first release that sizes its pool from the memory that is really free after warm-up.
var measuresMemory = V(34, 0)

// GPUMemoryUtilization returns the server's default on CUDA and ROCm. Where it is 1, there is nothing left to raise.
func (v Version) GPUMemoryUtilization() float64 {
	switch {
	case v.AtLeast(measuresMemory):
		return 1
	case v.AtLeast(V(20, 0)):
		return 0.92
	}
	return 0.9
}

// UsableShare returns the share of a GPU's memory that the engine fills under that gpu_memory_utilization.
// A release that measures its memory takes the setting only as a cap. It never counts on what the driver holds, and
// keeps a margin free as well: at least 1 GiB, or 3 GiB on ROCm.
func (v Version) UsableShare(utilization float64, gpuName string, memoryGiB float64) float64 {
	if !v.AtLeast(measuresMemory) {
		return utilization
	}
	const driverGiB = 0.5 // a guess at the CUDA context
	marginGiB := 1.0
	if strings.HasPrefix(gpuName, "mi") { // AMD's Instinct
		marginGiB = 3
	}
	return min(utilization, max(0, 1-(driverGiB+marginGiB)/memoryGiB))
}
