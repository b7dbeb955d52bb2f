package model_test

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/internal/livestatus"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// fleetRecorder stands in for `kvreel record --view` with several engines, which all take a step each second.
type fleetRecorder struct {
	*viewertest.Page
	t      *testing.T
	status endpoint
	files  []*liveFile // in the order of the status
	now    float64
}

type liveFile struct {
	livestatus.Recording
	endpoint
	header *event.Header
	writer *store.Writer
	steps  int
	ended  bool
}

// watchFleet runs a test on a page that was opened before there was any engine.
func watchFleet(t *testing.T, test func(*fleetRecorder)) {
	synctest.Test(t, func(t *testing.T) {
		r := &fleetRecorder{t: t, status: endpoint{newGrowing()}}
		nothing := &endpoint{newGrowing()}
		r.Page = viewertest.Start(t, &viewertest.Window{Entries: []viewertest.Entry{{}}, Site: viewertest.Site{
			Config: shell.Config{Recordings: []shell.Recording{{Name: "the engine", URL: livestatus.Address(0, ""), Live: true}}},
			Files:  map[string]work.File{livestatus.Address(0, ""): nothing, livestatus.Path: &r.status},
		}})
		defer func() {
			for _, f := range r.files {
				f.stop(io.EOF)
				_ = f.writer.Close()
			}
			r.status.stop(io.EOF)
		}()
		r.Hurried = true
		r.run(1)
		test(r)
	})
}

func (r *fleetRecorder) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// begin starts an engine's file. It comes first in the status, so that every other changes its place.
func (r *fleetRecorder) begin(rank, restart int) *liveFile {
	f := &liveFile{Recording: livestatus.Recording{File: fmt.Sprintf("live.rank%d.restart%d.jsonl", rank, restart)}, header: &event.Header{
		Version: 1, Source: event.Recorded, RunID: "run", Rank: rank, Replica: &event.Replica{Restart: restart},
		Settings: event.Settings{BlockSize: 4, NumBlocks: 4 + restart}, Groups: []event.Group{{Kind: "full_attention", BlockSize: 4}},
	}}
	r.rewrite(f)
	r.files = slices.Insert(r.files, 0, f)
	r.say()
	return f
}

// rewrite gives f a file that starts now, as --keep does.
func (r *fleetRecorder) rewrite(f *liveFile) {
	if f.writer != nil {
		f.stop(io.EOF)
		_ = f.writer.Close()
	}
	f.growing = newGrowing()
	var err error
	f.writer, err = store.NewWriter(f.growing, f.header, store.Options{Start: r.now})
	r.check(err)
	r.step(f)
}

func (r *fleetRecorder) say() {
	var status livestatus.Status
	for n, f := range r.files {
		status, r.Site.Files[livestatus.Address(n, f.File)] = append(status, f.Recording), &f.endpoint
	}
	r.check(json.NewEncoder(r.status).Encode(status))
}

func (r *fleetRecorder) write(f *liveFile, payload event.Payload) {
	r.check(f.writer.Write(&event.Event{Step: f.steps, Time: r.now, Payload: payload}))
	_, err := f.writer.Flush()
	r.check(err)
}

func (r *fleetRecorder) step(f *liveFile) {
	f.steps++
	r.write(f, &event.Schedule{})
	r.write(f, &event.Complete{})
}

func (r *fleetRecorder) end(f *liveFile, reason string) {
	r.write(f, &event.End{Reason: reason})
	f.ended = true
}

func (r *fleetRecorder) run(seconds int) {
	for range seconds {
		r.now++
		for _, f := range r.files {
			if !f.Lost && !f.ended {
				r.step(f)
			}
		}
		r.PlayFor(1)
	}
}

// follows checks that the page plays the newest events of every engine that is there, in a run of so many files.
func (r *fleetRecorder) follows(files int, notice string) {
	r.t.Helper()
	r.run(3)
	r.PlayFor(2)
	if !r.ShowsFleet() || len(r.Run().Files) != files || r.LiveState() != model.UpToDate || r.View.Time != r.now || r.Notice != notice || r.Problem != "" {
		r.t.Fatalf("at %v s of %v, in the mode %s with %d files, the state is %d, the notice %q and the problem %q",
			r.View.Time, r.now, r.View.Mode, len(r.Recordings), r.LiveState(), r.Notice, r.Problem)
	}
	for _, f := range r.files {
		for _, shown := range r.Shown() {
			if shown.Name == f.File && (shown.State().Last.Step != f.steps || r.EngineIsLost(shown) != f.Lost) {
				r.t.Errorf("%s is at step %d of %d, and whether it is lost is %v", f.File, shown.State().Last.Step, f.steps, !f.Lost)
			}
		}
	}
}

func TestALiveFleetGoesOnAsEnginesJoinDieAndRestart(t *testing.T) {
	watchFleet(t, func(r *fleetRecorder) {
		first := r.begin(1, 0)
		r.run(3)
		if r.View.Mode != view.Workbench || r.LiveState() != model.UpToDate {
			r.t.Fatalf("one engine is in the mode %s and the state %d", r.View.Mode, r.LiveState())
		}
		late := r.begin(0, 0)
		r.follows(2, "replica 0 has joined the run.")

		r.Do(action.ToggleStage{})
		first.Lost = true // which is the one that the page began with
		r.say()
		r.follows(2, "replica 0 has joined the run.")
		r.Shows("#lost", "^replica 1 lost$")
		r.Shows("#time", `^00:10\.0$`)
		late.Lost = true
		r.say()
		r.run(1)
		r.Shows("#live", "^Engines lost$")

		late.Lost, first.Lost = false, false
		r.end(first, "the engine restarted with other settings")
		again := r.begin(1, 1)
		const restarted = "replica 1 restarted with other settings, and is now recorded to live.rank1.restart1.jsonl."
		r.follows(3, restarted)
		r.rewrite(late)
		r.follows(3, restarted)
		if r.WriteAddress(); r.Address() != "mode=stage&picture=fleet" {
			r.t.Errorf("the address is %q", r.Address())
		}

		r.end(late, "stopped")
		r.follows(3, "The recording of replica 0 has ended.")
		r.end(again, "stopped")
		r.run(2)
		if r.Notice != "The recording has ended." || r.LiveState() != model.NotLive {
			r.t.Errorf("at the end the notice is %q and the state %d", r.Notice, r.LiveState())
		}
	})
}

func TestAFleetGetsTheFilesThatItsFirstEngineHadAlone(t *testing.T) {
	watchFleet(t, func(r *fleetRecorder) {
		first := r.begin(0, 0)
		r.run(3)
		r.end(first, "the engine restarted with other settings")
		r.begin(0, 1)
		r.run(3)
		if len(r.Recordings) != 1 || r.Current().Name != "live.rank0.restart1.jsonl" {
			r.t.Fatalf("after a restart, %d files are open, and %s is shown", len(r.Recordings), r.Current().Name)
		}
		r.begin(1, 0)
		r.follows(3, "replica 1 has joined the run.")
	})
}
