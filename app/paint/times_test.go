package paint

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/sim/scene"
	"github.com/kvreel/kvreel/recorder/store"
)

// labelSheet is a sheet that also keeps each text, and where it was written.
type labelSheet struct {
	sheet
	texts []string
	boxes []Rect
}

func (s *labelSheet) Text(x, y float64, text string, f Font) {
	width := s.Measure(text, f)
	s.texts, s.boxes = append(s.texts, text), append(s.boxes, Rect{x - width*float64(f.Align)/2, y - 4, width, 8})
}

func (s *labelSheet) wants(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !slices.Contains(s.texts, text) {
			t.Errorf("%q is not among %q", text, s.texts)
		}
	}
}

func TestScalesHaveRoundTicksInOneUnit(t *testing.T) {
	for _, c := range []struct {
		highest    float64
		unit, want string
	}{
		{3.71, analysis.UnitSeconds, "0|1 s|2 s|3 s|4 s"},
		{0.0317, analysis.UnitSeconds, "0|10 ms|20 ms|30 ms|40 ms"},
		{1.2, analysis.UnitSeconds, "0|0.5 s|1 s|1.5 s"},
		{0.37, analysis.UnitShare, "0|50%|100%"},
		{2, analysis.UnitCount, "0|1|2"},
		{0, analysis.UnitCount, "0|1"},
		{61_000, analysis.UnitRate, "0|20k/s|40k/s|60k/s|80k/s"},
	} {
		var drawn labelSheet
		newScale(Rect{H: 100}, c.highest, c.unit).draw(&drawn, new(Palette))
		if got := strings.Join(drawn.texts, "|"); got != c.want {
			t.Errorf("up to %g %s the ticks are %s, not %s", c.highest, c.unit, got, c.want)
		}
	}
}

func TestAChartKeepsTheVisibleAxisAndTellsItsValues(t *testing.T) {
	series := &analysis.Series{Range: analysis.Range{To: 40}, Width: 10, Lines: []analysis.Line{
		{Chart: "TTFT", Label: "worst", Unit: analysis.UnitSeconds, Values: []analysis.Number{90, 0.25, analysis.Unknown(), 70}},
	}}
	var drawn labelSheet
	times := Times{Visible: analysis.Range{From: 10, To: 30}, Selected: analysis.Range{From: 12, To: 14}}
	plot := times.Chart(&drawn, Rect{W: 300, H: 140}, new(Palette), series, "TTFT")
	drawn.wants(t, "TTFT", "worst", "300 ms", "00:20") // the values out of sight do not set the scale
	for at, want := range map[float64]string{15: "00:10 to 00:20\nworst: 250 ms", 29: "00:20 to 00:30\nworst: unknown"} {
		if got := plot.Targets.At(Point{plot.Axis.X(at), 70}); got == nil || got.Label != want {
			t.Errorf("at %g s it tells %+v", at, got)
		}
	}
}

func TestAHistogramHasBothAxesAndItsPercentiles(t *testing.T) {
	h := &analysis.Histogram{Key: "step_s", Label: "Step time", Edges: []float64{0.005, 0.05, 0.5, 5}, Counts: []int{30, 9, 1}}
	h.Count, h.P50, h.P99 = 40, 0.02, 3
	var drawn labelSheet
	targets := Histogram(&drawn, Rect{W: 300, H: 140}, new(Palette), h)
	drawn.wants(t, "10 ms", "100 ms", "1 s", "30", "p50 20.0 ms", "p99 3.00 s")
	if got := targets[1].Label; got != "50.0 ms to 500 ms\n9 steps, 22.5%" {
		t.Errorf("the second bin tells %q", got)
	}
}

func TestBusyLanesStayNamedAndScroll(t *testing.T) {
	lanes := &analysis.Lanes{Rows: 256}
	for row := range lanes.Rows {
		lanes.Bars = append(lanes.Bars, analysis.Bar{Row: row, Req: row + 1, Name: fmt.Sprint("r-", row+1), Segments: []analysis.Segment{{End: 8}}})
	}
	var drawn labelSheet
	plot := Times{Visible: analysis.Range{To: 10}}.Lanes(&drawn, Rect{W: 950, H: 160}, play(t, scene.List()[0]), lanes, 246)
	drawn.wants(t, "r-247", "r-256")
	if len(plot.Targets) != 10 || plot.Targets[0].H < thinnestLane {
		t.Errorf("it has %d lanes, %g px high", len(plot.Targets), plot.Targets[0].H)
	}
	if math.Abs(plot.Thumb.bottom()-plot.Track.bottom()) > 1e-9 || plot.Thumb.H >= plot.Track.H {
		t.Errorf("at the last rows the thumb is %v in %v", plot.Thumb, plot.Track)
	}
}

func TestASummaryOfLanesStacksItsPhases(t *testing.T) {
	line := func(phase string, values ...analysis.Number) analysis.Line {
		return analysis.Line{Key: phase, Label: phase, Unit: analysis.UnitCount, Values: values}
	}
	lanes := &analysis.Lanes{Rows: 400, Phases: &analysis.Series{Width: 10, Lines: []analysis.Line{line("waiting", 0, 140), line("decode", 20, 250)}}}
	var drawn labelSheet
	plot := Times{Visible: analysis.Range{To: 20}}.Lanes(&drawn, Rect{W: 950, H: 160}, play(t, scene.List()[0]), lanes, 0)
	drawn.wants(t, "400")
	if got := plot.Targets[1].Label; got != "00:10 to 00:20\nwaiting: 140\ndecode: 250" || plot.Track.H > 0 {
		t.Errorf("it tells %q, and has the scroll bar %v", got, plot.Track)
	}
}

func TestTheTimelineHasAScaleForThePoolAndOneForTheQueue(t *testing.T) {
	f := play(t, scene.List()[0])
	whole := analysis.Range{To: f.Reel.Index.End}
	o := &store.Overview{Width: whole.To / 2, Samples: []store.Sample{{store.PeakWaiting: 46}, {store.PeakWaiting: 180}}}
	var all, first labelSheet
	Times{Visible: whole, Whole: whole}.Timeline(&all, Rect{W: 930, H: 60}, f, o, nil, nil)
	all.wants(t, "100%", "200")
	plot := Times{Visible: analysis.Range{To: whole.To / 4}, Whole: whole}.Timeline(&first, Rect{W: 930, H: 60}, f, o, nil, nil)
	first.wants(t, "100%", "50")
	if plot.Thumb.X != plot.Track.X || math.Abs(plot.Thumb.W-plot.Track.W/4) > 1e-9 {
		t.Errorf("showing the first quarter, the thumb is %v in %v", plot.Thumb, plot.Track)
	}
}

func TestPicturesOfTimeKeepTheirLabelsInsideAtAnySizeAndZoom(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, s := range scene.List() {
		f := play(t, s)
		a, err := analysis.New(s.Header())
		if err == nil {
			err = s.Run(a.Apply)
		}
		if err != nil {
			t.Fatal(err)
		}
		whole := analysis.Range{From: f.Reel.Index.Start, To: f.Reel.Index.End}
		part := func() analysis.Range {
			from := mix(whole.From, whole.To, random.Float64())
			return analysis.Range{From: from, To: from + max((whole.To-from)*math.Pow(random.Float64(), 4), 1e-3)}
		}
		for i := range 12 {
			area := Rect{W: 240 * math.Pow(16, random.Float64()), H: 60 * math.Pow(30, random.Float64())}
			if i == 0 {
				area = Rect{W: 8, H: 4} // nothing fits, and nothing may panic
			}
			times, stale := Times{Visible: part(), Selected: part(), Whole: whole}, part()
			overview, series := a.Overview(stale, 100), a.Series(stale, 30)
			var drawn labelSheet
			times.Timeline(&drawn, area, f, &overview, nil, a.Cues())
			times.Lanes(&drawn, area, f, new(a.Lanes(analysis.LaneQuery{Range: stale, Width: 100})), random.IntN(3))
			for _, title := range Charts(&series) {
				times.Chart(&drawn, area, f.Palette, &series, title)
			}
			for _, h := range a.Histograms(stale, 28) {
				Histogram(&drawn, area, f.Palette, &h)
			}
			if all := strings.Join(drawn.calls, ""); strings.Contains(all, "NaN") || strings.Contains(all, "Inf") {
				t.Fatalf("%s in %v is drawn at a place that is no number", s.Name, area)
			}
			for n, box := range drawn.boxes {
				if i > 0 && !(area.inset(-1).Has(Point{box.X, box.Y}) && area.inset(-1).Has(Point{box.right(), box.bottom()})) {
					t.Fatalf("%s in %v: %q sticks out, at %v", s.Name, area, drawn.texts[n], box)
				}
			}
		}
	}
}
