package query

import (
	"iter"
	"math"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// GroupFigures are one group's part of a range's Timings, preemptions and mean time to first token.
type GroupFigures struct {
	figure.Tally
	ITL         figure.Sample
	Preemptions int
	MeanTTFT    [history.NumCauses]float64
}

// Figures returns those of each of a grouping's keys. The range must be the one that it was made for.
func (all Views) Figures(g *Grouping, within history.Range) map[GroupKey]*GroupFigures {
	figures := map[GroupKey]*GroupFigures{}
	for _, key := range g.Keys {
		figures[key] = new(GroupFigures)
	}
	for _, v := range all {
		asked, members := v.Asked(within), map[GroupKey][]history.Ref{}
		for id, o := range v.Arrivals(asked) {
			figures[g.KeyOf(v, id)].Add(o.Request)
		}
		for victim := range v.victimsIn(asked) {
			figures[g.KeyOf(v, victim)].Preemptions++
		}
		for id := range v.liveIn(asked) {
			key := g.KeyOf(v, id)
			members[key] = append(members[key], id)
		}
		for key, ids := range members {
			addTokenGaps(&figures[key].ITL, v.History, ids, asked)
		}
	}
	timed := map[GroupKey][]timedIn{}
	for _, t := range all.timed(within) {
		key := g.KeyOf(*t.view, t.Ref)
		timed[key] = append(timed[key], t)
	}
	for key, requests := range timed {
		figures[key].MeanTTFT = meanTTFT(requests)
	}
	return figures
}

// liveIn yields the requests of which some part lies in a range that Asked gave.
func (v View) liveIn(within history.Range) iter.Seq[history.Ref] {
	return func(yield func(history.Ref) bool) {
		for id, r := range v.Within(history.Range{}) {
			if r.Start() <= within.To && v.EndOf(r) >= within.From && !yield(id) {
				return
			}
		}
	}
}

// victimsIn yields the victim of each preemption in a range.
func (v View) victimsIn(within history.Range) iter.Seq[history.Ref] {
	return func(yield func(history.Ref) bool) {
		for i := range v.Preemptions {
			if p := &v.Preemptions[i]; within.Has(p.Time) && !yield(p.Victim) {
				return
			}
		}
	}
}

// addTokenGaps adds those of History.TokenGaps that are some requests', and ended in a range. Most gaps run from one
// step to the next, and are counted by step, so that the work does not grow with the size of the batch.
func addTokenGaps(itl *figure.Sample, h *history.History, ids []history.Ref, within history.Range) {
	add := func(before float64, step int32, count int) {
		if end := h.Steps.At(step).End; within.Has(end) {
			itl.AddMany(interTokenLatency(float32(end-before)), count)
		}
	}
	change := make([]int32, h.Steps.Len+1) // by step: in how many requests had output from it and from the one before
	for _, id := range ids {
		r, before := h.Request(id), math.NaN()
		for _, run := range r.Tokens {
			add(r.TokenBefore(run.First, before), run.First, 1)
			if run.Stride == 1 {
				change[run.First+1]++
				change[run.Last()+1]--
			} else {
				for i := range run.Count - 1 {
					step := run.First + i*run.Stride
					add(h.Steps.At(step).End, step+run.Stride, 1)
				}
			}
			before = h.Steps.At(run.Last()).End
		}
	}
	count := 0
	for step := range h.Steps.Len {
		count += int(change[step])
		if count > 0 {
			add(h.Steps.At(step-1).End, step, count)
		}
	}
}
