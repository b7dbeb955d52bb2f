package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kvreel/kvreel/recorder/vllm/client/clienttest"
)

const testKey = "sk-secret"

func connect(t testing.TB, handler http.Handler) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := New(server.URL, testKey)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func answer(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
}

// endless sends head, and then repeats a text until the client hangs up.
func endless(head, repeated string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		_, err := fmt.Fprint(w, head)
		for block := strings.Repeat(repeated, 1000); err == nil; {
			_, err = fmt.Fprint(w, block)
		}
	}
}

// wire answers as vLLM 0.10.2 did.
func wire(t testing.TB, name string) http.HandlerFunc {
	text, err := os.ReadFile("testdata/wire/" + name + ".http")
	if err != nil {
		t.Fatal(err)
	}
	head, body, _ := strings.Cut(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n\n")
	code, _ := strconv.Atoi(strings.Fields(head)[1])
	return answer(code, body)
}

func stream(ctx context.Context, c *Client) (Reply, error) {
	return c.Stream(ctx, &Request{ID: "a", MaxTokens: 4}, TokenPrompt([]int32{1}), time.Now(), func() {})
}

func TestStreams(t *testing.T) {
	const (
		token = `data: {"choices":[{"text":"a"}]}` + "\n\n"
		last  = `data: {"choices":[{"text":"","finish_reason":"length"}]}` + "\n\n"
		done  = "data: [DONE]\n\n"
	)
	keepAlives := strings.Repeat(": ping\n\n", 1000)
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		want    string // tokens, whether there was text, cached tokens, finish reason
		err     string
	}{
		"chat_stream_cold":                    {want: "4 true - length"},
		"chat_stream_cached_token_ids":        {want: "4 true 64 length"},
		"completions_stream_cold":             {want: "4 true - length"},
		"completions_stream_cached":           {want: "4 true 32 length"},
		"completions_stream_token_ids":        {want: "4 true 32 length"},
		"completions_stream_continuous_usage": {want: "4 true 32 length"},
		"completions_stop_string":             {want: "1 true 32 stop"},
		"completions_plain":                   {err: "not a stream of events"},
		"error_prompt_too_long":               {err: "HTTP 400 Bad Request: This maximum context length is 508"},
		"error_token_out_of_vocab_stream":     {err: "in the stream: Token id 99999 is out of vocabulary"},
		"error_unknown_model":                 {err: "HTTP 404 Not Found: The model `nope` does not exist."},
		"error_wrong_api_key":                 {err: "HTTP 401 Unauthorized: Unauthorized"},
		"reset_prefix_cache_without_dev_mode": {err: "HTTP 404 Not Found: Not Found"},

		"keep-alives":             {answer(200, keepAlives+token+keepAlives+last+done), "1 true - length", ""},
		"CRLF and event names":    {answer(200, "event: x\r\ndata:"+strings.ReplaceAll(token[6:]+last, "\n", "\r\n")+"data:\n"), "1 true - length", ""},
		"events of several lines": {answer(200, strings.ReplaceAll(token+last, `{"`, "{\n: ping\ndata: \"")+done), "1 true - length", ""},
		"several lines, CRLF":     {answer(200, strings.NewReplacer(`{"`, "{\r\ndata:\"", "\n", "\r\n").Replace(token+last)), "1 true - length", ""},
		"several lines, CR":       {answer(200, strings.NewReplacer(`{"`, "{\rdata:\"", "\n", "\r").Replace(token+last)), "1 true - length", ""},
		"error of several lines":  {answer(200, token+"data: {\ndata:  \"error\": \"full\"\ndata: }\n\n"), "1 true - ", "in the stream: full"},
		"byte order mark":         {answer(200, "\ufeff"+token+last), "1 true - length", ""},
		"usage in floats":         {answer(200, token+last+`data: {"usage":{"prompt_tokens":9.0,"completion_tokens":3.0}}`), "3 true - length", ""},
		"endless line":            {endless(token+"data: ", "a"), "1 true - ", "over the limit of 1 MiB"},
		"endless event":           {endless(token, "data: [\n"), "1 true - ", "over the limit of 1 MiB"},
		"endless tokens":          {endless("", token), "65541 true - ", "does not end"},
		"no last newline":         {answer(200, token+strings.TrimSpace(last)), "1 true - length", ""},
		"several in a chunk":      {answer(200, `data: {"choices":[{"text":"","token_ids":[1,2,3]}]}`+"\n"+last), "3 false - length", ""},
		"counted by usage":        {answer(200, token+last+`data: {"choices":[],"usage":{"completion_tokens":3}}`), "3 true - length", ""},
		"usage of zeros":          {answer(200, token+`data: {"choices":[{"text":"b"}],"usage":{"completion_tokens":0}}`+"\n"+last), "2 true - length", ""},
		"absurd usage":            {answer(200, last+`data: {"usage":{"completion_tokens":999999999999}}`), "0 false - length", ""},
		"reasoning":               {answer(200, `data: {"choices":[{"delta":{"reasoning":"r"}}]}`+"\n"+last), "1 true - length", ""},
		"reasoning_content":       {answer(200, `data: {"choices":[{"delta":{"reasoning_content":"r"}}]}`+"\n"+last), "1 true - length", ""},
		"the word error":          {answer(200, `data: {"error":null,"choices":[{"text":"error"}]}`+"\n"+last), "1 true - length", ""},
		"no finish reason":        {answer(200, token+done), "1 true - ", "without a finish reason"},
		"clean close":             {answer(200, token), "1 true - ", "without a finish reason"},
		"error after keep-alive":  {answer(200, token+keepAlives+`data: {"error":"out of memory"}`+"\n\n"+done), "1 true - ", "out of memory"},
		"aborted by the server":   {answer(200, strings.ReplaceAll(last, "length", "abort")+done), "0 false - abort", `"abort"`},
		"garbage":                 {handler: answer(200, "data: {\"choi\n\n"), err: "not a completion chunk"},
		"a web page":              {handler: answer(200, "<html>\nSign in"), err: "Sign in"},
		"echoes the key":          {handler: answer(403, "bad key "+testKey), err: "bad key [API key]"},
		"503":                     {handler: answer(503, ""), err: "HTTP 503 Service Unavailable"},
		"429": {handler: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(429)
		}, err: "HTTP 429 Too Many Requests: (Retry-After: 1)"},
		"redirect": {handler: http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect).ServeHTTP, err: "redirected to /elsewhere"},
		"cut": {func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, token)
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		}, "1 true - ", "closed in the middle"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.handler == nil {
				c.handler = wire(t, name)
			}
			var calls atomic.Int32
			reply, err := stream(t.Context(), connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				calls.Add(1)
				c.handler(w, r)
			})))
			cached := "-"
			if reply.Cached != nil {
				cached = strconv.Itoa(*reply.Cached)
			}
			got := fmt.Sprintf("%d %t %s %s", len(reply.Tokens), reply.FirstText > 0, cached, reply.FinishReason)
			if c.want == "" {
				c.want = "0 false - "
			}
			if got != c.want || (err != nil) != (c.err != "") || err != nil && !strings.Contains(err.Error(), c.err) || calls.Load() != 1 {
				t.Errorf("got %q and error %v after %d calls; want %q and %q", got, err, calls.Load(), c.want, c.err)
			}
		})
	}
}

func TestTokensAreUncountedUnlessTheStreamShowsHowMany(t *testing.T) {
	const (
		text = `data: {"choices":[{"text":"a b"}]}` + "\n\n"
		ids  = `data: {"choices":[{"text":"a b","token_ids":[1,2]}]}` + "\n\n"
		last = `data: {"choices":[{"finish_reason":"length"}]}` + "\n\n"
	)
	usage := func(n string) string { return `data: {"usage":{"completion_tokens":` + n + "}}\n\n" }
	for body, want := range map[string]bool{
		text + last:                     true,
		last:                            true,
		text + ids + last:               true,
		text + last + usage("0"):        true,
		text + last + usage("-5"):       true,
		text + last + usage("1e15"):     true,
		text + usage("2") + text + last: true,
		text + last + usage("2"):        false,
		last + usage("0"):               false,
		ids + last:                      false,
		strings.Repeat(text, 4) + last:  false,
	} {
		if reply, err := stream(t.Context(), connect(t, answer(200, body))); err != nil || reply.Uncounted != want {
			t.Errorf("Uncounted is %t and the error %v, want %t, for\n%s", reply.Uncounted, err, want, body)
		}
	}
}

func TestRequestBodies(t *testing.T) {
	got := make(chan string, 1)
	c := connect(t, &clienttest.Server{Key: testKey, Intercept: func(_ http.ResponseWriter, r *clienttest.Request) bool {
		body, _ := json.Marshal(r.Body)
		got <- fmt.Sprint(r.ID, " ", r.Path, " ", string(body))
		return false
	}})
	for _, test := range []struct {
		request Request
		prompt  Prompt
		want    string
	}{
		{Request{ID: "a", Model: "gpt-4", MaxTokens: 2, Forced: true, CountTokens: true, Seed: new(int64(0)), Priority: -1}, TokenPrompt([]int32{5, 60}),
			`a /v1/completions {"ignore_eos":true,"max_tokens":2,"min_tokens":2,"model":"gpt-4","priority":-1,"prompt":[5,60],"seed":0,"stream":true,` +
				`"stream_options":{"continuous_usage_stats":true,"include_usage":true},"temperature":0}`},
		{Request{ID: "b", Model: "o1-mine", MaxTokens: 1, Banned: new(0)}, TextPrompt("é\n", true),
			`b /v1/chat/completions {"logit_bias":{"0":-100},"max_tokens":1,"messages":[{"content":"é\n","role":"user"}],"model":"o1-mine","stream":true,` +
				`"stream_options":{"include_usage":true},"temperature":0}`},
	} {
		if _, err := c.Stream(t.Context(), &test.request, test.prompt, time.Now(), func() {}); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(test.want, <-got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestCancelGivesItsCause(t *testing.T) {
	cause := errors.New("out of time")
	ctx, cancel := context.WithCancelCause(t.Context())
	c := connect(t, &clienttest.Server{TokenGap: time.Hour})
	if _, err := c.Stream(ctx, &Request{MaxTokens: 1}, TextPrompt("", false), time.Now(), func() { cancel(cause) }); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestDroppedConnectionIsNotRetried(t *testing.T) {
	var calls, connections atomic.Int32
	server := httptest.NewUnstartedServer(&clienttest.Server{Intercept: func(http.ResponseWriter, *clienttest.Request) bool {
		if calls.Add(1) > 1 {
			panic(http.ErrAbortHandler)
		}
		return false
	}})
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	c, _ := New(server.URL, "")
	_, first := stream(t.Context(), c)
	if _, second := stream(t.Context(), c); first != nil || second == nil || calls.Load() != 2 {
		t.Errorf("errors %v and %v after %d calls on %d connections", first, second, calls.Load(), connections.Load())
	}
}

func FuzzChunk(f *testing.F) {
	f.Add([]byte(`{"choices":[{"text":"a","token_ids":[1]}],"usage":{"completion_tokens":2}}`))
	f.Add([]byte(`{"error":{"message":{"detail":[1]}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var r Reply
		r.add(data, 4)
		if len(r.Tokens) > max(4+spareTokens, len(data)) || strings.Contains((&Client{}).excerpt(errorMessage(data)), "\n") {
			t.Errorf("%d tokens from %q", len(r.Tokens), data)
		}
	})
}
