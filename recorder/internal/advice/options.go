package advice

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/release"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/sim/sched"
)

// option is one change that is worth trying.
type option struct {
	setting, value string   // as the simulator takes it
	flag           string   // as `vllm serve` takes it, or for routing vllm-router
	caveat         string   // a cost that the simulator does not see
	memory         bool     // it needs more memory or GPUs, or less precision, so a scheduler's flag is preferred
	hostGiB        int      // of that, in the host's RAM
	with           []option // what else must change for it to have any effect
}

// remedy says what to try for one kind of finding.
type remedy struct {
	options func(*engine, *analysis.Finding) []option // the likeliest to help first; nil if no setting could
	// otherwise is what is left to do when no option helps.
	otherwise string
}

const (
	moreMemory  = "More room for the KV cache takes more GPUs, or a smaller or quantised model."
	moreCompute = "Share the load among more replicas, or reuse more of each prompt."
	separate    = "Send long prompts to a replica of their own."
)

// remedyFor returns the remedy for a kind of finding. A package variable would link them all into the viewer's page.
func remedyFor(kind string) remedy {
	return map[string]remedy{
		analysis.PreemptionStorm: {func(e *engine, f *analysis.Finding) []option {
			// A long prompt that is admitted on its first chunk can run out of blocks again and again.
			return slices.Concat(e.switchOn("scheduler_reserve_full_isl", e.Rules.ReserveFullISL), e.watermarks(0.05), e.largerPool(f),
				e.fewerSeats(0.75), e.watermarks(0.15, 0.02), e.fewerSeats(0.5, 0.9))
		}, moreMemory},
		analysis.HeadOfLine: {func(e *engine, _ *analysis.Finding) []option {
			return slices.Concat(e.chunking(512, 0), e.lowerThresholds(4, 16, 8, 2))
		}, separate},
		analysis.DecodeStall: {func(e *engine, _ *analysis.Finding) []option {
			return slices.Concat(e.chunking(0, 512), e.lowerBudgets(4, 16, 8, 2), e.lowerThresholds(4, 16))
		}, separate},
		analysis.DuplicatePrefill: {func(e *engine, _ *analysis.Finding) []option {
			return e.higherThresholds()
		}, "Send one request of each prefix first, and the others once it has its first token."},
		analysis.SeatBound: {func(e *engine, _ *analysis.Finding) []option {
			return e.moreSeats(2, 4, 1.25, 16)
		}, moreCompute},
		analysis.PriorityInversion: {func(e *engine, f *analysis.Finding) []option {
			return slices.Concat(e.moreSeats(2, 4), e.priorityPolicy(), e.largerPool(f))
		}, "Keep a replica for urgent requests, or limit how many of the others are sent at once."},
		analysis.BudgetBound: {func(e *engine, _ *analysis.Finding) []option {
			return slices.Concat(e.higherThresholds(), e.higherBudgets(2, 4, 16))
		}, moreCompute},
		analysis.PoolBound: {func(e *engine, f *analysis.Finding) []option {
			return slices.Concat(e.largerPool(f), e.noWatermark())
		}, moreMemory},
		analysis.CacheThrash: {func(e *engine, f *analysis.Finding) []option {
			return firstsFirst(e.largerPool(f), e.cpuTiers(f))
		}, moreMemory + " Or route each prefix to one replica."},
		analysis.SparseRetention:  {(*engine).shorterRetention, "Where you can, send the shared text once as a prompt of its own."},
		analysis.WastedDrafts:     {(*engine).fewerDrafts, "A drafter that suits this traffic better would gain more."},
		analysis.ScatteredRouting: {(*engine).stickyPolicies, "Route on a key of your own, so that the requests that share a prefix meet on one replica."},
		analysis.DuplicatePrefix: {func(e *engine, f *analysis.Finding) []option {
			return firstsFirst(e.stickyPolicies(f), e.largerPool(f))
		}, "Fewer replicas with larger pools would keep fewer copies."},
		analysis.HotReplica: {(*engine).evenPolicies, "See whether that replica is slower, or has a few clients who send much more than the rest."},
		analysis.CachingOff: {func(e *engine, _ *analysis.Finding) []option {
			return e.switchOn("enable_prefix_caching", e.EnablePrefixCaching)
		}, "The pool is too small to keep the prefixes until they are wanted. " + moreMemory},
	}[kind]
}

// aboutReuse are the findings whose remedies work by keeping an earlier prompt for a later one.
var aboutReuse = []string{analysis.CacheThrash, analysis.SparseRetention, analysis.ScatteredRouting, analysis.DuplicatePrefix, analysis.CachingOff}

// engine is the recorded engine, as the simulator understands it.
type engine struct {
	*sim.Config
	header      *event.Header
	version     release.Version
	peakRunning int
	rerun       Rerun
}

// configure returns the engine that an option makes, or nil if the simulator refuses it.
func (e *engine) configure(o option) *sim.Config {
	simulation, err := e.rerun.Simulation(change{o}.settings())
	if err != nil {
		return nil
	}
	return simulation.Config
}

// set returns the option that gives a setting a value, or none if the recorded release has no such flag.
func (e *engine) set(setting, value string) []option {
	if !e.version.Has(setting) {
		return nil
	}
	return []option{{setting: setting, value: value, flag: flagFor(setting, value)}}
}

func flagName(setting string) string { return "--" + strings.ReplaceAll(setting, "_", "-") }

func flagFor(setting, value string) string {
	if value == "true" {
		return flagName(setting)
	}
	return flagName(setting) + " " + value
}

// setEach returns an option for each distinct value that fits.
func (e *engine) setEach(setting string, values []int, fits func(int) bool) (options []option) {
	for i, value := range values {
		if fits(value) && !slices.Contains(values[:i], value) {
			options = append(options, e.set(setting, strconv.Itoa(value))...)
		}
	}
	return options
}

// firstsFirst puts the first option of each kind before all the others, since a long recording has trials for only a few.
func firstsFirst(kinds ...[]option) []option {
	var firsts, others []option
	for _, options := range kinds {
		n := min(len(options), 1)
		firsts, others = append(firsts, options[:n]...), append(others, options[n:]...)
	}
	return append(firsts, others...)
}

func times(n int, factors []float64) (values []int) {
	for _, factor := range factors {
		values = append(values, int(float64(n)*factor))
	}
	return values
}

func dividedBy(n int, divisors []int) (values []int) {
	for _, divisor := range divisors {
		values = append(values, n/divisor)
	}
	return values
}

func (e *engine) switchOn(setting string, alreadyOn bool) []option {
	if alreadyOn {
		return nil
	}
	return e.set(setting, "true")
}

// chunking turns chunked prefill on, with each of some thresholds (0 for none). The budget, which had to hold the longest
// prompt whole, goes down with it: left as it was, it would split nothing.
func (e *engine) chunking(thresholds ...int) (options []option) {
	const budget = 2048 // vLLM's default on most GPUs
	for _, tokens := range thresholds {
		for _, o := range e.switchOn("enable_chunked_prefill", e.EnableChunkedPrefill) {
			o.with = e.set("max_num_batched_tokens", strconv.Itoa(min(budget, e.MaxNumBatchedTokens)))
			if tokens > 0 {
				o.with = append(o.with, e.set(threshold, strconv.Itoa(tokens))...)
			}
			options = append(options, o)
		}
	}
	return options
}

func (e *engine) priorityPolicy() []option {
	if e.Policy == sched.Priority {
		return nil
	}
	return e.set("scheduling_policy", sched.Priority)
}

func (e *engine) watermarks(shares ...float64) (options []option) {
	for _, share := range shares {
		if share > e.Watermark {
			options = append(options, e.set("watermark", strconv.FormatFloat(share, 'g', -1, 64))...)
		}
	}
	return options
}

func (e *engine) noWatermark() []option {
	if e.Watermark == 0 {
		return nil
	}
	return e.set("watermark", "0")
}

// seats returns the setting that limits the running requests, and its value.
func (e *engine) seats() (setting string, value int) {
	if e.MaxNumActiveSeqs > 0 {
		return "max_num_active_seqs", e.MaxNumActiveSeqs
	}
	return "max_num_seqs", e.MaxNumSeqs
}

// budget returns the setting that limits a step's tokens, and its value.
func (e *engine) budget() (setting string, value int) {
	if e.MaxNumScheduledTokens > 0 {
		return "max_num_scheduled_tokens", e.MaxNumScheduledTokens
	}
	return "max_num_batched_tokens", e.MaxNumBatchedTokens
}

// The largest values that vLLM's own defaults reach, doubled. Past them, a step's working memory may not fit.
const (
	mostSeats  = 2048
	mostTokens = 32768
)

// fewestTokens is the smallest chunk worth trying: below it, a step is all overhead.
const fewestTokens = 64

func (e *engine) moreSeats(factors ...float64) []option {
	setting, seats := e.seats()
	if e.peakRunning < seats {
		return nil
	}
	most := min(e.MaxNumBatchedTokens, mostSeats) // vLLM does not start with more seats than tokens
	if setting != "max_num_seqs" {
		most = e.MaxNumSeqs
	}
	values := times(seats, factors)
	for i := range values {
		values[i] = min(values[i], most)
	}
	return e.setEach(setting, values, func(n int) bool { return n > seats })
}

// fewerSeats takes shares of the most requests that ran at once, as the limit itself may be far above that.
func (e *engine) fewerSeats(shares ...float64) []option {
	setting, seats := e.seats()
	return e.setEach(setting, times(min(seats, e.peakRunning), shares), func(n int) bool { return n >= 1 })
}

func (e *engine) higherBudgets(factors ...float64) []option {
	setting, budget := e.budget()
	if setting != "max_num_batched_tokens" {
		return e.setEach(setting, append(times(budget, factors), e.MaxNumBatchedTokens), func(n int) bool { return n <= e.MaxNumBatchedTokens })
	}
	options := e.setEach(setting, times(budget, factors), func(n int) bool { return n <= mostTokens })
	for i := range options {
		options[i].caveat = "Larger steps take working memory from the pool, which the trial held fixed."
	}
	return options
}

func (e *engine) lowerBudgets(divisors ...int) []option {
	setting, budget := e.budget()
	return e.setEach(setting, dividedBy(budget, divisors), func(n int) bool { return n >= fewestTokens && e.EnableChunkedPrefill })
}

const threshold = "long_prefill_token_threshold"

func (e *engine) lowerThresholds(divisors ...int) []option {
	_, longest := e.budget()
	if e.LongPrefillTokenThreshold > 0 {
		longest = min(longest, e.LongPrefillTokenThreshold)
	}
	return e.setEach(threshold, dividedBy(longest, divisors), func(n int) bool { return n >= fewestTokens/4 && e.EnableChunkedPrefill })
}

func (e *engine) higherThresholds() []option {
	_, budget := e.budget()
	now := e.LongPrefillTokenThreshold
	options := e.setEach(threshold, []int{0, 2 * now}, func(n int) bool { return 0 < now && now < budget && n < budget })
	if len(options) > 0 {
		options[0].caveat = "A threshold of 0 is no limit."
	}
	return options
}
