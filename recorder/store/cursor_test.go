package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sort"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

// history is the state before any event, and then after each one that changes it.
type history struct {
	state   *state.State
	moments []moment
}

type moment struct {
	time        float64
	steps, step int
	state       string
}

func newHistory(t *testing.T, header *event.Header) *history {
	s, err := state.New(header)
	must(t, err)
	return &history{s, []moment{{s.Time, 0, math.MinInt32, describe(s)}}}
}

func (h *history) add(e *event.Event) error {
	err := h.state.Apply(e)
	if now := h.moments[len(h.moments)-1]; !e.IsAnnotation() {
		if p, isPatch := e.Payload.(*event.Patch); e.Payload.Type() == "schedule" || (isPatch && p.Report != nil) {
			now.steps, now.step = now.steps+1, e.Step
		}
		h.moments = append(h.moments, moment{h.state.Time, now.steps, now.step, describe(h.state)})
	}
	return err
}

// seek makes one random seek, near the end if late is set, and compares the result with the fold.
func (h *history) seek(t *testing.T, c *store.Cursor, random *rand.Rand, late bool, arrived <-chan struct{}) {
	t.Helper()
	n := len(h.moments)
	near := h.moments[random.IntN(n)]
	if late {
		near = h.moments[n-1]
	}
	var move func() error
	var want int
	switch off := random.IntN(3) - 1; random.IntN(3) {
	case 0:
		at := max(near.time+float64(off)*1e-4, -1e6)
		move, want = func() error { return c.SeekTime(at) }, sort.Search(n, func(i int) bool { return h.moments[i].time > at })-1
	case 1:
		step := max(near.step+off, 0)
		move, want = func() error { return c.SeekStep(step) }, sort.Search(n-1, func(i int) bool { return h.moments[i].step >= step })
	case 2:
		nth := near.steps + off
		move, want = func() error { return c.SeekNth(nth) }, sort.Search(n-1, func(i int) bool { return h.moments[i].steps >= nth })
	}
	err := move()
	for ; errors.Is(err, store.ErrPending); err = move() {
		<-arrived
	}
	must(t, err)
	if got := describe(c.State); got != h.moments[want].state || c.Steps != h.moments[want].steps {
		t.Fatalf("after %d steps the cursor has\n%s\nand after %d the fold has\n%s", c.Steps, got, h.moments[want].steps, h.moments[want].state)
	}
}

func seekable(t *testing.T) map[string][]byte {
	every := fixture(t, "every.jsonl")
	files := map[string][]byte{"every op": every, "attached without sync": bytes.Replace(every, []byte(`"sync":true,`), nil, 1)}
	for seed := range 2 {
		file := simulated(t, seed)
		files[fmt.Sprint("simulated ", seed)], files[fmt.Sprint("gaps ", seed)] = file, withGaps(t, file)
		files[fmt.Sprint("imported ", seed)] = convert(t, file, snapshots)
	}
	return files
}

func TestSeekingEqualsFolding(t *testing.T) {
	for name, file := range seekable(t) {
		t.Run(name, func(t *testing.T) {
			r, random := open(t, file), rand.New(rand.NewPCG(1, 2))
			h := newHistory(t, r.Header)
			must(t, r.Each(h.add))
			reel, err := store.OpenReel("f", bytes.NewReader(convert(t, file, manyFrames)))
			must(t, err)
			if len(reel.Index.Frames) < 4 || reel.Index.Steps != h.moments[len(h.moments)-1].steps {
				t.Fatalf("the index has %d frames and %d steps", len(reel.Index.Frames), reel.Index.Steps)
			}
			c, err := reel.NewCursor()
			must(t, err)
			for i, m := range h.moments { // playing
				if i+1 == len(h.moments) || h.moments[i+1].time > m.time {
					if must(t, c.SeekTime(m.time)); describe(c.State) != m.state {
						t.Fatalf("playing gives\n%s\nand not\n%s", describe(c.State), m.state)
					}
				}
			}
			arrived := make(chan struct{}, 1<<16)
			for i := range 400 {
				if i == 200 {
					reel.Arrived = func() { arrived <- struct{}{} }
				}
				h.seek(t, c, random, false, arrived)
			}
		})
	}
}

func TestSeekingInAGrowingFile(t *testing.T) {
	for name, file := range seekable(t) {
		t.Run(name, func(t *testing.T) {
			var growing store.Buffer
			r, random := open(t, file), rand.New(rand.NewPCG(3, 4))
			h := newHistory(t, r.Header)
			w, err := store.NewWriter(&growing, r.Header, manyFrames)
			must(t, err)
			index, err := w.Flush()
			must(t, err)
			reel, err := store.NewReel("f", &growing, index)
			must(t, err)
			c, err := reel.NewCursor()
			must(t, err)
			arrived := make(chan struct{}, 1<<16)
			reel.Arrived = func() { arrived <- struct{}{} }
			must(t, r.Each(func(e *event.Event) error {
				if must(t, errors.Join(h.add(e), w.Write(e))); random.IntN(3) == 0 {
					reel.Index, err = w.Flush()
					h.seek(t, c, random, random.IntN(4) > 0, arrived)
				}
				return err
			}))
		})
	}
}

// A reel reuses the memory of the frames that it drops, but not that of one which a cursor is still in.
func TestACursorGoesOnAfterAnotherHasRoamed(t *testing.T) {
	file, random := simulated(t, 0), rand.New(rand.NewPCG(1, 2))
	r := open(t, file)
	h := newHistory(t, r.Header)
	must(t, r.Each(h.add))
	reel, err := store.OpenReel("f", bytes.NewReader(convert(t, file, manyFrames)))
	must(t, err)
	slow, err := reel.NewCursor()
	must(t, err)
	roaming, err := reel.NewCursor()
	must(t, err)
	for nth := 1; nth <= min(reel.Index.Steps, 60); nth++ {
		for range 8 {
			must(t, roaming.SeekNth(random.IntN(reel.Index.Steps)))
		}
		must(t, slow.SeekNth(nth))
		want := h.moments[sort.Search(len(h.moments), func(i int) bool { return h.moments[i].steps >= nth })]
		if got := describe(slow.State); got != want.state {
			t.Fatalf("after %d steps the cursor has\n%s\nand the fold has\n%s", nth, got, want.state)
		}
	}
}
