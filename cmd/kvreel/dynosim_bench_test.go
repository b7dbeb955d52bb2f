//go:build vllm && unix

package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
)

// plainHourTrace unpacks the hour's trace, since DynoSim reads no compressed file.
func plainHourTrace(b *testing.B) string {
	trace, err := input.Open(hourTrace)
	if err != nil {
		b.Skipf("the comparison needs the Mooncake conversation trace: %v", err)
	}
	defer trace.Close()
	text, err := io.ReadAll(trace)
	if err != nil {
		b.Fatal(err)
	}
	path := filepath.Join(b.TempDir(), "trace.jsonl")
	if err := os.WriteFile(path, text, 0o644); err != nil {
		b.Fatal(err)
	}
	return path
}

// BenchmarkSimulateAgainstDynoSim sets kvreel's whole commands against DynoSim's replay, which gives figures only.
// DynoSim's steps are given the mean time of kvreel's, so that both take about as many.
func BenchmarkSimulateAgainstDynoSim(b *testing.B) {
	trace := plainHourTrace(b)
	for _, c := range []struct {
		name            string
		replicas        float64
		routing, router string
	}{
		{"one", 1, "round_robin", "round_robin"},
		{"eight", 8, "cache_aware", "kv_router"},
	} {
		b.Run(c.name, func(b *testing.B) {
			timeScale := 3 / c.replicas // each replica has the hour's load
			sweep := slices.Concat([]string{"sweep", trace, "--time-scale", fmt.Sprint(timeScale)}, hourEngine)
			if c.replicas > 1 {
				sweep = append(sweep, "--replicas", fmt.Sprint(c.replicas), "--routing", c.routing)
			}
			simulate := slices.Concat([]string{"simulate"}, sweep[1:], []string{"--json", "-o", filepath.Join(b.TempDir(), "hour.jsonl.zst")})
			var own, peer struct {
				Steps, Completed, Seconds float64
				SimulatedSeconds          float64 `json:"simulated_s"`
			}
			decodeLastLine(b, exec.Command("kvreel", simulate...), &own)
			replay := []string{lab.Path("dynosim.py"), trace, "--workers", fmt.Sprint(c.replicas), "--router", c.router,
				"--speedup", fmt.Sprint(1 / timeScale), "--step-ms", fmt.Sprint(1000 * own.SimulatedSeconds * c.replicas / own.Steps)}
			decodeLastLine(b, lab.Python("0.35.0", append(replay, "--count-steps")...), &peer)
			if peer.Completed != own.Completed || math.Abs(peer.Steps/own.Steps-1) > 0.1 {
				b.Fatalf("the two do different work: kvreel %+v, DynoSim %+v", own, peer)
			}
			b.Logf("kvreel takes %.0f steps, and DynoSim %.0f", own.Steps, peer.Steps)
			reportRounds(b, func() figures {
				decodeLastLine(b, lab.Python("0.35.0", replay...), &peer)
				swept, written := costOfKvreel(b, sweep...), costOfKvreel(b, simulate...)
				return figures{
					"DynoSim-s": peer.Seconds,
					"sweep-s":   swept.wall, "x-sweep": peer.Seconds / swept.wall, "x-sweep-cpu": peer.Seconds / swept.cpu,
					"written-s": written.wall, "x-written": peer.Seconds / written.wall, "x-written-cpu": peer.Seconds / written.cpu,
				}
			})
		})
	}
}
