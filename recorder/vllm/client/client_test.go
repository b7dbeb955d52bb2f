package client

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kvreel/kvreel/recorder/vllm/client/clienttest"
)

func TestURLs(t *testing.T) {
	for given, want := range map[string]string{
		"h:1": "http://h:1/v1", "https://u:pw@h/": "https://h/v1", "http://h/api/v1/": "http://h/api/v1", "ftp://h": "", "http://": "",
	} {
		if c, err := New(given, ""); (err != nil) != (want == "") || err == nil && c.URL() != want {
			t.Errorf("%s: got %v, want %q", given, err, want)
		}
	}
}

func TestFindModel(t *testing.T) {
	unlisted := http.NewServeMux()
	unlisted.Handle("/v1/completions", answer(400, "no prompt"))
	for _, c := range []struct {
		handler    http.Handler
		name, want string
	}{
		{wire(t, "models"), "nope", `no model "nope"; set --model to one of: tiny`},
		{wire(t, "error_wrong_api_key"), "", "check OPENAI_API_KEY"},
		{&clienttest.Server{Key: "another"}, "", "Bearer [API key]"},
		{http.NotFoundHandler(), "m", "ends in /v1"},
		{answer(200, "<html>"), "", "no OpenAI-compatible server"},
		{answer(200, "{}"), "", "lists no models"},
		{answer(503, ""), "", "not ready"},
		{endless("", "          "), "", "over the limit of 32 MiB"},
	} {
		if _, err := connect(t, c.handler).FindModel(t.Context(), c.name); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	if m, err := connect(t, wire(t, "models")).FindModel(t.Context(), ""); err != nil || m != (Model{"tiny", "vllm", 512}) {
		t.Errorf("got %+v, %v", m, err)
	}
	if m, err := connect(t, unlisted).FindModel(t.Context(), "m"); err != nil || m.ID != "m" {
		t.Errorf("a server with no list: got %+v, %v", m, err)
	}
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	c, _ := New(strings.Replace(hangsUp.URL, "//", "//user:hunter2@", 1), "")
	if _, err := c.FindModel(t.Context(), ""); err == nil || strings.Contains(err.Error(), "hunter2") || c.Listening(t.Context()) {
		t.Errorf("got %v", err)
	}
}

func TestTokenizeInParts(t *testing.T) {
	tokenizer := connect(t, &clienttest.Server{MaxTokenize: 5000}).Tokenizer("m")
	for _, text := range []string{strings.Repeat("one  twö three\n", 4000), strings.Repeat("缓存", 20000), ""} {
		if got, err := tokenizer.Tokenize(t.Context(), text); err != nil || !slices.Equal(got, []rune(text)) {
			t.Errorf("got %d tokens and %v, want %d", len(got), err, len([]rune(text)))
		}
	}
	if n, err := tokenizer.Overhead(t.Context(), true); n != clienttest.ChatOverhead {
		t.Errorf("the overhead is %d, %v", n, err)
	}
	if _, err := connect(t, &clienttest.Server{MaxTokenize: -1}).Tokenizer("m").Tokenize(t.Context(), "a"); !errors.Is(err, ErrNoTokenizer) {
		t.Errorf("got %v", err)
	}
}

func TestMetrics(t *testing.T) {
	m, err := connect(t, wire(t, "metrics_busy")).Metrics(t.Context())
	if err != nil || m.Values["num_requests_running"] != 4 || m.Values["prefix_cache_hits_total"] != 8240 || m.CacheConfig["num_gpu_blocks"] != "64" {
		t.Errorf("got %+v, %v", m, err)
	}
	const old = `other_series{ broken
vllm:gpu_cache_usage_perc{engine="0"} 0.25
vllm:gpu_cache_usage_perc{engine="1"} 0.75
vllm:gpu_prefix_cache_hits_total{engine="0",model_name="a b}"} 3e1
vllm:gpu_prefix_cache_hits_total{engine="1"} 2
vllm:time_per_output_token_seconds_count 7
vllm:num_requests_waiting NaN`
	want := map[string]float64{"kv_cache_usage_perc": 0.5, "prefix_cache_hits_total": 32, "inter_token_latency_seconds_count": 7}
	current := strings.NewReplacer("gpu_cache", "kv_cache", "gpu_", "", "time_per_output_token", "inter_token_latency").Replace(old)
	for _, page := range []string{old, current, old + "\n" + current} {
		if m, err := parseMetrics([]byte(page)); err != nil || !cmp.Equal(m.Values, want) {
			t.Errorf("got %v, %v from\n%s", m.Values, err, page)
		}
	}
}
