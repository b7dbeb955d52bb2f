package findings

import (
	"fmt"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// WastedDrafts is the kind of finding for speculation that costs more than it may gain.
const WastedDrafts = "wasted_drafts"

// Rejected drafts are nearly free while steps are small, so a poor rate is a finding only if they take much of the
// steps' time. At a hopeless one, the drafter's own time is not won back either.
const (
	poorAcceptance     = 0.3
	hopelessAcceptance = 0.05
	minDraftShare      = 0.1 // of the steps' time
	minChecks          = 5   // steps with drafts, for each request on average
)

func findWastedDrafts(h *history.History, within history.Range) []Finding {
	all := h.DraftsWithin(within)
	rejected, rate := all.Proposed-all.Accepted, figure.Ratio(float64(all.Accepted), float64(all.Proposed))
	if rejected < minLostTokens || rate >= poorAcceptance {
		return nil
	}
	var decoding losses
	for id, r := range h.Within(within) {
		if r.LastToken > r.FirstToken {
			decoding = append(decoding, loss{req: id, seconds: r.LastToken - r.FirstToken, at: r.FirstToken})
		}
	}
	// A request's last step drafts more than it can use, so very short outputs say nothing of the drafter.
	if len(decoding) < minAffected || all.Checks < minChecks*len(decoding) {
		return nil
	}
	busy := 0.0
	for i, to := h.StepsWithin(within); i < to; i++ {
		if seconds := h.Busy(i); seconds > 0 {
			busy += seconds
		}
	}
	share := min(figure.Ratio(float64(rejected)*prefillRate(h, within), busy), 1)
	if !(share >= minDraftShare) && rate >= hopelessAcceptance {
		return nil
	}
	f := Finding{
		Kind: WastedDrafts, Title: "Most drafts are rejected", Figure: figure.MeanTPOT.Key,
		Cost: share * decoding.seconds(), Worst: Moment{decoding.worst().at, decoding.worst().req},
		Evidence: fmt.Sprintf("The model accepted %s of %s, at up to %d a step.",
			digits.Percent(rate), digits.Plural(all.Proposed, "draft token"), h.Header.Settings.NumSpeculativeTokens),
		Advice: "What bears on it: num_speculative_tokens and the drafter, in --speculative-config.",
	}
	if share >= minDraftShare {
		f.Evidence += fmt.Sprintf(" At the rate of prefill, checking the rejected ones took about %s of the steps' time.", digits.Percent(share))
	}
	return []Finding{f}
}
