package tally

import (
	"runtime"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/vllm"
	"github.com/kvreel/kvreel/recorder/workload"
)

func liveMB() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc) / 1e6
}

// BenchmarkStep follows a busy engine of 30,000 blocks. It times only the Tally, with a snapshot every 1,000 steps, and
// gives the longest that it held up an event and the most memory that it kept. No identity is ever forgotten.
func BenchmarkStep(b *testing.B) {
	for _, load := range []struct{ name, spec string }{
		{"documents", "gen:documents,requests=8000,documents=8000,length=12000,output=340,rate=1.1"},
		{"chat", "gen:chat,sessions=20000,rate=6"},
	} {
		b.Run(load.name, func(b *testing.B) {
			w, err := workload.Load(load.spec, workload.Options{})
			must(b, err)
			file := simulate(b, w, map[string]string{"num_blocks": "30000", "max_num_batched_tokens": "8192", "max_num_seqs": "256"})[0]
			var spent, longest time.Duration
			var steps, generations int
			var most, hours float64
			for b.Loop() {
				reader, t := file.open(b), New(func(line string) { b.Error(line) })
				before := liveMB()
				t.Begin(vllm.Recording{Header: reader.Header})
				must(b, reader.Each(func(e *event.Event) error {
					if _, repeats := e.Payload.(*event.Keyframe); repeats {
						return nil
					}
					if r := t.ranks[0]; r.work >= t.limits.of(r) && e.Time > r.now { // the generation is at its largest
						generations, most = generations+1, max(most, liveMB()-before)
					}
					start := time.Now()
					t.Event(0, e)
					if _, isStep := e.Payload.(*event.Schedule); isStep {
						steps++
						if steps%1000 == 0 {
							t.Snapshot()
						}
					}
					took := time.Since(start)
					spent, longest, hours = spent+took, max(longest, took), e.Time/3600
					return nil
				}))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(spent.Nanoseconds())/1e3/float64(steps), "µs/step")
			b.ReportMetric(longest.Seconds()*1e3, "ms-longest")
			b.ReportMetric(most, "MB-kept")
			b.ReportMetric(float64(generations)/float64(b.N), "generations")
			b.ReportMetric(hours, "hours")
		})
	}
}
