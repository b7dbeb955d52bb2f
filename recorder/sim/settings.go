package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim/timing"
	"github.com/kvreel/kvreel/recorder/workload"
)

// Setting is one thing that Options.Values may set.
type Setting struct {
	Name string // vLLM's, with underscores
	Help string // the word in backquotes names the value
	Bool bool

	field any // where it goes in a Config; nil if Configure reads it itself
}

// Settings lists every setting.
func Settings() []Setting { return new(Config).settings() }

func (c *Config) settings() []Setting {
	list := []Setting{
		{Name: "rules", Help: "follow this vLLM `version`'s scheduler and defaults, from 0.10.2 to 0.35 (default: the workload's, or 0.35)"},
		{Name: "gpu", Help: "GPU `preset` (default h100)"},
		{Name: "model", Help: "model `preset`, or the path of a Hugging Face config.json (default llama-3.1-8b)"},
		{Name: "tensor_parallel_size", Help: "`GPUs` that share the model (default 1)", field: &c.Profile.TensorParallelSize},
		{Name: "num_blocks", Help: "`blocks` in the pool, with the null block (default: what fits the GPU)", field: &c.NumBlocks},
		{Name: "block_size", Help: "`tokens` in a block (default 16)", field: &c.BlockSize},
		{Name: "gpu_memory_utilization", Help: "`share` of GPU memory from which the pool is estimated (default: the release's, which is 1 from 0.34)", field: &c.utilization},
		{Name: "kv_cache_dtype", Help: "`type` of the KV cache: auto or fp8", field: &c.kvDtype},
		{Name: "max_num_seqs", Help: "most `requests` running at once (default: vLLM's for the GPU)", field: &c.MaxNumSeqs},
		{Name: "max_num_batched_tokens", Help: "most `tokens` in a step (default: vLLM's for the GPU)", field: &c.MaxNumBatchedTokens},
		{Name: "max_model_len", Help: "most `tokens` of a prompt and its output (default: the model's)", field: &c.MaxModelLen},
		{Name: "enable_prefix_caching", Help: "reuse the blocks of equal prefixes (default true)", field: &c.EnablePrefixCaching},
		{Name: "enable_chunked_prefill", Help: "split a prompt over steps (default true)", field: &c.EnableChunkedPrefill},
		{Name: "long_prefill_token_threshold", Help: "most `tokens` of one request in a step (default: no limit)", field: &c.LongPrefillTokenThreshold},
		{Name: "long_prefill_token_threshold_adaptive", Help: "raise that limit to an equal share of the step", field: &c.AdaptiveThreshold},
		{Name: "scheduling_policy", Help: "`policy`: fcfs or priority (default fcfs)", field: &c.Policy},
		{Name: "async_scheduling", Help: "schedule a step while the one before runs (default true from 0.14, but not for a scenario)", field: &c.AsyncScheduling},
		{Name: "scheduler_reserve_full_isl", Help: "admit a request only if all of it would fit (default true from 0.19)", field: &c.Rules.ReserveFullISL},
		{Name: "watermark", Help: "`share` of the pool that admission leaves free", field: &c.Watermark},
		{Name: "max_num_active_seqs", Help: "a lower limit on running `requests`", field: &c.MaxNumActiveSeqs},
		{Name: "max_num_scheduled_tokens", Help: "a lower limit on a step's `tokens`", field: &c.MaxNumScheduledTokens},
		{Name: "prefix_cache_retention_interval", Help: "window and Mamba layers also cache every so many `tokens`; None caches all (default 0: only where prompts end or part)"},
		{Name: "speculative_config", Help: "vLLM's `JSON`, in place of the next two"},
		{Name: "speculative_method", Help: "`method`: ngram, suffix, eagle, eagle3, mtp or draft_model (default eagle)", field: &c.drafter},
		{Name: "num_speculative_tokens", Help: "draft `tokens` in each decode (default 0)", field: &c.Speculation.Drafts},
		{Name: "draft_acceptance_rate", Help: "`share` of draft tokens that are accepted, as vLLM logs it (default: the recording's, or 0.6)", field: &c.acceptance},
		{Name: "kv_offloading_size", Help: "`GiB` of CPU memory for a second prefix cache, over all GPUs (default 0)", field: &c.offloadGiB},
		{Name: "kv_offload_bandwidth", Help: "`GB/s` between each GPU and CPU memory (default: 25 over PCIe 4, or else 50)", field: &c.hostGBs},
		{Name: "replicas", Help: "`engines` behind a router (default: a recorded run's, or 1)", field: &c.Replicas},
		{Name: "routing", Help: "`policy` of the router: " + strings.Join(Routings(), ", ") + " (default: recorded for a run's own replicas, or round_robin)", field: &c.Routing},
		{Name: "cache_threshold", Help: "cache_aware follows a prefix that is over this `share` of the prompt (default 0.3)", field: &c.router.CacheThreshold},
		{Name: "balance_abs_threshold", Help: "cache_aware goes by load alone while two replicas differ by over this many `requests` (default 64)", field: &c.router.BalanceAbsThreshold},
		{Name: "balance_rel_threshold", Help: "the `factor` by which they must differ too (default 1.5)", field: &c.router.BalanceRelThreshold},
		{Name: "max_tree_size", Help: "`characters` that cache_aware remembers for each replica, at 8 a token (default 33554432)", field: &c.router.MaxTreeSize},
		{Name: "eviction_interval_secs", Help: "`seconds` between cache_aware's trims to --max-tree-size (default 120)", field: &c.router.EvictionIntervalSecs},
		{Name: "api_server_count", Help: "API `servers` that balance by vllm_dp (default: one for each replica)", field: &c.router.APIServerCount},
	}
	for i := range list {
		_, list[i].Bool = list[i].field.(*bool)
	}
	return list
}

// aliases gives the setting for each other name that files and vLLM use.
var aliases = map[string]string{
	"policy": "scheduling_policy", "num_gpu_blocks_override": "num_blocks", "num_gpu_blocks": "num_blocks",
	"vllm_version": "rules", "engine_version": "rules", "prefix_caching": "enable_prefix_caching",
}

// unsupported lists the settings that change the scheduler in ways that are not simulated, with their usual value.
var unsupported = map[string]struct{ feature, usual string }{
	"kv_transfer_config":                    {"a KV connector", ""},
	"pipeline_parallel_size":                {"pipeline parallelism", "1"},
	"async_scheduling_depth":                {"async scheduling more than two steps deep", "2"},
	"cache_aware_admission_window":          {"cache-aware admission", "0"},
	"prefill_schedule_interval":             {"a prefill schedule interval", "1"},
	"scheduler_cls":                         {"a scheduler class of the user's own", ""},
	"kv_offloading_options":                 {"CPU offloading with other than its default options", ""},
	"enable_mamba_shared_prefix_checkpoint": {"a Mamba checkpoint within a block, at a shared prefix", "false"},
	"prefix_replay_tokens":                  {"bounded replay of a sliding window", "0"},
	"speculative_options":                   {"speculative decoding with options that change its schedule", ""},
	"max_num_inflight_kv_loads":             {"a limit on KV loads", "0"},
	"max_async_kv_loads_per_step":           {"a limit on KV loads", "0"},
	"max_loras":                             {"the limit on LoRA adapters", "0"},
}

// described lists what a recording or a scenario may say of its engine, besides the settings.
var described = append([]string{
	"groups", "sliding_window", "mamba_block_size", "mamba_checkpoints", "kv_block_bytes", "kv_connector", "kv_offload_chunks", "kv_transfer_steps",
}, drafterKeys...)

// checkCount refuses a described count that is no usable number, which would otherwise be read as 0.
func checkCount(name, text string) error {
	most := math.MaxInt
	switch name {
	case "groups", "mamba_checkpoints", "kv_connector":
		return nil
	case "kv_transfer_steps": // the engine polls through each
		most = maxPatience
	}
	switch n, err := strconv.Atoi(text); {
	case text == "":
	case err != nil || n < 0:
		return fmt.Errorf("%s is %.40q: it must be a whole number, 0 or more", name, text)
	case n > most:
		return fmt.Errorf("%s is %d: it must be at most %d", name, n, most)
	}
	return nil
}

// ErrUnsupported matches the error for an engine that has a feature which is not simulated.
var ErrUnsupported = workload.ErrUnsupported

// value is a setting as text. It is carried if it came from a file, and not from the caller.
type value struct {
	text    string
	carried bool
}

type values map[string]value

func (v values) text(name string) string { return v[name].text }

// asked reports whether the caller gave a setting, and not only the workload.
func (v values) asked(name string) bool {
	value, given := v[name]
	return given && !value.carried
}

// number returns a whole number, or 0 if the value is none.
func (v values) number(name string) int {
	n, _ := strconv.Atoi(v.text(name))
	return n
}

func canonical(name string) string {
	name = strings.ReplaceAll(name, "-", "_")
	if setting, ok := aliases[name]; ok {
		return setting
	}
	return name
}

// gather lays the caller's values over the workload's, and refuses what is not simulated. It also returns the latter alone.
func (c *Config) gather(w *workload.Workload, o Options) (v, carried values, err error) {
	v = values{}
	if w != nil && w.Config != nil {
		if err := errors.Join(v.carry(w.Config), v.unpackSpeculativeConfig()); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", w.Name, err)
		}
	}
	asked := values{}
	for _, name := range slices.Sorted(maps.Keys(o.Values)) {
		asked[canonical(name)] = value{text: o.Values[name]}
	}
	if err := asked.unpackSpeculativeConfig(); err != nil {
		return nil, nil, err
	}
	carried = maps.Clone(v)
	c.reconcile(v, asked, o)
	maps.Copy(v, asked)

	known := c.settings()
	for _, name := range slices.Sorted(maps.Keys(v)) {
		u, refused := unsupported[name]
		switch text := v.text(name); {
		case refused && text != u.usual && text != "" && text != "0":
			return nil, nil, fmt.Errorf("%s (%s is %.60s) %w", u.feature, name, text, ErrUnsupported)
		case refused || slices.ContainsFunc(known, func(s Setting) bool { return s.Name == name }):
		case !v[name].carried:
			return nil, nil, fmt.Errorf("there is no setting %.60q", name)
		case slices.Contains(described, name):
			if err := checkCount(name, text); err != nil {
				return nil, nil, err
			}
		case c.Stepped:
			c.notef("the scenario's setting %.60q is unknown, and is ignored", name)
		}
	}
	return v, carried, nil
}

// reconcile drops or adjusts the carried values that what was asked for makes stale.
func (c *Config) reconcile(carried, asked values, o Options) {
	if !c.Stepped { // a scenario's pool is part of its story
		reconcilePool(carried, asked, o)
	}
	if o.Timing != nil {
		delete(carried, "gpu")
		delete(carried, "model")
		delete(carried, "tensor_parallel_size")
	}
	// vLLM fills these in from the limits that they lower.
	for lower, limit := range map[string]string{"max_num_scheduled_tokens": "max_num_batched_tokens", "max_num_active_seqs": "max_num_seqs"} {
		if carried[lower] == carried[limit] {
			delete(carried, lower)
		}
	}
	c.reconcileDrafter(carried, asked)
	reconcileOffload(carried, asked)
	c.leaveBehind(carried, asked)
}

// reconcilePool keeps a known pool's size in tokens, unless the memory that it came from has changed.
func reconcilePool(carried, asked values, o Options) {
	blocks, err := strconv.Atoi(carried.text("num_blocks"))
	size, _ := strconv.Atoi(cmp.Or(carried.text("block_size"), "16"))
	newSize, _ := strconv.Atoi(cmp.Or(asked.text("block_size"), strconv.Itoa(size)))
	was := carried
	if p := o.Timing; carried.text("num_blocks") == "" && p != nil && p.NumBlocks > 0 && o.Model == nil {
		blocks, size, err = p.NumBlocks, p.BlockSize, nil
		was = values{"gpu": {text: p.GPU.Name}, "model": {text: p.Model.Name}, "tensor_parallel_size": {text: strconv.Itoa(p.TensorParallelSize)}}
	}
	switch {
	case err != nil || min(blocks, size, newSize) < 1: // none is known, or it will be refused
	case changesMemory(was, asked):
		delete(carried, "num_blocks")
	default:
		carried["num_blocks"] = value{strconv.Itoa(min(blocks-1, event.MaxBlocks)*min(size, event.MaxTokens)/newSize + 1), true}
	}
}

// changesMemory reports whether what is asked for is known to leave another amount of memory for the pool.
func changesMemory(was, asked values) bool {
	gpu := func(v values) string { g, _ := timing.FindGPU(v.text("gpu")); return g.Name }
	model := func(v values) string { m, _ := timing.FindModel(v.text("model")); return m.Name }
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return differ(gpu(was), gpu(asked)) || differ(model(was), model(asked)) ||
		gpu(was) != "" && differ(was.text("tensor_parallel_size"), asked.text("tensor_parallel_size")) ||
		differ(cmp.Or(was.text("kv_cache_dtype"), "auto"), asked.text("kv_cache_dtype")) ||
		asked.text("gpu_memory_utilization") != "" && asked.text("gpu_memory_utilization") != was.text("gpu_memory_utilization")
}

// carry takes the settings of a scenario, a recording or a fixture's engine.json.
func (v values) carry(config json.RawMessage) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(config, &fields); err != nil {
		return fmt.Errorf("its settings are not a JSON object: %w", err)
	}
	// These give way to the rest: a pool that was seen counts for more than the num_gpu_blocks_override that asked for it.
	if other, ok := fields["other"]; ok {
		if err := v.carry(other); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		// To vLLM, a retention interval of null is not the same as none.
		if text := unquoted(fields[name]); name != "other" && (text != "null" || name == "prefix_cache_retention_interval") {
			v[canonical(name)] = value{text, true}
		}
	}
	return nil
}

// unquoted returns a JSON string's text, and anything else as it is.
func unquoted(raw json.RawMessage) string {
	text := string(raw)
	_ = json.Unmarshal(raw, &text) // it fails, and leaves the text alone, for what is no string
	return text
}

// set parses each value into its field.
func (c *Config) set(v values) error {
	for _, s := range c.settings() {
		given, ok := v[s.Name]
		if !ok {
			continue
		}
		var err error
		var kind string
		switch field := s.field.(type) {
		case *int:
			*field, err = strconv.Atoi(given.text)
			kind = "a whole number"
		case *float64:
			*field, err = strconv.ParseFloat(given.text, 64)
			kind = "a number"
		case *bool:
			*field, err = strconv.ParseBool(given.text)
			kind = "true or false"
		case *string:
			*field = given.text
		}
		if err != nil {
			return fmt.Errorf("%s is %.40q: it must be %s", s.Name, given.text, kind)
		}
	}
	return nil
}
