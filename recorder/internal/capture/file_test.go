package capture

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/store"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// follow opens the file that is at path now. What it returns reads that file, whatever has taken its name since.
func follow(t *testing.T, path string) func() (lastStep float64, ends []string) {
	file, err := os.Open(path)
	check(t, err)
	t.Cleanup(func() { file.Close() })
	return func() (lastStep float64, ends []string) {
		text, err := input.NewReader(path, file)
		check(t, err)
		reader, err := store.NewReader(text)
		check(t, err)
		check(t, reader.Each(func(e *event.Event) error {
			switch p := e.Payload.(type) {
			case *event.Complete:
				lastStep = e.Time
			case *event.End:
				ends = append(ends, p.Reason)
			}
			return nil
		}))
		return lastStep, ends
	}
}

func TestAFollowerOfAWindowSeesAnEndOnlyWhenTheRecordingEnds(t *testing.T) {
	for _, name := range []string{"events.jsonl", "events.jsonl.gz", "events.jsonl.zst"} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), name)
			header := &event.Header{
				Version: 1, Source: event.Recorded, Settings: event.Settings{BlockSize: 4, NumBlocks: 4},
				Groups: []event.Group{{Kind: "full_attention", BlockSize: 4}},
			}
			f, err := Create(path, header, 0, Options{Keep: 10 * time.Second})
			check(t, err)
			steps := func(from, to int) {
				for step := from; step <= to; step++ {
					check(t, f.Write(&event.Event{Step: step, Time: float64(step), Payload: &event.Schedule{}}))
					check(t, f.Write(&event.Event{Step: step, Time: float64(step) + 0.5, Payload: &event.Complete{}}))
				}
			}
			first := follow(t, path)
			steps(1, 18) // the cut begins at 14.5 s
			second := follow(t, path)
			check(t, f.Close(20, "stopped", true)) // which cuts once more
			if last, ends := first(); last < 14.5 || last > 15 || len(ends) > 0 {
				t.Errorf("the file that a cut replaced goes to %v s, with the ends %q", last, ends)
			}
			for _, read := range []func() (float64, []string){second, follow(t, path)} {
				if last, ends := read(); last != 18.5 || len(ends) != 1 || ends[0] != "stopped" {
					t.Errorf("a last file goes to %v s, with the ends %q", last, ends)
				}
			}
		})
	}
}
