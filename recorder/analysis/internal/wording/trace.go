package wording

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/event"
)

// firstTapWithTraces is the first revision of the tap that sends trace ids.
const firstTapWithTraces = 5

// NoTraces says why some recordings have no trace ids, and what it takes to have them.
func NoTraces(views query.Views) string {
	const (
		none  = "No request here has a trace id"
		needs = "vLLM passes a request's traceparent header to its engine only if it was started with --otlp-traces-endpoint"
	)
	switch {
	case !slices.ContainsFunc(views, func(v query.View) bool { return v.Header.Source == event.Recorded }):
		return none + ": only a recording that the tap made has them, and this is " + string(views[0].Header.Source) + "."
	case slices.ContainsFunc(views, func(v query.View) bool { return v.Header.Tap < firstTapWithTraces }):
		return none + ". The tap was too old to send them: write it again with `kvreel tap`, and restart vLLM. Also, " + needs + "."
	}
	return none + ". " + needs + ". Redacting removes trace ids."
}
