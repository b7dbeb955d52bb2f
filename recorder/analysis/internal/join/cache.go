package join

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
)

// cache is the identities that each cache group holds. Entry 0 is for history.AnyGroup, so group g has entry g+1.
type cache []idSet

func newCache(groups int) cache {
	c := make(cache, groups+1)
	for i := range c {
		c[i] = idSet{}
	}
	return c
}

// lookup asks caches for one prompt, by the rules of the engine that admitted it.
type lookup struct {
	groups    []event.Group
	hybrid    bool
	size      int // the tokens that an identity covers
	alignment int
	limit     int // the longest hit that there can be: the last token must be computed
	dropped   int // tokens that the engine takes off the end of every hit
	ids       event.IDs
	flat      []int64 // ids again, for a hybrid model
}

func (l *lookup) reset(f *file, id history.Ref) {
	*l = lookup{
		groups: f.Header.Groups, hybrid: f.hybrid, size: f.Header.Settings.BlockSize, alignment: f.alignment,
		ids: f.Cache.Prompt(id), flat: l.flat[:0],
	}
	l.limit = max(0, min(int(f.Request(id).PromptLen)-1, l.ids.Len()*l.size)) / l.alignment * l.alignment
	if dropsLastBlock(&f.Header.Settings) {
		l.dropped = l.alignment
	}
	if l.hybrid {
		for _, identity := range l.ids.All() {
			l.flat = append(l.flat, identity)
		}
	}
}

// dropsLastBlock reports whether an engine's drafter makes it compute the last block of a hit again. Later releases hash
// one token ahead in place of that.
func dropsLastBlock(set *event.Settings) bool {
	method, _ := set.Other["speculative_method"].(string)
	drops := strings.HasSuffix(method, "mtp") || slices.Contains([]string{"eagle", "eagle3", "dflash", "dspark"}, method)
	return drops && set.Other["num_hash_lookahead_tokens"] == nil
}

// longest returns the most that any cache could hit.
func (l *lookup) longest() int { return max(l.limit-l.dropped, 0) }

// hit returns the tokens that a cache would hit. A hybrid model's blocks that were filled out of sight may be any group's,
// and then the hit is only known to be from least to most. So it is if such a model drops a block, which each group does its own way.
func (l *lookup) hit(c cache) (least, most int) {
	if !l.hybrid {
		least = max(0, min(c[1].prefix(l.ids)*l.size/l.alignment*l.alignment, l.limit)-l.dropped)
		return least, least
	}
	if l.dropped > 0 {
		return 0, l.hybridHit(c, c[0])
	}
	least = l.hybridHit(c, nil)
	if len(c[0]) == 0 {
		return least, least
	}
	return least, l.hybridHit(c, c[0])
}

// hybridHit returns the longest hit for which every group has what it needs, in its own set or in extra.
func (l *lookup) hybridHit(c cache, extra idSet) int {
	for end, checked := l.limit, 0; end > 0; checked = end - 1 { // full attention has every shorter prefix too
		shorter := end
		for n, g := range l.groups {
			shorter = min(shorter, l.shorten(g, c[n+1], extra, min(checked, shorter-1), shorter)) / l.alignment * l.alignment
		}
		if shorter == end {
			return end
		}
		end = shorter
	}
	return 0
}

// shorten returns end if a group has what a hit of that length needs, and else a length that no hit can exceed. Full
// attention is asked only from the token checked on.
func (l *lookup) shorten(g event.Group, held, extra idSet, checked, end int) int {
	for block := history.NeededFrom(g, max(checked, 0), end) / g.BlockSize; block*g.BlockSize < end; block++ {
		last := min((block+1)*g.BlockSize, end) // a block goes by the identity of its last tokens
		if identity := l.flat[max(last/l.size-1, 0)]; !held.has(identity) && !extra.has(identity) {
			return last - 1
		}
	}
	return end
}
