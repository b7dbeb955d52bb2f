//go:build vllm

package vllm_test

import (
	"flag"
	"io"
	"math"
	"os"
	"path/filepath"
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
	server := launch(t, lab.Versions[len(lab.Versions)-1], vllm.Options{Output: path})
	rush(t, server.url, 48, false)
	awaitRest(t, server.Recorder)
	server.stop(t)

	sum := fold(t, path, nil)
	if sum.want(t, "hit", "preempt"); t.Failed() || sum.Evictions == 0 {
		t.Fatal("too little happened to be worth showing")
	}
	h := *sum.header
	h.Model, h.Title = lab.Model, "vLLM under pressure: 48 requests, 64 blocks" // the model's name was a path
	writeExhibit(t, *gallery, path, h, func(e *event.Event) []event.Payload { return []event.Payload{e.Payload} })
}

// writeExhibit copies a recording under another header, so that it begins just before the first request. edit returns
// what to write in place of each event that changes state or holds text.
func writeExhibit(t *testing.T, output, recording string, h event.Header, edit func(*event.Event) []event.Payload) {
	const lead = 0.1 // seconds
	start := math.Inf(1)
	fold(t, recording, func(e *event.Event, _ *state.State) {
		if _, arrives := e.Payload.(*event.Request); arrives {
			start = min(start, e.Time-lead)
		}
	})
	shift := func(seconds float64) float64 { return max(0, event.Round(seconds-start)) }
	h.Epoch = h.Epoch.Add(time.Duration(start * float64(time.Second))).Round(time.Microsecond)
	var file store.Buffer
	writer, err := store.NewWriter(&file, &h, store.Options{Compression: store.Zstd})
	if err != nil {
		t.Fatal(err)
	}
	fold(t, recording, func(e *event.Event, _ *state.State) {
		kept := !e.IsAnnotation()
		switch p := e.Payload.(type) {
		case *event.Request:
			p.Arrival = new(shift(*p.Arrival))
		case *event.Keyframe:
			kept = p.Sync
		case *event.Text:
			kept = true
		}
		if !kept {
			return
		}
		for _, payload := range edit(e) {
			if err := writer.Write(&event.Event{Step: e.Step, Time: shift(e.Time), Payload: payload}); err != nil {
				t.Fatal(err)
			}
		}
	})
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	data, _ := io.ReadAll(io.NewSectionReader(&file, 0, file.Size())) // from memory
	if err := os.WriteFile(output, data, 0o666); err != nil {
		t.Fatal(err)
	}
}
