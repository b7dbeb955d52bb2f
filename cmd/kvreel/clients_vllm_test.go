//go:build vllm

package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/vllm/lab"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

// sessionTrace has 10 sessions of 4 turns in Dynamo's format. Each turn repeats the last prompt, behind a shared block.
func sessionTrace() string {
	var trace strings.Builder
	for session := range 10 {
		ids := []int{0}
		for turn := range 4 {
			ids = append(ids, 100*(session+1)+turn)
			row := map[string]any{"session_id": session, "input_length": 64 * len(ids), "output_length": 16 + (7*session+5*turn)%16, "hash_ids": ids}
			if turn == 0 {
				row["timestamp"] = 600 * session
			} else {
				row["delay"] = 100 + 150*((session+turn)%4)
			}
			line, _ := json.Marshal(row)
			fmt.Fprintf(&trace, "%s\n", line)
		}
	}
	return trace.String()
}

func TestVLLMClientsThatReactAreSimulated(t *testing.T) {
	d := newDesk(t)
	dir, err := os.MkdirTemp("", "tap") // a socket's path must be short
	d.must(err)
	d.Cleanup(func() { _ = os.RemoveAll(dir) })
	d.must(tap.Install(dir))
	addr := filepath.Join(dir, "tap.sock")
	// Steps are slow, so that the time which HTTP takes on a busy machine is small beside them. The pool is too small
	// for either workload, so blocks are evicted.
	server := lab.Start(d, lab.Versions[len(lab.Versions)-1], append(tap.Env(dir, addr, false), "NOGPU_STEP_MS=60"), "--num-gpu-blocks-override", "160")
	d.write("sessions.jsonl", sessionTrace())
	engine := " --base-url " + server.URL + " --attach " + addr
	d.run(0, "replay gen:bursts,bursts=1,size=2,input=20,output=2 -o warm-up"+engine)

	for name, load := range map[string]string{
		"closed":   "gen:system-prompt,requests=48,prompts=3,system=96,input=40,output=24 --max-concurrency 6",
		"sessions": "sessions.jsonl --seed 1", // other tokens, so that neither run hits what the other left
	} {
		d.run(0, "replay "+load+" -o "+name+engine)
		recording, replayed := name+"/events.jsonl.zst", d.object(name+"/summary.json")
		if run := d.recording(recording); run.header.Clients == nil || run.evictions == 0 {
			t.Errorf("%s: the header's clients are %v, after %d evictions", name, run.header.Clients, run.evictions)
		}
		d.run(0, "calibrate "+recording+" -o timing.json")
		settings := " --num-blocks 160 --max-model-len 512 --max-num-seqs 8 --max-num-batched-tokens 128"
		for _, workload := range []string{load + settings, recording} { // the recording says itself how it was sent
			d.run(0, "simulate "+workload+" --timing timing.json --json -o simulated.jsonl.zst")
			var got struct {
				Arrivals   string
				Throughput float64 `json:"generated_tokens_per_s"`
				HitRate    float64 `json:"hit_rate"`
			}
			d.must(json.Unmarshal(d.stdout.Bytes(), &got))
			throughput := replayed["generated_tokens_per_second"].(float64)
			hitRate := replayed["measured_prefix_reuse"].(map[string]any)["token_hit_ratio"].(float64)
			t.Logf("%s: %.1f tokens a second and a hit rate of %.3f; really %.1f and %.3f", workload, got.Throughput, got.HitRate, throughput, hitRate)
			if math.Abs(got.Throughput/throughput-1) > 0.05 || math.Abs(got.HitRate-hitRate) > 0.02 || got.Arrivals != replayed["arrivals"] {
				t.Errorf("%s: simulated %+v, and the replay was %q", workload, got, replayed["arrivals"])
			}
		}
	}
}
