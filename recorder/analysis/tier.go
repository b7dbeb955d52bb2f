package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/event"
)

// CPUTier is the work of vLLM's CPU offloading in a range. A block is the contents of one block of one cache group.
// The counts of blocks are unknown if the recording does not show the tier.
type CPUTier struct {
	Capacity Number `json:"capacity_blocks"`
	Peak     Number `json:"peak_blocks"`
	Stored   Number `json:"stored_blocks"` // by when their transfers began
	Loaded   Number `json:"loaded_blocks"`
	Evicted  Number `json:"evicted_blocks"`
	// LoadedTokens counts every admission, so also a request that resumes after a preemption.
	LoadedTokens int    `json:"loaded_tokens"`
	LoadWait     Number `json:"load_wait_s"` // for which requests were blocked on a load, summed over them
}

// String gives the figures in two sentences.
func (t *CPUTier) String() string {
	count := func(n Number) string { return n.Format(UnitCount) }
	loads := fmt.Sprintf("Tokens loaded, with those of resumed requests: %s; time waited for loads: %s.", count(Number(t.LoadedTokens)), t.LoadWait.Format(UnitSeconds))
	if !t.Stored.Known() {
		return "What it held is unknown: the recording does not show the tier. " + loads
	}
	return fmt.Sprintf("Blocks held at most: %s of %s; stored %s, loaded %s, evicted %s. %s",
		count(t.Peak), count(t.Capacity), count(t.Stored), count(t.Loaded), count(t.Evicted), loads)
}

// Offloads reports whether an engine has vLLM's CPU tier.
func Offloads(h *event.Header) bool { return history.Offloads(h) }

// GroupKind says what kind of layers a cache group serves, as in "sliding window of 128".
func GroupKind(g event.Group) string { return wording.GroupKind(g) }

func tierCapacity(h *history.History) Number {
	if n := history.TierCapacity(h.Header); n > 0 {
		return Number(n)
	}
	return Unknown()
}

// tierAfter returns a sample, which is zero for index -1, and the blocks in the tier then.
func tierAfter(h *history.History, index int32) (history.TierSample, Number) {
	switch {
	case index >= 0:
		return *h.Tier.Samples.At(index), Number(h.Tier.Samples.At(index).Used)
	case h.MidRun || h.Past.Told || h.Edges.IsCutAtStart() || !h.SeesTier():
		return history.TierSample{}, Unknown()
	}
	return history.TierSample{}, 0
}

// summarizeTiers adds up the engines' tiers, or returns nil if none has one. The peak is known only of a single tier.
func summarizeTiers(views query.Views, within history.Range) (sum *CPUTier) {
	for _, v := range views {
		if !v.HasCauses() || !history.Offloads(v.Header) {
			continue
		}
		t := summarizeTier(v.History, v.Asked(within))
		if sum != nil {
			t = &CPUTier{
				Peak: Unknown(), Stored: sum.Stored + t.Stored, Loaded: sum.Loaded + t.Loaded, Evicted: sum.Evicted + t.Evicted,
				LoadedTokens: sum.LoadedTokens + t.LoadedTokens, LoadWait: sum.LoadWait + t.LoadWait,
			}
			for _, latest := range latestFiles(views) {
				if history.Offloads(latest.Header) {
					t.Capacity += tierCapacity(latest.History)
				}
			}
		}
		sum = t
	}
	return sum
}

func summarizeTier(h *history.History, within history.Range) *CPUTier {
	t := &CPUTier{Capacity: tierCapacity(h), Peak: Unknown(), Stored: Unknown(), Loaded: Unknown(), Evicted: Unknown()}
	if h.SeesTier() {
		first, last := h.TierIndex(math.Nextafter(within.From, math.Inf(-1))), h.TierIndex(within.To)
		for i := first; i <= last; i++ {
			if _, used := tierAfter(h, i); !(t.Peak >= used) {
				t.Peak = used
			}
		}
		early, _ := tierAfter(h, first)
		late, _ := tierAfter(h, max(first, last))
		t.Stored, t.Loaded, t.Evicted = Number(late.Stored-early.Stored), Number(late.Loaded-early.Loaded), Number(late.Evicted-early.Evicted)
	}
	for i := range h.Tier.Loads.Len {
		if load := h.Tier.Loads.At(i); within.Has(load.Time) {
			t.LoadedTokens += int(load.Tokens)
		}
	}
	for _, r := range h.Within(history.Range{}) {
		for s, end := range h.SegmentsOf(r) {
			if s.Cause == history.Blocked && h.Words[s.Word] == event.BlockedRemoteKV {
				t.LoadWait += Number(max(0, min(end, within.To)-max(s.Start, within.From)))
			}
		}
	}
	return t
}

// TierLevel is the CPU tier at a moment, in blocks. Stored, Loaded and Evicted count from the recording's start.
type TierLevel struct {
	Used     Number `json:"used"` // if it is unknown, so are the counts below
	Capacity Number `json:"capacity"`
	Storing  int    `json:"storing"`
	Loading  int    `json:"loading"`
	Stored   int    `json:"stored"`
	Loaded   int    `json:"loaded"`
	Evicted  int    `json:"evicted"`
	// Blocks lists them in the order in which they were stored, but only for a tier of a few blocks.
	Blocks []TierBlock `json:"blocks,omitempty"`
}

// TierBlock is one block of the CPU tier.
type TierBlock struct {
	Identity int64  `json:"identity,string"`
	For      string `json:"for"` // the name of the request for which it was stored
	Storing  bool   `json:"storing,omitempty"`
	Loading  bool   `json:"loading,omitempty"`
}

// TierAt returns the CPU tier at time t.
func (a *Analysis) TierAt(t float64) TierLevel {
	h := a.history
	index := h.TierIndex(t)
	s, used := tierAfter(h, index)
	if slices.ContainsFunc(h.Gaps, func(gap history.Range) bool { return gap.From <= t && (index < 0 || s.Time < gap.To) }) {
		used = Unknown() // nothing has been heard of the tier since events were lost
	}
	level := TierLevel{used, tierCapacity(h), int(s.Storing), int(s.Loading), s.Stored, s.Loaded, s.Evicted, nil}
	if index >= 0 && int(index) < len(h.Tier.Contents) {
		for _, c := range h.Tier.Contents[index] {
			level.Blocks = append(level.Blocks, TierBlock{c.Identity, wording.Name(h, c.Req), c.StoreJob != 0, c.LoadJob != 0})
		}
	}
	return level
}

func tierLines(h *history.History, b bucketer) []Line {
	if !h.SeesTier() {
		return nil
	}
	used, stored, loaded := b.unknowns(), make([]Number, b.n), make([]Number, b.n)
	for i := range used {
		_, used[i] = tierAfter(h, h.TierIndex(b.From+float64(i)*b.width()))
	}
	for i := h.TierIndex(math.Nextafter(b.From, math.Inf(-1))) + 1; i < h.Tier.Samples.Len && h.Tier.Samples.At(i).Time <= b.To; i++ {
		early, _ := tierAfter(h, i-1)
		s := h.Tier.Samples.At(i)
		used[b.of(s.Time)].raise(Number(s.Used))
		stored[b.of(s.Time)] += Number(float64(s.Stored-early.Stored) / b.width())
		loaded[b.of(s.Time)] += Number(float64(s.Loaded-early.Loaded) / b.width())
	}
	return []Line{
		{"cpu_tier_blocks", "CPU tier", "blocks held", UnitCount, used},
		{"cpu_loaded_per_s", "CPU transfers", "blocks loaded", UnitRate, loaded},
		{"cpu_stored_per_s", "CPU transfers", "blocks stored", UnitRate, stored},
	}
}
