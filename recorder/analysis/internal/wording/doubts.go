package wording

import (
	"fmt"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// Doubts says where the analysis did not take the recording at its word.
func Doubts(h *history.History) []string {
	var all []string
	unsure, longest := 0, 0.0
	for _, r := range h.Within(history.Range{}) {
		if h.Words[r.Reason] == history.FinishStopOrAbort {
			unsure, longest = unsure+1, max(longest, r.End-r.Start())
		}
	}
	if unsure > 0 {
		all = append(all, fmt.Sprintf("%s ended on a stop string or by an abort (%s): the tap could not tell which. "+
			"They count as neither completed nor aborted, and have no end-to-end time. The longest lasted %s.",
			digits.Plural(unsure, "request"), history.FinishStopOrAbort, digits.Seconds(longest)))
	}
	const oldTap = "An older tap made the recording. "
	if n := h.Doubts.InferredStops; n > 0 {
		all = append(all, oldTap+"Why admission stopped is worked out from the engine's state in "+digits.Plural(n, "step")+".")
	}
	if n := h.Doubts.UnknownStops; n > 0 {
		all = append(all, oldTap+"Its reason for a stop of admission cannot be right in "+digits.Plural(n, "step")+", and is shown as unknown.")
	}
	if h.Doubts.InferredPause {
		all = append(all, oldTap+"It marked no pause, so one is inferred where the engine had requests and ran no step, after a cache reset or a paused step.")
	}
	if n := h.Doubts.Polls; n > 0 {
		all = append(all, "Steps leave out "+digits.Plural(n, "empty poll")+" of the KV connector.")
	}
	return all
}
