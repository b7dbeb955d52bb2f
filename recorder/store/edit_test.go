package store_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

func TestContentsFollowTheHeaderAndTheClients(t *testing.T) {
	for _, header := range []event.Header{{Model: "llama", Title: "night"}, {Timing: "llama on h100", Title: "night"}} {
		events := []*event.Event{{Payload: &header}, {Payload: &event.Client{ID: "mine"}}}
		var redactor store.Redactor
		var before, after store.Contents
		for _, e := range events {
			before.Note(e)
			redactor.Redact(e)
			after.Note(e)
		}
		const none = "no prompt texts, no pieces of output text, "
		if want := none + "1 request id, no captions, a title, and the engine's model name and settings"; before.String() != want {
			t.Errorf("it has %s, want %s", before, want)
		}
		if want := none + "no request ids, no captions, no model name, and the engine's settings"; after.String() != want {
			t.Errorf("redacted, it has %s, want %s", after, want)
		}
	}
}

func TestCutSavesThePartBeforeAFault(t *testing.T) {
	r := open(t, fixture(t, "every.jsonl"))
	to := r.Start + 1.2
	part := record(t, r.Header, plain, func(write func(*event.Event) error) error {
		cut, err := store.NewCut(r.Header, math.Inf(-1), to, write)
		unknownRequest := &event.Event{Time: to + 1000, Payload: &event.Change{Ops: []event.Op{{Kind: event.OpAdmit, Req: 999}}}}
		return errors.Join(err, r.Each(cut.Write), cut.Write(unknownRequest), cut.Close())
	})
	if got := sound(t, part); got.Totals.Requests == 0 || got.Time > to {
		t.Errorf("got\n%s", describe(got))
	}
}

func TestCutPassesCheckAndEndsInTheSameState(t *testing.T) {
	for name, file := range seekable(t) {
		t.Run(name, func(t *testing.T) {
			file, random := convert(t, file, manyFrames), rand.New(rand.NewPCG(5, 6))
			reel, err := store.OpenReel("f", bytes.NewReader(file))
			must(t, err)
			whole, err := reel.NewCursor()
			must(t, err)
			var times []float64
			must(t, open(t, file).Each(func(e *event.Event) error {
				if !e.IsAnnotation() {
					times = append(times, e.Time)
				}
				return nil
			}))
			for range 12 {
				a, b := times[random.IntN(len(times))], times[random.IntN(len(times))]
				from, to := min(a, b)-float64(random.IntN(2))*1e-4, max(a, b)
				r := open(t, file)
				part := record(t, r.Header, store.Options{Start: from}, func(write func(*event.Event) error) error {
					cut, err := store.NewCut(r.Header, from, to, write)
					return errors.Join(err, r.Each(cut.Write), cut.Close())
				})
				must(t, whole.SeekTime(to))
				got, want := sound(t, part), whole.State
				if !slices.Equal(got.Pool.Refs, want.Pool.Refs) || !slices.Equal(got.Pool.IDs, want.Pool.IDs) || len(got.Running) != len(want.Running) ||
					len(got.Waiting) != len(want.Waiting) || got.Time != want.Time || got.InGap != want.InGap {
					t.Fatalf("from %g to %g ends in\n%s\nand not\n%s", from, to, describe(got), describe(want))
				}
				must(t, open(t, part).Each(func(e *event.Event) error {
					if e.Time < from || e.Time > to {
						t.Errorf("from %g to %g has a %s at %g", from, to, e.Payload.Type(), e.Time)
					}
					return nil
				}))
			}
		})
	}
}

func TestRedactLeavesNoTextOrID(t *testing.T) {
	for _, name := range []string{"every.jsonl", "snapshots.jsonl"} {
		for _, from := range []float64{math.Inf(-1), 1.2} {
			file := convert(t, fixture(t, name), plain.WithFrameWork(1)) // keyframes repeat requests and reports
			r := open(t, file)
			var redactor store.Redactor
			var before, after store.Contents
			redactor.Redact(&event.Event{Payload: r.Header})
			bare := record(t, r.Header, plain, func(write func(*event.Event) error) error {
				cut, err := store.NewCut(r.Header, r.Start+from, math.Inf(1), write)
				return errors.Join(err, r.Each(func(e *event.Event) error {
					if before.Note(e); !redactor.Redact(e) {
						return nil
					}
					return cut.Write(e)
				}))
			})
			must(t, open(t, bare).Each(func(e *event.Event) error { after.Note(e); return nil }))
			if before.Prompts == 0 || before.Outputs == 0 || before.IDs == 0 || after != (store.Contents{}) || bytes.Contains(bare, []byte("secret")) {
				t.Errorf("%s had %s, and now has %s:\n%s", name, before, after, bare)
			}
			if got, want := sound(t, bare).Totals, sound(t, file).Totals; math.IsInf(from, 0) && got != want {
				t.Errorf("%s has %+v and had %+v", name, got, want)
			}
		}
	}
}
