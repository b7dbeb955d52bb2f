package analysis

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/kvreel/kvreel/recorder/workload"
)

// BenchmarkRun times joining the files of a run, and then each query. Chats are dealt in turn, so most prompts are found
// on another engine.
func BenchmarkRun(b *testing.B) {
	for _, size := range []struct{ engines, seconds int }{{16, 3600}, {256, 120}} {
		b.Run(fmt.Sprintf("%d-engines-%d-s", size.engines, size.seconds), func(b *testing.B) {
			rate := float64(size.engines) / 4 // sessions a second, and so one request a second on each engine
			w, err := workload.Generate(fmt.Sprintf("gen:chat,sessions=%d,rate=%g,system=1024,input=800", int(rate)*size.seconds, rate), workload.Options{})
			must(b, err)
			before := liveMB()
			run := simulateRunOf(b, w, map[string]string{"replicas": strconv.Itoa(size.engines), "routing": "random", "num_blocks": "30000"})
			run.update()
			kept := liveMB() - before
			for _, q := range []struct {
				name string
				run  func()
			}{
				{"join", func() { runOf(b, run.files...).update() }},
				{"summary", func() { run.Summary(Range{}) }},
				{"findings", func() { run.Findings(Range{}) }},
				{"overview", func() { run.Overview(Range{}, 1400) }},
				{"series", func() { run.EngineSeries(Range{}, 100) }},
				{"table", func() { run.Requests(TableQuery{Sort: "ttft_s", Descending: true, Limit: 10}) }},
				{"request", func() { run.Request(3, 50) }},
			} {
				b.Run(q.name, func(b *testing.B) {
					for b.Loop() {
						q.run()
					}
					b.ReportMetric(kept, "MB-kept")
				})
			}
		})
	}
}
