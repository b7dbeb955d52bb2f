package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/state"
)

// NoValue marks a block of which PoolUse knows nothing: it was never used, or was filled out of the recording's sight.
const NoValue = math.MaxUint8

// PoolUse has a byte for each block, for colouring the pool at one time. JSON carries the bytes as base64.
type PoolUse struct {
	Time float64 `json:"time"`
	// Age is the time since the block was filled, on a scale that AgeSeconds undoes.
	Age []uint8 `json:"age"`
	// Reuse is how often it has been hit since. 254 means that or more.
	Reuse []uint8 `json:"reuse"`
}

// Ages are on a logarithmic scale, from 10 ms to about a week.
const (
	ageUnit           = 0.01
	levelsPerDoubling = 10
)

// AgeSeconds returns the age that a level of PoolUse.Age stands for.
func AgeSeconds(level uint8) float64 {
	return ageUnit * (math.Exp2(float64(level)/levelsPerDoubling) - 1)
}

// PoolUse returns the age and reuse of every block at time t.
func (a *Analysis) PoolUse(t float64) PoolUse {
	h := a.history
	use := h.Journal.UseAt(t)
	p := PoolUse{Time: t, Age: make([]uint8, len(use.Filled)), Reuse: slices.Clone(use.Hits)}
	levels := map[int32]uint8{-1: NoValue}
	for b, filled := range use.Filled {
		level, ok := levels[filled]
		if !ok {
			level = NoValue
			if h.Journal.Action(filled).Kind == history.ActFill {
				level = uint8(min(math.Round(levelsPerDoubling*math.Log2(1+(t-h.Journal.Entries.At(filled).Time)/ageUnit)), NoValue-1))
			}
			levels[filled] = level
		}
		p.Age[b] = level
		if level == NoValue && p.Reuse[b] == 0 {
			p.Reuse[b] = NoValue
		}
	}
	return p
}

// Prefix is cached blocks that one request filled and that have been hit equally often since: one stretch of a
// prompt or of its output.
type Prefix struct {
	Filler *Party `json:"request"` // nil for blocks filled out of the recording's sight
	Blocks int    `json:"blocks"`
	Idle   int    `json:"idle_blocks"` // those with no reference, which the next allocations may evict
	Share  Number `json:"share"`       // of all cached blocks
	Hits   int    `json:"hits"`        // 254 means that or more
	Link   Link   `json:"link"`        // the state's time, the filler and one of the blocks
	Text   string `json:"text"`
}

// Prefixes returns what holds the prefix cache in a state of this recording, or in the latest if s is nil. It returns
// at most limit: first those that have been hit, by the blocks that they have saved, and then the largest.
func (a *Analysis) Prefixes(s *state.State, limit int) []Prefix {
	h := a.history
	s = cmp.Or(s, h.State)
	type key struct {
		filler history.Ref
		hits   uint8
	}
	use := h.Journal.UseAt(s.Time)
	place := map[key]int{}
	all := []Prefix{}
	for b, identity := range s.Pool.IDs[:min(len(s.Pool.IDs), len(use.Filled))] {
		if identity == 0 {
			continue
		}
		k := key{hits: use.Hits[b]}
		if use.Filled[b] >= 0 {
			k.filler = h.Journal.Entries.At(use.Filled[b]).Req
		}
		i, ok := place[k]
		if !ok {
			i, place[k] = len(all), len(all)
			all = append(all, Prefix{Filler: partyOf(h, k.filler), Hits: int(k.hits), Link: linkAt(h, s.Time, k.filler)})
			all[i].Link.Block = new(int32(b))
		}
		all[i].Blocks++
		if s.Pool.Refs[b] == 0 {
			all[i].Idle++
		}
	}
	slices.SortStableFunc(all, func(x, y Prefix) int {
		return cmp.Or(cmp.Compare(y.Hits*y.Blocks, x.Hits*x.Blocks), cmp.Compare(y.Blocks, x.Blocks))
	})
	all = all[:min(len(all), max(limit, 0))]
	for i := range all {
		p, filler := &all[i], ""
		if p.Filler != nil {
			filler = p.Filler.Name
		}
		p.Share, p.Text = ratio(p.Blocks, s.Pool.Hashed), wording.Prefix(h, filler, p.Blocks, p.Idle, p.Hits)
	}
	return all
}
