package analysis

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// hour simulates the Mooncake conversation trace, or a generated workload of its size where that is absent.
func hour(b *testing.B) recording {
	name, options := "../../../shared/workloads/traces/mooncake_conversation.jsonl.zst", workload.Options{TimeScale: 3}
	if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
		name, options = "gen:documents,requests=12031,documents=8000,length=12000,output=340,rate=1.1", workload.Options{}
	}
	w, err := workload.Load(name, options)
	must(b, err)
	config, err := sim.Configure(w, sim.Options{Values: map[string]string{"num_blocks": "30000", "max_num_batched_tokens": "8192", "max_num_seqs": "256"}})
	must(b, err)
	s := sim.Simulation{Config: config, Workload: w}
	return record(b, s.Header(), store.Options{Compression: store.Zstd}, func(emit func(*event.Event) error) error {
		_, err := s.Run(b.Context(), emit)
		return err
	})
}

func liveMB() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc) / 1e6
}

// BenchmarkHour times the fold, beside reading and State.Apply alone, and then each query.
func BenchmarkHour(b *testing.B) {
	file := hour(b)
	b.Run("state", func(b *testing.B) {
		for b.Loop() {
			reader := file.open(b)
			s, err := state.New(reader.Header)
			must(b, err)
			must(b, reader.Each(s.Apply))
		}
	})
	before := liveMB()
	a := file.analyze(b)
	kept := liveMB() - before
	b.Run("fold", func(b *testing.B) {
		for b.Loop() {
			file.analyze(b)
		}
		b.ReportMetric(kept, "MB-kept")
	})
	_, end := a.Extent()
	for _, q := range []struct {
		name string
		run  func()
	}{
		{"summary", func() { a.Summary(Range{}) }},
		{"findings", func() { a.Findings(Range{}) }},
		{"lanes-whole", func() { a.Lanes(LaneQuery{Width: 1400}) }},
		{"lanes-minute", func() { a.Lanes(LaneQuery{Range: Range{end / 2, end/2 + 60}, Width: 1400}) }},
		{"request", func() { a.Request(6901) }},
		{"table", func() { a.Requests(TableQuery{Sort: "ttft_s", Descending: true, Limit: 10}) }},
		{"series", func() { a.Series(Range{}, 500) }},
		{"log", func() { a.Log(end/2, 20, 20) }},
		{"block", func() { a.Block(20000, end/2) }},
		{"block-popular", func() { a.Block(1, end/2) }},
		{"pool-use", func() { a.PoolUse(end / 2) }},
	} {
		b.Run(q.name, func(b *testing.B) {
			for b.Loop() {
				q.run()
			}
		})
	}
}
