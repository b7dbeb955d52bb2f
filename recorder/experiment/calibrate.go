package experiment

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/sim/timing"
	"github.com/kvreel/kvreel/recorder/workload"
)

// Calibration is a fitted step-time model, and its error on data that a fit did not see.
type Calibration struct {
	Profile timing.Profile `json:"timing"`
	Unit    string         `json:"unit"`     // what was fitted: "steps" or "requests"
	Fitted  int            `json:"fitted"`   // the first so many of those
	HeldOut int            `json:"held_out"` // and the rest
	// LeftOut counts the requests that were measured and cannot be used, as when they failed or were aborted.
	LeftOut int `json:"left_out"`
	// Refitted says that Profile was fitted again, to all the data, after Scores were taken.
	Refitted bool `json:"refitted"`
	// PoolFitted says that the pool's size was not given, and that the fit moved it from its estimate.
	PoolFitted bool    `json:"pool_fitted"`
	Scores     []Score `json:"held_out_means"`
}

// Score compares the measured and the simulated mean of one figure, in seconds.
type Score struct {
	Name      string  `json:"name"` // "step", "ttft", "tpot" or "e2e"
	Measured  float64 `json:"measured_s"`
	Simulated float64 `json:"simulated_s"`
	Error     float64 `json:"error"`        // of Simulated, as a share of Measured
	Before    float64 `json:"error_before"` // with the model that the fit started from
}

// CalibrateOptions are optional.
type CalibrateOptions struct {
	// FitFirst, if positive, fits only that many steps or requests. Otherwise the last third is held out for the
	// scores, and then all are fitted.
	FitFirst int
	Progress func(done, total int64)
}

// Calibrate fits the step-time model of config to m: to the time of each step if m has those, and otherwise to the
// latency of each request, by simulating the whole workload again and again.
func Calibrate(ctx context.Context, m *Measurements, config *sim.Config, o CalibrateOptions) (*Calibration, error) {
	const fewest = 6
	c := &calibrator{ctx: ctx, m: m, base: config, index: m.workload.Index(config.BlockSize), progress: o.Progress}
	result, count, fit := &Calibration{Unit: "requests", LeftOut: m.leftOut}, len(m.requests), c.fitRequests
	if c.total = int64(len(starts)); len(m.steps.items) > 0 {
		result.Unit, count, fit, c.total = "steps", len(m.steps.items), c.fitSteps, 1
	}
	result.Fitted, result.Refitted = count*2/3, o.FitFirst <= 0
	if result.Refitted {
		c.total *= 2
	} else {
		result.Fitted = o.FitFirst >> m.steps.shift
	}
	if result.HeldOut = count - result.Fitted; count < fewest {
		return nil, fmt.Errorf("%s has %d usable %s: calibration needs at least %d", m.File, count, result.Unit, fewest)
	} else if result.HeldOut < 1 || result.Fitted < 2 {
		return nil, fmt.Errorf("%s has %d usable %s: fit at least 2, and leave some out", m.File, count<<m.steps.shift, result.Unit)
	}
	fitted, err := fit(result.Fitted)
	if err != nil {
		return nil, err
	}
	if result.Scores, err = c.score(fitted, result.Fitted, count); err != nil {
		return nil, err
	}
	if result.Refitted {
		if fitted, err = fit(count); err != nil {
			return nil, err
		}
	}
	result.Profile = fitted.Profile
	result.Profile.CalibratedOn, result.PoolFitted = m.name, fitted.NumBlocks != config.NumBlocks
	if result.Profile.NumBlocks, result.Profile.BlockSize = 0, 0; result.PoolFitted || !config.PoolEstimated {
		result.Profile.NumBlocks, result.Profile.BlockSize = fitted.NumBlocks, fitted.BlockSize
	}
	result.Fitted, result.HeldOut = result.Fitted<<m.steps.shift, max(m.steps.seen, count)-result.Fitted<<m.steps.shift
	return result, result.Profile.Validate()
}

type calibrator struct {
	ctx         context.Context
	m           *Measurements
	base        *sim.Config
	index       *workload.Index
	progress    func(done, total int64)
	done, total int64
}

func (c *calibrator) advance() {
	if c.done++; c.progress != nil {
		c.progress(c.done, c.total)
	}
}

// The parameters of a fit are the logarithms of multipliers, so that every factor stays positive.
const (
	weights = iota
	compute
	kvRead
	attention
	link
	perStep
	perSeq
	poolSize // fitted only where the pool was estimated
	numParameters
)

// with returns the base configuration with its factors multiplied.
func (c *calibrator) with(x []float64) *sim.Config {
	config := *c.base
	f := &config.Profile.Factors
	for i, factor := range []*float64{&f.Weights, &f.Compute, &f.KVRead, &f.Attention, &f.Link, &f.Step, &f.Seq} {
		*factor *= math.Exp(max(-20, min(x[i], 10)))
	}
	if len(x) > poolSize && math.Abs(x[poolSize]) > 0.01 {
		config.NumBlocks = int(max(2, min(float64(config.NumBlocks)*math.Exp(x[poolSize]), event.MaxBlocks)))
	}
	config.Cost = config.Profile.Cost(config.AsyncScheduling)
	return &config
}

// pull adds residuals that hold the factors to the proportions of the presets, where the data do not tell them apart.
// The presets say little of the overheads and the link, so those are held more loosely.
func pull(r, x []float64, strength float64) []float64 {
	common := (x[weights] + x[compute] + x[kvRead]) / 3
	for i, firmness := range []float64{weights: 1, compute: 1, kvRead: 1, attention: 1, link: 0.3, perStep: 0.5, perSeq: 0.5} {
		r = append(r, strength*firmness*(x[i]-common))
	}
	if len(x) > poolSize {
		r = append(r, 3*strength*x[poolSize])
	}
	return r
}

// fitSteps fits the first n steps.
func (c *calibrator) fitSteps(n int) (*sim.Config, error) {
	steps := c.m.steps.items[:n]
	ratios := make([]float64, n)
	for i, step := range steps {
		ratios[i] = step.seconds / c.base.Cost.Seconds(step.work)
	}
	x := slices.Repeat([]float64{math.Log(quantile(ratios, 0.5))}, poolSize)
	// A step counts by its share of the time: the expected time and not the measured one, which would favour the steps that were quick
	// by chance. So the fit is repeated, with the expectations of the last.
	for range 3 {
		last, expected, total := c.with(x).Cost, make([]float64, n), 0.0
		for i, step := range steps {
			expected[i] = last.Seconds(step.work)
			total += expected[i]
		}
		var err error
		x, _, err = leastSquares(func(x []float64) ([]float64, error) {
			cost, r := c.with(x).Cost, make([]float64, n, n+numParameters)
			for i, step := range steps {
				r[i] = soften((cost.Seconds(step.work)-step.seconds)/expected[i], 2) * math.Sqrt(expected[i]/total)
			}
			return pull(r, x, 0.002), context.Cause(c.ctx)
		}, x, 1e-4)
		if err != nil {
			return nil, err
		}
	}
	config := c.with(x)
	if pauses := c.m.pauses.items; !config.AsyncScheduling && len(pauses) > 0 {
		pauses = pauses[:max(1, len(pauses)*n/len(c.m.steps.items))]
		sum, stall := 0.0, quantile(pauses, 0.99)
		for _, pause := range pauses {
			sum += max(0, min(pause, stall))
		}
		config.Profile.Factors.Host = sum / float64(len(pauses))
		config.Cost = config.Profile.Cost(false)
	}
	c.advance()
	return config, nil
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)-1))]
}

// starts are where the searches begin, since the error has many local minima.
var starts = [][numParameters]float64{
	{},
	{compute: 0.4, link: 1.2},
	{kvRead: 0.4, poolSize: -0.1},
	{perStep: 1.2, poolSize: 0.1},
	{perSeq: 1.2, link: 0.6},
	{poolSize: -0.3}, // the newest releases default to all of the memory, and a run may have had much less
}

// fitRequests fits the first n measured requests.
func (c *calibrator) fitRequests(n int) (*sim.Config, error) {
	const most = 1000 // a thousand simulations of more would take minutes, and tell little more
	want := c.m.requests[:min(n, most)]
	mean := meanLatency(want, func(i int) latency { return want[i].latency })
	strength := 0.01
	errorsAt := func(x []float64) ([]float64, error) {
		got, err := c.simulate(c.with(x), want)
		if err != nil {
			return nil, err
		}
		r := make([]float64, 0, 3*len(want)+numParameters)
		for i, measured := range want {
			for k, seconds := range measured.latency {
				// A short TTFT is mostly chance and warm-up, so it counts by its share of the whole latency.
				if scale := max(mean[k], mean[2]/4*float64(1-k)); seconds > 0 {
					r = append(r, soften((got[i][k]-seconds)/scale, 0.03)/math.Sqrt(float64(len(want))))
				}
			}
		}
		return pull(r, x, strength), nil
	}
	scale, err := c.overallScale(want, mean)
	if err != nil {
		return nil, err
	}
	var best []float64
	least := math.Inf(1)
	for _, start := range starts {
		x := start[:]
		for i := range poolSize {
			x[i] += scale
		}
		if !c.base.PoolEstimated {
			x = x[:poolSize]
		}
		x, loss, err := leastSquares(errorsAt, x, 0.04)
		if err != nil {
			return nil, err
		}
		if c.advance(); best == nil || loss < least {
			best, least = x, loss
		}
	}
	// The better the model explains the data, the less need there is to hold it to the presets.
	for math.Sqrt(least)/3 < strength/1.5 && strength > 0.001 {
		strength = max(math.Sqrt(least)/3, 0.001)
		if best, least, err = leastSquares(errorsAt, best, 0.04); err != nil {
			return nil, err
		}
	}
	return c.with(best), nil
}

// overallScale finds the one multiplier of all factors that gives the measured mean of the longest known latency.
func (c *calibrator) overallScale(want []measured, mean latency) (float64, error) {
	k, lo, hi := slices.Index(mean[:], slices.Max(mean[:])), -8.0, 8.0
	for range 10 {
		middle := (lo + hi) / 2
		got, err := c.simulate(c.with(slices.Repeat([]float64{middle}, poolSize)), want)
		if err != nil {
			return 0, err
		}
		if meanLatency(want, func(i int) latency { return got[i] })[k] > mean[k] {
			hi = middle
		} else {
			lo = middle
		}
	}
	return (lo + hi) / 2, nil
}

var errEnough = errors.New("every request of interest has finished")

// simulate returns the latency of the wanted requests. All arrivals take part, since later ones slow earlier ones.
func (c *calibrator) simulate(config *sim.Config, want []measured) ([]latency, error) {
	ctx, stop := context.WithCancelCause(c.ctx)
	defer stop(nil)
	got, left := make([]latency, len(want)), len(want)
	s := sim.Simulation{Config: config, Workload: c.m.workload, Index: c.index}
	s.OnFinish = func(o sim.Outcome) {
		if i, wanted := slices.BinarySearchFunc(want, o.Place, func(m measured, place int) int { return m.place - place }); wanted {
			got[i] = latencyOf(s.Figures(o))
			left--
			if left == 0 {
				stop(errEnough)
			}
		}
	}
	summary, err := s.Run(ctx, nil)
	if config == c.base && summary.Rejected > 0 {
		c.m.Warnings = append(c.m.Warnings, "these cannot be the engine's settings: "+summary.FirstRejected)
	}
	if errors.Is(err, errEnough) {
		err = nil
	}
	return got, err
}

// meanLatency averages each figure over the requests for which it was measured.
func meanLatency(requests []measured, of func(i int) latency) (mean latency) {
	for k := range mean {
		n := 0
		for i, r := range requests {
			if r.latency[k] > 0 {
				mean[k], n = mean[k]+of(i)[k], n+1
			}
		}
		mean[k] /= float64(max(n, 1))
	}
	return mean
}

// score compares means over what lies past the first fitted of count steps or requests.
func (c *calibrator) score(config *sim.Config, fitted, count int) (scores []Score, err error) {
	add := func(name string, measured, simulated, before float64) {
		if measured > 0 {
			scores = append(scores, Score{name, measured, simulated, simulated/measured - 1, before/measured - 1})
		}
	}
	if steps := c.m.steps.items; len(steps) > 0 {
		var measured, simulated, before float64
		for _, step := range steps[fitted:] {
			measured, simulated, before = measured+step.seconds, simulated+config.Cost.Seconds(step.work), before+c.base.Cost.Seconds(step.work)
		}
		n := float64(count - fitted)
		add("step", measured/n, simulated/n, before/n)
	}
	want := c.m.requests[len(c.m.requests)*fitted/count:]
	if len(want) == 0 {
		return scores, nil
	}
	var means [2]latency
	for i, config := range []*sim.Config{config, c.base} {
		got, err := c.simulate(config, want)
		if err != nil {
			return nil, err
		}
		means[i] = meanLatency(want, func(i int) latency { return got[i] })
	}
	measured := meanLatency(want, func(i int) latency { return want[i].latency })
	for k, name := range []string{"ttft", "tpot", "e2e"} {
		add(name, measured[k], means[0][k], means[1][k])
	}
	return scores, nil
}
