package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// exporter writes the snapshot form. It sees each event after the state has.
type exporter struct {
	w       io.Writer
	s       *state.State
	started bool
	moved   bool // the state has changed since the latest snapshot
	names   map[int]requestName
	steps   map[int]*stepJSON // the admissions of each step in flight
	next    stepJSON          // ops since the latest Schedule or Complete
	reasons map[int]string    // of the requests in next.Finished
	ended   []int             // handles of the requests that ended since the held step
	ending  []int             // those that ended with it, which an imported step may name once more
	// A step is held until the next one, because its text follows it. Lines that come between wait with it.
	held  *lineJSON
	after bytes.Buffer
	late  map[int]string // text that missed its step
}

type requestName struct {
	id  string
	seq int
}

type lineJSON struct {
	Type      string  `json:"type"`
	Step      int     `json:"step"`
	Timestamp float64 `json:"timestamp"`
	Payload   any     `json:"payload"`
}

type requestJSON struct {
	RequestID string `json:"request_id"`
	SeqID     int    `json:"seq_id"`
	Prompt    string `json:"prompt"`
	PromptLen int    `json:"prompt_len"`
	MaxTokens int    `json:"max_tokens"`
}

type stepJSON struct {
	DurationMS  float64       `json:"duration_ms"`
	Tokens      int           `json:"num_tokens"`
	Seqs        int           `json:"num_seqs"`
	PrefillSeqs int           `json:"num_prefill_seqs"`
	DecodeSeqs  int           `json:"num_decode_seqs"`
	Deltas      []deltaJSON   `json:"deltas"`
	Admitted    []int         `json:"newly_admitted"`
	Finished    []string      `json:"finished"`
	Preempted   []int         `json:"preempted"`
	Snapshot    *snapshotJSON `json:"snapshot,omitempty"`
}

type deltaJSON struct {
	RequestID string  `json:"request_id"`
	Text      string  `json:"new_text"`
	Finished  bool    `json:"finished"`
	Reason    *string `json:"finish_reason"`

	req int
}

func newExporter(w io.Writer, s *state.State) *exporter {
	x := &exporter{w: w, s: s, names: map[int]requestName{}, steps: map[int]*stepJSON{}}
	x.reasons, x.late = map[int]string{}, map[int]string{}
	s.OnOp = x.noteOp
	return x
}

func (x *exporter) noteOp(op *event.Op, r *state.Request, _ []int32) {
	switch op.Kind {
	case event.OpAdmit:
		x.next.Admitted = append(x.next.Admitted, x.names[r.Req].seq)
	case event.OpPreempt:
		x.next.Preempted = append(x.next.Preempted, x.names[r.Req].seq)
	case event.OpFinish:
		x.next.Finished = append(x.next.Finished, x.names[r.Req].id)
		x.reasons[r.Req] = op.Reason
	}
}

// begin writes the opening snapshot, before the first event is applied, unless that event is a snapshot itself.
func (x *exporter) begin(e *event.Event, start float64) error {
	if x.started || e.IsAnnotation() {
		return nil
	}
	x.started = true
	if _, isKeyframe := e.Payload.(*event.Keyframe); isKeyframe || x.s.Header.Source == event.Imported {
		return nil
	}
	return x.put(lineJSON{"snapshot", 0, min(start, e.Time), x.snapshot(0, nil)})
}

func (x *exporter) write(e *event.Event) error {
	switch p := e.Payload.(type) {
	case *event.Request:
		name := x.name(p)
		if x.moved = x.s.Header.Source != event.Imported; !p.Unseen {
			return x.put(lineJSON{"request", e.Step, e.Time, requestJSON{name.id, name.seq, p.Prompt, p.PromptLen, p.MaxTokens}})
		}
	case *event.Keyframe:
		first := len(x.names) == 0 && x.held == nil
		for _, r := range slices.Concat(p.Running, p.Waiting, p.Aside) {
			x.name(&r.Request)
		}
		if p.Sync || first {
			clear(x.steps)
			return x.put(lineJSON{"snapshot", e.Step, e.Time, x.snapshot(e.Step, nil)})
		}
	case *event.Schedule:
		x.steps[e.Step], x.next.Admitted = &stepJSON{Admitted: x.next.Admitted}, nil
	case *event.Change:
		x.moved = true
	case *event.Complete:
		tokens := 0
		for _, output := range x.s.Done.Outputs {
			tokens += output.Tokens
		}
		if tokens > event.MaxLive {
			return fmt.Errorf("the step generates %d tokens, and the snapshot form takes %d", tokens, event.MaxLive)
		}
		return x.hold(e, x.completed())
	case *event.Patch:
		return x.patched(e, p)
	case *event.Text:
		x.addText(p)
	}
	return nil
}

func (x *exporter) name(r *event.Request) requestName {
	name := requestName{r.Name(), r.Req}
	if r.SeqID != nil {
		name.seq = *r.SeqID
	}
	x.names[r.Req] = name
	return name
}

// completed describes the step that has just completed. Under async scheduling the next one is already decided, and the
// line must still agree with its snapshot: it lists the preemptions that the snapshot is the first to show, and leaves
// out tokens that were granted to a request which an earlier line has ended.
func (x *exporter) completed() *stepJSON {
	done := x.s.Done
	step := x.steps[done.Step]
	if delete(x.steps, done.Step); step == nil {
		step = new(stepJSON)
	}
	step.DurationMS = math.Round((done.End-done.Start)*1e6) / 1e3
	step.Finished, step.Preempted = x.next.Finished, x.next.Preempted
	for _, g := range done.Grants {
		if _, endsNow := x.reasons[g.Req]; !endsNow && x.s.Request(g.Req) == nil {
			continue
		}
		if step.Tokens, step.Seqs = step.Tokens+g.Tokens, step.Seqs+1; g.Decode {
			step.DecodeSeqs++
		}
	}
	step.PrefillSeqs = step.Seqs - step.DecodeSeqs
	for _, output := range done.Outputs {
		for range output.Tokens {
			step.Deltas = append(step.Deltas, deltaJSON{RequestID: x.names[output.Req].id, Text: x.late[output.Req], req: output.Req})
			delete(x.late, output.Req)
		}
		if reason, finished := x.reasons[output.Req]; finished {
			last := &step.Deltas[len(step.Deltas)-1]
			last.Finished, last.Reason = true, &reason
		}
	}
	for _, req := range slices.Sorted(maps.Keys(x.reasons)) {
		x.ended = append(x.ended, req)
		x.bringForward(step, x.names[req].seq)
	}
	clear(x.reasons)
	x.next.Finished, x.next.Preempted = nil, nil
	step.Snapshot = x.snapshot(done.Step, nil)
	return step
}

// bringForward moves to step the admission, by a later step in flight, of a request that step's snapshot shows gone.
func (x *exporter) bringForward(step *stepJSON, seq int) {
	for _, later := range x.steps {
		if i := slices.Index(later.Admitted, seq); i >= 0 {
			later.Admitted, step.Admitted = slices.Delete(later.Admitted, i, i+1), append(step.Admitted, seq)
		}
	}
}

func (x *exporter) patched(e *event.Event, p *event.Patch) error {
	var snapshot *snapshotJSON
	if p.Pool != nil {
		snapshot = x.snapshot(e.Step, p.Pool)
	}
	x.ended = append(x.ended, p.Gone...)
	r := p.Report
	if r == nil {
		return x.put(lineJSON{"snapshot", e.Step, e.Time, snapshot})
	}
	step := &stepJSON{DurationMS: r.DurationMS, Tokens: r.Tokens, Seqs: r.Seqs, PrefillSeqs: r.PrefillSeqs, DecodeSeqs: r.DecodeSeqs}
	step.Snapshot = snapshot
	for _, d := range r.Deltas {
		step.Deltas = append(step.Deltas, deltaJSON{RequestID: x.names[d.Req].id, Text: d.Text, Finished: d.Finished})
		if d.Reason != "" {
			step.Deltas[len(step.Deltas)-1].Reason = &d.Reason
		}
	}
	for _, req := range r.Admitted {
		step.Admitted = append(step.Admitted, x.names[req].seq)
	}
	for _, req := range r.Preempted {
		step.Preempted = append(step.Preempted, x.names[req].seq)
	}
	for _, req := range r.Finished {
		step.Finished = append(step.Finished, x.names[req].id)
	}
	return x.hold(e, step)
}

func (x *exporter) addText(text *event.Text) {
	if x.held != nil {
		deltas := x.held.Payload.(*stepJSON).Deltas
		if i := slices.IndexFunc(deltas, func(d deltaJSON) bool { return d.req == text.Req }); i >= 0 {
			deltas[i].Text += text.Text
			return
		}
	}
	if x.s.Request(text.Req) != nil {
		x.late[text.Req] += text.Text
	}
}

func (x *exporter) hold(e *event.Event, step *stepJSON) error {
	err := x.release()
	// Readers of the form expect [] and not null.
	step.Deltas, step.Finished = append([]deltaJSON{}, step.Deltas...), append([]string{}, step.Finished...)
	step.Admitted, step.Preempted = append([]int{}, step.Admitted...), append([]int{}, step.Preempted...)
	x.held, x.moved = &lineJSON{"step", e.Step, e.Time, step}, false
	for _, req := range x.ending {
		delete(x.names, req)
		delete(x.late, req)
	}
	x.ending, x.ended = x.ended, x.ending[:0]
	return err
}

func (x *exporter) put(line lineJSON) error {
	if x.held != nil {
		return encodeLine(&x.after, line)
	}
	return encodeLine(x.w, line)
}

func (x *exporter) release() error {
	if x.held == nil {
		return nil
	}
	if err := encodeLine(x.w, *x.held); err != nil {
		return err
	}
	x.held = nil
	_, err := x.after.WriteTo(x.w)
	return err
}

// close writes what is held, and a last snapshot if something happened after the last step.
func (x *exporter) close(step int) error {
	if err := x.release(); err != nil || (x.started && !x.moved) {
		return err
	}
	at := x.s.Time
	if !x.started {
		at = 0
	}
	return x.put(lineJSON{"snapshot", step, at, x.snapshot(step, nil)})
}

func encodeLine(w io.Writer, line lineJSON) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc.Encode(line)
}
