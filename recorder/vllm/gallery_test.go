//go:build vllm

package vllm_test

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/vllm"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
)

var gallery = flag.String("gallery", "", "write the gallery's recording of the newest vLLM to this `file`")

// TestVLLMGallery makes web/gallery/vllm.jsonl.zst when it is given -gallery.
func TestVLLMGallery(t *testing.T) {
	if *gallery == "" {
		t.Skip("only makes a file, when asked with -gallery")
	}
	t.Setenv("NOGPU_STEP_MS", "20")
	t.Setenv("NOGPU_TOKEN_US", "100")
	path := filepath.Join(t.TempDir(), "events.jsonl")
	var first sync.Once
	var start float64
	server := launch(t, lab.Versions[len(lab.Versions)-1], vllm.Options{Output: path, OnEvent: func(_ int, e *event.Event) {
		if _, ok := e.Payload.(*event.Request); ok {
			first.Do(func() { start = e.Time })
		}
	}})
	rush(t, server.url, 48, false)
	awaitRest(t, server.Recorder)
	server.stop(t)

	// It begins just before the first request, and names no path of this machine.
	shift := func(seconds float64) float64 { return max(0, event.Round(seconds-start+0.1)) }
	h := *fold(t, path, nil).header
	h.Model, h.Title = lab.Model, "vLLM under pressure: 48 requests, 64 blocks"
	h.Epoch = h.Epoch.Add(time.Duration((start - 0.1) * float64(time.Second))).Round(time.Microsecond)
	var file store.Buffer
	writer, err := store.NewWriter(&file, &h, store.Options{Compression: store.Zstd})
	if err != nil {
		t.Fatal(err)
	}
	sum := fold(t, path, func(e *event.Event, _ *state.State) {
		if p, ok := e.Payload.(*event.Request); ok {
			p.Arrival = new(shift(*p.Arrival))
		}
		if k, ok := e.Payload.(*event.Keyframe); (!ok || k.Sync) && !e.IsAnnotation() {
			if err := writer.Write(&event.Event{Step: e.Step, Time: shift(e.Time), Payload: e.Payload}); err != nil {
				t.Fatal(err)
			}
		}
	})
	if sum.want(t, "hit", "preempt"); t.Failed() || sum.Evictions == 0 {
		t.Fatal("too little happened to be worth showing")
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	data, _ := io.ReadAll(io.NewSectionReader(&file, 0, file.Size())) // from memory
	if err := os.WriteFile(*gallery, data, 0o666); err != nil {
		t.Fatal(err)
	}
}
