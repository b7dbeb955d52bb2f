package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/kvreel/kvreel/recorder/vllm/client/clienttest"
)

func TestLongbenchDefaults(t *testing.T) {
	flags := newLongbench().Flags()
	for name, want := range map[string]string{
		"host": "localhost", "port": "8000", "model": "auto", "max-base-docs": "0", "chain-followups": "2-5", "chain-append-tokens": "500-10000",
		"max-concurrency": "16", "output-len": "1", "max-context-tokens": "0", "seed": "42",
	} {
		if got := flags.Lookup(name).DefValue; got != want {
			t.Errorf("--%s is %s by default, want %s", name, got, want)
		}
	}
}

func TestLongbenchRun(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("data.json", longbenchData(3, 200))
	var mu sync.Mutex
	var ids, prompts []string
	mock := &clienttest.Server{MaxModelLen: 1000, Intercept: func(w http.ResponseWriter, r *clienttest.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		ids, prompts = append(ids, r.ID), append(prompts, r.Text())
		if got := fmt.Sprintf("%s %s %s", r.Path, r.Body["max_tokens"], r.Body["logit_bias"]); got != `/v1/chat/completions 2 {"0":-100}` {
			t.Errorf("%s was sent as %s", r.ID, got)
		}
		switch r.ID {
		case "bench-1":
			w.WriteHeader(http.StatusServiceUnavailable)
		case "bench-4":
			fmt.Fprintln(w, `data: {"choices":[{"delta":{"content":""},"finish_reason":"stop"}]}`)
		}
		return r.ID == "bench-1" || r.ID == "bench-4"
	}}
	address, _ := url.Parse(mock.Start(t))
	line := "longbench data.json --max-context-tokens 100 --chain-followups 1 --chain-append-tokens 10 --two-phase --output-len 2 --eos-token-id 0 " +
		"--arrival-rate 200 --csv-output r.csv --json-output -o events.jsonl --host " + address.Hostname() + " --port " + address.Port()
	d.run(1, line)
	d.contains(d.stdout.String(), "Auto-selected model: example-model\nArrival model: poisson\nBase docs: 3  Total requests: 6  (two-phase)\n\n"+
		"=== LONGBENCH V2 REPLAY ===\n  Total requests: 6  Successful: 4\n  Fresh: 2  Reuse: 2\n  All   mean TTFT: ",
		"  Per-request data -> r.csv\n"+`{"total_requests": 6, "successful": 4, "fresh_count": 2, "reuse_count": 2, "all_mean_ttft": `)
	d.contains(d.stderr.String(), "2 of 6 requests failed; the first was bench-1: HTTP 503", "arrivals were late by")
	if got := strings.Join(ids, " "); got != "bench-0 bench-1 bench-2 bench-3 bench-4 bench-5" || !strings.HasPrefix(prompts[0], prompts[3]) {
		t.Errorf("sent %s, with the prompts %q", got, prompts)
	}
	rows, run := d.rows("r.csv"), d.recording("events.jsonl")
	for i, want := range []string{
		"100 False True '=domain 100.0 fresh ", "100 False False '=domain 100.0 fresh HTTP 503", "100 False True '=domain 100.0 fresh ",
		"90 True True   reuse ", "90 True False   reuse the reply has no text", "90 True True   reuse ",
	} {
		r := rows[i]
		got := strings.Join([]string{r["doc_tokens"], r["is_prefix_reuse"], r["successful"], r["domain"], r["context_token_len"],
			run.clients["bench-"+strconv.Itoa(i)].Label, r["error"]}, " ")
		if !strings.HasPrefix(got, want) || (r["ttft"] == "-1.0") != (r["error"] != "") {
			t.Errorf("row %d is %v, want %q", i, r, want)
		}
	}
	d.run(1, line)
	d.contains(d.stderr.String(), "--force")
}

func TestLongbenchExplainsBeforeItStarts(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("data.json", longbenchData(2, 200))
	d.write("trace.jsonl", sidecarRow(1, 0, 1, 1))
	d.write("old.csv", "old")
	d.run(0, "longbench data.json --chain-followups 0 --tokenizer words --debug-specs --base-url", "no server is asked")
	chars, _ := strconv.Atoi(strings.Fields(strings.Split(d.stdout.String(), "\n")[7])[6])
	limit := chars + clienttest.ChatOverhead + 1

	line := "longbench --chain-followups 0 --csv-output old.csv --base-url " + (&clienttest.Server{MaxModelLen: limit}).Start(t) + " "
	plain := (&clienttest.Server{MaxModelLen: 30, MaxTokenize: -1}).Start(t)
	for args, want := range map[string]string{
		"data.json --output-len 2":                        fmt.Sprintf("its prompt has %d tokens (200 by doc_tokens)", limit-1),
		"data.json --base-url " + plain:                   "--tokenizer words",
		"data.json --tokenizer words --base-url " + plain: "too long for the server",
		"data.json --domain none":                         "=domain, easy",
		"data.json --csv-output data.json":                "data.json",
		"data.json -o none/events.jsonl":                  "folder",
		"trace.jsonl":                                     "LongBench v2 items have",
	} {
		d.run(1, line+args)
		if d.contains(d.stderr.String(), want); strings.Contains(d.stdout.String(), "===") || d.read("old.csv") != "old" {
			t.Errorf("%s: it ran", args)
		}
	}
	for _, args := range []string{
		"--closed-loop --arrival-rate 1", "--arrival-rate 0", "--difficulty medium", "--chain-followups x", "--max-concurrency 0",
		"--attach tap.sock", "-o data.json --force", "more.json",
	} {
		d.run(2, line+"data.json "+args)
	}
	if files, _ := os.ReadDir(d.dir); len(files) != 3 {
		t.Errorf("left %v", files)
	}
	d.run(0, line+"data.json --json-output")
	var summary map[string]any
	lines := strings.Split(strings.TrimSpace(d.stdout.String()), "\n")
	d.must(json.Unmarshal([]byte(lines[len(lines)-1]), &summary))
	matchesPattern(t, "summary", summary, map[string]any{"successful": 2.0, "fresh_mean_ttft": "*", "reuse_p99_ttft": nil, "ttft_speedup": nil})
	if got := d.rows("old.csv")[0]["context_token_len"]; got != "200" {
		t.Errorf("with no follow-ups, context_token_len is %s", got)
	}
}

func TestLongbenchStartsTheEngine(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.installMockEngine()
	d.write("data.json", longbenchData(1, 50))
	d.run(0, "longbench data.json --completions --chain-followups 1 --csv-output r.csv -- vllm serve m")
	d.contains(d.read("r.csv"), ",True,cmpl-bench-1,")
}

func TestLongbenchSaysWhenAFollowUpDidNotWaitForItsDocument(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("data.json", longbenchData(1, 50))
	const line = "longbench data.json --chain-followups 2 --csv-output r.csv --json --base-url"
	sentEarly := func() (cells string) {
		for _, row := range d.rows("r.csv") {
			cells += row["sent_early"] + " "
		}
		return cells
	}

	// The document is still being read when the last follow-up arrives, though the first has been answered.
	lastArrived := make(chan struct{})
	slow := &clienttest.Server{Intercept: func(w http.ResponseWriter, r *clienttest.Request) bool {
		switch r.ID {
		case "bench-0":
			w.(http.Flusher).Flush()
			<-lastArrived
		case "bench-2":
			close(lastArrived)
		}
		return false
	}}
	d.run(0, line, slow.Start(t), "--max-concurrency", "2")
	d.contains(d.stderr.String(), "2 of 2 reuse requests were sent while their document was still being read", "--max-concurrency 1")
	d.contains(d.stdout.String(), `"reuse_sent_early": 2`)
	d.contains(sentEarly(), "False True True ")

	d.run(0, line, (&clienttest.Server{}).Start(t), "--max-concurrency", "1")
	if output := d.stderr.String() + d.stdout.String(); strings.Contains(output, "still being read") || strings.Contains(output, "sent_early") {
		t.Errorf("one request at a time gave:\n%s", output)
	}
	d.contains(sentEarly(), "False False False ")
}
