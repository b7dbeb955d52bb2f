//go:build vllm

package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/kvreel/kvreel/recorder/vllm/lab"
)

var keepRealModelRun = flag.Bool("keep-real-model", false, "make "+realModelFixture+" again")

// realModelVersion is the release that serve-real.sh runs.
const realModelVersion = "0.35.0"

// TestVLLMRealModel records a real model while clients that are not ours use it, and compares kvreel's report with
// what they and /metrics say.
func TestVLLMRealModel(t *testing.T) {
	d := newDesk(t)
	const recording = "events.jsonl.zst"
	url, stop := recordRealModel(t, d.path(recording))
	replies := d.chat(url)
	bench := d.benchServe(url)
	w := d.witnessMetrics(url)
	stop()

	run := d.recording(recording)
	w.Bench, w.BenchStart = bench, timeBetweenChatAndBench(run)
	if *keepRealModelRun {
		witness, err := json.MarshalIndent(w, "", "  ")
		d.must(err)
		d.must(os.WriteFile(filepath.Join(realModelFixture, "witness.json"), append(witness, '\n'), 0o666))
		d.must(os.WriteFile(filepath.Join(realModelFixture, recording), []byte(d.read(recording)), 0o666))
	}
	d.checkChat(replies, run)
	d.compareWithMetrics(recording, w)
	d.compareWithBench(recording, w)
}

// recordRealModel starts the server under `kvreel record`, and returns once it answers.
func recordRealModel(t *testing.T, path string) (url string, stop func()) {
	d, port := newDesk(t), strconv.Itoa(lab.FreePort(t))
	record := d.command("record -o", path, "--", lab.Path("serve-real.sh"), "--port", port)
	d.must(record.Start())
	exited := make(chan struct{})
	go func() {
		_ = record.Wait() // stop reads the exit status
		close(exited)
	}()
	stop = sync.OnceFunc(func() {
		_ = record.Process.Signal(syscall.SIGTERM) // fails only if it has ended
		<-exited
		if !record.ProcessState.Success() || t.Failed() {
			output := d.stdout.String() + d.stderr.String()
			t.Errorf("record ended with %v; the end of its output:\n%s", record.ProcessState, output[max(0, len(output)-6000):])
		}
	})
	t.Cleanup(stop)
	url = "http://127.0.0.1:" + port
	lab.WaitReady(t, url, exited)
	return url, stop
}

func (d *desk) labPython(args ...string) []byte {
	d.Helper()
	var stderr bytes.Buffer
	cmd := lab.Python(realModelVersion, args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		d.Fatalf("%v: %v\n%s%s", args, err, output, &stderr)
	}
	return output
}

// chatReply is a line of chat.py's output.
type chatReply struct {
	Kind           string
	Texts, Reasons []string
	Cached         int
}

func (d *desk) chat(url string) map[string]chatReply {
	replies := map[string]chatReply{}
	for line := range bytes.Lines(d.labPython(lab.Path("chat.py"), url)) {
		var reply chatReply
		d.must(json.Unmarshal(line, &reply))
		replies[reply.Kind] = reply
	}
	return replies
}

// checkChat makes sure that the model is real and that each kind of request did what it is there for.
func (d *desk) checkChat(replies map[string]chatReply, run *sentRun) {
	const paris = "The capital of France is Paris."
	for kind, want := range map[string]struct {
		text, reason string
		hits         bool
	}{
		"first": {paris, "stop", false}, "again": {paris, "stop", true}, "second-turn": {"The capital of Italy is Rome.", "stop", true},
		"salt-a": {paris, "stop", false}, "salt-a-again": {paris, "stop", true}, "salt-b": {paris, "stop", false},
		"stop": {"The capital of ", "stop", true}, "stop-at-limit": {"The capital of ", "stop", true},
	} {
		got := replies[kind]
		if len(got.Texts) != 1 || got.Texts[0] != want.text || got.Reasons[0] != want.reason || (got.Cached > 0) != want.hits {
			d.Errorf("%s: got %+v, want %+v", kind, got, want)
		}
	}
	structured, three, cutShort := replies["structured"], replies["three"], replies["cut-short"]
	var city struct{ City string }
	err := json.Unmarshal([]byte(strings.Join(structured.Texts, "")), &city)
	if err != nil || city.City != "Paris" || len(three.Texts) != 3 || fmt.Sprint(cutShort.Reasons) != "[length]" {
		d.Errorf("got %+v, %+v and %+v", structured, three, cutShort)
	}

	compared := 0
	for req, id := range run.engineIDs {
		kind := strings.TrimPrefix(id[:len(id)-len("-01234567")], "chatcmpl-")
		if reply := replies[kind]; len(reply.Reasons) == 1 {
			compared++
			if run.finishes[req] != reply.Reasons[0] || run.cached[req] != reply.Cached {
				d.Errorf("%s is recorded as %s with %d cached tokens, and its client got %+v", id, run.finishes[req], run.cached[req], reply)
			}
		}
	}
	if want := len(replies) - 2; compared != want { // all but the three answers in one, and the disconnect
		d.Errorf("found %d of %d chat requests among %v", compared, want, run.engineIDs)
	}
}

// benchServe runs vLLM's own benchmark, whose requests here share a prefix and end on a stop string.
//
// The benchmark's clock includes HTTP and the front end, which an engine's does not. Those take milliseconds, so the
// prompts are long enough to take seconds, and the outputs to spread the delay of one token over many. A busy machine
// slows the model as much as the rest.
func (d *desk) benchServe(url string) (result benchResult) {
	const flags = "-m vllm.entrypoints.cli.main bench serve --backend openai-chat --endpoint /v1/chat/completions --model smollm2 " +
		"--dataset-name random --random-prefix-len 64 --random-input-len 300 --random-output-len 64 --num-prompts 6 --request-rate 2 " +
		`--temperature 0 --extra-body {"stop":["e"],"min_tokens":32} --request-id-prefix bench- --disable-tqdm --save-result`
	tokenizer := filepath.Join(lab.ModelDir(realModelVersion), "..", "..", "smollm2")
	d.labPython(append(strings.Fields(flags), "--base-url", url, "--tokenizer", tokenizer, "--result-filename", d.path("bench.json"))...)
	d.must(json.Unmarshal([]byte(d.read("bench.json")), &result))
	if result.Completed != 6 {
		d.Fatalf("the benchmark gave %s", d.read("bench.json"))
	}
	return result
}

// timeBetweenChatAndBench returns a time shortly before the benchmark's first request. The engine is idle then, since
// the benchmark takes seconds to start.
func timeBetweenChatAndBench(run *sentRun) float64 {
	var lastChat, firstBench float64
	for req, id := range run.engineIDs {
		if at := run.times[req]; !strings.HasPrefix(id, "chatcmpl-bench-") {
			lastChat = max(lastChat, at)
		} else if firstBench == 0 || at < firstBench {
			firstBench = at
		}
	}
	return firstBench - (firstBench-lastChat)/4
}

// witnessMetrics reads /metrics with Prometheus's parser, and none of kvreel's code.
func (d *desk) witnessMetrics(url string) realModelWitness {
	reply, err := http.Get(url + "/metrics")
	d.must(err)
	defer reply.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(reply.Body)
	d.must(err)
	counter := func(name string) int { return int(families["vllm:"+name].GetMetric()[0].GetCounter().GetValue()) }
	w := realModelWitness{
		Finishes: map[string]int{}, PromptTokens: counter("prompt_tokens_total"), CachedTokens: counter("prefix_cache_hits_total"),
		GeneratedTokens:         counter("generation_tokens_total"),
		FinishedGeneratedTokens: int(families["vllm:request_generation_tokens"].GetMetric()[0].GetHistogram().GetSampleSum()),
	}
	for _, series := range families["vllm:request_success_total"].GetMetric() {
		for _, label := range series.GetLabel() {
			if count := int(series.GetCounter().GetValue()); label.GetName() == "finished_reason" && count > 0 {
				w.Finishes[label.GetValue()] = count
			}
		}
	}
	return w
}
