//go:build vllm && unix

package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
	"github.com/kvreel/kvreel/recorder/workload"
)

// busyScenario writes 2,000 requests with shared prefixes, which keep nearly all of 256 seats taken.
func busyScenario(b *testing.B) string {
	var requests []map[string]any
	for i := range 2000 {
		ids := make([]int, 16+i*7%33)
		for k := range ids {
			if ids[k] = 100*i + k + 1000; k < 8 {
				ids[k] = 8*(i%10) + k
			}
		}
		requests = append(requests, map[string]any{
			"id": strconv.Itoa(i), "arrival_step": i, "hash_ids": ids, "input_length": 16*len(ids) - i%16, "output_length": 128 + i*13%256,
		})
	}
	text, _ := json.Marshal(map[string]any{"requests": requests, "config": map[string]any{
		"block_size": 16, "num_blocks": 30000, "max_num_seqs": 256, "max_num_batched_tokens": 8192, "max_model_len": 4096,
		"enable_prefix_caching": true, "enable_chunked_prefill": true, "policy": "fcfs",
	}})
	path := filepath.Join(b.TempDir(), "busy.case.json")
	if err := os.WriteFile(path, text, 0o644); err != nil {
		b.Fatal(err)
	}
	return path
}

// BenchmarkSimulateAgainstVLLM compares with the time that vLLM spends in schedule and update_from_output alone.
func BenchmarkSimulateAgainstVLLM(b *testing.B) {
	path := busyScenario(b)
	for _, version := range lab.Versions {
		out, err := lab.Python(version, lab.Path("drive.py"), "--bench", path).Output()
		var peer struct {
			SeqSteps  float64 `json:"seq_steps"`
			PerSecond float64 `json:"seq_steps_per_s"`
		}
		if err != nil || json.Unmarshal(out[max(0, bytes.LastIndex(out, []byte(`{"case"`))):], &peer) != nil || peer.PerSecond == 0 {
			b.Fatalf("drive.py on vLLM %s: %v\n%s", version, err, out)
		}
		report := func(b *testing.B, seconds float64) {
			b.ReportMetric(peer.PerSecond, "vLLM-seq-steps/s")
			b.ReportMetric(peer.SeqSteps/seconds, "seq-steps/s")
			b.ReportMetric(peer.SeqSteps/seconds/peer.PerSecond, "x-vLLM")
		}
		b.Run(version+"/loop", func(b *testing.B) {
			w, err := workload.Load(path, workload.Options{})
			if err != nil {
				b.Fatal(err)
			}
			config, err := sim.Configure(w, sim.Options{Values: map[string]string{"rules": version}})
			if err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				summary, err := (&sim.Simulation{Config: config, Workload: w}).Run(b.Context(), nil)
				if err != nil || float64(summary.SeqSteps) != peer.SeqSteps {
					b.Fatalf("%+v, %v; vLLM made %.0f sequence-steps", summary, err, peer.SeqSteps)
				}
			}
			report(b, b.Elapsed().Seconds()/float64(b.N))
		})
		b.Run(version+"/command", func(b *testing.B) {
			report(b, medianCost(b, "simulate", path, "--rules", version, "-o", filepath.Join(b.TempDir(), "run.jsonl.zst")).wall)
		})
	}
}
