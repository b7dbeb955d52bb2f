package work

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// droppedFile is a file that the user has dropped on the page.
type droppedFile []byte

func (f droppedFile) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(f).ReadAt(p, offset)
}

func (f droppedFile) Open() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(f)), nil }

// chatRun is a simulation of some chats, and how to write it.
type chatRun struct {
	options  store.Options
	settings map[string]string
	delay    float64      // added to every arrival
	source   event.Source // that the file claims, if it is not a simulation's
}

func (c chatRun) file(t *testing.T) droppedFile {
	t.Helper()
	w, err := workload.Generate("gen:chat,sessions=12,turns=3,rate=4,think=2,output=30", workload.Options{})
	succeed(t, err)
	for i := range w.Requests {
		w.Requests[i].Arrival += c.delay
	}
	if c.settings == nil {
		c.settings = map[string]string{"num_blocks": "300"}
	}
	config, err := sim.Configure(w, sim.Options{Values: c.settings})
	succeed(t, err)
	simulation := sim.Simulation{Config: config, Workload: w}
	header := simulation.Header()
	if c.source != "" {
		header.Source, header.Timing, header.Tap = c.source, "", 2
	}
	var file bytes.Buffer
	writer, err := store.NewWriter(&file, header, c.options)
	succeed(t, err)
	_, err = simulation.Run(t.Context(), writer.Write)
	succeed(t, errors.Join(err, writer.Close()))
	return file.Bytes()
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// workerPage calls a Service as the page does.
type workerPage struct {
	t *testing.T
	Service
	last int // the number of the latest recording
}

func lastReply[A, R any](p *workerPage, m Method[A, R], args A, file File, recordings ...int) (result R, err error) {
	text, err := json.Marshal(args)
	succeed(p.t, err)
	var last Reply
	p.Handle(Call{Method: m.Name, Recordings: recordings, Args: text, File: file}, func(r Reply) {
		if !r.More {
			last = r
		}
	})
	if last.Error != "" {
		return result, errors.New(last.Error)
	}
	return result, json.Unmarshal(last.Body, &result)
}

// open reads a file into a copy. The worker keeps one that fails, or is no recording, for a what-if.
func (p *workerPage) open(file File) int {
	p.last++
	_, _ = lastReply(p, Open, OpenArgs{Name: "run.jsonl", Copy: true}, file, p.last)
	return p.last
}

func (p *workerPage) prepare(id int) Setup {
	p.t.Helper()
	setup, err := lastReply(p, Prepare, struct{}{}, nil, id)
	succeed(p.t, err)
	return setup
}

func (p *workerPage) simulate(source int, changes map[string]string) int {
	p.t.Helper()
	p.last++
	_, err := lastReply(p, Simulate, SimulateArgs{Name: "what if", Changes: changes}, nil, p.last, source)
	succeed(p.t, err)
	return p.last
}

func (p *workerPage) compare(within analysis.Range, a, b int) Contrast {
	p.t.Helper()
	c, err := lastReply(p, Compare, within, nil, a, b)
	succeed(p.t, err)
	return c
}

func (p *workerPage) summary(id int, within analysis.Range) analysis.Summary {
	p.t.Helper()
	digest, err := lastReply(p, Summary, within, nil, id)
	succeed(p.t, err)
	return digest.Summary
}

func shiftByKey(t *testing.T, all []analysis.Shift, key string) analysis.Shift {
	t.Helper()
	i := slices.IndexFunc(all, func(s analysis.Shift) bool { return s.Key == key })
	if i < 0 {
		t.Fatalf("there is no %s in %v", key, all)
	}
	return all[i]
}
