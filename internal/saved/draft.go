package saved

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/kvreel/kvreel/internal/excerpt"
	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/internal/trigger"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/vllm"
)

// window is one of the recorder's files.
type window struct {
	vllm.Recording
	concerned bool    // its engine caused the incident
	heard     float64 // up to when it lacks no event, if that is known to be past its last
	stale     bool    // it is not being written
}

// draft is what a save has of one window, in a file of its own that no longer changes.
type draft struct {
	window
	path       string
	header     *event.Header
	start, end float64
	last       load
}

// load is how an engine stood when it was last seen.
type load struct {
	running, waiting int
	poolShare        float64
	step             int
	stepAge          float64 // of the oldest step in flight; 0 if there is none
}

// windowsOf returns the files to save for an incident, in a run's order. The files of an engine that is recorded alone
// do not share their identities, so one of them is all that an explanation can use.
func windowsOf(recorder *vllm.Recorder, in *trigger.Incident) (windows []window) {
	for i, file := range recorder.Recordings() {
		w := window{Recording: file, concerned: in.Engine != nil && in.Engine.Path == file.Path, stale: recorder.WriteError(file.Rank) != nil}
		if !w.stale {
			w.heard = in.Heard[file.Path]
		}
		if exists(file.Path) && (file.Header.Replica != nil || w.concerned || (in.Engine == nil && i == 0)) {
			windows = append(windows, w)
		}
	}
	slices.SortStableFunc(windows, func(a, b window) int { return fleet.Compare(a.Header, b.Header) })
	return windows
}

// cutDrafts writes to dir a draft of each window that has anything between from and the incident's end.
func cutDrafts(dir string, windows []window, in *trigger.Incident, from float64) (drafts []*draft, err error) {
	var paths []string
	for _, w := range windows {
		paths = append(paths, w.Path)
	}
	o := excerpt.Options{From: from, To: in.Until}
	if o.Needs, err = excerpt.Scan(paths, o.From, o.To); err != nil {
		return nil, err
	}
	for i, w := range windows {
		d := &draft{window: w, path: filepath.Join(dir, fmt.Sprint("draft", i, extension))}
		if err := d.cut(o); err == nil {
			drafts = append(drafts, d)
		} else if !errors.Is(err, store.ErrEmptyRange) {
			return nil, err
		}
	}
	if !slices.ContainsFunc(drafts, func(d *draft) bool { return d.concerned || in.Engine == nil }) {
		return nil, errNotInWindow
	}
	return drafts, nil
}

var errNotInWindow = errors.New("the window has nothing of that time")

func (d *draft) cut(o excerpt.Options) error {
	r, err := store.Open(d.Path)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	if r.Start > o.To {
		return store.ErrEmptyRange
	}
	d.header, d.start = r.Header, max(r.Start, o.From)
	return writeRecording(d.path, d.header, d.start, func(w *store.Writer) error {
		cut, err := excerpt.New(r.Header, o, w.Write)
		if err != nil {
			return err
		}
		if err := errors.Join(d.feed(r, o.To, cut.Write), cut.Close()); err != nil {
			return err
		}
		w.Inspect(d.noteEnd)
		return nil
	})
}

// feed passes on a window's events, and an End if it has none. A hung or idle engine has no events, so an empty Change
// says how far it was heard: without that, the time for which its requests have waited would not be in the save.
func (d *draft) feed(r *store.Reader, until float64, write func(*event.Event) error) error {
	last := event.Event{Time: math.Inf(-1)}
	seeing, ended := false, false
	markHeard := func(next float64) error {
		if !seeing || d.heard <= last.Time || next <= until {
			return nil
		}
		last.Time = d.heard
		return write(&event.Event{Step: last.Step, Time: d.heard, Payload: &event.Change{}})
	}
	err := r.Each(func(e *event.Event) error {
		_, isEnd := e.Payload.(*event.End)
		if ended = ended || isEnd; e.IsAnnotation() {
			if isEnd {
				return errors.Join(markHeard(math.Inf(1)), write(e))
			}
			return write(e)
		}
		if err := markHeard(e.Time); err != nil {
			return err
		}
		_, isGap := e.Payload.(*event.Gap)
		seeing, last.Step, last.Time = !isGap, max(last.Step, e.Step), e.Time
		return write(e)
	})
	if err != nil || ended {
		return err
	}
	if err := markHeard(math.Inf(1)); err != nil {
		return err
	}
	if !seeing { // so that a run's save has even an engine that was gone all the while
		last.Time = max(last.Time, until)
	}
	last.Payload = &event.End{Reason: "saved"}
	return write(&last)
}

func (d *draft) noteEnd(s *state.State) {
	d.end = max(s.Time, d.start)
	d.last = load{running: len(s.Running), waiting: len(s.Waiting), poolShare: float64(s.Pool.Used+s.Pool.Shared) / float64(max(s.Pool.Capacity(), 1))}
	if len(s.InFlight) > 0 {
		d.last.step, d.last.stepAge = s.InFlight[0].Step, s.Time-s.InFlight[0].Start
	}
}

func (d *draft) each(visit func(*event.Event) error) error {
	r, err := store.Open(d.path)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	return r.Each(visit)
}
