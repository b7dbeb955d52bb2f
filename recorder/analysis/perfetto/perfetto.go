// Package perfetto exports a recording in the Trace Event JSON format, which Perfetto and chrome://tracing open.
package perfetto

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// Perfetto groups tracks by process, and sorts a process's tracks by thread. Each recording is two processes.
const (
	stepTrack  = 1
	eventTrack = 2
	limitTrack = 3
	firstRow   = 10
)

// Writer takes a recording's events and writes its trace on Close.
type Writer struct {
	all              []*analysis.Analysis
	analysis         *analysis.Analysis // the one being read or written
	engine, requests int                // its processes
	dst              io.Writer
	gzip             bool

	out      *bufio.Writer
	origin   float64
	err      error
	written  int
	counters map[string]float64
}

// NewWriter returns a Writer for the recording that has this header.
func NewWriter(dst io.Writer, h *event.Header, compression store.Compression) (*Writer, error) {
	if compression == store.Zstd {
		return nil, errors.New("a Perfetto trace is plain or gzip: end its name in .json or .json.gz")
	}
	w := &Writer{dst: dst, gzip: compression == store.Gzip}
	if err := w.Next(h); err != nil {
		return nil, err
	}
	return w, nil
}

// Next begins another recording of the same run, to which the events that follow belong.
func (w *Writer) Next(h *event.Header) error {
	a, err := analysis.New(h)
	if err == nil {
		w.all, w.analysis = append(w.all, a), a
	}
	return err
}

// Write takes the next event.
func (w *Writer) Write(e *event.Event) error { return w.analysis.Apply(e) }

// Close writes the trace. It does not close the destination.
func (w *Writer) Close() error {
	if !w.gzip {
		return w.write(w.dst)
	}
	packed := gzip.NewWriter(w.dst)
	return errors.Join(w.write(packed), packed.Close())
}

type args map[string]any

type traceEvent struct {
	Phase    string `json:"ph"`
	Name     string `json:"name"`
	Category string `json:"cat,omitempty"`
	Process  int    `json:"pid"`
	Thread   int    `json:"tid"`
	Time     int64  `json:"ts"`
	Duration *int64 `json:"dur,omitempty"`
	Scope    string `json:"s,omitempty"`
	Args     any    `json:"args,omitempty"`
}

func (w *Writer) write(dst io.Writer) error {
	w.out = bufio.NewWriterSize(dst, 1<<16)
	for _, a := range w.all {
		from, _ := a.Extent()
		w.origin = min(w.origin, from) // Perfetto drops what comes before zero
	}
	a, h := w.all[0], w.all[0].Header()
	about, err := json.Marshal(args{"source": h.Source, "caveats": a.Caveats(), "settings": h.Settings, "zero_s": w.origin, "zero_utc": a.UTC(w.origin)})
	if err != nil {
		return err
	}
	w.put(`{"displayTimeUnit":"ms","metadata":` + string(about) + `,"traceEvents":[`)
	for i, a := range w.all {
		w.analysis, w.engine, w.requests, w.counters = a, 2*i+1, 2*i+2, map[string]float64{}
		w.writeRecording()
	}
	w.put("\n]}\n")
	return errors.Join(w.err, w.out.Flush())
}

func (w *Writer) writeRecording() {
	h := w.analysis.Header()
	about := string(h.Source)
	if len(w.all) > 1 {
		if n := fleet.Restart(h); n > 0 {
			about = fmt.Sprintf("restart %d, %s", n, about)
		}
		about = fleet.Name(h) + ", " + about
	}
	w.name("process_name", w.engine, 0, fmt.Sprintf("Engine (%s)", about))
	w.name("process_name", w.requests, 0, fmt.Sprintf("Requests (%s)", about))
	w.name("thread_name", w.engine, stepTrack, "Steps")
	w.name("thread_name", w.engine, eventTrack, "Events")
	w.name("thread_name", w.engine, limitTrack, "Why admission stopped")
	w.writeEvents()
	w.writeLimits()
	w.writeSteps()
	w.writeRequests()
	if h.Source == event.Observed {
		w.writeGauges()
	}
}

func (w *Writer) put(text string) {
	if w.err == nil {
		_, w.err = w.out.WriteString(text)
	}
}

func (w *Writer) emit(e traceEvent) {
	if w.err != nil {
		return
	}
	line, err := json.Marshal(e)
	w.written++
	if w.written > 1 {
		w.put(",")
	}
	w.put("\n" + string(line))
	w.err = cmp.Or(w.err, err)
}

// micros rounds to whole microseconds, so that a slice and those nested in it end at exactly the same time.
func (w *Writer) micros(t float64) int64 { return int64(math.Round(max(t-w.origin, 0) * 1e6)) }

func (w *Writer) name(kind string, process, thread int, name string) {
	w.emit(traceEvent{Phase: "M", Name: kind, Process: process, Thread: thread, Args: args{"name": name}})
}

func (w *Writer) slice(process, thread int, category, name string, from, to int64, details any) {
	w.emit(traceEvent{Phase: "X", Name: name, Category: category, Process: process, Thread: thread, Time: from, Duration: new(to - from), Args: details})
}

// count writes a counter's value if it has changed.
func (w *Writer) count(name, series string, t, value float64) {
	if last, ok := w.counters[name+series]; !ok || last != value {
		w.counters[name+series] = value
		w.emit(traceEvent{Phase: "C", Name: name, Process: w.engine, Time: w.micros(t), Args: args{series: value}})
	}
}

func (w *Writer) writeEvents() {
	instant := func(t float64, name, text string) {
		w.emit(traceEvent{Phase: "i", Name: name, Category: "event", Process: w.engine, Thread: eventTrack, Time: w.micros(t), Scope: "t", Args: args{"text": text}})
	}
	for _, caveat := range w.analysis.Caveats() {
		from, _ := w.analysis.Extent()
		instant(from, "caveat", caveat)
	}
	for e := range w.analysis.Entries("preempt", "reset", "gap", "pause", "unpause") {
		instant(e.Time, e.Kind, e.Text)
	}
	for _, cue := range w.analysis.Cues() {
		instant(cue.Time, "cue", strings.TrimSpace(cue.Title+" "+cue.Caption))
	}
}

func (w *Writer) writeSteps() {
	var free int64 // when the previous slice ends
	for s := range w.analysis.Steps(analysis.Range{}) {
		w.count("requests", "running", s.Scheduled, float64(s.Running))
		w.count("requests", "waiting", s.Scheduled, float64(s.Waiting))
		w.count("blocks", "in use", s.Scheduled, float64(s.Used))
		w.count("blocks", "cached, idle", s.Scheduled, float64(s.Cached))
		w.count("tokens", "scheduled", s.Scheduled, float64(s.Tokens))
		if !s.Seconds.Known() {
			continue
		}
		details := args{"step": s.Number, "tokens": s.Tokens}
		name := "step"
		if s.Prefill != nil {
			name, details["prefill"] = "step with prefill", s.Prefill.Name
		}
		if s.Stop != "" {
			details["admission_stopped"] = s.Stop
		}
		from := max(w.micros(float64(s.End-s.Seconds)), free)
		free = max(w.micros(float64(s.End)), from)
		w.slice(w.engine, stepTrack, "step", name, from, free, details)
	}
}

// writeRequests gives each row of the lanes a track, with a slice for each request and its phases nested in it.
func (w *Writer) writeRequests() {
	rows := map[int]*analysis.Row{}
	table := w.analysis.Requests(analysis.TableQuery{})
	for i := range table.Rows {
		rows[table.Rows[i].Req] = &table.Rows[i]
	}
	named := -1
	for _, bar := range w.analysis.Lanes(analysis.LaneQuery{}).Bars {
		track := firstRow + bar.Row
		if bar.Row != named {
			w.name("thread_name", w.requests, track, "Lane")
			named = bar.Row
		}
		from := w.micros(bar.Start)
		w.slice(w.requests, track, "request", bar.Name, from, w.micros(bar.Segments[len(bar.Segments)-1].End), rows[bar.Req])
		for _, s := range bar.Segments {
			if to := w.micros(s.End); to > from {
				w.slice(w.requests, track, "phase", s.Phase.String(), from, to, nil)
				from = to
			}
		}
	}
}

// writeGauges writes what the server's metrics said, at about the rate at which they were read.
func (w *Writer) writeGauges() {
	from, to := w.analysis.Extent()
	series := w.analysis.Series(analysis.Range{}, int(min(2*(to-from), math.MaxInt32))+1)
	for _, line := range series.Lines {
		name := map[string]string{"running": "requests", "waiting": "requests", "pool_usage": "share of blocks"}[line.Key]
		for i, v := range line.Values {
			if name != "" && v.Known() {
				w.count(name, line.Label, series.From+float64(i)*series.Width, float64(v))
			}
		}
	}
}
