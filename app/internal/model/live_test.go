package model_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/internal/livestatus"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// growing is a stream that each reader gets from its start, and then as it is written.
type growing struct {
	changed sync.Cond
	text    []byte
	err     error // that follows the text, once it has stopped
}

func newGrowing() *growing { return &growing{changed: sync.Cond{L: new(sync.Mutex)}} }

func (g *growing) change(f func()) {
	g.changed.L.Lock()
	defer g.changed.L.Unlock()
	f()
	g.changed.Broadcast()
}

func (g *growing) Write(p []byte) (int, error) {
	g.change(func() {
		if g.err == nil {
			g.text = append(g.text, p...)
		}
	})
	return len(p), nil
}

func (g *growing) stop(err error) { g.change(func() { g.err = err }) }

type follower struct {
	*growing
	at     int
	closed bool
}

func (f *follower) Read(p []byte) (int, error) {
	f.changed.L.Lock()
	defer f.changed.L.Unlock()
	for f.at == len(f.text) && f.err == nil && !f.closed {
		f.changed.Wait()
	}
	if f.closed {
		return 0, io.ErrClosedPipe
	}
	n := copy(p, f.text[f.at:])
	if f.at += n; n == 0 {
		return 0, f.err
	}
	return n, nil
}

func (f *follower) Close() error {
	f.change(func() { f.closed = true })
	return nil
}

// endpoint is an address of the recorder's, which serves its latest stream.
type endpoint struct{ *growing }

func (e *endpoint) Open() (io.ReadCloser, error)    { return &follower{growing: e.growing}, nil }
func (*endpoint) ReadAt([]byte, int64) (int, error) { return 0, store.ErrNoIndex }

// recorder stands in for `kvreel record --view`. Its engine takes step n at n seconds.
type recorder struct {
	*viewertest.Page
	t            *testing.T
	file, status endpoint
	writer       *store.Writer
	step         int
}

// watchLive runs a test on a page that has followed an engine for 20 steps.
func watchLive(t *testing.T, test func(*recorder)) {
	synctest.Test(t, func(t *testing.T) {
		r := &recorder{t: t, status: endpoint{newGrowing()}, step: 10}
		r.newFile(1)
		r.say(livestatus.Recording{File: "live.jsonl"})
		r.Page = viewertest.Start(t, &viewertest.Window{Entries: []viewertest.Entry{{}}, Site: viewertest.Site{
			Config: shell.Config{Recordings: []shell.Recording{{Name: "live.jsonl", URL: "recording/0", Live: true}}},
			Files:  map[string]work.File{"recording/0": &r.file, livestatus.Path: &r.status},
		}})
		defer r.status.stop(io.EOF)
		defer r.drop(io.EOF)
		r.Hurried = true
		r.run(10)
		r.follows()
		test(r)
	})
}

func (r *recorder) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *recorder) say(engine livestatus.Recording) {
	r.check(json.NewEncoder(r.status).Encode(livestatus.Status{engine}))
}

func (r *recorder) write(step int, seconds float64, payload event.Payload) {
	r.check(r.writer.Write(&event.Event{Step: step, Time: seconds, Payload: payload}))
	_, err := r.writer.Flush()
	r.check(err)
}

func (r *recorder) writeStep(step int) {
	r.write(step, float64(step), &event.Schedule{})
	r.write(step, float64(step)+0.01, &event.Complete{})
}

// drop stops the file's stream, and adds nothing to it.
func (r *recorder) drop(err error) {
	r.file.stop(err)
	_ = r.writer.Close() // only to stop its timer
}

// newFile replaces the file with one that has the steps from first on.
func (r *recorder) newFile(first int) {
	if r.writer != nil {
		r.drop(io.EOF)
	}
	header := &event.Header{
		Version: 1, Source: event.Recorded, Settings: event.Settings{BlockSize: 4, NumBlocks: 4},
		Groups: []event.Group{{Kind: "full_attention", BlockSize: 4}},
	}
	r.file.growing = newGrowing()
	var err error
	r.writer, err = store.NewWriter(r.file.growing, header, store.Options{Start: float64(first)})
	r.check(err)
	for step := first; step <= r.step; step++ {
		r.writeStep(step)
	}
}

func (r *recorder) end(reason string) {
	r.write(r.step, float64(r.step)+0.5, &event.End{Reason: reason})
}

func (r *recorder) run(steps int) {
	for range steps {
		r.step++
		r.writeStep(r.step)
		r.PlayFor(1)
	}
}

func (r *recorder) button(label string, lit bool) {
	r.t.Helper()
	r.PlayFor(1)
	r.Shows("#live", "^"+label+"$")
	if got := r.All("#live")[0].Attrs["aria-pressed"] == "true"; got != lit {
		r.t.Errorf("whether %q is lit is %v", label, got)
	}
}

func (r *recorder) follows() {
	r.t.Helper()
	r.PlayFor(2)
	r.button("Live", true)
	r.Shows("#step", fmt.Sprintf("^step %d of %[1]d$", r.step))
}

func (r *recorder) says(notice string) {
	r.t.Helper()
	r.PlayFor(1)
	if r.Notice != notice || r.Problem != "" {
		r.t.Errorf("the notice is %q and the problem %q; want the notice %q", r.Notice, r.Problem, notice)
	}
}

func TestACutIsNoEnd(t *testing.T) {
	watchLive(t, func(r *recorder) {
		r.Current().SetCues([]analysis.Cue{{Time: 19}})
		for range 3 {
			r.newFile(r.step - 5)
			r.Do(action.SelectRequest(0))
			for shown := r.Current().Player.Time; shown < float64(r.step) || r.Current().Index().Start != float64(r.step-5); {
				r.PlayFor(0.1)
				if now := r.Current().Player.Time; now < shown || r.Reading() != nil || !r.Following {
					r.t.Fatalf("during a cut the picture goes from %v s to %v s, and following is %v", shown, now, r.Following)
				}
				shown = r.Current().Player.Time
			}
			r.run(6)
			r.follows()
			r.says("")
		}
		if !r.Current().HasUnsavedCues() || len(r.Current().Cues) != 1 {
			r.t.Errorf("the cues are %v", r.Current().Cues)
		}
	})
}

func TestCutsLeaveAPausedMomentOnScreen(t *testing.T) {
	watchLive(t, func(r *recorder) {
		r.Key(" ")
		r.Do(action.Seek{Time: 12.5})
		r.newFile(10)
		r.run(3)
		r.PlayFor(1)
		r.Shows("#step", "^step 12 of 23$")
		for range 2 {
			r.newFile(r.step - 2)
			r.run(3)
			r.button("Back to live", false)
			r.Shows("#step", "^step 12 of 23$")
		}
		r.Key("l")
		r.follows()
		r.says("")
	})
}

func TestLiveIsDarkWhilePausedAndAReloadFollowsOnceItIsLit(t *testing.T) {
	watchLive(t, func(r *recorder) {
		r.Click("button", "^Share$")
		r.run(3)
		r.button("Back to live", false)
		if r.WriteAddress(); !strings.Contains(r.Address(), "t=") {
			r.t.Errorf("while paused the address is %q", r.Address())
		}
		r.Do(action.ShowDialog{})
		r.Click("button", "^Back to live$")
		if r.Address() != "" {
			r.t.Errorf("on returning to live the address is %q", r.Address())
		}
		r.run(3)
		r.Page = r.Reload()
		r.Hurried = true
		r.follows()
	})
}

func TestLiveIsDarkWhileTheEngineIsLost(t *testing.T) {
	watchLive(t, func(r *recorder) {
		r.say(livestatus.Recording{File: "live.jsonl", Lost: true})
		r.button("Engine lost", false)
		r.say(livestatus.Recording{File: "live.jsonl"})
		r.run(3)
		r.follows()
	})
}

func TestAnEndGivesItsReasonBeforeTheStreamCloses(t *testing.T) {
	for reason, want := range map[string]string{
		"stopped":                   "The recording has ended.",
		"vLLM died: signal: killed": "The recording has ended: vLLM died: signal: killed.",
	} {
		watchLive(t, func(r *recorder) {
			r.end(reason)
			r.says(want)
			r.Shows("#live", `^\(absent\)$`)
			r.drop(io.EOF)
			r.says(want)
			if r.WriteAddress(); r.View.Playing || r.Reading() != nil || r.Address() != "t=20.5" {
				r.t.Errorf("after the end, playing is %v and the address %q", r.View.Playing, r.Address())
			}
		})
	}
}

func TestALostRecorderLeavesWhatHadArrived(t *testing.T) {
	for _, afterACut := range []bool{false, true} {
		watchLive(t, func(r *recorder) {
			if afterACut {
				r.newFile(15)
			}
			r.drop(errors.New("the connection was lost"))
			r.PlayFor(2)
			r.Shows("#problem", "^The live view has stopped, .*the connection was lost")
			r.Shows("#live", `^\(absent\)$`)
			r.Shows("#step", "^step 20 of 20$")
		})
	}
}

func TestARestartIsFollowedWhicheverStreamTellsFirst(t *testing.T) {
	const notice = "The engine restarted with other settings, and is now recorded to live.restart1.jsonl."
	for _, first := range []string{"the status", "the End", "the closing"} {
		for _, paused := range []bool{false, true} {
			t.Run(fmt.Sprint(first, ", paused ", paused), func(t *testing.T) {
				watchLive(t, func(r *recorder) {
					if paused {
						r.Key(" ")
					}
					if first != "the closing" {
						r.end("the engine restarted with other settings")
					}
					r.step = 3
					r.newFile(1)
					if first != "the status" {
						r.PlayFor(1)
					}
					r.say(livestatus.Recording{File: "live.restart1.jsonl"})
					r.run(3)
					r.says(notice)
					if paused {
						r.Shows("#step", "^step 20 of 20$")
						r.Click("button", "^Back to live$")
					}
					r.follows()
					r.Shows("#name", `^live\.restart1\.jsonl$`)
				})
			})
		}
	}
}

func TestANewWorkerReturnsToLive(t *testing.T) {
	watchLive(t, func(r *recorder) {
		r.StopWorker()
		r.PlayFor(1)
		r.Shows("#live", `^\(absent\)$`)
		r.Do(action.Retry{})
		r.run(3)
		r.Click("button", "^Back to live$")
		r.follows()
	})
}

func TestThePageComesToRestWhileTheEngineIsSilent(t *testing.T) {
	watchLive(t, func(r *recorder) {
		for range 2 {
			r.step++
			last := float64(r.step) + 0.25 // between two of the moments that panels ask about while time runs
			r.write(r.step, float64(r.step), &event.Schedule{})
			r.write(r.step, last, &event.Complete{})
			r.PlayFor(4)
			if asked := r.SampleTime(2); asked != last {
				t.Errorf("the engine's last event is at %v s, and the panels ask about %v s", last, asked)
			}
			if r.StoppedAt != last || r.Rested < paint.GrowSeconds {
				t.Errorf("what happened up to %v s has had %v s to finish growing; want all up to %v s done", r.StoppedAt, r.Rested, last)
			}
			r.button("Live", true)
		}
	})
}

func TestARangeLoopsInALiveRecording(t *testing.T) {
	watchLive(t, func(r *recorder) {
		r.View.From, r.View.To, r.View.Loop = 12, 14, true
		r.Do(action.Seek{Time: 13})
		r.View.Playing, r.View.SkipIdle = true, false
		r.PlayFor(2)
		if at := r.View.Time; at < 12.5 || at > 13.5 || !r.Moving() {
			t.Errorf("after one round from 13 s it is at %v s, and moving is %v", at, r.Moving())
		}
	})
}
