//go:build vllm && unix

package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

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
	w, err := workload.Load(path, workload.Options{})
	if err != nil {
		b.Fatal(err)
	}
	for _, version := range lab.Versions {
		b.Run(version, func(b *testing.B) {
			config, err := sim.Configure(w, sim.Options{Values: map[string]string{"rules": version}})
			if err != nil {
				b.Fatal(err)
			}
			reportRounds(b, func() figures {
				var peer struct {
					SeqSteps  float64 `json:"seq_steps"`
					PerSecond float64 `json:"seq_steps_per_s"`
				}
				decodeLastLine(b, lab.Python(version, lab.Path("drive.py"), "--bench", path), &peer)
				theirs := peer.SeqSteps / peer.PerSecond
				command := costOfKvreel(b, "simulate", path, "--rules", version, "-o", filepath.Join(b.TempDir(), "run.jsonl.zst"))
				start := time.Now()
				summary, err := (&sim.Simulation{Config: config, Workload: w}).Run(b.Context(), nil)
				loop := time.Since(start).Seconds()
				if err != nil || float64(summary.SeqSteps) != peer.SeqSteps {
					b.Fatalf("%+v, %v; vLLM made %.0f sequence-steps", summary, err, peer.SeqSteps)
				}
				return figures{"vLLM-s": theirs, "command-s": command.wall, "x-command": theirs / command.wall, "x-loop": theirs / loop}
			})
		})
	}
}

// decodeLastLine runs a program whose output ends with a line of JSON.
func decodeLastLine(b *testing.B, cmd *exec.Cmd, value any) {
	b.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err == nil {
		out = bytes.TrimSpace(out)
		err = json.Unmarshal(out[bytes.LastIndexByte(out, '\n')+1:], value)
	}
	if err != nil {
		b.Fatalf("%s: %v\n%s\n%s", cmd, err, out, &stderr)
	}
}
