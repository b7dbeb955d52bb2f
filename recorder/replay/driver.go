// Package replay sends a workload to a server, times every request, and records the run:
// with the engine's own events where a tap is there, and otherwise with what a client can observe.
package replay

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/clients"
	"github.com/kvreel/kvreel/recorder/vllm/client"
)

// Prompts are made ahead of their time, but only so many, and are dropped once sent.
const (
	aheadBytes    = 32 << 20
	aheadRequests = 4096
)

// errGaveUp ends a request whose workload says that its client does not wait. It is no failure.
var errGaveUp = errors.New("the client gave up, as the workload says")

// load is a sequence of requests and the rules for sending them.
type load struct {
	count int
	// job makes the ith request. It is called from one goroutine, in order unless there is a queue.
	job func(i int) (*job, error)

	closedLoop bool // requests have no time at which they are due
	// maxInFlight, if positive, limits the requests, and holds each back until the reply to the one before has begun.
	maxInFlight int
	// queue, if set, says when each job is due, and the jobs are then made in any order.
	queue *clients.Queue
	// needsText fails a reply that has no text.
	needsText bool
}

// job is one request that is ready to go.
type job struct {
	client.Request
	prompt    client.Prompt
	due       time.Duration  // from the start of the run
	giveUp    *time.Duration // from the start of the run
	promptLen int            // as far as the driver knows it
	ids       event.IDs
	label     string
	cause     *event.Cause // nil unless the load has a queue
}

// result is what was measured of one request. Times count from the start of the run.
type result struct {
	sent                  bool
	due, start, end       time.Duration
	firstToken, lastToken time.Duration // 0 if there was none
	firstText             time.Duration // the same
	promptLen, generated  int
	uncounted             bool // generated counts chunks, since the server did not say how many tokens they held
	cached                *int
	sentEarly             bool // longbench: the prompt that it reuses was still being read
	id, reason            string
	serverID, engineID    string // the reply's id, and the scheduler's if a tap saw it
	err                   error
}

func (r *result) succeeded() bool { return r.sent && r.err == nil }

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// driver runs one load.
type driver struct {
	load
	client  *client.Client
	timeout time.Duration // of one request; 0 for none
	// sending and ended are called from each request's own goroutine.
	sending func(j *job)
	ended   func(j *job, r *result, tokens []time.Duration)

	start   time.Time
	results []result
}

// run returns when every request that was sent has ended. If not all were sent and read, its error says why.
func (d *driver) run(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	d.results = make([]result, d.count)
	if d.queue != nil {
		return d.react(ctx, cancel)
	}
	var all sync.WaitGroup
	ready, promptBytes, primed := make(chan *job, aheadRequests), semaphore.NewWeighted(aheadBytes), make(chan struct{})
	all.Go(func() {
		defer close(ready)
		if err := d.prepare(ctx, ready, promptBytes, sync.OnceFunc(func() { close(primed) })); err != nil {
			cancel(err)
		}
	})
	<-primed
	d.start = time.Now()
	d.dispatch(ctx, &all, ready, promptBytes)
	all.Wait()
	return context.Cause(ctx)
}

// prepare makes the jobs. It calls primed once it is as far ahead as it may be.
func (d *driver) prepare(ctx context.Context, ready chan<- *job, promptBytes *semaphore.Weighted, primed func()) error {
	defer primed()
	for i := 0; i < d.count && ctx.Err() == nil; i++ {
		j, err := d.job(i)
		if err != nil {
			return err
		}
		if i == aheadRequests {
			primed()
		}
		if !promptBytes.TryAcquire(j.weight()) {
			primed()
			if err := promptBytes.Acquire(ctx, j.weight()); err != nil {
				return err
			}
		}
		select {
		case ready <- j:
		case <-ctx.Done():
		}
	}
	return nil
}

func (j *job) weight() int64 { return int64(min(j.prompt.Size(), aheadBytes)) }

func (d *driver) dispatch(ctx context.Context, all *sync.WaitGroup, ready <-chan *job, promptBytes *semaphore.Weighted) {
	inFlight, awaitingReply := semaphore.NewWeighted(int64(d.maxInFlight)), semaphore.NewWeighted(1)
	begun, ended := func() {}, func() {}
	if d.maxInFlight > 0 {
		begun, ended = func() { awaitingReply.Release(1) }, func() { inFlight.Release(1) }
	}
	i := 0
	for j := range ready {
		if d.maxInFlight > 0 && (awaitingReply.Acquire(ctx, 1) != nil || inFlight.Acquire(ctx, 1) != nil) {
			return
		}
		if wait := j.due - time.Since(d.start); wait > 0 {
			select {
			case <-time.After(wait):
			case <-ctx.Done():
			}
		}
		if ctx.Err() != nil {
			return
		}
		promptBytes.Release(j.weight())
		r := &d.results[i]
		all.Go(func() {
			defer ended()
			d.send(ctx, j, r, begun)
		})
		i++
	}
}

func (d *driver) send(ctx context.Context, j *job, r *result, begun func()) {
	if d.timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, d.timeout, fmt.Errorf("timed out after %v", d.timeout))
		defer cancel()
	}
	if j.giveUp != nil {
		var cancel func()
		ctx, cancel = context.WithDeadlineCause(ctx, d.start.Add(*j.giveUp), errGaveUp)
		defer cancel()
	}
	d.sending(j)
	prompt := j.prompt
	j.prompt = client.Prompt{}
	*r = result{sent: true, id: j.ID, due: j.due, start: time.Since(d.start), promptLen: j.promptLen}
	reply, err := d.client.Stream(ctx, &j.Request, prompt, d.start, begun)

	r.end, r.firstText, r.generated, r.uncounted = reply.End, reply.FirstText, len(reply.Tokens), reply.Uncounted
	r.cached, r.serverID, r.reason, r.err = reply.Cached, reply.ID, reply.FinishReason, err
	if r.generated > 0 {
		r.firstToken, r.lastToken = reply.Tokens[0], reply.Tokens[r.generated-1]
	}
	if reply.PromptTokens > 0 {
		r.promptLen = min(reply.PromptTokens, event.MaxTokens)
	}
	if r.cached != nil && *r.cached > r.promptLen {
		r.cached = new(r.promptLen) // no more can be true, and the recording has a limit
	}
	if d.closedLoop {
		r.due = r.start
	}
	if errors.Is(err, errGaveUp) {
		r.reason, r.err = event.FinishAbort, nil
	} else if err == nil && d.needsText && r.firstText == 0 {
		r.err = errors.New("the reply has no text; --eos-token-id or a larger --output-len may help")
	}
	d.ended(j, r, reply.Tokens)
}
