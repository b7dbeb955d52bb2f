package wording

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// BlockUse returns the kind of an action on the block at an offset of it, and what was done. The kind is empty for an
// eviction, which BlockEnd describes.
func BlockUse(h *history.History, act history.Action, offset int32) (kind, text string) {
	who := "the engine"
	if act.Req != 0 {
		who = Name(h, act.Req)
	}
	switch act.Kind {
	case history.ActFill:
		if act.Req == 0 {
			return "fill", "taken by the engine"
		}
		return "fill", "filled by " + who + ", " + describeContents(h, act, offset)
	case history.ActShare:
		return "share", "hit by " + who
	case history.ActFound:
		return "share", "found in the table of " + who
	case history.ActRelease, history.ActReleaseTable:
		return "release", "released by " + who + whyReleased(h, act)
	case history.ActHold:
		return "hold", "handed to the engine by " + who
	case history.ActLost:
		return "gap", "filled before the recorder looked"
	case history.ActList:
		return "list", "in the table of " + who
	case history.ActUnlist:
		return "unlist", "no longer in the table of " + who
	}
	return "", ""
}

// BlockEnd is BlockUse for the action that took a block's contents away, which were cached or not.
func BlockEnd(h *history.History, act history.Action, cached bool) (kind, text string) {
	switch {
	case act.Kind == history.ActLost:
		return "gap", "changed during a gap in the recording"
	case act.Kind == history.ActReset:
		return "evict", "evicted by a reset of the cache"
	case !cached && act.Kind == history.ActFill && act.Req != 0:
		return "reuse", "taken by " + Name(h, act.Req) + "; it held nothing cached"
	case !cached && act.Kind == history.ActFill:
		return "reuse", "taken by the engine; it held nothing cached"
	case act.Req == 0:
		return "evict", "evicted by the engine"
	}
	return "evict", "evicted for " + Name(h, act.Req)
}

// BlockMiss says that a request wanted a block that had been evicted at that time.
func BlockMiss(h *history.History, id history.Ref, evicted float64) string {
	r := h.Request(id)
	return fmt.Sprintf("missed by %s %s later, which lost %s to eviction",
		Name(h, id), digits.Seconds(r.Admitted-evicted), digits.Plural(r.TokensOf(history.FateEvicted), "token"))
}

// Prefix describes cached blocks that one request filled. The filler's name is empty if it is unknown.
func Prefix(h *history.History, filler string, blocks, idle, hits int) string {
	used := "hit " + digits.Plural(hits, "time")
	switch {
	case !h.HasCauses():
		used = "hits unknown"
	case hits == history.MaxHits:
		used += " or more"
	case hits == 0:
		used = "not hit yet"
	}
	return fmt.Sprintf("%s filled by %s, %s, %s idle", digits.Plural(blocks, "block"), cmp.Or(filler, "an unknown request"), used, digits.Count(idle))
}

// describeContents says what the block at an offset of an allocation is for, and names its group if there are several.
func describeContents(h *history.History, act history.Action, offset int32) string {
	g := h.Header.Groups[act.Group]
	first := int(act.At+offset) * g.BlockSize
	text := fmt.Sprintf("for its tokens %s to %s", digits.Count(first), digits.Count(first+g.BlockSize-1))
	if g.Kind == "mamba" {
		text = "for a state"
	}
	if len(h.Header.Groups) > 1 {
		text += ", in " + Groups(h, 1<<act.Group)
	}
	return text
}

func whyReleased(h *history.History, act history.Action) string {
	r := h.Request(act.Req)
	switch {
	case slices.ContainsFunc(r.Preemptions, func(i int32) bool { return h.Preemptions[i].Time == act.Time }):
		return ", which was preempted"
	case act.Req != 0 && r.End <= act.Time:
		return ", which finished"
	case act.Req != 0 && act.Kind == history.ActRelease && h.Header.Groups[act.Group].SlidingWindow > 0:
		return ", whose window had moved on"
	}
	return ""
}
