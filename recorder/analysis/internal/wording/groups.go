package wording

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// GroupKind says what kind of layers a cache group serves.
func GroupKind(g event.Group) string {
	switch {
	case g.Kind == "mamba":
		return "Mamba state"
	case g.SlidingWindow > 0:
		return "sliding window of " + digits.Count(g.SlidingWindow)
	case g.AttentionChunkSize > 0:
		return "local attention in chunks of " + digits.Count(g.AttentionChunkSize)
	}
	return strings.ReplaceAll(g.Kind, "_", " ")
}

// GroupNumbers lists a set of groups, which has a bit for each.
func GroupNumbers(set uint64) []int {
	numbers := []int{}
	for n := range event.MaxGroups {
		if set&(1<<n) != 0 {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// Groups names a set of groups, as in "group 0 (full attention) and groups 1, 2 (Mamba state)".
func Groups(h *history.History, set uint64) string {
	var kinds []string
	numbers := map[string][]string{}
	for _, n := range GroupNumbers(set) {
		kind := GroupKind(h.Header.Groups[n])
		if numbers[kind] = append(numbers[kind], strconv.Itoa(n)); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	for i, kind := range kinds {
		noun := "group "
		if len(numbers[kind]) > 1 {
			noun = "groups "
		}
		kinds[i] = noun + strings.Join(numbers[kind], ", ") + " (" + kind + ")"
	}
	return strings.Join(kinds, " and ")
}

// cutBy returns a clause that names the groups that cut a hit short, or "" if none is known.
func cutBy(h *history.History, set uint64) string {
	if set == 0 {
		return ""
	}
	return "; the hit was cut short by " + Groups(h, set)
}

// Shortfall returns the clauses that follow an eviction on an engine with cache groups or a CPU tier.
func Shortfall(h *history.History, s *history.Shortfall) string {
	if s == nil {
		return ""
	}
	if s.Evicted == 0 && s.Unsaved != 0 {
		return cutBy(h, s.Unsaved) + ", which never kept this place: the prefix was evicted when an earlier prompt parted here"
	}
	return cutBy(h, s.Evicted) + [...]string{
		history.TierHadIt:       "; the CPU tier had a copy by its admission, which was not loaded",
		history.TierUnknown:     "; whether the CPU tier had them is unknown",
		history.TierNeverStored: "; the CPU tier had never stored them",
		history.TierLostIt:      "; the CPU tier had evicted them too",
	}[s.Tier]
}
