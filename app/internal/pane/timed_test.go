package pane_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/stretch"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/work"
)

// steady has a short request about every half second, for a minute.
var steady = viewertest.Run{Workload: "gen:system-prompt,requests=120,rate=2,system=32,input=40,output=4", Settings: "num_blocks=200 max_model_len=2000"}

// withRun runs a test on a page that shows a run.
func withRun(t *testing.T, run viewertest.Run, fragment string, test func(t *testing.T, p *viewertest.Page)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, viewertest.Open(t, viewertest.SiteOf("run.jsonl", run.File(t)), fragment)) })
}

// onPlot returns the point of a canvas at which it puts the shared cursor for a time.
func onPlot(p *viewertest.Page, c *viewertest.Canvas, time float64) paint.Point {
	before := p.Cursor
	p.Cursor = &time
	_, x := c.Lines()
	p.Cursor = before
	return paint.Point{X: x, Y: c.Area.H / 2}
}

func onRuler(p *viewertest.Page, c *viewertest.Canvas, time float64) paint.Point {
	return paint.Point{X: onPlot(p, c, time).X, Y: c.Area.H - 12}
}

func wantStretch(t *testing.T, what string, got stretch.Stretch, from, to float64) {
	t.Helper()
	if math.Abs(got.From-from) > 1e-4 || math.Abs(got.To-to) > 1e-4 {
		t.Errorf("%s is %v, not %v to %v", what, got, from, to)
	}
}

func selection(p *viewertest.Page) stretch.Stretch { return stretch.Stretch(p.Within()) }

func TestShiftDragOnAChartSelectsWhatItCovers(t *testing.T) {
	withRun(t, viewertest.Chat, "t=1&tab=charts", func(t *testing.T, p *viewertest.Page) {
		chart := p.Canvas("chart")
		var path []paint.Point
		for _, time := range []float64{42, 46, 55, 90, 70} {
			path = append(path, onPlot(p, chart, time))
		}
		chart.Drag(true, path...)
		wantStretch(t, "the selection", selection(p), 42, 70)
		if at := onPlot(p, chart, 70); at != path[4] {
			t.Errorf("the axis has moved 01:10 from %v to %v", path[4], at)
		}
		p.Shows(".charts h3", "^Distributions, 00:42 to 01:10$")
		p.Do(action.SaveCSV{})
		if rows := strings.Count(p.Saved["run-requests.csv"], "\n") - 1; rows != 68 {
			t.Errorf("the CSV has %d requests, not 68", rows)
		}
	})
}

func TestEveryTimeAxisSelectsAndSharesItsRangeAndCursor(t *testing.T) {
	for class, tab := range map[string]string{"overview": "lanes", "lanes": "lanes", "chart": "charts"} {
		withRun(t, steady, "t=25&span=20&left=20&tab="+tab, func(t *testing.T, p *viewertest.Page) {
			c := p.Canvas(class)
			if !slices.Contains(c.Texts, "00:25") || slices.Contains(c.Texts, "00:10") {
				t.Errorf("%s has the labels %q", class, c.Texts)
			}
			p.Shows("#timeline", "Drag to seek · drag the ruler to select · scroll")
			c.Drag(false, onRuler(p, c, 34), onRuler(p, c, 28))
			wantStretch(t, class+": a drag on the ruler", selection(p), 28, 34)
			if tip := c.Hover(onRuler(p, c, 34.05)); tip.Pointer != "col-resize" {
				t.Errorf("%s: an edge has the tip %+v", class, tip)
			}
			c.Drag(false, onRuler(p, c, 34.05), onRuler(p, c, 38))
			wantStretch(t, class+": moving the end", selection(p), 28, 38)
			c.Drag(false, onRuler(p, c, 38), onRuler(p, c, 30), onRuler(p, c, 22))
			wantStretch(t, class+": moving the end past the start", selection(p), 22, 28)
			c.Drag(true, onPlot(p, c, 30), paint.Point{X: 5000})
			wantStretch(t, class+": a Shift-drag past the edge", selection(p), 30, 40)
			wantStretch(t, class+": what is in sight", p.Visible(), 20, 40)
			if p.View.Time != 25 {
				t.Errorf("%s: selecting has moved the playhead to %v", class, p.View.Time)
			}

			c.Hover(onPlot(p, c, 25))
			for _, other := range slices.Concat(p.Canvases("overview"), p.Canvases("lanes"), p.Canvases("chart")) {
				if playhead, cursor := other.Lines(); playhead == pane.Hidden || math.Abs(cursor-playhead) > 0.01 {
					t.Errorf("pointing at the playhead in %s puts a cursor at %v, and not %v", class, cursor, playhead)
				}
			}
			p.Click("#range button", "00:30 to 00:40")
			wantStretch(t, "zooming to the selection", p.Visible(), 29.5, 40.5)
			p.Click("button", "Clear the time range")
			p.Key("[")
			c.Click(onRuler(p, c, 33))
			p.Key("]")
			wantStretch(t, class+": the keys' range", selection(p), 25, 33)
		})
	}
}

func TestZoomingAndPanningTime(t *testing.T) {
	withRun(t, steady, "t=30&span=16&left=22", func(t *testing.T, p *viewertest.Page) {
		timeline, lanes := p.Canvas("overview"), p.Canvas("lanes")
		width := onPlot(p, timeline, 38).X - onPlot(p, timeline, 22).X
		twice := -250 * math.Ln2 // pixels of the wheel
		fingers := func(a, b float64) [2]paint.Point {
			return [2]paint.Point{onPlot(p, timeline, a), onPlot(p, timeline, b)}
		}
		for _, c := range []struct {
			name     string
			do       func()
			from, to float64
		}{
			{"W", func() { p.Key("w") }, 26, 34},
			{"Q", func() { p.Key("q") }, 14, 46},
			{"A", func() { p.Key("a") }, 18, 34},
			{"D", func() { p.Key("d") }, 26, 42},
			{"0", func() { p.Key("0") }, p.Whole().From, p.Whole().To},
			{"a button", func() { p.Click("button", "Show less time") }, 26, 34},
			{"the wheel", func() { timeline.Wheel(pane.Wheel{At: onPlot(p, timeline, 26), DY: twice}) }, 24, 32},
			{"the wheel on the lanes", func() { lanes.Wheel(pane.Wheel{At: onPlot(p, lanes, 26), DY: -twice}) }, 18, 50},
			{"a swipe", func() { timeline.Wheel(pane.Wheel{DX: width / 4, DY: 3}) }, 26, 42},
			{"Shift and the wheel", func() { timeline.Wheel(pane.Wheel{DY: -width / 2, Shift: true}) }, 14, 30},
			{"a pinch", func() { timeline.Pinch(fingers(26, 30), fingers(24, 32)) }, 25, 33},
			{"two fingers moving together", func() { timeline.Pinch(fingers(24, 30), fingers(27, 33)) }, 19, 35},
			{"a drag on the lanes", func() { lanes.Drag(false, onPlot(p, lanes, 34), onPlot(p, lanes, 30), onPlot(p, lanes, 24)) }, 32, 48},
			{"the scroll bar", func() { timeline.Drag(false, timeline.At(0.5, 0.98), timeline.At(0, 0.98)) }, p.Whole().From, p.Whole().From + 16},
		} {
			p.Do(action.ShowTime{From: 22, To: 38})
			c.do()
			wantStretch(t, "after "+c.name+", what is in sight", p.Visible(), c.from, c.to)
			if p.View.Time != 30 || p.View.HasRange() {
				t.Fatalf("%s has moved the playhead to %v, or selected %v", c.name, p.View.Time, selection(p))
			}
		}
		if again := p.Reload(); again.Visible() != p.Visible() {
			t.Errorf("a reload shows %v for %v, away from the playhead", again.Visible(), p.Visible())
		}
	})
}

func TestWhatIsInSightFollowsThePlayhead(t *testing.T) {
	withRun(t, steady, "t=20&span=2&skip=0", func(t *testing.T, p *viewertest.Page) {
		inSight := func(after string) {
			t.Helper()
			if visible := p.Visible(); !visible.Has(p.View.Time) || math.Abs(visible.Span()-2) > 1e-6 {
				t.Fatalf("after %s, %v is in sight and the playhead at %v", after, visible, p.View.Time)
			}
		}
		inSight("a link with only a span")
		p.Key(" ")
		for range 10 {
			p.PlayFor(0.5)
			inSight("playing")
		}
		p.Do(action.ShowTime{From: 40, To: 42})
		p.PlayFor(1)
		wantStretch(t, "a stretch that was panned to while playing", p.Visible(), 40, 42)
		for _, key := range []string{".", "End", "Home", "Shift+ArrowRight"} {
			p.Key(key)
			inSight(key)
		}

		p.Do(action.Seek{Time: 10})
		p.Do(action.ShowTime{From: 9.75, To: 11.75})
		p.SaveCue(-1, "here", "", 10)
		p.SaveCue(-1, "out of sight", "", 50)
		inSight("saving a cue for another moment")
		p.Key("0")
		p.Do(action.GoToCue{Index: 0})
		wantStretch(t, "a cue's stretch", p.Visible(), 9.75, 11.75)
		p.Current().Cues[1].View = "span=2"
		p.Do(action.GoToCue{Index: 1})
		inSight("a cue with only a span")

		p.Type("span=2&left=30&autoplay=0")
		wantStretch(t, "a link with no moment", p.Visible(), 30, 32)
	})
}

func TestStillPicturesRestWhilePlaying(t *testing.T) {
	for _, fragment := range []string{"t=10", "t=10&span=30&left=9", "t=10&tab=charts&span=30&left=9&from=11&to=12"} {
		withRun(t, steady, fragment+"&skip=0", func(t *testing.T, p *viewertest.Page) {
			paintings := func() (n int) {
				for _, c := range slices.Concat(p.Canvases("overview"), p.Canvases("lanes"), p.Canvases("chart"), p.Canvases("histogram")) {
					n += c.Clears
				}
				return n
			}
			before := paintings()
			p.Key(" ")
			p.PlayFor(3)
			p.Do(action.Seek{Time: 2 * p.View.Time})
			if again := paintings() - before; before == 0 || again != 0 || math.Abs(p.View.Time-26) > 0.01 {
				t.Errorf("%s: %d paintings on the way to %v s", fragment, again, p.View.Time)
			}
		})
	}
}

func TestADragQueuesNoQueries(t *testing.T) {
	for _, tab := range []string{"lanes", "charts"} {
		withRun(t, steady, "t=10&span=10&left=5&tab="+tab, func(t *testing.T, p *viewertest.Page) {
			calls, timeline := map[string]int{}, p.Canvas("overview")
			p.Fail = func(call work.Call) string {
				calls[call.Method]++
				return ""
			}
			path := func(y float64) (points []paint.Point) {
				for i := range 50 {
					points = append(points, timeline.At(0.2+float64(i)/100, y))
				}
				return points
			}
			p.Hurried = true
			timeline.Drag(false, path(0.98)...)
			timeline.Drag(true, path(0.5)...)
			p.Wait()
			for _, method := range map[string][]string{"lanes": {"overview", "lanes"}, "charts": {"overview", "series", "histograms"}}[tab] {
				if calls[method] != 2 {
					t.Errorf("%s was asked %d times, and not once at the start and once at the end", method, calls[method])
				}
			}
		})
	}
}

func TestHoveringTellsValues(t *testing.T) {
	withRun(t, steady, "t=10&tab=charts", func(t *testing.T, p *viewertest.Page) {
		// A request lasts for less than one of the index's samples, so only finer ones can show when it runs.
		p.Key(".")
		step, timeline, seen := p.View.Time, p.Canvas("overview"), map[int]bool{}
		p.Do(action.ShowTime{From: step - 0.05, To: step + 0.05})
		for time := step - 0.045; time < step+0.05; time += 0.01 {
			p.Do(action.Seek{Time: time})
			running := len(p.Current().State().Running)
			seen[running] = true
			if tip := timeline.Hover(onPlot(p, timeline, time)); !strings.Contains(tip.Text, fmt.Sprintf(" %d running", running)) {
				t.Errorf("at %v s %d requests run, and the tip is %q", time, running, tip.Text)
			}
		}
		if len(seen) < 2 {
			t.Errorf("no request begins or ends near %v s", step)
		}
		charts := len(p.Canvases("chart"))
		p.Key("0")
		if n := len(p.Canvases("chart")); n != charts {
			t.Errorf("zooming changes %d charts to %d", n, charts)
		}
		chart := p.Canvas("chart")
		if tip := chart.Hover(onPlot(p, chart, step)); !strings.Contains(tip.Text, "\nmedian: ") || !strings.HasSuffix(tip.Text, " ms") {
			t.Errorf("the chart of TTFT has the tip %q", tip.Text)
		}
	})
}

func TestBusyLanesAreSummarisedOrNamedAndScroll(t *testing.T) {
	bursts := viewertest.Run{Workload: "gen:bursts,bursts=8,size=40,input=20,output=6,every=10,spread=0", Settings: "num_blocks=400 max_model_len=2000"}
	withRun(t, bursts, "t=0&req=100", func(t *testing.T, p *viewertest.Page) {
		lanes := p.Canvas("lanes")
		names := func() []string {
			return slices.DeleteFunc(slices.Clone(lanes.Texts), func(text string) bool { return !strings.HasPrefix(text, "req-") })
		}
		p.Shows("#lanes-note", "^320 requests, counted by phase")
		if got := names(); !slices.Equal(got, []string{"req-99"}) {
			t.Errorf("the summary names %q, and not just the selected request", got)
		}
		p.Do(action.SelectRequest(0))
		p.Do(action.ShowTime{From: 9.99, To: 10.1})
		beside := lanes.At(0.99, 0.5)
		for _, c := range []struct {
			do    func()
			first int
		}{
			{func() { lanes.Drag(false, beside, lanes.At(0.99, -1)) }, 1},
			{func() { lanes.Key("ArrowDown") }, 2},
			{func() { lanes.Wheel(pane.Wheel{At: beside, DY: 90}) }, 5},
			{func() {
				lanes.Drag(false, lanes.At(0.5, 0.5), paint.Point{X: lanes.Area.W / 2, Y: lanes.Area.H/2 - 29})
			}, 7},
			{func() { lanes.Wheel(pane.Wheel{At: beside, DY: 9000}) }, 31},
		} {
			c.do()
			p.Shows("#lanes-note", fmt.Sprintf("^40 requests; rows %d–%d of 40$", c.first, c.first+9))
			if got := names(); len(got) != 10 {
				t.Errorf("from row %d on, the lanes name %q", c.first, got)
			}
		}
	})
}

// grips is a canvas that keeps where the grips of a selection are drawn.
type grips struct {
	paint.Surface
	centres []float64
}

func (*grips) Clear()                                    {}
func (*grips) Fill(paint.Rect, paint.Colour)             {}
func (*grips) Path([]paint.Point, paint.Colour, float64) {}
func (*grips) Text(float64, float64, string, paint.Font) {}
func (*grips) Measure(string, paint.Font) float64        { return 30 }
func (*grips) Clip(_ paint.Rect, draw func())            { draw() }
func (g *grips) Box(r paint.Rect, _ float64, _, _ paint.Colour, _ float64) {
	if r.W == 4 {
		g.centres = append(g.centres, r.X+2)
	}
}

func TestComparedTimelinesHaveTheRangeOnTheirOwnClocks(t *testing.T) {
	withRun(t, steady, "t=30", func(t *testing.T, p *viewertest.Page) {
		late := steady
		late.Delay = 600
		p.Drop(true, model.DiskFile{Name: "late.jsonl", File: late.File(t)})
		p.Pause()
		p.Do(action.ShowTime{From: 20, To: 40})
		sides := p.Canvases("overview")
		if len(sides) != 2 || !slices.Contains(sides[0].Texts, "00:25") || !slices.Contains(sides[1].Texts, "10:25") {
			t.Fatalf("there are %d timelines, and the last has the labels %q", len(sides), sides[len(sides)-1].Texts)
		}
		sides[1].Drag(false, onRuler(p, sides[1], 24), onRuler(p, sides[1], 31))
		wantStretch(t, "a range that was selected in B, on A's clock,", selection(p), 24, 31)
		for i, side := range sides {
			var drawn grips
			side.Pane.Resize(side.Area.W, side.Area.H)
			side.Pane.Paint(&pane.Context{Model: p.Model, Recording: p.Shown()[i], Palette: p.Board.Palette}, &drawn)
			if want := []float64{math.Round(onPlot(p, side, 24).X), math.Round(onPlot(p, side, 31).X)}; !slices.Equal(drawn.centres, want) {
				t.Errorf("side %d draws the range's edges at %v, not %v", i, drawn.centres, want)
			}
		}
	})
}

func TestALanesTipNamesThePhaseUnderThePointer(t *testing.T) {
	run := viewertest.Run{Workload: "gen:system-prompt,requests=2,rate=10000,output=200", Settings: "num_blocks=500 max_num_seqs=1"}
	withRun(t, run, "t=0", func(t *testing.T, p *viewertest.Page) {
		lanes := p.Canvas("lanes")
		for share, want := range map[float64]string{0.25: "here: waiting for ", 0.75: "here: decode for "} {
			at, found := onPlot(p, lanes, share*p.Whole().To), false
			for at.Y = 0; at.Y < lanes.Area.H && !found; at.Y++ {
				tip := lanes.Hover(at).Text
				found = strings.HasPrefix(tip, "req-1\n") && strings.Contains(tip, want)
			}
			if !found {
				t.Errorf("no tip of req-1 says %q", want)
			}
		}
	})
}
