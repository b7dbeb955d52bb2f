package event

import (
	"errors"
	"fmt"
	"time"
)

// Source says how a recording came to be. Every view and report shows it.
type Source string

// The sources.
const (
	Recorded  Source = "recorded"  // a tap inside the engine saw it happen
	Observed  Source = "observed"  // client timings and metrics only; the pool was not seen
	Simulated Source = "simulated" // made by the simulator, under Rules and Timing
	Imported  Source = "imported"  // read from a snapshot-form file
)

// Header is the first event of a recording. One recording is one engine: one data-parallel rank.
type Header struct {
	Version int `json:"version"`
	// Requires names additions to the format that change state. A reader that lacks one must refuse the file.
	Requires      []string `json:"requires,omitempty"`
	Source        Source   `json:"source"`
	Engine        string   `json:"engine,omitempty"` // "vllm", also when its rules are simulated
	EngineVersion string   `json:"engine_version,omitempty"`
	Model         string   `json:"model,omitempty"`
	Title         string   `json:"title,omitempty"`
	// Note is a caveat to show wherever the recording is, such as that the model was a stand-in.
	Note  string `json:"note,omitempty"`
	RunID string `json:"run_id,omitempty"` // the same for all ranks of a run
	Rank  int    `json:"rank"`
	Ranks int    `json:"ranks,omitempty"`
	// Replica is set if the run's files share their identities. Without it, each file numbers its own.
	Replica *Replica `json:"replica,omitempty"`
	// Saved is set if a trigger saved the file.
	Saved *Saved `json:"saved,omitempty"`
	// Epoch is the wall-clock time of timestamp 0. It is zero when there is none, as in a simulation.
	Epoch    time.Time `json:"epoch,omitzero"`
	Settings Settings  `json:"settings"`
	// Groups lists the KV cache groups, which share the pool. A request has one block table in each.
	Groups []Group `json:"groups,omitempty"`
	// NullBlock is a placeholder in block tables that is never handed out or counted. It is nil if there is none.
	NullBlock *int32   `json:"null_block,omitempty"`
	Counters  Counters `json:"counters,omitzero"`
	Rules     string   `json:"rules,omitempty"`  // simulated: the scheduler's rule set
	Timing    string   `json:"timing,omitempty"` // simulated: the step-time model, in words
	// Clients is set if kvreel sent the requests, and the engine's speed decided when. Each request then has a Cause.
	Clients    *Clients `json:"clients,omitempty"`
	VocabSize  int      `json:"vocab_size,omitempty"`
	SpecialIDs []int    `json:"special_ids,omitempty"`
	// Tap is the revision of kvreel's tap in the engine that was recorded. The first left it out; see GuessesCauses.
	Tap int `json:"tap,omitempty"`
}

// GuessesCauses reports whether the first revision of the tap for vLLM made the recording. In such a recording:
//   - a request that ended on a stop string has FinishAbort, like one whose client went away;
//   - StopTokenBudget on a step with budget to spare, StopNoBlocks with a Need that no request could have, and
//     StopPassedOver may stand for causes that this tap did not know;
//   - no pause is marked, and a preemption by a cache reset has no Reason.
func (h *Header) GuessesCauses() bool { return h.Source == Recorded && h.Engine == "vllm" && h.Tap < 2 }

// Settings are the engine's, under vLLM's names. Zero means unknown or off.
type Settings struct {
	// BlockSize is the number of tokens that one identity covers. A group's blocks may be a multiple of it.
	BlockSize                 int     `json:"block_size"`
	NumBlocks                 int     `json:"num_blocks"` // with the null block; 0 when the pool was not seen
	MaxNumSeqs                int     `json:"max_num_seqs,omitempty"`
	MaxNumBatchedTokens       int     `json:"max_num_batched_tokens,omitempty"`
	MaxModelLen               int     `json:"max_model_len,omitempty"`
	EnablePrefixCaching       bool    `json:"enable_prefix_caching"`
	EnableChunkedPrefill      bool    `json:"enable_chunked_prefill"`
	LongPrefillTokenThreshold int     `json:"long_prefill_token_threshold,omitempty"`
	Policy                    string  `json:"policy,omitempty"` // "fcfs" or "priority"
	AsyncScheduling           bool    `json:"async_scheduling"`
	Watermark                 float64 `json:"watermark,omitempty"`
	TensorParallelSize        int     `json:"tensor_parallel_size,omitempty"`
	PipelineParallelSize      int     `json:"pipeline_parallel_size,omitempty"`
	NumSpeculativeTokens      int     `json:"num_speculative_tokens,omitempty"`
	KVConnector               string  `json:"kv_connector,omitempty"`
	// Other holds further settings that bear on scheduling, under the engine's own names.
	Other map[string]any `json:"other,omitempty"`
}

// Group is one KV cache group.
type Group struct {
	Kind          string `json:"kind"` // FullAttention, SlidingWindow or the engine's own word
	BlockSize     int    `json:"block_size"`
	SlidingWindow int    `json:"sliding_window,omitempty"` // tokens
	// AttentionChunkSize is the tokens in a chunk of local attention.
	AttentionChunkSize int `json:"attention_chunk_size,omitempty"`
	// CheckpointAlignment, if set, says that a Mamba group can save a state a multiple of that many tokens into a step.
	CheckpointAlignment int `json:"checkpoint_alignment,omitempty"`
}

// Kinds of group that readers know about.
const (
	FullAttention = "full_attention"
	SlidingWindow = "sliding_window"
)

// Counters says what the engine's own prefix-cache counters (Schedule.Queries and Hits) count.
type Counters struct {
	Unit string `json:"unit,omitempty"` // "tokens" or "blocks"
	// Per is "lookup" if retries and resumes count again, or "admission" if each request counts once.
	Per string `json:"per,omitempty"`
}

// Type implements Payload.
func (*Header) Type() string { return "header" }

// Validate reports whether this version of the package can read a recording that has this header.
func (h *Header) Validate() error {
	s := &h.Settings
	switch {
	case h.Version < 1:
		return errors.New(`the header has no "version"`)
	case h.Version > Version:
		return fmt.Errorf("the recording has format version %d and this kvreel reads up to %d: upgrade kvreel", h.Version, Version)
	case len(h.Requires) > 0:
		return fmt.Errorf("the recording requires %q, which this kvreel lacks: upgrade kvreel", h.Requires)
	case h.Source != Recorded && h.Source != Observed && h.Source != Simulated && h.Source != Imported:
		return fmt.Errorf("the header's source is %.40q: it must be recorded, observed, simulated or imported", h.Source)
	case s.NumBlocks < 0 || s.NumBlocks > MaxBlocks:
		return fmt.Errorf("num_blocks is %d: it must be from 0 to %d", s.NumBlocks, MaxBlocks)
	case s.MaxNumSeqs < 0 || s.MaxNumBatchedTokens < 0 || s.MaxModelLen < 0 || s.LongPrefillTokenThreshold < 0:
		return errors.New("the header has a negative limit in its settings")
	case len(h.Groups) > MaxGroups:
		return fmt.Errorf("the header has %d cache groups: the limit is %d", len(h.Groups), MaxGroups)
	case h.NullBlock != nil && (*h.NullBlock < 0 || int(*h.NullBlock) >= s.NumBlocks):
		return fmt.Errorf("null_block %d is outside the pool of %d blocks", *h.NullBlock, s.NumBlocks)
	case s.NumBlocks == 0 && len(h.Groups) == 0 && s.BlockSize >= 0:
		return nil
	case s.BlockSize < 1 || s.BlockSize > MaxTokens:
		return fmt.Errorf("block_size is %d: it must be from 1 to %d", s.BlockSize, MaxTokens)
	case len(h.Groups) == 0:
		return errors.New(`the header has a pool but no "groups"`)
	}
	for i, g := range h.Groups {
		if g.BlockSize < 1 || g.BlockSize > MaxTokens {
			return fmt.Errorf("cache group %d has block_size %d: it must be from 1 to %d", i, g.BlockSize, MaxTokens)
		}
	}
	return nil
}
