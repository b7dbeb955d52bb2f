package sched

import (
	"errors"
	"fmt"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/kvspec"
)

// The scheduling policies.
const (
	FCFS     = "fcfs"
	Priority = "priority"
)

// Config is all that a scheduler's decisions depend on, under vLLM's names.
type Config struct {
	Rules Rules

	BlockSize                 int
	NumBlocks                 int // with the null block
	MaxNumSeqs                int
	MaxNumBatchedTokens       int
	MaxModelLen               int
	EnablePrefixCaching       bool
	EnableChunkedPrefill      bool
	LongPrefillTokenThreshold int // 0 is off
	Policy                    string
	AsyncScheduling           bool

	// Older releases lack these. Zero is off.
	Watermark             float64
	AdaptiveThreshold     bool
	MaxNumActiveSeqs      int
	MaxNumScheduledTokens int

	// Layout is nil for one full-attention group of BlockSize, with blocks of unknown bytes.
	Layout *kvspec.Layout
	// RetentionInterval is prefix_cache_retention_interval, in tokens; -1 is vLLM's None, which keeps every block.
	RetentionInterval int
	Speculation       kvspec.Speculation
	OffloadChunks     int // blocks that the CPU tier holds; 0 is none

	// Reach changes no decision: it is what each step's Work is counted within.
	Reach Reach
}

// Validate refuses what a recording cannot hold, and settings under which a prompt could wait for ever.
func (c *Config) Validate() error {
	for _, limit := range []struct {
		name           string
		value, lo, top int
	}{
		{"block_size", c.BlockSize, 1, event.MaxTokens},
		{"num_blocks", c.NumBlocks, 2, event.MaxBlocks},
		{"max_num_seqs", c.MaxNumSeqs, 1, event.MaxLive},
		{"max_num_batched_tokens", c.MaxNumBatchedTokens, 1, 1 << 30},
		{"max_model_len", c.MaxModelLen, 2, event.MaxTokens},
		{"long_prefill_token_threshold", c.LongPrefillTokenThreshold, 0, event.MaxTokens},
		{"max_num_active_seqs", c.MaxNumActiveSeqs, 0, c.MaxNumSeqs},
		{"max_num_scheduled_tokens", c.MaxNumScheduledTokens, 0, c.MaxNumBatchedTokens},
	} {
		if limit.value < limit.lo || limit.value > limit.top {
			return fmt.Errorf("%s is %d: it must be from %d to %d", limit.name, limit.value, limit.lo, limit.top)
		}
	}
	switch {
	case c.Policy != FCFS && c.Policy != Priority:
		return fmt.Errorf("the scheduling policy is %.40q: it must be fcfs or priority", c.Policy)
	case !(c.Watermark >= 0 && c.Watermark < 1):
		return errors.New("watermark must be at least 0 and below 1")
	case !c.EnableChunkedPrefill && c.budget() < c.MaxModelLen:
		return fmt.Errorf("with chunked prefill off, a step's %d tokens must cover max_model_len of %d: "+
			"raise max_num_batched_tokens or lower max_model_len", c.budget(), c.MaxModelLen)
	}
	return c.validateCache()
}

func (c *Config) budget() int {
	if c.MaxNumScheduledTokens > 0 {
		return c.MaxNumScheduledTokens
	}
	return c.MaxNumBatchedTokens
}

func (c *Config) seats() int {
	if c.MaxNumActiveSeqs > 0 {
		return c.MaxNumActiveSeqs
	}
	return c.MaxNumSeqs
}
