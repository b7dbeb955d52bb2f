package perfetto

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis"
)

// writeLimits gives a slice to each stretch in which admission stopped for one cause. Perfetto colours slices by name.
func (w *Writer) writeLimits() {
	var cause analysis.Cause
	var since int64
	change := func(t float64, next analysis.Cause) {
		if next == cause {
			return
		}
		now := max(w.micros(t), since)
		if cause != "" && now > since {
			w.slice(w.engine, limitTrack, "limit", string(cause), since, now, nil)
		}
		cause, since = next, now
	}
	// A pause may have no step in it, and in a gap nothing is known.
	marks := slices.Collect(w.analysis.Entries("pause", "unpause", "gap"))
	paused := false
	marksUntil := func(t float64) {
		for ; len(marks) > 0 && marks[0].Time <= t; marks = marks[1:] {
			paused = marks[0].Kind == "pause"
			if paused {
				change(marks[0].Time, analysis.CausePaused)
			} else {
				change(marks[0].Time, "")
			}
		}
	}
	for s := range w.analysis.Steps(analysis.Range{}) {
		marksUntil(s.Scheduled)
		if !paused {
			change(s.Scheduled, s.Stop)
		}
	}
	_, end := w.analysis.Extent()
	marksUntil(end)
	change(end, "")
}
