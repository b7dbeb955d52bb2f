//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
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

// medianCost runs kvreel for as long as the benchmark asks, and reports the medians.
func medianCost(b *testing.B, args ...string) processCost {
	b.Helper()
	var wall, cpu, memory []float64
	for b.Loop() {
		c := costOfRun(b, exec.Command("kvreel", args...))
		wall, cpu, memory = append(wall, c.wall), append(cpu, c.cpu), append(memory, c.megabytes)
	}
	median := func(values []float64, unit string) float64 {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
		return values[len(values)/2]
	}
	return processCost{median(wall, "s"), median(cpu, "cpu-s"), median(memory, "peak-MB")}
}

// simulateHour returns the arguments that record the Mooncake conversation trace, or without it a generated workload
// of that size.
func simulateHour(file string) []string {
	trace := "../../../shared/workloads/traces/mooncake_conversation.jsonl.zst"
	if _, err := os.Stat(trace); err != nil {
		trace = "gen:system-prompt,requests=12031,system=512,input=11500,output=343,rate=3.4"
	}
	return []string{"simulate", trace, "--gpu", "h100", "--model", "llama-3.1-8b", "--num-blocks", "30000",
		"--max-num-batched-tokens", "8192", "--max-num-seqs", "256", "--time-scale", "3", "-o", file}
}

func BenchmarkCheckHour(b *testing.B) {
	file := filepath.Join(b.TempDir(), "hour.jsonl.zst")
	costOfRun(b, exec.Command("kvreel", simulateHour(file)...))
	medianCost(b, "check", file)
}

// BenchmarkReportHour alternates runs with and without trials, and reports the medians.
func BenchmarkReportHour(b *testing.B) {
	file := filepath.Join(b.TempDir(), "hour.jsonl.zst")
	costOfRun(b, exec.Command("kvreel", simulateHour(file)...))
	figures := map[string][]float64{}
	for b.Loop() {
		bare := costOfRun(b, exec.Command("kvreel", "report", file, "--no-trials"))
		tried := costOfRun(b, exec.Command("kvreel", "report", file))
		for unit, value := range map[string]float64{
			"untried-s": bare.wall, "untried-MB": bare.megabytes, "tried-s": tried.wall, "tried-MB": tried.megabytes,
			"x-wall": tried.wall / bare.wall, "x-cpu": tried.cpu / bare.cpu,
		} {
			figures[unit] = append(figures[unit], value)
		}
	}
	for unit, values := range figures {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
}

func BenchmarkSimulateHour(b *testing.B) {
	file := filepath.Join(b.TempDir(), "hour.jsonl.zst")
	medianCost(b, simulateHour(file)...)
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
	own := medianCost(b, "simulate", "gen:system-prompt,requests=5000,rate=10,system=1,input=511,output=512",
		"--gpu", "h100", "--model", "llama-3.1-8b", "--num-blocks", "30000", "--max-num-seqs", "256", "--max-num-batched-tokens", "2048",
		"-o", filepath.Join(b.TempDir(), "run.jsonl.zst"))
	peer := exec.Command("./"+filepath.Base(blis), "run", "--model", "meta-llama/llama-3.1-8b-instruct",
		"--model-config-folder", "model_configs/llama-3.1-8b-instruct", "--hardware", "H100", "--tp", "1",
		"--rate", "10", "--num-requests", "5000", "--total-kv-blocks", "30000")
	peer.Dir = filepath.Dir(blis) // where its configuration files are
	theirs := costOfRun(b, peer)
	b.ReportMetric(theirs.wall, "BLIS-s")
	b.ReportMetric(theirs.wall/own.wall, "x-BLIS")
	b.ReportMetric(theirs.cpu/own.cpu, "x-BLIS-cpu")
}
