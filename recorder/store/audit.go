package store

import (
	"bytes"
	"math"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
)

// Audit works out from a stream of events what the file's index should say, which a Reel otherwise takes on trust.
type Audit struct {
	now       Frame         // as if one began here
	keyframes map[int]Frame // by line
}

// NewAudit returns an Audit that has seen the header.
func NewAudit() *Audit {
	a := &Audit{now: Frame{Time: -event.MaxTimeSeconds, Step: math.MinInt32}}
	a.keyframes = map[int]Frame{1: a.now}
	return a
}

// Note takes the next event, from that line.
func (a *Audit) Note(e *event.Event, line int) {
	if e.IsAnnotation() {
		return
	}
	a.now.Time = max(a.now.Time, e.Time)
	if startsStep(e) {
		a.now.Steps, a.now.Step = a.now.Steps+1, max(a.now.Step, e.Step)
	}
	if k, ok := e.Payload.(*event.Keyframe); ok {
		a.now.Sync = k.Sync
		a.keyframes[line] = a.now
	}
}

// Verify reads every frame of the file whose events were noted, and reports the first that is not what the index says.
func (a *Audit) Verify(r *Reel) error {
	wrong := func(line int, format string, args ...any) error {
		return &input.Error{File: r.name, Line: line, Err: badIndex(format, args...)}
	}
	line := 1
	for i, said := range r.Index.Frames {
		f, err := r.unpack(i)
		if err != nil {
			return err
		}
		is, isKeyframe := a.keyframes[line]
		timeless := said.Time == -event.MaxTimeSeconds && (i == 0 || r.Header.Source == event.Observed)
		switch {
		case said.Line != line:
			return wrong(line, "frame %d begins here and not at line %d", i+1, said.Line)
		case !isKeyframe:
			return wrong(line, "frame %d does not begin with a keyframe", i+1)
		case said.Time != is.Time && !timeless:
			return wrong(line, "frame %d begins at %g s and not at %g s", i+1, is.Time, said.Time)
		case said.Steps != is.Steps || said.Step != is.Step || (is.Sync && !said.Sync):
			return wrong(line, "its steps, step or sync for frame %d differ from the events'", i+1)
		}
		line += bytes.Count(f.text, []byte{'\n'})
	}
	if r.Index.Steps != a.now.Steps || (r.Index.End < a.now.Time) {
		return wrong(0, "it has %d steps up to %g s, and the events have %d up to %g s", r.Index.Steps, r.Index.End, a.now.Steps, a.now.Time)
	}
	return nil
}
