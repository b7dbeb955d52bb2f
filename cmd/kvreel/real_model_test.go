package main

import (
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// realModelFixture is a run of TestVLLMRealModel, which can make it again.
const realModelFixture = "testdata/real-model"

// realModelWitness is what vLLM and its benchmark said of a run of chat requests followed by `vllm bench serve`.
type realModelWitness struct {
	// From /metrics. vLLM counts no finish for a request whose client went away, but does count its tokens.
	Finishes                map[string]int `json:"finishes"`
	PromptTokens            int            `json:"prompt_tokens"`
	CachedTokens            int            `json:"cached_tokens"`
	GeneratedTokens         int            `json:"generated_tokens"`
	FinishedGeneratedTokens int            `json:"finished_generated_tokens"`

	Bench      benchResult `json:"bench"`
	BenchStart float64     `json:"bench_start"` // a time of the recording between the chat and the benchmark
}

// benchResult is part of the file that `vllm bench serve` saves.
type benchResult struct {
	Completed       int     `json:"completed"`
	PromptTokens    int     `json:"total_input_tokens"`
	GeneratedTokens int     `json:"total_output_tokens"`
	MeanTTFTMillis  float64 `json:"mean_ttft_ms"`
	MeanTPOTMillis  float64 `json:"mean_tpot_ms"`
}

type reportedLatency struct {
	Count int
	Mean  float64
}

type reportedFigures struct {
	Completed       int
	Statuses        map[string]int
	PromptTokens    int             `json:"prompt_tokens"`
	CachedTokens    int             `json:"cached_prompt_tokens"`
	GeneratedTokens int             `json:"generated_tokens"`
	TTFT            reportedLatency `json:"ttft_s"`
	TPOT            reportedLatency `json:"tpot_s"`
}

func (d *desk) decodeReport(into any, args ...string) {
	d.Helper()
	d.run(0, "report --json", args...)
	d.must(json.Unmarshal(d.stdout.Bytes(), into))
}

func (d *desk) compareWithMetrics(recording string, w realModelWitness) {
	d.Helper()
	var whole reportedFigures
	var dropped struct {
		GeneratedTokens int `json:"generated_tokens"`
	}
	d.decodeReport(&whole, recording)
	d.decodeReport(&dropped, recording, "--request", "chatcmpl-hang-up")
	d.Logf("finishes %v, prompt tokens %d, cached %d, generated %d; /metrics has %v, %d, %d and %d", whole.Statuses,
		whole.PromptTokens, whole.CachedTokens, whole.GeneratedTokens, w.Finishes, w.PromptTokens, w.CachedTokens, w.GeneratedTokens)
	wantFinishes := map[string]int{"abort": 1}
	maps.Copy(wantFinishes, w.Finishes)
	if diff := cmp.Diff(wantFinishes, whole.Statuses); diff != "" {
		d.Errorf("finishes (-/metrics and the one disconnect, +kvreel):\n%s", diff)
	}
	got := [3]int{whole.PromptTokens, whole.CachedTokens, whole.GeneratedTokens - dropped.GeneratedTokens}
	if want := [3]int{w.PromptTokens, w.CachedTokens, w.FinishedGeneratedTokens}; got != want || w.CachedTokens == 0 {
		d.Errorf("prompt tokens, cached tokens and the finished requests' output are %v, and in /metrics %v", got, want)
	}
	// A token that is on its way to the front end when the client goes away was generated, but /metrics never sees it.
	const mostInTransit = 2
	if unseen := whole.GeneratedTokens - w.GeneratedTokens; unseen < 0 || unseen > mostInTransit || dropped.GeneratedTokens == 0 {
		d.Errorf("%d tokens were generated, %d of them for the client that left; /metrics has %d",
			whole.GeneratedTokens, dropped.GeneratedTokens, w.GeneratedTokens)
	}
}

func (d *desk) compareWithBench(recording string, w realModelWitness) {
	d.Helper()
	var got reportedFigures
	d.decodeReport(&got, recording, "--from", strconv.FormatFloat(w.BenchStart, 'f', -1, 64))
	want := w.Bench
	if got.Completed != want.Completed || got.PromptTokens != want.PromptTokens || got.GeneratedTokens != want.GeneratedTokens {
		d.Errorf("kvreel has %+v, and vllm bench serve %+v", got, want)
	}
	for _, c := range []struct {
		name       string
		got        reportedLatency
		wantMillis float64
	}{{"TTFT", got.TTFT, want.MeanTTFTMillis}, {"TPOT", got.TPOT, want.MeanTPOTMillis}} {
		percent := 100 * (1000*c.got.Mean/c.wantMillis - 1)
		d.Logf("mean %s is %.1f ms, and by vllm bench serve %.1f ms (%+.2f%%)", c.name, 1000*c.got.Mean, c.wantMillis, percent)
		if !(math.Abs(percent) <= 2) || c.got.Count != want.Completed {
			d.Errorf("mean %s, of %d requests, is off by %+.2f%%", c.name, c.got.Count, percent)
		}
	}
}

func TestRealModelRecording(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	text, err := os.ReadFile(filepath.Join(realModelFixture, "witness.json"))
	d.must(err)
	var w realModelWitness
	d.must(json.Unmarshal(text, &w))
	recording, err := filepath.Abs(filepath.Join(realModelFixture, "events.jsonl.zst"))
	d.must(err)
	d.compareWithMetrics(recording, w)
	d.compareWithBench(recording, w)
}
