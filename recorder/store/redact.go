package store

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// Redactor strips from events all that a user, a client or a server wrote: text, names, ids, paths and free-text reasons.
// Numbers, settings and the engine's own one-word reasons stay. The zero value is ready to use.
type Redactor struct {
	// KeepCues keeps a talk as it was written: the cues, with their captions and notes, and the recording's title.
	// Only a save's summary, which no person wrote or read first, is taken out of the captions.
	KeepCues bool

	summary string // of the save whose header came last
	clients int
	labels  *map[string]string // a pointer, so that Redactors can be compared
}

// Redact changes e in place, and reports whether to keep it. Requests are renamed after their handles. Unknown annotations
// go, and cues unless KeepCues is set, because they may quote anything.
func (r *Redactor) Redact(e *event.Event) bool {
	switch p := e.Payload.(type) {
	case *event.Header:
		if p.Saved != nil {
			r.summary = p.Saved.Summary
		}
		redactHeader(p)
		if !r.KeepCues {
			p.Title = ""
		}
	case *event.Request:
		redactRequest(p)
	case *event.Schedule:
		redactOps(p.Ops)
		p.Stop = redactStop(p.Stop)
	case *event.Complete:
		redactOps(p.Ops)
	case *event.Change:
		redactOps(p.Ops)
	case *event.Keyframe:
		redactKeyframe(p)
	case *event.Patch:
		p.Report = redactReport(p.Report)
		for i := range p.Requests {
			p.Requests[i].Status = oneWord(p.Requests[i].Status)
		}
	case *event.Client:
		r.redactClient(p)
	case *event.Life:
		p.Status = knownEnding(p.Status)
	case *event.Past:
		clear(p.Requests.ID)
		for i := range p.Prompts {
			p.Prompts[i].Sketch.LoRAName = ""
		}
	case *event.Gap:
		p.Reason = ""
	case *event.End:
		p.Reason = ""
	case *event.Cue:
		p.Caption = strings.ReplaceAll(p.Caption, r.summary, "")
		return r.KeepCues
	case *event.Text, *event.Unknown:
		return false
	}
	return true
}

// redactHeader leaves word that there was a caveat, because a reader who misses one is misled.
func redactHeader(h *event.Header) {
	h.Model = ""
	if h.Replica != nil {
		h.Replica = new(*h.Replica) // a copy of the header may share it
		h.Replica.Name = ""
	}
	if s := h.Saved; s != nil { // its summary names requests, and its engine may have a name
		h.Saved = &event.Saved{Trigger: oneWord(s.Trigger), Time: s.Time}
	}
	switch {
	case strings.Contains(h.Note, "stand-in"):
		h.Note = "A stand-in took the model's place. The rest of this note was redacted."
	case h.Note != "":
		h.Note = "The original has a caveat, which was redacted."
	}
	if h.Timing != "" { // it names the model, and any file that it was fitted to
		h.Timing = redactedTiming
	}
	maps.DeleteFunc(h.Settings.Other, func(_ string, value any) bool { return strings.ContainsAny(fmt.Sprint(value), `/\`) })
}

func (r *Redactor) redactClient(c *event.Client) {
	r.clients++
	c.ID, c.Reason = fmt.Sprintf("client-%d", r.clients), knownEnding(c.Reason)
	if c.Error != "" {
		c.Error = "failed"
	}
	if c.Label == "" || c.Label == "fresh" || c.Label == "reuse" { // longbench's own
		return
	}
	if r.labels == nil {
		r.labels = &map[string]string{}
	}
	labels := *r.labels
	if labels[c.Label] == "" {
		labels[c.Label] = fmt.Sprintf("label-%d", len(labels)+1)
	}
	c.Label = labels[c.Label]
}

func redactRequest(r *event.Request) {
	r.ID, r.TraceID, r.Prompt, r.Pieces = "", "", "", nil
	r.ID = r.Name()
	if r.Sketch != nil && r.Sketch.LoRAName != "" {
		r.Sketch = new(*r.Sketch) // a state may share it
		r.Sketch.LoRAName = ""
	}
}

func redactKeyframe(k *event.Keyframe) {
	for _, list := range [][]event.RequestState{k.Running, k.Waiting, k.Aside} {
		for i := range list {
			redactRequest(&list[i].Request)
			list[i].Blocked, list[i].Status = oneWord(list[i].Blocked), oneWord(list[i].Status)
		}
	}
	for i := range k.Steps {
		k.Steps[i].Report, k.Steps[i].Stop = redactReport(k.Steps[i].Report), redactStop(k.Steps[i].Stop)
	}
}

func redactOps(ops []event.Op) {
	for i := range ops {
		if op := &ops[i]; op.Kind == event.OpFinish {
			op.Reason = knownEnding(op.Reason)
		} else {
			op.Reason = oneWord(op.Reason)
		}
	}
}

func redactStop(stop event.Stop) event.Stop {
	stop.Reason = event.StopReason(oneWord(string(stop.Reason)))
	return stop
}

func redactReport(report *event.Report) *event.Report {
	if report == nil {
		return nil
	}
	bare := *report
	bare.Deltas = slices.Clone(report.Deltas)
	for i := range bare.Deltas {
		bare.Deltas[i].Text, bare.Deltas[i].Reason = "", knownEnding(bare.Deltas[i].Reason)
	}
	return &bare
}

const (
	redactedReason = "other"
	redactedTiming = "redacted"
)

// redactedClient matches the ids that redactClient gives.
var redactedClient = regexp.MustCompile(`^client-\d+$`)

var word = regexp.MustCompile(`^\w{0,40}$`)

// oneWord keeps a scheduler's reason or status unless it is free text. Engines add such words, so there is no list of them.
func oneWord(reason string) string {
	if word.MatchString(reason) {
		return reason
	}
	return redactedReason
}

// knownEnding keeps only the usual finish reasons and statuses, since a server may give the stop string itself.
func knownEnding(reason string) string {
	switch reason {
	case "", event.FinishStop, event.FinishLength, event.FinishAbort, event.FinishRejected,
		"error", "ignored", "repetition", "tool_calls", "function_call", "content_filter",
		figure.StopOrAbort, "unknown", "waiting", "running", "preempted":
		return reason
	}
	return redactedReason
}
