package work

import (
	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// Contrast sets recordings side by side. The ranks of one run have an Imbalance; otherwise the first two are compared.
type Contrast struct {
	Comparison *analysis.Comparison
	Imbalance  *analysis.Imbalance
	// Offsets holds what to add to a time of the first recording to get the same moment of each: ranks share a clock,
	// and other recordings meet at their first request.
	Offsets []float64
	// Baseline is set when one of the two is a what-if of the other, and the simulator does not reproduce that one exactly.
	Baseline *Baseline
}

// Baseline says that a Comparison has a simulation of a recording's unchanged settings in the recording's place, so that
// the what-if is not credited with the simulator's own error.
type Baseline struct {
	Side     int              // the recording's: 0 for A, 1 for B
	Figures  []analysis.Shift // from the recording to its unchanged simulation
	Fidelity string           // how near the two are, in a sentence
	Close    bool
}

// Compare contrasts the call's recordings, of which there are two or more, in a range of the first one's clock.
var Compare = Method[analysis.Range, Contrast]{"compare"}

func (j *job) compare(within analysis.Range) (c Contrast, err error) {
	err = j.locked(func() error {
		recordings := make([]*recording, max(len(j.Recordings), 2))
		all := make([]*analysis.Analysis, len(recordings))
		headers := make([]*event.Header, len(recordings))
		for i := range recordings {
			if recordings[i], err = j.find(i); err != nil {
				return err
			}
			all[i], headers[i] = recordings[i].analysis, recordings[i].analysis.Header()
		}
		c.Offsets = make([]float64, len(all))
		if fleet.OneRun(headers) {
			c.Imbalance = new(analysis.Balance(all, within))
			return nil
		}
		for i, a := range all {
			c.Offsets[i] = firstArrival(a) - firstArrival(all[0])
		}
		var sides [2]side
		for i := range sides {
			if sides[i], err = j.sideOf(recordings[i]); err != nil {
				return err
			}
		}
		c.Comparison, c.Baseline = compareSides(sides, within)
		return nil
	})
	return c, err
}

// moved returns a range on a clock that is ahead by offset seconds. The whole recording stays the whole recording.
func moved(within analysis.Range, offset float64) analysis.Range {
	if within == (analysis.Range{}) || offset == 0 {
		return within
	}
	const margin = 1e-7 // less than a recording resolves; it keeps a request at the very edge from being rounded out
	return analysis.Range{From: within.From + offset - margin, To: within.To + offset + margin}
}

func firstArrival(a *analysis.Analysis) float64 {
	if rows := a.Requests(analysis.TableQuery{Limit: 1}).Rows; len(rows) > 0 {
		return rows[0].Start
	}
	from, _ := a.Extent()
	return from
}
