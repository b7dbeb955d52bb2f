package advice

import (
	"context"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis"
)

// obstacle is why an option that helps alone cannot join those for the costlier findings.
type obstacle struct {
	option option
	kind   obstacleKind
	victim *Finding // for harms
}

type obstacleKind int

const (
	clashes     obstacleKind = iota // they give one of its settings another value
	addsNothing                     // beside them it gains too little, or costs too much
	undone                          // it is among them already, and the others take its gain back
	harms                           // it takes back what they gained for a costlier finding
	spent                           // no more changes may be simulated
)

// offer gives a finding its change, unless it meets an obstacle. A change is judged against the run with all that has
// been offered so far, since beside a large gain, a harmful addition would still look better than no change at all.
func (s *search) offer(ctx context.Context, f *Finding, c candidate) (*obstacle, error) {
	same := func(o option) bool {
		alone, _ := s.engine.startable(o)
		return alone.instructions().Changes() == c.alone.instructions().Changes()
	}
	if slices.ContainsFunc(s.offered, same) {
		if !s.passes(f, s.current) {
			return &obstacle{option: c.option, kind: undone}, nil
		}
		s.accept(f, c)
		return nil, nil
	}
	joined := append(slices.Clone(s.offered), c.option)
	whole, ok := s.engine.startable(joined...)
	gained := s.gain(f, s.current, s.judged(f))
	switch _, done := s.runs[whole.key()]; {
	case !ok:
		return &obstacle{option: c.option, kind: clashes}, nil
	case gained+f.leastGain() > 1:
		return &obstacle{option: c.option, kind: addsNothing}, nil
	case !done && s.spent+s.price(whole) > s.allowed:
		return &obstacle{option: c.option, kind: spent}, nil
	}
	if err := s.simulate(ctx, whole); err != nil {
		return nil, err
	}
	r := s.runs[whole.key()]
	if !s.tolerable(r) {
		return &obstacle{option: c.option, kind: addsNothing}, nil
	}
	slower := (1+s.slowdown(r, s.within))/(1+s.slowdown(s.current, s.within)) - 1
	if s.gain(f, r, s.judged(f))-gained < f.leastGain() || slower > mostSlowdown {
		return &obstacle{option: c.option, kind: addsNothing}, nil
	}
	if victim := s.harmed(f, r); victim != nil {
		return &obstacle{c.option, harms, victim}, nil
	}
	s.offered, s.current, s.advice.Combined = joined, r, s.predict(whole)
	s.accept(f, c)
	return nil, nil
}

// harmed returns a finding that is costlier than f, and that a run leaves worse off than the current one does.
func (s *search) harmed(f *Finding, r run) *Finding {
	for i := 0; &s.advice.Findings[i] != f; i++ {
		costlier := &s.advice.Findings[i]
		if costlier.Status == Helps && s.passes(costlier, s.current) && !s.passes(costlier, r) {
			return costlier
		}
		for _, within := range []analysis.Range{s.within, s.judged(costlier)} {
			if s.gain(costlier, s.current, within)-s.gain(costlier, r, within) > mostSetback {
				return costlier
			}
		}
	}
	return nil
}

func (s *search) accept(f *Finding, c candidate) {
	f.Change, f.Prediction = &analysis.Change{Setting: c.setting, Value: c.value}, s.predictFor(f, c.alone)
	f.findHelp(c.option)
	f.addSentence(s.describeLopsided(f.Prediction))
}

// addAlternative names a scheduler's flag that helps by itself, for those who cannot spare the memory that was advised.
func (s *search) addAlternative(f *Finding) {
	if !slices.Contains([]string{poolSetting, cacheType, offloadSetting, replicasSetting}, f.Change.Setting) {
		return
	}
	passing := slices.DeleteFunc(s.candidates(f), func(c candidate) bool {
		_, taken := s.advice.Combined.Settings[c.setting]
		return taken || c.memory || !s.passes(f, s.runs[c.alone.key()])
	})
	if len(passing) > 0 {
		f.Alternative = s.predictFor(f, passing[s.best(f, passing)].alone)
		f.noteAlternative()
	}
}
