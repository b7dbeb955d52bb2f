package store_test

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

func TestACutKeepsTheSketchesOfLiveRequests(t *testing.T) {
	h := &event.Header{
		Version: event.Version, Source: event.Recorded, Settings: event.Settings{BlockSize: 16, NumBlocks: 4},
		Groups: []event.Group{{Kind: event.FullAttention, BlockSize: 16}},
	}
	want := &event.Sketch{Width: 16, At: []int32{0, 21}, Serials: event.IDs{{First: 7, Len: 2}}, Salt: 2, LoRA: 1}
	whole := open(t, record(t, h, store.Options{}, func(write func(*event.Event) error) error {
		return errors.Join(
			write(&event.Event{Time: 1, Payload: &event.Request{Req: 1, PromptLen: 40, Sketch: want}}),
			write(&event.Event{Time: 3, Payload: &event.Request{Req: 2, PromptLen: 40, Sketch: &event.Sketch{Width: 16, At: []int32{5}, Serials: event.IDs{{First: 9, Len: 1}}}}}))
	}))
	part := record(t, h, store.Options{Start: 2}, func(write func(*event.Event) error) error {
		cut, err := store.NewCut(h, 2, 4, write)
		return errors.Join(err, whole.Each(cut.Write), cut.Close())
	})
	if diff := cmp.Diff(want, sound(t, part).Request(1).Sketch); diff != "" {
		t.Error(diff)
	}
}
