package paint

import (
	"math"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/kvreel/kvreel/app/internal/lesson"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/sim/scene"
)

// twentySends returns a playground, with settings as name=value, that is sent twenty prompts in quick succession.
func twentySends(t testing.TB, settings string) recording {
	values := map[string]string{}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = value
	}
	var emit sim.Emit
	engine, err := scene.NewPlayground(values, func(e *event.Event) error { return emit(e) })
	check(t, err)
	return record(t, engine.Header, func(write sim.Emit) error {
		emit = write
		prompts := []string{"You are a helpful guide. What is a token?", "You are a helpful guide. Why cache a prefix?", "Write a short poem about memory.", "Hi"}
		for i := range 20 {
			if _, err := engine.Send(prompts[i%len(prompts)], 0.3*float64(i)); err != nil {
				return err
			}
		}
		return engine.RunUntil(math.Inf(1))
	})
}

// lessons returns the small recordings that the teaching pictures must hold for: every scene under each choice of its
// control, and twenty quick sends with blocks from 2 to 16 slots in pools from 6 to 32 blocks.
func lessons(t *testing.T) map[string]recording {
	all := map[string]recording{}
	for _, s := range scene.List() {
		if s.Header().Settings.NumBlocks > StageBlocks {
			continue
		}
		all[s.Name] = record(t, s.Header(), s.Run)
		_, choices, usual := s.Control()
		for _, choice := range slices.DeleteFunc(slices.Clone(choices), func(choice string) bool { return choice == usual }) {
			rerun, err := s.With(choice)
			check(t, err)
			all[s.Name+", "+choice] = record(t, rerun.Header(), rerun.Run)
		}
	}
	all["a real model"] = opened(t, "../../web/gallery/chats.jsonl.zst")
	for _, settings := range []string{
		"num_blocks=25", "num_blocks=9", "num_blocks=33 block_size=2", "num_blocks=7 block_size=8 max_num_batched_tokens=4",
		"num_blocks=33 block_size=16 max_num_batched_tokens=64 max_num_seqs=8",
	} {
		all["playground, "+settings] = twentySends(t, settings)
	}
	return all
}

// still is a recording, paused, with its whole analysis.
type still struct {
	*Frame
	cast Cast
}

func (r recording) still(t *testing.T, query string) still {
	f := r.frame(t)
	f.Moving, f.StoppedAt, f.Rested = false, math.Inf(1), GrowSeconds
	if f.View.Apply(query); f.State.Header.Title == "Playground" {
		f.View.Mode = view.Playground
	}
	origins := lesson.Origins{}
	cursor, err := r.reel.NewCursor()
	check(t, err)
	cursor.State.OnOp = origins.Note
	for step := 1; step <= r.reel.Index.Steps && len(f.State.Pool.Refs) <= StageBlocks; step++ {
		check(t, cursor.SeekNth(step))
	}
	return still{f, Cast{Origins: origins, Bars: r.analysis.Lanes(analysis.LaneQuery{}).Bars, Detail: r.analysis.Request}}
}

func sceneNamed(t *testing.T, text string) recording {
	s, err := scene.Parse("test", []byte(text))
	check(t, err)
	return record(t, s.Header(), s.Run)
}

// moments visits about n times across the recording, and its end.
func (s still) moments(t *testing.T, n int, visit func()) {
	for i := range n + 1 {
		seek(t, s.Frame, mix(s.Reel.Index.Start, s.Reel.Index.End, float64(i)/float64(n)))
		visit()
	}
}

// proof is a Surface that keeps each text with its place, measured nearly as the page's font is, and each line.
type proof struct {
	strict
	texts  []placedText
	lines  [][]Point
	frames []Rect
	parts  map[string][]Rect
}

type placedText struct {
	Rect
	text string
	size float64
	bold bool
}

func (s still) proof(area Rect) *proof {
	p, stage := &proof{strict: strict{scale: 2}, parts: map[string][]Rect{}}, new(Stage)
	stage.Draw(p, area, s.Frame, s.cast)
	for name, r := range stage.Parts {
		p.parts[name] = append(p.parts[name], r)
	}
	return p
}

func (p *proof) Measure(text string, font Font) (width float64) {
	for _, r := range text {
		switch {
		case strings.ContainsRune(" .,:;'!Iijl\u2009", r):
			width += 0.27
		case strings.ContainsRune("frt", r):
			width += 0.37
		case strings.ContainsRune("mwMW→…", r):
			width += 0.88
		case unicode.IsUpper(r):
			width += 0.69
		default:
			width += 0.59
		}
	}
	if font.Bold {
		width *= 1.05
	}
	return width * font.Size
}

func (p *proof) Text(x, y float64, text string, font Font) {
	width := p.Measure(text, font)
	p.texts = append(p.texts, placedText{Rect{x - width*float64(font.Align)/2, y - font.Size/2, width, font.Size}, text, font.Size, font.Bold})
}

func (p *proof) Path(points []Point, _ Colour, _ float64) { p.lines = append(p.lines, points) }

func (p *proof) Box(r Rect, _ float64, fill, _ Colour, _ float64) {
	if fill == 0 {
		p.frames = append(p.frames, r)
	}
}

// says returns the texts inside a part, or all of them for "".
func (p *proof) says(part string) string {
	var texts []string
	for _, text := range p.texts {
		if part == "" || slices.ContainsFunc(p.parts[part], func(r Rect) bool { return r.Has(text.centre()) }) {
			texts = append(texts, text.text)
		}
	}
	return strings.Join(texts, " ")
}
