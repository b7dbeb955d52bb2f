package web

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// inFrames returns a seekable recording, and where each of its frames and then its index begin.
func inFrames(t *testing.T, h *event.Header, run func(sim.Emit) error) (file []byte, offsets []int64) {
	var buffer store.Buffer
	w, err := store.NewWriter(&buffer, h, store.Options{Compression: store.Zstd})
	check(t, err)
	check(t, run(w.Write))
	check(t, w.Close())
	reel, err := store.OpenReel("f", &buffer)
	check(t, err)
	for _, frame := range reel.Index.Frames {
		offsets = append(offsets, frame.Offset)
	}
	if len(offsets) < 3 {
		t.Fatalf("%d frames have no middle", len(offsets))
	}
	file, err = io.ReadAll(io.NewSectionReader(&buffer, 0, buffer.Size()))
	check(t, err)
	return file, append(offsets, reel.Index.Size)
}

func TestAFileWithAFrameMissingIsNotExported(t *testing.T) {
	load, err := workload.Load("gen:chat,sessions=20", workload.Options{})
	check(t, err)
	config, err := sim.Configure(load, sim.Options{Values: map[string]string{"num_blocks": "2000"}})
	check(t, err)
	simulation := sim.Simulation{Config: config, Workload: load}
	simulated, at := inFrames(t, simulation.Header(), func(emit sim.Emit) error {
		_, err := simulation.Run(t.Context(), emit)
		return err
	})
	observed, observedAt := inFrames(t, &event.Header{Version: 1, Source: event.Observed}, func(emit sim.Emit) error {
		for range 50 {
			check(t, emit(&event.Event{Payload: &event.Client{ID: strings.Repeat("long ", 10_000)}}))
		}
		return nil
	})
	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"whole":               {simulated, ""},
		"without its index":   {simulated[:at[len(at)-1]], ""},
		"cut short":           {simulated[:at[2]+100], ""},
		"a frame missing":     {slices.Concat(simulated[:at[1]], simulated[at[2]:]), "this keyframe follows"},
		"and no pointer":      {slices.Concat(simulated[at[0]:at[1]], simulated[at[2]:]), "this keyframe follows"},
		"a frame repeated":    {slices.Concat(simulated[:at[2]], simulated[at[1]:]), "this keyframe follows"},
		"observed, and whole": {observed, ""},
		"observed, missing":   {slices.Concat(observed[:observedAt[1]], observed[observedAt[2]:]), "it was written with"},
	} {
		dir := t.TempDir()
		export := Export{Viewer: standIn, Paths: []string{saved(t, dir, "run.jsonl.zst", c.file)}}
		export.Watch = func(string, *store.Reader) func(store.Contents, error) { return func(store.Contents, error) {} }
		_, siteErr := export.WriteSite(dir)
		for _, err := range []error{siteErr, export.WriteSingleFile(new(bytes.Buffer))} {
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %v, want %q", name, err, c.want)
			}
		}
		if _, err := os.Stat(filepath.Join(dir, pageFile)); (err == nil) != (c.want == "") {
			t.Errorf("%s: the page: %v", name, err)
		}
	}
}
