package wording

import (
	"fmt"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/internal/sketch"
)

// Piece says what became of a piece of r's prompt that was not evicted, and names the other request concerned, if any.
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
		return withParting(h, r, "never seen before")
	case history.FateKeptApart:
		return describeKeptApart(h, r), history.Ref(r.Like.Other)
	case history.FateNeverCached:
		return "computed: prefix caching is off, and the recording does not say whether they were seen before", 0
	case history.FateLookahead:
		return "computed by rule: the hash of this block also covers what follows it, and the prompt ends there", 0
	case history.FateUnaligned:
		return "seen before, but a hit must end where a block ends in every cache group", r.Closest
	case history.FateNotKept:
		text := fmt.Sprintf("computed for %s, but the %s kept nothing from which to go on after them", Name(h, r.Closest), BoundaryGroups(h))
		return text + cutBy(h, r.Shortfall.NotKept), r.Closest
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
		return withParting(h, r, "unknown: new to the recording, which "+why)
	case history.FateUnseen:
		return "unknown: the recording did not see its admission", 0
	}
	if r.Hit < 0 {
		return "unknown: the recording does not say what was reused" + describeParting(h, r), r.Closest
	}
	return "not hit; the recording does not say why" + describeParting(h, r), r.Closest
}

// withParting adds to a text how r's prompt differs from the earlier one that is most like it, and returns that one.
func withParting(h *history.History, r *history.Request, text string) (string, history.Ref) {
	like := r.Like
	if like == nil || (like.Kind != sketch.Value && like.Kind != sketch.Sliding) {
		return text + describeParting(h, r), r.Closest
	}
	other, last := history.Ref(like.Other), digits.Count(like.End-1)
	if like.Kind == sketch.Sliding {
		return fmt.Sprintf("%s; it drops %s of the prompt of %s near token %s, and samples up to token %s repeat the rest",
			text, digits.Plural(-like.Shift, "token"), Name(h, other), digits.Count(like.From), last), other
	}
	return fmt.Sprintf("%s; its prompt and that of %s are alike but for tokens %s, by samples up to token %s",
		text, Name(h, other), TokenRange(like.From, like.Resumes), last), other
}

// TokenRange names the tokens from one up to another, which is not among them.
func TokenRange(from, to int32) string { return digits.Count(from) + "–" + digits.Count(to-1) }

func describeKeptApart(h *history.History, r *history.Request) string {
	what := "cache_salt"
	if r.Like.Kind == sketch.OtherLoRA {
		what = "LoRA adapter"
	}
	return fmt.Sprintf("by samples the same as in %s, which differs in its %s", Name(h, history.Ref(r.Like.Other)), what)
}

// BoundaryGroups names the cache groups that keep only some of the places at which a hit could end.
func BoundaryGroups(h *history.History) string {
	var window, mamba bool
	for _, g := range h.Header.Groups {
		window = window || g.Kind == event.SlidingWindow
		mamba = mamba || (history.KeepsBoundaries(g) && g.Kind != event.SlidingWindow)
	}
	switch {
	case window && mamba:
		return "sliding-window and Mamba layers"
	case mamba:
		return "Mamba layers"
	}
	return "sliding-window layers"
}

func describeParting(h *history.History, r *history.Request) string {
	if r.Closest == 0 {
		return ""
	}
	size, closest := int32(h.Header.Settings.BlockSize), h.Outline(r.Closest)
	if r.Parted+size > closest.PromptLen+closest.Generated-1 || r.Parted+size > r.PromptLen {
		return fmt.Sprintf("; shares its first %s with %s", digits.Plural(r.Parted, "token"), Name(h, r.Closest))
	}
	return fmt.Sprintf("; diverges from %s within tokens %s to %s", Name(h, r.Closest), digits.Count(r.Parted), digits.Count(r.Parted+size-1))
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
