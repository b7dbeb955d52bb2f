package fold

import (
	"iter"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
)

// This file follows what each cache group holds, in order to name the group that cut a hit short.

// groupOf returns the group for which a block was last filled, or history.AnyGroup.
func (f *Folder) groupOf(block int32) int {
	if filled := f.Journal.Use.Filled[block]; filled >= 0 {
		if act := f.Journal.Action(filled); act.Kind == history.ActFill && act.Req != 0 {
			return int(act.Group)
		}
	}
	if f.filledEarlierFor != nil && f.Journal.Use.Filled[block] <= 0 { // the first entry is the first keyframe's
		if group := f.filledEarlierFor[block]; group != history.AnyGroup {
			return int(group)
		}
	}
	if len(f.Header.Groups) == 1 {
		return 0
	}
	return history.AnyGroup
}

// holdIn counts a block that has been given an identity.
func (f *Folder) holdIn(block int32, group int, identity int64) {
	f.hashedFor[block] = int8(group)
	if held := f.Holdings.At(group, identity); *held&history.HeldCopies != history.HeldCopies {
		*held++
	}
}

// unhold counts a block that has lost its identity.
func (f *Folder) unhold(block int32, identity int64, evicted bool) {
	if f.hashedFor == nil || identity <= 0 {
		return
	}
	held := f.Holdings.At(int(f.hashedFor[block]), identity)
	if copies := *held & history.HeldCopies; copies != 0 && copies != history.HeldCopies {
		*held--
	}
	if evicted {
		*held |= history.HeldEvicted
	}
}

// needed yields the identities that a group must hold for a hit to go on from token done to token end.
func (f *Folder) needed(g event.Group, ids []int64, done, end int) iter.Seq[int64] {
	size := f.Header.Settings.BlockSize
	return func(yield func(int64) bool) {
		for block := history.NeededFrom(g, done, end) / g.BlockSize; block*g.BlockSize < end; block++ {
			last := min((block+1)*g.BlockSize, end)/size - 1 // a block goes by the identity of its last tokens
			if last >= 0 && last < len(ids) && !yield(ids[last]) {
				return
			}
		}
	}
}

// shortfallOf finds the groups that kept a prompt's hit from reaching as far as it could have. It names no group for an
// identity that a block of an unknown group has had.
func (f *Folder) shortfallOf(r *history.Request, prompt event.IDs, reach *hybridReach) *history.Shortfall {
	ids := make([]int64, 0, int(reach.computed)/f.Header.Settings.BlockSize)
	for i, identity := range prompt.All() {
		if i == cap(ids) {
			break
		}
		ids = append(ids, identity)
	}
	s, done := new(history.Shortfall), r.Hit+r.Loaded
	for n, g := range f.Header.Groups {
		for identity := range f.needed(g, ids, int(done), int(reach.kept)) {
			held := f.Holdings.Get(n, identity)
			switch {
			case reach.kept == done || held&history.HeldCopies != 0 || f.Holdings.Get(history.AnyGroup, identity) != 0:
			case held&history.HeldEvicted != 0:
				s.Evicted, s.Tier = s.Evicted|1<<n, max(s.Tier, f.tierFate(held))
			case history.KeepsBoundaries(g) && f.Blind == history.Sighted: // see keepJunction
				s.Unsaved |= 1 << n
			}
		}
		for identity := range f.needed(g, ids, int(done), int(reach.computed)) {
			if reach.computed > reach.kept && history.KeepsBoundaries(g) && f.Holdings.Get(n, identity)|f.Holdings.Get(history.AnyGroup, identity) == 0 {
				s.NotKept |= 1 << n
			}
		}
	}
	return s
}

// tierFate says what the CPU tier has done with contents that the pool has evicted.
func (f *Folder) tierFate(held history.Holding) history.TierFate {
	switch {
	case !history.Offloads(f.Header):
		return history.NoTier
	case !f.SeesTier() || f.Blind == history.AfterGap || f.hadGaps():
		return history.TierUnknown
	case held&history.TierStored != 0:
		return history.TierHadIt
	case held&history.TierEvicted != 0:
		return history.TierLostIt
	case f.MidRun:
		return history.TierUnknown
	}
	return history.TierNeverStored
}
