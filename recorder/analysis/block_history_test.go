package analysis

import (
	"encoding/json"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/workload"
)

func TestWithoutBlockHistoryOnlyBlocksAreUnknown(t *testing.T) {
	w, err := workload.Generate("gen:documents,requests=100,documents=6,length=4000,output=4,rate=5", workload.Options{})
	must(t, err)
	config, err := sim.Configure(w, sim.Options{Values: map[string]string{"num_blocks": "1000", "max_model_len": "8000"}})
	must(t, err)
	s := sim.Simulation{Config: config, Workload: w}
	full, err := New(s.Header())
	must(t, err)
	lean, err := NewWithoutBlockHistory(s.Header())
	must(t, err)
	_, err = s.Run(t.Context(), func(e *event.Event) error {
		must(t, full.Apply(e))
		return lean.Apply(e)
	})
	must(t, err)

	answers := func(a *Analysis) string {
		_, end := a.Extent()
		text, err := json.Marshal([]any{a.Summary(Range{}), a.Findings(Range{}), a.Requests(TableQuery{}), a.Prefixes(nil, 5), a.PoolUse(end)})
		must(t, err)
		return string(text)
	}
	if got, want := answers(lean), answers(full); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	if told, untold := full.Block(500, 10).Events, lean.Block(500, 10).Events; len(told) == 0 || len(untold) != 0 {
		t.Errorf("a block has %d events with its history, and %d without", len(told), len(untold))
	}
	if age := lean.PoolUse(10).Age[500]; age != NoValue {
		t.Errorf("an earlier age is %d, want it unknown", age)
	}
}
