package replay

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/vllm"
	"github.com/kvreel/kvreel/recorder/workload"
)

// takeSettings notes the settings that all the tapped engines have alike, and that a request must fit every one.
// What the server said of either may be true of only one engine behind it.
func (s *Session) takeSettings(recordings []vllm.Recording) {
	for name, value := range settingsOf(recordings[0].Header) {
		s.settings[name] = value
		if slices.ContainsFunc(recordings, func(r vllm.Recording) bool { return settingsOf(r.Header)[name] != value }) {
			delete(s.settings, name)
		}
	}
	for _, r := range recordings {
		if limit := r.Header.Settings.MaxModelLen; limit > 0 && (limit < s.model.MaxModelLen || s.model.MaxModelLen == 0) {
			s.model.MaxModelLen = limit
		}
	}
}

func settingsOf(header *event.Header) map[string]any {
	h := &header.Settings
	settings := map[string]any{"enable_prefix_caching": h.EnablePrefixCaching, "enable_chunked_prefill": h.EnableChunkedPrefill}
	for name, n := range map[string]int{
		"block_size": h.BlockSize, "max_model_len": h.MaxModelLen, "max_num_seqs": h.MaxNumSeqs,
		"max_num_batched_tokens": h.MaxNumBatchedTokens, "tensor_parallel_size": h.TensorParallelSize,
	} {
		if n > 0 {
			settings[name] = n
		}
	}
	if share, known := h.Other["gpu_memory_utilization"].(float64); known {
		settings["gpu_memory_utilization"] = share
	}
	return settings
}

// sessionIDs returns, for each request, the id by which a router may keep its conversation together, or "".
// Before several engines, a workload that names no sessions gets those that the simulator would route it by.
func (s *Session) sessionIDs(w *workload.Workload) []string {
	ids := make([]string, len(w.Requests))
	for i := range w.Requests {
		ids[i] = w.Requests[i].Session
	}
	if s.workers > 1 || len(s.Attach) > 1 {
		var inferred bool
		if ids, inferred = w.Sessions(); inferred {
			s.notef("the workload names no sessions, so X-Session-Id is inferred from the prompts that extend earlier ones")
		}
	}
	for i, id := range ids {
		if id != "" && !plainID.MatchString(id) { // it must be safe in a header
			digest := sha256.Sum256([]byte(id))
			ids[i] = "session-" + hex.EncodeToString(digest[:8])
		}
	}
	return ids
}
