package work

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/sim"
)

// SimulateArgs describes a what-if.
type SimulateArgs struct {
	Name    string
	Changes map[string]string // by Knob.Setting
}

// Simulate makes the call's first recording by running the workload of its second, which Prepare has readied.
// It replies as Open does with Copy. By its last reply, Compare can set the two side by side like for like.
var Simulate = Method[SimulateArgs, Progress]{"simulate"}

func (j *job) simulateOne(args SimulateArgs) (Progress, error) {
	progress, err := j.simulate(1, args.Changes, []replicaJob{{j, WantedReplica{Name: args.Name}}})
	return progress[0], err
}

// WantedReplica is a replica of a what-if whose recording is to be made.
type WantedReplica struct {
	Name string
	Rank int
}

// SimulateRunArgs describes a what-if with several replicas.
type SimulateRunArgs struct {
	Changes  map[string]string
	Replicas []WantedReplica
}

// Simulated is a reply to SimulateRun. All but the last are about one of its Replicas, and bring its Progress or Data.
type Simulated struct {
	Replica  int // its place among them
	Progress *Progress
	Last     []Progress // of each
}

// SimulateRun is Simulate for a recording of each of some replicas. The call names those, and then the source.
var SimulateRun = Method[SimulateRunArgs, Simulated]{"simulate-run"}

func (j *job) simulateRun(args SimulateRunArgs) (Simulated, error) {
	var replicas []replicaJob
	for i, wanted := range args.Replicas {
		tagged := func(reply Reply) {
			reply.Body, _ = json.Marshal(struct { // the body is JSON already
				Replica  int
				Progress json.RawMessage `json:",omitempty"`
			}{i, reply.Body})
			j.send(reply)
		}
		replicas = append(replicas, replicaJob{&job{Call{Recordings: j.Recordings[i : i+1]}, j.Service, tagged}, wanted})
	}
	last, err := j.simulate(len(replicas), args.Changes, replicas)
	return Simulated{Last: last}, err
}

// replicaJob makes the recording of one replica, which is the first of its job's.
type replicaJob struct {
	*job
	WantedReplica
}

// simulate runs the workload of the call's nth recording. It returns the last progress of each replica, even with an error.
func (j *job) simulate(n int, changes map[string]string, replicas []replicaJob) ([]Progress, error) {
	last := make([]Progress, len(replicas))
	source, whatIf, err := j.prepared(n)
	if err != nil {
		return last, err
	}
	trial, err := newTrial(whatIf, changes)
	if err != nil {
		return last, err
	}
	s := &simulation{job: j, source: source, whatIf: whatIf, trial: trial, changed: len(changes) > 0, replicas: replicas}
	// Each load reports on its recording for as long as it is filled, and all are filled at once.
	var load func(*recording) error
	load = func(r *recording) (err error) {
		if r != nil {
			s.results = append(s.results, r)
		}
		next := len(s.results)
		if next == len(replicas) {
			return s.run()
		}
		last[next], err = replicas[next].load(replicas[next].Name, load)
		return err
	}
	return last, load(nil)
}

// simulation is a trial that is being made into recordings.
type simulation struct {
	*job
	source   *recording
	whatIf   *experiment.WhatIf
	trial    *experiment.Trial
	changed  bool
	replicas []replicaJob
	results  []*recording // of each of those

	done, total int64 // requests; the service's lock guards them
}

func (s *simulation) run() error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() { // it goes on for as long as any of its recordings is open
		for _, r := range s.results {
			select {
			case <-r.ctx.Done():
			case <-ctx.Done():
			}
		}
		stop()
	}()
	pacer, headers := &pacer{ctx: ctx}, s.trial.Headers()
	emits := make([]sim.Emit, len(headers))
	for i, r := range s.results {
		rank := s.replicas[i].Rank
		if rank < 0 || rank >= len(headers) {
			return fmt.Errorf("the what-if has no replica %d", rank)
		}
		if err := s.begin(r, headers[rank], 0, true, func() (int64, int64) { return s.done, s.total }); err != nil {
			return err
		}
		emits[rank] = func(e *event.Event) error { return errors.Join(s.apply(r, e), pacer.paceAfter(e)) }
	}
	figures, err := s.trial.RunReplicas(ctx, emits, s.progress)
	if err != nil {
		return err
	}
	var same *analysis.Run
	if !s.changed && len(s.results) == len(headers) {
		if same, err = s.made(); err != nil {
			return err
		}
	}
	unchanged, err := s.runUnchanged(s.source, s.whatIf, same, pacer, s.progress)
	if err != nil {
		return err
	}
	warnings := figures.Warnings
	for _, assumed := range s.trial.Assumptions() {
		warnings = append(warnings, forDialog(assumed, s.trial.Knobs()))
	}
	return s.locked(func() error {
		s.results[0].progress.Warnings = warnings // they are about all the replicas, and are said once
		for _, r := range s.results {
			r.unchanged = unchanged
		}
		return nil
	})
}

// made returns the run of the results.
func (s *simulation) made() (*analysis.Run, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []*analysis.Analysis
	for _, r := range s.results {
		all = append(all, r.analysis)
	}
	return analysis.NewRun(all)
}

func (s *simulation) progress(done, total int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.done, s.total = done, total
}

// analyse runs a trial, and keeps only its analysis.
func analyse(trial *experiment.Trial, p *pacer, progress func(done, total int64)) (*analysis.Run, *experiment.Figures, error) {
	var all []*analysis.Analysis
	var emits []sim.Emit
	for _, h := range trial.Headers() {
		a, err := analysis.New(h)
		if err != nil {
			return nil, nil, err
		}
		all, emits = append(all, a), append(emits, func(e *event.Event) error { return errors.Join(a.Apply(e), p.paceAfter(e)) })
	}
	figures, err := trial.RunReplicas(p.ctx, emits, progress)
	if err != nil {
		return nil, nil, err
	}
	run, err := analysis.NewRun(all)
	return run, figures, err
}

// runUnchanged returns the run that stands in for source beside its what-ifs. It is made once for all of them, unless the
// caller has made it already. It is nil for a trace, which has no figures, and for a simulation that comes out the same again.
func (j *job) runUnchanged(source *recording, w *experiment.WhatIf, made *analysis.Run, p *pacer, progress func(done, total int64)) (*unchangedRun, error) {
	j.mu.Lock()
	run := source.baseline
	j.mu.Unlock()
	if run != nil && run.whatIf == w {
		return run, nil
	}
	trial, err := w.Trial(nil)
	if err != nil || w.Workload.Header == nil || reproduces(trial, w) {
		return nil, err
	}
	run = &unchangedRun{of: source.files(), whatIf: w, run: made, fidelity: "The step times are not fitted to it."}
	if f := w.Fidelity; f != nil {
		run.fidelity, run.close = f.Verdict, f.Close
	}
	if made == nil {
		if run.run, _, err = analyse(trial, p, progress); err != nil {
			return nil, err
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	source.baseline = run
	return run, nil
}

// reproduces reports whether the unchanged trial is the very simulation that the workload was read from.
func reproduces(unchanged *experiment.Trial, w *experiment.WhatIf) bool {
	const rounding = 1e-3 // a recording keeps arrivals to a microsecond
	differs := func(row experiment.FidelityRow) bool { return !(math.Abs(float64(row.Error)) < rounding) }
	h := w.Workload.Header
	return h.Source == event.Simulated && h.Timing == unchanged.Config.Cost.Name && w.Fidelity != nil && !slices.ContainsFunc(w.Fidelity.Rows, differs)
}
