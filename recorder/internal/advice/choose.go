package advice

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/internal/budget"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/internal/release"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/workload"
)

// Rerun is a recording's workload and engine, ready for the simulator.
type Rerun struct {
	// Simulation returns the run with some settings changed, and its Index set. It must be safe for concurrent use.
	Simulation func(changes map[string]string) (*sim.Simulation, error)
	Basis      []string // as in Advice
	Close      bool
}

// Watcher follows the trials. Either function may be nil, and no two calls overlap.
type Watcher struct {
	// Progress is called often, with the requests simulated so far and the most that will be.
	Progress func(done, total int64)
	// Update is called as each finding is settled. The Advice is valid only during the call.
	Update func(*Advice)
}

// Trials are bounded by work and not by time, so that every machine gives the same advice. A unit of work is one request
// in one step, or one block of a prompt; an hour of production traffic is about 13 million.
const (
	workLimit  = 75e6
	fewestRuns = 6
	mostRuns   = 60
	// tierPrice is how many runs one with a CPU tier counts for, in a recording whose size limits them.
	tierPrice = 4
	// mostWorkers is how many trials run at once, if they fit in the budget.
	mostWorkers = 4
)

// search settles the findings in order of cost. A costlier finding's change stands, and later ones must work with it.
type search struct {
	*Case
	rerun   Rerun
	watcher Watcher
	engine  *engine
	advice  *Advice
	memory  *budget.Budget

	reroutingRefusal error // nil if other routes than the recorded ones can be simulated

	unchanged run
	requests  []workload.Request
	allowed   int      // how many changes may be simulated, counted at their price
	large     bool     // the limit on work decides that
	offered   []option // for the findings settled so far
	current   run      // of all those together

	mutex       sync.Mutex           // guards what follows, while simulations run
	runs        map[string]run       // by change.key
	outcomes    map[string][]outcome // of each run, and of the unchanged one
	spent       int                  // of allowed
	done, total int64
}

// Try simulates changes for each finding. It fails only if ctx is done or a simulation cannot finish.
func (c *Case) Try(ctx context.Context, rerun Rerun, watcher Watcher) (*Advice, error) {
	s := &search{
		Case: new(*c), rerun: rerun, watcher: watcher, advice: c.Pending(), runs: map[string]run{},
		outcomes: map[string][]outcome{},
	}
	s.advice.Basis, s.advice.Close = rerun.Basis, rerun.Close
	if err := s.runUnchanged(ctx); err != nil {
		return nil, err
	}
	for i := range s.advice.Findings {
		if f := &s.advice.Findings[i]; f.Status == Pending {
			if err := s.settle(ctx, f); err != nil {
				return nil, err
			}
			if s.watcher.Update != nil {
				s.watcher.Update(s.advice)
			}
		}
	}
	for i := range s.advice.Findings {
		f := &s.advice.Findings[i]
		if f.Status == Helps {
			s.addAlternative(f)
			s.addBalancedPolicy(f)
		}
		if f.Status != Untried && len(s.offered) > 0 && (f.Status != Helps || !s.passes(f, s.current)) {
			all, _ := s.engine.startable(s.offered...)
			f.noteSideEffect(s.predictFor(f, all))
		}
	}
	if all, _ := s.engine.startable(s.offered...); len(all) > 0 {
		s.advice.perRequest = &perRequest{s.requests, s.firstArrival, s.outcomes[change{}.key()], s.outcomes[all.key()]}
	}
	return s.advice, nil
}

func (s *search) runUnchanged(ctx context.Context) error {
	simulation, err := s.rerun.Simulation(nil)
	if err != nil {
		return err
	}
	version, _ := release.Nearest(simulation.Config.Rules.Version)
	s.engine = &engine{Config: simulation.Config, header: s.header, version: version, peakRunning: s.peakRunning, rerun: s.rerun}
	requests := simulation.Workload.Requests
	s.total = int64(len(requests)) * (1 + fewestRuns)
	s.reroutingRefusal = simulation.Workload.Refusal(true)
	s.memory = budget.New()

	var summary sim.Summary
	s.requests = requests
	s.unchanged, s.outcomes[change{}.key()], summary, err = s.measure(ctx, simulation)
	if err != nil {
		return err
	}
	if !s.unchanged[s.within].get(figure.MeanE2E.Key).Value.Known() {
		s.within = analysis.Range{}
		s.advice.Basis = slices.Clone(s.advice.Basis) // its first entry is the one that is always shown
		s.advice.Basis[0] += " No request that arrived in the range ran to its end, so changes are judged on the whole recording."
	}
	s.current = s.unchanged
	work := float64(summary.SeqSteps)
	for i := range requests {
		work += float64(requests[i].InputLength / simulation.Config.BlockSize)
	}
	fewest := float64(fewestRuns)
	if simulation.Config.OffloadChunks > 0 {
		work, fewest = tierPrice*work, fewestRuns/3
	}
	s.allowed = int(max(fewest, min(workLimit/max(work, 1), mostRuns)))
	s.large = tierPrice*mostRuns*work > workLimit
	s.total = int64(len(requests)) * int64(1+s.allowed)
	return nil
}

// price returns how many runs a change counts for.
func (s *search) price(c change) int {
	if _, adds := c.find(offloadSetting); s.large && adds && s.engine.OffloadChunks == 0 {
		return tierPrice
	}
	return 1
}

func (s *search) advance() {
	if s.watcher.Progress == nil {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.done++
	s.watcher.Progress(min(s.done, s.total), s.total)
}

// candidate is an option, with what else it needs for vLLM to start.
type candidate struct {
	option
	alone change
}

// settle tries a finding's options, and offers the best that also works with what has been offered before.
func (s *search) settle(ctx context.Context, f *Finding) error {
	defer func() {
		f.addSentence(s.engine.describePool(f.NeededBlocks))
		f.noteUntriedTier(s.whyNoCPUTier(f))
	}()
	if s.reroutingRefusal != nil && isAboutRouting(f.Finding) {
		f.leaveUntried(s.reroutingRefusal.Error())
		return nil
	}
	if !s.reproduces(f) {
		f.leaveUntried("the unchanged simulation does not reproduce it")
		return nil
	}
	all := s.candidates(f)
	tried := s.affordable(all)
	var changes []change
	for _, c := range tried {
		changes = append(changes, c.alone)
	}
	if err := s.simulate(ctx, changes...); err != nil {
		return err
	}
	passing := slices.DeleteFunc(slices.Clone(tried), func(c candidate) bool { return !s.passes(f, s.runs[c.alone.key()]) })
	if len(passing) == 0 {
		s.giveUp(f, tried, len(all)-len(tried))
		return nil
	}
	var first obstacle
	for len(passing) > 0 {
		i := s.best(f, passing)
		met, err := s.offer(ctx, f, passing[i])
		if met == nil || err != nil {
			return err
		} else if first.option.setting == "" {
			first = *met
		}
		passing = slices.Delete(passing, i, i+1)
	}
	f.findObstacle(first)
	return nil
}

// candidates lists what to try. What costlier findings have been offered comes first, since it may mend this one too.
func (s *search) candidates(f *Finding) (all []candidate) {
	earlier := s.offered
	if f.Kind == analysis.SparseRetention { // more memory raises the hit rate too, but keeps nothing that was never cached
		earlier = nil
	}
	if f.Kind == analysis.ScatteredRouting || f.Kind == analysis.HotReplica { // and it makes up for bad routing, which stays as bad
		earlier = slices.DeleteFunc(slices.Clone(earlier), func(o option) bool { return !o.isForRouter() && o.setting != replicasSetting })
	}
	for _, o := range slices.Concat(earlier, s.optionsFor(f)) {
		alone, ok := s.engine.startable(o)
		if ok && !slices.ContainsFunc(all, func(c candidate) bool { return c.alone.key() == alone.key() }) {
			all = append(all, candidate{o, alone})
		}
	}
	return all
}

// affordable returns the candidates that have been run, and as many others as a fair share of the remaining runs covers.
func (s *search) affordable(all []candidate) (chosen []candidate) {
	pending := 0
	for _, f := range s.advice.Findings {
		if f.Status == Pending {
			pending++
		}
	}
	left := s.allowed - s.spent
	if len(s.offered) > 0 {
		left-- // for the run that tries a change together with those
	}
	share := (left + pending - 1) / pending
	for _, c := range all {
		if _, done := s.runs[c.alone.key()]; done {
			chosen = append(chosen, c)
		} else if price := s.price(c.alone); share > 0 && price <= left {
			chosen = append(chosen, c)
			share, left = share-price, left-price
		}
	}
	return chosen
}

// best returns the place of the candidate to offer. A scheduler's flag is preferred to more memory if it gains half as
// much and slows nothing down. Of those that gain nearly the most, it takes the first that costs nearly the least,
// or a later one that needs less of the host's RAM.
func (s *search) best(f *Finding, passing []candidate) int {
	// The best for one episode may do less for the others, so the whole range decides wherever it shows a clear gain.
	within := s.judged(f)
	if slices.ContainsFunc(passing, func(c candidate) bool { return s.gain(f, s.runs[c.alone.key()], s.within) >= f.leastGain() }) {
		within = s.within
	}
	gain := func(c candidate) float64 { return s.gain(f, s.runs[c.alone.key()], within) }
	cost := func(c candidate) float64 { return s.slowdown(s.runs[c.alone.key()], s.within) }
	most := func(among func(candidate) bool) (most float64) {
		for _, c := range passing {
			if among(c) {
				most = max(most, gain(c))
			}
		}
		return most
	}
	all := func(candidate) bool { return true }
	free := func(c candidate) bool {
		return cost(c) <= mostSetback && s.growth(figure.MeanTTFT, s.runs[c.alone.key()], s.within) <= mostSlowdown
	}
	freeFlag := func(c candidate) bool { return !c.memory && free(c) }
	freeMemory := func(c candidate) bool { return c.memory && free(c) }
	eligible := all
	switch {
	case !slices.ContainsFunc(passing, func(c candidate) bool { return c.memory }):
	case 2*most(freeFlag) >= most(all):
		eligible = freeFlag
	case 2*most(freeMemory) >= most(all):
		eligible = freeMemory
	}
	// A policy that sends nearly everything to one replica hits as one engine does, and leaves the others idle. That is
	// still less to ask than a change to every client.
	balanced := both(eligible, func(c candidate) bool { return !s.lopsided(c.alone) })
	if most(both(balanced, func(c candidate) bool { return !c.alone.needsSessionKeys() })) >= 0.9*most(eligible) {
		eligible = balanced
	}
	good := func(c candidate) bool { return eligible(c) && gain(c) >= 0.95*most(eligible) }
	least := mostSlowdown
	for _, c := range passing {
		if good(c) {
			least = min(least, cost(c))
		}
	}
	best := -1
	for i, c := range passing {
		if good(c) && cost(c) <= least+0.03 && (best < 0 || c.hostGiB < passing[best].hostGiB) {
			best = i
		}
	}
	return best
}

func both(a, b func(candidate) bool) func(candidate) bool {
	return func(c candidate) bool { return a(c) && b(c) }
}

// whyNoCPUTier says why no CPU tier was simulated for a finding that one might mend, or returns "".
func (s *search) whyNoCPUTier(f *Finding) string {
	if reason := s.engine.whyNoCPUTier(&f.Finding); reason != "" || f.Kind != analysis.CacheThrash || f.Status == Untried {
		return reason
	}
	tiers := s.engine.cpuTiers(&f.Finding)
	if len(tiers) == 0 || slices.ContainsFunc(tiers, func(o option) bool { return s.runs[change{o}.key()] != nil }) {
		return ""
	}
	return "the recording is too large for more trials; `kvreel sweep` can try it"
}

// giveUp tells only of the finding's own options, and not of what was offered for others.
func (s *search) giveUp(f *Finding, tried []candidate, leftOut int) {
	own := s.optionsFor(f)
	tried = slices.DeleteFunc(tried, func(c candidate) bool {
		return !slices.ContainsFunc(own, func(o option) bool { return o.setting == c.setting && o.value == c.value })
	})
	switch {
	case len(own) == 0:
		f.findNoOption()
	case len(tried) == 0:
		f.leaveUntried("the trials that a recording of this size gets were spent on costlier findings")
	case s.hasPast && slices.Contains(aboutReuse, f.Kind):
		f.leaveUntried("the prefixes may be from before the recording, and a simulation of it lacks them: try a longer one")
	default:
		f.findNoHelp(tried, leftOut, s.nearest(f, tried))
	}
}

// nearest returns what came of the candidate that did most for the finding's figure, or nil if none could be run.
func (s *search) nearest(f *Finding, tried []candidate) *Prediction {
	ran := slices.DeleteFunc(slices.Clone(tried), func(c candidate) bool { return s.runs[c.alone.key()] == nil })
	if len(ran) == 0 {
		return nil
	}
	gain := func(c candidate) float64 { return s.gain(f, s.runs[c.alone.key()], s.within) }
	return s.predict(slices.MaxFunc(ran, func(x, y candidate) int { return cmp.Compare(gain(x), gain(y)) }).alone)
}
