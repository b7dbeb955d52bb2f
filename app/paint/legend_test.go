package paint

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/player"
	"github.com/kvreel/kvreel/app/view"
)

// inks is a Surface that collects the colours of all but text, without their transparency.
type inks struct {
	sheet
	seen map[Colour]bool
}

func (s *inks) add(colours ...Colour) {
	for i, c := range colours {
		if c != 0 && (i == 0 || c != colours[i-1]) {
			s.seen[c.alpha(1)] = true
		}
	}
}
func (s *inks) Fill(_ Rect, c Colour)                                  { s.add(c) }
func (s *inks) Box(_ Rect, _ float64, fill, outline Colour, _ float64) { s.add(fill, outline) }
func (s *inks) Path(_ []Point, c Colour, _ float64)                    { s.add(c) }
func (s *inks) Text(float64, float64, string, Font)                    {}
func (s *inks) Image(pixels []Colour, _ int, _ Rect)                   { s.add(pixels...) }

// isBetween reports whether c is a mixture of a and b.
func isBetween(c, a, b Colour) bool {
	channel := func(c Colour, i int) float64 { return float64(c >> (8 * i) & 255) }
	var along, length float64
	for i := range 3 {
		along += (channel(c, i) - channel(a, i)) * (channel(b, i) - channel(a, i))
		length += math.Pow(channel(b, i)-channel(a, i), 2)
	}
	mixed := a.towards(b, along/max(length, 1))
	return !slices.ContainsFunc([]int{0, 1, 2}, func(i int) bool { return math.Abs(channel(c, i)-channel(mixed, i)) > 2 })
}

// A flash that fades passes through mixtures of colours, so this looks at still pictures.
func TestEveryColourOfThePoolIsInItsLegend(t *testing.T) {
	used := map[string]bool{}
	for name, r := range everyRecording(t) {
		random, f := rand.New(rand.NewPCG(2, uint64(len(name)))), r.frame(t)
		for range max(60-len(f.State.Pool.Refs)/2000, 6) {
			shuffle(t, random, f)
			f.Moving, f.StoppedAt, f.Rested = false, math.Inf(1), GrowSeconds
			pool, s := Pool{Heat: Heat(new(r.analysis.PoolUse(f.Time)), f.View.Colour == "age")}, &inks{seen: map[Colour]bool{}}
			area := pick(random, Rect{W: 616, H: 205}, Rect{W: 1100, H: 520})
			keys, byOwner := pool.Preview(area, f)
			pool.Draw(s, area, f)
			if !reflect.DeepEqual(keys, pool.Legend()) || byOwner != pool.ByOwner() {
				t.Fatalf("%s at %g, #%s: the legend is %v, and its preview %v", name, f.Time, f.View.Encode(view.Default()), pool.Legend(), keys)
			}
			var listed []Colour
			for _, key := range pool.Legend() {
				for _, c := range key.Colours {
					listed, used[key.Label] = append(listed, Colour(c)), used[key.Label] || s.seen[Colour(c)]
				}
			}
			if f.View.Colour == "request" { // its entry shows a sample of them
				for _, r := range slices.Concat(f.State.Running, f.State.Waiting) {
					listed = append(listed, hue(r.Req))
				}
			}
			p := f.Palette
			ground := []Colour{p.Page, p.Panel, p.Line, p.Page.readable(), p.Ink.readable()} // gaps, borders and signs
			for c := range s.seen {
				tinted := func(key Colour) bool { return pool.CloseUp() && isBetween(c, p.Panel, key) } // the back of a card
				if !slices.Contains(listed, c) && !slices.Contains(ground, c) && !slices.ContainsFunc(listed, tinted) {
					t.Fatalf("%s at %g, #%s: %s is painted, and is not in the legend", name, f.Time, f.View.Encode(view.Default()), c.CSS())
				}
			}
		}
	}
	for _, label := range []string{"shared", "prefill", "recompute", "not hashed", "older to newer", "taken", "hit", "freed", "evicted", "preempted", "selected"} {
		if !used[label] {
			t.Errorf("no picture had the colour of %q", label)
		}
	}
}

func TestTheLegendKeepsItsEntriesWhilePlaying(t *testing.T) {
	f, _ := simulated(t, chat)
	for _, f.View.Order = range []string{"owner", "id"} {
		var first []legend.Key
		for at := 0.0; at < 140; at += 3.7 {
			seek(t, f, at)
			var pool Pool
			pool.Draw(&strict{scale: 1}, Rect{W: 616, H: 205}, f)
			if first == nil {
				first = pool.Legend()
			}
			if !slices.EqualFunc(first, pool.Legend(), func(a, b legend.Key) bool { return a.Label == b.Label && a.Sign == b.Sign }) {
				t.Fatalf("in order %s at %g it is %v, and at first %v", f.View.Order, at, pool.Legend(), first)
			}
		}
	}
}

func TestFlashesAreLighterThanTheBlocksInBothThemes(t *testing.T) {
	lightness := func(c Colour) Colour { return 299*(c&255) + 587*(c>>8&255) + 114*(c>>16&255) }
	for _, p := range themes(t) {
		f := &Frame{Palette: p}
		for kind, block := range map[player.Kind]Colour{player.Allocated: p.Used, player.Hit: p.Shared, player.Released: p.Cached, player.Evicted: p.Used} {
			if flash := f.markColour(kind); lightness(flash) <= lightness(block) {
				t.Errorf("on %s, %s flashes %s", p.Panel.CSS(), block.CSS(), flash.CSS())
			}
		}
	}
}

// layers is a Surface that keeps the texts and frames which nothing has been drawn over.
type layers struct {
	sheet
	texts   map[string]Point
	frames  []Rect
	crosses int
}

func (s *layers) Fill(r Rect, _ Colour) {
	for text, at := range s.texts {
		if r.inset(-3).Has(at) {
			delete(s.texts, text)
		}
	}
	s.frames = slices.DeleteFunc(s.frames, func(frame Rect) bool { return r.Has(frame.centre()) })
}
func (s *layers) Path(points []Point, c Colour, _ float64) {
	s.crosses++
	s.Fill(Rect{min(points[0].X, points[1].X), points[0].Y, math.Abs(points[1].X - points[0].X), points[1].Y - points[0].Y}, c)
}
func (s *layers) Box(r Rect, _ float64, _, _ Colour, _ float64) { s.frames = append(s.frames, r) }
func (s *layers) Text(x, y float64, text string, _ Font)        { s.texts[text] = Point{x, y} }

func TestEvictionCrossesHideNeitherNumbersNorTheSelection(t *testing.T) {
	f, _ := simulated(t, cramped)
	f.Moving = false
	for step := 1; f.View.Req == 0; step++ {
		check(t, f.SeekNth(step))
		for i, m := range f.Marks.List {
			if m.Kind == player.Evicted && len(m.Blocks) > 0 && f.strength(&f.Marks.List[i]) == 1 {
				f.View.Req = m.Req
			}
		}
	}
	for _, f.View.Order = range []string{"id", "eviction"} {
		s := &layers{texts: map[string]Point{}}
		new(Pool).Draw(s, Rect{W: 800, H: 240}, f)
		for b := range f.State.Pool.Refs {
			if _, ok := s.texts[strconv.Itoa(b)]; !ok {
				t.Errorf("in order %s, the number of block %d is hidden", f.View.Order, b)
			}
		}
		if held := len(f.State.Request(f.View.Req).Tables[0]); s.crosses == 0 || len(s.frames) != held {
			t.Errorf("in order %s there are %d strokes of crosses, and %d of %d selected blocks show it", f.View.Order, s.crosses, len(s.frames), held)
		}
	}
}

func TestTheLegendShowsTheShapesThatBlocksHave(t *testing.T) {
	f, _ := simulated(t, cramped)
	seek(t, f, 3)
	for _, f.View.Colour = range []string{"state", "request", "age"} {
		for area, want := range map[Rect]bool{{W: 800, H: 240}: true, {W: 100, H: 100}: false} {
			var pool Pool
			pool.Draw(&strict{scale: 1}, area, f)
			signs := map[string]legend.Sign{}
			for _, key := range pool.Legend() {
				signs[key.Label] = key.Sign
			}
			if got := signs["shared"] == legend.Dot && signs["cached, idle"] == legend.Hollow; got != want {
				t.Errorf("by %s in %v, the legend has the signs %v", f.View.Colour, area, signs)
			}
		}
	}
}
