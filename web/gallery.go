package web

import (
	"bytes"
	"embed"
	"errors"
	"io"
	"sync"

	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim/scene"
	"github.com/kvreel/kvreel/recorder/store"
)

// docs/internals/testing-vllm.md says how these are made.
//
//go:embed gallery/*.jsonl.zst
var realRecordings embed.FS

var realExhibits = []shell.Exhibit{
	{
		Name: "chats", Title: "Six real chats", Stage: true,
		About: "A real model, SmolLM2, answers in a real vllm serve, on a CPU with no GPU. " +
			"Read its words token by token, and look for a second turn that hits the first reply.",
	},
	{
		Name: "vllm", Title: "The real vLLM scheduler",
		About: "48 requests overfill 64 blocks in a real vllm serve, with a stand-in model and no GPU. " +
			"Pick a preempted request in the workbench, and see where its time went.",
	},
}

// files makes each file of a site, by its path, when it is first wanted.
type files map[string]func() ([]byte, error)

func fixed[T string | []byte](content T) func() ([]byte, error) {
	return func() ([]byte, error) { return []byte(content), nil }
}

// addGallery simulates the scenes, and lists them after the real recordings. With asDefault, the site opens on the tour.
func addGallery(site files, config *shell.Config, asDefault bool) {
	for _, e := range realExhibits {
		e.Source, e.URL = string(event.Recorded), "gallery/"+e.Name+".jsonl.zst"
		site[e.URL] = func() ([]byte, error) { return realRecordings.ReadFile(e.URL) }
		config.Gallery = append(config.Gallery, e)
	}
	for _, s := range scene.List() {
		e := shell.Exhibit{Name: s.Name, Title: s.Title, About: s.About, Source: string(event.Simulated), Tour: s.Tour > 0, Control: controlOf(s)}
		if n := len(s.Replicas()); n > 1 {
			e.Replicas, e.Stage = n, true
		} else {
			e.URL = "gallery/" + s.Name + ".jsonl.zst"
			site[e.URL] = sync.OnceValues(func() ([]byte, error) { return runScene(s, store.Zstd) })
		}
		config.Gallery = append(config.Gallery, e)
		if asDefault && s.Name == scene.Opening {
			site[shell.DefaultFile] = func() ([]byte, error) { return runScene(s, store.Plain) }
			config.TourRun = s.Header().RunID
		}
	}
}

func controlOf(s *scene.Scene) *shell.Control {
	label, choices, usual := s.Control()
	if choices == nil {
		return nil
	}
	return &shell.Control{Label: label, Choices: choices, Usual: usual}
}

func runScene(s *scene.Scene, compression store.Compression) ([]byte, error) {
	var file store.Buffer
	w, err := store.NewWriter(&file, s.Header(), store.Options{Compression: compression})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(s.Run(w.Write), w.Close()); err != nil {
		return nil, err
	}
	var whole bytes.Buffer
	_, err = io.Copy(&whole, io.NewSectionReader(&file, 0, file.Size()))
	return whole.Bytes(), err
}
