package model

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim/scene"
	"github.com/kvreel/kvreel/recorder/store"
)

// PlaygroundPools lists the sizes that the playground's pool can have, in usable blocks. It starts with the first.
var PlaygroundPools = []int{24, 16, 12, 8}

const firstPrompt = "Why does my second question get a faster answer?"

// Playground is the prompts sent so far. Each change simulates them all again, which gives the same past and a new
// future, so that the result is an ordinary recording that can be scrubbed, analysed and shared.
type Playground struct {
	Prompt string // that is being typed
	Blocks int    // 0 until it has been opened
	Sent   []Sent // in time order
}

// Sent is a prompt, and when it arrives.
type Sent struct {
	Prompt string
	At     float64
}

// InPlayground reports whether the current recording is the playground's, on its stage or in the workbench.
func (m *Model) InPlayground() bool { return m.Current() != nil && m.Current().Ref == playgroundRef }

// OpenPlayground shows an empty playground.
func (m *Model) OpenPlayground() {
	m.ShowDialog("")
	m.Playground = Playground{}
	m.ReplayPlayground(0)
}

// Send adds prompts, whose times count from now, and plays on. After going back, it first drops what had yet to arrive.
func (m *Model) Send(prompts ...Sent) {
	const delay = 0.05 // seconds, so that the arrival is seen
	g, now := &m.Playground, max(m.View.Time, 0)
	g.Sent = slices.DeleteFunc(g.Sent, func(s Sent) bool { return s.At > now && !m.View.Playing })
	for _, s := range prompts {
		g.Sent = append(g.Sent, Sent{s.Prompt, now + delay + s.At})
	}
	slices.SortStableFunc(g.Sent, func(a, b Sent) int { return cmp.Compare(a.At, b.At) })
	m.ReplayPlayground(now)
}

// ReplayPlayground simulates the playground again, and plays it from a time.
func (m *Model) ReplayPlayground(from float64) {
	r, err := m.simulatePlayground()
	if err != nil {
		m.Problem = err.Error()
		return
	}
	o := &opening{recordings: []*library.Recording{r}, view: view.Default(), jump: m.View.Mode != view.Playground}
	if m.InPlayground() {
		r.Continue(m.Current())
		o.trail = m.Trail
	}
	o.view.Mode, o.view.Time, o.view.Playing = view.Playground, from, len(m.Playground.Sent) > 0
	m.open(o)
}

func (m *Model) simulatePlayground() (*library.Recording, error) {
	g := &m.Playground
	if g.Blocks == 0 {
		g.Blocks, g.Prompt = PlaygroundPools[0], firstPrompt
	}
	var file bytes.Buffer
	var w *store.Writer
	engine, err := scene.NewPlayground(map[string]string{"num_blocks": strconv.Itoa(g.Blocks + 1)}, func(e *event.Event) error { return w.Write(e) })
	if err != nil {
		return nil, err
	}
	w, err = store.NewWriter(&file, engine.Header, store.Options{})
	if err != nil {
		return nil, err
	}
	if err := w.Write(&event.Event{Payload: &event.Change{}}); err != nil { // so that it starts at 0 whenever the first prompt comes
		return nil, err
	}
	for _, s := range g.Sent {
		if _, err := engine.Send(s.Prompt, event.Round(s.At)); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(engine.RunUntil(math.Inf(1)), w.Close()); err != nil {
		return nil, err
	}
	return m.Library.File(playgroundRef, "playground", m.Host.Memory(file.Bytes())), nil
}
