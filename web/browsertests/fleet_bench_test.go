package browsertests

import (
	"testing"
)

// BenchmarkFleetFrame plays 16 replicas of 30,000 blocks, whose pools are full and which run about 170 requests each,
// with a request selected. It begins once the analysis and the advice have ended.
func BenchmarkFleetFrame(b *testing.B) {
	const seconds = 10
	run := made(b, "fleet-16", "simulate", "gen:chat,sessions=6000,turns=4,system=512,input=600,output=400,rate=40,think=5",
		"--replicas", "16", "--routing", "round_robin", "--num-blocks", "30000", "--max-num-seqs", "256", "--max-num-batched-tokens", "8192")
	address := site(b, "fleet-16-site", run) + "#t=100"
	medians(b, func() map[string]float64 {
		t := newTab(b)
		defer t.close()
		t.resize(1366, 650)
		t.inject(frameProbe + probe)
		t.visit(address)
		figures := map[string]float64{
			"first-picture-ms": eval[float64](t, `when(() => drawn("replica-cards"))`),
			"analysed-ms":      eval[float64](t, `when(() => text("detail").includes("whole run"))`),
			"advised-ms":       eval[float64](t, `when(() => text("detail").includes("whole run") && !text("trials"))`),
		}
		t.link("#t=100&req=900")
		t.shows("#fleet-legend", "’s prefix")
		t.press(" ")
		frames := eval[[]float64](t, `new Promise((resolve) => { const first = work.length; setTimeout(() => resolve(work.slice(first, -1)), %s) })`, 1000*seconds)
		t.snap("fleet-frame")
		figures["p50-ms"], figures["p95-ms"] = quantile(frames, 0.5), quantile(frames, 0.95)
		figures["frames/s"], figures["peak-MB"] = float64(len(frames))/seconds, peakMemory(t)
		return figures
	})
}
