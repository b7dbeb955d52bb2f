package sched

import (
	"errors"
	"fmt"

	"github.com/kvreel/kvreel/recorder/event"
)

// Rules are the ways in which vLLM's releases differ. The zero value of each switch is what 0.10.2 does.
type Rules struct {
	Name    string // as --rules takes it
	Version string // the release that the tests compare it with

	// ReserveFullISL admits a request only if its whole sequence would fit, and not just its first chunk.
	ReserveFullISL bool
	// UnhashedToHead frees blocks that hold nothing reusable to the head of the free queue, so that they go first.
	UnhashedToHead bool
	// CountAtAdmission makes the prefix-cache counters count first admissions, and not every lookup.
	CountAtAdmission bool
	// StopAtUnchunkable ends admission at a prompt that is over the budget and may not be chunked. Without it, the
	// prompt is passed over.
	StopAtUnchunkable bool
	// ThresholdOnlyIfContended lifts long_prefill_token_threshold for a lone request, and with chunked prefill off.
	ThresholdOnlyIfContended bool
	// GoOnAfterSelfPreemption serves the requests behind one that preempted itself.
	GoOnAfterSelfPreemption bool
	// NoSpareStep keeps async scheduling from running a request whose last token is already in flight.
	NoSpareStep bool
}

// The rule sets.
var (
	Rules010 = Rules{Name: "0.10", Version: "0.10.2"}
	Rules035 = Rules{
		Name: "0.35", Version: "0.35.0",
		ReserveFullISL: true, UnhashedToHead: true, CountAtAdmission: true, StopAtUnchunkable: true,
		ThresholdOnlyIfContended: true, GoOnAfterSelfPreemption: true, NoSpareStep: true,
	}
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

	// 0.10.2 lacks these. Zero is off.
	Watermark             float64
	AdaptiveThreshold     bool
	MaxNumActiveSeqs      int
	MaxNumScheduledTokens int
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
	return nil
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

// PoolTokens returns how many tokens the pool has slots for.
func (c *Config) PoolTokens() int { return (c.NumBlocks - 1) * c.BlockSize }
