package work

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kvreel/kvreel/internal/livestatus"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

// maxCopyBytes is there because WebAssembly's memory ends at 4 GiB with an error that cannot be caught.
const maxCopyBytes = 1 << 30

// OpenArgs says how to read a call's File.
type OpenArgs struct {
	Name string
	// Copy asks for a seekable copy, for a file that has no index. Its bytes come as the Data of the replies.
	Copy bool
}

// Progress is the reply to a call that opens or makes a recording.
type Progress struct {
	Done, Total int64        // in any unit; Total is 0 if unknown
	Events      int          // read so far
	Index       *store.Index // of the copy so far
	Cues        []analysis.Cue
	Warnings    []string
	// FirstArrival is when the first request came, once one has been read. Recordings that are compared meet there.
	FirstArrival *float64
	End          *event.End // once it has been read; a live stream may stay open after it
	// EndsInGap means that what has been read stops in a gap, as the file of an engine that has gone does.
	EndsInGap bool
	Gaps      []Gap // the latest
	HasPast   bool  // it was cut from a longer recording, and tells of what came before
	// With an error, these tell a file that is not there, and one that may be a trace, from a bad recording.
	Missing, Foreign bool
}

// Gap is when a recording lost sight of its engine, and why.
type Gap struct {
	Time   float64
	Reason string
}

// recording is one that is open, or still being read.
type recording struct {
	name     string
	file     File
	ctx      context.Context
	cancel   context.CancelFunc
	analysis *analysis.Analysis
	progress Progress
	measure  func() (done, total int64)
	parts    []*recording // nil unless it stands for their run
	partIDs  []int
	whatIfState
	pacer

	ended        bool     // it has been read or made as far as it will be
	failure      error    // what ended it early
	fileWarnings []string // of the original file

	trying     sync.Mutex                        // held while advice is tried
	stopTrying context.CancelFunc                // ends the latest call that tries it
	tried      atomic.Pointer[experiment.WhatIf] // of the whole recording, once advice has needed it
	advised    atomic.Pointer[advised]           // the latest trials that ran to their end

	writer *store.Writer // of the copy; nil if the file has an index
	copied store.Buffer
	sent   int64
	index  *store.Index
}

// Open reads a recording to its end.
var Open = Method[OpenArgs, Progress]{"open"}

func (j *job) open(args OpenArgs) (Progress, error) {
	progress, err := j.load(args.Name, func(r *recording) error {
		reader, closeFile, err := r.read()
		if err != nil {
			return err
		}
		defer closeFile()
		if err := j.begin(r, reader.Header, reader.Start, args.Copy, reader.Progress); err != nil {
			return err
		}
		err = reader.Each(func(e *event.Event) error { return j.add(r, e) })
		j.mu.Lock()
		defer j.mu.Unlock()
		r.progress.Warnings, r.fileWarnings = reader.Warnings, reader.Warnings
		return err
	})
	progress.Missing, progress.Foreign = errors.Is(err, fs.ErrNotExist), errors.Is(err, store.ErrNotRecording)
	return progress, err
}

// load registers the call's first recording, and reports progress while fill makes it.
func (j *job) load(name string, fill func(*recording) error) (Progress, error) {
	r := &recording{name: name, file: j.File}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.pacer.ctx = r.ctx
	j.mu.Lock()
	if j.recordings == nil {
		j.recordings = map[int]*recording{}
	}
	j.recordings[j.Recordings[0]] = r
	j.loading++
	j.mu.Unlock()
	filled, reported := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(reported)
		j.keepReporting(r, filled)
	}()
	err := func() error {
		defer close(filled)
		return fill(r)
	}()
	<-reported
	j.mu.Lock()
	r.ended, r.failure = true, err
	j.loading--
	j.mu.Unlock()
	progress, data := j.report(r)
	if data != nil {
		j.send(Reply{Data: data, More: true})
	}
	return progress, err
}

// keepReporting tells the page of r's progress until it is filled. Each report costs the page a seek, so they come less
// often when there are many files, and when the page is slow to take them.
func (j *job) keepReporting(r *recording, filled <-chan struct{}) {
	const longestRest = 3 * time.Second
	var sent []byte
	for rest := livestatus.ReportInterval(1); ; {
		select {
		case <-filled:
			return
		case <-time.After(rest):
		}
		start := time.Now()
		progress, data := j.report(r)
		if body, _ := json.Marshal(progress); data != nil || !bytes.Equal(body, sent) { // it holds no value that JSON lacks
			j.send(Reply{Body: body, Data: data, More: true, Paced: true})
			sent = body
		}
		j.mu.Lock()
		rest = max(livestatus.ReportInterval(j.loading), min(3*time.Since(start), longestRest))
		j.mu.Unlock()
	}
}

func (j *job) begin(r *recording, h *event.Header, start float64, makeCopy bool, measure func() (done, total int64)) error {
	return j.locked(func() (err error) {
		if r.measure = measure; makeCopy {
			if r.writer, err = store.NewWriter(&r.copied, h, store.Options{Compression: store.Zstd, Start: start}); err != nil {
				return err
			}
		}
		r.analysis, err = analysis.New(h)
		return err
	})
}

func (j *job) add(r *recording, e *event.Event) error {
	if err := j.apply(r, e); err != nil {
		return err
	}
	return r.paceAfter(e)
}

func (j *job) apply(r *recording, e *event.Event) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch p := e.Payload.(type) {
	case *event.End:
		r.progress.End = new(*p)
	case *event.Past:
		r.progress.HasPast = true
	case *event.Gap:
		const mostGaps = 64 // every report of progress carries them all
		r.progress.Gaps = append(r.progress.Gaps, Gap{e.Time, p.Reason})
		r.progress.Gaps = r.progress.Gaps[max(len(r.progress.Gaps)-mostGaps, 0):]
	}
	if r.progress.Events++; r.writer != nil {
		if err := r.writer.Write(e); err != nil {
			return err
		}
		if r.sent > maxCopyBytes {
			return errors.New("it is too large to hold in a browser; `kvreel convert FILE -o FILE.jsonl.zst` makes a copy that opens in place")
		}
	}
	return r.analysis.Apply(e)
}

// report returns the bytes that the copy has gained, which must be sent, and the progress that describes them.
func (j *job) report(r *recording) (progress Progress, data []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	progress = r.progress
	if r.measure != nil {
		progress.Done, progress.Total = r.measure()
	}
	if r.analysis == nil {
		return progress, data
	}
	progress.Cues = r.analysis.Cues()
	if progress.FirstArrival == nil || r.ended { // a client's requests are written as they end, so an earlier one may follow
		if rows := r.analysis.Requests(analysis.TableQuery{Limit: 1}).Rows; len(rows) > 0 {
			r.progress.FirstArrival = new(rows[0].Start)
		}
		progress.FirstArrival = r.progress.FirstArrival
	}
	if r.writer == nil {
		return progress, data
	}
	r.writer.Inspect(func(s *state.State) { progress.EndsInGap = s.InGap })
	if index, err := r.writer.Flush(); err == nil && index.Size > r.sent { // a Buffer cannot fail
		data = make([]byte, index.Size-r.sent)
		_, _ = r.copied.ReadAt(data, r.sent)
		r.sent, r.index, progress.Index = index.Size, index, index
	}
	return progress, data
}

// open starts reading the recording's text again, from the copy if there is one.
func (r *recording) open() (*input.File, func(), error) {
	var stream io.Reader = io.NewSectionReader(&r.copied, 0, r.sent)
	closeStream := func() {}
	if r.writer == nil {
		opened, err := r.file.Open()
		if err != nil {
			return nil, nil, &input.Error{File: r.name, Err: err}
		}
		stop := context.AfterFunc(r.ctx, func() { opened.Close() }) // a live stream may be waiting for more
		stream, closeStream = opened, func() { stop(); opened.Close() }
	}
	f, err := input.NewReader(r.name, stream)
	if err != nil {
		closeStream()
		return nil, nil, err
	}
	return f, func() { f.Close(); closeStream() }, nil
}

func (r *recording) read() (*store.Reader, func(), error) {
	f, closeFile, err := r.open()
	if err != nil {
		return nil, nil, err
	}
	reader, err := store.NewReader(f)
	if err != nil {
		closeFile()
		return nil, nil, err
	}
	return reader, closeFile, nil
}

func (r *recording) reel() (*store.Reel, error) {
	if r.index != nil {
		return store.NewReel(r.name, &r.copied, r.index)
	}
	return store.OpenReel(r.name, r.file)
}
