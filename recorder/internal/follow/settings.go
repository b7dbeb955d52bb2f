package follow

import (
	"maps"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// Settings returns a header's settings, with what its tap meant by leaving one out.
//
// From its second revision, the tap leaves out the retention interval of a window or Mamba group only if it is None,
// which keeps every block. The first may not have looked, so there the default stands.
func Settings(h *event.Header) event.Settings {
	const key = "prefix_cache_retention_interval"
	s := h.Settings
	hybrid := slices.ContainsFunc(h.Groups, func(g event.Group) bool { return g.Kind != event.FullAttention })
	if _, given := s.Other[key]; hybrid && !given && h.Source == event.Recorded && h.Tap >= 2 {
		s.Other = map[string]any{key: "None"}
		maps.Copy(s.Other, h.Settings.Other)
	}
	return s
}
