package sim

import (
	"cmp"
	"fmt"

	"github.com/kvreel/kvreel/recorder/internal/release"
	"github.com/kvreel/kvreel/recorder/internal/room"
	"github.com/kvreel/kvreel/recorder/sim/internal/route"
	"github.com/kvreel/kvreel/recorder/sim/sched"
	"github.com/kvreel/kvreel/recorder/sim/timing"
	"github.com/kvreel/kvreel/recorder/workload"
)

// Config is a simulated engine, or several behind a router, with nothing left to default.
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
	// Replicas is the number of engines, and Routing the policy that chooses among them: one of Routings.
	Replicas int
	Routing  string

	router route.Settings
	// recorded holds the engines of the run that the workload was read from. Any further replicas are like the Config.
	recorded []replica

	release     release.Version
	utilization float64
	kvDtype     string
	gpuNamed    bool // by the caller, the workload or a timing file
	modelNamed  bool
	// modelAssumed says that the workload ran on a model that is unknown, for which the default only stands in.
	modelAssumed bool

	drafter    string  // the speculative method
	acceptance float64 // the share of drafts that are accepted

	offloadGiB, hostGBs float64
	chunkSeconds        float64 // to copy one block to or from the CPU tier
	transferSteps       int     // in a scenario: how many steps after its own a transfer is reported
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
	c, err := configureEngine(w, o)
	if err != nil {
		return c, err
	}
	if err := c.configureReplicas(w, o); err != nil {
		return nil, err
	}
	return c, c.checkRoom()
}

func configureEngine(w *workload.Workload, o Options) (*Config, error) {
	c := &Config{Stepped: w != nil && w.Stepped, Replicas: 1, router: route.Defaults}
	if w != nil {
		c.Replicas, c.router.Seed = max(len(w.Replicas), 1), w.Seed
	}
	v, carried, err := c.gather(w, o)
	if err != nil {
		return nil, err
	}
	if err := c.chooseHardware(v, o); err != nil {
		return nil, err
	}
	if err := c.chooseRelease(v); err != nil {
		return nil, err
	}
	c.checkModel(v, carried)
	c.setDefaults()
	if err := c.set(v); err != nil {
		return nil, err
	}
	if err := cmp.Or(c.carryGroups(v, carried), c.setRetention(v), c.setDrafter(v)); err != nil {
		return nil, err
	}
	if err := c.derive(v); err != nil {
		return nil, err
	}
	if !c.Layout.Hybrid() && v["prefix_cache_retention_interval"].carried { // it was another model's
		c.RetentionInterval = 0
	}
	if err := c.sizeCPUTier(v); err != nil {
		return nil, err
	}
	c.noteIdleSettings(v)
	c.noteCoarseSharing(w)
	c.Cost = c.Profile.Cost(c.AsyncScheduling)
	if err := c.Validate(); err != nil {
		return c, err
	}
	if err := c.refuseUnchecked(); err != nil {
		return nil, err
	}
	return c, nil
}

// checkRoom refuses pools that would not fit in memory, once in the scheduler and once in the recording's writer.
func (c *Config) checkRoom() error {
	const always, bytesPerCompressor = 64 << 20, 4 << 20
	switch need, have := c.PoolBytes()+float64(c.Replicas-1)*bytesPerCompressor, max(room.Bytes(), 0); {
	case need <= always || need <= have:
		return nil
	case c.Replicas > 1:
		return fmt.Errorf("%d pools of %d blocks need more than the %.1f GB of memory here; lower --replicas or --num-blocks", c.Replicas, c.NumBlocks, have/1e9)
	default:
		return fmt.Errorf("a pool of %d blocks needs more than the %.1f GB of memory here; lower --num-blocks", c.NumBlocks, have/1e9)
	}
}

// PoolBytes estimates the memory that it takes to simulate and record the pools of all replicas.
func (c *Config) PoolBytes() (bytes float64) {
	const bytesPerBlock = 100
	for rank := range max(c.Replicas, 1) {
		bytes += float64(c.Replica(rank).NumBlocks) * bytesPerBlock
	}
	return bytes
}

func (c *Config) notef(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// Describe says in a few lines what is simulated, and which of the hardware is a default.
func (c *Config) Describe() string {
	choose := func(yes bool, a, b string) string {
		if yes {
			return a
		}
		return b
	}
	defaults := choose(c.gpuNamed, choose(c.modelNamed, "", " (default model: see --model)"),
		choose(c.modelNamed, " (default GPU: see --gpu)", " (the default: see --gpu and --model)"))
	return fmt.Sprintf("engine: vLLM %s rules, %s, %s, %d blocks of %d%s, %d tokens a step, %d seats, max_model_len %d%s%s%s%s\ntiming: %s%s",
		c.Rules.Version, choose(c.AsyncScheduling, "async", "sync"), c.Policy, c.NumBlocks, c.TokensPerBlock(),
		choose(c.PoolEstimated, " (estimated)", ""), c.MaxNumBatchedTokens, c.MaxNumSeqs, c.MaxModelLen,
		choose(c.EnablePrefixCaching, "", ", no prefix caching"), choose(c.EnableChunkedPrefill, "", ", no chunked prefill"),
		c.describeFeatures(), c.describeReplicas(), c.Cost.Name, defaults)
}
