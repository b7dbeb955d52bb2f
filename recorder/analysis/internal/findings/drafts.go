package findings

import (
	"fmt"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/internal/follow"
)

// WastedDrafts is the kind of finding for speculation that costs more than it may gain.
const WastedDrafts = "wasted_drafts"

// Rejected drafts are nearly free while steps are small, so a poor rate is a finding only if they take much of the
// steps' time. At a hopeless one, the drafter's own time is not won back either.
const (
	poorAcceptance     = 0.3
	hopelessAcceptance = 0.05
	minDraftShare      = 0.1 // of the steps' time
)

func findWastedDrafts(h *history.History, within history.Range) []Finding {
	var all follow.Drafts
	var decoding losses
	for id, r := range h.Within(within) {
		if r.Drafted > 0 && r.LastToken > r.FirstToken {
			all.Add(follow.Drafts{Drafted: int(r.Drafted), Accepted: int(r.Accepted)})
			decoding = append(decoding, loss{req: id, seconds: r.LastToken - r.FirstToken, at: r.FirstToken})
		}
	}
	rejected := all.Drafted - all.Accepted
	if len(decoding) < minAffected || rejected < minLostTokens || all.Rate() >= poorAcceptance {
		return nil
	}
	busy := 0.0
	for i, to := h.StepsWithin(within); i < to; i++ {
		if seconds := h.Busy(i); seconds > 0 {
			busy += seconds
		}
	}
	share := min(figure.Ratio(float64(rejected)*prefillRate(h, within), busy), 1)
	if !(share >= minDraftShare) && all.Rate() >= hopelessAcceptance {
		return nil
	}
	f := Finding{
		Kind: WastedDrafts, Title: "Most drafts are rejected", Figure: figure.MeanTPOT.Key,
		Cost: share * decoding.seconds(), Worst: Moment{decoding.worst().at, decoding.worst().req},
		Evidence: fmt.Sprintf("The model accepted %s of %s, at up to %d a step.",
			digits.Percent(all.Rate()), digits.Plural(all.Drafted, "draft token"), h.Header.Settings.NumSpeculativeTokens),
		Advice: "What bears on it: num_speculative_tokens and the drafter, in --speculative-config.",
	}
	if share >= minDraftShare {
		f.Evidence += fmt.Sprintf(" At the rate of prefill, checking the rejected ones took about %s of the steps' time.", digits.Percent(share))
	}
	return []Finding{f}
}
