package findings

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/release"
)

// poolSize stands among settings for all that set the pool's size.
const poolSize = "the pool's size"

// bearing names those of some settings that the recorded release has. It gives them no direction, since two findings
// may want one moved opposite ways, and only a trial can say which should win.
func bearing(h *history.History, settings ...string) string {
	version, _ := release.Nearest(h.Header.EngineVersion)
	settings = slices.DeleteFunc(settings, func(s string) bool { return s != poolSize && !version.Has(s) })
	for i, s := range settings {
		if s != poolSize {
			settings[i] = "--" + strings.ReplaceAll(s, "_", "-")
		}
	}
	if len(settings) == 0 {
		return "This release has no flag for it."
	}
	return "What bears on it: " + strings.Join(settings, ", ") + "."
}

// chunking returns the setting that must come first if prompts are not split over steps.
func chunking(h *history.History) []string {
	if h.Header.Settings.EnableChunkedPrefill {
		return nil
	}
	return []string{"enable_chunked_prefill"}
}
