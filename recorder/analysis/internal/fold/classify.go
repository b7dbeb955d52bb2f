package fold

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// maxFillers bounds the pieces of a hit. A long chat has one filler for each turn.
const maxFillers = 8

func appendPiece(pieces []history.Piece, p history.Piece) []history.Piece {
	switch n := len(pieces); {
	case p.Tokens <= 0:
		return pieces
	case n > 0 && pieces[n-1].Fate == p.Fate && pieces[n-1].Req == p.Req:
		pieces[n-1].Tokens += p.Tokens
		return pieces
	}
	return append(pieces, p)
}

// findClosest sets how much of r's prompt earlier requests had, and returns that in blocks.
func (f *Folder) findClosest(r *history.Request, ids event.IDs) int32 {
	size := int32(f.Header.Settings.BlockSize)
	reused := max(r.Hit, 0) + r.Loaded
	var shared int32
	var last int64
	for i, identity := range ids.All() {
		seen := f.Identities.Flags(identity)&history.FlagSeen != 0
		if int32(i) >= r.PromptLen/size || (!seen && int32(i) >= reused/size) {
			break
		}
		if shared = int32(i) + 1; seen {
			last, r.Parted = identity, shared*size
		}
	}
	if last != 0 {
		r.Closest = f.Identities.Claimant(last)
	}
	r.Ideal = max(reused, min(shared, (r.PromptLen-1)/size)*size)
	return shared
}

// classify gives each token of the prompt its fate, from the cache as it is just before the request's admission.
func (f *Folder) classify(id history.Ref, live *state.Request) {
	r := f.Request(id)
	r.Admitted = f.Now
	size := int32(f.Header.Settings.BlockSize)
	if size == 0 {
		r.Pieces = piecesWithoutCauses(r)
		return
	}
	shared := f.findClosest(r, live.IDs)
	pieces := appendPiece([]history.Piece{}, history.Piece{Fate: history.FateHit, Tokens: r.Hit})
	pieces = appendPiece(pieces, history.Piece{Fate: history.FateLoaded, Tokens: r.Loaded})
	done, whole := r.Hit+r.Loaded, r.PromptLen/size
	var lastEvicted int64
	var entry, offset int32 // of the eviction that ended the hit
	for i, identity := range live.IDs.All() {
		end := (int32(i) + 1) * size
		if int32(i) >= whole {
			break
		} else if end <= done {
			continue
		}
		p := history.Piece{Tokens: end - done}
		switch {
		case identity == 0:
			p.Fate = history.FateUntold
		case int32(i) < shared:
			p.Fate = f.fateOfSeen(r, live, identity, end, lastEvicted != 0)
		case f.Blind != history.Sighted:
			p.Fate, p.Blind = history.FateBlind, f.Blind
		default:
			p.Fate = history.FateNew
		}
		if p.Fate == history.FateEvicted {
			if lastEvicted == 0 {
				e := f.Identities.Evictions.At(f.Identities.EvictionOf(identity, f.Identities.Evictions.Len))
				entry, offset = e.Entry, e.OffsetOf(identity)
			}
			p.Entry, p.Offset = entry, offset
			f.Identities.Miss(identity, id)
			lastEvicted = identity
		}
		pieces, done = appendPiece(pieces, p), end
	}
	if lastEvicted != 0 {
		p := &pieces[slices.IndexFunc(pieces, func(p history.Piece) bool { return p.Fate == history.FateEvicted })]
		e := f.Identities.EvictionOf(lastEvicted, f.Identities.Evictions.Len)
		oldest := p.Entry
		if e >= 0 {
			p.Together, oldest = f.Identities.Evictions.At(e).Entry == p.Entry, min(oldest, f.Identities.Evictions.At(e).Entry)
		}
		p.Lacking = history.Narrow(f.evictedSince(oldest))
	}
	if done < whole*size {
		pieces, done = appendPiece(pieces, history.Piece{Fate: history.FateUntold, Tokens: whole*size - done}), whole*size
		r.Ideal = -1
	}
	r.Pieces = appendPiece(pieces, history.Piece{Fate: history.FatePartial, Tokens: r.PromptLen - done})
	f.Identities.Claim(live.IDs, id)
}

// fateOfSeen says why a block that ends at token end was missed, although an earlier request had it. A lookup stops
// at its first miss, so once an eviction has broken the chain the rest is lost to it too.
func (f *Folder) fateOfSeen(r *history.Request, live *state.Request, identity int64, end int32, broken bool) history.Fate {
	flags := f.Identities.Flags(identity)
	cached, evicted := flags&history.MaxCopies > 0, flags&history.FlagEvicted != 0
	switch {
	case !f.Header.Settings.EnablePrefixCaching:
		return history.FateCachingOff
	case live.NoLookup:
		return history.FateNoLookup
	case end == r.PromptLen:
		return history.FateLastBlock
	case broken && (cached || evicted):
		return history.FateEvicted
	case evicted && (!cached || len(f.Header.Groups) > 1): // a hit needs the block in every group
		return history.FateEvicted
	case cached:
		return history.FateUnused
	case f.Blind != history.Sighted: // it may have been computed and evicted out of sight
		return history.FateUntold
	}
	return history.FatePending
}

// creditHit splits the hit of a request that has just been admitted by who filled its blocks.
func (f *Folder) creditHit(r *history.Request) {
	live := f.State.Request(r.Handle)
	if r.Hit == 0 || live == nil || len(live.Tables) == 0 {
		return
	}
	group := max(0, slices.IndexFunc(f.Header.Groups, func(g event.Group) bool { return g.Kind == event.FullAttention }))
	size, left := int32(f.Header.Groups[group].BlockSize), r.Hit
	var pieces []history.Piece
	for _, b := range live.Tables[group] {
		p := history.Piece{Fate: history.FateHit, Tokens: min(size, left)}
		if filled := f.Journal.Use.Filled[b]; filled >= 0 {
			p.Req = f.Journal.Entries.At(filled).Req
		}
		if len(pieces) >= maxFillers && (pieces[len(pieces)-1].Req != p.Req || len(pieces) > maxFillers) {
			p.Fate, p.Req = history.FateHitSeveral, 0
		}
		if pieces, left = appendPiece(pieces, p), left-p.Tokens; left == 0 {
			break
		}
	}
	r.Pieces = slices.Concat(appendPiece(pieces, history.Piece{Fate: history.FateHit, Tokens: left}), r.Pieces[1:])
}

// classifyUnseen is classify for a request that was admitted before the recording began, or in a gap.
func (f *Folder) classifyUnseen(id history.Ref, live *state.Request) {
	r := f.Request(id)
	r.Pieces = appendPiece([]history.Piece{}, history.Piece{Fate: history.FateUnseen, Tokens: r.PromptLen})
	f.Identities.Claim(live.IDs, id)
}

// piecesWithoutCauses classifies a prompt of which at most the length of the hit is known.
func piecesWithoutCauses(r *history.Request) []history.Piece {
	pieces := appendPiece([]history.Piece{}, history.Piece{Fate: history.FateHit, Tokens: r.Hit})
	pieces = appendPiece(pieces, history.Piece{Fate: history.FateLoaded, Tokens: r.Loaded})
	return appendPiece(pieces, history.Piece{Fate: history.FateUntold, Tokens: r.PromptLen - max(r.Hit, 0) - r.Loaded})
}
