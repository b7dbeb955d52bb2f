package store_test

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

func TestARedactedCutKeepsWhatTiesARequestToItsOtherHalf(t *testing.T) {
	h := &event.Header{
		Version: event.Version, Source: event.Recorded, Settings: event.Settings{BlockSize: 16, NumBlocks: 4},
		Groups: []event.Group{{Kind: event.FullAttention, BlockSize: 16}},
	}
	want := &event.Half{Decode: true, Keys: []int{1<<53 - 1, 7}}
	whole := open(t, record(t, h, store.Options{}, func(write func(*event.Event) error) error {
		return errors.Join(
			write(&event.Event{Time: 1, Payload: &event.Request{Req: 1, PromptLen: 40, Half: want}}),
			write(&event.Event{Time: 3, Payload: &event.Request{Req: 2, PromptLen: 40}}))
	}))
	part := sound(t, record(t, h, store.Options{Start: 2}, func(write func(*event.Event) error) error {
		var redactor store.Redactor
		cut, err := store.NewCut(h, 2, 4, func(e *event.Event) error {
			redactor.Redact(e)
			return write(e)
		})
		return errors.Join(err, whole.Each(cut.Write), cut.Close())
	}))
	if diff := cmp.Diff(want, part.Request(1).Half); diff != "" {
		t.Error(diff)
	}
	if half := part.Request(2).Half; half != nil {
		t.Errorf("a whole request became a half: %+v", half)
	}
}
