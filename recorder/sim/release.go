package sim

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/release"
	"github.com/kvreel/kvreel/recorder/sim/sched"
)

// chooseRelease settles whose rules and defaults are followed, and notes wherever that is not quite what was asked for.
func (c *Config) chooseRelease(v values) error {
	version := v["rules"]
	if err := release.Check(version.text); err != nil && !version.carried {
		return err
	}
	nearest, doubt := release.Nearest(version.text)
	c.release, c.Rules = nearest, sched.RulesOf(nearest.String())
	if doubt != "" {
		c.notef("%s, so the rules of %s are followed; --rules names others", doubt, nearest)
	}
	for _, name := range slices.Sorted(maps.Keys(v)) {
		if first, lacking := lacks(nearest, name); lacking && isOn(name, v.text(name)) {
			c.notef("vLLM %s has no %s, which came in %s: it is simulated all the same, but that release cannot run so",
				nearest, flagOf(name), first)
		}
	}
	return nil
}

// leaveBehind drops what a workload carries from its own release and cannot bring to the one that was asked for.
func (c *Config) leaveBehind(carried, asked values) {
	from, _ := release.Nearest(carried.text("rules"))
	to, _ := release.Nearest(asked.text("rules"))
	if carried.text("rules") == "" || asked.text("rules") == "" || from == to {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(carried)) {
		_, refused := unsupported[name]
		if _, lacking := lacks(to, name); !lacking || refused {
			continue
		}
		if isOn(name, carried.text(name)) && asked.text(name) == "" {
			c.notef("vLLM %s has no %s, so the workload's is left out", to, flagOf(name))
		}
		delete(carried, name)
	}
	if share, _ := strconv.ParseFloat(carried.text("gpu_memory_utilization"), 64); share == from.GPUMemoryUtilization() {
		delete(carried, "gpu_memory_utilization")
	}
}

// lacks reports whether a setting came in a release after v, and in which.
func lacks(v release.Version, setting string) (first release.Version, lacking bool) {
	first, listed := release.Since(setting)
	return first, listed && !v.AtLeast(first)
}

// isOn reports whether the simulator does anything for that value of a setting that older releases lack.
func isOn(setting, text string) bool {
	number, _ := strconv.ParseFloat(text, 64)
	on, _ := strconv.ParseBool(text)
	return (number != 0 || on) && slices.ContainsFunc(Settings(), func(s Setting) bool { return s.Name == setting })
}

func flagOf(setting string) string { return "--" + strings.ReplaceAll(setting, "_", "-") }

// setDefaults follows that release's `vllm serve` on that GPU. A scenario is synchronous unless it says otherwise.
func (c *Config) setDefaults() {
	gpu := &c.Profile.GPU
	c.BlockSize, c.MaxModelLen, c.Policy = 16, min(c.Profile.Model.MaxLen, event.MaxTokens), sched.FCFS
	c.EnablePrefixCaching, c.EnableChunkedPrefill = true, true
	c.AsyncScheduling = c.release.AsyncByDefault() && !c.Stepped
	c.MaxNumBatchedTokens, c.MaxNumSeqs = c.release.BatchDefaults(gpu.Name, gpu.MemoryGiB)
	c.utilization = c.release.GPUMemoryUtilization()
}

// fitBatchLimits fits a step's limits to the settings that were given, as the server does.
func (c *Config) fitBatchLimits(v values) {
	if c.LongPrefillTokenThreshold > 0 && !c.EnableChunkedPrefill && !c.EnablePrefixCaching && c.release.DropsThreshold() {
		c.LongPrefillTokenThreshold = 0
		c.notef("vLLM %s ignores --long-prefill-token-threshold when chunked prefill and prefix caching are both off", c.release)
	}
	if _, given := v["max_num_batched_tokens"]; !given && c.MaxNumSeqs > 0 && c.MaxModelLen > 0 {
		c.MaxNumBatchedTokens = c.release.FitBudget(c.MaxNumBatchedTokens, c.MaxNumSeqs, c.MaxModelLen, c.EnableChunkedPrefill)
	}
	if _, given := v["max_num_seqs"]; !given {
		c.MaxNumSeqs = max(1, min(c.MaxNumSeqs, c.MaxNumBatchedTokens))
	}
}
