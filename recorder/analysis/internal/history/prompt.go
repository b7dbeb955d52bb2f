package history

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/kvspec"
	"github.com/kvreel/kvreel/recorder/internal/release"
	"github.com/kvreel/kvreel/recorder/internal/sketch"
)

// Fate is what became of some prompt tokens at the request's first admission. Each belongs to one public Class.
type Fate uint8

// The fates, in the order of their classes.
const (
	FateHit        Fate = iota
	FateHitSeveral      // filled by more requests than are worth listing
	FateLoaded
	FateElsewhere // another engine of the run would have hit them
	FateEvicted
	FateNew
	FateKeptApart // an earlier prompt had them, under another cache salt or adapter
	FatePartial   // less than a block
	FateLastBlock // the engine must compute at least the last token
	FateCachingOff
	FateNeverCached // caching is off, and the recording does not say whether they were seen before
	FateLookahead   // the block's hash also covers tokens that come after the prompt
	FateUnaligned   // a hybrid model's hit cannot end in the middle of any group's block
	FateNotKept     // computed before, but a window or Mamba group kept nothing from which to go on after them
	FateNoLookup
	FatePending // an earlier request had them, and had not computed them
	FateUnused  // cached, and passed over by a rule of the engine's
	FateBlind   // new to the recording, which has not seen everything
	FateUnseen  // admitted while the recorder was not looking
	FateUntold  // the recording does not say
)

// Piece is consecutive prompt tokens with one fate.
type Piece struct {
	Tokens        int32
	Req           Ref   // who filled them, or had them last
	Entry, Offset int32 // FateEvicted: where the journal has the eviction of the first block; see Journal.Action
	Lacking       int32 // FateEvicted: about how many more blocks would have kept them all
	Fate          Fate
	Blind         Blindness
	Together      bool // FateEvicted: one allocation evicted them all
	// ByRun says that the fate rests on what another engine of the run did. The piece then has only Tokens beside it.
	ByRun bool
}

// Blindness says why an identity that the recording has not shown may still have been in the cache once.
type Blindness uint8

// The reasons, from the least grave.
const (
	Sighted Blindness = iota
	Forgotten
	AfterGap
	BegunLater
)

// Like is how a request's prompt is like an earlier one's after the two have parted. Other is that request's Ref.
type Like struct {
	sketch.Likeness
	Tokens int32 // alike, and computed all the same
}

// KeepsBoundaries reports whether a group can serve a hit only at the places for which it has kept a window or a state.
func KeepsBoundaries(g event.Group) bool { return g.Kind == event.SlidingWindow || g.Kind == "mamba" }

// IsHybrid reports whether a cache has several groups, or one of windows or Mamba states.
func IsHybrid(groups []event.Group) bool {
	return len(groups) > 1 || slices.ContainsFunc(groups, KeepsBoundaries)
}

// HitAlignment returns the tokens of which a hit is a multiple.
func (h *History) HitAlignment() int32 {
	step := h.Header.Settings.BlockSize
	if h.Header.Settings.Other["prefix_match_unit"] != nil || h.hitsWithinBlocks() {
		return int32(step)
	}
	for _, g := range h.Header.Groups {
		a, b := step, g.BlockSize
		for b > 0 {
			a, b = b, a%b
		}
		if multiple := step / a * g.BlockSize; multiple <= event.MaxTokens {
			step = multiple
		}
	}
	return int32(step)
}

// hitsWithinBlocks reports whether the groups allow a hit to end within a block, and the release has such hits.
func (h *History) hitsWithinBlocks() bool {
	groups := make([]kvspec.Group, len(h.Header.Groups))
	for i, g := range h.Header.Groups {
		groups[i] = kvspec.Group{Kind: g.Kind, BlockSize: g.BlockSize}
	}
	if _, partial := kvspec.HitAlignment(groups, h.Header.Settings.BlockSize); !partial {
		return false
	}
	version, _ := release.Nearest(h.Header.EngineVersion)
	return version.Has("prefix_match_unit")
}

// NeededFrom returns the first token that a group must hold for a hit that ends at token end, and goes on from done.
func NeededFrom(g event.Group, done, end int) int {
	switch {
	case g.Kind == "mamba":
		return max(end-1, 0)
	case g.SlidingWindow > 0:
		return max(end-max(g.SlidingWindow-1, 1), 0)
	case g.AttentionChunkSize > 0:
		return end - end%g.AttentionChunkSize
	}
	return done
}

// LacksIdentities reports whether the recording's block size is no size of a block. With caching off, the first tap
// took a hybrid model's from a multiple of all groups' sizes, which is longer than most prompts.
func (h *History) LacksIdentities() bool {
	set := &h.Header.Settings
	return !set.EnablePrefixCaching && slices.ContainsFunc(h.Header.Groups, func(g event.Group) bool { return g.BlockSize < set.BlockSize })
}
