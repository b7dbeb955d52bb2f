package join

import (
	"math/bits"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
)

// Census counts the engines that hold each identity. It moves forward in time, and replays the logs as it does. Of a hybrid
// model it counts the first group of full attention, which holds whole prefixes. It leaves out decode engines, which must
// have a copy of every prompt.
type Census struct {
	run    *Run
	held   []idSet // by file
	hidden []bool
	next   []int32
	copies map[int64]*[64]int16 // by word of an idSet
}

// NewCensus returns a census from before the run's first event.
func (r *Run) NewCensus() *Census {
	c := &Census{run: r, hidden: make([]bool, len(r.files)), next: make([]int32, len(r.files))}
	for range r.files {
		c.held = append(c.held, idSet{})
	}
	return c
}

// Take counts the copies after all that happened up to a time, which must not lie before that of the last call.
func (c *Census) Take(t float64) {
	c.copies = map[int64]*[64]int16{}
	for i, f := range c.run.files {
		if f.Cache == nil || f.decodes() {
			continue
		}
		c.advance(f, t)
		if c.hidden[i] {
			continue
		}
		for word, set := range c.held[i] {
			counts := c.copies[word]
			if counts == nil {
				counts = new([64]int16)
				c.copies[word] = counts
			}
			for ; set != 0; set &= set - 1 {
				counts[bits.TrailingZeros64(set)]++
			}
		}
	}
}

func (c *Census) advance(f *file, t float64) {
	group := max(0, slices.IndexFunc(f.Header.Groups, func(g event.Group) bool { return g.Kind == event.FullAttention }))
	var unwanted []change
	for next := &c.next[f.index]; *next < f.Cache.Entries.Len && f.Cache.Entries.At(*next).Time <= t; *next++ {
		switch e := f.Cache.Entries.At(*next); e.Kind {
		case history.CacheGained, history.CacheLost:
			if int(e.Group) == group {
				unwanted = c.held[f.index].put(e.First, e.Len, e.Kind == history.CacheGained, unwanted[:0])
			}
		case history.SightLost, history.SightGained:
			c.hidden[f.index] = e.Kind == history.SightLost
		}
	}
}

// Blocks returns how many cached blocks there are, and how many of them are further copies of an identity that at least
// so many engines hold.
func (c *Census) Blocks(atLeast int) (cached, further int) {
	for _, counts := range c.copies {
		for _, n := range counts {
			cached += int(n)
			if int(n) >= atLeast {
				further += int(n) - 1
			}
		}
	}
	return cached, further
}

// Prefix returns how many of a prompt's first blocks at least so many engines hold, and how many hold the last of those.
func (c *Census) Prefix(ids event.IDs, atLeast int) (blocks, engines int) {
	for i, identity := range ids.All() {
		counts := c.copies[identity/64]
		if identity <= 0 || counts == nil || int(counts[identity%64]) < atLeast {
			break
		}
		blocks, engines = i+1, int(counts[identity%64])
	}
	return blocks, engines
}
