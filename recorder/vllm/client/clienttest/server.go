// Package clienttest has a mock of an OpenAI-compatible server on loopback, for tests of faults and load.
package clienttest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// Model is the name of the mock's model. Its tokenizer takes each code point for a token.
const Model = "example-model"

// ChatOverhead is the tokens that the mock's chat template adds.
const ChatOverhead = 5

// Request is a completion request as the mock got it.
type Request struct {
	ID, Path string
	Body     map[string]json.RawMessage
	Arrived  time.Time       // when the whole of it had
	Gone     <-chan struct{} // closed when the client hangs up
}

// Text returns the prompt of a text or chat request.
func (r *Request) Text() (text string) {
	var messages []struct{ Content string }
	if json.Unmarshal(r.Body["messages"], &messages) == nil && len(messages) == 1 {
		return messages[0].Content
	}
	_ = json.Unmarshal(r.Body["prompt"], &text) // "" for token ids
	return text
}

// Server says how the mock behaves.
type Server struct {
	Key         string
	MaxModelLen int
	MaxTokenize int // the most tokens that /tokenize takes; 0 for any, and -1 for a server without it
	TokenGap    time.Duration
	// Intercept sees each completion request first, and reports whether it has answered it.
	Intercept func(http.ResponseWriter, *Request) bool

	running atomic.Int64
}

// Start serves until the test ends, and returns the API's URL.
func (s *Server) Start(t testing.TB) string {
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}

func (s *Server) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r := &Request{ID: req.Header.Get("X-Request-Id"), Path: req.URL.Path, Gone: req.Context().Done()}
	text, _ := io.ReadAll(req.Body)
	r.Arrived = time.Now()
	_ = json.Unmarshal(text, &r.Body) // a GET has none
	reply := json.NewEncoder(w)
	switch {
	case s.Key != "" && strings.HasPrefix(r.Path, "/v1") && req.Header.Get("Authorization") != "Bearer "+s.Key:
		http.Error(w, fmt.Sprintf(`{"error":"Unauthorized: %s"}`, req.Header.Get("Authorization")), http.StatusUnauthorized)
	case r.Path == "/v1/models":
		fmt.Fprintf(w, `{"data":[{"id":%q,"owned_by":"vllm","max_model_len":%d}]}`, Model, s.MaxModelLen)
	case r.Path == "/metrics":
		fmt.Fprintf(w, "vllm:num_requests_running{engine=\"0\"} %d\nvllm:gpu_cache_usage_perc 0.25\n", s.running.Load())
	case r.Path == "/tokenize" && s.MaxTokenize >= 0:
		tokens := []rune(r.Text())
		if r.Body["messages"] != nil {
			tokens = append(tokens, make([]rune, ChatOverhead)...)
		}
		if s.MaxTokenize > 0 && len(tokens) > s.MaxTokenize {
			http.Error(w, `{"error":{"message":"too long"}}`, http.StatusBadRequest)
			return
		}
		_ = reply.Encode(map[string]any{"tokens": tokens})
	case r.Path == "/detokenize" && s.MaxTokenize >= 0:
		var tokens []rune
		_ = json.Unmarshal(r.Body["tokens"], &tokens)
		_ = reply.Encode(map[string]any{"prompt": string(tokens)})
	case r.Path == "/v1/completions" || r.Path == "/v1/chat/completions":
		s.running.Add(1)
		defer s.running.Add(-1)
		if s.Intercept == nil || !s.Intercept(w, r) {
			s.Generate(w, r)
		}
	default:
		http.Error(w, `{"detail":"Not Found"}`, http.StatusNotFound)
	}
}

// Generate streams the tokens that r asks for, one a chunk.
func (s *Server) Generate(w http.ResponseWriter, r *Request) {
	var count int
	_ = json.Unmarshal(r.Body["max_tokens"], &count)
	id, token := "cmpl-"+r.ID, `"text":" w"`
	if r.Body["messages"] != nil {
		id, token = "chat"+id, `"delta":{"content":" w"}`
	}
	r.Body = nil
	for i := 1; i <= count; i++ {
		w.(http.Flusher).Flush()
		select {
		case <-r.Gone:
			return
		case <-time.After(s.TokenGap):
		}
		reason := "null"
		if i == count {
			reason = `"length"`
		}
		fmt.Fprintf(w, `data: {"id":%q,"choices":[{"index":0,%s,"finish_reason":%s}]}`+"\n\n", id, token, reason)
	}
	fmt.Fprintf(w, `data: {"id":%q,"choices":[],"usage":{"completion_tokens":%d}}`+"\n\ndata: [DONE]\n\n", id, count)
}
