package work

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis"
)

// side is a recording or a run in a comparison.
type side struct {
	files []*recording
	run   *analysis.Run
}

// sideOf returns the side that a recording or a whole run is. The caller holds the lock.
func (s *Service) sideOf(r *recording) (side, error) {
	if r.parts != nil {
		run, err := s.runOf(r)
		return side{r.parts, run}, err
	}
	if r.analysis == nil {
		return side{}, errClosed
	}
	run, err := analysis.NewRun([]*analysis.Analysis{r.analysis})
	return side{r.files(), run}, err
}

// compareSides compares a range of the first side's clock. Beside its what-if, a side gives way to its unchanged simulation.
func compareSides(sides [2]side, within analysis.Range) (*analysis.Comparison, *Baseline) {
	start := firstArrivalIn(sides[0].run)
	compare := func(a, b *analysis.Run) *analysis.Comparison {
		inA, inB := moved(within, firstArrivalIn(a)-start), moved(within, firstArrivalIn(b)-start)
		if x, y := a.Files(), b.Files(); len(x) == 1 && len(y) == 1 {
			return new(analysis.CompareRanges(x[0], inA, y[0], inB))
		}
		return new(analysis.CompareRuns(a, inA, b, inB))
	}
	runs := [2]*analysis.Run{sides[0].run, sides[1].run}
	var baseline *Baseline
	for i, s := range sides {
		if u := sides[1-i].files[0].unchanged; u != nil && slices.Equal(u.of, s.files) {
			runs[i] = u.run
			baseline = &Baseline{Side: i, Figures: compare(s.run, u.run).Figures, Fidelity: u.fidelity, Close: u.close}
		}
	}
	return compare(runs[0], runs[1]), baseline
}

func firstArrivalIn(run *analysis.Run) float64 {
	if rows := run.Requests(analysis.TableQuery{Limit: 1}).Rows; len(rows) > 0 {
		return rows[0].Start
	}
	from, _ := run.Extent()
	return from
}
