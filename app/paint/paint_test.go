package paint

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/app/player"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/sim/scene"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

// sheet is a Surface that keeps what is drawn on it.
type sheet struct {
	calls []string
}

func (s *sheet) note(parts ...any)     { s.calls = append(s.calls, fmt.Sprintln(parts...)) }
func (s *sheet) Fill(r Rect, c Colour) { s.note(r, c) }
func (s *sheet) Box(r Rect, _ float64, fill, outline Colour, _ float64) {
	s.note(r, fill, outline)
}
func (s *sheet) Path(points []Point, c Colour, _ float64) { s.note(points, c) }
func (s *sheet) Text(x, y float64, text string, _ Font)   { s.note(x, y, text) }
func (s *sheet) Measure(text string, f Font) float64      { return 0.55 * f.Size * float64(len(text)) }
func (s *sheet) Image(pixels []Colour, _ int, r Rect) {
	sum := Colour(0)
	for _, c := range pixels {
		sum = 31*sum + c
	}
	s.note(sum, r)
}
func (s *sheet) Clip(_ Rect, draw func()) { draw() }
func (s *sheet) Scale() float64           { return 1 }

func play(t *testing.T, s *scene.Scene) *Frame {
	t.Helper()
	var file store.Buffer
	w, err := store.NewWriter(&file, s.Header(), store.Options{Compression: store.Zstd})
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(s.Run(w.Write), w.Close()); err != nil {
		t.Fatal(err)
	}
	reel, err := store.OpenReel(s.Name, &file)
	if err != nil {
		t.Fatal(err)
	}
	p, err := player.New(reel)
	if err != nil {
		t.Fatal(err)
	}
	n := 0
	palette := NewPalette(func(string) string { n++; return fmt.Sprintf("#%06x", n*1234567%0xffffff) })
	return &Frame{Player: p, View: new(view.Default()), Palette: palette, Moving: true}
}

func TestAFrameDoesNotDependOnTheWayThere(t *testing.T) {
	for _, s := range scene.List() {
		f := play(t, s)
		picture := func(at float64) string {
			if err := f.Seek(at, MarkWindow(1)); err != nil {
				t.Fatal(err)
			}
			var drawn sheet
			new(Pool).Draw(&drawn, Rect{W: 600, H: 400}, f)
			new(Stage).Draw(&drawn, Rect{W: 1200, H: 450}, f, Cast{})
			f.View.Order = "owner"
			new(Pool).Draw(&drawn, Rect{W: 600, H: 400}, f)
			f.View.Order = "auto"
			return strings.Join(drawn.calls, "")
		}
		var forwards []string
		times := []float64{0.1, 0.2, 0.21, 0.57, 0.571, 0.9}
		for _, share := range times {
			forwards = append(forwards, picture(share*f.Reel.Index.End))
		}
		for i, share := range slices.Backward(times) {
			if picture(share*f.Reel.Index.End) != forwards[i] {
				t.Errorf("%s looks different at %g of its length when reached backwards", s.Name, share)
			}
		}
		if forwards[0] == forwards[5] {
			t.Errorf("%s never changes", s.Name)
		}
	}
}

func TestTheStageStaysInsideItsArea(t *testing.T) {
	for _, s := range scene.List() {
		f := play(t, s)
		for _, area := range []Rect{{W: 1220, H: 440}, {W: 3660, H: 1320}, {W: 375, H: 500}, {W: 900, H: 290}} {
			for step := 1; step <= min(f.Reel.Index.Steps, 20); step++ {
				if err := f.SeekNth(step); err != nil {
					t.Fatal(err)
				}
				var drawn sheet
				targets := new(Stage).Draw(&drawn, area, f, Cast{})
				for i, a := range targets {
					if !(a.W > 0 && a.H > 0 && area.Has(Point{a.X, a.Y}) && area.Has(Point{a.right(), a.bottom()})) {
						t.Fatalf("%s, step %d in %v: %v sticks out", s.Name, step, area, a)
					}
					if b := targets.At(a.centre()); b != &targets[i] {
						t.Fatalf("%s, step %d in %v: %v is under %v", s.Name, step, area, a, *b)
					}
				}
			}
		}
	}
}

func TestTheGridHoldsEveryBlockAndZoomsAboutThePointer(t *testing.T) {
	area := Rect{10, 20, 665, 370}
	for _, n := range []int{1, 2, 24, 97, 2000, 30_000, 500_000} {
		v := view.Default()
		g := newGrid(n, area, &v, 1)
		for _, place := range []int{0, n / 2, n - 1} {
			if got := g.at(g.rect(place).centre()); got != place {
				t.Errorf("of %d blocks, block %d is drawn where %d is found", n, place, got)
			}
		}
		if n < 2000 {
			continue
		}
		pointer := Point{300, 200}
		before := g.at(pointer)
		for range 40 {
			g.move(&v, 1.3, pointer, Point{})
			g = newGrid(n, area, &v, 1)
		}
		after := g.at(pointer)
		if g.cell < cardsFrom || math.Abs(float64(after/g.cols-before/g.cols)) > 1 || math.Abs(float64(after%g.cols-before%g.cols)) > 1 {
			t.Errorf("of %d blocks, zooming in on block %d ends on %d, %g pixels wide", n, before, after, g.cell)
		}
	}
}

func TestTheLanesAlwaysShowThePlayhead(t *testing.T) {
	for at := 5.0; at <= 105; at += 0.7 {
		if from, to := LaneWindow(5, 105, at, 16); at < from || at > to || from < 5 || to > 105 {
			t.Errorf("at %g they show %g to %g", at, from, to)
		}
	}
}

func TestColours(t *testing.T) {
	p := NewPalette(func(name string) string { return map[string]string{"--used": " #4596e8", "--ink": "#ffffff"}[name] })
	if got := p.Used.CSS() + p.Used.alpha(0).CSS() + p.Page.towards(p.Ink, 0.5).CSS(); got != "#4596e8ff#4596e800#7f7f7fff" {
		t.Error(got)
	}
}

func TestShadingEqualsThePlainRule(t *testing.T) {
	f := &Frame{Player: &player.Player{State: new(state.State)}, Palette: &Palette{Empty: 1, Cached: 2, Used: 3, Shared: 4}}
	pool := &f.State.Pool
	for _, refs := range []int32{math.MinInt32, -1, 0, 1, 2, 3, math.MaxInt32} {
		for _, id := range []int64{-1, 0, 1, math.MaxInt64, 0} {
			pool.Refs, pool.IDs = append(pool.Refs, refs), append(pool.IDs, id)
		}
	}
	colours := make([]Colour, len(pool.Refs))
	shadeAll(colours, pool.Refs, pool.IDs, &shades{1, 2, 3, 3, 0, 0, 4, 4})
	for b, got := range colours {
		if want := f.blockColour(int32(b)); got != want {
			t.Errorf("ref count %d with identity %d has colour %d, not %d", pool.Refs[b], pool.IDs[b], got, want)
		}
	}
}
