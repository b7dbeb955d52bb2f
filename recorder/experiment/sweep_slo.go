package experiment

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/sim"
)

// SLO holds limits on each request's latency, in seconds. A limit of 0 is none.
type SLO struct {
	TTFT float64 `json:"ttft_s,omitempty"`
	TPOT float64 `json:"tpot_s,omitempty"`
	E2E  float64 `json:"e2e_s,omitempty"`
	// Attainment is the share of requests that must meet every limit for an arrival rate to be acceptable.
	Attainment float64 `json:"attainment"`
	// FindRate asks a sweep for the highest such rate.
	FindRate bool `json:"-"`
}

var limitNames = []string{"ttft", "tpot", "e2e"}

func (s *SLO) limits() [3]*float64 { return [3]*float64{&s.TTFT, &s.TPOT, &s.E2E} }

// Set takes one limit, such as "ttft=500ms". A bare number is seconds.
func (s *SLO) Set(limit string) error {
	name, text, _ := strings.Cut(strings.ToLower(limit), "=")
	k := slices.Index(limitNames, strings.TrimSuffix(strings.TrimSpace(name), "_s"))
	seconds, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if d, notDuration := time.ParseDuration(strings.TrimSpace(text)); notDuration == nil {
		seconds, err = d.Seconds(), nil
	}
	if k < 0 || err != nil || !(seconds > 0) || math.IsInf(seconds, 0) {
		return fmt.Errorf("%.40q is not a limit: write ttft, tpot or e2e, then = and a positive time, as in ttft=500ms", limit)
	}
	*s.limits()[k] = seconds
	return nil
}

// String says the limits in words.
func (s *SLO) String() string {
	var parts []string
	for k, limit := range s.limits() {
		if *limit > 0 {
			parts = append(parts, []string{"TTFT", "TPOT", "end to end"}[k]+" <= "+analysis.Number(*limit).Format(analysis.UnitSeconds))
		}
	}
	return strings.Join(parts, ", ")
}

// verdicts counts requests. A rejected or clipped one has missed. One whose client gave up has missed if it had been kept
// waiting past a limit by then, and otherwise does not count.
type verdicts struct{ met, missed int }

func (v *verdicts) add(s *SLO, r figure.Request) {
	aborted, late := r.Ending == figure.Aborted, r.Ending == figure.Rejected || r.Ending == figure.Clipped
	if aborted { // the best that it could have done was to complete at that moment
		r.Ending = figure.Completed
		if r.GeneratedTokens == 0 {
			r.FirstToken = r.End
		}
	}
	for k, seconds := range latencyOf(r) {
		late = late || *s.limits()[k] > 0 && seconds > *s.limits()[k]
	}
	if late {
		v.missed++
	} else if !aborted {
		v.met++
	}
}

var errMissed = errors.New("too many requests have missed the limits")

// holds reports whether enough requests meet the limits at another load. It stops as soon as they cannot.
func (s *SLO) holds(ctx context.Context, t *Trial, load float64) (bool, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	enough := func(met, missed int) bool { return met > 0 && float64(met)/float64(met+missed) >= s.Attainment }
	probe, count := *t, verdicts{}
	probe.load = load
	simulation := probe.ready(nil)
	simulation.OnFinish = func(o sim.Outcome) {
		count.add(s, simulation.Figures(o))
		if !enough(len(t.whatIf.Workload.Requests)-count.missed, count.missed) {
			stop(errMissed)
		}
	}
	_, err := simulation.Run(ctx, nil)
	if errors.Is(err, errMissed) {
		return false, nil
	}
	return enough(count.met, count.missed), err
}

// The search for the highest load.
const (
	leastLoad   = 1.0 / 256
	mostLoad    = 1 << 16
	precision   = 1.02
	usualProbes = 9 // for the progress bar
)

// highestLoad returns a load that holds while one at most 2% higher does not; or mostLoad, or 0.
// It assumes that more load never helps.
func highestLoad(holds func(load float64) (bool, error)) (float64, error) {
	good, bad := 0.0, math.Inf(1)
	for load := 1.0; load >= leastLoad && load <= mostLoad && bad > good*precision; {
		ok, err := holds(load)
		if err != nil {
			return 0, err
		}
		if ok {
			good = load
		} else {
			bad = load
		}
		switch {
		case good == 0:
			load /= 4
		case math.IsInf(bad, 1):
			load *= 4
		default:
			load = math.Sqrt(good * bad)
		}
	}
	return good, nil
}
