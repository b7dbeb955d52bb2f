package experiment

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/sim/sched"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// rerunFile gives check --simulate's verdict on a file under ../testdata, with its header changed first.
func rerunFile(t *testing.T, name, rules string, change func(*event.Header)) (a *Agreement, steps int) {
	t.Helper()
	r, err := store.Open(filepath.Join("../testdata", name+".jsonl.zst"))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if change != nil {
		change(r.Header)
	}
	a, err = RerunAlong(r, rules, func(e *event.Event) error {
		if _, ok := e.Payload.(*event.Schedule); ok {
			steps++
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return a, steps
}

// releaseFixtures lists recordings of real schedulers, each named after its release. Their README says how they were made.
func releaseFixtures(t *testing.T) (names []string) {
	paths, _ := filepath.Glob("../testdata/releases/0.*.jsonl.zst")
	if len(paths) < 10 {
		t.Fatalf("there are only %d recordings of releases", len(paths))
	}
	for _, path := range paths {
		names = append(names, "releases/"+strings.TrimSuffix(filepath.Base(path), ".jsonl.zst"))
	}
	return names
}

func TestFirstTapBeyondThePlainEngine(t *testing.T) {
	for _, name := range []string{"swa", "mamba", "mamba_off", "two_block_sizes"} {
		if a, steps := rerunFile(t, "engine/"+name, "", nil); a.Difference != nil || a.Refusal != "" || a.Compared != steps {
			t.Errorf("%s: %s %s", name, a.Verdict(), a.Refusal)
		}
	}
	checkpoints := func(h *event.Header) { h.Groups[1].CheckpointAlignment = 1 }
	for _, c := range []struct {
		name, want string
		change     func(*event.Header)
	}{{"eagle", "hashes look ahead", nil}, {"mamba", "checkpoints", checkpoints}} {
		if a, _ := rerunFile(t, "engine/"+c.name, "", c.change); a.Difference != nil || !strings.Contains(a.Refusal, c.want) {
			t.Errorf("%s: want a refusal with %q: %s %s", c.name, c.want, a.Verdict(), a.Refusal)
		}
	}
	if a, _ := rerunFile(t, "engine/mamba", "", func(h *event.Header) { checkpoints(h); h.Tap = 3 }); a.Difference == nil {
		t.Errorf("a tap that records checkpoints has no such excuse: %s %s", a.Verdict(), a.Refusal)
	}
}

// The recording has the default interval, so it differs if a header with none is read as None.
func TestAbsentRetentionInterval(t *testing.T) {
	for tap, dense := range map[int]bool{0: false, 2: true, 3: true} {
		a, _ := rerunFile(t, "engine/swa", "", func(h *event.Header) {
			h.Tap = tap
			delete(h.Settings.Other, "prefix_cache_retention_interval")
		})
		if (a.Difference != nil) != dense || a.Refusal != "" {
			t.Errorf("tap %d: %s %s", tap, a.Verdict(), a.Refusal)
		}
	}
}

func TestRecordingsOfEveryKindOfReleaseAgree(t *testing.T) {
	for _, name := range append(releaseFixtures(t), "engine/server-0.18.1", "engine/server-0.19.1", "releases/simulated-0.10.2-watermark") {
		a, steps := rerunFile(t, name, "", nil)
		want := fmt.Sprintf("agrees at all %d steps", steps)
		if !strings.HasSuffix(a.Verdict(), want) || !strings.Contains(name, a.Rules) {
			t.Errorf("%s: %s", name, a.Verdict())
		}
	}
}

// Without this, a switch could be set wrongly for some releases and no test would know.
func TestEveryRuleShowsInARecordingOnAndOff(t *testing.T) {
	var tapes []*tape
	for _, name := range releaseFixtures(t) {
		tapes = append(tapes, tapeOfFile(t, filepath.Join("../testdata", name+".jsonl.zst")))
	}
	for field := range reflect.TypeFor[sched.Rules]().Fields() {
		if field.Type.Kind() != reflect.Bool {
			continue
		}
		shown := map[bool]bool{}
		for _, p := range tapes {
			r, err := NewRerun(p.header, "")
			if err != nil {
				t.Fatal(err)
			}
			rule := reflect.ValueOf(&r.config.Rules).Elem().FieldByIndex(field.Index)
			was := rule.Bool()
			if shown[was] {
				continue
			}
			rule.SetBool(!was)
			err = r.restore()
			for i := 0; i < len(p.events) && err == nil; i++ {
				err = r.Apply(p.events[i], i+2)
			}
			if err != nil {
				t.Fatal(err)
			}
			shown[was] = r.Difference != nil
		}
		if !shown[true] || !shown[false] {
			t.Errorf("%s: a recording needs it on: %t; one needs it off: %t", field.Name, shown[true], shown[false])
		}
	}
}

func tapeOfFile(t *testing.T, path string) *tape {
	r, err := store.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	p := &tape{header: r.Header}
	if err := r.Each(p.keep); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestVerdictSaysHowFarTheSimulatorAgreed(t *testing.T) {
	version := func(text string) func(*event.Header) { return func(h *event.Header) { h.EngineVersion = text } }
	for _, c := range []struct {
		name, rules string
		change      func(*event.Header)
		want        string // in the verdict or the refusal
	}{
		{name: "engine/chat", want: "agrees at 84 steps; 1 could not be compared, because of a request that was blocked (grammar)"},
		{name: "engine/pause", want: "agrees at 40 steps; 2 could not be compared, because of a pause"},
		{name: "engine/swa", want: "agrees at all 168 steps"},
		{name: "engine/server-0.18.1", rules: "0.35", want: "(vLLM 0.35.0 rules) first differs at step"},
		{name: "releases/defect-0.11.0", want: "26 steps agreed before that\n  this is the priority defect"},
		{name: "engine/bench", change: version("0.37.1"), want: "agrees at all 20 steps\n  note: vLLM 0.37.1 is newer"},
		{name: "engine/bench", change: version("dev"), want: `note: the vLLM version "dev" names no release`},
		{name: "engine/bench", change: version(""), want: "note: the recording names no vLLM version"},
	} {
		a, steps := rerunFile(t, c.name, c.rules, c.change)
		if got := a.Verdict() + ": " + a.Refusal; !strings.Contains(got, c.want) || steps == 0 {
			t.Errorf("%s, of %d steps:\n got %s\nwant %s", c.name, steps, got, c.want)
		}
	}
}

func TestARecordedServerIsSimulatedUnderItsOwnRules(t *testing.T) {
	w, err := workload.Load("../testdata/engine/server-0.18.1.jsonl.zst", workload.Options{})
	if err != nil {
		t.Fatal(err)
	}
	config, err := sim.Configure(w, sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	summary, err := (&sim.Simulation{Config: config, Workload: w}).Run(t.Context(), nil)
	if err != nil || summary.Preemptions != 19 {
		t.Errorf("got %+v, %v; vLLM preempted 19 times", summary, err)
	}
}

// BenchmarkRerunOfALongQueue has all requests arrive at once under the priority policy. Ten times as many should take
// about ten times as long.
func BenchmarkRerunOfALongQueue(b *testing.B) {
	for _, waiting := range []int{5_000, 50_000} {
		w := &workload.Workload{HashBlockSize: 16}
		for i := range waiting {
			w.Requests = append(w.Requests, workload.Request{ID: fmt.Sprint(i), InputLength: 64, OutputLength: 4 + i*31%37, Priority: i * 7 % 10})
		}
		config, err := sim.Configure(w, sim.Options{Values: map[string]string{"scheduling_policy": "priority", "max_num_seqs": "8", "num_blocks": "2000"}})
		if err != nil {
			b.Fatal(err)
		}
		recorded := taped(b, &sim.Simulation{Config: config, Workload: w})
		b.Run(fmt.Sprint(waiting), func(b *testing.B) {
			for b.Loop() {
				if got := recorded.rerun(b, ""); got.Difference != nil {
					b.Fatal(got.Verdict())
				}
			}
		})
	}
}
