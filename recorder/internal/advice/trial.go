package advice

import (
	"context"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/sim"
)

// A change passes if it gains at least leastGain of its finding's figure, or leastHitGain of all prompt tokens for the
// hit rate, and if it lengthens the mean end-to-end time by no more than mostSlowdown.
const (
	leastGain    = 0.1
	leastHitGain = 0.02
	mostSlowdown = 0.1
	// mostTTFTFactor is how many times longer it may make the mean TTFT.
	mostTTFTFactor = 2
	// mostSetback is how much of a costlier finding's figure it may give back: what a comparison calls no change.
	mostSetback = 0.02
)

// change is some options that are applied together, at most one for each setting.
type change []option

func (c change) settings() map[string]string {
	settings := map[string]string{}
	for _, o := range c {
		settings[o.setting] = o.value
	}
	return settings
}

// instructions returns a Prediction with only what is to be changed.
func (c change) instructions() *Prediction {
	p := &Prediction{Settings: c.settings()}
	for _, o := range c {
		switch {
		case o.setting == replicasSetting:
			p.Replicas = number(o.value)
		case o.isForRouter():
			p.RouterFlags = strings.TrimSpace(p.RouterFlags + " " + o.flag)
		default:
			p.Flags = strings.TrimSpace(p.Flags + " " + o.flag)
		}
	}
	return p
}

// key is equal for changes that the simulator cannot tell apart.
func (c change) key() string { return fmt.Sprint(c.settings()) }

func (c change) find(setting string) (o option, found bool) {
	if i := slices.IndexFunc(c, func(o option) bool { return o.setting == setting }); i >= 0 {
		return c[i], true
	}
	return option{}, false
}

// startable returns the options with all that they need: their own companions, and for vLLM to start, no more seats
// than tokens in a step. It fails if two want different values of one setting.
func (e *engine) startable(options ...option) (c change, ok bool) {
	for _, o := range options {
		for _, part := range append([]option{o}, o.with...) {
			if earlier, found := c.find(part.setting); !found {
				c = append(c, part)
			} else if earlier.value != part.value {
				return nil, false
			}
		}
	}
	// An FP8 cache is tried in the pool's present bytes, and a pool's size counts blocks of the present type.
	_, retyped := change(options).find(cacheType)
	if _, resized := change(options).find(poolSetting); resized && retyped {
		return nil, false
	}
	lowered, found := c.find("max_num_batched_tokens")
	if !found {
		return c, true
	}
	budget, _ := strconv.Atoi(lowered.value)
	if asked, found := c.find("max_num_seqs"); found {
		seats, _ := strconv.Atoi(asked.value)
		return c, seats <= budget
	}
	if e.mostSeats() > budget {
		c = slices.Concat(c, e.set("max_num_seqs", lowered.value))
	}
	return c, true
}

// mostSeats returns the largest max_num_seqs of any replica.
func (e *engine) mostSeats() (seats int) {
	for rank := range e.Replicas {
		seats = max(seats, e.Replica(rank).MaxNumSeqs)
	}
	return seats
}

// run is one simulation of the whole workload, in figures for each range that some finding is judged by.
type run map[analysis.Range]figures

// simulate runs those of the changes that have not been run, side by side. One that the simulator refuses has a nil run.
func (s *search) simulate(ctx context.Context, changes ...change) error {
	fresh := map[string]change{}
	for _, c := range changes {
		if _, done := s.runs[c.key()]; !done {
			fresh[c.key()] = c
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), mostWorkers))
	for _, key := range slices.Sorted(maps.Keys(fresh)) {
		group.Go(func() error {
			var r run
			var each []outcome
			if simulation, refusal := s.rerun.Simulation(fresh[key].settings()); refusal == nil {
				var err error
				r, each, _, err = s.measure(ctx, simulation)
				if err != nil {
					return err
				}
			}
			s.mutex.Lock()
			defer s.mutex.Unlock()
			s.runs[key], s.outcomes[key] = r, each
			s.advice.Runs++
			s.spent += s.price(fresh[key])
			return nil
		})
	}
	return group.Wait()
}

func (s *search) measure(ctx context.Context, simulation *sim.Simulation) (run, []outcome, sim.Summary, error) {
	release, err := s.memory.Take(ctx, simulation)
	if err != nil {
		return nil, nil, sim.Summary{}, err
	}
	defer release()
	m := newMeasurer(s.Case, simulation)
	simulation.OnPreempt = m.preempted
	simulation.OnFinish = func(o sim.Outcome) {
		m.finished(o)
		s.advance()
	}
	summary, err := simulation.Run(ctx, nil)
	return m.figures(), m.outcomes, summary, err
}

// gain returns the share by which a run improves a finding's figure over a range: of its unchanged value, or of all
// prompt tokens for the hit rate. It is NaN if either value is unknown.
func (s *search) gain(f *Finding, r run, within analysis.Range) float64 {
	key := f.judgedBy()
	before, after := s.unchanged[within].get(key).Value, r[within].get(key).Value
	if f.Figure.Unit == analysis.UnitShare {
		return float64(after - before)
	}
	return float64((before - after) / before)
}

// judgedBy returns the key of the figure that a change must improve. A token that is loaded serves as well as a hit.
func (f *Finding) judgedBy() string {
	if f.Figure.Key == figure.HitRate.Key {
		return figure.ReuseRate.Key
	}
	return f.Figure.Key
}

// judged returns the range in which a finding's figure has to improve clearly.
func (s *search) judged(f *Finding) analysis.Range {
	if f.Episode != nil && s.unchanged[*f.Episode].get(f.Figure.Key).Value.Known() {
		return *f.Episode
	}
	return s.within
}

func (f *Finding) leastGain() float64 {
	if f.Figure.Unit == analysis.UnitShare {
		return leastHitGain
	}
	return leastGain
}

// passes applies the rule for offering a change. Mending an episode must also improve the figure as a whole.
func (s *search) passes(f *Finding, r run) bool {
	return s.tolerable(r) && s.gain(f, r, s.judged(f)) >= f.leastGain() && s.gain(f, r, s.within) > 0
}

// tolerable reports whether a run's price is low enough. It may not buy its figures by completing fewer requests, nor by
// moving their time from after the first token to before it, which the end-to-end time does not show.
func (s *search) tolerable(r run) bool {
	if r == nil {
		return false
	}
	for _, within := range []analysis.Range{{}, s.within} {
		if s.slowdown(r, within) > mostSlowdown || 1+s.growth(figure.MeanTTFT, r, within) > mostTTFTFactor {
			return false
		}
	}
	whole := analysis.Range{}
	return r[whole].get(figure.Completions.Key).Value >= s.unchanged[whole].get(figure.Completions.Key).Value
}

// growth returns the share by which a run lengthens a time, or +Inf if that is unknown.
func (s *search) growth(time figure.Name, r run, within analysis.Range) float64 {
	share := r[within].get(time.Key).Value/s.unchanged[within].get(time.Key).Value - 1
	if !share.Known() {
		return math.Inf(1)
	}
	return float64(share)
}

func (s *search) slowdown(r run, within analysis.Range) float64 {
	return s.growth(figure.MeanE2E, r, within)
}

// reproduces reports whether the unchanged simulation shows the trouble at all. If not, trials say nothing about it.
func (s *search) reproduces(f *Finding) bool {
	simulated := s.unchanged[s.within].get(f.Figure.Key).Value
	if f.Figure.Unit == analysis.UnitShare {
		return simulated <= f.Figure.Value+0.25
	}
	return simulated > 0 && !(simulated < f.Figure.Value/4)
}

func (s *search) predict(c change) *Prediction {
	before, after := s.unchanged[s.within], s.runs[c.key()][s.within]
	p := c.instructions()
	if c.settings()[routingSetting] == cacheAware && s.engine.version.RendersOnlyWithScaleOut() {
		p.Flags = strings.TrimSpace(p.Flags + " " + scaleOutFlag)
	}
	for _, f := range before {
		if f.Value.Known() && (f.Key != figure.ReuseRate.Key || before.loads() || after.loads()) {
			p.Figures = append(p.Figures, f.Shift(after.get(f.Key).Value))
		}
	}
	return p
}

func (s *search) predictFor(f *Finding, c change) *Prediction {
	p := s.predict(c)
	if e := f.Episode; e != nil && s.judged(f) == *e {
		key := p.FigureOf(f).Key
		before, after := s.unchanged[*e].get(key), s.runs[c.key()][*e].get(key)
		p.Episode = new(before.Shift(after.Value))
	}
	return p
}
