package supervise

import (
	"context"
	"sync"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/vllm"
)

// A Watcher works beside the recorder, on the events that it records. Begin, Event and Lose are called on each rank's
// own goroutine, perhaps before Run. They hold up the reading of that rank's tap, so they must not wait for a disk or a client.
type Watcher interface {
	// Begin comes before the events of each file. The rank's earlier file, if any, has ended.
	Begin(vllm.Recording)
	// Event must neither change the event nor keep it.
	Event(rank int, e *event.Event)
	// Lose says that the connection to a rank's tap has ended: in good order if the engine said that it was shutting down.
	Lose(rank int, orderly bool)
	// Run returns when ctx is done and its work is finished. By then the taps have been let go, and the files are still open.
	Run(ctx context.Context, recorder *vllm.Recorder)
}

// A Timekeeper is a Watcher that must tell a silent engine from a late tap. Heartbeat is called like Event, about once a
// second, with a time up to which the rank has no further events.
type Timekeeper interface {
	Heartbeat(rank int, timestamp float64)
}

// options returns the Options, with the Watchers listening.
func (r *Record) options() vllm.Options {
	o := r.Options
	if o.AlwaysOn {
		quiet := &quietLog{log: r.Log, most: 16 + 2*len(r.Attach)}
		o.Log = func(news string) { quiet.say(news, time.Now()) }
	}
	if len(r.Watchers) == 0 {
		return o
	}
	o.OnFile = func(file vllm.Recording) {
		for _, w := range r.Watchers {
			w.Begin(file)
		}
	}
	o.OnEvent = func(rank int, e *event.Event) {
		for _, w := range r.Watchers {
			w.Event(rank, e)
		}
	}
	o.OnHeartbeat = func(rank int, timestamp float64) {
		for _, w := range r.Watchers {
			if keeper, ok := w.(Timekeeper); ok {
				keeper.Heartbeat(rank, timestamp)
			}
		}
	}
	o.OnLoss = func(rank int, orderly bool) {
		for _, w := range r.Watchers {
			w.Lose(rank, orderly)
		}
	}
	return o
}

// startWatchers returns a function that lets the taps go and waits for the Watchers to finish. It may be called again.
func (r *Record) startWatchers(recorder *vllm.Recorder) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, w := range r.Watchers {
		running.Go(func() { w.Run(ctx, recorder) })
	}
	return func() {
		recorder.Detach()
		cancel()
		running.Wait()
	}
}
