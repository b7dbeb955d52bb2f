// Package convert is `kvreel convert`: it writes a recording again, cut, redacted or in another form.
package convert

import (
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/kvreel/kvreel/internal/excerpt"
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

// Result is what a user should know of a conversion.
type Result struct {
	Warnings []string
	Cues     int // those that lie in the range, whether or not they were kept
}

// Watch is told as each file begins, with a function that says how far it has been read. It returns one to call at its end.
type Watch func(path string, progress func() (done, total int64)) (stop func())

// conversion is a Job under way.
type conversion struct {
	Job
	Result
	inputs []string
	watch  Watch
	needs  *excerpt.Needs
}

// Run converts a recording, or the files of one run. A failure leaves the old outputs.
func (j Job) Run(paths []string, watch Watch) (Result, error) {
	c := &conversion{Job: j, inputs: paths, watch: watch, needs: j.needs(paths)}
	if len(paths) > 1 {
		err := c.convertRun()
		return c.Result, err
	}
	file, err := c.stage(paths[0], j.Output)
	if err == nil {
		defer file.Abort()
		err = file.Commit()
	}
	return c.Result, err
}

// needs returns what a cut's prompts need of the past. If the inputs cannot be read twice it returns nil, for all of it.
func (j Job) needs(paths []string) *excerpt.Needs {
	if math.IsInf(j.From, -1) {
		return nil
	}
	for _, path := range paths {
		if info, err := os.Stat(path); path == "-" || err != nil || !info.Mode().IsRegular() {
			return nil
		}
	}
	needs, _ := excerpt.Scan(paths, j.From, j.To) // the conversion meets the same fault, and reports it
	return needs
}

// stage writes a recording's output, which is left for the caller to commit or abort.
func (c *conversion) stage(path, output string) (staged *outfile.File, err error) {
	r, err := c.open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	old := c.openReplaced(output, r.Header)
	defer old.close()
	file, err := outfile.Create(output, outfile.Options{Inputs: c.inputs, Force: &c.Force, Checked: old != nil, Compressed: c.Format == Perfetto})
	if err != nil {
		return nil, err
	}
	defer func() {
		if staged == nil {
			file.Abort()
		}
	}()
	out, err := c.newSink(file, r.Reader)
	if err != nil {
		return nil, err
	}
	err = c.copy(r, func(e *event.Event) error {
		old.match(e)
		return out.Write(e)
	})
	if err != nil {
		return nil, err
	}
	if err := out.Close(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if !old.covered() {
		return nil, fmt.Errorf("%s holds a recorded run, and the new file would lack some of it: name another output, or give --force to replace it", output)
	}
	if c.Format == Snapshots {
		c.Warnings = append(c.Warnings, SnapshotWarnings(r.Header)...)
	}
	return file, nil
}

// source is a recording that is being converted. Its header is already as the output will have it.
type source struct {
	*store.Reader
	path     string
	redactor store.Redactor
}

func (c *conversion) open(path string) (*source, error) {
	r, err := store.Open(path)
	if err != nil {
		return nil, err
	}
	s := &source{r, path, store.Redactor{KeepCues: c.KeepCues}}
	c.keep(s, &event.Event{Payload: r.Header})
	return s, nil
}

// keep redacts an event if that was asked for, and reports whether the output is to have it.
func (c *conversion) keep(s *source, e *event.Event) bool {
	if _, isCue := e.Payload.(*event.Cue); isCue && c.From <= e.Time && e.Time <= c.To {
		c.Cues++
	}
	return !c.Redact || s.redactor.Redact(e)
}

// copy passes the events of the range to write.
func (c *conversion) copy(s *source, write func(*event.Event) error) error {
	if s.Header.Replica != nil && s.Start > c.To { // a Cut does not see the header's time, and would take it for idle
		return fmt.Errorf("%s: %w", s.path, store.ErrEmptyRange)
	}
	defer c.watch(s.path, s.Progress)()
	cut, err := excerpt.New(s.Header, excerpt.Options{From: c.From, To: c.To, Needs: c.needs}, write)
	if err != nil {
		return err
	}
	err = c.copyEvents(s.Reader, cut, func(e *event.Event) bool { return c.keep(s, e) })
	c.Warnings = append(c.Warnings, s.Warnings...)
	if err != nil {
		return err
	}
	if err := cut.Close(); err != nil {
		return fmt.Errorf("%s: %w", s.path, err)
	}
	return nil
}

func (j Job) newSink(file *outfile.File, r *store.Reader) (sink, error) {
	if j.Format == Perfetto {
		return perfetto.NewWriter(file, r.Header, store.CompressionFor(j.Output)) // it refuses zstd, which Perfetto cannot open
	}
	return file.Recording(r.Header, store.Options{Snapshots: j.Format == Snapshots, Start: max(r.Start, j.From), Background: true})
}

// copyEvents passes on the events that keep accepts. The copy of a file that was cut short ends by saying so.
func (j Job) copyEvents(r *store.Reader, cut *excerpt.Cut, keep func(*event.Event) bool) error {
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
