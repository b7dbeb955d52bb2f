package tally

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// A prompt's class rests on what all the engines had cached, and their events do not come in step. So a fleet turns over
// at one time of the recording's clock. Each engine passes to the next generation with its first event after that time,
// and the old generation stays until all have passed or fallen silent. There are never more than two.

// limits are amounts of one engine's work, in about the bytes that an analysis keeps of it.
type limits struct {
	generation int // the work after which a turnover starts
	perBlock   int // but at least this much for each block, since a handover takes time for each
	patience   int // for how many generations' work a turnover waits for an engine that lags
}

var defaultLimits = limits{generation: 4 << 20, perBlock: 128, patience: 1}

// workOf estimates what an event adds to an analysis. It needs only to grow with all that does.
func workOf(e *event.Event) int {
	work := 64
	var ops []event.Op
	switch p := e.Payload.(type) {
	case *event.Schedule:
		ops, work = p.Ops, work+64+16*len(p.Grants)
	case *event.Complete:
		ops, work = p.Ops, work+16*len(p.Tokens)
	case *event.Change:
		ops = p.Ops
	case *event.Request:
		work += workOfRequest(p)
	case *event.Keyframe:
		work += 16 * len(p.Free)
		for _, r := range slices.Concat(p.Running, p.Waiting) {
			work += workOfRequest(&r.Request)
			for _, table := range r.Tables {
				work += 16 * len(table)
			}
		}
	case *event.Offload:
		work += 128 * (len(p.Started) + len(p.Evicted))
	}
	for i := range ops {
		work += 32 + 4*len(ops[i].Blocks) + 2*ops[i].IDs.Len()
	}
	return work
}

func workOfRequest(p *event.Request) int {
	return 1024 + len(p.ID) + 2*len(p.Prompt) + 16*len(p.Pieces) + 2*p.IDs.Len()
}

// followWork starts or finishes a turnover if that is due after an event of r.
func (t *Tally) followWork(r *rank) {
	limit := max(t.limits.generation, t.limits.perBlock*r.blocks)
	if math.IsInf(t.turnover, 1) {
		if r.work < limit {
			return
		}
		t.turnover = t.latest()
		for _, r := range t.ranks {
			r.work = 0
		}
	}
	if t.settled() >= t.turnover || r.work >= t.limits.patience*limit {
		t.finishTurnover()
	}
}

// latest returns the time of the latest event of any engine.
func (t *Tally) latest() float64 {
	latest := math.Inf(-1)
	for _, r := range t.ranks {
		latest = max(latest, r.now)
	}
	return latest
}

// settled returns the time up to which all the events that a prompt's class rests on can be taken as in.
func (t *Tally) settled() float64 {
	until := math.Inf(1)
	for _, r := range t.ranks {
		if r.header.Ranks > len(t.ranks) { // the rest may be about to attach
			until = min(until, t.quiet)
		}
		switch before := math.Nextafter(r.now, math.Inf(-1)); {
		case len(t.ranks) == 1:
		case r.silent:
			until = min(until, max(before, t.quiet))
		default:
			until = min(until, before)
		}
	}
	return until
}

// succeed passes a rank to the next generation, unless it is there already.
func (t *Tally) succeed(r *rank) {
	if r.file == nil || r.previous != nil {
		return
	}
	t.try(r, func() (err error) {
		r.previous = r.file
		r.file, err = r.file.Succeed(&r.totals)
		return err
	})
}

// finishTurnover counts the old generation's last prompts and drops it, if there is one.
func (t *Tally) finishTurnover() {
	if math.IsInf(t.turnover, 1) {
		return
	}
	t.count(math.Inf(1))
	t.run, t.turnover = nil, math.Inf(1)
	for _, r := range t.ranks {
		t.succeed(r)
		r.previous = nil
	}
}

// count brings the totals up to date, with the prompts that the older generation admitted up to a time.
func (t *Tally) count(until float64) {
	for _, r := range t.ranks {
		t.countPrompts(r, until)
	}
}

func (t *Tally) countPrompts(r *rank, until float64) {
	if r.file == nil {
		return
	}
	t.try(r, func() (err error) {
		r.file.Count(&r.totals)
		if t.run == nil {
			t.run, err = analysis.NewRun(t.olderFiles())
		}
		if err == nil {
			t.run.CountPrompts(slices.Index(t.run.Files(), r.older()), until, &r.totals)
		}
		return err
	})
}

func (t *Tally) olderFiles() (files []*analysis.Analysis) {
	for _, r := range t.ranks {
		for _, file := range []*analysis.Analysis{r.ended, r.older()} {
			if file != nil {
				files = append(files, file)
			}
		}
	}
	return files
}
