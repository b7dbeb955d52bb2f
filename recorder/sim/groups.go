package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/kvspec"
	"github.com/kvreel/kvreel/recorder/workload"
)

// carryGroups takes the cache groups of a recording or a scenario. A model that the caller names replaces a recording's.
func (c *Config) carryGroups(v, carried values) error {
	groups, err := groupsOf(carried, c.BlockSize)
	if v.asked("model") && !c.Stepped {
		c.Layout = &kvspec.Layout{Groups: groups}
		return nil
	}
	if len(groups) == 0 || err != nil {
		return err
	}
	hasMamba := kvspec.Has(groups, kvspec.Mamba)
	sameType := cmp.Or(carried.text("kv_cache_dtype"), "auto") == cmp.Or(c.kvDtype, "auto")
	if hasMamba && !sameType && !c.Stepped { // a block has as many tokens as take the bytes of a state
		if !c.modelNamed || c.modelAssumed {
			return fmt.Errorf("without --model, another kv_cache_dtype beside Mamba layers (their state decides the blocks) %w", ErrUnsupported)
		}
		v["model"], c.Layout = value{text: c.Profile.Model.Name}, &kvspec.Layout{Groups: groups}
		return nil
	}
	was := cmp.Or(carried.number("block_size"), c.BlockSize)
	cachedBefore := carried.text("enable_prefix_caching") != "false"
	if hasMamba && (was != c.BlockSize || c.EnablePrefixCaching && !cachedBefore) {
		return fmt.Errorf("without --model, another block size or prefix caching for Mamba layers (their state decides the blocks) %w", ErrUnsupported)
	}
	for i := range groups {
		g := &groups[i]
		if g.Kind == kvspec.Mamba && cachedBefore && !c.EnablePrefixCaching {
			g.BlockSize, g.Checkpoints = c.MaxModelLen, false
		} else if was != c.BlockSize {
			g.BlockSize = max(g.BlockSize/max(was, 1), 1) * c.BlockSize
		}
	}
	c.Layout = &kvspec.Layout{Groups: groups}
	if sameType && was > 0 && max(carried.number("tensor_parallel_size"), 1) == c.Profile.TensorParallelSize {
		c.Layout.BlockBytes = int64(carried.number("kv_block_bytes")) * int64(c.BlockSize) / int64(was)
	}
	return nil
}

// groupsOf reads a header's list of groups, or else the keys with which a scenario adds groups to full attention.
func groupsOf(v values, blockSize int) (groups []kvspec.Group, err error) {
	if v.text("groups") == "" {
		return scenarioGroups(v, cmp.Or(v.number("block_size"), blockSize)), nil
	}
	var listed []event.Group
	if err := json.Unmarshal([]byte(v.text("groups")), &listed); err != nil {
		return nil, fmt.Errorf("groups: %w", err)
	}
	for _, g := range listed {
		own := kvspec.Group{Kind: g.Kind, BlockSize: g.BlockSize}
		switch g.Kind {
		case kvspec.FullAttention:
		case kvspec.SlidingWindow:
			own.Window = g.SlidingWindow
		case kvspec.Mamba:
			own.Checkpoints, own.CheckpointAlignment = g.CheckpointAlignment > 0, g.CheckpointAlignment
		case kvspec.ChunkedLocal:
			if own.Window = g.AttentionChunkSize; own.Window == 0 {
				return nil, fmt.Errorf("chunked local attention whose chunk size was not recorded %w", ErrUnsupported)
			}
		default:
			return nil, fmt.Errorf("a cache group of the kind %.60q %w", g.Kind, ErrUnsupported)
		}
		groups = append(groups, own)
	}
	return groups, nil
}

// scenarioGroups follows the lab's driver, where mamba_block_size is that of every group and block_size an identity's.
func scenarioGroups(v values, blockSize int) []kvspec.Group {
	window, mamba := v.number("sliding_window"), v.number("mamba_block_size")
	if window == 0 && mamba == 0 {
		return nil
	}
	size := cmp.Or(mamba, blockSize)
	groups := []kvspec.Group{{Kind: kvspec.FullAttention, BlockSize: size}}
	if window != 0 {
		groups = append(groups, kvspec.Group{Kind: kvspec.SlidingWindow, BlockSize: size, Window: window})
	}
	if mamba != 0 {
		groups = append(groups, kvspec.Group{Kind: kvspec.Mamba, BlockSize: size, Checkpoints: v.text("mamba_checkpoints") == "true"})
	}
	return groups
}

func (c *Config) groups() []kvspec.Group { return c.Layout.GroupsOr(c.BlockSize) }

// TokensPerBlock returns the least block size of the cache groups. BlockSize, which an identity covers, may be less than any.
func (c *Config) TokensPerBlock() int {
	return slices.MinFunc(c.groups(), func(a, b kvspec.Group) int { return cmp.Compare(a.BlockSize, b.BlockSize) }).BlockSize
}

// noteCoarseSharing warns where a recording's large blocks, such as a Mamba model's, hide hits that smaller ones would have.
func (c *Config) noteCoarseSharing(w *workload.Workload) {
	const negligible = 64 // tokens of a request
	if w != nil && w.Header != nil && c.EnablePrefixCaching && w.HashBlockSize-c.BlockSize > negligible {
		c.notef("the recording shows what prompts share only in its own blocks of %d tokens, so with blocks of %d each hit may be up to %d tokens too short",
			w.HashBlockSize, c.BlockSize, w.HashBlockSize-1)
	}
}

func (c *Config) setRetention(v values) (err error) {
	switch text := v.text("prefix_cache_retention_interval"); strings.ToLower(text) {
	case "":
	case "none", "null":
		c.RetentionInterval = kvspec.Dense
	default:
		if c.RetentionInterval, err = strconv.Atoi(text); err != nil || c.RetentionInterval < 0 {
			return fmt.Errorf("prefix_cache_retention_interval is %.40q: it must be a number of tokens, or None to keep every block", text)
		}
	}
	return nil
}

// describeGroups names the groups, as in "1 full_attention, 5 sliding_window of 1024".
func (c *Config) describeGroups() string {
	var kinds []string
	counts := map[string]int{}
	for _, g := range c.groups() {
		kind := g.Kind
		if g.Window > 0 {
			kind += " of " + strconv.Itoa(g.Window)
		}
		if counts[kind]++; counts[kind] == 1 {
			kinds = append(kinds, kind)
		}
	}
	for i, kind := range kinds {
		kinds[i] = fmt.Sprint(counts[kind], " ", kind)
	}
	return strings.Join(kinds, ", ")
}

func (c *Config) headerGroups() (groups []event.Group) {
	for _, g := range c.groups() {
		own := event.Group{Kind: g.Kind, BlockSize: g.BlockSize}
		switch {
		case g.Kind == kvspec.SlidingWindow:
			own.SlidingWindow = g.Window
		case g.Kind == kvspec.ChunkedLocal:
			own.AttentionChunkSize = g.Window
		case g.Checkpoints:
			own.CheckpointAlignment = max(g.CheckpointAlignment, 1)
		}
		groups = append(groups, own)
	}
	return groups
}
