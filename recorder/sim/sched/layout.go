package sched

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/kvspec"
	"github.com/kvreel/kvreel/recorder/sim/internal/kvcache"
)

func (c *Config) groups() []kvspec.Group { return c.Layout.GroupsOr(c.BlockSize) }

// plain reports whether the engine has one group of full attention, and neither drafts nor a CPU tier.
func (c *Config) plain() bool {
	return !c.Layout.Hybrid() && c.Speculation.Drafts+c.OffloadChunks == 0
}

func (c *Config) cacheConfig() kvcache.Config {
	inFlight := c.MaxNumBatchedTokens
	if c.AsyncScheduling {
		inFlight *= 2
	}
	return kvcache.Config{
		Groups: c.groups(), IdentitySize: c.BlockSize, NumBlocks: c.NumBlocks, MaxModelLen: c.MaxModelLen, MaxInFlight: inFlight,
		Caching: c.EnablePrefixCaching, Retention: c.RetentionInterval, Speculation: c.Speculation,
		UnhashedToHead: c.Rules.UnhashedToHead && (c.EnablePrefixCaching || !c.Rules.TailWithoutCaching),
	}
}

// PoolTokens returns how many tokens the pool has slots for. With several cache groups, it counts the blocks of full
// attention alone, as if the others took none.
func (c *Config) PoolTokens() int {
	if c.Layout == nil {
		return (c.NumBlocks - 1) * c.BlockSize
	}
	unit, blocks := 0, 0 // full attention takes that many blocks for each unit of tokens
	for _, g := range c.groups() {
		if g.Kind == kvspec.FullAttention {
			unit = max(unit, g.BlockSize)
		}
	}
	if unit == 0 {
		return event.MaxTokens
	}
	for _, g := range c.groups() {
		if g.Kind == kvspec.FullAttention {
			blocks += unit / g.BlockSize
		}
	}
	return (c.NumBlocks - 1) * unit / blocks
}

func (c *Config) validateCache() error {
	groups := c.groups()
	if len(groups) > event.MaxGroups {
		return fmt.Errorf("there are %d cache groups: the limit is %d", len(groups), event.MaxGroups)
	}
	for i, g := range groups {
		windowed := g.Kind == kvspec.SlidingWindow || g.Kind == kvspec.ChunkedLocal
		switch {
		case g.BlockSize < 1 || g.BlockSize > event.MaxTokens:
			return fmt.Errorf("cache group %d has blocks of %d tokens: they must have from 1 to %d", i, g.BlockSize, event.MaxTokens)
		case g.BlockSize%c.BlockSize != 0 && (c.EnablePrefixCaching || c.OffloadChunks > 0):
			return fmt.Errorf("cache group %d has blocks of %d tokens: that must be a multiple of block_size, which is %d", i, g.BlockSize, c.BlockSize)
		case windowed && (g.Window < 2 || g.Window > event.MaxTokens):
			return fmt.Errorf("cache group %d has a window of %d tokens: it must have from 2 to %d", i, g.Window, event.MaxTokens)
		}
	}
	if err := c.validateRetention(); err != nil {
		return err
	}
	switch drafter := c.Speculation; {
	case drafter.Drafts < 0 || drafter.Drafts > kvspec.MaxDrafts:
		return fmt.Errorf("num_speculative_tokens is %d: it must be from 0 to %d", drafter.Drafts, kvspec.MaxDrafts)
	case min(drafter.Lookahead, drafter.PrefillLookahead, drafter.HashLookahead, drafter.InputSlots, c.OffloadChunks) < 0:
		return errors.New("a drafter's lookahead, and the size of the CPU tier, cannot be negative")
	case c.MaxNumBatchedTokens <= max(drafter.Lookahead, drafter.InputSlots):
		return fmt.Errorf("max_num_batched_tokens is %d, which leaves the drafter no token: raise it, or lower num_speculative_tokens", c.MaxNumBatchedTokens)
	}
	return nil
}

func (c *Config) validateRetention() error {
	interval := c.RetentionInterval
	if interval == 0 || interval == kvspec.Dense {
		return nil
	}
	if !slices.ContainsFunc(c.groups(), func(g kvspec.Group) bool { return g.Kind == kvspec.SlidingWindow || g.Kind == kvspec.Mamba }) {
		return errors.New("prefix_cache_retention_interval applies only to a model with sliding windows or Mamba layers: leave it out")
	}
	for _, g := range c.groups() {
		if interval < 0 || interval%g.BlockSize != 0 && c.EnablePrefixCaching {
			return fmt.Errorf("prefix_cache_retention_interval is %d: it must be None, 0 or a multiple of a block's %d tokens", interval, g.BlockSize)
		}
	}
	return nil
}
