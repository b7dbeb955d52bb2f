package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// patch takes in a line of an imported file. Such a line gives the state at a step's end and claims no cause. Files
// contradict themselves and leave fields out, so each fact is taken from whichever field shows it.
func (a *Analysis) patch(e *event.Event, p *event.Patch) error {
	previous, report := a.state.Time, p.Report
	a.journalPatch(p)
	if err := a.state.Apply(e); err != nil {
		return err
	}
	index, start := int32(-1), a.now
	if report == nil {
		report = new(event.Report)
	} else {
		start = max(a.now-max(report.DurationMS, 0)/1000, previous, a.first)
		index = a.steps.add(step{start: start, end: a.now, number: narrow(e.Step), tokens: narrow(report.Tokens), seen: true})
		a.measure(a.steps.at(index))
	}
	for _, handle := range report.Preempted {
		if id := a.liveRef(handle); id != 0 {
			a.preempt(id, 0, -1)
			a.lastPreemption(a.request(id)).recomputed = -1
		}
	}
	tokens := map[int]int{}
	for _, d := range report.Deltas {
		tokens[d.Req]++
	}
	for _, q := range p.Requests {
		r := a.byHandle(q.Req)
		r.promptLen = int32(q.PromptLen)
		if (q.Computed > 0 || slices.Contains(report.Admitted, q.Req)) && !slices.Contains(report.Preempted, q.Req) {
			a.admitImported(a.liveRef(q.Req), q.Cached, start)
		}
		if more := q.Generated - int(r.generated); more > 0 && tokens[q.Req] == 0 {
			if index < 0 || (r.partial && r.generated == 0 && more > 1) {
				r.generated, r.lostTokens, r.lastToken = int32(q.Generated), true, math.NaN()
				a.proceed(r, decode)
			} else {
				a.output(r, index, more)
			}
		}
	}
	for _, handle := range report.Admitted {
		if !slices.Contains(report.Preempted, handle) {
			a.admitImported(a.liveRef(handle), -1, start)
		}
	}
	a.patchOutputs(report, index, tokens)
	for _, handle := range slices.Concat(report.Finished, p.Gone) {
		if id := a.liveRef(handle); id != 0 {
			a.finish(id, "")
		}
	}
	a.sampleCounters()
	return nil
}

func (a *Analysis) liveRef(handle int) ref {
	if id := a.handles.get(handle); id != 0 && a.request(id).live() {
		return id
	}
	return 0
}

// admitImported notes that a request has been running since start. cached is -1 if the file does not give it.
func (a *Analysis) admitImported(id ref, cached int, start float64) {
	r := a.request(id)
	if id == 0 || (r.phase != queued && r.phase != preempted) {
		return
	}
	if r.pieces == nil {
		r.counted, r.hit, r.admitted = true, min(int32(cached), r.promptLen), max(start, r.start())
		r.pieces = piecesWithoutCauses(r)
	}
	if r.phase == preempted {
		if len(r.preemptions) > 0 {
			a.lastPreemption(r).resumed = start
		}
		a.endLoss(r, a.now)
		a.note(note{kind: noteResume, req: id, count: -1})
	} else {
		a.note(note{kind: noteAdmit, req: id})
	}
	r.setPhase(start, r.usualPhase())
}

func (a *Analysis) patchOutputs(report *event.Report, index int32, tokens map[int]int) {
	for _, d := range report.Deltas {
		id := a.liveRef(d.Req)
		if id == 0 {
			continue
		}
		r := a.request(id)
		if n := tokens[d.Req]; n > 0 {
			if r.phase == queued {
				a.admitImported(id, -1, a.steps.at(index).start)
			}
			if live := a.state.Request(d.Req); r.partial && r.generated == 0 && live != nil && live.Generated > n {
				r.generated, r.lostTokens = int32(live.Generated-n), true
			}
			a.output(r, index, n)
			tokens[d.Req] = 0
		}
		if d.Text != "" {
			r.addOutput(a.now, d.Text)
		}
	}
	for _, d := range report.Deltas {
		if id := a.liveRef(d.Req); id != 0 && d.Finished {
			a.finish(id, cmp.Or(d.Reason, event.FinishStop))
		}
	}
}

// journalPatch records which blocks a patch is about to put in tables and take out.
func (a *Analysis) journalPatch(p *event.Patch) {
	table := func(handle int) []int32 {
		if live := a.state.Request(handle); live != nil && len(live.Tables) > 0 {
			return live.Tables[0]
		}
		return nil
	}
	for _, q := range p.Requests {
		id, old := a.handles.get(q.Req), table(q.Req)
		if q.Keep >= 0 && q.Keep < len(old) {
			a.record(action{kind: actUnlist, req: id}, old[q.Keep:])
		}
		if len(q.Blocks) > 0 {
			a.record(action{kind: actList, req: id}, q.Blocks)
		}
	}
	for _, handle := range p.Gone {
		if old := table(handle); len(old) > 0 {
			a.record(action{kind: actUnlist, req: a.handles.get(handle)}, old)
		}
	}
}
