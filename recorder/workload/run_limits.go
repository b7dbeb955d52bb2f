package workload

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/event"
)

// ErrUnsupported matches the error for an engine or a run that has a feature which is not simulated.
var ErrUnsupported = errors.New("is not simulated")

// Refusal returns why the recording or run that w was read from cannot be simulated, or nil. Rerouted says that its requests are to
// take other routes than the recorded ones.
func (w *Workload) Refusal(rerouted bool) error {
	if w.refusal == nil && rerouted {
		return w.reroutingRefusal
	}
	return w.refusal
}

// refusalOf names engines that cannot share one model of step times, or one numbering of blocks.
func refusalOf(headers []*event.Header) error {
	first := headers[0]
	for _, h := range headers[1:] {
		differ := func(what string, a, b any) error {
			return fmt.Errorf("a run with different %s (%.60s on %s, %.60s on %s) %w: name only the files of engines that are alike",
				what, fmt.Sprint(a), fleet.Name(first), fmt.Sprint(b), fleet.Name(h), ErrUnsupported)
		}
		switch a, b := &first.Settings, &h.Settings; {
		case !fleet.SameModel(first, h):
			return differ("models", first.Model, h.Model)
		case a.BlockSize != b.BlockSize:
			return differ("block sizes", a.BlockSize, b.BlockSize)
		case max(a.TensorParallelSize, 1) != max(b.TensorParallelSize, 1):
			return differ("tensor-parallel sizes", a.TensorParallelSize, b.TensorParallelSize)
		}
	}
	return nil
}

// reroutingRefusalOf is for engines whose prompts cannot be compared: any other routing would seem to share nothing.
func reroutingRefusalOf(headers []*event.Header) error {
	for _, h := range headers[1:] {
		if apart := fleet.WhyApart(headers[0], h); apart != nil {
			reason := strings.TrimSuffix(strings.TrimSpace(apart.Why+" "+apart.Mend), ".")
			return fmt.Errorf("any routing of this run but the recorded one %w: %s", ErrUnsupported, reason)
		}
	}
	return nil
}

// spans are stretches of time in order, as pairs of a start and an end. The last may lack its end.
type spans []float64

// follow starts or ends a stretch, if being within one has changed.
func (s *spans) follow(at float64, within bool) {
	if within != (len(*s)%2 == 1) {
		*s = append(*s, at)
	}
}

func (s spans) has(at float64) bool {
	return sort.Search(len(s), func(i int) bool { return s[i] > at })%2 == 1
}

// caveatOf tells how an engine with these files differs from its simulation, which has the settings of one of them.
func (w *Workload) caveatOf(name string, files []runFile, simulated runFile) string {
	if len(files) > 1 {
		return fmt.Sprintf("%s restarted with other settings, but a simulation keeps its cache, and gives it those of %s throughout", name, simulated.name)
	}
	if simulated.header.Source == event.Simulated { // its file begins with its first request
		return ""
	}
	// A recorder attaches to the engines a moment apart, and a request arrives a moment before an engine hears of it.
	const moment = 1.0
	watched, missed := slices.Clone(simulated.watched), 0
	if len(watched) == 0 {
		watched = spans{math.Inf(1)}
	}
	watched[0] -= moment
	for i := range w.Requests {
		if own := simulated.first <= i && i < simulated.end; !own && !watched.has(w.Requests[i].Arrival) {
			missed++
		}
	}
	if missed == 0 {
		return ""
	}
	return fmt.Sprintf("%s was away or not recorded while %s went to other engines, but a simulation has it throughout and keeps its cache, "+
		"so other routing may gain for that reason alone", name, count(missed, "request"))
}
