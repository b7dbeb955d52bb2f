package tally

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// A prompt's class rests on what all the engines had cached, and their events do not come in step. So a fleet turns over
// at one time of the recording's clock. Each engine that is due passes to the next generation with its first event after
// that time, and the old generation stays until all have got there or fallen silent. There are never more than two.

// limits are amounts of one engine's work, in about the bytes that an analysis keeps of it.
type limits struct {
	generation int // the work after which a turnover starts
	perBlock   int // but at least this much for each block, since a handover takes time for each
	patience   int // for how many generations' work a turnover waits for an engine that lags
}

func (l limits) of(r *rank) int { return max(l.generation, l.perBlock*r.header.Settings.NumBlocks) }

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

// makeRoom comes before each event of r, at a time. It starts a turnover, or passes r to the next generation, if that is due.
func (t *Tally) makeRoom(r *rank, at float64) {
	limit := t.limits.of(r)
	overdue := r.work >= (1+t.limits.patience)*limit
	if overdue {
		t.finishTurnover()
	}
	if r.work >= limit && math.IsInf(t.turnover, 1) {
		t.turnover = t.latest()
		for _, other := range t.ranks { // those that are half way go along, since each turnover costs the run a new sweep
			other.due = 2*other.work >= t.limits.of(other)
		}
	}
	if r.due && (at > t.turnover || overdue) {
		t.succeed(r)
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

// succeed passes a rank to the next generation. That takes a tenth of a second or more, for which it lets go of the
// lock: only this rank's events wait.
func (t *Tally) succeed(r *rank) {
	r.due = false
	t.countPrompts(r, t.settled())
	old := r.file
	if old == nil {
		return
	}
	var next *analysis.Analysis
	t.mu.Unlock()
	err := safely(func() (err error) {
		next, err = old.Succeed()
		return err
	})
	t.mu.Lock()
	switch {
	case r.file != old: // it has failed meanwhile
	case err != nil:
		t.fail(r, err)
	default:
		r.previous, r.file, r.work, r.due = old, next, 0, false
		if math.IsInf(t.turnover, 1) { // it was finished meanwhile
			t.turnover = r.now
		}
	}
}

func (t *Tally) finishIfSettled() {
	if !math.IsInf(t.turnover, 1) && t.settled() >= t.turnover && (len(t.ranks) > 1 || !t.ranks[0].due) {
		t.finishTurnover()
	}
}

// finishTurnover counts the old generation's last prompts and drops it, if there is one.
func (t *Tally) finishTurnover() {
	if math.IsInf(t.turnover, 1) {
		return
	}
	t.count(t.turnover)
	for _, r := range t.ranks {
		r.previous, r.due = nil, false
	}
	t.run, t.turnover = nil, math.Inf(1)
}

// count brings the totals up to date, with the prompts that were admitted up to a time, and not after a turnover.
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
			t.run.CountPrompts(slices.Index(t.run.Files(), r.older()), min(until, t.turnover), &r.totals)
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
