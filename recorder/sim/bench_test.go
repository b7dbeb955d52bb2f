package sim

import (
	"fmt"
	"io"
	"testing"

	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// BenchmarkRun is for profiling: the loop alone, and with its recording written. cmd/kvreel has the comparisons.
func BenchmarkRun(b *testing.B) {
	for _, load := range []struct{ name, spec string }{
		{"long-prompts", "gen:system-prompt,requests=12031,system=512,input=11500,output=343,rate=1.13"},
		{"short-prompts", "gen:system-prompt,requests=5000,rate=10,system=1,input=511,output=512"},
	} {
		s := simulation(b, load.spec, workload.Options{}, map[string]string{"num_blocks": "30000", "max_num_seqs": "256"})
		b.Run(load.name+"/loop", func(b *testing.B) { measure(b, s, nil) })
		offloading := simulation(b, load.spec, workload.Options{}, map[string]string{"num_blocks": "30000", "max_num_seqs": "256", "kv_offloading_size": "200"})
		b.Run(load.name+"/offloading", func(b *testing.B) { measure(b, offloading, nil) })
		b.Run(load.name+"/recorded", func(b *testing.B) { measure(b, s, &store.Options{Compression: store.Zstd}) })
	}
}

func measure(b *testing.B, s *Simulation, record *store.Options) {
	var summary Summary
	for b.Loop() {
		var w *store.Writer
		var emit Emit
		var err error
		if record != nil {
			if w, err = store.NewWriter(io.Discard, s.Header(), *record); err != nil {
				b.Fatal(err)
			}
			emit = w.Write
		}
		if summary, err = s.Run(b.Context(), emit); err != nil || w != nil && w.Close() != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(summary.SeqSteps*b.N)/b.Elapsed().Seconds(), "seq-steps/s")
	b.ReportMetric(float64(summary.Steps), "steps")
}

// BenchmarkReplicas gives each replica the same load, so the steps a second should hardly fall with their number.
func BenchmarkReplicas(b *testing.B) {
	for _, replicas := range []int{1, 16, 256} {
		for _, routing := range []string{"round_robin", "cache_aware", "vllm_dp"} {
			spec := fmt.Sprintf("gen:chat,sessions=%d,rate=%d,system=16,think=2", 50*replicas, 3*replicas)
			s := simulation(b, spec, workload.Options{}, map[string]string{"num_blocks": "4000", "replicas": fmt.Sprint(replicas), "routing": routing})
			b.Run(fmt.Sprint(replicas, "/", routing), func(b *testing.B) { measure(b, s, nil) })
		}
	}
}
