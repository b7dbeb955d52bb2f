package history

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
)

// Past is what a recording was told of the time before it, beyond what went into its Identities, Holdings and Journal.
type Past struct {
	Told bool // the recording began with an event.Past
	Gaps bool
	// Dropped is the highest identity of which it may have forgotten what the groups kept, or 0.
	Dropped int64
	// For, unless it is empty, lists the only ranks whose prompts it has the identities for.
	For   []int
	Roles [numRoles]int // counts the requests that ended before the recording
	// Requests ended before the recording. The first has the Ref -1, the next -2.
	Requests []EarlierRequest
}

// EarlierRequest is the little that is known of a request that ended before the recording.
type EarlierRequest struct {
	Handle               int
	ID                   string
	Until                float64 // its end or, if later, that of another request that had some of the same identities
	PromptLen, Generated int32
}

// Covers reports whether the past has all that it knew of the prompts of a rank.
func (p *Past) Covers(rank int) bool { return len(p.For) == 0 || slices.Contains(p.For, rank) }

// Outline returns what is known of any request, in the recording or before it.
func (h *History) Outline(id Ref) EarlierRequest {
	if id < 0 {
		return h.Past.Requests[-id-1]
	}
	r := h.Request(id)
	return EarlierRequest{r.Handle, r.ID, h.EndOf(r), r.PromptLen, r.Generated}
}

// earlierAction is an eviction from before the recording. Its blocks are not known.
type earlierAction struct {
	time float64
	req  Ref
	kind ActionKind
}

// AddEarlier appends an eviction from before the recording, and returns its index. Such indexes are negative, and rise.
func (j *Journal) AddEarlier(t float64, id Ref, kind ActionKind) int32 {
	return math.MinInt32 + j.earlier.Add(earlierAction{t, id, kind})
}

func (j *Journal) earlierAction(index int32) Action {
	e := j.earlier.At(index - math.MinInt32)
	return Action{Time: e.time, Step: -1, Req: e.req, Kind: e.kind}
}

// Memory is what Identities knows of one identity.
type Memory struct {
	Claimant              Ref
	Wanted                float64 // the latest Until of any request that had it, or -Inf
	Entry                 int32   // if Evicted: the journal's entry for its latest eviction
	Cached, Evicted, Kept bool
}

// Memories yields every identity that has been seen, in rising order.
func (h *History) Memories() iter.Seq2[int64, Memory] {
	x := &h.Identities
	return func(yield func(int64, Memory) bool) {
		for _, first := range slices.Sorted(maps.Keys(x.pageOf)) {
			var memories [PageLen]Memory
			h.readLatest(x.find(first), &memories)
			for slot, m := range &memories {
				flags := x.Flags(first + int64(slot))
				m.Cached, m.Kept = flags&MaxCopies > 0, flags&FlagKept != 0
				if flags&FlagSeen != 0 && !yield(first+int64(slot), m) {
					return
				}
			}
		}
	}
}

// readLatest sets the latest claim and eviction of each slot of a page.
func (h *History) readLatest(p *page, memories *[PageLen]Memory) {
	x := &h.Identities
	for slot := range memories {
		memories[slot].Wanted = math.Inf(-1)
	}
	for i := p.claims; i != 0; i = x.claims.At(i - 1).older {
		c := x.claims.At(i - 1)
		until := h.Outline(c.req).Until
		for slot := c.lo; slot <= c.hi; slot++ {
			m := &memories[slot]
			m.Claimant, m.Wanted = cmp.Or(m.Claimant, c.req), max(m.Wanted, until)
		}
	}
	for i := p.evictions; i != 0; i = x.Evictions.At(i - 1).older {
		e := x.Evictions.At(i - 1)
		for slot := e.lo; slot <= e.hi; slot++ {
			if m := &memories[slot]; !m.Evicted {
				m.Evicted, m.Entry = true, e.Entry
			}
		}
	}
}

// Recall takes in what was known of n identities before the recording. The pool says which are cached.
func (x *Identities) Recall(first int64, n int32, m Memory) {
	for offset := range n {
		identity := first + int64(offset)
		x.claimOne(identity, m.Claimant)
		if m.Kept {
			x.Keep(identity)
		}
		if m.Evicted {
			x.noteEviction(identity, m.Entry, offset)
		}
	}
}
