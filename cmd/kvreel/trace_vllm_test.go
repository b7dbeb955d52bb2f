//go:build vllm

package main

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/kvreel/kvreel/internal/saved"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

const (
	earlyTrace  = "0af7651916cd43dd8448eb211c80319c"
	sharedTrace = "4bf92f3577b34da6a3ce929d0e0e4736"
)

func traceparent(trace string) string { return "00-" + trace + "-00f067aa0ba902b7-01" }

// TestVLLMTracesAndBreakdowns goes from the trace ids that vLLM exports to the requests of a recording.
func TestVLLMTracesAndBreakdowns(t *testing.T) {
	r, d := newRecordRun(t), newDesk(t)
	d.dir = r.dir
	collector := newSpanCollector(t)
	url := startTracingServer(r, collector.URL)

	// The server is paused with this request in it, so that the recorder finds it on attaching.
	early := postTraced(t, url+"/v1/completions", traceparent(earlyTrace),
		`{"model":"sql","prompt":"early","max_tokens":400,"ignore_eos":true,"stream":true,"cache_salt":"tenant-a"}`)
	finishReply(t, postTraced(t, url+"/pause?mode=keep", "", "{}"))
	r.start("--attach", r.path("tap"), "-o", "events.jsonl", "--keep", "10m", "--save-on", "signal")
	r.await("the pool", func() bool { return r.read("events.jsonl").keyframes > 0 })
	finishReply(t, postTraced(t, url+"/resume", "", "{}"))
	finishReply(t, early)

	long := strings.Repeat("the same prompt ", 4)
	for i, c := range []struct{ header, fields string }{
		{traceparent(sharedTrace), `"model":"tiny","prompt":"hi","cache_salt":"tenant-a","priority":1`},
		{traceparent(sharedTrace), `"model":"tiny","prompt":"` + long + `","cache_salt":"tenant-b","priority":1`},
		{"00-not a trace \xe9", `"model":"tiny","prompt":"` + long + `","cache_salt":"tenant-b"`},
		{traceparent(strings.Repeat("0", 32)), `"model":"sql","prompt":"` + long + `"`},
		{"", `"model":"tiny","prompt":"` + long + `","cache_salt":"tenant-b"`},
	} {
		finishReply(t, postTraced(t, url+"/v1/completions", c.header, fmt.Sprintf(`{%s,"max_tokens":4,"request_id":"q%d"}`, c.fields, i)))
	}
	r.await("vLLM's spans", func() bool { return collector.has(earlyTrace) && collector.has(sharedTrace) })
	d.must(r.cmd.Process.Signal(syscall.SIGUSR1))
	r.await("the save", func() bool { return saved.IsFolder(r.path("saved")) })
	r.end(syscall.SIGINT, 0, "")
	if text := r.text("events.jsonl"); strings.Contains(text, "tenant") || strings.Count(text, `"trace_id"`) < 3 || r.read("events.jsonl").gaps > 0 {
		t.Errorf("the recording has a gap, a salt, or too few trace ids:\n%.3000s", text)
	}

	var one analysis.Row
	d.decodeReport(&one, "events.jsonl", "--request", traceparent(earlyTrace))
	if one.Req != 1 || one.Salt != 1 || one.LoRAName != "sql" || one.TTFT.Known() {
		t.Errorf("the request that was there before the recorder is %+v", one)
	}
	var trace struct{ Requests []analysis.Row }
	d.decodeReport(&trace, "saved", "--request", strings.ToUpper(sharedTrace))
	if len(trace.Requests) != 2 || !strings.Contains(trace.Requests[0].ID, "q0") || !strings.Contains(trace.Requests[1].ID, "q1") {
		t.Errorf("the trace has %+v", trace.Requests)
	}
	var report struct{ Breakdowns []analysis.Breakdown }
	d.decodeReport(&report, "events.jsonl", "--no-trials")
	var groups []string
	for _, b := range report.Breakdowns {
		for _, g := range b.Groups {
			groups = append(groups, fmt.Sprintf("%s: %d, %.2f", g.Search, g.Requests, g.HitRate))
		}
	}
	// Of the 64 tokens, the second and third with salt 2 hit 48 each. The first request's hit came before the recording.
	want := []string{
		"lora=sql: 2, 0.00", "lora=none: 4, 0.49", "salt=2: 3, 0.50", "salt=1: 2, 0.00", "salt=none: 1, 0.00",
		"priority=0: 4, 0.50", "priority=1: 2, 0.00",
	}
	if !slices.Equal(groups, want) {
		t.Errorf("the groups are %q, want %q", groups, want)
	}
}

func startTracingServer(r *recordRun, collector string) (url string) {
	const version = "0.35.0"
	if err := tap.Install(r.dir); err != nil {
		r.Fatal(err)
	}
	packages := filepath.Join(lab.ModelDir("otel"), "..", "packages")
	env := append(tap.Env(r.dir+string(filepath.ListSeparator)+packages, r.path("tap"), false),
		"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf", "OTEL_BSP_SCHEDULE_DELAY=100", "VLLM_SERVER_DEV_MODE=1")
	return lab.Start(r, version, env, "--otlp-traces-endpoint", collector+"/v1/traces", "--scheduling-policy", "priority",
		"--enable-lora", "--lora-modules", "sql="+lab.ModelDir(version)).URL
}

// spanCollector keeps what an OTLP exporter posts to it.
type spanCollector struct {
	*httptest.Server
	mu    sync.Mutex
	spans []byte
}

func newSpanCollector(t *testing.T) *spanCollector {
	c := new(spanCollector)
	c.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // spans that are lost fail the test
		c.mu.Lock()
		defer c.mu.Unlock()
		c.spans = append(c.spans, body...)
	}))
	t.Cleanup(c.Close)
	return c
}

func (c *spanCollector) has(trace string) bool {
	id, _ := hex.DecodeString(trace) // the test's own constants
	c.mu.Lock()
	defer c.mu.Unlock()
	return bytes.Contains(c.spans, id)
}

// postTraced returns once the reply has begun, which for a stream is with its first token.
func postTraced(t *testing.T, url, traceparent, body string) io.ReadCloser {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	if traceparent != "" {
		request.Header.Set("Traceparent", traceparent)
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := reply.Body.Read(make([]byte, 1)); err != nil || reply.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(reply.Body)
		t.Fatalf("%s: %s, %v: %s", url, reply.Status, err, text)
	}
	return reply.Body
}

func finishReply(t *testing.T, body io.ReadCloser) {
	t.Helper()
	defer func() { _ = body.Close() }()
	if _, err := io.Copy(io.Discard, body); err != nil {
		t.Fatal(err)
	}
}
