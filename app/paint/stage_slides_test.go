package paint

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// rush fills a production-sized pool, builds a queue of hundreds, and idles at its end.
var rush = load{"gen:system-prompt,requests=700,prompts=60,system=1024,input=1200,output=60,rate=400", "num_blocks=30000 max_num_seqs=256"}

// slideSizes are the stage's canvas in windows of 1280 × 720 and 1920 × 1080, and on phones.
var slideSizes = []Rect{{W: 1222, H: 470}, {W: 1834, H: 760}, {W: 344, H: 390}, {W: 359, H: 300}, {W: 414, H: 560}}

// slideSheet keeps a picture's texts, and the marks of its queue.
type slideSheet struct {
	strict
	area, clip Rect
	texts      []string
	faults     []string
	marks      []Rect
	waiting    Colour
}

func (s *slideSheet) Measure(text string, f Font) float64 {
	return 0.55 * f.Size * float64(len([]rune(text)))
}

func (s *slideSheet) Clip(r Rect, draw func()) {
	s.clip = r
	draw()
	s.clip = Rect{}
}

func (s *slideSheet) Fill(r Rect, c Colour) {
	if c == s.waiting {
		s.marks = append(s.marks, r)
	}
}

func (s *slideSheet) Text(x, y float64, text string, f Font) {
	s.texts = append(s.texts, text)
	width := s.Measure(text, f)
	x -= map[Align]float64{Centre: width / 2, Right: width}[f.Align]
	if f.Size < 11 {
		s.faults = append(s.faults, text+" is too small")
	}
	if x < -1 || x+width > s.area.W+1 || y < 0 || y > s.area.H || (s.clip.H > 0 && y > s.clip.bottom()) {
		s.faults = append(s.faults, text+" is out of sight")
	}
}

// drawSlide draws the stage, and requires all its text to be legible, and some texts to be there whole.
func drawSlide(t *testing.T, area Rect, f *Frame, cast Cast, texts ...string) (*slideSheet, map[string][]Rect) {
	t.Helper()
	s, stage, parts := &slideSheet{strict: strict{scale: 1}, area: area, waiting: f.Palette.Waiting}, new(Stage), map[string][]Rect{}
	stage.Draw(s, area, f, cast)
	for name, r := range stage.Parts {
		parts[name] = append(parts[name], r)
	}
	all := " " + strings.Join(s.texts, " ") + " "
	for _, text := range texts {
		if !strings.Contains(all, " "+text+" ") && !strings.Contains(all, " "+text+", ") {
			s.faults = append(s.faults, text+" is missing")
		}
	}
	if len(s.faults) > 0 {
		t.Fatalf("#%s at %g in %v: %q, among %q", f.View.Encode(view.Default()), f.Time, area, s.faults, s.texts)
	}
	return s, parts
}

func onStage(t *testing.T, l load, query string) (*Frame, *analysis.Analysis) {
	f, a := simulated(t, l)
	f.View.Apply("mode=stage&" + query)
	f.Moving = false
	return f, a
}

func TestThePoolsSlideHasTheStatesNumbersAndItsQueue(t *testing.T) {
	f, _ := onStage(t, rush, "")
	longest := 0
	for share := 0.0; share <= 1; share += 0.125 {
		seek(t, f, mix(f.Reel.Index.Start, f.Reel.Index.End, share))
		st := f.State
		longest = max(longest, len(st.Waiting))
		for _, area := range slideSizes {
			s, parts := drawSlide(t, area, f, Cast{}, "GPU memory 30,000 blocks", words.Clock(f.Time, 1),
				words.Count(len(st.Waiting))+" waiting", words.Count(len(st.Running))+" running",
				words.Count(st.Pool.Shared)+" shared", words.Count(st.Pool.Used)+" held", words.Count(st.Pool.Cached)+" cached", words.Count(st.Pool.Empty)+" empty",
				words.Percent(float64(st.Totals.CachedPromptTokens), float64(st.Totals.PromptTokens))+" hit rate so far",
				words.Count(st.Totals.Evictions), words.Plural(st.Totals.Preemptions, "preemption"))
			queue, perMark, drawn := parts[slide.Queue][0], 1, 0.0
			for _, n := range []int{2, 5, 10, 20, 50} {
				if slices.ContainsFunc(s.texts, func(text string) bool { return strings.Trim(text, "()") == words.Count(n)+" to a mark" }) {
					perMark = n
				}
			}
			for _, mark := range s.marks {
				if queue.Has(mark.centre()) {
					drawn += float64(perMark) * mark.W / mark.H
				}
			}
			want := 0
			for _, r := range st.Waiting {
				if perMark > 1 || r.Preemptions == 0 { // the others are wedges
					want++
				}
			}
			if math.Abs(drawn-float64(want)) > 0.01 {
				t.Errorf("at %g in %v, marks of %d stand for %g of %d requests", f.Time, area, perMark, drawn, want)
			}
			if memory := parts[slide.Memory][0]; memory.W*memory.H < 0.45*area.W*area.H {
				t.Errorf("the pool has only %v of %v", memory, area)
			}
		}
	}
	if longest < 229 || f.State.Totals.Evictions == 0 {
		t.Errorf("the run has a queue of only %d, and %d evictions", longest, f.State.Totals.Evictions)
	}
}

func TestThePoolsSlideExplainsPreemptionOnceItHasHappened(t *testing.T) {
	f, _ := onStage(t, cramped, "picture=pool")
	for _, area := range slideSizes {
		seek(t, f, 0)
		if s, _ := drawSlide(t, area, f, Cast{}); slices.Contains(s.texts, "just preempted") {
			t.Errorf("before any preemption, the legend has it: %q", s.texts)
		}
		seek(t, f, 3)
		drawSlide(t, area, f, Cast{}, "waits again", "just preempted", "recompute")
	}
}

func TestThePoolsSlideDoesNotInventWhatSnapshotsLack(t *testing.T) {
	r := imported(t)
	f := r.frame(t)
	f.View.Apply("mode=stage&picture=pool")
	seek(t, f, f.Reel.Index.End)
	hitRate := r.analysis.Summary(analysis.Range{}).HitRate.Format(analysis.UnitShare)
	drawSlide(t, slideSizes[0], f, Cast{}, "unknown blocks evicted so far", hitRate+" hit rate so far")
}

func TestThePoolsSlideIsLaidOutTheSameBusyAndIdle(t *testing.T) {
	f, _ := onStage(t, rush, "")
	for _, area := range slideSizes {
		seek(t, f, f.Reel.Index.End/3)
		_, busy := drawSlide(t, area, f, Cast{})
		tile := slide.Request(f.State.Running[0].Req)
		seek(t, f, f.Reel.Index.End)
		_, idle := drawSlide(t, area, f, Cast{})
		if len(f.State.Running) > 0 || len(busy[tile]) != 1 {
			t.Fatalf("%d run at the end, and the tile of one that ran is %v", len(f.State.Running), busy[tile])
		}
		for _, part := range []string{slide.Queue, slide.Memory, slide.Counts, slide.Clock} {
			if len(busy[part]) == 0 || !slices.Equal(busy[part], idle[part]) {
				t.Errorf("in %v, %s is at %v when busy, and at %v when idle", area, part, busy[part], idle[part])
			}
		}
		for _, part := range []string{slide.Shared, slide.Held, slide.Cached, slide.Empty, slide.Evicted} {
			if len(busy[part]) == 0 || len(idle[part]) == 0 {
				t.Errorf("in %v, %s cannot be spotlighted", area, part)
			}
		}
	}
}

func TestTheTimeSlideHasTheInspectorsAnswer(t *testing.T) {
	for _, l := range []load{chat, cramped} {
		f, a := onStage(t, l, "picture=time")
		for _, row := range a.Requests(analysis.TableQuery{Limit: 240}).Rows {
			d := a.Request(row.Req)
			want := []string{d.Answer.Text, slide.PromptTitle(d)}
			for _, cause := range d.Answer.Causes {
				want = append(want, words.Duration(cause.Seconds))
			}
			for _, tokens := range d.Prompt {
				want = append(want, words.Count(tokens.Tokens))
			}
			for _, area := range slideSizes {
				_, parts := drawSlide(t, area, f, Cast{Request: d}, want...)
				main := d.Answer.Causes[0]
				if bar, whole := parts[slide.Cause(string(main.Cause))][0], parts[slide.Causes][0]; math.Abs(bar.W+2-whole.W*main.Seconds/d.Answer.Seconds) > 0.5 {
					t.Fatalf("%s has %g of %g s, and %g of %g px", main.Cause, main.Seconds, d.Answer.Seconds, bar.W, whole.W)
				}
			}
		}
	}
}

func TestTheChartSlideHasTheSeriesValuesAtThePlayhead(t *testing.T) {
	f, a := onStage(t, chat, "picture=chart")
	series := a.Series(analysis.Range{}, 120)
	cast := Cast{Series: &series, Times: Times{Visible: series.Range, Selected: analysis.Range{From: 10, To: 30}}}
	const bucket = 40
	seek(t, f, series.From+(bucket+0.5)*series.Width)
	charted := 0
	for _, chart := range slide.Charts {
		f.View.Chart = chart.Name
		want := []string{chart.Title, "01:00"}
		for _, line := range series.Lines {
			if line.Chart == chart.Title {
				want = append(want, line.Values[bucket].Format(line.Unit)+" "+line.Label)
				charted++
			}
		}
		for _, area := range slideSizes {
			_, parts := drawSlide(t, area, f, cast, want...)
			axis := Axis{parts[slide.Plot][0], series.From, series.To}
			if x, selected := parts[slide.Playhead][0].centre().X, parts[slide.Range][0]; math.Abs(axis.Time(x)-f.Time) > 1e-6 || math.Abs(axis.Time(selected.right())-30) > 1e-6 {
				t.Errorf("the playhead is at %g s, and the range ends at %g s", axis.Time(x), axis.Time(selected.right()))
			}
		}
	}
	if charted != len(series.Lines) {
		t.Errorf("the stage has %d of the %d lines", charted, len(series.Lines))
	}
}

func outcomeOf(before, after *analysis.Analysis, spot string) (*slide.Outcome, analysis.Comparison) {
	c := analysis.Compare(before, after, analysis.Range{})
	o := slide.NewOutcome([]analysis.Difference{{Name: "max_num_seqs", A: "1024", B: "4"}, {Name: "num_blocks", B: "6000"}}, c.Figures, spot)
	o.Before = "before, also simulated"
	return o, c
}

func TestTheChangeSlideHasTheComparisonsFiguresAndHidesNoCost(t *testing.T) {
	f, before := onStage(t, chat, "picture=change")
	_, after := simulated(t, load{chat.spec, "num_blocks=6000 max_num_seqs=4"})
	outcome, comparison := outcomeOf(before, after, slide.Figure("steps"))
	want, worse := []string{"Simulated", "max_num_seqs 1,024 → 4", "num_blocks → 6,000"}, 0
	for _, s := range comparison.Figures {
		shown := slices.ContainsFunc(outcome.Figures, func(other analysis.Shift) bool { return other.Key == s.Key })
		if shown {
			want = append(want, s.A.Format(s.Unit)+" "+s.B.Format(s.Unit))
		}
		if s.Verdict == "worse" {
			worse++
		}
		if !shown && (s.Key == "steps" || s.Key == "hit_rate" || (s.Verdict == "worse" && !strings.Contains(outcome.Note, s.Label))) {
			t.Errorf("%s is left out", s.Label)
		}
	}
	if worse < slide.MostFigures {
		t.Fatalf("only %d figures got worse", worse)
	}
	for _, area := range slideSizes {
		s, parts := drawSlide(t, area, f, Cast{Change: outcome}, want...)
		for _, shift := range outcome.Figures {
			i := slices.Index(s.texts, shift.Label)
			if i < 0 || !strings.HasSuffix(s.texts[i+1], shift.Verdict) || slices.Contains(parts[slide.Worse], parts[slide.Figure(shift.Key)][0]) != (shift.Verdict == "worse") {
				t.Errorf("in %v, %s lacks its verdict %q: %q", area, shift.Label, shift.Verdict, s.texts)
			}
		}
	}
}

func TestTheSlidesArePaintedAtEverySize(t *testing.T) {
	_, other := simulated(t, cramped)
	for name, r := range everyRecording(t) {
		random, f, a := rand.New(rand.NewPCG(2, uint64(len(name)))), r.frame(t), r.analysis
		whole := analysis.Range{From: f.Reel.Index.Start, To: f.Reel.Index.End}
		outcome, _ := outcomeOf(a, other, "")
		var stage Stage
		var pool Pool
		for range 4 {
			shuffle(t, random, f)
			part := analysis.Range{From: f.Time, To: mix(f.Time, whole.To, random.Float64())}
			times := Times{Visible: pick(random, whole, part), Selected: pick(random, analysis.Range{}, part), Whole: whole}
			series := a.Series(times.Visible, 120)
			full := Cast{Pool: &pool, Request: a.Request(1), Series: &series, Times: times, Change: outcome}
			v := f.View
			v.Mode, v.Chart = view.Stage, pick(random, slide.Charts...).Name
			v.Spot = pick(random, "", "queue,cached,evicted,peak,range,worse,causes", slide.Request(v.Req))
			v.Hide = pick(random, "", "", "queue,clock,value,answer", "counts,prompt,causes")
			for _, area := range []Rect{
				{W: 41, H: 41}, {W: 280, H: 200}, {W: 3840, H: 2160}, pick(random, Rect{W: 280, H: 2160}, Rect{W: 3840, H: 60}),
				{W: 40 * math.Pow(96, random.Float64()), H: 40 * math.Pow(54, random.Float64())},
			} {
				for _, v.Picture = range []string{slide.Pool, slide.Time, slide.Chart, slide.Change} {
					s := &strict{scale: pick(random, 1, 1.25, 3)}
					if fault := panicOf(func() {
						stage.Draw(s, area, f, pick(random, full, full, full, Cast{}, Cast{Notice: "Simulating…", Progress: 0.5}))
						times.Strip(s, area, f, &series, a.Cues())
					}); fault != "" {
						t.Fatalf("%s in %v at %g, #%s: %s", name, area, f.Time, v.Encode(view.Default()), fault)
					}
				}
			}
		}
	}
}
