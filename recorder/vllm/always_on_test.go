//go:build unix

package vllm_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/vllm"
)

// list returns the names in a folder of the run's.
func (r *mockRun) list(folder string) string {
	entries, _ := os.ReadDir(r.at(folder)) // a folder that is missing has none
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

func (r *mockRun) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func TestRestartsLeaveNothingOnceOutOfTheWindow(t *testing.T) {
	t.Parallel()
	r := attachWith(t, func(_ *mockRun, o *vllm.Options) { o.AlwaysOn, o.Keep = true, 200*time.Millisecond }, "a", "b")
	mockTap{}.start(t, r.at("a")).serve(t, 1)
	const restarts = 4
	for i := range restarts + 1 {
		engine := mockTap{blocks: 32 + i}.start(t, r.at("b"))
		engine.serve(t, 1)
		engine.kill()
	}
	want := fmt.Sprintf("events.rank0.jsonl.zst events.rank1.restart%d.jsonl.zst", restarts)
	await(t, "the finished files to go", func() bool { return r.list("run") == want && len(r.Recordings()) == 2 })
	await(t, "every gap to be counted", func() bool { return r.Status().Gaps == restarts+1 })
	r.finish()
}

func TestAForcedRunThatIsAlwaysOnLeavesNothingOfTheLast(t *testing.T) {
	stale := []string{".abcdefghijkl.events.rank1.jsonl.zst.tmp.zst", "events.jsonl.zst", "events.rank1.jsonl.zst", "events.restart7.jsonl.zst"}
	r := attachWith(t, func(r *mockRun, o *vllm.Options) {
		o.AlwaysOn, o.Force, o.Output = true, true, r.at("run/events.jsonl.zst")
		r.must(os.Mkdir(r.at("run"), 0o777))
		for _, name := range append(stale, "mine.jsonl.zst") {
			r.must(os.WriteFile(filepath.Join(r.at("run"), name), []byte("old"), 0o666))
		}
	}, "a")
	if got := r.list("run"); got != strings.Join(stale[1:], " ")+" mine.jsonl.zst" {
		t.Errorf("until there is something to record, the folder has %s", got)
	}
	mockTap{}.start(t, r.at("a")).serve(t, 1)
	r.finish()
	if got := r.list("run"); got != "events.jsonl.zst mine.jsonl.zst" || len(r.read("").prompts) != 1 {
		t.Errorf("the folder has %s", got)
	}
}

func TestEventsComeWhileNoFileCanBeMade(t *testing.T) {
	t.Parallel()
	var finished atomic.Int64
	r := attachWith(t, func(_ *mockRun, o *vllm.Options) {
		o.AlwaysOn = true
		o.OnEvent = func(_ int, e *event.Event) {
			if _, ok := e.Payload.(*event.Complete); ok {
				finished.Add(1)
			}
		}
	}, "a")
	r.must(os.Remove(r.at("run")))
	engine := mockTap{}.start(t, r.at("a"))
	engine.serve(t, 1, 2)
	await(t, "the event", func() bool { return finished.Load() == 1 })
	if r.WriteError(0) == nil || r.Flush() == nil || !r.said("keeps trying") || r.Status().Requests != 1 {
		t.Errorf("it has %+v, and said %q", r.Status(), r.news)
	}
	r.must(os.Mkdir(r.at("run"), 0o777))
	await(t, "the writing to begin", func() bool { return r.WriteError(0) == nil })
	engine.serve(t, 1, 3)
	r.finish()
	if c := r.read(""); c.outline != "gap keyframe request end" || c.prompts[0] != "[1 3]" {
		t.Errorf("the file has %s and %v", c.outline, c.prompts)
	}
}

func TestAnUnfitEngineDoesNotEndARecorderThatIsAlwaysOn(t *testing.T) {
	r := attachWith(t, func(_ *mockRun, o *vllm.Options) { o.AlwaysOn = true }, "a")
	mockTap{unfit: "it lacks a thing"}.start(t, r.at("a"))
	r.awaitNews("a is left out until it is mended")
	select {
	case <-r.Failed():
		t.Error(r.Close())
	default:
	}
}
