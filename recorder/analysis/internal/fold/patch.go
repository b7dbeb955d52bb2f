package fold

import (
	"cmp"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
)

// patch takes in a line of an imported file. Such a line gives the state at a step's end and claims no cause. Files
// contradict themselves and leave fields out, so each fact is taken from whichever field shows it.
func (f *Folder) patch(e *event.Event, p *event.Patch) error {
	previous, report := f.State.Time, p.Report
	f.journalPatch(p)
	if err := f.State.Apply(e); err != nil {
		return err
	}
	index, start := int32(-1), f.Now
	if report == nil {
		report = new(event.Report)
	} else {
		start = max(f.Now-max(report.DurationMS, 0)/1000, previous, f.First)
		index = f.Steps.Add(history.Step{Start: start, End: f.Now, Number: history.Narrow(e.Step), Tokens: history.Narrow(report.Tokens), Seen: true})
		f.measure(f.Steps.Last())
	}
	for _, handle := range report.Preempted {
		if id := f.liveRef(handle); id != 0 {
			f.preempt(id, 0, -1)
			f.LastPreemption(f.Request(id)).Recomputed = -1
		}
	}
	tokens := map[int]int{}
	for _, d := range report.Deltas {
		tokens[d.Req]++
	}
	for _, q := range p.Requests {
		r := f.ByHandle(q.Req)
		r.PromptLen = int32(q.PromptLen)
		if (q.Computed > 0 || slices.Contains(report.Admitted, q.Req)) && !slices.Contains(report.Preempted, q.Req) {
			f.admitImported(f.liveRef(q.Req), q.Cached, start)
		}
		if more := q.Generated - int(r.Generated); more > 0 && tokens[q.Req] == 0 {
			if index < 0 || (r.Partial && r.Generated == 0 && more > 1) {
				r.Generated, r.LostTokens, r.LastToken = int32(q.Generated), true, math.NaN()
				f.proceed(r, history.Decode)
			} else {
				f.outputs(index, event.Count{Req: q.Req, Tokens: more})
			}
		}
	}
	for _, handle := range report.Admitted {
		if !slices.Contains(report.Preempted, handle) {
			f.admitImported(f.liveRef(handle), -1, start)
		}
	}
	f.patchOutputs(report, index, tokens)
	for _, handle := range slices.Concat(report.Finished, p.Gone) {
		if id := f.liveRef(handle); id != 0 {
			f.finish(id, "")
		}
	}
	f.sampleCounters()
	return nil
}

func (f *Folder) liveRef(handle int) history.Ref {
	if id := f.Handles.Get(handle); id != 0 && f.Request(id).Live() {
		return id
	}
	return 0
}

// admitImported notes that a request has been running since start. cached is -1 if the file does not give it.
func (f *Folder) admitImported(id history.Ref, cached int, start float64) {
	r := f.Request(id)
	if id == 0 || (r.Phase != history.Queued && r.Phase != history.Preempted) {
		return
	}
	if r.Pieces == nil {
		r.Counted, r.Hit, r.Admitted = true, min(int32(cached), r.PromptLen), max(start, r.Start())
		r.Pieces = piecesWithoutCauses(r)
	}
	if r.Phase == history.Preempted {
		if len(r.Preemptions) > 0 {
			f.LastPreemption(r).Resumed = start
		}
		f.endLoss(r, f.Now)
		f.note(history.Note{Kind: history.NoteResume, Req: id, Count: -1})
	} else {
		f.note(history.Note{Kind: history.NoteAdmit, Req: id})
	}
	r.SetPhase(start, r.UsualPhase())
}

func (f *Folder) patchOutputs(report *event.Report, index int32, tokens map[int]int) {
	for _, d := range report.Deltas {
		id := f.liveRef(d.Req)
		if id == 0 {
			continue
		}
		r := f.Request(id)
		if n := tokens[d.Req]; n > 0 {
			if r.Phase == history.Queued {
				f.admitImported(id, -1, f.Steps.At(index).Start)
			}
			if live := f.State.Request(d.Req); r.Partial && r.Generated == 0 && live != nil && live.Generated > n {
				r.Generated, r.LostTokens = int32(live.Generated-n), true
			}
			f.outputs(index, event.Count{Req: d.Req, Tokens: n})
			tokens[d.Req] = 0
		}
		if d.Text != "" {
			r.AddOutput(f.Now, d.Text)
		}
	}
	for _, d := range report.Deltas {
		if id := f.liveRef(d.Req); id != 0 && d.Finished {
			f.finish(id, cmp.Or(d.Reason, event.FinishStop))
		}
	}
}

// journalPatch records which blocks a patch is about to put in tables and take out.
func (f *Folder) journalPatch(p *event.Patch) {
	table := func(handle int) []int32 {
		if live := f.State.Request(handle); live != nil && len(live.Tables) > 0 {
			return live.Tables[0]
		}
		return nil
	}
	for _, q := range p.Requests {
		id, old := f.Handles.Get(q.Req), table(q.Req)
		if q.Keep >= 0 && q.Keep < len(old) {
			f.record(history.Action{Kind: history.ActUnlist, Req: id}, old[q.Keep:])
		}
		if len(q.Blocks) > 0 {
			f.record(history.Action{Kind: history.ActList, Req: id}, q.Blocks)
		}
	}
	for _, handle := range p.Gone {
		if old := table(handle); len(old) > 0 {
			f.record(history.Action{Kind: history.ActUnlist, Req: f.Handles.Get(handle)}, old)
		}
	}
}
