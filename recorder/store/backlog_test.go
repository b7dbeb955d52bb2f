package store_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

func inBackground(o store.Options) store.Options {
	o.Background = true
	return o
}

// TestBackgroundChangesNoByte flushes on the way, and has a line that is longer than the whole backlog.
func TestBackgroundChangesNoByte(t *testing.T) {
	source := simulated(t, 1)
	write := func(options store.Options) (written []byte, flushed []*store.Index) {
		var file store.Buffer
		r := open(t, source)
		w, err := store.NewWriter(&file, r.Header, options)
		must(t, err)
		must(t, r.Each(func(e *event.Event) error {
			if r.Line() == 70 {
				must(t, w.Write(&event.Event{Payload: &event.Cue{Notes: strings.Repeat("long ", 300_000)}}))
			}
			if r.Line()%50 != 0 {
				return w.Write(e)
			}
			index, err := w.Flush()
			if flushed = append(flushed, index); err == nil && index.Size != file.Size() {
				t.Errorf("%+v: the file has %d of %d bytes after a flush", options, file.Size(), index.Size)
			}
			return errors.Join(err, w.Write(e))
		}))
		must(t, w.Close())
		return contents(&file), flushed
	}
	for _, options := range []store.Options{plain, snapshots, {Compression: store.Gzip}, manyFrames} {
		want, wantFlushed := write(options)
		got, flushed := write(inBackground(options))
		if diff := cmp.Diff(wantFlushed, flushed); !bytes.Equal(got, want) || diff != "" || len(flushed) < 2 {
			t.Errorf("%+v: %d bytes, not %d, after %d flushes\n%s", options, len(got), len(want), len(flushed), diff)
		}
	}
}
