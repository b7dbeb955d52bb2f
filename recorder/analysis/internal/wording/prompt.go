package wording

import (
	"fmt"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

func Piece(h *history.History, r *history.Request, p history.Piece) (string, history.Ref) {
	switch p.Fate {
	case history.FateHit:
		if p.Req != 0 {
			return "hit, filled by " + Name(h, p.Req), p.Req
		}
		return "hit, filled by an unknown request", 0
	case history.FateHitSeveral:
		return "hit, filled by further requests", 0
	case history.FateLoaded:
		return "loaded by the KV connector", 0
	case history.FateNew:
		return "never seen before" + describeParting(h, r), r.Closest
	case history.FatePartial:
		return "not a whole block", 0
	case history.FateLastBlock:
		return "recomputed by rule: the last token must be computed, and so its block", 0
	case history.FateCachingOff:
		return "seen before, but prefix caching is off", r.Closest
	case history.FateNoLookup:
		return "seen before, but this request may not use the cache", r.Closest
	case history.FatePending:
		return fmt.Sprintf("recomputed: %s has the same tokens, and had not computed them", Name(h, r.Closest)), r.Closest
	case history.FateUnused:
		return "cached, but passed over by a rule of the engine's, as for hybrid models or speculation", r.Closest
	case history.FateBlind:
		why := [...]string{history.Forgotten: "forgot old prefixes", history.AfterGap: "has a gap", history.BegunLater: "began later than the engine"}[p.Blind]
		return "unknown: new to the recording, which " + why + describeParting(h, r), r.Closest
	case history.FateUnseen:
		return "unknown: the recording did not see its admission", 0
	}
	if r.Hit < 0 {
		return "unknown: the recording does not say what was reused" + describeParting(h, r), r.Closest
	}
	return "not hit; the recording does not say why" + describeParting(h, r), r.Closest
}

func describeParting(h *history.History, r *history.Request) string {
	if r.Closest == 0 {
		return ""
	}
	size, closest := int32(h.Header.Settings.BlockSize), h.Request(r.Closest)
	if r.Parted+size > closest.PromptLen+closest.Generated-1 || r.Parted+size > r.PromptLen {
		return fmt.Sprintf("; shares its first %s with %s", digits.Plural(r.Parted, "token"), Name(h, r.Closest))
	}
	return fmt.Sprintf("; parts from %s within tokens %s to %s", Name(h, r.Closest), digits.Count(r.Parted), digits.Count(r.Parted+size-1))
}

// Eviction says when a piece of r's prompt was evicted, and for whom.
func Eviction(h *history.History, r *history.Request, p history.Piece) string {
	act, text := h.Journal.Action(p.Entry), "evicted "
	if !p.Together {
		text = "evicted; the first of them "
	}
	earlier := digits.Seconds(r.Admitted-act.Time) + " earlier"
	switch {
	case act.Kind == history.ActLost:
		return text + "during a gap in the recording"
	case act.Kind == history.ActReset:
		return text + earlier + ", by a reset of the cache"
	case act.Req == 0:
		return text + earlier + ", by the engine"
	}
	return text + earlier + ", for " + Name(h, act.Req)
}

// NotLookedUp says why nothing is known of r's prompt.
func NotLookedUp(h *history.History, r *history.Request) string {
	switch {
	case r.Live():
		return "not looked up yet"
	case r.Partial || h.Observed():
		return "unknown"
	}
	return "not looked up: it was never admitted"
}
