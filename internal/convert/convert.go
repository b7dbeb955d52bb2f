// Package convert is `kvreel convert`: it writes a recording again, cut, redacted or in another form.
package convert

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/recorder/analysis/perfetto"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// The forms that a recording can be written in.
const (
	Events    = "events"
	Snapshots = "snapshots"
	Perfetto  = "perfetto"
)

// Job says what to make of a recording.
type Job struct {
	Output, Format string
	From, To       float64 // seconds on the recording's clock; infinite for no cut
	Redact, Force  bool
	KeepCues       bool // when redacting
}

// SnapshotWarnings says what the snapshot form cannot show of an engine, where a reader of that form would be misled.
func SnapshotWarnings(h *event.Header) []string {
	var lost []string
	if len(h.Groups) > 1 || len(h.Groups) == 1 && h.Groups[0].Kind != event.FullAttention {
		lost = append(lost, "cache groups")
	}
	if h.Settings.NumSpeculativeTokens > 0 {
		lost = append(lost, "drafts")
	}
	if h.Settings.KVConnector != "" {
		lost = append(lost, "KV connector")
	}
	if lost == nil {
		return nil
	}
	return []string{"the snapshot form cannot show this engine's " + strings.Join(lost, " or ") +
		", so `check` may find faults in the new file, and simulating it would be of another engine: keep the events for both"}
}

// sink is a writer of one of the forms.
type sink interface {
	Write(*event.Event) error
	Close() error
}

// Run converts the recording that r has opened at path. A failure leaves the old output. cues counts those that
// lie in the range, whether or not they were kept.
func (j Job) Run(path string, r *store.Reader) (cues int, err error) {
	redactor := store.Redactor{KeepCues: j.KeepCues}
	err = j.write(path, r, func(e *event.Event) bool {
		if _, isCue := e.Payload.(*event.Cue); isCue && j.From <= e.Time && e.Time <= j.To {
			cues++
		}
		return !j.Redact || redactor.Redact(e)
	})
	return cues, err
}

// write writes the events that keep accepts, as it leaves them.
func (j Job) write(path string, r *store.Reader, keep func(*event.Event) bool) error {
	keep(&event.Event{Payload: r.Header})
	old := j.openReplaced(r.Header)
	defer old.close()
	file, err := outfile.Create(j.Output, outfile.Options{
		Inputs: []string{path}, Force: &j.Force, Checked: old != nil, Compressed: j.Format == Perfetto,
	})
	if err != nil {
		return err
	}
	defer file.Abort()
	out, err := j.newSink(file, r)
	if err != nil {
		return err
	}
	cut, err := store.NewCut(r.Header, j.From, j.To, func(e *event.Event) error {
		old.match(e)
		return out.Write(e)
	})
	if err != nil {
		return err
	}
	if err := j.copyEvents(r, cut, keep); err != nil {
		return err
	}
	if err := errors.Join(cut.Close(), out.Close()); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if !old.covered() {
		return fmt.Errorf("%s holds a recorded run, and the new file would lack some of it: name another output, or give --force to replace it", j.Output)
	}
	return file.Commit()
}

func (j Job) newSink(file *outfile.File, r *store.Reader) (sink, error) {
	if j.Format == Perfetto {
		return perfetto.NewWriter(file, r.Header, store.CompressionFor(j.Output)) // it refuses zstd, which Perfetto cannot open
	}
	return file.Recording(r.Header, store.Options{Snapshots: j.Format == Snapshots, Start: max(r.Start, j.From)})
}

// copyEvents passes on the events that keep accepts. The copy of a file that was cut short ends by saying so.
func (j Job) copyEvents(r *store.Reader, cut *store.Cut, keep func(*event.Event) bool) error {
	end, ended := event.Event{Time: r.Start, Payload: &event.End{Reason: "the original was cut short"}}, false
	err := r.Each(func(e *event.Event) error {
		if e.Time <= j.To {
			end.Step, end.Time = max(end.Step, e.Step), max(end.Time, e.Time)
		}
		if _, isEnd := e.Payload.(*event.End); isEnd {
			ended = true
		}
		if !keep(e) {
			return nil
		}
		return cut.Write(e)
	})
	if err != nil || ended || len(r.Warnings) == 0 {
		return err
	}
	return cut.Write(&end)
}
