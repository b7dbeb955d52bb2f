package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// A seek replays up to one frame, so frames are bounded by work: a unit for each byte, and for each block or running
// request that an event touches. They are also kept several times their keyframe's size, which bounds its share.
const (
	minFrameWork        = 3 << 17
	frameWorkByKeyframe = 2.5
	flushInterval       = 500 * time.Millisecond
)

// Options says how to write a recording.
type Options struct {
	Compression Compression
	Live        bool    // flush twice a second
	Snapshots   bool    // write the snapshot form
	Start       float64 // the header's timestamp
	// Background compresses and writes on another goroutine, up to 1 MB of lines behind. The bytes are the same, but a
	// failure of the file is reported that much later, and at the latest by Flush or Close.
	Background bool

	frameWork int // replaces the spacing of keyframes, in tests
}

// Writer writes a recording, adding keyframes and, to zstd, an index. Any goroutine may call its methods.
type Writer struct {
	mu       sync.Mutex
	out      io.Writer
	sink     *sink
	text     outlet // leads to sink
	options  Options
	state    *state.State
	exporter *exporter // nil unless the snapshot form is written
	indexer  indexer
	line     []byte
	step     int // of the latest event
	work     int // since the latest keyframe
	workGoal int
	dirty    bool
	ended    bool  // an End was written
	err      error // of the file; once set, nothing more is written
	stop     chan struct{}
}

// NewWriter starts a recording on out. If out is an io.WriterAt, Close uses that to say where the index is.
func NewWriter(out io.Writer, h *event.Header, options Options) (*Writer, error) {
	s, err := state.New(h)
	if err != nil {
		return nil, err
	}
	if options.Snapshots && h.Source == event.Observed {
		return nil, errors.New("an observed recording has no pool, so it has no snapshot form")
	}
	w := &Writer{out: out, options: options, state: s, indexer: newIndexer(options.Start), workGoal: minFrameWork, dirty: true}
	if w.sink, err = newSink(out, options); err != nil {
		return nil, err
	}
	if w.text = w.sink; options.Background {
		w.text = newBacklog(w.sink)
	}
	if options.Snapshots {
		w.exporter = newExporter(w.text, s)
	} else if err := w.begin(h); err != nil {
		return nil, err
	}
	if options.Live {
		w.stop = make(chan struct{})
		go w.flushOften(w.stop)
	}
	return w, nil
}

func (w *Writer) begin(h *event.Header) error {
	w.state.OnOp = func(_ *event.Op, _ *state.Request, blocks []int32) { w.work += len(blocks) }
	if w.options.frameWork > 0 {
		w.workGoal = w.options.frameWork
	}
	if w.options.Compression == Zstd {
		if _, err := w.sink.file.Write(pointerFrame(0, 0)); err != nil {
			return err
		}
	}
	w.sink.frameStarts = []int64{w.sink.file.size}
	w.indexer.startFrame(w.state, false)
	return w.writeLine(&event.Event{Time: w.options.Start, Payload: h})
}

// Write adds an event, and keeps no reference to it. An event that the state cannot take is not written, but part of
// it may have been applied: a producer that goes on should write a Gap and a Keyframe.
func (w *Writer) Write(e *event.Event) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return w.err
	}
	if _, isHeader := e.Payload.(*event.Header); isHeader {
		return errors.New("a recording has one header")
	}
	w.dirty = true
	if w.exporter != nil {
		return w.export(e)
	}
	k, isKeyframe := e.Payload.(*event.Keyframe)
	if !isKeyframe && w.keyframeDue(e) {
		own := event.Event{Step: w.step, Time: max(w.state.Time, w.indexer.Start), Payload: w.state.Keyframe()}
		if err := w.writeKeyframe(&own, false); err != nil {
			return err
		}
	}
	before, first := outlineOf(w.state), !w.indexer.moved
	if err := w.state.Apply(e); err != nil {
		return err
	}
	if _, isEnd := e.Payload.(*event.End); isEnd {
		w.ended = true
	} else if !e.IsAnnotation() {
		w.step = max(w.step, e.Step)
	}
	w.work += len(w.state.Running)
	w.indexer.note(e, w.state)
	if !isKeyframe {
		return w.writeLine(e)
	}
	whole := *k
	whole.Totals = &w.state.Totals // so that it alone can resume a fold
	return w.writeKeyframe(&event.Event{Step: e.Step, Time: e.Time, Payload: &whole}, k.Sync || first || outlineOf(w.state) != before)
}

// outline is enough of a state to notice that a keyframe without Sync has changed it, so that playing cannot skip it.
type outline struct {
	counts           state.Counts
	running, waiting int
}

func outlineOf(s *state.State) outline { return outline{s.Pool.Counts, len(s.Running), len(s.Waiting)} }

// keyframeDue prefers the start of a step, where the step before is whole.
func (w *Writer) keyframeDue(next *event.Event) bool {
	if w.work < w.workGoal || w.state.InGap {
		return false
	}
	return startsStep(next) || (w.work >= 2*w.workGoal && (w.indexer.moved || w.state.Header.Source == event.Observed))
}

func startsStep(e *event.Event) bool {
	switch p := e.Payload.(type) {
	case *event.Schedule:
		return true
	case *event.Patch:
		return p.Report != nil
	}
	return false
}

func (w *Writer) writeKeyframe(e *event.Event, sync bool) error {
	if w.options.Compression == Zstd {
		if w.err = w.text.endFrame(); w.err != nil {
			return w.err
		}
		w.indexer.startFrame(w.state, sync)
	}
	err := w.writeLine(e)
	if w.work = 0; w.options.frameWork == 0 {
		w.workGoal = max(minFrameWork, int(frameWorkByKeyframe*float64(len(w.line))))
	}
	return err
}

func (w *Writer) writeLine(e *event.Event) (err error) {
	if w.line, err = e.AppendLine(w.line[:0]); err != nil {
		return err
	}
	w.work += len(w.line)
	w.indexer.lines++
	_, w.err = w.text.Write(w.line)
	return w.err
}

func (w *Writer) export(e *event.Event) error {
	if w.err = w.exporter.begin(e, w.options.Start); w.err != nil {
		return w.err
	}
	if err := w.state.Apply(e); err != nil {
		return err
	}
	w.step = e.Step
	w.err = w.exporter.write(e)
	return w.err
}

// Inspect calls look with the state after the events so far. look must not keep it or call the Writer.
func (w *Writer) Inspect(look func(*state.State)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	look(w.state)
}

// Flush hands all events so far to the file. For zstd, the index that it returns describes the file as it now is.
func (w *Writer) Flush() (*Index, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.flush(); err != nil {
		return nil, err
	}
	return w.indexer.snapshot(w.sink), nil
}

func (w *Writer) flush() error {
	if !w.dirty || w.err != nil {
		return w.err
	}
	if w.dirty, w.err = false, w.text.drain(); w.err == nil {
		w.err = w.sink.flush()
	}
	return w.err
}

func (w *Writer) flushOften(stop <-chan struct{}) {
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	for {
		select {
		case <-stop:
			return
		case <-ticker.C:
			w.mu.Lock()
			_ = w.flush() // the next Write or Close reports it
			w.mu.Unlock()
		}
	}
}

var errClosed = errors.New("the recording is closed")

// Close ends the recording, with an End if it has none. It does not close the file. Calling it again does nothing.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stop != nil {
		close(w.stop)
		w.stop = nil
	}
	if errors.Is(w.err, errClosed) {
		return nil
	}
	err := w.err
	if err == nil {
		err = w.finish()
	}
	_ = w.text.drain() // after a failure too, nothing is written once Close has returned
	w.err = errClosed
	return err
}

func (w *Writer) finish() error {
	if w.exporter != nil {
		if err := w.exporter.close(w.step); err != nil {
			return err
		}
	} else if !w.ended {
		if err := w.writeLine(&event.Event{Step: w.step, Time: w.indexer.End, Payload: &event.End{}}); err != nil {
			return err
		}
	}
	if err := cmp.Or(w.text.endFrame(), w.text.drain()); err != nil {
		return err
	}
	if w.options.Compression != Zstd || w.exporter != nil {
		return w.sink.file.Flush()
	}
	offset := w.sink.file.size
	frame, err := indexFrame(w.indexer.snapshot(w.sink))
	if err != nil {
		return fmt.Errorf("making the index: %w", err)
	}
	if _, err := w.sink.file.Write(frame); err != nil {
		return err
	}
	if err := w.sink.file.Flush(); err != nil {
		return err
	}
	if at, ok := w.out.(io.WriterAt); ok {
		if _, err := at.WriteAt(pointerFrame(offset, int64(len(frame))), 0); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return nil
}
