package replay

import (
	"cmp"
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/vllm/client"
)

const metricsInterval = 500 * time.Millisecond

// observed records what a client can see: its own requests, and the server's metrics.
type observed struct {
	path   string
	file   *outfile.File
	writer *store.Writer
	epoch  time.Time
	server *client.Client // nil if it has no metrics

	failure     firstError
	stopPolling func()
	polling     sync.WaitGroup
}

// observe starts an observed recording. Its identities stand for blocks of blockSize tokens.
func (s *Session) observe(ctx context.Context, blockSize int) (*observed, error) {
	o := &observed{path: s.Recording, epoch: time.Now()}
	header := &event.Header{
		Version: event.Version, Source: event.Observed, Model: s.model.ID, RunID: rand.Text(), Epoch: o.epoch.UTC(), Clients: s.Clients,
		Settings: event.Settings{BlockSize: blockSize, MaxModelLen: s.model.MaxModelLen},
	}
	header.Settings.EnablePrefixCaching, _ = s.settings["enable_prefix_caching"].(bool)
	if blocks, known := s.settings["num_gpu_blocks"]; known {
		header.Settings.Other = map[string]any{"num_gpu_blocks": blocks}
	}
	if s.isVLLM() {
		header.Engine, header.EngineVersion = "vllm", s.client.Version(ctx)
	}
	var err error
	if o.file, err = outfile.Create(o.path, outfile.Options{Live: true, Force: &s.Force}); err != nil {
		return nil, err
	}
	if o.writer, err = o.file.Recording(header, store.Options{Live: true}); err != nil {
		o.file.Abort()
		return nil, err
	}
	ctx, o.stopPolling = context.WithCancel(ctx)
	if s.noMetrics != nil {
		s.notef("the recording will have no metrics: %v", s.noMetrics)
	} else {
		o.server = s.client
		o.poll(ctx)
	}
	return o, nil
}

func (o *observed) poll(ctx context.Context) {
	o.readMetrics(ctx)
	o.polling.Go(func() {
		for ticks := time.Tick(metricsInterval); ctx.Err() == nil; {
			select {
			case <-ticks:
				o.readMetrics(ctx)
			case <-ctx.Done():
			}
		}
	})
}

// readMetrics leaves a hole in the series when the server does not answer.
func (o *observed) readMetrics(ctx context.Context) {
	if m, err := o.server.Metrics(ctx); err == nil && len(m.Values) > 0 {
		o.add(&event.Event{Time: o.clock(time.Now()), Payload: &event.Metrics{Values: m.Values}}, false)
	}
}

func (o *observed) paths() []string           { return []string{o.path} }
func (o *observed) clock(t time.Time) float64 { return event.Round(t.Sub(o.epoch).Seconds()) }
func (o *observed) expect(string)             {}
func (o *observed) answered(_, _ string)      {}
func (o *observed) find(string) match         { return match{} }

func (o *observed) add(e *event.Event, _ bool) {
	o.failure.keep(o.writer.Write(e))
}

func (o *observed) close(reason string) error {
	o.stopPolling()
	o.polling.Wait()
	if o.server != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		o.readMetrics(ctx)
	}
	o.add(&event.Event{Time: o.clock(time.Now()), Payload: &event.End{Reason: reason}}, false)
	return cmp.Or(o.writer.Close(), o.file.Commit(), o.failure.err)
}
