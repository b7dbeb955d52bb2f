package analysis

import (
	"bytes"
	"math"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func near[A, B ~float64](got A, want B) bool { return math.Abs(float64(got)-float64(want)) < 1e-6 }

// recording is the bytes of a recording, so that a test can read it many times and in many forms.
type recording []byte

func record(t tester, h *event.Header, options store.Options, run func(emit func(*event.Event) error) error) recording {
	t.Helper()
	var file bytes.Buffer
	w, err := store.NewWriter(&file, h, options)
	must(t, err)
	must(t, run(w.Write))
	must(t, w.Close())
	return file.Bytes()
}

func (r recording) open(t tester) *store.Reader {
	t.Helper()
	f, err := input.NewReader("test", bytes.NewReader(r))
	must(t, err)
	reader, err := store.NewReader(f)
	must(t, err)
	return reader
}

func (r recording) analyze(t tester) *Analysis {
	t.Helper()
	reader := r.open(t)
	a, err := New(reader.Header)
	must(t, err)
	must(t, reader.Each(a.Apply))
	return a
}

// simulate analyzes a generated workload under some settings.
func simulate(t testing.TB, spec string, settings map[string]string) *Analysis {
	t.Helper()
	w, err := workload.Generate(spec, workload.Options{})
	must(t, err)
	return simulateWorkload(t, w, settings)
}

func simulateWorkload(t testing.TB, w *workload.Workload, settings map[string]string) *Analysis {
	t.Helper()
	config, err := sim.Configure(w, sim.Options{Values: settings})
	must(t, err)
	s := sim.Simulation{Config: config, Workload: w}
	a, err := New(s.Header())
	must(t, err)
	_, err = s.Run(t.Context(), a.Apply)
	must(t, err)
	return a
}
