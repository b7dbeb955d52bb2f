package fold

import (
	"cmp"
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
	size, hit := int32(f.Header.Settings.BlockSize), max(r.Hit, 0)
	var shared int32
	var last int64
	for i, identity := range ids.All() {
		seen := f.Identities.Flags(identity)&history.FlagSeen != 0
		if seen && r.Loaded > 0 { // blocks that a connector loads are cached as they arrive, which may be before admission
			seen = f.Request(f.Identities.Claimant(identity)) != r
		}
		if int32(i) >= r.PromptLen/size || (!seen && int32(i) >= hit/size) {
			break
		}
		shared = int32(i) + 1
		if seen {
			last, r.Parted = identity, shared*size
		}
	}
	if last != 0 {
		r.Closest = f.Identities.Claimant(last)
	}
	r.Ideal = max(hit, min(shared, (r.PromptLen-1)/size)*size)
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
	pieces := appendPiece([]history.Piece{}, history.Piece{Fate: history.FateHit, Tokens: r.Hit})
	pieces = appendPiece(pieces, history.Piece{Fate: history.FateLoaded, Tokens: r.Loaded})
	if f.LacksIdentities() {
		r.Pieces = appendPiece(pieces, history.Piece{Fate: history.FateNeverCached, Tokens: r.PromptLen - r.Hit - r.Loaded})
		return
	}
	f.logAdmission(id, live.IDs)
	shared := f.findClosest(r, live.IDs)
	f.findLike(id, live, shared)
	pieces, done := f.appendMisses(pieces, id, live, shared)
	if whole := r.PromptLen / size * size; done < whole {
		p := history.Piece{Fate: history.FateLookahead, Tokens: whole - done}
		if done+size+f.hashLookahead() <= r.PromptLen {
			p.Fate, r.Ideal = history.FateUntold, -1
		}
		pieces, done = appendPiece(pieces, p), whole
	}
	r.Pieces = appendPiece(pieces, history.Piece{Fate: history.FatePartial, Tokens: r.PromptLen - done})
	f.Identities.Claim(live.IDs, id)
}

// hashLookahead returns how many tokens after a block its hash may also cover, as it does for an EAGLE drafter. The
// first tap did not record that. One is safe to assume, since a block that ends the prompt is never a hit.
func (f *Folder) hashLookahead() int32 {
	tokens, _ := f.Header.Settings.Other["num_hash_lookahead_tokens"].(float64)
	return int32(max(1, min(tokens, event.MaxTokens)))
}

// appendMisses appends the blocks that have identities and were neither hit nor loaded, and returns where they end.
func (f *Folder) appendMisses(pieces []history.Piece, id history.Ref, live *state.Request, shared int32) ([]history.Piece, int32) {
	r, size := f.Request(id), int32(f.Header.Settings.BlockSize)
	done := r.Hit + r.Loaded
	var reach *hybridReach
	if history.IsHybrid(f.Header.Groups) && f.Header.Settings.EnablePrefixCaching && !live.NoLookup {
		reach = f.reachOf(r, live, shared)
		r.Ideal = max(r.Hit, min(r.Ideal, reach.whole)-(reach.computed-reach.kept))
		if reach.computed > done {
			r.Shortfall = f.shortfallOf(r, live.IDs, reach)
		}
	}
	var firstEvicted, lastEvicted int64
	mayHaveKept := false // a group may have kept one of the missed blocks so far, at a time that the past has forgotten
	for i, identity := range live.IDs.All() {
		end := (int32(i) + 1) * size
		if end > r.PromptLen || int32(i) >= shared && !keptApart(r, end) {
			break
		} else if end <= done {
			continue
		}
		p := history.Piece{Tokens: end - done}
		switch {
		case identity == 0:
			p.Fate = history.FateUntold
		case int32(i) < shared && reach != nil && end < r.PromptLen:
			p.Fate = reach.fate(end, f.Blind)
			mayHaveKept = mayHaveKept || identity <= f.History.Past.Dropped
			if mayHaveKept && (p.Fate == history.FateNotKept || p.Fate == history.FateUnused) {
				p.Fate = history.FateUntold
			}
		case int32(i) < shared:
			p.Fate = f.fateOfSeen(r, live, identity, end, lastEvicted != 0)
		default:
			p.Fate = history.FateKeptApart
		}
		if p.Fate == history.FateEvicted {
			f.Identities.Miss(identity, id)
			firstEvicted, lastEvicted = cmp.Or(firstEvicted, identity), identity
		}
		pieces, done = appendPiece(pieces, p), end
	}
	pieces, done = f.appendUnshared(pieces, live.IDs, done, r.PromptLen)
	if reach != nil && lastEvicted != 0 {
		f.blameEviction(pieces, reach.evicted, 0)
	} else if lastEvicted != 0 {
		f.blameEviction(pieces, firstEvicted, lastEvicted)
		if history.Offloads(f.Header) {
			r.Shortfall = &history.Shortfall{Tier: f.tierFate(f.Holdings.Get(0, firstEvicted))}
		}
	}
	return pieces, done
}

// appendUnshared appends the prompt's whole blocks from token done on, which no earlier request had, and returns where they end.
func (f *Folder) appendUnshared(pieces []history.Piece, ids event.IDs, done, promptLen int32) ([]history.Piece, int32) {
	size := int32(f.Header.Settings.BlockSize)
	var blocks int32
	for _, run := range ids {
		blocks += min(run.Len, promptLen/size-blocks)
		p := history.Piece{Fate: history.FateNew, Tokens: blocks*size - done}
		if run.First == 0 {
			p.Fate = history.FateUntold
		} else if f.Blind != history.Sighted {
			p.Fate, p.Blind = history.FateBlind, f.Blind
		}
		pieces, done = appendPiece(pieces, p), max(done, blocks*size)
	}
	return pieces, done
}

// blameEviction points the evicted pieces at the eviction of the identity that ended the hit. The last identity that
// they lost may be 0, or one that is still cached.
func (f *Folder) blameEviction(pieces []history.Piece, first, last int64) {
	evictions := &f.Identities.Evictions
	blamed := evictions.At(f.Identities.EvictionOf(first, evictions.Len))
	for i := range pieces {
		if p := &pieces[i]; p.Fate == history.FateEvicted {
			p.Entry, p.Offset = blamed.Entry, blamed.OffsetOf(first)
		}
	}
	p := &pieces[slices.IndexFunc(pieces, func(p history.Piece) bool { return p.Fate == history.FateEvicted })]
	oldest := p.Entry
	if f.Identities.Flags(last)&history.FlagEvicted != 0 {
		entry := evictions.At(f.Identities.EvictionOf(last, evictions.Len)).Entry
		p.Together, oldest = entry == p.Entry, min(oldest, entry)
	}
	p.Lacking = history.Narrow(f.evictedSince(oldest))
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
	case (broken && cached) || (evicted && !cached):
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
		pieces, left = appendPiece(pieces, p), left-p.Tokens
		if left == 0 {
			break
		}
	}
	r.Pieces = slices.Concat(appendPiece(pieces, history.Piece{Fate: history.FateHit, Tokens: left}), r.Pieces[1:])
}

// classifyUnseen is classify for a request that was admitted before the recording began, or in a gap.
func (f *Folder) classifyUnseen(id history.Ref, live *state.Request) {
	r := f.Request(id)
	r.Pieces = appendPiece([]history.Piece{}, history.Piece{Fate: history.FateUnseen, Tokens: r.PromptLen})
	f.keepPrompt(id, live.IDs)
	if !f.started && f.History.Past.Told { // which has all that follows, in the right order
		return
	}
	if size := f.Header.Settings.BlockSize; size > 0 {
		f.findLike(id, live, r.PromptLen/int32(size)) // only so that later prompts are compared with it
	}
	f.logNamed(live.IDs)
	f.Identities.Claim(live.IDs, id)
}

// piecesWithoutCauses classifies a prompt of which at most the length of the hit is known.
func piecesWithoutCauses(r *history.Request) []history.Piece {
	pieces := appendPiece([]history.Piece{}, history.Piece{Fate: history.FateHit, Tokens: r.Hit})
	pieces = appendPiece(pieces, history.Piece{Fate: history.FateLoaded, Tokens: r.Loaded})
	return appendPiece(pieces, history.Piece{Fate: history.FateUntold, Tokens: r.PromptLen - max(r.Hit, 0) - r.Loaded})
}
