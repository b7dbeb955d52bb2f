package follow

import (
	"cmp"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// patch takes in a line of an imported file. Such files leave fields out, so each fact is taken from whichever shows it.
func (f *Follower) patch(p *event.Patch) {
	now, start, report := f.state.Time, f.state.Time, p.Report
	if report == nil {
		report = new(event.Report)
	} else if f.moved {
		start = max(now-max(report.DurationMS, 0)/1000, f.before)
	}
	for _, handle := range report.Preempted {
		if r := f.live[handle]; r != nil {
			r.preempted = true
		}
	}
	deltas := map[int]int{}
	for _, d := range report.Deltas {
		deltas[d.Req]++
	}
	for _, q := range p.Requests {
		r := f.live[q.Req]
		if r == nil {
			continue
		}
		r.PromptTokens = q.PromptLen
		if (q.Computed > 0 || slices.Contains(report.Admitted, q.Req)) && !slices.Contains(report.Preempted, q.Req) {
			r.admitImported(start, q.Cached)
		}
		switch more := q.Generated - r.GeneratedTokens; {
		case more <= 0 || deltas[q.Req] > 0:
		case p.Report == nil || (math.IsNaN(r.Arrival) && r.GeneratedTokens == 0 && more > 1):
			r.skipTo(q.Generated)
		default:
			r.give(now, more)
		}
	}
	for _, handle := range report.Admitted {
		if r := f.live[handle]; r != nil && !slices.Contains(report.Preempted, handle) {
			r.admitImported(start, -1)
		}
	}
	for handle, tokens := range deltas {
		if r := f.live[handle]; r != nil {
			if !r.preempted {
				r.admitImported(start, -1)
			}
			if live := f.state.Request(handle); math.IsNaN(r.Arrival) && r.GeneratedTokens == 0 && live != nil && live.Generated > tokens {
				r.skipTo(live.Generated - tokens)
			}
			r.give(now, tokens)
		}
	}
	for _, d := range report.Deltas {
		if r := f.live[d.Req]; r != nil && d.Finished {
			f.finish(r, now, cmp.Or(d.Reason, event.FinishStop))
		}
	}
	for _, handle := range slices.Concat(report.Finished, p.Gone) {
		if r := f.live[handle]; r != nil {
			f.finish(r, now, "")
		}
	}
}

// admitImported notes that the request has been running since start. cached is -1 if the file does not give it.
func (r *Request) admitImported(start float64, cached int) {
	if !r.hasRun {
		r.hasRun, r.Admitted, r.CachedTokens = true, max(start, r.Start), min(cached, r.PromptTokens)
	}
}
