package advice_test

import (
	"cmp"
	"context"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/internal/advice"
	"github.com/kvreel/kvreel/recorder/workload"
)

func adviseTrace(t *testing.T, trace, flags string) *advice.Advice {
	t.Helper()
	return advise(t, recorded(t, simulation(t, load(t, trace), settings(flags)), nil))
}

func TestChangesForKnownTroubles(t *testing.T) {
	for _, c := range []struct {
		trace, settings, kind, flags string
		figure                       string
		before, after                float64
	}{
		{"readmit_loop", "num_blocks=6000 scheduler_reserve_full_isl=false", analysis.PreemptionStorm, "--scheduler-reserve-full-isl", "preemptions", 3, 0},
		{"storm_mixed", "num_blocks=6000", analysis.PreemptionStorm, "--num-gpu-blocks-override 24000", "ttft_mean_s", 9.1, 2.44},
		{"hol_fanout", "long_prefill_token_threshold=2048", analysis.DuplicatePrefill, "--long-prefill-token-threshold 0", "ttft_mean_s", 10.3, 2.89},
		{"hol_fanout", "long_prefill_token_threshold=2048", analysis.BudgetBound, "--long-prefill-token-threshold 0", "hit_rate", 0.248, 0.744},
		{"decode_starved", "", analysis.DecodeStall, "--max-num-batched-tokens 512 --max-num-seqs 512", "itl_worst_mean_s", 1.005, 0.0734},
		{"hol_in_long_run", "", analysis.HeadOfLine, "--long-prefill-token-threshold 512", "ttft_short_mean_s", 0.164, 0.021},
		{"priority_seats", "max_num_seqs=8 scheduling_policy=priority", analysis.SeatBound, "--max-num-seqs 16", "ttft_mean_s", 9.47, 0.0292},
		{"priority_seats", "max_num_seqs=8 scheduling_policy=priority", analysis.PriorityInversion, "--max-num-seqs 16", "ttft_urgent_mean_s", 22.06, 0.0251},
	} {
		t.Run(c.trace+"/"+c.kind, func(t *testing.T) {
			a := adviseTrace(t, c.trace, c.settings)
			f := find(t, a, c.kind)
			if f.Status != advice.Helps || f.Prediction.Flags != c.flags || !strings.Contains(f.Advice, c.flags) {
				t.Fatalf("want %s: %+v", c.flags, f)
			}
			s := shift(t, f.Prediction.Figures, c.figure)
			if math.Abs(float64(s.A)-c.before) > 0.01*c.before || math.Abs(float64(s.B)-c.after) > 0.01*c.after {
				t.Errorf("want %g to %g, got %g to %g", c.before, c.after, s.A, s.B)
			}
			if !a.Close || !strings.Contains(a.Basis[0], "reproduce") {
				t.Errorf("the basis is %q", a.Basis)
			}
		})
	}
}

func TestWhatGetsWorseIsSaid(t *testing.T) {
	f := find(t, adviseTrace(t, "decode_starved", ""), analysis.DecodeStall)
	if !strings.Contains(f.Advice, "Worse: mean TTFT from 2.15 s to 2.84 s") || !strings.Contains(f.Evidence, "1.00 s for one token") {
		t.Errorf("%s %s", f.Evidence, f.Advice)
	}
}

func TestEpisodeHasItsRange(t *testing.T) {
	file := recorded(t, simulation(t, load(t, "hol_in_long_run")), nil)
	a := read(t, file)
	f := find(t, advise(t, file), analysis.HeadOfLine)
	// The one long prompt arrives 300 s after the trace's zero, and takes 12 s.
	if e := f.Episode; e == nil || e.From < 299 || e.From > 301 || e.To < 310 || e.To > 314 {
		t.Fatalf("the episode is %+v", e)
	}
	if s := shift(t, f.Prediction.Figures, "ttft_p99_s"); s.A < 6.3 || s.B > 0.63 {
		t.Errorf("p99 TTFT: %+v", s)
	}
	inside := find(t, adviseOn(t, a, file, *f.Episode), analysis.HeadOfLine)
	if math.Abs(float64(inside.Figure.Value-f.Prediction.Episode.A)) > 1e-5 || inside.Status != advice.Helps {
		t.Errorf("a report on the episode's range has %+v, and the trial %+v", inside, f.Prediction.Episode)
	}
	if before := adviseOn(t, a, file, analysis.Range{To: 290}); len(before.Findings) > 0 {
		t.Errorf("before the episode: %+v", before.Findings)
	}
}

func TestBadHalfMinuteInAnHour(t *testing.T) {
	w := &workload.Workload{Name: "hour"}
	for i := range 7200 {
		w.Requests = append(w.Requests, workload.Request{Arrival: float64(i) / 2, InputLength: 100, OutputLength: 5})
		if at := float64(i) / 2; at >= 1800 && at < 1815 {
			w.Requests = append(w.Requests, workload.Request{Arrival: at, InputLength: 100, OutputLength: 1200})
		}
	}
	for i := range w.Requests {
		w.Requests[i].ID = strconv.Itoa(i)
	}
	f := find(t, advise(t, recorded(t, simulation(t, w, settings("max_num_seqs=8")), nil)), analysis.SeatBound)
	if e := f.Episode; e == nil || e.From < 1800 || e.To > 1835 || f.Status != advice.Helps {
		t.Errorf("%+v in %+v", f, e)
	}
}

var namesValue = regexp.MustCompile(`--[a-z-]+[ =]\d|--[a-z-]+ to \d|fp8`)

func TestNothingHelps(t *testing.T) {
	for kind, a := range map[string]*advice.Advice{
		// The short requests are short because they hit the long one's prefix, which a threshold would take from them.
		analysis.HeadOfLine: adviseTrace(t, "hol_shared_prefix", ""),
		// A full step is nearly all arithmetic, so a larger one saves nothing.
		analysis.BudgetBound: adviseTrace(t, "gen:bursts,bursts=1,size=60,input=4000,output=2", ""),
	} {
		if f := find(t, a, kind); f.Status != advice.NoHelp || f.Change != nil || a.Combined != nil || namesValue.MatchString(f.Advice) {
			t.Errorf("%+v", f)
		}
	}
}

// mixed has five short requests a second for 90 s, and a long prompt every 10 s.
func mixed(long, shortOutput int) *workload.Workload {
	w := &workload.Workload{Name: "mixed"}
	for i := range 450 {
		r := workload.Request{ID: strconv.Itoa(i), Arrival: float64(i) / 5, InputLength: 200, OutputLength: shortOutput}
		if i%50 == 10 {
			r.InputLength, r.OutputLength = long, 2
		}
		w.Requests = append(w.Requests, r)
	}
	return w
}

func TestLongPromptsAtTheDefaults(t *testing.T) {
	// Most of the short requests' delay passes before the scheduler sees them, or in their own step.
	for _, long := range []int{30000, 45000} {
		a := advise(t, recorded(t, simulation(t, mixed(long, 20)), nil))
		if f := find(t, a, analysis.HeadOfLine); f.Change == nil || f.Change.Setting != "long_prefill_token_threshold" {
			t.Errorf("%d: %+v", long, f)
		}
	}
	a := advise(t, recorded(t, simulation(t, mixed(30000, 200), settings("enable_chunked_prefill=false")), nil))
	for _, kind := range []string{analysis.HeadOfLine, analysis.DecodeStall} {
		if f := find(t, a, kind); f.Change == nil || !strings.HasPrefix(f.Prediction.Flags, "--enable-chunked-prefill --max-num-batched-tokens 2048") {
			t.Errorf("without chunking: %+v", f)
		}
	}
}

func TestRangeWithNoArrivals(t *testing.T) {
	file := recorded(t, simulation(t, load(t, "gen:bursts,bursts=1,size=200,input=300,output=900"), settings("num_blocks=1500 max_model_len=4096")), nil)
	a := adviseOn(t, read(t, file), file, analysis.Range{From: 10, To: 30})
	for _, kind := range []string{analysis.PoolBound, analysis.PreemptionStorm} {
		if f := find(t, a, kind); f.Status != advice.Helps || strings.Contains(f.Advice, "unknown") {
			t.Errorf("%+v", f)
		}
	}
	if !strings.Contains(a.Basis[0], "judged on the whole recording") {
		t.Errorf("the basis is %q", a.Basis)
	}
}

func TestAFlagThatAddsNothingIsOnlyAnAlternative(t *testing.T) {
	a := adviseTrace(t, "gen:bursts,bursts=1,size=60,input=300,output=900,spread=10", "num_blocks=1500 max_model_len=4096")
	f := find(t, a, analysis.PreemptionStorm)
	if len(a.Combined.Settings) != 1 || f.Change.Setting != "num_blocks" || f.Alternative == nil || !strings.Contains(f.Advice, f.Alternative.Flags) {
		t.Errorf("%s: %+v", a.Combined.Flags, f)
	}
}

// Long outputs in a small pool: more seats end the queue and start a storm, and fewer end the storm and bring back the queue.
func TestAdviceDoesNotSendTheUserBackAndForth(t *testing.T) {
	w := &workload.Workload{Name: "long outputs"}
	for i := range 40 {
		w.Requests = append(w.Requests, workload.Request{ID: strconv.Itoa(i), Arrival: float64(i) / 10, InputLength: 100, OutputLength: 450})
	}
	for _, seats := range []string{"16", "64"} {
		s := simulation(t, w, settings("gpu=l4 num_blocks=400 max_model_len=1024 max_num_seqs="+seats))
		a := advise(t, recorded(t, s, nil))
		advised, _ := strconv.Atoi(cmp.Or(a.Combined.Settings["max_num_seqs"], seats))
		if f := find(t, a, analysis.PreemptionStorm); f.Status != advice.Helps || a.Combined.Settings["num_blocks"] == "" || advised < 32 {
			t.Errorf("%s seats: %s: %+v", seats, a.Combined.Flags, f)
		}
	}
}

func TestSimulatedMemoryShareIsRaised(t *testing.T) {
	a := adviseTrace(t, "gen:documents,requests=100,documents=20,output=2", "gpu_memory_utilization=0.4 rules=0.20")
	if f := find(t, a, analysis.CacheThrash); f.Prediction == nil || f.Prediction.Flags != "--gpu-memory-utilization 0.92" {
		t.Errorf("%+v", f)
	}
}

func TestDuplicatesCountAgainstWhatIsComputed(t *testing.T) {
	// Only the first few requests compute the documents side by side, and the many others hit it.
	a := adviseTrace(t, "gen:documents,requests=150,documents=3,length=40000,output=2,rate=20", "long_prefill_token_threshold=512")
	if f := find(t, a, analysis.DuplicatePrefill); f.Change == nil || !regexp.MustCompile(`^(From .*: )?\d\.\d% of prompt`).MatchString(f.Evidence) {
		t.Errorf("%+v", f)
	}
}

func TestNoChangeWorksAgainstACostlierFinding(t *testing.T) {
	// A smaller budget would end the stalls, and lengthen the costlier waits for that budget.
	a := adviseTrace(t, "gen:documents,requests=80,documents=8,length=60000,rate=0.5", "max_num_batched_tokens=4096 num_blocks=40000")
	if f := find(t, a, analysis.DecodeStall); a.Findings[0].Kind != analysis.BudgetBound || f.Status != advice.Conflict || f.Change != nil {
		t.Errorf("%+v", a.Findings)
	}
}

func TestUntriedNamesNoValue(t *testing.T) {
	storm := recorded(t, simulation(t, load(t, "storm_mixed"), settings("num_blocks=6000")), nil)
	for reason, a := range map[string]*advice.Advice{
		"a KV connector": advise(t, fixture(t, "offload")),
		"you said so":    experiment.NewAdviser(read(t, storm), analysis.Range{}).Untried("you said so"),
	} {
		if len(a.Findings) < 2 || a.Combined != nil || a.Runs > 0 {
			t.Errorf("%s: %+v", reason, a)
		}
		for _, f := range a.Findings {
			if f.Status != advice.Untried || f.Change != nil || !strings.Contains(f.Advice, "untried, because "+reason) ||
				namesValue.MatchString(f.Advice) || regexp.MustCompile(`(?i)raise|lower`).MatchString(f.Advice) {
				t.Errorf("%s: %+v", reason, f)
			}
		}
	}
}

func TestRarerCausesAreNamed(t *testing.T) {
	for name, says := range map[string]string{"throttle": "--prefill-schedule-interval", "pause": "asked the engine to pause"} {
		a := advise(t, fixture(t, name))
		if f := find(t, a, analysis.HeldBack); len(a.Findings) > 1 || f.Status != advice.Untried || !strings.Contains(f.Advice, says) {
			t.Errorf("%s: %+v", name, a.Findings)
		}
	}
}

const longOutputs = "gen:bursts,bursts=1,size=300,input=300,output=900,spread=20"

func TestFlagsFitTheRelease(t *testing.T) {
	// An FP8 cache on a full GPU leaves only the scheduler's flags.
	const full = "gpu=l4 kv_cache_dtype=fp8 max_model_len=4096 "
	newest := adviseTrace(t, longOutputs, full)
	if f := find(t, newest, analysis.PreemptionStorm); f.Change == nil || f.Change.Setting != "watermark" {
		t.Errorf("want a watermark: %+v", f)
	}
	file := recorded(t, simulation(t, load(t, longOutputs), settings(full+"rules=0.18")), nil)
	old := advise(t, file)
	find(t, old, analysis.PreemptionStorm)
	said := words(old) + words(experiment.NewAdviser(read(t, file), analysis.Range{}).Untried("no"))
	if strings.Contains(said, "watermark") || strings.Contains(said, "reserve-full-isl") || strings.Contains(said, "fp8") {
		t.Errorf("0.18 with an FP8 cache is told: %s", said)
	}
}

func TestPoolFitsTheHardware(t *testing.T) {
	const gib = 1 << 30
	s := simulation(t, load(t, "gen:bursts,bursts=1,size=40,input=2000,output=100"), settings("num_blocks=1000 max_model_len=8192"))
	for want, seen := range map[string]map[string]any{
		"--kv-cache-dtype fp8":           {},
		"--num-gpu-blocks-override 2000": {"num_gpu_blocks_override": 1000, "kv_block_bytes": 2 << 20, "gpu_memory_bytes": 80 * gib},
		"--gpu-memory-utilization 1":     {"kv_cache_dtype": "fp8", "gpu_memory_utilization": 0.5, "kv_block_bytes": 2 << 20, "gpu_memory_bytes": 80 * gib},
		"":                               {"kv_cache_dtype": "fp8", "gpu_memory_utilization": 1, "kv_block_bytes": 2 << 20, "gpu_memory_bytes": 80 * gib},
	} {
		f := find(t, advise(t, recorded(t, s, asTapped("ours", seen))), analysis.PoolBound)
		if want == "" && f.Status != advice.NoHelp || want != "" && (f.Prediction == nil || f.Prediction.Flags != want) {
			t.Errorf("with %v, want %q: %+v", seen, want, f)
		}
		if strings.Contains(f.Advice, "simulated as a pool of 2,000 blocks with unchanged step times") != strings.Contains(want, "fp8") {
			t.Errorf("only the trial of an FP8 cache leaves out its speed, and must say so: %s", f.Advice)
		}
	}
}

func TestPoolBeyondTheHardwareIsCountedInGPUs(t *testing.T) {
	// 120 documents of 30,000 tokens, at 128 KiB a token, are 470 GB, and an H100 has 85.
	f := find(t, adviseTrace(t, "gen:documents,requests=300,documents=120,length=30000,output=2,rate=0.2", ""), analysis.CacheThrash)
	if !regexp.MustCompile(`take [23]\d\d GB, which is all the memory of [345] such GPUs`).MatchString(f.Advice) || f.Prediction.Flags != "--kv-offloading-size 256" {
		t.Errorf("%+v", f)
	}
}

func TestFindingsSettleOneByOne(t *testing.T) {
	file := recorded(t, simulation(t, load(t, "storm_mixed"), settings("num_blocks=6000")), nil)
	o := optionsFor(t, file)
	var pending []int
	var furthest float64
	o.Update = func(a *advice.Advice) {
		pending = append(pending, len(slices.DeleteFunc(slices.Clone(a.Findings), func(f advice.Finding) bool { return f.Status != advice.Pending })))
	}
	o.Progress = func(stage string, done, total int64) {
		if stage == "trying changes" {
			furthest = float64(done) / float64(total)
		}
	}
	adviser := experiment.NewAdviser(read(t, file), analysis.Range{})
	_, err := adviser.Try(t.Context(), o)
	check(t, err)
	if !slices.Equal(pending, []int{2, 1, 0}) || !(furthest > 0 && furthest <= 1) {
		t.Errorf("pending %v, progress %g", pending, furthest)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o.Progress = func(stage string, _, _ int64) {
		if stage == "trying changes" {
			cancel()
		}
	}
	if _, err := adviser.Try(ctx, o); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}
