// Package kvspec describes an engine's KV cache, as vLLM's kv_cache_interface.py does. A model's config.json, a
// recording's header and a scenario all come to this, and the simulator's cache manager follows it.
package kvspec

import "slices"

// The kinds of cache group, as a recording's header names them.
const (
	FullAttention = "full_attention" // latent attention too, which differs only in its bytes
	SlidingWindow = "sliding_window"
	ChunkedLocal  = "chunked_local_attention"
	Mamba         = "mamba" // linear attention too
)

// Group is layers that share one block table.
type Group struct {
	Kind      string
	BlockSize int // tokens
	// Window is the tokens that a sliding window covers, or that a chunk of local attention does.
	Window int
	// Checkpoints says that a Mamba group's layers can save a state in the middle of a step's tokens.
	Checkpoints bool
	// CheckpointAlignment is the tokens, from the step's start, of which a checkpoint lies a multiple. 0 means 1.
	CheckpointAlignment int
}

// Layout is the groups that share one pool, in vLLM's order.
type Layout struct {
	Groups []Group
	// BlockBytes is what one block of the pool takes on one GPU, whichever group holds it. It is 0 if unknown.
	BlockBytes int64
	// Replicated says that every GPU holds the same KV, as with latent attention, so that the CPU tier keeps one copy.
	Replicated bool
}

// GroupsOr returns the groups. A layout that is nil or has none stands for one of full attention, with that block size.
func (l *Layout) GroupsOr(blockSize int) []Group {
	if l == nil || len(l.Groups) == 0 {
		return []Group{{Kind: FullAttention, BlockSize: blockSize}}
	}
	return l.Groups
}

// Hybrid reports whether the cache is anything but one group of full attention. l may be nil.
func (l *Layout) Hybrid() bool {
	return l != nil && len(l.Groups) > 0 && (len(l.Groups) > 1 || l.Groups[0].Kind != FullAttention)
}

// Has reports whether some group is of that kind.
func Has(groups []Group, kind string) bool {
	return slices.ContainsFunc(groups, func(g Group) bool { return g.Kind == kind })
}
