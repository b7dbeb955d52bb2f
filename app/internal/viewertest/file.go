package viewertest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// File is a file on a host or a disk.
type File struct {
	Contents []byte
	Delay    time.Duration // before each read
	Piece    int           // the most bytes that one read of a stream gives; 0 for any number
	NoRange  bool          // its host can only send all of it
}

// ReadAt implements work.File.
func (f File) ReadAt(p []byte, offset int64) (int, error) {
	time.Sleep(f.Delay)
	if f.NoRange {
		return 0, store.ErrNoIndex
	}
	return bytes.NewReader(f.Contents).ReadAt(p, offset)
}

// Open implements work.File.
func (f File) Open() (io.ReadCloser, error) { return io.NopCloser(&stream{f}), nil }

type stream struct{ File }

func (s *stream) Read(p []byte) (int, error) {
	if len(s.Contents) == 0 {
		return 0, io.EOF // with no delay, so that the last piece comes together with the end
	}
	time.Sleep(s.Delay)
	if s.Piece > 0 {
		p = p[:min(len(p), s.Piece)]
	}
	n := copy(p, s.Contents)
	s.Contents = s.Contents[n:]
	return n, nil
}

type missing struct{}

func (missing) ReadAt([]byte, int64) (int, error) { return 0, fs.ErrNotExist }
func (missing) Open() (io.ReadCloser, error)      { return nil, fs.ErrNotExist }

// Run is a workload to simulate, and how to write it.
type Run struct {
	Workload string // as `kvreel simulate` takes it
	Settings string // as name=value, between spaces
	Options  store.Options
	Delay    float64                                      // seconds added to every arrival
	Frame    int                                          // if positive, the events between keyframes, so that a small file is read in many parts
	Edit     func(*event.Header)                          // if set, changes each header before it is written
	Change   func(*event.Event)                           // if set, changes each event before it is written
	Cue      func(*event.Header, *event.Event) *event.Cue // if set, it may return a cue to follow an event
	Dies     float64                                      // if positive, the time from which the engine is lost
}

// Runs that several tests use.
var (
	// Chat thrashes its cache. It has 240 requests in about 14,000 steps.
	Chat = Run{Workload: "gen:chat,sessions=60,rate=3", Settings: "num_blocks=2000", Options: store.Options{Compression: store.Zstd}}
	// Brief is quick to open, and has waits, hits and evictions.
	Brief = Run{Workload: "gen:chat,sessions=8,turns=3,rate=20,think=0.3,output=20", Settings: "num_blocks=120 max_num_seqs=3 max_model_len=1800"}
	// Scattered sends the turns of each chat to three replicas in turn.
	Scattered = Run{
		Workload: "gen:chat,sessions=10,turns=4,rate=10,think=0.5,output=6",
		Settings: "num_blocks=900 max_model_len=4000 replicas=3 routing=round_robin",
	}
)

// File simulates the run on one engine.
func (r Run) File(t *testing.T) File {
	t.Helper()
	return r.Files(t)[0]
}

// Files simulates the run, and returns a file for each of the replicas that its settings ask for.
func (r Run) Files(t *testing.T) []File {
	t.Helper()
	w, err := workload.Load(r.Workload, workload.Options{})
	succeed(t, err)
	for i := range w.Requests {
		w.Requests[i].Arrival += r.Delay
	}
	values := map[string]string{}
	for setting := range strings.FieldsSeq(r.Settings) {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = value
	}
	config, err := sim.Configure(w, sim.Options{Values: values})
	succeed(t, err)
	simulation := sim.Simulation{Config: config, Workload: w}
	var emits []sim.Emit
	var closers []func() File
	for _, h := range simulation.Headers() {
		if r.Edit != nil {
			r.Edit(h)
		}
		emit, finish := r.write(t, h)
		emits, closers = append(emits, emit), append(closers, finish)
	}
	_, err = simulation.RunReplicas(context.Background(), emits)
	succeed(t, err)
	files := make([]File, len(closers))
	for i, finish := range closers {
		files[i] = finish()
	}
	return files
}

func (r Run) write(t *testing.T, h *event.Header) (emit sim.Emit, finish func() File) {
	var file bytes.Buffer
	writer, err := store.NewWriter(&file, h, r.Options)
	succeed(t, err)
	folded, err := state.New(h)
	succeed(t, err)
	events := 0
	emit = func(e *event.Event) error {
		if folded.InGap {
			return nil
		}
		if r.Dies > 0 && e.Time >= r.Dies {
			e = &event.Event{Step: e.Step, Time: r.Dies, Payload: &event.Gap{Reason: "the engine shut down"}}
		}
		if r.Change != nil {
			r.Change(e)
		}
		events++
		err := errors.Join(writer.Write(e), folded.Apply(e))
		if err == nil && r.Cue != nil {
			if cue := r.Cue(h, e); cue != nil {
				err = writer.Write(&event.Event{Step: e.Step, Time: e.Time, Payload: cue})
			}
		}
		if err == nil && r.Frame > 0 && events%r.Frame == 0 && !e.IsAnnotation() {
			return writer.Write(&event.Event{Step: e.Step, Time: folded.Time, Payload: folded.Keyframe()})
		}
		return err
	}
	return emit, func() File {
		succeed(t, writer.Close())
		return File{Contents: file.Bytes()}
	}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
