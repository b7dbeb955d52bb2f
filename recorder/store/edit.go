package store

import (
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// Redactor strips text and request ids from events. The zero value is ready to use.
type Redactor struct{ clients int }

// Redact changes e in place, and reports whether to keep it. Requests are renamed after their handles. Cues and unknown
// annotations go, because they may quote anything.
func (r *Redactor) Redact(e *event.Event) bool {
	switch p := e.Payload.(type) {
	case *event.Header:
		p.Title = ""
	case *event.Request:
		redactRequest(p)
	case *event.Keyframe:
		for _, list := range [][]event.RequestState{p.Running, p.Waiting, p.Aside} {
			for i := range list {
				redactRequest(&list[i].Request)
			}
		}
		for i := range p.Steps {
			p.Steps[i].Report = redactReport(p.Steps[i].Report)
		}
	case *event.Patch:
		p.Report = redactReport(p.Report)
	case *event.Client:
		r.clients++
		if p.ID = fmt.Sprintf("client-%d", r.clients); p.Error != "" {
			p.Error = "failed"
		}
	case *event.Text, *event.Cue, *event.Unknown:
		return false
	}
	return true
}

func redactRequest(r *event.Request) {
	r.ID, r.Prompt, r.Pieces = "", "", nil
	r.ID = r.Name()
}

func redactReport(report *event.Report) *event.Report {
	if report == nil {
		return nil
	}
	bare := *report
	bare.Deltas = slices.Clone(report.Deltas)
	for i := range bare.Deltas {
		bare.Deltas[i].Text = ""
	}
	return &bare
}
