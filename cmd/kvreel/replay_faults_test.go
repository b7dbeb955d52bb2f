package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/vllm/client/clienttest"
)

// streamOf is a whole reply: chunks of text, a finish reason, and a usage unless that is "".
func streamOf(chunks int, reason, usage string) string {
	stream := strings.Repeat(`data: {"choices":[{"text":" w"}]}`+"\n\n", chunks) +
		`data: {"choices":[{"text":"","finish_reason":"` + reason + `"}]}` + "\n\n"
	if usage != "" {
		stream += `data: {"choices":[],"usage":{` + usage + "}}\n\n"
	}
	return stream + "data: [DONE]\n\n"
}

func TestReplayOnAMisbehavingServer(t *testing.T) {
	const notProduced = "the intended load was not produced: "
	whole := streamOf(12, "length", `"prompt_tokens":31,"completion_tokens":12`)
	passed := object{"status": "pass", "total_generated_tokens": 24.0, "tpot_s": object{"mean": "*"}, "warnings": []any{}, "wrong_length_requests": 0.0}
	for name, c := range map[string]struct {
		stream    string
		summary   object
		says      string
		generated string // each row's cell
	}{
		"events of several lines": {strings.ReplaceAll(whole, `{"`, "{\ndata:  \""), passed, "", "12"},
		"tokens in batches":       {streamOf(3, "length", `"completion_tokens":12`), passed, "", "12"},
		"no usage":                {streamOf(12, "length", ""), passed, "", "12"},
		"a BOS token added":       {strings.Replace(whole, ":31", ":32", 1), passed, "", "12"},
		"batches and no usage": {streamOf(3, "length", ""), object{
			"status": "pass", "total_generated_tokens": nil, "generated_tokens_per_second": nil, "uncounted_requests": 2.0,
			"tpot_s": object{"mean": nil}, "ttft_s": object{"mean": "*"}, "e2e_s": object{"mean": "*"},
		}, "TPOT of 2 of 2 requests are unknown: the server sent no usage", ""},

		"short": {streamOf(2, "stop", `"completion_tokens":2`), object{"status": "fail", "wrong_length_requests": 2.0, "failed_requests": 0.0},
			notProduced + "2 of 2 outputs do not have the workload's length, and 4 tokens came where 24 were asked for", "2"},
		"no tokens":          {streamOf(0, "stop", `"completion_tokens":0`), object{"status": "fail"}, "0 tokens came where 24", "0"},
		"too long":           {streamOf(20, "stop", `"completion_tokens":20`), object{"status": "fail"}, "40 tokens came where 24", "20"},
		"short and no usage": {streamOf(2, "stop", ""), object{"status": "fail"}, notProduced + "2 of 2 outputs", ""},
		"prompts cut":        {strings.Replace(whole, ":31", ":16", 1), object{"status": "fail"}, notProduced + "the server cut 2 of 2 prompts", "12"},
		"a long line": {"data: " + strings.Repeat("a", 2<<20), object{"status": "fail", "failed_requests": 2.0},
			"an event of the stream is over the limit of 1 MiB", "0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.write("trace.jsonl", sidecarRow(1, 0, 12, 1, 2)+sidecarRow(2, 0, 12, 3, 4))
			mock := &clienttest.Server{Intercept: func(w http.ResponseWriter, _ *clienttest.Request) bool {
				fmt.Fprint(w, c.stream)
				return true
			}}
			status := 0
			if c.summary["status"] == "fail" {
				status = 1
			}
			d.run(status, "replay trace.jsonl -o out --vocab-size 32000 --base-url", mock.Start(t))
			matchesPattern(t, "summary", d.object("out/summary.json"), c.summary)
			d.contains(d.stderr.String(), c.says)
			d.contains(d.read("out/summary.json"), c.says)
			uncounted := c.generated == ""
			for _, row := range d.rows("out/request_metrics.csv") {
				if row["generated_output_tokens"] != c.generated || uncounted && row["tpot_s"] != "" {
					t.Errorf("got %v, want %q tokens", row, c.generated)
				}
			}
			if client := d.recording("out/events.jsonl.zst").clients["replay-1"]; client.Uncounted != uncounted {
				t.Errorf("the recording has %+v", client)
			}
		})
	}
}

func TestKilledReplayLeavesNoEarlierVerdict(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("trace.jsonl", sidecarRow(1, 0, 2, 1))
	const line = "replay trace.jsonl -o out --vocab-size 32000 --base-url"
	d.run(0, line, (&clienttest.Server{}).Start(t))
	matchesPattern(t, "first summary", d.object("out/summary.json"), object{"status": "pass"})

	sent := make(chan struct{})
	stalled := &clienttest.Server{TokenGap: time.Hour, Intercept: func(http.ResponseWriter, *clienttest.Request) bool { close(sent); return false }}
	cmd := d.command(line, stalled.Start(t))
	d.must(cmd.Start())
	select {
	case <-sent:
	case <-time.After(time.Minute):
		t.Error("nothing was sent")
	}
	d.must(cmd.Process.Kill())
	_ = cmd.Wait()
	matchesPattern(t, "summary", d.object("out/summary.json"), object{"status": "incomplete"})
	d.contains(d.read("out/summary.json"), "request_metrics.csv is an earlier run's")
}
