package paint

import (
	"errors"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/app/player"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/sim/scene"
	"github.com/kvreel/kvreel/recorder/sim/timing"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// load is a workload, and settings as name=value.
type load struct{ spec, settings string }

var (
	chat = load{"gen:chat,sessions=60,rate=3", "num_blocks=2000"}
	busy = load{"gen:system-prompt,requests=700,prompts=40,system=512,input=1200,output=200,rate=25", "num_blocks=100000 max_num_seqs=256"}
	// Prompts come in many chunks, so that some requests are preempted before their first token.
	cramped = load{"gen:system-prompt,requests=60,prompts=2,system=64,input=500,output=150,rate=20",
		"num_blocks=150 max_num_batched_tokens=64 max_num_seqs=16 max_model_len=2000 scheduler_reserve_full_isl=false async_scheduling=false"}
)

type recording struct {
	reel     *store.Reel
	analysis *analysis.Analysis
}

var recordings = map[load]recording{}

// simulated returns a playing frame at the start of a run, which is simulated once for all tests.
func simulated(t testing.TB, l load) (*Frame, *analysis.Analysis) {
	t.Helper()
	r, ok := recordings[l]
	if !ok {
		w, err := workload.Load(l.spec, workload.Options{})
		check(t, err)
		values := map[string]string{}
		for setting := range strings.FieldsSeq(l.settings) {
			name, value, _ := strings.Cut(setting, "=")
			values[name] = value
		}
		config, err := sim.Configure(w, sim.Options{Values: values})
		check(t, err)
		// Spec-sheet times stay as they are when the presets are fitted again, and so do the pictures that are judged.
		config.Profile.Kernels, config.Profile.Factors = timing.Kernels{}, timing.DefaultFactors
		config.Cost = config.Profile.Cost(config.AsyncScheduling)
		s := &sim.Simulation{Config: config, Workload: w}
		r = record(t, s.Header(), func(emit sim.Emit) error {
			_, err := s.Run(t.Context(), emit)
			return err
		})
		recordings[l] = r
	}
	return r.frame(t), r.analysis
}

func record(t testing.TB, h *event.Header, run func(sim.Emit) error) recording {
	t.Helper()
	var file store.Buffer
	w, err := store.NewWriter(&file, h, store.Options{Compression: store.Zstd})
	check(t, err)
	a, err := analysis.New(h)
	check(t, err)
	check(t, run(func(e *event.Event) error { return errors.Join(w.Write(e), a.Apply(e)) }))
	check(t, w.Close())
	reel, err := store.OpenReel("test", &file)
	check(t, err)
	return recording{reel, a}
}

func (r recording) frame(t testing.TB) *Frame {
	p, err := player.New(r.reel)
	check(t, err)
	return &Frame{Player: p, View: new(view.Default()), Palette: themes(t)[0], Moving: true, Details: r.analysis}
}

// themes returns the style sheet's dark and light palettes.
func themes(t testing.TB) (palettes [2]*Palette) {
	css, err := os.ReadFile("../../web/assets/1-base.css")
	check(t, err)
	for i := range palettes {
		palettes[i] = NewPalette(func(name string) string {
			found := regexp.MustCompile(name+`: (#\w+)`).FindAllSubmatch(css, -1)
			if len(found) <= i {
				return ""
			}
			return string(found[i][1])
		})
	}
	return palettes
}

func seek(t testing.TB, f *Frame, at float64) {
	t.Helper()
	check(t, f.Seek(at, MarkWindow(f.View.Speed)))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// imported returns a file in snapshot form, which gives neither causes nor the free queue's order.
func imported(t testing.TB) recording {
	return opened(t, "../../recorder/store/testdata/v1/snapshots.jsonl")
}

func opened(t testing.TB, path string) recording {
	r, err := store.Open(path)
	check(t, err)
	defer r.Close()
	return record(t, r.Header, func(emit sim.Emit) error { return r.Each(emit) })
}

// playground returns a pool of some usable blocks that is sent a burst, a repeated prompt and one that can never fit.
func playground(t testing.TB, blocks int) recording {
	var emit sim.Emit
	engine, err := scene.NewPlayground(map[string]string{"num_blocks": strconv.Itoa(blocks + 1)}, func(e *event.Event) error { return emit(e) })
	check(t, err)
	return record(t, engine.Header, func(write sim.Emit) error {
		emit = write
		const guide = "You are a helpful guide. "
		for i, prompt := range []string{
			guide + "What is a token?", guide + "Why cache a prefix?", "Write a short poem about memory.", guide + "What is a batch?", "Hi",
			guide + "What is a token?", strings.Repeat(guide, 40),
		} {
			if _, err := engine.Send(prompt, float64(i/5*4)); err != nil {
				return err
			}
		}
		return engine.RunUntil(math.Inf(1))
	})
}
