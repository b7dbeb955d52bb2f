package perfetto

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// export traces a run under async scheduling that preempts, on a clock that starts below zero.
func export(t *testing.T, compression store.Compression) ([]byte, sim.Summary) {
	w, err := workload.Generate("gen:bursts,bursts=2,size=12,input=100,output=100", workload.Options{})
	must(t, err)
	config, err := sim.Configure(w, sim.Options{Values: map[string]string{"num_blocks": "60", "max_model_len": "512"}})
	must(t, err)
	s := sim.Simulation{Config: config, Workload: w}
	var trace bytes.Buffer
	writer, err := NewWriter(&trace, s.Header(), compression)
	must(t, err)
	summary, err := s.Run(t.Context(), func(e *event.Event) error {
		return writer.Write(&event.Event{Step: e.Step, Time: e.Time - 5, Payload: e.Payload})
	})
	must(t, err)
	must(t, writer.Close())
	if summary.Preemptions == 0 {
		t.Fatal("the run has no preemption")
	}
	return trace.Bytes(), summary
}

func TestSlicesNestAndCoverTheRun(t *testing.T) {
	packed, summary := export(t, store.Gzip)
	text, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	var trace struct{ TraceEvents []traceEvent }
	must(t, json.NewDecoder(text).Decode(&trace))
	seen := map[string]int{}
	type track struct{ free, phase int64 } // where the latest outer slice and the latest phase end
	tracks := map[[2]int]track{}
	for _, e := range trace.TraceEvents {
		seen[e.Category]++
		if seen[e.Name]++; e.Phase != "X" {
			continue
		}
		key, end := [2]int{e.Process, e.Thread}, e.Time+*e.Duration
		switch at := tracks[key]; {
		case e.Category == "phase" && e.Time == at.phase && end <= at.free:
			tracks[key] = track{at.free, end}
		case e.Category != "phase" && e.Time >= at.free && end >= e.Time && (e.Category != "request" || at.phase == at.free):
			tracks[key] = track{end, e.Time}
		default:
			t.Fatalf("%+v does not fit after %+v", e, at)
		}
	}
	steps := seen["step"] + seen["step with prefill"] // a plain step is counted by its category and by its name
	if seen["request"] != summary.Requests || steps != 2*summary.Steps || seen["preempt"] != summary.Preemptions || seen["preempted"] == 0 || seen["blocks"] == 0 {
		t.Errorf("the run has %+v, and its trace %v", summary, seen)
	}
}

func TestObservedRecordingHasRequestsAndGauges(t *testing.T) {
	var trace bytes.Buffer
	w, err := NewWriter(&trace, &event.Header{Version: event.Version, Source: event.Observed}, store.Plain)
	must(t, err)
	must(t, w.Write(&event.Event{Time: 1, Payload: &event.Metrics{Values: map[string]float64{"num_requests_waiting": 3}}}))
	must(t, w.Write(&event.Event{Time: 4, Payload: &event.Client{ID: "a", Sent: 1, TokenTimes: []float64{2, 4}, End: 4, Generated: 2}}))
	must(t, w.Close())
	for _, want := range []string{`"Requests (observed)"`, `"args":{"waiting":3}`, `"name":"decode","cat":"phase","pid":2,"tid":10,"ts":2000000,"dur":2000000`} {
		if !strings.Contains(trace.String(), want) || !json.Valid(trace.Bytes()) {
			t.Errorf("no %s in %s", want, &trace)
		}
	}
	if _, err := NewWriter(io.Discard, &event.Header{}, store.Zstd); err == nil || !strings.Contains(err.Error(), ".json.gz") {
		t.Errorf("zstd gave %v", err)
	}
}

func TestPausesAndLimitsAreSlices(t *testing.T) {
	var trace bytes.Buffer
	w, err := NewWriter(&trace, &event.Header{
		Version: event.Version, Source: event.Recorded, Settings: event.Settings{BlockSize: 4, NumBlocks: 4},
		Groups: []event.Group{{Kind: event.FullAttention, BlockSize: 4}},
	}, store.Plain)
	must(t, err)
	throttled := &event.Schedule{Stop: event.Stop{Reason: event.StopPrefillInterval}}
	for i, p := range []event.Payload{
		&event.Request{Req: 1, PromptLen: 4}, throttled, throttled,
		&event.Change{Pause: event.PauseAll}, &event.Change{Pause: event.PauseOver}, &event.Schedule{},
	} {
		must(t, w.Write(&event.Event{Step: i, Time: float64(i), Payload: p}))
	}
	must(t, w.Close())
	for _, want := range []string{
		`"name":"prefill_schedule_interval","cat":"limit","pid":1,"tid":3,"ts":1000000,"dur":2000000`,
		`"name":"paused","cat":"limit","pid":1,"tid":3,"ts":3000000,"dur":2000000`,
	} {
		if !strings.Contains(trace.String(), want) {
			t.Errorf("no %s in %s", want, &trace)
		}
	}
}

func TestTraceProcessorReadsIt(t *testing.T) {
	shell, err := exec.LookPath("trace_processor_shell")
	if err != nil {
		t.Skip("Perfetto's trace_processor_shell is not on PATH")
	}
	trace, summary := export(t, store.Plain)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "trace.json"), trace, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "query.sql"), []byte(`select
		(select count(*) from slice where category = 'request' and depth = 0) as requests,
		(select count(*) from slice where category = 'step' and depth = 0) as steps,
		(select count(*) from slice where name = 'preempt') as preemptions,
		(select count(*) from slice where category = 'phase' and depth != 1) as strays,
		(select count(*) from counter_track) as counters,
		(select count(*) from stats where severity != 'info' and value > 0) as errors`), 0o600))
	out, err := exec.CommandContext(t.Context(), shell, "-q", filepath.Join(dir, "query.sql"), filepath.Join(dir, "trace.json")).Output()
	must(t, err)
	if want := fmt.Sprintf("\n%d,%d,%d,0,5,0\n", summary.Requests, summary.Steps, summary.Preemptions); !strings.Contains(string(out), want) {
		t.Errorf("got %s, want %s", out, want)
	}
}
