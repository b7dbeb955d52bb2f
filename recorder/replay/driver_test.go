package replay

import (
	"context"
	"errors"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/vllm/client"
	"github.com/kvreel/kvreel/recorder/vllm/client/clienttest"
)

func open(t testing.TB, target Target) *Session {
	t.Helper()
	s, err := Open(t.Context(), target)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func numbered(i int) *job {
	return &job{Request: client.Request{ID: strconv.Itoa(i), MaxTokens: 1}, prompt: client.TextPrompt("", false)}
}

func TestRequestsInFlightKeepOrderAndLimit(t *testing.T) {
	const limit, count = 4, 40
	var mu sync.Mutex
	var order []int
	var inFlight, peak int
	full := make(chan struct{})
	mock := &clienttest.Server{Intercept: func(w http.ResponseWriter, r *clienttest.Request) bool {
		id, _ := strconv.Atoi(r.ID)
		mu.Lock()
		order, inFlight = append(order, id), inFlight+1
		peak = max(peak, inFlight)
		mu.Unlock()
		w.(http.Flusher).Flush()
		if id == limit-1 {
			time.Sleep(50 * time.Millisecond) // a request over the limit would arrive now
			close(full)
		}
		<-full // no token comes until the limit is reached, so headers alone must let the next request go
		mu.Lock()
		inFlight--
		mu.Unlock()
		return false
	}}
	run, err := open(t, Target{BaseURL: mock.Start(t)}).run(t.Context(), load{
		count: count, maxInFlight: limit, job: func(i int) (*job, error) { return numbered(i), nil },
	}, 0)
	if err != nil || run.Err() != nil || len(order) != count || !slices.IsSorted(order) || peak != limit {
		t.Errorf("%v, %v: %d in flight at most, in the order %v", err, run.Err(), peak, order)
	}
}

func TestNoRequestIsEarly(t *testing.T) {
	run, err := open(t, Target{BaseURL: (&clienttest.Server{}).Start(t)}).run(t.Context(), load{
		count: aheadRequests + 100, maxInFlight: 8, job: func(i int) (*job, error) {
			j := numbered(i)
			j.due = time.Duration(min(i, 50)) * 2 * time.Millisecond
			return j, nil
		},
	}, 0)
	if err != nil || run.Err() != nil || run.lateness().Sorted().Quantile(0) < 0 {
		t.Errorf("%v, %v; the least lateness is %v", err, run.Err(), run.lateness().Sorted().Quantile(0))
	}
}

func TestPromptsAreMadeOnlySoFarAhead(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	prompt, stop := client.TextPrompt(strings.Repeat("x", 1<<20), false), errors.New("enough")
	mock := &clienttest.Server{Intercept: func(http.ResponseWriter, *clienttest.Request) bool { cancel(stop); return true }}
	var made atomic.Int64
	run, err := open(t, Target{BaseURL: mock.Start(t)}).run(ctx, load{count: 1000, job: func(i int) (*job, error) {
		j := numbered(i)
		j.prompt, j.due = prompt, time.Duration(i)*time.Hour
		made.Add(1)
		return j, nil
	}}, 0)
	if sent, _ := run.counts(); err != nil || !errors.Is(run.Err(), stop) || sent != 1 || made.Load() > aheadBytes>>20+2 {
		t.Errorf("%v, %v: %d prompts made and %d sent", err, run.Err(), made.Load(), sent)
	}
}

func TestOpenStreamsHoldNoPrompt(t *testing.T) {
	const count, size = 32, 2 << 20
	ctx, cancel := context.WithCancel(t.Context())
	s := open(t, Target{BaseURL: (&clienttest.Server{TokenGap: time.Hour}).Start(t)})
	var before, during runtime.MemStats
	measure := func(into *runtime.MemStats) {
		runtime.GC()
		runtime.GC() // empties sync.Pools
		runtime.ReadMemStats(into)
	}
	measure(&before)
	d := driver{client: s.client, ended: func(*job, *result, []time.Duration) {}}
	d.load = load{count: count + 1, maxInFlight: count + 1, job: func(i int) (*job, error) {
		j := numbered(i)
		if i < count {
			j.prompt = client.TextPrompt(strings.Repeat("x", size), false)
		}
		return j, nil
	}}
	d.sending = func(j *job) {
		if j.ID == strconv.Itoa(count) {
			measure(&during)
			cancel()
		}
	}
	_ = d.run(ctx)
	if held := int64(during.HeapAlloc) - int64(before.HeapAlloc); during.HeapAlloc == 0 || held > count*size/4 {
		t.Errorf("%d open streams hold %d bytes", count, held)
	}
}

func TestCachedTokensThatTheServerLeavesOut(t *testing.T) {
	silent := Run{results: []result{{sent: true, promptLen: 10}}}
	silent.settle(nil)
	if silent.tally().PromptTokens != 0 {
		t.Error("a server that reports nothing was taken to have reused nothing")
	}
	run := Run{results: []result{
		{sent: true, promptLen: 10}, {sent: true, promptLen: 20, cached: new(16)}, {sent: true, promptLen: 40, err: errGaveUp}, {},
	}}
	run.settle(nil)
	if got := run.tally(); got.CachedTokens != 16 || got.PromptTokens != 30 {
		t.Errorf("%d of %d tokens, want 16 of 30", got.CachedTokens, got.PromptTokens)
	}
}

func TestCachedTokensStayWithinThePrompt(t *testing.T) {
	mock := &clienttest.Server{Intercept: func(w http.ResponseWriter, _ *clienttest.Request) bool {
		_, _ = w.Write([]byte(`data: {"choices":[{"text":"a","finish_reason":"length"}],` +
			`"usage":{"prompt_tokens":7,"prompt_tokens_details":{"cached_tokens":2000000000}}}` + "\n\ndata: [DONE]\n\n"))
		return true
	}}
	run, err := open(t, Target{BaseURL: mock.Start(t)}).run(t.Context(), load{
		count: 1, maxInFlight: 1, job: func(i int) (*job, error) { return numbered(i), nil },
	}, 0)
	if err != nil {
		t.Fatal(err)
	}
	if got := run.tally(); got.CachedTokens != 7 || got.PromptTokens != 7 {
		t.Errorf("%d of %d tokens were cached, want 7 of 7", got.CachedTokens, got.PromptTokens)
	}
}
