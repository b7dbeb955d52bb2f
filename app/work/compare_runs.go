package work

import "github.com/kvreel/kvreel/recorder/analysis"

// RunsIn names two sides among a call's recordings, and a range of the first one's clock.
type RunsIn struct {
	Within   analysis.Range
	FilesOfA int // the rest are B's
}

// CompareRuns is Compare for two sides of which one or both are whole runs.
var CompareRuns = Method[RunsIn, Contrast]{"compare-runs"}

func (j *job) compareRuns(args RunsIn) (c Contrast, err error) {
	err = j.locked(func() error {
		var sides [2]side
		bounds := [...]int{0, args.FilesOfA, len(j.Recordings)}
		for i := range sides {
			run, err := j.join(bounds[i], bounds[i+1])
			if err != nil {
				return err
			}
			sides[i] = side{run.files, run.Run}
		}
		c.Offsets = []float64{0, firstArrivalIn(sides[1].run) - firstArrivalIn(sides[0].run)}
		c.Comparison, c.Baseline = compareSides(sides, args.Within)
		return nil
	})
	return c, err
}
