package wording

import (
	"fmt"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/join"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// RunPiece says what became of a piece of a prompt whose fate rests on another engine.
func RunPiece(r *join.Run, at join.Place, p history.Piece) string {
	const seen = "seen on another replica, "
	switch p.Fate {
	case history.FateElsewhere:
		return "cached on " + r.Name(int(r.Verdict(at).Holder)) + " at that moment"
	case history.FateEvicted:
		return "cached elsewhere in the run earlier, and evicted since"
	case history.FateBlind:
		return "unknown: new to this replica, and the run does not show all that the others had"
	case history.FateCachingOff:
		return seen + "but prefix caching is off"
	case history.FateNoLookup:
		return seen + "but this request may not use the cache"
	case history.FateLastBlock:
		text, _ := Piece(nil, nil, p)
		return text
	case history.FateLookahead:
		return seen + "but with this drafter the last block of a hit is computed again"
	case history.FateUnused:
		if r.Files[at.File].Request(at.Ref).Role() != history.Decodes {
			return "had been cached only on a decode engine"
		}
		return "prefilled on another engine, and not loaded from there"
	case history.FateNotKept:
		return seen + "which had kept nothing from which to go on after them"
	case history.FatePending:
		return seen + "which had not computed them"
	}
	return "unknown: " + seen + "and the run does not show whether it was cached there"
}

// Elsewhere says whether another engine had more of a prompt cached than the request got.
func Elsewhere(r *join.Run, at join.Place) string {
	h, v := r.Files[at.File], r.Verdict(at)
	request := h.Request(at.Ref)
	tokens, sure := r.Elsewhere(at)
	if tokens > 0 {
		queue := "no queue"
		if n := r.Files[v.Holder].Cache.QueueAt(request.Admitted).Waiting; n > 0 {
			queue = digits.Plural(n, "request") + " waiting"
		}
		text := fmt.Sprintf("%s of its tokens were cached on %s, which had %s.", digits.Count(tokens), r.Name(int(v.Holder)), queue)
		if !sure {
			text += " Whether another had more is unknown: " + doubt(r, at) + "."
		}
		return text
	}
	switch {
	case sure && request.Role() == history.Decodes:
		return "Its prompt was computed for it on another engine."
	case sure && request.NoLookup:
		return "It may not use the prefix cache, here or on another replica."
	case sure:
		return "No other replica had more of its prompt cached."
	case request.Pieces == nil && request.Live():
		return "Its prompt has not been looked up yet."
	}
	return "Whether another replica had its prompt cached is unknown: " + doubt(r, at) + "."
}

func doubt(r *join.Run, at join.Place) string {
	v := r.Verdict(at)
	name := r.Name(int(v.Doubted))
	switch {
	case r.Files[at.File].Cache == nil:
		return "the files number their blocks' contents separately"
	case !v.Judged:
		return "the recording does not show its lookup"
	case v.Doubt == join.OutOfSight:
		return name + " was out of sight"
	case v.Doubt == join.Incomparable:
		return "the hashes of " + name + " cannot be compared with these"
	case v.Doubt == join.NoFile:
		return "some of the run's files are missing"
	case v.Doubt == join.UnknownGroup:
		return name + " had blocks of it in cache groups that are not known"
	}
	return name + " had more of it, but the engine passes over some cached blocks by a rule that the recording does not give"
}
