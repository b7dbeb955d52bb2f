package workload

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
)

// Replica is one engine of a recorded run.
type Replica struct {
	Name string
	// Header is that of the engine's file, or of the one with the most requests if it restarted with other settings.
	Header *event.Header
	// Config is that file's settings, in the form of Workload.Config.
	Config json.RawMessage
	// Caveat says, if the engine was not there with those settings for the whole run, what no simulation repeats.
	Caveat string
}

// runFile is a file of a run, whose requests are those from first up to end until the workload is sorted.
type runFile struct {
	*recording
	name       string
	first, end int
}

// ReadRun reads the count files of one run, in any order, as one workload. It is done with each before it takes the next.
func ReadRun(name string, count int, files iter.Seq2[*input.File, error], options Options) (*Workload, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	rd, sum := &reader{options: options, w: &Workload{Name: name}}, newTally()
	var read []runFile
	rd.progress = func() (done, total int64) { // every file counts alike, since the sizes of those to come are unknown
		const parts = 1000
		done, size := rd.file.Progress()
		return int64(len(read))*parts + done*parts/max(size, done, 1), int64(count) * parts
	}
	for f, err := range files {
		if err != nil {
			return nil, err
		}
		rd.file = f
		file, err := rd.readRunFile(sum, read)
		if err != nil {
			return nil, place(f.Name, err)
		}
		read = append(read, file)
	}
	if len(read) == 0 {
		return nil, place(name, input.ErrEmpty)
	}
	rd.joinRun(read)
	err := rd.conclude(sum)
	if err == nil {
		err = rd.w.arrange(options)
	}
	if err != nil {
		return nil, place(name, err)
	}
	return rd.w, nil
}

// ErrNotOneRun matches the error for files that cannot be one workload.
var ErrNotOneRun = errors.New("several files are one workload only if they are the recordings of one run")

func (rd *reader) readRunFile(sum *tally, earlier []runFile) (f runFile, err error) {
	if !isRecording(rd.file) {
		return f, fmt.Errorf("this is no recording, and %w", ErrNotOneRun)
	}
	f = runFile{name: rd.file.Name, first: len(rd.w.Requests)}
	if f.recording, err = rd.collect(sum, len(earlier)); err != nil {
		return f, err
	}
	f.end = len(rd.w.Requests)
	for _, other := range earlier {
		switch {
		case !fleet.ShareRun(f.header, other.header):
			return f, fmt.Errorf("this is not of the run of %s, and %w", other.name, ErrNotOneRun)
		case fleet.SameFile(f.header, other.header):
			return f, fmt.Errorf("this is the same recording as %s; name it once", other.name)
		}
	}
	return f, nil
}

// joinRun gives the workload its engines, and each request its route.
func (rd *reader) joinRun(files []runFile) {
	w, headers := rd.w, make([]*event.Header, len(files))
	for i, f := range files {
		headers[i] = f.header
	}
	for route, engine := range fleet.Engines(headers) {
		var own []runFile
		for _, i := range engine.Files {
			own = append(own, files[i])
			files[i].noteInterruptions(engine.Name)
			for k := files[i].first; k < files[i].end; k++ {
				w.Requests[k].Route = route
			}
		}
		busiest := slices.MaxFunc(own, func(a, b runFile) int { return (a.end - a.first) - (b.end - b.first) })
		replica := Replica{engine.Name, busiest.header, busiest.config, w.caveatOf(engine.Name, own, busiest)}
		if replica.Caveat != "" && rd.options.Watch == nil { // a watcher says it beside its results
			w.notef("%s", replica.Caveat)
		}
		w.Replicas = append(w.Replicas, replica)
	}
	w.Header, w.Config = w.Replicas[0].Header, w.Replicas[0].Config
	if len(w.Replicas) < w.Header.Ranks {
		w.notef("these files have %d of the run's %d engines, and only their requests", len(w.Replicas), w.Header.Ranks)
	}
	w.refusal, w.reroutingRefusal = cmp.Or(w.refusal, refusalOf(headers)), reroutingRefusalOf(headers)
	if w.reroutingRefusal != nil && rd.options.Watch == nil {
		w.notef("its engines' hashes cannot be compared, so requests that went to different engines may share more than they seem to")
	}
}
