package analysis

import (
	"fmt"
	"math"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// obstacle is a reason why some figures of two recordings are not like for like, and so get no verdict.
type obstacle struct {
	bearsOn func(Figure) bool
	reason  string // a few words, for beside a figure
	caveat  string // the same in full
}

// obstaclesBetween lists them with the most basic first.
func obstaclesBetween(a *history.History, x *Summary, b *history.History, y *Summary) []obstacle {
	return append(measuredDifferently(a.Header, b.Header), overOtherRequests(x, y)...)
}

func anyFigure(Figure) bool { return true }

func isTimed(f Figure) bool { return f.Unit == UnitSeconds || f.Unit == UnitRate }

// timekeepers says where each source of a real engine's run has its times from.
var timekeepers = map[event.Source]string{
	event.Recorded: "inside the engine",
	event.Observed: "by a client, with the network and the API server",
	event.Imported: "from snapshots, which miss the time before the scheduler saw a request",
}

func measuredDifferently(a, b *event.Header) []obstacle {
	switch simulatedA, simulatedB := a.Source == event.Simulated, b.Source == event.Simulated; {
	case simulatedA != simulatedB:
		simulated, other := "B", "A"
		if simulatedA {
			simulated, other = other, simulated
		}
		return []obstacle{{anyFigure, "only " + simulated + " is simulated", fmt.Sprintf(
			"%[1]s is simulated and %[2]s is not, so every change includes the simulator's own error. "+
				"To judge a setting, compare %[1]s with a simulation of %[2]s's own settings.", simulated, other)}}
	case simulatedA && stepTimeBasis(a) != stepTimeBasis(b):
		return []obstacle{{anyFigure, "the step times have different origins", fmt.Sprintf(
			"A's step times are %s, and B's are %s, so every change includes the difference between those two models.", stepTimeBasis(a), stepTimeBasis(b))}}
	case a.Source != b.Source:
		return []obstacle{{isTimed, "timed differently", fmt.Sprintf("A was timed %s. B was timed %s.", timekeepers[a.Source], timekeepers[b.Source])}}
	}
	return nil
}

// stepTimeBasis returns what a simulation's step times rest on, apart from the hardware, which is fair to compare.
// Header.Timing reads "HARDWARE, from ..." for the presets, and "HARDWARE, calibrated on RUN" for a profile.
func stepTimeBasis(h *event.Header) string {
	_, basis, _ := strings.Cut(h.Timing, ", ")
	switch {
	case strings.HasPrefix(basis, "from "):
		return "from presets"
	case strings.HasPrefix(basis, "calibrated on "):
		return basis
	case h.Timing == "":
		return "of unknown origin"
	}
	return h.Timing
}

// overOtherRequests finds the figures that one side has for fewer of its requests. Those that it leaves out tend to be the
// longest or the slowest, so an engine that turns them away would look faster.
func overOtherRequests(x, y *Summary) (obstacles []obstacle) {
	if x.Requests == 0 || y.Requests == 0 {
		return []obstacle{{anyFigure, "no requests", "A verdict needs requests on both sides."}}
	}
	const reason = "over different requests"
	if x.Rejected != y.Rejected {
		obstacles = append(obstacles, obstacle{func(f Figure) bool { return f.Unit != UnitRate && f.Key != figure.Completions.Key }, reason, fmt.Sprintf(
			"A rejected %s and B %s, and a rejected request is in no latency and no hit rate.", digits.Plural(x.Rejected, "request"), digits.Count(y.Rejected))})
	}
	const mostApart = 0.05 // between the shares of their requests that the two sides have a figure for
	for _, kind := range []struct {
		prefix, name string
		inA, inB     int
	}{
		{"ttft_", "a TTFT", x.TTFT.Count, y.TTFT.Count},
		{"tpot_", "a TPOT", x.TPOT.Count, y.TPOT.Count},
		{"e2e_", "an end-to-end time", x.E2E.Count, y.E2E.Count},
		{figure.HitRate.Key, "a count of cached tokens", x.Requests - x.HitsUnknown, y.Requests - y.HitsUnknown},
		{figure.ReuseRate.Key, "a count of cached tokens", x.Requests - x.HitsUnknown, y.Requests - y.HitsUnknown},
	} {
		if math.Abs(float64(ratio(kind.inA, x.Requests)-ratio(kind.inB, y.Requests))) > mostApart {
			obstacles = append(obstacles, obstacle{func(f Figure) bool { return strings.HasPrefix(f.Key, kind.prefix) }, reason, fmt.Sprintf(
				"A has %s for %s of %s, and B for %s of %s.", kind.name,
				digits.Count(kind.inA), digits.Plural(x.Requests, "request"), digits.Count(kind.inB), digits.Count(y.Requests))})
		}
	}
	if math.Abs(float64(y.Requests-x.Requests)) > noticeable*float64(x.Requests) {
		obstacles = append(obstacles, obstacle{func(f Figure) bool { return f.Unit == UnitCount }, reason, fmt.Sprintf(
			"A has %s and B %s, so their totals cannot be judged.", digits.Plural(x.Requests, "request"), digits.Count(y.Requests))})
	}
	return obstacles
}
