package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// Each function here gives a finding its status, and the sentences that go with it. Only those for a change that passed name a value.

func (f *Finding) addSentence(text string) {
	if text != "" {
		f.Advice += " " + text
	}
}

// leaveUntried keeps the analysis's own words on what bears on the finding.
func (f *Finding) leaveUntried(reason string) {
	f.Status = Untried
	f.addSentence("This is untried, because " + reason + ".")
}

// noteUntriedTier names CPU offloading where it could not be tried, for a reason that can follow "because".
func (f *Finding) noteUntriedTier(reason string) {
	if reason == "" {
		return
	}
	if f.Status == NoHelp && strings.HasPrefix(f.Advice, noOption) {
		f.Status, f.Advice = Untried, strings.Replace(f.Advice, noOption, "The pool cannot grow on this hardware.", 1)
	}
	f.addSentence("Offloading to the CPU's memory (--kv-offloading-size) could keep the prefixes, and is untried, because " + reason + ".")
}

const noOption = "No setting of this release, on this hardware, is left to try."

func (f *Finding) findNoOption() {
	f.Status, f.Advice = NoHelp, noOption
	f.addSentence(remedyFor(f.Kind).otherwise)
}

// findNoHelp tells of the trial that came nearest, which shows why none passed.
func (f *Finding) findNoHelp(tried []candidate, leftOut int, nearest *Prediction) {
	var settings []string
	for _, c := range tried {
		if name := c.describe(); !slices.Contains(settings, name) {
			settings = append(settings, name)
		}
	}
	f.Status = NoHelp
	f.Advice = fmt.Sprintf("Nothing that was tried helps enough: %s of %s.", digits.Plural(len(tried), "simulated change"), strings.Join(settings, " or "))
	if nearest != nil {
		f.addSentence(fmt.Sprintf("The nearest took %s, and %s.", describeShift(nearest.FigureOf(f)), describeShift(nearest.shift(figure.MeanE2E.Key))))
	}
	if leftOut > 0 {
		f.addSentence(fmt.Sprintf("The recording is too large to try %d more; `kvreel sweep` can.", leftOut))
	}
	f.addSentence(remedyFor(f.Kind).otherwise)
}

func (f *Finding) findObstacle(o obstacle) {
	f.Status, f.Advice = Conflict, fmt.Sprintf("A change of %s helps this when it is the only one, ", o.option.describe())
	switch o.kind {
	case clashes:
		f.Advice += "but a costlier finding needs another value."
	case addsNothing:
		f.Advice += "but not beside the flags for the costlier findings."
	case undone:
		f.Advice += "and is advised already, but the other advised flags take that gain back."
	case harms:
		f.Advice += fmt.Sprintf("but at the price of the costlier finding %q: it worsens %s.", o.victim.Title, figure.Phrase(o.victim.Figure.Key))
	case spent:
		f.Status = Untried
		f.Advice += "but is untried beside the flags for the costlier findings, because the recording is too large for more trials."
	}
}

func (f *Finding) noteAlternative() {
	p, spared := f.Alternative, "memory"
	if f.Change.Setting == replicasSetting {
		spared = "replicas"
	}
	f.addSentence(fmt.Sprintf("With no more %s, %s also helps: %s; %s.", spared, p.Changes(),
		p.describe(f), describeEffect(p.shift(figure.MeanE2E.Key))))
}

func (f *Finding) findHelp(o option) {
	p := f.Prediction
	var worse []string
	for _, s := range p.Figures {
		if s.Verdict == "worse" && s.Key != figure.MeanE2E.Key {
			worse = append(worse, describeShift(s))
		}
	}
	effects := []string{p.describe(f)}
	for _, s := range p.Headline() {
		if s.Key != p.FigureOf(f).Key && s.Verdict != "worse" && s.A.Format(s.Unit) != s.B.Format(s.Unit) {
			effects = append(effects, describeEffect(s))
		}
	}
	effects = append(effects, describeEffect(p.shift(figure.MeanE2E.Key)))
	f.Status, f.Advice = Helps, fmt.Sprintf("Use %s. Simulated: %s.", p.Changes(), strings.Join(effects, "; "))
	if worse == nil {
		f.addSentence("No other figure gets worse.")
	} else {
		f.addSentence("Worse: " + strings.Join(worse, "; ") + ".")
	}
	f.addSentence(o.caveat)
	if strings.Contains(p.Flags, scaleOutFlag) {
		f.addSentence(scaleOutCaveat)
	}
	for _, needed := range o.with {
		f.addSentence(needed.caveat)
	}
}

func describeShift(s analysis.Shift) string {
	return fmt.Sprintf("%s from %s to %s", figure.Phrase(s.Key), s.A.Format(s.Unit), s.B.Format(s.Unit))
}

// describeEffect is describeShift for a list of effects, in which a figure may not have moved.
func describeEffect(s analysis.Shift) string {
	if to := s.B.Format(s.Unit); to == s.A.Format(s.Unit) {
		return fmt.Sprintf("%s still %s", figure.Phrase(s.Key), to)
	}
	return describeShift(s)
}

// Instructions returns what to change, with a line for each program. Flags for vLLM alone are given bare.
func (p *Prediction) Instructions() (lines []string) {
	if p.RouterFlags == "" && p.Replicas == 0 {
		return []string{p.Flags}
	}
	if p.Replicas > 0 {
		lines = append(lines, digits.Plural(p.Replicas, "replica"))
	}
	if p.RouterFlags != "" {
		lines = append(lines, "vllm-router "+p.RouterFlags)
	}
	if p.Flags != "" {
		lines = append(lines, "vllm serve "+p.Flags)
	}
	return lines
}

// Changes returns the Instructions as a part of a sentence.
func (p *Prediction) Changes() string { return strings.Join(p.Instructions(), " and ") }

// Headline returns the figures that sum up a change of the routing or the replicas, and nil for any other.
func (p *Prediction) Headline() []analysis.Shift {
	if p.RouterFlags == "" && p.Replicas == 0 {
		return nil
	}
	return []analysis.Shift{p.shift(figure.HitRate.Key), p.shift(figure.P99TTFT.Key), p.shift(figure.BusiestShare.Key)}
}

// WithWorse returns some of the figures, and after them every other that gets worse.
func (p *Prediction) WithWorse(chosen []analysis.Shift) []analysis.Shift {
	return slices.Concat(chosen, slices.DeleteFunc(slices.Clone(p.Figures), func(s analysis.Shift) bool {
		return s.Verdict != "worse" || slices.ContainsFunc(chosen, func(c analysis.Shift) bool { return c.Key == s.Key })
	}))
}

// describe tells what becomes of a finding's figure.
func (p *Prediction) describe(f *Finding) string {
	text := describeShift(p.FigureOf(f))
	if e := p.Episode; e != nil {
		text += fmt.Sprintf(" (in the episode, %s to %s)", e.A.Format(e.Unit), e.B.Format(e.Unit))
	}
	return text
}

// FigureOf returns what becomes of the figure by which a finding is judged. Where nothing is loaded, the hit rate stands for it.
func (p *Prediction) FigureOf(f *Finding) analysis.Shift {
	key := f.judgedBy()
	if s := p.shift(key); s.A.Known() || key != figure.ReuseRate.Key {
		return s
	}
	return p.shift(figure.HitRate.Key)
}

func (p *Prediction) shift(key string) analysis.Shift {
	if i := slices.IndexFunc(p.Figures, func(s analysis.Shift) bool { return s.Key == key }); i >= 0 {
		return p.Figures[i]
	}
	return analysis.Shift{Key: key, A: analysis.Unknown(), B: analysis.Unknown()}
}

// noteSideEffect tells what the combined flags do to a finding's figure, where no change of its own says so.
func (f *Finding) noteSideEffect(combined *Prediction) {
	if combined.FigureOf(f).Verdict != "" || combined.Episode != nil && combined.Episode.Verdict != "" {
		f.addSentence(fmt.Sprintf("All the advised flags together take %s.", combined.describe(f)))
	}
}

// describe names what an option changes, without its value.
func (o option) describe() string {
	switch {
	case o.setting == routingSetting:
		return "the router's --policy"
	case o.setting == replicasSetting:
		return "the number of replicas"
	case o.memory && o.hostGiB == 0:
		return "the pool's size"
	}
	return flagName(o.setting)
}
