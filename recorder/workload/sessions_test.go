package workload

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// links writes each request as row@arrival, then the rows that it follows and its think time.
func links(w *Workload) string {
	var requests []string
	for _, r := range w.Requests {
		text := fmt.Sprintf("%d@%.4g", r.Row, r.Arrival)
		if r.After != nil {
			text += fmt.Sprintf("%v+%.4g", r.After.Rows, r.After.Think)
		}
		requests = append(requests, text)
	}
	return strings.Join(requests, " ")
}

func readText(t *testing.T, text string, o Options) *Workload {
	t.Helper()
	w, err := read(text, o)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// reusable counts the prompt tokens that an earlier request had, in blocks of one token.
func reusable(w *Workload) (tokens int) {
	known := int64(0)
	for i, ids := range w.Index(1).Requests {
		for k := range w.Requests[i].InputLength {
			if ids.At(k) <= known {
				tokens++
			}
		}
		known = max(known, ids.At(ids.Len()-1))
	}
	return tokens
}

// turns makes Mooncake rows, each of whose replies is assumed to take a second.
func turns(rows ...string) (text string) {
	for _, row := range rows {
		text += `{"input_length": 9, "output_length": 20, ` + row + "}\n"
	}
	return text
}

func conversationWith(subagentTimes string) string {
	var first, second float64
	_, _ = fmt.Sscan(subagentTimes, &first, &second)
	return fmt.Sprintf(`{"id": "c", "block_size": 4, "hash_id_scope": "local", "requests": [
{"t": 0, "type": "s", "in": 9, "out": 5, "hash_ids": [1, 2], "api_time": 2, "think_time": 0},
{"t": 3, "type": "subagent", "requests": [
  {"t": %g, "type": "n", "in": 4, "out": 5, "hash_ids": [1], "api_time": 1, "think_time": 0},
  {"t": %g, "type": "n", "in": 8, "out": 5, "hash_ids": [1, 7], "api_time": 2, "think_time": 0.5}]},
{"t": 4, "type": "n", "in": 13, "out": 5, "hash_ids": [1, 2, 3], "api_time": 1, "think_time": 1.5},
{"t": 10, "type": "n", "in": 17, "out": 5, "hash_ids": [1, 2, 3, 4], "api_time": 1, "think_time": 5}]}`, first, second)
}

func TestTurns(t *testing.T) {
	// The main agent's second request comes while the sub-agent runs, and its third waits for that too.
	const agents = "0@0 1@3[0]+1 3@4[0]+1.5 2@5[1]+0.5 4@10[3 2]+3"
	for _, c := range []struct {
		name, text, want string
		follow           bool
	}{
		{"Dynamo's delay is before its row", turns(`"session_id": "a", "timestamp": 1000`, `"session_id": "b", "timestamp": 1500`,
			`"session_id": "a", "delay": 2000`, `"session_id": "a", "delay_ms": 0`), "0@0 1@0.5 2@3[0]+2 3@4[2]+0", true},
		{"and so is AIPerf's, with no times", turns(`"session_id": 1`, `"session_id": 1, "delay": 500`, `"session_id": 1`), "0@0 1@1.5[0]+0.5 2@2.5[1]+0", true},
		{"GenAI-Perf's is after", turns(`"session_id": 1, "delay": 500`, `"session_id": 1, "delay": 2000`, `"session_id": 1`), "0@0 1@1.5[0]+0.5 2@4.5[1]+2", true},
		{"in a table", "session_id,timestamp,delay,input_length,output_length\na,0,,9,20\na,,250,9,20\n", "0@0 1@1.25[0]+0.25", true},
		{"a turn with a time keeps it", turns(`"session_id": 1, "timestamp": 0`, `"session_id": 1, "timestamp": 9000, "delay": 500`), "0@0 1@9[0]+0.5", false},
		{"an unusable turn is passed over", turns(`"session_id": 1, "timestamp": 0`, `"session_id": 1, "delay": -1`, `"session_id": 1, "delay": 500`),
			"0@0 2@1.5[0]+0.5", true},
		{"a failed first turn still starts its session", turns(`"timestamp": 0`, `"session_id": 1, "timestamp": 7000, "output_length": 0`,
			`"session_id": 1, "delay": 500`), "0@0 2@7.5[1]+0.5", true},
		{"sessions with no delays", turns(`"session_id": 1, "timestamp": 0`, `"session_id": 1, "timestamp": 9000`), "0@0 1@9[0]+8", false},
		{"nor times", turns(`"session_id": 1`, `"session_id": 1`), "0@0 1@0[0]+0", false},
		{"wait_for", turns(`"request_id": "a", "timestamp": 0`, `"request_id": "b", "timestamp": 2000`,
			`"request_id": "c", "wait_for": ["a", "b"], "delay": 100, "tool_wait_ms": 400`), "0@0 1@2 2@3.5[0 1]+0.5", true},
		{"Dynamo's other names", `{"created_time": 5, "input_tokens": 9, "output_tokens": 2, "hash_ids": [1]}
{"created_time": 1505, "input_tokens": 9, "output_tokens": 2, "hash_ids": [1]}`, "0@0 1@1.5", false},
		{"a sub-agent's times count from its start", conversationWith("0 2"), agents, false},
		{"or from the conversation's", conversationWith("3 5"), agents, false},
		{"LLMServingSim's tool time is after its row", `{"input_toks": 5, "output_toks": 20, "arrival_time_ns": 2000000000}
{"arrival_time_ns": 2500000000, "sub_requests": [{"input_toks": 5, "output_toks": 20, "tool_duration_ns": 250000000}, {"input_toks": 5, "output_toks": 1}]}`,
			"0@0 1@0.5 2@1.75[1]+0.25", true},
	} {
		if w := readText(t, c.text, Options{}); links(w) != c.want || w.Clients.FollowTurns != c.follow {
			t.Errorf("%s: got %s with %v, want %s", c.name, links(w), w.Clients, c.want)
		}
	}
}

func TestOptionsMoveTurnsWithTheirSessions(t *testing.T) {
	text := turns(`"session_id": 1`, `"session_id": 1, "delay": 500`, `"session_id": 1, "delay": 500`, `"session_id": 2`, `"session_id": 2, "delay": 1000`)
	if got := links(readText(t, text, Options{TimeScale: 2})); got != "0@0 3@0 1@3[0]+1 4@4[3]+2 2@6[1]+1" {
		t.Errorf("scaled: %s", got)
	}
	w := readText(t, text, Options{RequestRate: 0.001})
	if r := w.Requests; !strings.HasPrefix(links(w), "0@0 1@1.5[0]+0.5 2@3[1]+0.5 3@") || math.Abs(r[4].Arrival-r[3].Arrival-2) > 1e-9 {
		t.Errorf("at a rate: %s", links(w))
	}
	w.Drop(func(r Request) bool { return r.Row == 1 })
	if !strings.HasPrefix(links(w), "0@0 2@3[0]+0.5 3@") {
		t.Errorf("without a middle turn: %s", links(w))
	}
}

func TestChoosingClients(t *testing.T) {
	for _, c := range []struct {
		workload string
		options  Options
		want     string
	}{
		{"gen:chat", Options{}, "open loop, at the workload's times"},
		{"gen:chat", Options{Clients: map[string]string{MaxConcurrency: "4"}}, "closed loop, 4 in flight"},
		{"gen:chat", Options{RequestRate: math.Inf(1), Clients: map[string]string{MaxConcurrency: "4"}}, "closed loop, 4 in flight"},
		{"gen:chat", Options{RequestRate: 2, Clients: map[string]string{MaxConcurrency: "4"}}, "at the workload's times, with at most 4 in flight"},
		{"gen:chat", Options{Clients: map[string]string{ThinkTime: "0"}}, "sessions start at the workload's times; each turn follows the end of the last by 0 s"},
		{"gen:chat", Options{Clients: map[string]string{MaxConcurrency: "-1"}}, `max_concurrency is "-1": it must be`},
		{"gen:chat", Options{Clients: map[string]string{ThinkTime: "NaN"}}, `think_time is "NaN": it must be`},
		{"gen:bursts", Options{Clients: map[string]string{FollowTurns: "true"}}, "no session here has a second turn"},
	} {
		w, err := Load(c.workload, c.options)
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && w.DescribeClients(w.Clients) != c.want {
			t.Errorf("%+v: got %v, want %s", c.options, err, c.want)
		}
	}
}

func TestWekaFolder(t *testing.T) {
	const inOne = 4 + 8 + 4 + 12
	for scope, want := range map[string]int{"local": 2 * inOne, "per_context": 2 * (inOne - 4), "global": inOne + 8 + 4 + 8 + 12 + 16} {
		dir, text := t.TempDir(), []byte(strings.Replace(conversationWith("0 2"), "local", scope, 1))
		write := func(name string, text []byte) error { return os.WriteFile(filepath.Join(dir, name), text, 0o644) }
		if err := errors.Join(write("a.json", text), write("b.json", text), write("index.json", []byte(`{"n": 2}`)), write("README.md", nil)); err != nil {
			t.Fatal(err)
		}
		w, err := Load(dir, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if len(w.Requests) != 10 || w.HashBlockSize != 4 || reusable(w) != want || w.Requests[0].Session == w.Requests[1].Session {
			t.Errorf("%s: %d tokens are reusable, want %d, in %s", scope, reusable(w), want, dump(w))
		}
		if notes := w.Warnings(); len(notes) != 1 || !strings.Contains(notes[0], "index.json") {
			t.Errorf("the warnings are %q", notes)
		}
	}
}

func TestSharingFromTokens(t *testing.T) {
	w := readText(t, `{"input_toks": 3, "output_toks": 2, "arrival_time_ns": 0, "input_tok_ids": [0, 0, 3], "output_tok_ids": [4, 5]}
{"input_toks": 6, "output_toks": 1, "arrival_time_ns": 1, "input_tok_ids": [0, 0, 3, 4, 9, 9]}
{"input_toks": 4, "output_toks": 1, "arrival_time_ns": 2, "input_tok_ids": [0, 1, 3, 4]}`, Options{HashBlockSize: 2})
	if got := reusable(w); got != 4 { // the second repeats the first's prompt and a token of its output
		t.Errorf("%d tokens are reusable in %s", got, dump(w))
	}
}

func TestMeasuredFormats(t *testing.T) {
	const lists = `"input_lens": [9, 8, 7], "output_lens": [3, 0, 2], "ttfts": [0.5, 0, 0.25], "itls": [[0.25, 0.5], [], [1]], "errors": ["", "reset", ""]`
	for _, c := range []struct{ text, want, clients string }{
		{`{` + lists + `, "start_times": [70, 71, 73], "request_rate": 2.0, "max_concurrency": null}`, "0:9+3 {0.5 1.25} 3:7+2 {0.25 1.25} ", "open loop"},
		{`{` + lists + `, "request_rate": "inf", "max_concurrency": 2}`, "0:9+3 {0.5 1.25} 0:7+2 {0.25 1.25} ", "closed loop, 2"},
		{`{` + lists + `, "request_rate": 2.0}`, "0:9+3 0:7+2 ", "open loop"}, // its latencies were under arrivals that are lost
		{`{` + lists + `, "start_times": [70, 71, 73], "queue_times": [0, 0, 1], "latencies": [2, 0, 3], "request_rate": 2.0, "max_concurrency": 2}`,
			"0:9+3 {0.5 2} 2:7+2 {0.25 3} ", "at most 2"},
		{`{"meta": {"block_size": 4}}
{"prompt_tokens": 9, "output_tokens": 3, "ttft_ms": 500, "itl_summary": {"mean_ms": 250, "count": 2}, "arrival_ms": 1000, "block_hashes": [18446744073709551615, 2]}
{"prompt_tokens": 8, "output_tokens": 2, "ttft_ms": 250, "itl_ms": [1000], "arrival_ms": 0}
{"prompt_tokens": 7, "output_tokens": 1, "ttft_ms": 250, "arrival_ms": 2000, "finish_reason": "abort"}`, "0:8+2 {0.25 1.25} 1:9+3 {0.5 1} 2:7+1 ", "open loop"},
	} {
		w, got := readText(t, c.text, Options{}), ""
		for _, r := range w.Requests {
			got += fmt.Sprintf("%v:%d+%d ", r.Arrival, r.InputLength, r.OutputLength)
			if r.Measured != nil {
				got += fmt.Sprint(*r.Measured, " ")
			}
		}
		if got != c.want || !strings.Contains(w.Clients.String(), c.clients) || w.SkippedRows() != 3-len(w.Requests) {
			t.Errorf("got %s with %v and %q, want %s", got, w.Clients, w.Warnings(), c.want)
		}
	}
}

// vLLM wrote this file against the lab's server. Its texts and a path were blanked.
func TestARealBenchmarksResult(t *testing.T) {
	w, err := Load("testdata/bench_serve_0.35.0.json", Options{})
	if err != nil {
		t.Fatal(err)
	}
	in, out, end := 0, 0, 0.0
	for _, r := range w.Requests {
		in, out, end = in+r.InputLength, out+r.OutputLength, max(end, r.Arrival+r.Measured.E2E)
	}
	const total, generated, duration = 1962, 345, 4.35 // by the file's own totals
	if in != total || out != generated || math.Abs(end-duration) > 0.01 || w.Clients.String() != "closed loop, 4 in flight" {
		t.Errorf("%d tokens in and %d out over %v s, with %v", in, out, end, w.Clients)
	}
}

func TestNewerFormatsAreRefusedByCause(t *testing.T) {
	const result = `{"input_lens": [9], "output_lens": [3]}` + "\n"
	for text, want := range map[string]string{
		`{"completed": 3, "total_input_tokens": 9, "request_throughput": 1}`: "--save-detailed",
		`{"input_lens": [9, 8], "output_lens": [3]}`:                         "output_lens has 1 value and input_lens has 2",
		result + result: "--append-result",
		strings.Replace(conversationWith("0 2"), "local", "team", 1):                    `hash_id_scope is "team"`,
		conversationWith("0 2") + strings.Replace(conversationWith("0 2"), "4", "8", 1): "block_size is 8 here and was 4",
	} {
		if _, err := read(text, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTimesThatMayBeSecondsAreQuestioned(t *testing.T) {
	text := turns(`"timestamp": 86400.0`, `"timestamp": 86430.0`)
	if notes := readText(t, text, Options{}).Warnings(); len(notes) != 1 || !strings.Contains(notes[0], "--time-unit s") {
		t.Errorf("the warnings are %q", notes)
	}
	if w := readText(t, text, Options{TimeUnit: "s"}); links(w) != "0@0 1@30" || len(w.Warnings()) > 0 {
		t.Errorf("got %s and %q", links(w), w.Warnings())
	}
}

func TestNullDelayIsPointedOut(t *testing.T) {
	for text, want := range map[string]string{
		turns(`"session_id": 1`, `"session_id": 1, "delay": 500`, `"session_id": 1, "delay": null`):                "before 1 turn is null",
		turns(`"session_id": 1, "delay": 500`, `"session_id": 1, "delay": null`, `"session_id": 1, "delay": null`): "before 1 turn is null",
		turns(`"session_id": 1, "delay": null`, `"session_id": 1, "delay": 500`):                                   "", // a first turn waits for nothing
		turns(`"session_id": 1, "delay": 500`, `"session_id": 1, "delay": null`):                                   "", // nor does anything for GenAI-Perf's last
	} {
		notes := strings.Join(readText(t, text, Options{}).Notes, "\n")
		if strings.Contains(notes, "null") != (want != "") || !strings.Contains(notes, want) {
			t.Errorf("%s\nhas the notes %q", text, notes)
		}
	}
}

func TestARowOfSumsIsNoRequest(t *testing.T) {
	const rows = "session_id,timestamp,input_length,output_length\na,0,1200,30\nb,1250,600,10\n"
	w := readText(t, rows+"Total,1250,1800,40\n", Options{TimeUnit: "ms"})
	if warnings := strings.Join(w.Warnings(), "\n"); len(w.Requests) != 2 || !strings.Contains(warnings, `:4: input_length "1800" is the total of the rows above`) {
		t.Errorf("%d requests, and the warnings %q", len(w.Requests), warnings)
	}
	for _, request := range []string{"Total,1250,1801,40\n", "c,1250,1800,40\n"} {
		if w := readText(t, rows+request, Options{}); len(w.Requests) != 3 {
			t.Errorf("%q is not taken as a request: %q", request, w.Warnings())
		}
	}
}
