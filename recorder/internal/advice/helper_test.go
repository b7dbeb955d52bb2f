package advice_test

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/internal/advice"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t testing.TB, name string) *workload.Workload {
	t.Helper()
	if !strings.HasPrefix(name, workload.GeneratorPrefix) {
		name = "../../testdata/advice/" + name + ".jsonl.zst"
	}
	w, err := workload.Load(name, workload.Options{})
	check(t, err)
	return w
}

// settings reads "name=value name=value".
func settings(text string) map[string]string {
	values := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return values
}

func simulation(t testing.TB, w *workload.Workload, all ...map[string]string) *sim.Simulation {
	t.Helper()
	values := map[string]string{}
	for _, some := range all {
		maps.Copy(values, some)
	}
	config, err := sim.Configure(w, sim.Options{Values: values})
	check(t, err)
	return &sim.Simulation{Config: config, Workload: w}
}

// analysed takes figures from a simulation's events, and so shares no code with the trials' own measuring.
func analysed(t testing.TB, s *sim.Simulation) *analysis.Analysis {
	t.Helper()
	a, err := analysis.New(s.Header())
	check(t, err)
	_, err = s.Run(t.Context(), a.Apply)
	check(t, err)
	return a
}

// recorded returns a simulation's file, with its header edited if edit is not nil.
func recorded(t testing.TB, s *sim.Simulation, edit func(*event.Header)) []byte {
	t.Helper()
	var file bytes.Buffer
	h := s.Header()
	if edit != nil {
		edit(h)
	}
	writer, err := store.NewWriter(&file, h, store.Options{})
	check(t, err)
	_, err = s.Run(t.Context(), writer.Write)
	check(t, errors.Join(err, writer.Close()))
	return file.Bytes()
}

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	file, err := os.ReadFile("../../testdata/engine/" + name + ".jsonl.zst")
	check(t, err)
	return file
}

func open(t testing.TB, file []byte) *input.File {
	t.Helper()
	f, err := input.NewReader("run", bytes.NewReader(file))
	check(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

func read(t testing.TB, file []byte) *analysis.Analysis {
	t.Helper()
	r, err := store.NewReader(open(t, file))
	check(t, err)
	a, err := analysis.New(r.Header)
	check(t, err)
	check(t, r.Each(a.Apply))
	return a
}

func optionsFor(t testing.TB, file []byte) experiment.AdviceOptions {
	return experiment.AdviceOptions{Prepare: func(o experiment.WhatIfOptions) (*experiment.WhatIf, error) {
		return experiment.ReadWhatIf(t.Context(), open(t, file), o)
	}}
}

func adviseOn(t testing.TB, a *analysis.Analysis, file []byte, within analysis.Range) *advice.Advice {
	t.Helper()
	result, err := experiment.NewAdviser(a, within).Try(t.Context(), optionsFor(t, file))
	check(t, err)
	return result
}

func advise(t testing.TB, file []byte) *advice.Advice {
	t.Helper()
	return adviseOn(t, read(t, file), file, analysis.Range{})
}

func find(t testing.TB, a *advice.Advice, kind string) *advice.Finding {
	t.Helper()
	i := slices.IndexFunc(a.Findings, func(f advice.Finding) bool { return f.Kind == kind })
	if i < 0 {
		t.Fatalf("no %s among %+v", kind, a.Findings)
	}
	return &a.Findings[i]
}

func shift(t testing.TB, all []analysis.Shift, key string) analysis.Shift {
	t.Helper()
	i := slices.IndexFunc(all, func(s analysis.Shift) bool { return s.Key == key })
	if i < 0 {
		t.Fatalf("no %s among %+v", key, all)
	}
	return all[i]
}

func words(a *advice.Advice) string {
	var all []string
	for _, f := range a.Findings {
		all = append(all, f.Advice)
	}
	return strings.Join(all, "\n")
}
