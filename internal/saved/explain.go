package saved

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/internal/trigger"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// explanation is what a save's cue, its headers and the log say of an incident.
type explanation struct {
	summary string
	// The cue's file, time and request.
	draft *draft
	time  float64
	req   int
}

func (e *explanation) cue(title string) *event.Event {
	at := min(max(e.time, e.draft.start), e.draft.end)
	return &event.Event{Time: at, Payload: &event.Cue{Title: title, Caption: e.summary, Req: e.req}}
}

// explain takes its causes from an analysis of the drafts, as `report --request` will from the save.
func explain(drafts []*draft, in *trigger.Incident) (*explanation, error) {
	file := max(0, slices.IndexFunc(drafts, func(d *draft) bool { return d.concerned }))
	e := &explanation{draft: drafts[file], time: in.Time}
	engine := "the engine"
	if e.draft.header.Replica != nil {
		engine = fleet.Name(e.draft.header)
	}
	if in.Kind == trigger.Death {
		e.summary = describeDeath(engine, in.Reason, e.draft.last)
	} else if err := e.analyze(drafts, file, engine, in); err != nil {
		return nil, err
	}
	if e.draft.stale {
		e.summary += " The window was not being written, so the save ends early."
	}
	e.summary = strings.Join(strings.Fields(e.summary), " ") // a client's id may have a line break
	return e, nil
}

func describeDeath(engine, reason string, last load) string {
	text := fmt.Sprintf("Lost %s without an orderly shutdown: %s. It had %d running and %d waiting, and %s of its pool in use",
		engine, cmp.Or(reason, "the connection to the tap was lost"), last.running, last.waiting, analysis.Number(last.poolShare).Format(analysis.UnitShare))
	if last.stepAge >= 1 { // any busy engine has a younger one
		text += fmt.Sprintf("; step %d had not ended after %s", last.step, seconds(last.stepAge))
	}
	return text + "."
}

func (e *explanation) analyze(drafts []*draft, file int, engine string, in *trigger.Incident) error {
	var files []*analysis.Analysis
	for _, d := range drafts {
		a, err := analysis.New(d.header)
		if err != nil {
			return err
		}
		if err := d.each(a.Apply); err != nil {
			return err
		}
		files = append(files, a)
	}
	run, err := analysis.NewRun(files)
	if err != nil {
		return err
	}
	switch in.Kind {
	case trigger.Signal:
		e.summary = "SIGUSR1 asked for a save."
		slowest := run.Requests(analysis.TableQuery{Sort: "ttft_s", Descending: true, Limit: 1}).Rows
		if len(slowest) > 0 && slowest[0].TTFT.Known() {
			name, answer := describeRequest(run, slowest[0].File, slowest[0].Req, trigger.TTFT)
			e.summary += fmt.Sprintf(" The slowest first token in it is that of %s. %s", name, answer)
		}
	case trigger.Preemptions:
		e.summary = fmt.Sprintf("%s was passed by %s.", in.Limit.Text, engine)
		for _, p := range files[file].Preemptions(analysis.Range{From: in.Time - in.Limit.Seconds, To: in.Until}, 1) {
			name, answer := describeRequest(run, file, p.Victim.Req, in.Kind)
			e.summary += fmt.Sprintf(" The costliest preemption was that of %s. %s", name, answer)
			e.time, e.req = p.Link.Time, p.Victim.Req
		}
	default:
		unknown := fmt.Sprintf("It waited %s for a token, and the window lacks", seconds(in.Waited()))
		if files[file].Request(in.Req) == nil {
			e.summary = fmt.Sprintf("%s was passed by %.120s on %s. %s that time, so the cause is unknown.", in.Limit.Text, in.ID, engine, unknown)
			return nil
		}
		name, answer := describeRequest(run, file, in.Req, in.Kind)
		if in.Since < e.draft.start { // an engine that was frozen for longer than the window rolls it on waking
			answer = unknown + " the start of that wait, so the cause is unknown: a longer --keep would have held it."
		}
		e.summary, e.req = fmt.Sprintf("%s was passed by %s. %s", in.Limit.Text, name, answer), in.Req
	}
	return nil
}

// describeRequest returns a request's name for `report --request`, and the answer that this gives.
func describeRequest(run *analysis.Run, file, req int, kind string) (name, answer string) {
	if files := run.Files(); len(files) == 1 {
		d := files[0].Request(req)
		name = d.Name
		if h := files[0].Header(); h.Replica != nil { // the others had nothing in the window
			name += " on " + fleet.Name(h)
		}
		return name + idsOf(d), d.Answer.Text + otherDelay(d, kind)
	}
	d := run.Request(file, req)
	name = d.FullName + " on " + d.Engine + idsOf(&d.Detail)
	if s := d.Story; s != nil && s.Prefill != nil && s.Decode != nil {
		return name, s.Text
	}
	answer = d.Answer.Text + otherDelay(&d.Detail, kind)
	if d.Elsewhere.Tokens > 0 {
		answer += " " + d.Elsewhere.Text
	}
	return name, answer
}

// idsOf gives what a client's log or a tracer knows a request by. A client chooses its id, which may be of any length.
func idsOf(d *analysis.Detail) string {
	var ids []string
	if d.ID != "" && d.ID != d.Name {
		ids = append(ids, fmt.Sprintf("id %.120s", d.ID))
	}
	if d.TraceID != "" {
		ids = append(ids, "trace "+d.TraceID)
	}
	if len(ids) == 0 {
		return ""
	}
	return " (" + strings.Join(ids, ", ") + ")"
}

// otherDelay explains the wait that passed the limit, where the answer is about a longer delay of the same request.
func otherDelay(d *analysis.Detail, kind string) string {
	isAnswered := func(s float64) bool { return math.Abs(s-d.Answer.Seconds) < 1e-6 }
	switch first := d.ToFirstToken; {
	case kind == trigger.TTFT && first != nil && len(first.Parts) > 0 && !isAnswered(first.Seconds):
		main := slices.MaxFunc(first.Parts, func(a, b analysis.Part) int { return cmp.Compare(a.Seconds, b.Seconds) })
		return fmt.Sprintf(" The largest part of its wait for the first, %s: %s.", seconds(main.Seconds), main.Text)
	case kind == trigger.ITL && len(d.Gaps) > 0 && isAnswered(cmp.Or(first, &d.Life).Seconds):
		return fmt.Sprintf(" Its longest wait between two tokens, %s: %s.", seconds(d.Gaps[0].Seconds), d.Gaps[0].Text)
	}
	return ""
}
