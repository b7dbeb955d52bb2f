package advice

import (
	"math"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/workload"
)

// Effect is what the advised flags, all together, do to one request. Every figure goes from the unchanged simulation (A)
// to the changed one (B), so that the simulator's own error does not pass for an effect.
type Effect struct {
	// Request has its TTFT and end-to-end time, and then its TPOT and longest gap between tokens if they change.
	Request []analysis.Shift `json:"request"`
	// All has the p99 TTFT of all requests, or the Headline of other routing, and then each of their figures that gets worse.
	All []analysis.Shift `json:"all"`
	// Doubt says how the unchanged simulation differs from the recording for this request. It is empty if they are near.
	Doubt string `json:"doubt,omitempty"`
}

// nearShare is how far a request's simulated latency may be from the recorded one, as a share of the larger, with no Doubt.
const nearShare = 0.15

// outcome is a request's requestFigures in one simulation, in seconds; NaN where it has none. It is 16 bytes, since every
// trial keeps one for each request.
type outcome [len(requestFigures)]float32

var requestFigures = [...]struct {
	key, label string // the key is a Row's
	always     bool
}{{"ttft_s", "TTFT", true}, {"e2e_s", "end-to-end time", true}, {"tpot_s", "TPOT", false}, {"max_itl_s", "longest gap", false}}

func outcomeOf(r figure.Request, worstGap float64) outcome {
	return outcome{float32(r.TTFT()), float32(r.E2E()), float32(r.TPOT()), float32(figure.ITL(worstGap))}
}

// perRequest is how each request of the workload fared with no change, and with the advised flags.
type perRequest struct {
	requests           []workload.Request
	firstArrival       float64 // on the recording's clock
	unchanged, changed []outcome
}

// placeOf finds a recording's request in its workload, or returns -1. A workload adds "#" and a number to an id that is
// taken, so among those the arrival decides.
func (p *perRequest) placeOf(row *analysis.Row) int {
	id := (&event.Request{Req: row.Req, ID: row.ID}).Name()
	place, nearest := -1, math.Inf(1)
	for i := range p.requests {
		suffix, found := strings.CutPrefix(p.requests[i].ID, id)
		if !found || (suffix != "" && suffix[0] != '#') {
			continue
		}
		apart := math.Abs(p.requests[i].Arrival + p.firstArrival - row.Start)
		if apart == nearest { // one id, twice at one moment
			place = -1
		} else if apart < nearest {
			place, nearest = i, apart
		}
	}
	return place
}

// EffectOn returns what the advised flags do to a request of the recording, from the trials that have been run. It is nil
// if none are advised, or the request was not simulated.
func (a *Advice) EffectOn(row *analysis.Row) *Effect {
	if a.perRequest == nil {
		return nil
	}
	place := a.perRequest.placeOf(row)
	if place < 0 {
		return nil
	}
	e := &Effect{All: a.Combined.Headline()}
	if e.All == nil {
		e.All = []analysis.Shift{a.Combined.shift(figure.P99TTFT.Key)}
	}
	before, after := a.perRequest.unchanged[place], a.perRequest.changed[place]
	for i, f := range requestFigures {
		simulated := analysis.Figure{Key: f.key, Label: f.label, Unit: analysis.UnitSeconds, Better: -1, Value: analysis.Number(before[i])}
		shift := simulated.Shift(analysis.Number(after[i]))
		if shift.Verdict != "" || (f.always && (shift.A.Known() || shift.B.Known())) {
			e.Request = append(e.Request, shift)
		}
		if f.always && e.Doubt == "" {
			e.Doubt = doubtAbout(f.label, shift.A, row.Figure(f.key))
		}
	}
	e.All = a.Combined.WithWorse(e.All)
	return e
}

func doubtAbout(label string, simulated, recorded analysis.Number) string {
	if !recorded.Known() || math.Abs(float64(simulated-recorded)) <= nearShare*float64(max(simulated, recorded)) {
		return ""
	}
	return "Its " + label + " is " + recorded.Format(analysis.UnitSeconds) + " in the recording, and " +
		simulated.Format(analysis.UnitSeconds) + " in the unchanged simulation."
}
