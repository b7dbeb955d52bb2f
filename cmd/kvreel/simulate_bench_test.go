//go:build unix

package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// processCost is what one run of a program took.
type processCost struct{ wall, cpu, megabytes float64 }

func costOfRun(b *testing.B, cmd *exec.Cmd) processCost {
	b.Helper()
	start := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	state := cmd.ProcessState
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" { // which counts bytes
		peak *= 1024
	}
	return processCost{time.Since(start).Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), peak / 1e6}
}

// figures are what one round of a benchmark measured, by their units.
type figures map[string]float64

// reportRounds reports each figure's median over the rounds, and logs its spread. A ratio is taken within a round,
// whose runs follow one another, so that a change in the machine's speed falls on both sides.
func reportRounds(b *testing.B, round func() figures) {
	b.Helper()
	all := map[string][]float64{}
	for b.Loop() {
		for unit, value := range round() {
			all[unit] = append(all[unit], value)
		}
	}
	var spreads []string
	for _, unit := range slices.Sorted(maps.Keys(all)) {
		values := slices.Sorted(slices.Values(all[unit]))
		b.ReportMetric(values[len(values)/2], unit)
		spreads = append(spreads, fmt.Sprintf("%.3g to %.3g %s", values[0], values[len(values)-1], unit))
	}
	b.ReportMetric(0, "ns/op")
	b.Log(strings.Join(spreads, ", "))
}

func costOfKvreel(b *testing.B, args ...string) processCost {
	b.Helper()
	return costOfRun(b, exec.Command("kvreel", args...))
}

func (c processCost) figures() figures {
	return figures{"s": c.wall, "cpu-s": c.cpu, "peak-MB": c.megabytes}
}

const hourTrace = "../../../shared/workloads/traces/mooncake_conversation.jsonl.zst"

var hourEngine = []string{"--gpu", "h100", "--model", "llama-3.1-8b", "--num-blocks", "30000",
	"--max-num-batched-tokens", "8192", "--max-num-seqs", "256"}

// simulateHour returns the arguments that record the Mooncake conversation trace, or without it a generated workload
// of that size.
func simulateHour(file string) []string {
	trace := hourTrace
	if _, err := os.Stat(trace); err != nil {
		trace = "gen:system-prompt,requests=12031,system=512,input=11500,output=343,rate=3.4"
	}
	return append([]string{"simulate", trace, "--time-scale", "3", "-o", file}, hourEngine...)
}

func BenchmarkCheckHour(b *testing.B) {
	file := filepath.Join(b.TempDir(), "hour.jsonl.zst")
	costOfKvreel(b, simulateHour(file)...)
	reportRounds(b, func() figures { return costOfKvreel(b, "check", file).figures() })
}

func BenchmarkReportHour(b *testing.B) {
	file := filepath.Join(b.TempDir(), "hour.jsonl.zst")
	costOfKvreel(b, simulateHour(file)...)
	reportRounds(b, func() figures {
		bare, tried := costOfKvreel(b, "report", file, "--no-trials"), costOfKvreel(b, "report", file)
		return figures{
			"untried-s": bare.wall, "untried-MB": bare.megabytes, "tried-s": tried.wall, "tried-MB": tried.megabytes,
			"x-wall": tried.wall / bare.wall, "x-cpu": tried.cpu / bare.cpu,
		}
	})
}

func BenchmarkSimulateHour(b *testing.B) {
	file := filepath.Join(b.TempDir(), "hour.jsonl.zst")
	reportRounds(b, func() figures { return costOfKvreel(b, simulateHour(file)...).figures() })
	info, err := os.Stat(file)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(info.Size())/1e6, "file-MB")
}

// BenchmarkSimulateAgainstBLIS needs KVREEL_BLIS: the path of a binary built in a clone of inference-sim/inference-sim.
// Both simulate 5,000 requests at 10 a second, of 512 tokens in and out on average.
func BenchmarkSimulateAgainstBLIS(b *testing.B) {
	blis := os.Getenv("KVREEL_BLIS")
	if _, err := os.Stat(blis); err != nil {
		b.Skip("KVREEL_BLIS does not name a BLIS binary")
	}
	reportRounds(b, func() figures {
		own := costOfKvreel(b, "simulate", "gen:system-prompt,requests=5000,rate=10,system=1,input=511,output=512",
			"--gpu", "h100", "--model", "llama-3.1-8b", "--num-blocks", "30000", "--max-num-seqs", "256", "--max-num-batched-tokens", "2048",
			"-o", filepath.Join(b.TempDir(), "run.jsonl.zst"))
		peer := exec.Command("./"+filepath.Base(blis), "run", "--model", "meta-llama/llama-3.1-8b-instruct",
			"--model-config-folder", "model_configs/llama-3.1-8b-instruct", "--hardware", "H100", "--tp", "1",
			"--rate", "10", "--num-requests", "5000", "--total-kv-blocks", "30000")
		peer.Dir = filepath.Dir(blis) // where its configuration files are
		theirs := costOfRun(b, peer)
		return figures{"s": own.wall, "BLIS-s": theirs.wall, "x-BLIS": theirs.wall / own.wall}
	})
}
