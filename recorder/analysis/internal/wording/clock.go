package wording

import (
	"math"
	"time"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// UTC returns the wall-clock time of t to the millisecond, or "" if the recording has no wall clock.
func UTC(h *history.History, t float64) string {
	if h.Header.Epoch.IsZero() || math.Abs(t) > 9e9 {
		return ""
	}
	return h.Header.Epoch.Add(time.Duration(t * 1e9)).UTC().Format("2006-01-02T15:04:05.000Z")
}
