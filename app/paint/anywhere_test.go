package paint

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"testing"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/sim/scene"
)

// strict is a Surface that panics at a number that is not finite, or a size below zero.
type strict struct {
	sheet
	scale float64
}

func (s *strict) at(x, y float64, sizes ...float64) {
	for i, v := range append(sizes, x, y) {
		if math.IsNaN(v) || math.IsInf(v, 0) || (i < len(sizes) && v < -1e-6) {
			panic(fmt.Sprintf("sizes %v at (%g, %g)", sizes, x, y))
		}
	}
}

func (s *strict) Fill(r Rect, _ Colour) { s.at(r.X, r.Y, r.W, r.H) }
func (s *strict) Box(r Rect, radius float64, _, _ Colour, width float64) {
	s.at(r.X, r.Y, r.W, r.H, radius, width)
}
func (s *strict) Path(points []Point, _ Colour, width float64) {
	for _, p := range points {
		s.at(p.X, p.Y, width)
	}
}
func (s *strict) Text(x, y float64, _ string, f Font) { s.at(x, y, f.Size) }
func (s *strict) Image(pixels []Colour, width int, r Rect) {
	s.at(r.X, r.Y, r.W, r.H, -float64(len(pixels)%width))
}
func (s *strict) Clip(r Rect, draw func()) {
	s.at(r.X, r.Y, r.W, r.H)
	draw()
}
func (s *strict) Scale() float64 { return s.scale }

// everyRecording returns every scene, the gallery's real recording, the playground, and runs on pools from 1 block to 500,000.
func everyRecording(t *testing.T) map[string]recording {
	all := map[string]recording{}
	for _, s := range scene.List() {
		all[s.Name] = record(t, s.Header(), s.Run)
	}
	loads := []load{chat, busy, cramped}
	for _, blocks := range []int{2, 3, 33, 34, 64, 500_000} {
		loads = append(loads, load{"gen:system-prompt,requests=30,system=4,input=4,output=3,rate=500", fmt.Sprint("block_size=16 max_model_len=16 num_blocks=", blocks)})
	}
	for _, l := range loads {
		simulated(t, l)
		all[l.settings] = recordings[l]
	}
	lone := *all["paging"].reel.Header
	lone.Settings.NumBlocks = 1 // only the null block
	all["one block"] = record(t, &lone, func(emit sim.Emit) error {
		return emit(&event.Event{Payload: &event.Request{Req: 1, PromptLen: 5}})
	})
	all["imported"] = imported(t)
	all["gallery"] = opened(t, "../../web/gallery/vllm.jsonl.zst")
	for _, blocks := range []int{8, 12, 16, 24} {
		all[fmt.Sprint("playground of ", blocks)] = playground(t, blocks)
	}
	return all
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// shuffle moves a frame to a random moment and view.
func shuffle(t *testing.T, random *rand.Rand, f *Frame) {
	v := view.Default()
	v.Order, v.Colour = pick(random, "auto", "owner", "owner", "id", "eviction"), pick(random, "state", "state", "request", "age", "reuse")
	v.Zoom, v.X, v.Y = pick(random, 1, 1, math.Pow(view.MaxZoom, random.Float64()*random.Float64())), random.Float64(), random.Float64()
	v.Mode = pick(random, view.Workbench, view.Workbench, view.Stage, view.Playground)
	f.View, f.Moving, f.Palette = &v, random.IntN(2) == 0, themes(t)[random.IntN(2)]
	if random.IntN(2) == 0 {
		seek(t, f, mix(f.Reel.Index.Start, f.Reel.Index.End, random.Float64()))
	} else {
		check(t, f.SeekNth(random.IntN(f.Reel.Index.Steps+2)))
	}
	if running := f.State.Running; len(running) > 0 {
		v.Req = pick(random, 0, 1, pick(random, running...).Req)
	}
	v.Picture = pick(random, "", "", slide.Blocks, slide.Attention, slide.Slabs)
	for range random.IntN(4) {
		v.Hide += pick(random, teachingParts...) + ","
		v.Spot += pick(random, teachingParts...) + ","
	}
	v.Block = pick(random, view.None, random.IntN(len(f.State.Pool.Refs)+1))
}

func TestEverythingIsPaintedAtEverySize(t *testing.T) {
	for name, r := range everyRecording(t) {
		random, f, a := rand.New(rand.NewPCG(1, uint64(len(name)))), r.frame(t), r.analysis
		index, series := f.Reel.Index, a.Series(analysis.Range{}, 50)
		lanes := a.Lanes(analysis.LaneQuery{Width: 600})
		cast := Cast{Bars: a.Lanes(analysis.LaneQuery{Width: 1e6}).Bars, Detail: a.Request}
		times := func() Times {
			whole, from := analysis.Range{From: index.Start, To: index.End}, mix(index.Start, index.End, random.Float64())
			part := analysis.Range{From: from, To: mix(from, index.End, random.Float64())}
			return Times{Visible: pick(random, whole, part), Selected: pick(random, analysis.Range{}, whole, part), Whole: whole}
		}
		var pool Pool
		var stage Stage
		painters := map[string]func(Surface, Rect){
			"pool": func(s Surface, area Rect) {
				pool.Draw(s, area, f)
				v := *f.View
				pool.At(Point{random.Float64() * area.W, random.Float64() * area.H})
				pool.Neighbour(&v, v.Block, random.IntN(3)-1, random.IntN(3)-1)
				pool.Zoom(&v, 2)
				s.Fill(Rect{v.X, v.Y, v.Zoom, v.Zoom}, 0)
			},
			"stage": func(s Surface, area Rect) { stage.Draw(s, area, f, pick(random, cast, Cast{})) },
			"poster": func(s Surface, area Rect) {
				cue := pick(random, nil, &event.Cue{Title: "A title", Caption: "A caption of some words"})
				(&Poster{Title: name, Cue: cue, Cast: cast, Lanes: &lanes, From: index.Start, To: index.End}).Draw(s, area, f)
			},
			"budget": func(s Surface, area Rect) { Budget(s, area, f) },
			"table": func(s Surface, area Rect) {
				if r := f.State.Request(f.View.Req); r != nil {
					Table(s, area, f, r)
				}
			},
			"overview": func(s Surface, area Rect) {
				Activity(s, Overview(s, area, f, index.Start, index.End, a.Cues()), f.Palette, &series)
				times().Timeline(s, area, f, &index.Overview, pick(random, nil, &series), a.Cues())
			},
			"lanes": func(s Surface, area Rect) { times().Lanes(s, area, f, &lanes, pick(random, 0, 0, 40)) },
			"charts": func(s Surface, area Rect) {
				for _, title := range Charts(&series) {
					times().Chart(s, area, f.Palette, &series, title)
				}
				for _, h := range a.Histograms(analysis.Range{}, 30) {
					Histogram(s, area, f.Palette, &h)
				}
			},
		}
		moments := 14
		if len(f.State.Pool.Refs) > 10_000 {
			moments = 5
		}
		for range moments {
			shuffle(t, random, f)
			pool.Heat = Heat(new(a.PoolUse(f.Time)), f.View.Colour == "age")
			for _, area := range []Rect{
				{W: 280, H: 200}, {W: 3840, H: 2160}, pick(random, Rect{W: 280, H: 2160}, Rect{W: 3840, H: 200}),
				{W: 280 + 200*random.Float64(), H: 200 + 500*random.Float64()}, // a phone
				{W: 280 * math.Pow(3840./280, random.Float64()), H: 200 * math.Pow(2160./200, random.Float64())},
			} {
				for _, painter := range []string{"pool", "stage", "poster", "budget", "table", "overview", "lanes", "charts"} {
					s := &strict{scale: pick(random, 1, 1.25, 3)}
					if fault := panicOf(func() { painters[painter](s, area) }); fault != "" {
						t.Fatalf("the %s of %s in %v at %g, #%s: %s", painter, name, area, f.Time, f.View.Encode(view.Default()), fault)
					}
				}
			}
		}
	}
}

func panicOf(run func()) (fault string) {
	defer func() {
		if cause := recover(); cause != nil {
			fault = fmt.Sprint(cause, "\n", string(debug.Stack()))
		}
	}()
	run()
	return ""
}

func TestACardOfAnySizeCanBeDrawn(t *testing.T) {
	f, _ := simulated(t, cramped)
	seek(t, f, 3)
	sizes := []float64{0, 0.5, 1, 8, 17, 19, 21, 25, 60, 4000}
	for _, w := range sizes {
		for _, h := range sizes {
			for b := range int32(20) {
				if fault := panicOf(func() { newCards(f).draw(&strict{scale: 1}, Rect{W: w, H: h}, b, 0) }); fault != "" {
					t.Fatalf("block %d at %g × %g: %s", b, w, h, fault)
				}
			}
		}
	}
}
