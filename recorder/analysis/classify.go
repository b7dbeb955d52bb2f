package analysis

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// fate is what became of some prompt tokens at the request's first admission. Each belongs to one public Class.
type fate uint8

const (
	fateHit        fate = iota
	fateHitSeveral      // filled by more requests than are worth listing
	fateLoaded
	fateEvicted
	fateNew
	fatePartial   // less than a block
	fateLastBlock // the engine must compute at least the last token
	fateCachingOff
	fateNoLookup
	fatePending // an earlier request had them, and had not computed them
	fateUnused  // cached, and passed over by a rule of the engine's
	fateBlind   // new to the recording, which has not seen everything
	fateUnseen  // admitted while the recorder was not looking
	fateUntold  // the recording does not say
)

// piece is consecutive prompt tokens with one fate.
type piece struct {
	tokens        int32
	req           ref   // who filled them, or had them last
	entry, offset int32 // fateEvicted: where the journal has the eviction of the first block
	lacking       int32 // fateEvicted: about how many more blocks would have kept them all
	fate          fate
	blind         blindness
	together      bool // fateEvicted: one allocation evicted them all
}

// maxFillers bounds the pieces of a hit. A long chat has one filler for each turn.
const maxFillers = 8

func appendPiece(pieces []piece, p piece) []piece {
	switch n := len(pieces); {
	case p.tokens <= 0:
		return pieces
	case n > 0 && pieces[n-1].fate == p.fate && pieces[n-1].req == p.req:
		pieces[n-1].tokens += p.tokens
		return pieces
	}
	return append(pieces, p)
}

// findClosest sets how much of r's prompt earlier requests had, and returns that in blocks.
func (a *Analysis) findClosest(r *request, ids event.IDs) int32 {
	size := int32(a.header.Settings.BlockSize)
	reused := max(r.hit, 0) + r.loaded
	var shared int32
	var last int64
	for i, identity := range ids.All() {
		seen := a.identities.flags(identity)&flagSeen != 0
		if int32(i) >= r.promptLen/size || (!seen && int32(i) >= reused/size) {
			break
		}
		if shared = int32(i) + 1; seen {
			last, r.parted = identity, shared*size
		}
	}
	if last != 0 {
		r.closest = a.identities.claimant(last)
	}
	r.ideal = max(reused, min(shared, (r.promptLen-1)/size)*size)
	return shared
}

// classify gives each token of the prompt its fate, from the cache as it is just before the request's admission.
func (a *Analysis) classify(id ref, live *state.Request) {
	r := a.request(id)
	r.admitted = a.now
	size := int32(a.header.Settings.BlockSize)
	if size == 0 {
		r.pieces = piecesWithoutCauses(r)
		return
	}
	shared := a.findClosest(r, live.IDs)
	pieces := appendPiece([]piece{}, piece{fate: fateHit, tokens: r.hit})
	pieces = appendPiece(pieces, piece{fate: fateLoaded, tokens: r.loaded})
	done, whole := r.hit+r.loaded, r.promptLen/size
	var lastEvicted int64
	var entry, offset int32 // of the eviction that ended the hit
	for i, identity := range live.IDs.All() {
		end := (int32(i) + 1) * size
		if int32(i) >= whole {
			break
		} else if end <= done {
			continue
		}
		p := piece{tokens: end - done}
		switch {
		case identity == 0:
			p.fate = fateUntold
		case int32(i) < shared:
			p.fate = a.fateOfSeen(r, live, identity, end, lastEvicted != 0)
		case a.blind != sighted:
			p.fate, p.blind = fateBlind, a.blind
		default:
			p.fate = fateNew
		}
		if p.fate == fateEvicted {
			if lastEvicted == 0 {
				e := a.identities.evictions.at(a.identities.evictionOf(identity, a.identities.evictions.len))
				entry, offset = e.entry, e.offsetOf(identity)
			}
			p.entry, p.offset = entry, offset
			a.identities.miss(identity, id)
			lastEvicted = identity
		}
		pieces, done = appendPiece(pieces, p), end
	}
	if lastEvicted != 0 {
		p := &pieces[slices.IndexFunc(pieces, func(p piece) bool { return p.fate == fateEvicted })]
		e := a.identities.evictionOf(lastEvicted, a.identities.evictions.len)
		oldest := p.entry
		if e >= 0 {
			p.together, oldest = a.identities.evictions.at(e).entry == p.entry, min(oldest, a.identities.evictions.at(e).entry)
		}
		p.lacking = narrow(a.evictedSince(oldest))
	}
	if done < whole*size {
		pieces, done = appendPiece(pieces, piece{fate: fateUntold, tokens: whole*size - done}), whole*size
		r.ideal = -1
	}
	r.pieces = appendPiece(pieces, piece{fate: fatePartial, tokens: r.promptLen - done})
	a.identities.claim(live.IDs, id)
}

// fateOfSeen says why a block that ends at token end was missed, although an earlier request had it. A lookup stops
// at its first miss, so once an eviction has broken the chain the rest is lost to it too.
func (a *Analysis) fateOfSeen(r *request, live *state.Request, identity int64, end int32, broken bool) fate {
	flags := a.identities.flags(identity)
	cached, evicted := flags&maxCopies > 0, flags&flagEvicted != 0
	switch {
	case !a.header.Settings.EnablePrefixCaching:
		return fateCachingOff
	case live.NoLookup:
		return fateNoLookup
	case end == r.promptLen:
		return fateLastBlock
	case broken && (cached || evicted):
		return fateEvicted
	case evicted && (!cached || len(a.header.Groups) > 1): // a hit needs the block in every group
		return fateEvicted
	case cached:
		return fateUnused
	case a.blind != sighted: // it may have been computed and evicted out of sight
		return fateUntold
	}
	return fatePending
}

// creditHit splits the hit of a request that has just been admitted by who filled its blocks.
func (a *Analysis) creditHit(r *request) {
	live := a.state.Request(r.handle)
	if r.hit == 0 || live == nil || len(live.Tables) == 0 {
		return
	}
	group := max(0, slices.IndexFunc(a.header.Groups, func(g event.Group) bool { return g.Kind == event.FullAttention }))
	size, left := int32(a.header.Groups[group].BlockSize), r.hit
	var pieces []piece
	for _, b := range live.Tables[group] {
		p := piece{fate: fateHit, tokens: min(size, left)}
		if filled := a.journal.use.filled[b]; filled >= 0 {
			p.req = a.journal.entries.at(filled).req
		}
		if len(pieces) >= maxFillers && (pieces[len(pieces)-1].req != p.req || len(pieces) > maxFillers) {
			p.fate, p.req = fateHitSeveral, 0
		}
		if pieces, left = appendPiece(pieces, p), left-p.tokens; left == 0 {
			break
		}
	}
	r.pieces = slices.Concat(appendPiece(pieces, piece{fate: fateHit, tokens: left}), r.pieces[1:])
}

// classifyUnseen is classify for a request that was admitted before the recording began, or in a gap.
func (a *Analysis) classifyUnseen(id ref, live *state.Request) {
	r := a.request(id)
	r.pieces = appendPiece([]piece{}, piece{fate: fateUnseen, tokens: r.promptLen})
	a.identities.claim(live.IDs, id)
}

// piecesWithoutCauses classifies a prompt of which at most the length of the hit is known.
func piecesWithoutCauses(r *request) []piece {
	pieces := appendPiece([]piece{}, piece{fate: fateHit, tokens: r.hit})
	pieces = appendPiece(pieces, piece{fate: fateLoaded, tokens: r.loaded})
	return appendPiece(pieces, piece{fate: fateUntold, tokens: r.promptLen - max(r.hit, 0) - r.loaded})
}
