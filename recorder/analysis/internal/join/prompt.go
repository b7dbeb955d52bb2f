package join

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// Prompt returns the pieces of a request's prompt as the whole run shows them, and the tokens that one unlimited cache
// for all the engines could have given, or -1 if that is unknown.
func (r *Run) Prompt(p Place) (pieces []history.Piece, ideal int32) {
	f := r.files[p.File]
	request, v := f.Request(p.Ref), r.Verdict(p)
	if len(r.files) == 1 || !request.Counted || request.Pieces == nil {
		return request.Pieces, request.Ideal
	}
	if !v.Judged {
		v.Dim = true
	}
	var from int32
	for _, own := range request.Pieces {
		for end := from + own.Tokens; from < end; {
			piece, until := f.revise(request, v, own, from)
			piece.Tokens = min(until, end) - from
			if n := len(pieces); n > 0 && piece.ByRun && pieces[n-1].ByRun && pieces[n-1].Fate == piece.Fate {
				pieces[n-1].Tokens += piece.Tokens
			} else {
				pieces = append(pieces, piece)
			}
			from += piece.Tokens
		}
	}
	if request.Ideal < 0 || !v.Judged || len(r.Apart) > 0 || f.uncovered(r) {
		return pieces, -1
	}
	ideal = max(request.Ideal, v.Cached)
	if size := int32(f.alignment); !f.hybrid { // a hybrid model's cache keeps only some of the places where a hit could end
		ideal = max(ideal, min(v.Seen, request.PromptLen-1)/size*size)
	}
	return pieces, ideal
}

// uncovered reports whether some file was cut with only the past that other engines' prompts need.
func (f *file) uncovered(r *Run) bool {
	return slices.ContainsFunc(r.files, func(other *file) bool { return !other.Past.Covers(f.Header.Rank) })
}

// revise returns what the run makes of the tokens of one of a file's own pieces, from one token up to another.
func (f *file) revise(request *history.Request, v Verdict, own history.Piece, from int32) (piece history.Piece, until int32) {
	byRun := func(fate history.Fate) history.Piece { return history.Piece{Fate: fate, ByRun: true} }
	newHere := own.Fate == history.FateNew || own.Fate == history.FateBlind || own.Fate == history.FateKeptApart
	lastBlock := request.PromptLen - int32(f.Header.Settings.BlockSize)
	switch {
	case own.Fate <= history.FateLoaded:
	case from < v.Reach:
		return byRun(history.FateElsewhere), v.Reach
	case !newHere:
	case from >= v.Seen && v.Dim && own.Fate == history.FateNew:
		return byRun(history.FateBlind), request.PromptLen
	case from >= v.Seen:
	case !f.Header.Settings.EnablePrefixCaching:
		return byRun(history.FateCachingOff), v.Seen
	case request.NoLookup:
		return byRun(history.FateNoLookup), v.Seen
	case request.Role() == history.Decodes:
		return byRun(history.FateUnused), v.Seen
	case from < v.Masked:
		return byRun(history.FateUntold), min(v.Masked, v.Seen)
	case from < v.Reachable:
		return byRun(history.FateEvicted), min(v.Reachable, v.Seen)
	case from < v.Cached:
		return byRun(history.FateUnused), min(v.Cached, v.Seen)
	case from >= lastBlock && v.Seen == request.PromptLen:
		return byRun(history.FateLastBlock), v.Seen
	default:
		until = v.Seen
		if until == request.PromptLen {
			until = lastBlock
		}
		return byRun(f.fateOfUncached(v)), until
	}
	return own, request.PromptLen
}

// fateOfUncached says why tokens were missed that another engine's request had, and that no engine is known to have cached.
func (f *file) fateOfUncached(v Verdict) history.Fate {
	switch {
	case v.Dim:
		return history.FateUntold
	case f.hybrid:
		return history.FateNotKept
	case dropsLastBlock(&f.Header.Settings):
		return history.FateLookahead
	}
	return history.FatePending
}
