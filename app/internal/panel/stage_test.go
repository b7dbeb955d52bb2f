package panel_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// slideShows requires the stage's canvas to have drawn some text.
func slideShows(t *testing.T, p *viewertest.Page, pattern string) {
	t.Helper()
	if drawn := strings.Join(p.Canvas("stage").Texts, " "); !regexp.MustCompile(pattern).MatchString(drawn) {
		t.Fatalf("the stage has no /%s/ in %q", pattern, drawn)
	}
}

// posedCast returns what a saved picture would get from the stage.
func posedCast(p *viewertest.Page) paint.Cast {
	var poster paint.Poster
	for _, canvas := range p.Board.Canvases() {
		if stage, isStage := canvas.Pane.(*pane.Stage); isStage {
			canvas.Use(func(c *pane.Context) { stage.Pose(c, &poster) })
		}
	}
	return poster.Cast
}

func giveCues(p *viewertest.Page, views ...string) {
	var cues []analysis.Cue
	for i, view := range views {
		cues = append(cues, analysis.Cue{Time: 0.5 * float64(i+1), Cue: event.Cue{Title: "Cue", Caption: "Words", View: view}})
	}
	p.Current().SetCues(cues)
	p.Do(action.Dismiss{})
}

func TestTheStageFollowsACuesZoomAndColours(t *testing.T) {
	small := viewertest.Run{Workload: "gen:system-prompt,requests=40,system=16,input=20,output=200,rate=20", Settings: "num_blocks=33 max_model_len=512"}
	for _, run := range []viewertest.Run{crowdedPool, small} {
		synctest.Test(t, func(t *testing.T) {
			p := openRun(t, run, "mode=stage")
			giveCues(p, "colour=age", "order=id&zoom=40&x=0&y=0")
			p.Do(action.GoToCue{Index: 0})
			slideShows(t, p, "GPU memory .* older to newer")
			if cast := posedCast(p); cast.Usual != slide.Pool || len(cast.Pool.Heat) == 0 || cast.Incomplete {
				t.Errorf("a saved picture would be %q, with the ages of %d blocks", cast.Usual, len(cast.Pool.Heat))
			}
			p.Do(action.GoToCue{Index: 1})
			stage := p.Canvas("stage")
			if tip := stage.Hover(stage.At(0.3, 0.25)).Text; !regexp.MustCompile(`^Block [01]\n`).MatchString(tip) {
				t.Errorf("zoomed into the top left corner, the pointer is over %q", tip)
			}
		})
	}
}

func TestThePoolOnTheStageIsClickedZoomedAndPanned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRun(t, crowdedPool, "mode=stage&t=1.5")
		slideShows(t, p, "GPU memory 2,000 blocks")
		p.Find("canvas", `GPU memory has 2,000 blocks`)
		stage := p.Canvas("stage")
		stage.Click(stage.At(0.3, 0.5))
		r := p.Current().State().Request(p.View.Req)
		if r == nil {
			t.Fatal("a click among the tiles selects no request")
		}
		stage.Wheel(pane.Wheel{At: stage.At(0.6, 0.5), DY: -200})
		before := p.View.X
		stage.Drag(false, stage.At(0.6, 0.5), stage.At(0.5, 0.5))
		if p.View.Zoom <= 1 || p.View.X <= before {
			t.Errorf("the zoom is %g, and a drag to the left took the centre from %g to %g", p.View.Zoom, before, p.View.X)
		}

		p.Click(".chooser button", "^Time$")
		slideShows(t, p, "Request "+paint.Name(r)+" .* to its first token")
		stage.Click(stage.At(0.5, 0.5)) // which must not take the subject away
		p.Reload().Find("canvas", "^"+paint.Name(r)+": It took .* Its prompt: ")
	})
}

func TestAPictureThatLacksItsSubjectSaysWhatToDo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRun(t, viewertest.Brief, "mode=stage")
		for link, notice := range map[string]string{
			"picture=time":                       "^No request is selected. Choose",
			"picture=time&req=999":               "^The recording has no request 999. Choose",
			"picture=chart&chart=nosuch":         "^There is no chart “nosuch”. Choose one of ttft, ",
			"picture=change":                     "^No settings are chosen. Choose",
			"picture=change&try=nosuch=1":        "^nosuch=1 cannot be simulated: .*nosuch",
			"picture=change&try=num_blocks=many": "^num_blocks=many cannot be simulated: .*many",
			"picture=change&try=max_num_seqs":    "^max_num_seqs cannot be simulated: .*max_num_seqs",
		} {
			p.Type("mode=stage&" + link)
			slideShows(t, p, notice)
			p.Find("canvas", notice)
			if posedCast(p).Incomplete {
				t.Errorf("%s is awaited for ever", link)
			}
		}

		observed := `{"type":"header","step":0,"timestamp":0,"payload":{"version":1,"source":"observed","engine":"vllm","settings":{}}}` + "\n"
		p = viewertest.Open(t, viewertest.SiteOf("seen.jsonl", viewertest.File{Contents: []byte(observed)}), "mode=stage")
		slideShows(t, p, "^This recording has nothing for the chart")
		for _, picture := range []string{"Pool", "Blocks"} {
			p.Click(".chooser button", "^"+picture+"$")
			slideShows(t, p, "^The pool was not seen.* Choose the picture Chart or Time")
		}
	})
}

func TestAChartIsChosenAndSoughtOnTheStage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRun(t, viewertest.Brief, "mode=stage")
		p.Click(".chooser button", "^Chart$")
		p.Click(".chooser option", "^Evictions$")
		stage, end := p.Canvas("stage"), p.Current().Index().End
		stage.Click(stage.At(0.53, 0.6))
		if p.View.Time < 0.4*end || p.View.Time > 0.6*end {
			t.Errorf("a click in the middle goes to %g of %g s", p.View.Time, end)
		}
		p.Type("mode=stage&picture=chart&chart=hits&t=0.3&left=0.2&span=0.24")
		slideShows(t, p, `^Hit rate of the arrivals in each 2.00 ms`)
		p.Find("canvas", `^Hit rate from 00:00.20 to 00:00.44`)

		p.Type("tab=charts")
		p.Find("canvas", "^Hit rate over time$")
		p.Find("canvas", "^Evictions over time$")
	})
}

func TestTheChangeOnTheStageIsTheWorkbenchsComparison(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRun(t, viewertest.Brief, "mode=stage&picture=change")
		p.Fill("^Other settings$", " num_blocks = 400, max_num_seqs=1")
		p.Do(action.TryTypedSettings{})
		slideShows(t, p, "^max_num_seqs 3 → 1 num_blocks 120 → 400 Simulated")
		figures := posedCast(p).Change.Figures
		if len(figures) != slide.MostFigures || !slices.ContainsFunc(figures, func(s analysis.Shift) bool { return s.Verdict == "worse" }) {
			t.Fatalf("the figures are %v", figures)
		}

		p.Do(action.ToggleStage{})
		p.Do(action.RunWhatIf{Settings: slide.Settings(p.View.Try)})
		for _, s := range figures {
			p.Find("tr", "^"+regexp.QuoteMeta(s.Label+" "+s.A.Format(s.Unit)+" "+s.B.Format(s.Unit)+" "+s.Change)+".*"+s.Verdict)
		}
	})
}

func TestAdvisedSettingsAreOfferedOnTheStageWithTheAdvicesFigures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fewSeats := viewertest.Run{Workload: "gen:chat,sessions=20,turns=2,rate=10,think=1,output=60", Settings: "num_blocks=2000 max_num_seqs=2"}
		p := openRun(t, fewSeats, "mode=stage&picture=change")
		advised := p.Current().Trials.Advice.Combined
		p.Click(".chooser option", "^"+regexp.QuoteMeta(advised.Flags)+"$")
		compared := 0
		for _, shown := range posedCast(p).Change.Figures {
			for _, s := range advised.Figures {
				if s.Key != shown.Key {
					continue
				}
				if compared++; s.B.Format(s.Unit) != shown.B.Format(s.Unit) || s.String() != shown.String() {
					t.Errorf("%s is %v in the advice, and %v on the stage", s.Key, s, shown)
				}
			}
		}
		if compared < 3 {
			t.Errorf("only %d figures are in both", compared)
		}
	})
}

func TestATalksChangesAreSimulatedOnceAndBeforeTheirCues(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRun(t, viewertest.Brief, "mode=stage")
		calls, problem := 0, "the analysis stopped"
		p.Fail = func(call work.Call) string {
			if call.Method != work.Predict.Name {
				return ""
			}
			calls++
			return problem
		}
		giveCues(p, "", "picture=change&try=num_blocks%3D400")
		p.Do(action.GoToCue{Index: 1})
		slideShows(t, p, "^num_blocks=400 cannot be simulated: the analysis stopped")

		problem, p.Hurried = "", true
		p.Click(".chooser button", "^Try again$")
		if cast := posedCast(p); !cast.Incomplete || !strings.HasPrefix(cast.Notice, "Simulating num_blocks=400") {
			t.Errorf("meanwhile, a saved picture would say %q", cast.Notice)
		}
		p.Hurried = false
		p.Do(action.GoToCue{Index: 0})
		giveCues(p, "", "picture=change&try=num_blocks%3D400", "picture=change&try=max_num_seqs%3D8")
		for _, try := range []string{"num_blocks=400", "max_num_seqs=8"} {
			if len(p.Current().PredictionOf(try).Figures) == 0 {
				t.Errorf("%s waits for its cue", try)
			}
		}
		p.Do(action.GoToCue{Index: 2})
		slideShows(t, p, "^max_num_seqs 3 → 8")
		if calls != 3 {
			t.Errorf("a failure and two changes took %d simulations", calls)
		}
	})
}

func TestWithCuesTheStageKeepsItsTimelineAndClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRun(t, viewertest.Brief, "mode=stage&t=0.2")
		giveCues(p, "picture=chart")
		p.Shows("#time", `^00:00.2$`)
		strip, index := p.Canvas("overview"), p.Current().Index()
		strip.Click(strip.At(0.9, 0.6))
		if p.View.Time < 0.85*index.End {
			t.Errorf("a click near the end goes to %g s", p.View.Time)
		}
		p.Do(action.Seek{Time: 0.5})
		mark, _ := strip.Lines()
		p.Do(action.Rewind{})
		strip.Click(paint.Point{X: mark + 3, Y: 4})
		if p.View.Time != 0.5 || p.View.Picture != slide.Chart {
			t.Errorf("a click on the cue's mark goes to %g s, and the picture %q", p.View.Time, p.View.Picture)
		}
	})
}

func TestTheStagesMenuClosesWithAChoice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := openRun(t, viewertest.Brief, "mode=stage")
		p.Click("button", "^Menu$")
		p.Click("dialog button", "^Workbench$")
		if p.Dialog != "" || p.View.OnStage() {
			t.Errorf("the dialog is %q, and the mode %s", p.Dialog, p.View.Mode)
		}
	})
}
