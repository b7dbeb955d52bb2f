package experiment

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/internal/budget"
	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/sim"
)

// maxGrid is the most combinations in one sweep.
const maxGrid = 10_000

// Axis is a setting and the values that a sweep tries, as WhatIf.Trial takes them.
type Axis struct {
	Setting string   `json:"setting"`
	Values  []string `json:"values"`
}

// Sweep is every combination of some settings' values.
type Sweep struct {
	Axes []Axis `json:"axes"`
	SLO  *SLO   `json:"slo"` // nil if there are no limits
	// Timing names the step-time model of the first row.
	Timing   string    `json:"timing"`
	Notes    []string  `json:"notes"`
	Fidelity *Fidelity `json:"fidelity"`
	// Rows vary the last axis fastest.
	Rows []*SweepRow `json:"rows"`
	// Best has the highest goodput of those that clip the fewest tokens or, with no limits, the lowest mean end-to-end time
	// of those that reject and clip the fewest requests. It is nil if no request completes, or none meets the limits.
	Best *SweepRow `json:"best"`
	// Strongest meets the limits at the highest arrival rate. It is nil if that was not searched for, or none does.
	Strongest *SweepRow `json:"strongest"`
	// Fewest is, if the replicas vary, the row with the fewest GPUs in which enough requests meet the limits. Where the
	// sweep searches for their number, it is Best too.
	Fewest *SweepRow `json:"fewest,omitempty"`

	done, total atomic.Int64
	memory      *budget.Budget // set by Run
}

// SweepRow is one combination and its result.
type SweepRow struct {
	Settings map[string]string `json:"settings"`
	// Error says why these settings do not go together. The other fields are then absent.
	Error string `json:"error,omitempty"`
	// TooFew says that a search found no number of replicas to be enough. The row then has the most that were tried.
	TooFew bool `json:"too_few_replicas,omitempty"`
	*SweepResult

	trial *Trial
}

// SweepResult is how one combination fared.
type SweepResult struct {
	NumBlocks   int             `json:"num_blocks"`
	BlockSize   int             `json:"block_size"`
	GPUs        int             `json:"gpus"`              // of all replicas
	Routing     string          `json:"routing,omitempty"` // absent for one replica
	ArrivalRate analysis.Number `json:"arrival_rate"`      // requests a second; unknown if they come at once or at steps, or react
	Figures
	// Attainment is the share of requests that meet every limit, and Goodput how many of those finish in a second.
	Attainment analysis.Number `json:"slo_attainment"`
	Goodput    analysis.Number `json:"goodput_per_s"`
	// MaxRate is the highest arrival rate at which enough requests meet the limits, or 0 if none was found.
	// If Unbounded, that still held at the highest rate tried, as it does for a workload that is too small.
	MaxRate   analysis.Number `json:"max_arrival_rate"`
	Unbounded bool            `json:"max_arrival_rate_unbounded"`

	offloads bool
}

// Sweep checks every combination, and returns them ready to Run. One that cannot run becomes a row with an
// Error, but a value that works in no combination is an error.
func (w *WhatIf) Sweep(axes []Axis, slo *SLO) (*Sweep, error) {
	size := 1
	for _, axis := range axes {
		if size *= len(axis.Values); size > maxGrid || size == 0 {
			return nil, fmt.Errorf("a sweep has from 1 to %d combinations: give %s fewer values", maxGrid, axis.Setting)
		}
	}
	s := &Sweep{Axes: append([]Axis{}, axes...), SLO: slo, Notes: slices.Clone(w.Notes), Fidelity: w.Fidelity}
	if err := s.checkAuto(); err != nil {
		return nil, err
	}
	errs := make([]error, size)
	for i := range size {
		row, rest := &SweepRow{Settings: map[string]string{}}, i
		for _, axis := range slices.Backward(axes) {
			row.Settings[axis.Setting], rest = axis.Values[rest%len(axis.Values)], rest/len(axis.Values)
		}
		if row.trial, errs[i] = w.firstTrial(row.Settings); errs[i] != nil {
			row.Error = errs[i].Error()
		}
		s.Rows = append(s.Rows, row)
	}
	if i := s.hopeless(); i >= 0 {
		return nil, errs[i]
	}
	s.describe(w)
	return s, nil
}

// hopeless returns a row with a value that works in no row, or -1.
func (s *Sweep) hopeless() int {
	works := map[[2]string]bool{}
	for _, row := range s.valid() {
		for name, value := range row.Settings {
			works[[2]string{name, value}] = true
		}
	}
	return slices.IndexFunc(s.Rows, func(row *SweepRow) bool {
		for name, value := range row.Settings {
			if !works[[2]string{name, value}] {
				return true
			}
		}
		return row.trial == nil && len(row.Settings) == 0
	})
}

func (s *Sweep) valid() []*SweepRow {
	return slices.DeleteFunc(slices.Clone(s.Rows), func(row *SweepRow) bool { return row.trial == nil })
}

// Config returns the engine of the first combination that works.
func (s *Sweep) Config() *sim.Config { return s.valid()[0].trial.Config }

func (s *Sweep) describe(w *WhatIf) {
	first := s.Config()
	s.Timing = first.Cost.Name
	s.noteRows(first)
	s.noteRoutings()
	if !slices.ContainsFunc(s.valid(), func(row *SweepRow) bool { return row.trial.Config.NumBlocks != first.NumBlocks }) {
		s.Notes = append(s.Notes, fmt.Sprintf("The pool's size is held fixed at %s blocks unless it is swept; "+
			"on a real engine, more seats or a larger step leave a little less memory for it.", digits.Count(first.NumBlocks)))
	}
	if s.holdsAcceptanceOverDrafts() {
		s.Notes = append(s.Notes, "Rows with more drafts have the same acceptance rate, which flatters them: a real drafter's rate falls as it drafts more. "+
			"Sweep a recording that has speculation, without --draft-acceptance-rate, to have it fall.")
	}
	s.Notes[0] = w.arrivalsNote(s.valid()[0].trial.clients)
	if slices.ContainsFunc(s.valid(), func(row *SweepRow) bool { return w.arrivalsNote(row.trial.clients) != s.Notes[0] }) {
		s.Notes[0] = "Arrivals differ by row; in the first they are: " + w.Workload.DescribeClients(s.valid()[0].trial.clients) + ". Output lengths are held fixed."
	}
	switch {
	case s.SLO == nil || !s.SLO.FindRate:
	case slices.ContainsFunc(s.valid(), reacts):
		s.Notes = append(s.Notes, "Clients that react slow down with the engine, so no highest arrival rate is sought for them: "+
			"sweep --max-concurrency or --load, and read the goodput.")
	case w.arrivalRate() == 0:
		s.Notes = append(s.Notes, "The requests arrive all at once or at steps, so there is no arrival rate to raise; --request-rate gives a trace one.")
	}
}

// noteRows adds the notes of the rows' engines, but for those of the one that is described.
func (s *Sweep) noteRows(described *sim.Config) {
	for _, row := range s.valid() { // such as a setting that the release lacks, or a newer release than is known
		for _, note := range row.trial.Config.Notes {
			if !slices.Contains(described.Notes, note) && !slices.Contains(s.Notes, sentence(note)) {
				s.Notes = append(s.Notes, sentence(note))
			}
		}
	}
}

// holdsAcceptanceOverDrafts reports whether two rows have different numbers of drafts, and accept the same share of them.
func (s *Sweep) holdsAcceptanceOverDrafts() bool {
	drafts := map[float64]int{} // by acceptance rate
	for _, row := range s.valid() {
		set := row.trial.Config.Header("").Settings
		if rate, _ := set.Other["draft_acceptance_rate"].(float64); rate > 0 && rate < 1 {
			if drafts[rate] = cmp.Or(drafts[rate], set.NumSpeculativeTokens); drafts[rate] != set.NumSpeculativeTokens {
				return true
			}
		}
	}
	return false
}

func reacts(row *SweepRow) bool { return row.trial.clients.React() }

// Progress returns the requests simulated so far and an estimate of all. Any goroutine may call it.
func (s *Sweep) Progress() (done, total int64) { return s.done.Load(), s.total.Load() }

// Run simulates the combinations on all cores, or as many at once as fit in half of the memory. The results do not
// depend on how many that is.
func (s *Sweep) Run(ctx context.Context) error {
	rows := s.valid()
	w := rows[0].trial.whatIf
	requests := int64(len(w.Workload.Requests))
	for _, row := range rows { // first, so that the budget leaves room for them
		w.index(row.trial.Config.BlockSize)
	}
	s.memory = budget.New()
	if s.findsReplicas() {
		s.total.Store(requests * int64(len(rows)) * (2*usualProbes + 1))
		if err := s.findReplicas(ctx, rows); err != nil {
			return err
		}
	}
	var searches [][]*SweepRow
	if s.SLO != nil && s.SLO.FindRate && w.arrivalRate() > 0 {
		searches = sameEngine(slices.DeleteFunc(slices.Clone(rows), func(row *SweepRow) bool { return reacts(row) || row.TooFew }))
	}
	s.total.Store(s.done.Load() + requests*int64(len(rows)+usualProbes*len(searches)))
	for _, row := range rows {
		unknown := analysis.Unknown()
		c := row.trial.Config
		row.SweepResult = &SweepResult{
			NumBlocks: c.NumBlocks, BlockSize: c.TokensPerBlock(), GPUs: c.Replicas * max(c.Profile.TensorParallelSize, 1), offloads: c.OffloadChunks > 0,
			ArrivalRate: unknown, Attainment: unknown, Goodput: unknown, MaxRate: unknown,
		}
		if c.Replicas > 1 {
			row.Routing = c.Routing
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, alike := range searches { // first, since they take longest
		group.Go(func() error { return s.search(ctx, alike) })
	}
	for _, row := range rows {
		group.Go(func() error { return s.measure(ctx, row) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	s.choose(rows)
	return nil
}

// sameEngine groups the rows that differ only in their load, and so have the same highest rate.
func sameEngine(rows []*SweepRow) (groups [][]*SweepRow) {
	places := map[string]int{}
	for _, row := range rows {
		settings := maps.Clone(row.Settings)
		delete(settings, Load)
		key := fmt.Sprint(settings)
		if _, ok := places[key]; !ok {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], row)
	}
	return groups
}

func (s *Sweep) measure(ctx context.Context, row *SweepRow) error {
	var count verdicts
	simulation := row.trial.ready(nil)
	release, err := s.memory.Take(ctx, simulation)
	if err != nil {
		return err
	}
	defer release()
	figures, err := row.trial.run(ctx, nil, nil, func(o sim.Outcome) {
		s.done.Add(1)
		if s.SLO != nil {
			count.add(s.SLO, simulation.Figures(o))
		}
	})
	if err != nil {
		return err
	}
	row.Figures = *figures
	if rate := row.trial.arrivalRate(); rate > 0 {
		row.ArrivalRate = analysis.Number(rate)
	}
	if s.SLO != nil {
		row.Attainment = analysis.Number(figure.Ratio(float64(count.met), float64(count.met+count.missed)))
		row.Goodput = analysis.Number(figures.busy.Rate(count.met))
	}
	return nil
}

// probes counts a search as usualProbes simulations in the sweep's progress, however many it takes.
type probes struct {
	done     *atomic.Int64
	requests int64
	left     int64
}

func (s *Sweep) countProbes(t *Trial) *probes {
	return &probes{&s.done, int64(len(t.whatIf.Workload.Requests)), usualProbes}
}

func (p *probes) add() {
	if p.left > 0 {
		p.left--
		p.done.Add(p.requests)
	}
}

func (p *probes) end() { p.done.Add(p.requests * p.left) }

// holds is SLO.holds, once there is memory for it.
func (s *Sweep) holds(ctx context.Context, t *Trial, load float64) (bool, error) {
	release, err := s.memory.Take(ctx, t.ready(nil))
	if err != nil {
		return false, err
	}
	defer release()
	return s.SLO.holds(ctx, t, load)
}

func (s *Sweep) search(ctx context.Context, alike []*SweepRow) error {
	trial := alike[0].trial
	probes := s.countProbes(trial)
	defer probes.end()
	load, err := highestLoad(func(load float64) (bool, error) {
		defer probes.add()
		return s.holds(ctx, trial, load)
	})
	for _, row := range alike {
		row.MaxRate, row.Unbounded = analysis.Number(load*trial.whatIf.arrivalRate()), load == mostLoad
	}
	return err
}

// choose settles ties by the mean end-to-end time, and then by the order of the rows.
func (s *Sweep) choose(rows []*SweepRow) {
	or := func(n analysis.Number, unknown float64) float64 {
		if n.Known() {
			return float64(n)
		}
		return unknown
	}
	// A row that clips does less work, and so looks faster. It must not gain by that.
	lessClipped := func(a, b *SweepRow) int { return cmp.Compare(a.ClippedTokens, b.ClippedTokens) }
	faster := func(a, b *SweepRow) int {
		return cmp.Or(cmp.Compare(a.Rejected+a.Clipped, b.Rejected+b.Clipped), lessClipped(a, b),
			cmp.Compare(or(a.E2E.Mean, math.Inf(1)), or(b.E2E.Mean, math.Inf(1))))
	}
	better := faster
	if s.SLO != nil {
		better = func(a, b *SweepRow) int {
			return cmp.Or(lessClipped(a, b), cmp.Compare(or(b.Goodput, 0), or(a.Goodput, 0)), faster(a, b))
		}
	}
	served := slices.DeleteFunc(slices.Clone(rows), func(row *SweepRow) bool { return row.Completed == 0 })
	if len(served) == 0 {
		return
	}
	if best := slices.MinFunc(served, better); s.SLO == nil || best.Goodput > 0 {
		s.Best = best
	}
	s.chooseFewest(served, better)
	strongest := slices.MinFunc(served, func(a, b *SweepRow) int {
		return cmp.Or(lessClipped(a, b), cmp.Compare(or(b.MaxRate, 0), or(a.MaxRate, 0)), better(a, b))
	})
	if strongest.MaxRate > 0 {
		s.Strongest = strongest
	}
}
