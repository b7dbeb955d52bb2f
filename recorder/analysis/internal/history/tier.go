package history

import (
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
)

// Tier is what is known of an engine's CPU tier, the second prefix cache behind the pool.
type Tier struct {
	Samples List[TierSample]
	Loads   List[Load]
	// Contents holds the chunks after each of the first samples, oldest first. It is kept only for a small tier that
	// was watched from its start.
	Contents [][]Chunk
}

// TierSample is the tier after one annotation, in chunks. Stored, Loaded and Evicted count from the recording's start.
type TierSample struct {
	Time                    float64
	Stored, Loaded, Evicted int
	Used, Storing, Loading  int32
}

// Load is the tokens that a connector gave a request at one admission.
type Load struct {
	Time   float64
	Tokens int32
}

// Chunk is the contents of one block of one group, in the tier.
type Chunk struct {
	Identity          int64
	Group             int
	Req               Ref // for which it was stored
	StoreJob, LoadJob int // the transfers under way, or 0
}

// Offloads reports whether an engine has vLLM's CPU tier.
func Offloads(h *event.Header) bool {
	return TierCapacity(h) > 0 || strings.Contains(h.Settings.KVConnector, "Offloading")
}

// TierCapacity returns the chunks that the CPU tier can hold, or 0 if the header does not say.
func TierCapacity(h *event.Header) int {
	switch n := h.Settings.Other["kv_offload_chunks"].(type) {
	case int: // a header straight from the simulator
		return max(n, 0)
	case float64:
		return int(max(0, min(n, 1<<31-1)))
	}
	return 0
}

// SeesTier reports whether the recording says what happens in the CPU tier. The first tap did not.
func (h *History) SeesTier() bool {
	return h.Tier.Samples.Len > 0 || (h.Header.Source == event.Simulated && TierCapacity(h.Header) > 0)
}

// TierIndex returns the index of the latest sample at or before t, or -1.
func (h *History) TierIndex(t float64) int32 {
	return h.Tier.Samples.Search(func(s *TierSample) bool { return s.Time > t }) - 1
}
