package workload

import (
	"math"
	"os"
	"path/filepath"
	"testing"
)

// shared returns a path in the reference material beside the checkout, or skips the test.
func shared(t testing.TB, path string) string {
	t.Helper()
	const root = "../../../shared"
	if _, err := os.Stat(root); err != nil {
		t.Skip("the public traces in ../shared are absent")
	}
	return filepath.Join(root, path)
}

// TestFormatsAreRecognised has a sample of our own in each of these formats.
func TestPublicTraces(t *testing.T) {
	for _, c := range []struct {
		file, format, unit           string
		blockSize, requests, skipped int
	}{
		{"traces/mooncake_conversation.jsonl.zst", "mooncake", "ms", 512, 12031, 0},
		{"traces/mooncake_arxiv_head1000.jsonl.zst", "mooncake", "ms", 512, 1000, 0},
		{"traces/bailian_traceA_excerpt.jsonl", "bailian", "s", 16, 31, 0},
		{"traces/azure2023_conv.csv.gz", "azure", "date", 0, 19366, 0},
		{"traces/azure2024_conv_excerpt.csv", "azure", "date", 0, 10, 0},
		{"traces/vidur_splitwise_conv.csv.gz", "vidur", "s", 0, 19366, 0},
		{"traces/vidur_arxiv_lengths_head500.csv", "vidur", "", 0, 500, 0},
		{"traces/burstgpt_excerpt.csv", "burstgpt", "s", 0, 20, 1},
		{"traces/frontier_shared_session.csv", "frontier", "s", 16, 2, 0},
		{"golden/replay/bailian/fixture", "sidecar", "s", 16, 31, 0},
	} {
		w, err := Load(shared(t, "workloads/"+c.file), Options{})
		if err != nil {
			t.Errorf("%s: %v", c.file, err)
		} else if w.Format != c.format || w.TimeUnit != c.unit || w.HashBlockSize != c.blockSize ||
			len(w.Requests) != c.requests || w.SkippedRows() != c.skipped {
			t.Errorf("got %s %q, want %+v", w.Summary(), w.Warnings(), c)
		}
	}
}

// Vidur's file is Azure's with the dates turned into seconds, by other code than ours.
func TestAzureDatesAgreeWithVidur(t *testing.T) {
	azure := mustLoad(t, shared(t, "workloads/traces/azure2023_conv.csv.gz"), Options{})
	vidur := mustLoad(t, shared(t, "workloads/traces/vidur_splitwise_conv.csv.gz"), Options{})
	for i, a := range azure.Requests {
		if v := vidur.Requests[i]; math.Abs(a.Arrival-v.Arrival) > 1e-9 || a.InputLength != v.InputLength || a.OutputLength != v.OutputLength {
			t.Fatalf("request %d is %+v in Azure's file and %+v in Vidur's", i, a, v)
		}
	}
}

func TestSchedulerCasesLoad(t *testing.T) {
	cases, _ := filepath.Glob("../sim/testdata/0.10/*.case.json")
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range cases {
		if w := mustLoad(t, path, Options{}); !w.Stepped || w.Config == nil || w.SkippedRows() > 0 {
			t.Errorf("%s %q", w.Summary(), w.Warnings())
		}
	}
}

func mustLoad(t testing.TB, name string, options Options) *Workload {
	t.Helper()
	w, err := Load(name, options)
	if err != nil {
		t.Fatal(err)
	}
	return w
}
