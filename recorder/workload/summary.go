package workload

import "fmt"

var unitWords = map[string]string{
	"s": "times in s", "ms": "times in ms", "us": "times in us", "ns": "times in ns", "days": "times in days",
	unitDate: "times as dates", unitStep: "arrivals in steps", "": "no times",
}

// Summary says in one line what was read and how it was taken.
func (w *Workload) Summary() string {
	blocks := "no hash ids"
	if w.HashBlockSize > 0 {
		blocks = "hash blocks of " + count(w.HashBlockSize, "token")
	}
	first, last := &w.Requests[0], &w.Requests[len(w.Requests)-1]
	span := fmt.Sprintf("%.1f s", last.Arrival-first.Arrival)
	if w.Stepped {
		span = count(last.ArrivalStep-first.ArrivalStep, "step")
	}
	if w.timesAssumed {
		span += fmt.Sprintf(", if replies take %g s a token", secondsPerToken)
	}
	if w.Replicas != nil {
		span += ", on " + count(len(w.Replicas), "engine")
	}
	return fmt.Sprintf("%s: %s format, %s, %s; %s over %s",
		w.Name, w.Format, unitWords[w.TimeUnit], blocks, count(len(w.Requests), "request"), span)
}

// Warnings has a line for each cause of skipped rows, and for each note.
func (w *Workload) Warnings() []string {
	var lines []string
	for _, s := range w.Skipped {
		lines = append(lines, fmt.Sprintf("skipped %s; the first is %v", count(s.Count, "row"), s.First))
		if s.Count == 1 {
			lines[len(lines)-1] = fmt.Sprintf("skipped 1 row: %v", s.First)
		}
	}
	return append(lines, w.Notes...)
}
