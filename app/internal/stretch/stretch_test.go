package stretch

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/kvreel/kvreel/app/view"
)

var whole = Stretch{5, 105}

func opened(link string) *view.View {
	v := view.Default()
	v.Apply(link)
	return &v
}

func TestWhatALinkShows(t *testing.T) {
	for link, want := range map[string]Stretch{
		"":                     whole,
		"span=500":             whole,
		"from=20&to=30":        whole,
		"span=16":              {5, 21},
		"span=16&t=50":         {45, 61},
		"span=16&left=30&t=90": {30, 46},
		"span=16&left=-7":      {5, 21},
		"span=16&left=1000":    {89, 105},
		"span=1e-9&left=8":     {8, 8.001},
	} {
		if got := Visible(opened(link), whole); math.Abs(got.From-want.From)+math.Abs(got.To-want.To) > 1e-9 {
			t.Errorf("%q shows %v, not %v", link, got, want)
		}
	}
}

func TestZoomingKeepsTheTimeUnderThePointer(t *testing.T) {
	v := opened("")
	for range 6 {
		Zoom(v, whole, 2, 30)
		if s := Visible(v, whole); math.Abs((30-s.From)/s.Span()-0.25) > 1e-5 {
			t.Fatalf("30 s has moved from a quarter of the way across: %v", s)
		}
	}
	if v.Span != 100.0/64 {
		t.Errorf("six doublings show %g s", v.Span)
	}
	Zoom(v, whole, 1.0/64, 30)
	if link := v.Encode(view.Default()); link != "" {
		t.Errorf("zoomed out again, the link is %q", link)
	}
}

func TestPlayingTurnsPagesAndLetsGoWhenPannedAway(t *testing.T) {
	v := opened("span=10&left=5&t=5")
	play := func(seconds float64) {
		before := v.Time
		v.Time += seconds
		Follow(v, whole, before)
	}
	pages := map[Stretch]bool{}
	for v.Time < 50 {
		play(1.0 / 60)
		pages[Visible(v, whole)] = true
		if !Visible(v, whole).Has(v.Time) {
			t.Fatalf("at %g it shows %v", v.Time, Visible(v, whole))
		}
	}
	if len(pages) != 5 {
		t.Errorf("45 s took %d pages of 10 s", len(pages))
	}
	Pan(v, whole, -3)
	away := Visible(v, whole)
	play(1)
	if Visible(v, whole) != away {
		t.Errorf("playing undid a pan to %v", away)
	}
	Reveal(v, whole, v.Time)
	if s := Visible(v, whole); math.Abs(s.From+5-v.Time) > 1e-5 {
		t.Errorf("a jump to %g shows %v", v.Time, s)
	}
}

func TestSeekingWithinALinksSpanLeavesTheAxisStill(t *testing.T) {
	v := opened("span=16&t=50")
	v.Time = 60
	Reveal(v, whole, 50)
	if got := Visible(v, whole); got != (Stretch{45, 61}) {
		t.Errorf("it shows %v", got)
	}
}

func TestAnyMovesStayInsideTheRecordingAndRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		whole := Stretch{From: random.NormFloat64() * 100}
		whole.To = whole.From + math.Pow(10, random.Float64()*7-2.9)
		v := opened("")
		for range 50 {
			anywhere := whole.From + whole.Span()*random.Float64()
			switch random.IntN(4) {
			case 0:
				Zoom(v, whole, math.Exp(3*random.NormFloat64()), anywhere)
			case 1:
				ZoomAtPlayhead(v, whole, math.Exp(random.NormFloat64()))
			case 2:
				Pan(v, whole, 3*random.NormFloat64())
			case 3:
				before := v.Time
				v.Time = anywhere
				Reveal(v, whole, before)
				if !Visible(v, whole).Has(anywhere) {
					t.Fatalf("a jump to %g shows %v", anywhere, Visible(v, whole))
				}
			}
			s := Visible(v, whole)
			if !whole.Has(s.From) || !whole.Has(s.To) || s.Span() < Shortest*0.999 {
				t.Fatalf("of %v it shows %v", whole, s)
			}
			if link := v.Encode(view.Default()); Visible(opened(link), whole) != s {
				t.Fatalf("%q does not reopen %v", link, s)
			}
		}
	}
}
