package wording

import (
	"fmt"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/join"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// This file words requests that were prefilled on one engine and decoded on another.

// firstTapWithHalves is the revision of the tap from which requests say that they are halves.
const firstTapWithHalves = 4

// AfterTheCut is Part for time that lies beyond the end of a recording.
const AfterTheCut = "unknown: after the recording was cut"

// OnlyHalf returns the sentence, with a space after it, that opens the answer for one half by itself; "" for a whole request.
func OnlyHalf(r *history.Request) string {
	return map[history.Role]string{
		history.Prefills: "This is only the prefill half of a request. ",
		history.Decodes:  "This is only the decode half of a request. ",
	}[r.Role()]
}

// LoneHalf is the story of a half whose other half the run lacks.
func LoneHalf(h *history.History, r *history.Request) string {
	const unknown = ", so what its client saw is unknown. That engine may not have been recorded, or the halves' ids may not tell them from others."
	switch {
	case r.Role() == history.Decodes:
		return "Its prefill half was not found" + unknown
	case r.Live():
		return "It is being prefilled for another engine, and has no decode half yet."
	case !h.Completed(r):
		return "Its prefill did not complete, and no decode half was found."
	}
	return "Its decode half was not found" + unknown
}

// PhrasesOn lists the time of one half for Mostly, each phrase with the engine that it was spent on.
func PhrasesOn(engine string, half query.Half, shares *[history.NumCauses]query.Share) []Spent {
	all := phrasesOf(half.History, half.Ref, shares)
	for i := range all {
		if all[i].cause == history.Transfer {
			all[i].Phrase += " to " + engine
		} else {
			all[i].Phrase += " on " + engine
		}
	}
	return all
}

// Between is the time from one engine to the other, for Mostly.
func Between(relay query.Relay) Spent {
	return Spent{Seconds: relay.Reached - relay.Left, Phrase: phrases[relay.Between]}
}

// BetweenPart is Part for the time from one engine to the other.
func BetweenPart(relay query.Relay) string {
	if relay.Between == history.Unknown {
		return "unknown: the prefill was not seen to end"
	}
	return "hand-over, through the router"
}

// halfPart is Part for what a decode half does that others do not. It is "" for any other time.
func halfPart(r *history.Request, c history.Cause) string {
	switch {
	case r.Role() != history.Decodes || !r.Counted:
	case c == history.Transfer && r.Loaded > 0:
		return labels[c] + " of " + digits.Plural(r.Loaded, "token")
	case c == history.Prefill:
		return fmt.Sprintf("prefill of %s, neither cached nor transferred", digits.Plural(r.TokensToCompute(), "token"))
	}
	return ""
}

// splitCaveat says what an engine that prefills or decodes for another cannot show, or "".
func splitCaveat(h *history.History) string {
	switch {
	case h.Halves() > 0:
		return "Prefill and decode ran on separate engines. An engine's own figures cover only its half of each request, and the run's cover both."
	case fleet.Splits(h.Header.Settings.KVConnector, nil) && h.Header.Tap < firstTapWithHalves:
		return "The KV connector is one for separate prefill and decode engines, and the tap was too old to say which requests belong together. " +
			"Each half counts as a request, and what clients saw is unknown. Run `kvreel tap` again and restart vLLM."
	}
	return ""
}

// loneCaveat says how many halves the run could not join, or "".
func loneCaveat(r *join.Run) string {
	if r.LoneHalves() == 0 || len(r.Engines) == 1 {
		return ""
	}
	return fmt.Sprintf("For %s, only the prefill or only the decode was found. The run's TTFT and end-to-end times leave those out.",
		digits.Plural(r.LoneHalves(), "request"))
}
