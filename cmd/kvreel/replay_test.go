package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kvreel/kvreel/internal/parity"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/vllm/client/clienttest"
)

// matchesPattern compares JSON values. In want, "*" stands for any number; got may have further keys.
func matchesPattern(t *testing.T, place string, got, want any) {
	t.Helper()
	if members, isObject := want.(map[string]any); isObject {
		for key, member := range members {
			if value, has := got.(map[string]any)[key]; !has {
				t.Errorf("%s has no %s", place, key)
			} else if key != "semantics" {
				matchesPattern(t, place+"."+key, value, member)
			}
		}
	} else if _, isNumber := got.(float64); !cmp.Equal(got, want) && (want != "*" || !isNumber) {
		t.Errorf("%s is %v, want %v", place, got, want)
	}
}

func TestReplayGolden(t *testing.T) { parity.Each(t, testReplayGolden) }

func testReplayGolden(t *testing.T, root string) {
	for _, path := range parity.Glob(t, root+"golden/replay/*/case.json") {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			t.Parallel()
			d, golden := newDesk(t), &desk{T: t, dir: filepath.Dir(path)}
			var c struct {
				Args    []string
				Size    int             `json:"vocab_size"`
				Special json.RawMessage `json:"special_ids"`
			}
			d.must(json.Unmarshal([]byte(golden.read("case.json")), &c))
			d.write("fixture/sidecar.jsonl", golden.read("fixture/sidecar.jsonl"))
			var received sync.Map
			mock := &clienttest.Server{Intercept: func(_ http.ResponseWriter, r *clienttest.Request) bool {
				received.Store(r.ID, r.Body)
				return false
			}}
			special := strings.Trim(strings.Join(strings.Fields(string(c.Special)), ""), "[]")
			d.run(0, fmt.Sprintf("replay --base-url %s --vocab-size %d --special-ids %s", mock.Start(t), c.Size, special), c.Args...)

			matchesPattern(t, "summary", d.object("expected/summary.json"), golden.object("expected/summary.json"))
			if d.stdout.String() != d.read("expected/summary.json") {
				t.Error("standard output is not the summary")
			}
			var pattern strings.Builder
			for line := range strings.Lines(golden.read("expected/request_metrics.csv")) {
				pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(line, "\r\n")), `\*`, `[\d.e-]+`) + ",[^\n]*\r\n")
			}
			if got := d.read("expected/request_metrics.csv"); !regexp.MustCompile("^" + pattern.String() + "$").MatchString(got) {
				t.Errorf("the CSV differs:\n%s", got)
			}
			for line := range strings.Lines(golden.read("expected/requests.jsonl")) {
				var want struct {
					ID       int `json:"request_id"`
					Sampling map[string]any
					Digest   string `json:"prompt_sha256"`
				}
				d.must(json.Unmarshal([]byte(line), &want))
				delete(want.Sampling, "detokenize") // the HTTP API lacks it
				value, _ := received.Load("replay-" + strconv.Itoa(want.ID))
				body := value.(map[string]json.RawMessage)
				for key, wanted := range want.Sampling {
					if string(body[key]) != fmt.Sprint(wanted) {
						t.Errorf("request %d: %s is %s, want %v", want.ID, key, body[key], wanted)
					}
				}
				if fmt.Sprintf("%x", sha256.Sum256(body["prompt"][1:len(body["prompt"])-1])) != want.Digest {
					t.Errorf("request %d has other tokens", want.ID)
				}
			}
		})
	}
}

func TestReplayObserved(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("f/sidecar.jsonl", sidecarRow(10, 5, 3, 1, 2, 3)+sidecarRow("=x y", 5.1, 1, 7)+sidecarRow(9, 4.5, 9, 1, 2, 4, 5)+"{broken\n")
	d.env = append(d.env, "OPENAI_API_KEY=sk-secret")
	line := "replay f -o out --limit 3 --vocab-size 32000 --time-scale 0.5 --max-output-tokens 4 --base-url " +
		(&clienttest.Server{Key: "sk-secret", MaxModelLen: 67}).Start(t)
	d.run(0, line)
	var got []string
	for _, row := range d.rows("out/request_metrics.csv") {
		got = append(got, fmt.Sprintf("%s %.5s %s %s %t", row["request_id"], row["scheduled_arrival_s"],
			row["generated_output_tokens"], row["prefix_hit_tokens_est"], row["tpot_s"] != ""))
	}
	if diff := cmp.Diff([]string{"9 -0.25 4 32 true", "10 0.0 3 0 true", "'=x y 0.049 1 0 false"}, got); diff != "" {
		t.Error(diff)
	}
	matchesPattern(t, "summary", d.object("out/summary.json"), map[string]any{
		"status": "pass", "model": clienttest.Model, "max_model_len": 67.0, "total_generated_tokens": 8.0, "measured_prefix_reuse": nil,
		"arrival_delay_s": map[string]any{"p99": "*"}, "estimated_prefix_reuse": map[string]any{"hit_tokens": 32.0, "query_tokens": 125.0},
		"unverified_settings": []any{"block_size", "enable_chunked_prefill", "enable_prefix_caching", "gpu_memory_utilization",
			"max_num_batched_tokens", "max_num_seqs", "tensor_parallel_size"},
	})
	run := d.recording("out/events.jsonl.zst")
	a, b := run.clients["replay-10"], run.clients["replay-9"]
	if run.header.Source != event.Observed || len(run.clients) != 3 || len(run.metrics) == 0 || run.metrics[0]["kv_cache_usage_perc"] != 0.25 ||
		len(a.TokenTimes) != 3 || a.Sent > a.TokenTimes[0] || a.TokenTimes[2] > a.End ||
		a.IDs.Len() != 2 || b.IDs.Len() != 3 || a.IDs.At(1) != b.IDs.At(1) {
		t.Errorf("the recording has %+v, with %+v and %+v", run, a, b)
	}

	first := d.read("out/events.jsonl.zst")
	d.run(0, line+" --limit 1")
	if len(d.rows("out/request_metrics.csv")) != 1 || len(d.recording("out/events-2.jsonl.zst").clients) != 1 || d.read("out/events.jsonl.zst") != first {
		t.Error("a second run must replace the CSV and leave the first recording")
	}
}

func TestReplayGoesOnAfterFailures(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	causes := map[string]string{"busy": "HTTP 429", "down": "HTTP 503", "cut": "without a finish reason", "slow": "timed out after 3s", "fine": ""}
	var trace string
	for id := range causes {
		trace += sidecarRow(id, 0, 2, 1)
	}
	d.write("trace.jsonl", trace)
	d.env = append(d.env, "OPENAI_API_KEY=sk-secret")
	mock := &clienttest.Server{Intercept: func(w http.ResponseWriter, r *clienttest.Request) bool {
		switch r.ID {
		case "replay-busy":
			http.Error(w, "slow down, sk-secret \x1b[2J", http.StatusTooManyRequests)
		case "replay-down":
			w.WriteHeader(http.StatusServiceUnavailable)
		case "replay-slow":
			<-r.Gone
		}
		return r.ID != "replay-fine"
	}}
	d.run(1, "replay trace.jsonl -o out --vocab-size 32000 --timeout 3 --base-url", mock.Start(t))
	rows, run := d.rows("out/request_metrics.csv"), d.recording("out/events.jsonl.zst")
	for _, row := range rows {
		want := causes[row["request_id"]]
		if !strings.Contains(row["error"], want) || (row["finish_reason"] == "error") != (want != "") || printable(run.clients["replay-"+row["request_id"]].Error) != row["error"] {
			t.Errorf("got %v, want the cause %q", row, want)
		}
	}
	matchesPattern(t, "summary", d.object("out/summary.json"), map[string]any{"status": "fail", "rows": 5.0, "failed_requests": 4.0, "total_prompt_tokens": 15.0})
	if all := d.stdout.String() + d.stderr.String() + d.read("out/request_metrics.csv"); strings.Contains(all, "sk-secret") || strings.Contains(all, "\x1b") {
		t.Errorf("the key or an escape got out:\n%q", all)
	}
	d.run(0, "check out/events.jsonl.zst")
	d.contains(d.stdout.String(), "5 requests")
}

func TestReplayExplainsBeforeItStarts(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("trace.jsonl", sidecarRow(1, 0, 2, 1, 2, 3)+sidecarRow(2, 0, 2, 1))
	d.write("f/sidecar.jsonl", sidecarRow(1, 0, 2, 1)+strings.Replace(sidecarRow(2, 0, 2, 1), "[15]", "[14]", 1))
	url := (&clienttest.Server{MaxModelLen: 48, Intercept: func(_ http.ResponseWriter, r *clienttest.Request) bool {
		if r.ID != "replay-2" {
			t.Errorf("%s was sent", r.ID)
		}
		return false
	}}).Start(t)
	locked := (&clienttest.Server{Key: "sk-secret"}).Start(t)
	for args, want := range map[string]string{
		"trace.jsonl --vocab-size 32000 --base-url " + url:        "1 of 2 requests are too long",
		"trace.jsonl --skip-too-long --base-url " + url:           "--vocab-size",
		"trace.jsonl --vocab-size 900 --base-url " + url:          "too small",
		"trace.jsonl --tokenizer f --base-url " + url:             "no tokenizer.json",
		"trace.jsonl --model other --base-url " + url:             clienttest.Model,
		"trace.jsonl --base-url " + url + "/chat":                 "ends in /v1",
		"trace.jsonl --base-url " + locked:                        "OPENAI_API_KEY",
		"trace.jsonl --model m --max-model-len 20":                "--max-model-len 49",
		"trace.jsonl --base-url " + url + " -- ./absent":          "another server already answers",
		"trace.jsonl -- ./absent":                                 "cannot run ./absent",
		"trace.jsonl -- false":                                    "the engine ended (exit status 1) before the server was ready",
		"--fixture-dir f --vocab-size 32000 --base-url " + url:    "does not add up",
		"--fixture-dir none --vocab-size 32000 --base-url " + url: "none",
	} {
		d.run(1, "replay -o out "+args)
		summary := d.object("out/summary.json")
		d.contains(fmt.Sprint(summary), "status:fail", want)
		if files, _ := os.ReadDir(d.path("out")); len(files) != 1 || len(summary) != 2 || d.stdout.Len() > 0 {
			t.Errorf("%s: left %v", args, files)
		}
	}
	for _, args := range []string{
		"--limit 0", "--block-size 0", "--time-scale -1", "--max-output-tokens 0", "--gpu-memory-utilization nan",
		"--fixture-dir f", "--special-ids 1", "--timeout -1", "--", "--attach tap.sock -- false",
	} {
		d.run(2, "replay trace.jsonl -o wrong --base-url "+url+" "+args)
	}
	d.run(2, "replay trace.jsonl -o wrong")
	d.run(0, "replay trace.jsonl -o out --vocab-size 32000 --skip-too-long --base-url", url)
	matchesPattern(t, "summary", d.object("out/summary.json"), map[string]any{"rows": 1.0, "skipped_rows": 1.0})
}

func TestReplayInterrupted(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("trace.jsonl", sidecarRow(1, 0, 2, 1)+sidecarRow(2, 3600, 2, 1))
	sent := make(chan struct{})
	mock := &clienttest.Server{TokenGap: time.Hour, Intercept: func(http.ResponseWriter, *clienttest.Request) bool { close(sent); return false }}
	cmd := d.command("replay trace.jsonl -o out --vocab-size 32000 --base-url", mock.Start(t))
	d.must(cmd.Start())
	select {
	case <-sent:
	case <-time.After(time.Minute):
		t.Error("nothing was sent")
	}
	d.must(cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait()
	rows := d.rows("out/request_metrics.csv")
	if cmd.ProcessState.ExitCode() != 1 || len(rows) != 1 || rows[0]["error"] != "interrupted" || len(d.recording("out/events.jsonl.zst").clients) != 1 {
		t.Errorf("%v, with the rows %v", cmd.ProcessState, rows)
	}
	d.contains(d.read("out/summary.json"), "interrupted; 1 of 2 requests were sent")
}

func TestReplayScenario(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("case.json", `{"config":{"block_size":4},"requests":[
		{"id":"a","arrival_step":0,"hash_ids":[1],"input_length":4,"output_length":2,"abort_step":4},
		{"id":"b","arrival_step":2,"hash_ids":[1],"input_length":4,"output_length":2,"abort_step":3}]}`)
	d.run(0, "replay case.json -o out --vocab-size 32000 --step-time 0.125 --base-url", (&clienttest.Server{TokenGap: time.Hour}).Start(t))
	if rows := d.rows("out/request_metrics.csv"); rows[0]["finish_reason"] != "abort" || rows[1]["scheduled_arrival_s"] != "0.25" {
		t.Errorf("got %v", rows)
	}
}

func TestReplayStartsTheEngine(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.installMockEngine()
	d.write("trace.jsonl", sidecarRow(1, 0, 2, 1))
	var vocabulary []string
	for i := range 2100 {
		vocabulary = append(vocabulary, fmt.Sprintf(`"%d":%d`, i, i))
	}
	d.write("model/vocab.json", "{"+strings.Join(vocabulary, ",")+"}")
	d.run(0, "replay trace.jsonl -o out --model model --no-enable-prefix-caching --enforce-eager --no-trust-remote-code --max-num-seqs 4")
	d.contains(d.stderr.String(), "only observed", "engine arguments: serve model --disable-uvicorn-access-log --block-size 16 --dtype auto "+
		"--enable-chunked-prefill --no-enable-prefix-caching --enforce-eager --gpu-memory-utilization 0.9 --max-model-len 32768 "+
		"--max-num-batched-tokens 32768 --max-num-seqs 4 --tensor-parallel-size 1 --no-trust-remote-code --enable-prompt-tokens-details --port")
	matchesPattern(t, "summary", d.object("out/summary.json"), map[string]any{
		"model": "model", "enable_prefix_caching": false, "synthetic_replay": map[string]any{"vocab_size": 2100.0},
	})
}

func TestReplayEndsWithTheEngine(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.installMockEngine()
	d.write("trace.jsonl", sidecarRow("fatal", 0, 2, 1)+sidecarRow(2, 3600, 2, 1))
	d.run(1, "replay trace.jsonl -o out --vocab-size 32000 --max-num-seqs 2 -- vllm serve m --api-key sk-secret sk-spare")
	d.contains(d.stderr.String(), "engine arguments: serve m --api-key [API key] [API key] --max-num-seqs 2 --enable-prompt")
	d.contains(d.read("out/summary.json"), "the engine ended (exit status 3); 1 of 2 requests were sent")
}
