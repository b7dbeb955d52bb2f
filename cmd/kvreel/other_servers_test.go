package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kvreel/kvreel/recorder/vllm/client/clienttest"
)

// question has the members that any server's tokenizer reads.
type question struct {
	Prompt, Content string
	Tokens          []rune
	Messages        []struct{ Content string }
	SkipSpecial     *bool `json:"skip_special_tokens"`
}

// pages are those in which a server differs from vLLM. Each returns its JSON, or nil to refuse.
type pages map[string]func(question) any

type object = map[string]any

func fixed(reply any) func(question) any { return func(question) any { return reply } }

func modelList(model object) func(question) any { return fixed(object{"data": []object{model}}) }

// specialToken is one that SGLang leaves out of a text by default.
const specialToken = "§"

func sglangPages() pages {
	return pages{
		"/v1/models": modelList(object{"id": "m", "owned_by": "sglang", "max_model_len": 1000}),
		"/tokenize": func(q question) any {
			if q.Prompt == "" {
				return nil // as the releases that tokenize no conversation
			}
			return object{"tokens": []rune(q.Prompt)}
		},
		"/detokenize": func(q question) any {
			if q.SkipSpecial == nil || *q.SkipSpecial {
				return object{"text": strings.ReplaceAll(string(q.Tokens), specialToken, "")}
			}
			return object{"text": string(q.Tokens)}
		},
	}
}

func llamaCppPages(context int) pages {
	return pages{
		"/v1/models":      modelList(object{"id": "m", "owned_by": "llamacpp", "meta": object{"n_ctx": context}}),
		"/tokenize":       func(q question) any { return object{"tokens": []rune(q.Content)} },
		"/detokenize":     func(q question) any { return object{"content": string(q.Tokens)} },
		"/apply-template": func(q question) any { return object{"prompt": "user:" + q.Messages[0].Content} },
	}
}

// serve returns the server's URL, and a function that gives what take made of each completion request so far, by id.
func (p pages) serve(t *testing.T, take func(*clienttest.Request) string) (url string, received func() map[string]string) {
	var mu sync.Mutex
	taken := map[string]string{}
	mux := http.NewServeMux()
	mux.Handle("/", &clienttest.Server{Intercept: func(_ http.ResponseWriter, r *clienttest.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		taken[r.ID] = take(r)
		return false
	}})
	for path, page := range p {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			var q question
			_ = json.NewDecoder(r.Body).Decode(&q) // a GET has no body
			reply := page(q)
			if reply == nil {
				w.WriteHeader(http.StatusBadRequest)
			}
			_ = json.NewEncoder(w).Encode(reply)
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL, func() map[string]string {
		mu.Lock()
		defer mu.Unlock()
		return taken
	}
}

func TestLongbenchSendsEveryServerTheSamePrompts(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("data.json", strings.ReplaceAll(longbenchData(2, 200), "text ", "te"+specialToken+"t "))
	run := func(status int, server pages) map[string]string {
		url, prompts := server.serve(t, (*clienttest.Request).Text)
		d.run(status, "longbench data.json --max-context-tokens 100 --chain-followups 1 --chain-append-tokens 10 --base-url", url)
		return prompts()
	}
	want := run(0, pages{})
	if len(want) != 4 || strings.Count(want["bench-0"], specialToken) != 16 {
		t.Fatalf("vLLM got %q", want)
	}
	for name, server := range map[string]pages{"SGLang": sglangPages(), "llama.cpp": llamaCppPages(1000)} {
		if diff := cmp.Diff(want, run(0, server)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	longest := len([]rune("user:" + want["bench-0"]))
	for says, server := range map[string]pages{
		"/tokenize gave no tokens":                       {"/tokenize": fixed(object{"tokens": []int{}})},
		"/detokenize gave no text":                       {"/detokenize": fixed(object{"result": "text"})},
		fmt.Sprintf("its prompt has %d tokens", longest): llamaCppPages(longest),
	} {
		if sent := run(1, server); len(sent) > 0 {
			t.Errorf("sent %q", sent)
		}
		d.contains(d.stderr.String(), says)
	}
}

func TestReplayKeepsTheOrderOfPriorities(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("case.json", `{"config":{"block_size":4},"requests":[
		{"id":"urgent","arrival_step":0,"hash_ids":[1],"input_length":4,"output_length":1,"priority":-5},
		{"id":"usual","arrival_step":0,"hash_ids":[2],"input_length":4,"output_length":1},
		{"id":"batch","arrival_step":0,"hash_ids":[3],"input_length":4,"output_length":1,"priority":20}]}`)
	sglang := func(path string, info object) pages {
		server := sglangPages()
		server[path] = fixed(info)
		return server
	}
	for _, c := range []struct {
		server     pages
		status     int
		sent, says string
	}{
		{pages{}, 0, "-5,,20", ""},
		{sglang("/server_info", object{"enable_priority_scheduling": true}), 0, "26,21,1", "in reverse"},
		{sglang("/get_server_info", object{"enable_priority_scheduling": true, "schedule_low_priority_values_first": true}), 0, "1,6,26", ""},
		{sglang("/server_info", object{"schedule_policy": "fcfs"}), 0, ",,", "without --enable-priority-scheduling"},
		{sglang("/server_info", object{"router": true}), 1, ",,", "SGLang can serve them in either order"},
		{sglangPages(), 1, ",,", "SGLang can serve them in either order"},
		{llamaCppPages(1000), 0, ",,", "llama.cpp has none"},
	} {
		url, received := c.server.serve(t, func(r *clienttest.Request) string { return string(r.Body["priority"]) })
		d.run(c.status, "replay case.json -o out --vocab-size 32000 --base-url", url)
		d.contains(d.stderr.String(), c.says)
		got := received()
		if sent := got["replay-urgent"] + "," + got["replay-usual"] + "," + got["replay-batch"]; sent != c.sent || (len(got) == 0) != (c.status == 1) {
			t.Errorf("the priorities were %v, want %s", got, c.sent)
		}
	}
}
