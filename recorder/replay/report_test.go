package replay

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kvreel/kvreel/internal/parity"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/workload/longbench"
)

func golden(t *testing.T, root, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(root + "golden/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func decodeLines[T any](t *testing.T, text []byte) (all []T) {
	t.Helper()
	for line := range bytes.Lines(text) {
		var v T
		if err := json.Unmarshal(line, &v); err != nil {
			t.Fatal(err)
		}
		all = append(all, v)
	}
	return all
}

func sampleOf(values []float64) *figure.Sample {
	var sample figure.Sample
	for _, v := range values {
		sample.Add(v)
	}
	return &sample
}

func TestPercentileRule(t *testing.T) {
	ranks := map[string]float64{"p50": 0.5, "p95": 0.95}
	got := []any{distribution(sampleOf([]float64{8, 2, 4, 1}), ranks), distribution(sampleOf(nil), ranks)}
	want := []any{map[string]any{"mean": 3.75, "p50": 2.0, "p95": 4.0}, map[string]any{"mean": nil, "p50": nil, "p95": nil}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestGoldenPercentiles(t *testing.T) { parity.Each(t, testGoldenPercentiles) }

func testGoldenPercentiles(t *testing.T, root string) {
	for _, c := range decodeLines[struct {
		Values   []float64
		P50, P95 any
	}](t, golden(t, root, "replay/percentile.jsonl")) {
		if d := distribution(sampleOf(c.Values), map[string]float64{"p50": 0.5, "p95": 0.95}); d["p50"] != c.P50 || d["p95"] != c.P95 {
			t.Errorf("got %v, want %+v", d, c)
		}
	}
}

func TestGoldenBenchSummary(t *testing.T) { parity.Each(t, testGoldenBenchSummary) }

func testGoldenBenchSummary(t *testing.T, root string) {
	const epoch = 1700000000
	run := BenchRun{&Run{start: time.Unix(epoch, 0)}, &Bench{Data: &longbench.Data{}}}
	for _, r := range decodeLines[struct {
		Domain, Difficulty string
		Tokens             int `json:"context_token_len"`
	}](t, golden(t, root, "longbench/records_max0.jsonl")) {
		run.bench.Data.Records = append(run.bench.Data.Records, longbench.Record{Domain: r.Domain, Difficulty: r.Difficulty, Tokens: r.Tokens})
	}
	micros := func(seconds float64) time.Duration { return duration(seconds).Round(time.Microsecond) }
	for _, r := range decodeLines[struct {
		ID         int     `json:"request_id"`
		Tokens     int     `json:"doc_tokens"`
		Reuse      bool    `json:"is_prefix_reuse"`
		Prefix     int     `json:"reuse_prefix_len"`
		Time       float64 `json:"scheduled_time"`
		Start      float64 `json:"request_start"`
		End        float64 `json:"request_end"`
		ServerID   string  `json:"vllm_request_id"`
		TTFT       float64
		Successful bool
	}](t, golden(t, root, "longbench/summary/results.jsonl")) {
		spec := longbench.Spec{ID: r.ID, Record: min(r.ID, len(run.bench.Data.Records)-1), Tokens: r.Tokens, Prefix: r.Prefix, Time: r.Time}
		x := result{sent: true, start: micros(r.Start - epoch), end: micros(r.End - epoch), serverID: r.ServerID, err: errors.New("no text")}
		if !r.Reuse {
			spec.Source = -1
		}
		if r.Successful {
			x.firstText, x.err = x.start+micros(r.TTFT), nil
		}
		run.bench.Specs, run.results = append(run.bench.Specs, spec), append(run.results, x)
	}

	table, line, _ := strings.Cut(string(golden(t, root, "longbench/summary/stdout.txt")), "  Per-request data -> requests.csv\n")
	if diff := cmp.Diff(table, run.Summary()); diff != "" {
		t.Error(diff)
	}
	// Splitting keeps the order of the keys, and whether a number is written as a float.
	words := func(s string) []string {
		return strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune(" ,}\n", r) })
	}
	nearly := cmp.Comparer(func(a, b string) bool {
		x, errA := strconv.ParseFloat(a, 64)
		y, errB := strconv.ParseFloat(b, 64)
		floats := errA == nil && errB == nil && strings.Contains(a, ".") && strings.Contains(b, ".")
		return a == b || floats && cmp.Equal(x, y, cmpopts.EquateApprox(0, 5e-7))
	})
	if diff := cmp.Diff(words(line), words(run.JSON()), nearly); diff != "" {
		t.Error(diff)
	}

	var written bytes.Buffer
	if err := run.WriteCSV(&written); err != nil || bytes.ContainsRune(written.Bytes(), '\r') {
		t.Fatalf("%v, or a carriage return", err)
	}
	got, _ := csv.NewReader(&written).ReadAll()
	want, _ := csv.NewReader(bytes.NewReader(golden(t, root, "longbench/summary/requests.csv"))).ReadAll()
	for i := range got {
		got[i] = got[i][:len(want[0])]
	}
	if diff := cmp.Diff(want, got, nearly); diff != "" {
		t.Error(diff)
	}
}
