// Package metrics serves a recorder's running totals to Prometheus. docs/reference/metrics.md lists them.
package metrics

import (
	"context"
	"net"
	"net/netip"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/kvreel/kvreel/internal/saved"
	"github.com/kvreel/kvreel/internal/tally"
	"github.com/kvreel/kvreel/recorder/vllm"
)

// Exporter is a supervise.Watcher: its Tally takes the events, and Run serves the totals.
type Exporter struct {
	*tally.Tally
	// Expected, set before Run, is how many engines are to be attached. A launched command has at least one.
	Expected int
	// Saves, if set before Run, gives the figures of --save-on.
	Saves func() saved.Stats

	listener net.Listener
	log      func(string)
}

// Listen takes the address at once, so that a busy one is known before anything is recorded. The caller must call Close.
func Listen(address netip.AddrPort, log func(string)) (*Exporter, error) {
	network := "tcp"
	if address.Addr().Is4() {
		network = "tcp4" // or 0.0.0.0 would open every IPv6 address too
	}
	listener, err := net.Listen(network, address.String())
	if err != nil {
		return nil, err
	}
	return &Exporter{Tally: tally.New(log), listener: listener, log: log}, nil
}

// URL returns where the metrics are, with the port that was chosen if 0 was given.
func (x *Exporter) URL() string { return "http://" + x.listener.Addr().String() + "/metrics" }

// Close frees the address, also if Run was never called.
func (x *Exporter) Close() {
	_ = x.listener.Close() // fails only if Run has closed it
}

// Run serves until ctx is done or the recorder has failed. A launched vLLM outlives such a failure, and Prometheus
// should then see a target that is down, and not figures that stand still.
func (x *Exporter) Run(ctx context.Context, recorder *vllm.Recorder) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { x.collect(series{out: out}, recorder) }))

	serving, stop := context.WithCancel(ctx)
	var work sync.WaitGroup
	work.Go(func() { x.Tally.Run(ctx, recorder) })
	work.Go(func() {
		if err := serve(serving, x.listener, registry); err != nil {
			x.log("metrics are no longer served: " + err.Error())
		}
	})
	select {
	case <-recorder.Failed():
	case <-ctx.Done():
	}
	stop()
	work.Wait()
}

func (x *Exporter) collect(s series, recorder *vllm.Recorder) {
	engines := x.Snapshot()
	s.awaited(max(max(x.Expected, 1)-len(engines), 0))
	for _, engine := range engines {
		s.engine(engine, recorder.WriteError(engine.Rank) == nil)
	}
	if x.Saves != nil {
		s.saves(x.Saves())
	}
}
