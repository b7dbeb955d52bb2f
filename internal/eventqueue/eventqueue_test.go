package eventqueue

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/workload"
)

// simulation is a crowded run with aborts.
func simulation(t *testing.T, settings map[string]string) *sim.Simulation {
	t.Helper()
	w, err := workload.Load("gen:chat,sessions=30,turns=3,think=0.5,rate=30", workload.Options{Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(w.Requests); i += 7 {
		w.Requests[i].Abort = &workload.Abort{At: w.Requests[i].Arrival + 0.2}
	}
	config, err := sim.Configure(w, sim.Options{Values: settings})
	if err != nil {
		t.Fatal(err)
	}
	return &sim.Simulation{Config: config, Workload: w}
}

func producer(ctx context.Context, s *sim.Simulation) func([]sim.Emit) error {
	return func(emits []sim.Emit) error {
		_, err := s.RunReplicas(ctx, emits)
		return err
	}
}

// listeners returns n Emits that add their own number and each event's line to text.
func listeners(n int, text *[]byte) (emits []sim.Emit) {
	for i := range n {
		emits = append(emits, func(e *event.Event) (err error) {
			*text, err = e.AppendLine(append(*text, '0'+byte(i)))
			return err
		})
	}
	return emits
}

func TestEventsArriveAsWithoutTheQueue(t *testing.T) {
	for _, settings := range []map[string]string{
		{"num_blocks": "200", "rules": "0.10"},
		{"num_blocks": "200", "kv_offloading_size": "0.5"},
		{"num_blocks": "400", "model": "gpt-oss-20b", "num_speculative_tokens": "3"},
		{"num_blocks": "200", "replicas": "3"},
	} {
		s := simulation(t, settings)
		n, produce := len(s.Headers()), producer(t.Context(), s)
		var direct, queued []byte
		err := errors.Join(produce(listeners(n, &direct)), Run(t.Context(), listeners(n, &queued), produce))
		if err != nil || !bytes.Equal(direct, queued) || len(direct) < batches*batchBytes/2 {
			t.Errorf("%v: %d bytes, and %d without the queue: %v", settings, len(queued), len(direct), err)
		}
	}
}

func TestAnEventMayBeReusedAtOnce(t *testing.T) {
	produce := func(emits []sim.Emit) error {
		var text event.Text
		var cue event.Cue // which a batch does not copy
		for _, word := range []string{"one", "two"} {
			text.Text, cue.Notes = word, word
			if err := emits[0](&event.Event{Payload: &text}); err != nil {
				return err
			}
			text.Text = "spoilt"
			if err := emits[0](&event.Event{Payload: &cue}); err != nil {
				return err
			}
		}
		return nil
	}
	var direct, queued []byte
	if err := errors.Join(produce(listeners(1, &direct)), Run(t.Context(), listeners(1, &queued), produce)); err != nil || !bytes.Equal(direct, queued) {
		t.Errorf("got\n%swithout the queue\n%s%v", queued, direct, err)
	}
}

func TestTheEarliestErrorIsReturned(t *testing.T) {
	full, own := errors.New("the disk is full"), errors.New("the simulation failed")
	for _, c := range []struct {
		events, failing, heard int
		want                   error
	}{
		{events: 10, failing: 11, heard: 10, want: own},
		{events: 10, failing: 10, heard: 10, want: full},
		{events: 1 << 60, failing: 5000, heard: 5000, want: full}, // so it must be stopped
	} {
		heard := 0
		hear := func(*event.Event) error {
			if heard++; heard == c.failing {
				return full
			}
			return nil
		}
		err := Run(t.Context(), []sim.Emit{hear}, func(emits []sim.Emit) error {
			for range c.events {
				if emits[0](&event.Event{Payload: &event.Complete{}}) != nil {
					break
				}
			}
			return own
		})
		if !errors.Is(err, c.want) || heard != c.heard {
			t.Errorf("%+v: got %v after %d events", c, err, heard)
		}
	}
}

func TestACancelledRunDropsItsBacklog(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	heard := 0
	hear := func(*event.Event) error {
		heard++
		cancel()
		return nil
	}
	err := Run(ctx, []sim.Emit{hear}, producer(t.Context(), simulation(t, map[string]string{"num_blocks": "200"})))
	if !errors.Is(err, context.Canceled) || heard > batchBytes/itemBytes {
		t.Errorf("got %v after %d events", err, heard)
	}
}
