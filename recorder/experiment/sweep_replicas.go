package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

const (
	auto           = "auto"
	recordedRoutes = "recorded"
)

// FindsReplicas reports whether the axis is replicas=auto, by which a sweep searches, for each row, for the fewest
// replicas that meet its SLO.
func (a Axis) FindsReplicas() bool { return a.Setting == "replicas" && slices.Contains(a.Values, auto) }

func (s *Sweep) findsReplicas() bool { return slices.ContainsFunc(s.Axes, Axis.FindsReplicas) }

func (s *Sweep) checkAuto() error {
	switch i := slices.IndexFunc(s.Axes, Axis.FindsReplicas); {
	case i < 0:
	case len(s.Axes[i].Values) > 1:
		return errors.New("replicas is either auto or some numbers")
	case s.SLO == nil:
		return errors.New("--replicas auto finds the fewest that meet some limits: give those, as in --slo ttft=500ms")
	}
	return nil
}

// firstTrial returns the trial of a row. If its replicas are yet to be found it has one, and the routing of several.
func (w *WhatIf) firstTrial(settings map[string]string) (*Trial, error) {
	if settings["replicas"] != auto {
		return w.Trial(settings)
	}
	if cmp.Or(settings["routing"], w.engine.Values["routing"]) == recordedRoutes {
		return nil, errors.New("the recorded routes fit one number of replicas, so there is none to search for: name another policy")
	}
	several := 2
	if len(w.Workload.Replicas) == several { // whose recorded routes would do for no other number
		several++
	}
	settings = maps.Clone(settings)
	settings["replicas"] = strconv.Itoa(several)
	t, err := w.Trial(settings)
	if err != nil {
		return nil, err
	}
	return t.withReplicas(1)
}

func (t *Trial) withReplicas(n int) (*Trial, error) {
	changes := maps.Clone(t.changes)
	changes["replicas"], changes["routing"] = strconv.Itoa(n), t.Config.Routing
	return t.whatIf.Trial(changes)
}

// withMostReplicas returns the trial with as many as there can be, and as the requests can use.
func (t *Trial) withMostReplicas() *Trial {
	for n := min(fleet.MaxEngines, len(t.whatIf.Workload.Requests)); n > 1; n /= 2 {
		if most, err := t.withReplicas(n); err == nil { // or their pools would not fit in memory
			return most
		}
	}
	return t
}

// findReplicas gives each row the trial with the fewest replicas that are enough, or else with the most.
func (s *Sweep) findReplicas(ctx context.Context, rows []*SweepRow) error {
	described := s.Config()
	for _, row := range rows {
		row.trial = row.trial.withMostReplicas()
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, row := range rows {
		group.Go(func() error { return s.findReplicasOf(ctx, row) })
	}
	err := group.Wait()
	s.noteRows(described)
	return err
}

func (s *Sweep) findReplicasOf(ctx context.Context, row *SweepRow) error {
	probes := s.countProbes(row.trial)
	defer probes.end()
	n, err := fewest(row.trial.Config.Replicas, func(n int) (bool, error) {
		defer probes.add()
		t, err := row.trial.withReplicas(n)
		if err != nil {
			return false, err
		}
		return s.holds(ctx, t, t.load)
	})
	if err != nil {
		return err
	}
	if row.TooFew = n == 0; !row.TooFew {
		row.trial, err = row.trial.withReplicas(n)
	}
	if err == nil {
		row.Settings["replicas"] = strconv.Itoa(row.trial.Config.Replicas)
	}
	return err
}

// everyCountUpTo is as far as each number of replicas is tried. More may do worse, as they part a conversation's turns.
const everyCountUpTo = 16

// fewest returns the least number up to most that is enough, or 0. Past everyCountUpTo it assumes that more never hurt.
func fewest(most int, enough func(n int) (bool, error)) (int, error) {
	tooFew, found := 0, 0
	for tooFew < most && found != tooFew+1 {
		n := tooFew + 1
		if found > 0 {
			n = (tooFew + found) / 2
		} else if tooFew >= everyCountUpTo {
			n = min(2*tooFew, most)
		}
		switch ok, err := enough(n); {
		case err != nil:
			return 0, err
		case ok:
			found = n
		default:
			tooFew = n
		}
	}
	return found, nil
}

func (s *Sweep) variesReplicas() bool {
	return slices.ContainsFunc(s.Axes, func(axis Axis) bool { return axis.Setting == "replicas" })
}

// chooseFewest settles ties as better does.
func (s *Sweep) chooseFewest(rows []*SweepRow, better func(a, b *SweepRow) int) {
	if s.SLO == nil || !s.variesReplicas() {
		return
	}
	enough := slices.DeleteFunc(slices.Clone(rows), func(row *SweepRow) bool { return !(float64(row.Attainment) >= s.SLO.Attainment) })
	if len(enough) > 0 {
		s.Fewest = slices.MinFunc(enough, func(a, b *SweepRow) int { return cmp.Or(a.GPUs-b.GPUs, better(a, b)) })
	}
	if s.findsReplicas() {
		s.Best = s.Fewest
	}
}

// replicaConclusions says how many replicas it takes to meet the limits.
func (s *Sweep) replicaConclusions() (lines []string) {
	if s.SLO == nil || !s.variesReplicas() {
		return nil
	}
	goal := fmt.Sprintf("for %s of requests to meet %s", analysis.Number(s.SLO.Attainment).Format(analysis.UnitShare), s.SLO)
	switch {
	case s.findsReplicas():
	case s.Fewest == nil:
		return []string{fmt.Sprintf("No row has enough replicas %s; --replicas auto searches further.", goal)}
	default:
		return []string{fmt.Sprintf("Fewest GPUs among these %s: %d, with %s.", goal, s.Fewest.GPUs, s.label(s.Fewest, true))}
	}
	for _, row := range s.valid() {
		lines = append(lines, s.answer(row, goal))
	}
	return lines
}

// answer says what the search for a row's replicas found.
func (s *Sweep) answer(row *SweepRow, goal string) string {
	c := row.trial.Config
	with, replicas := "routing="+c.Routing, digits.Plural(c.Replicas, "replica")
	for _, axis := range s.Axes {
		if axis.Setting != "replicas" && axis.Setting != "routing" {
			with += ", " + axis.Setting + "=" + row.Settings[axis.Setting]
		}
	}
	attained := row.Attainment.Format(analysis.UnitShare)
	if !row.TooFew {
		return fmt.Sprintf("With %s it takes %s %s; %s do.", with, replicas, goal, attained)
	}
	line := fmt.Sprintf("With %s no number of replicas is enough %s: even on %s, %s do.", with, goal, replicas, attained)
	if c.Routing == "cache_aware" && float64(row.BusiestShare)*float64(c.Replicas) > 2 {
		line += fmt.Sprintf(" One gets %s of the requests; a lower --balance-abs-threshold spreads them.", row.BusiestShare.Format(analysis.UnitShare))
	}
	return line
}

// noteRoutings says which policy each row has, where that was left to a default that differs among them.
func (s *Sweep) noteRoutings() {
	policies := map[string]bool{}
	for _, row := range s.valid() {
		if c := row.trial.Config; c.Replicas > 1 && row.Settings["routing"] == "" {
			policies[c.Routing] = true
		}
	}
	if len(policies) > 1 {
		delete(policies, recordedRoutes)
		s.Notes = append(s.Notes, fmt.Sprintf("Rows with the run's own number of replicas keep its recorded routes, and the others are routed by %s; "+
			"--routing gives all one policy.", slices.Collect(maps.Keys(policies))[0]))
	}
}
