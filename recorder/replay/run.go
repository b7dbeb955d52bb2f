package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/vllm/client"
)

// recording takes the client's side of a run. Any goroutine may call expect, answered, clock and add.
type recording interface {
	paths() []string
	clock(time.Time) float64
	expect(id string)
	// answered says which id the server gave to its reply, before add.
	answered(id, replyID string)
	// add takes an event.Client. If the server refused the request, the engine has not seen it.
	add(e *event.Event, refused bool)
	close(reason string) error
	// find returns what the engine saw of a request, once the recording is closed.
	find(id string) match
}

// firstError keeps a recording's failure until it is closed, because the run goes on without it.
type firstError struct {
	once sync.Once
	err  error
}

func (f *firstError) keep(err error) {
	if err != nil {
		f.once.Do(func() { f.err = err })
	}
}

// Run is what came of sending a workload.
type Run struct {
	// Recordings lists the files written, one or more for each engine.
	Recordings []string

	start      time.Time
	results    []result // in the order of the load's jobs
	closedLoop bool
	stopped    error  // why the run or its recording ended early
	reuseFrom  string // who gave the results' cached tokens: "api", "tap", or "" for nobody
}

// run sends a load and completes the recording. It fails only if nothing could be sent.
func (s *Session) run(ctx context.Context, l load, blockSize int) (*Run, error) {
	rec, err := s.record(ctx, blockSize)
	if err != nil {
		return nil, err
	}
	run := &Run{closedLoop: l.closedLoop}
	d := &driver{load: l, client: s.client, timeout: s.Timeout}
	var done, failed atomic.Int64
	d.sending = func(j *job) {
		if rec != nil {
			rec.expect(j.ID)
		}
	}
	d.ended = func(j *job, r *result, tokens []time.Duration) {
		done.Add(1)
		if r.err != nil && ctx.Err() == nil && failed.Add(1) == 1 {
			s.notef("request %s failed, and the run goes on: %v", j.ID, r.err)
		}
		if rec != nil {
			_, refused := errors.AsType[*client.StatusError](r.err)
			rec.answered(j.ID, r.serverID)
			rec.add(clientEvent(j, r, tokens, func(t time.Duration) float64 { return rec.clock(d.start.Add(t)) }), refused)
		}
	}
	if rec != nil && s.Started != nil {
		s.Started(rec.paths())
	}
	stopProgress := s.progress("sending", func() (int64, int64) { return done.Load(), int64(l.count) })
	ctx, stopWatching := s.whileEngineRuns(ctx)
	defer stopWatching()
	run.stopped = d.run(ctx)
	stopProgress()
	run.start, run.results = d.start, d.results
	if rec != nil {
		reason := "the replay finished"
		if run.stopped != nil {
			reason = run.stopped.Error()
		}
		if err := rec.close(reason); err != nil {
			run.stopped = errors.Join(run.stopped, fmt.Errorf("the recording is incomplete: %w", err))
		}
		run.Recordings = rec.paths()
	}
	run.settle(rec)
	if s.tap != nil && run.stopped == nil && !slices.ContainsFunc(run.results, func(x result) bool { return x.engineID != "" }) {
		s.notef("warning: the tap saw none of these requests; is it in the engine at %s?", s.client.URL())
	}
	return run, nil
}

func clientEvent(j *job, r *result, tokens []time.Duration, clock func(time.Duration) float64) *event.Event {
	c := &event.Client{
		ID: j.ID, Due: clock(max(r.due, 0)), Sent: clock(r.start), End: clock(r.end), TokenTimes: make([]float64, len(tokens)),
		PromptLen: r.promptLen, Generated: r.generated, Cached: r.cached, IDs: j.ids, Reason: r.reason, Label: j.label,
		Uncounted: r.uncounted, Cause: j.cause,
	}
	for i, t := range tokens {
		c.TokenTimes[i] = clock(t)
	}
	if r.err != nil {
		c.Error = r.err.Error()
	}
	return &event.Event{Time: c.End, Payload: c}
}

// settle completes the results with what is known only at the end.
func (r *Run) settle(rec recording) {
	if slices.ContainsFunc(r.results, func(x result) bool { return x.cached != nil }) {
		r.reuseFrom = "api"
	}
	for i := range r.results {
		x := &r.results[i]
		var m match
		if rec != nil && x.sent {
			m = rec.find(x.id)
		}
		x.engineID = m.engineID
		if x.cached == nil && m.cached != nil {
			x.cached, r.reuseFrom = m.cached, cmp.Or(r.reuseFrom, "tap")
		}
		if x.sent && x.cached == nil {
			if cached := figure.CachedByClient(-1, x.measured().Ending, r.reuseFrom == "api"); cached >= 0 {
				x.cached = &cached
			}
		}
	}
}

// Err returns nil if every request was sent and succeeded, and otherwise says what went wrong.
func (r *Run) Err() error {
	sent, failed := r.counts()
	switch {
	case r.stopped != nil && sent == len(r.results) && failed == 0:
		return r.stopped
	case r.stopped != nil:
		return fmt.Errorf("%w; %d of %d requests were sent, and %d of those succeeded", r.stopped, sent, len(r.results), sent-failed)
	case failed > 0:
		first := &r.results[slices.IndexFunc(r.results, func(x result) bool { return x.err != nil })]
		return fmt.Errorf("%d of %d requests failed; the first was %s: %w", failed, sent, first.id, first.err)
	}
	return nil
}

func (r *Run) counts() (sent, failed int) {
	for i := range r.results {
		if r.results[i].sent {
			sent++
		}
		if r.results[i].err != nil {
			failed++
		}
	}
	return sent, failed
}

// lateness returns the seconds by which requests were sent after they were due.
func (r *Run) lateness() *figure.Sample {
	var late figure.Sample
	for i := range r.results {
		if x := &r.results[i]; x.sent {
			late.Add((x.start - max(x.due, 0)).Seconds())
		}
	}
	return &late
}

// tally sums up the requests that were sent.
func (r *Run) tally() *figure.Tally {
	var tally figure.Tally
	for i := range r.results {
		if x := &r.results[i]; x.sent {
			tally.Add(x.measured())
		}
	}
	return &tally
}

// describe gives the lines that both commands end with. estimated is the share of prompt tokens that could be reused.
func (r *Run) describe(estimated float64) string {
	var text strings.Builder
	if late := r.lateness().Sorted(); len(late) > 0 && !r.closedLoop {
		fmt.Fprintf(&text, "arrivals were late by %.1f ms at p50, %.1f ms at p99 and %.1f ms at most\n",
			1000*late.QuantileBelow(0.5), 1000*late.QuantileBelow(0.99), 1000*late.QuantileBelow(1))
	}
	fmt.Fprintf(&text, "prefix reuse: %.1f%% of prompt tokens estimated, with no eviction; ", 100*estimated)
	if tally := r.tally(); tally.PromptTokens > 0 {
		fmt.Fprintf(&text, "%.1f%% measured\n", 100*tally.HitRate())
	} else {
		text.WriteString("the server reported none (vLLM needs --enable-prompt-tokens-details)\n")
	}
	for _, path := range r.Recordings {
		fmt.Fprintf(&text, "recorded %s\n", path)
	}
	return text.String()
}
