//go:build vllm

package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

// sharedTokens is what one engine reuses of sharingTrace, in whatever order the requests come.
const sharedTokens = 48 + 10*64

// sharingTrace has 12 requests, so that ids 1 and 10 both occur. Each shares 3 or 4 blocks with those before it.
func sharingTrace() (trace string) {
	for i := range 12 {
		trace += sidecarRow(i, 0.05*float64(i), 2+i, 1, 2, 3, 10+i%2, 100+i, 200+i)
	}
	return trace
}

// tied checks that each row is one request of the engine's, and that the API and the tap agree on its cached tokens.
func (d *desk) tied(rows []map[string]string, prefix string, runs ...*sentRun) (cached int) {
	d.Helper()
	for _, row := range rows {
		id, found := prefix+row["request_id"], 0
		for _, run := range runs {
			c := run.clients[id]
			if c == nil {
				continue
			}
			found++
			engineID, api := run.engineIDs[c.Req], 0
			if c.Cached != nil {
				api = *c.Cached
			}
			if !regexp.MustCompile(`^(chatcmpl-`+id+`|cmpl-`+id+`-0)(-[0-9a-f]{8})?$`).MatchString(engineID) ||
				prefix == "replay-" && row["engine_request_id"] != engineID {
				d.Errorf("row %v is tied to %q", row, engineID)
			}
			if api != run.cached[c.Req] || row["cached_tokens"] != strconv.Itoa(api) {
				d.Errorf("%s: %d cached tokens by the API, %d by the tap and %s in the CSV", id, api, run.cached[c.Req], row["cached_tokens"])
			}
			// The two clocks are matched when the tap attaches, to within the time that this takes.
			if at := run.times[c.Req]; at < c.Sent-0.5 || at > c.End+0.5 || len(c.TokenTimes) != c.Generated || run.header.Source != event.Recorded {
				d.Errorf("%s reached the scheduler at %v, and the client saw %+v", id, at, c)
			}
			cached += api
		}
		if found != 1 {
			d.Errorf("%s is in %d recordings", id, found)
		}
	}
	return cached
}

func (d *desk) checkSharingRun(folder string, runs ...*sentRun) {
	d.Helper()
	rows := d.rows(folder + "/request_metrics.csv")
	cached := d.tied(rows, "replay-", runs...)
	for i, row := range rows {
		if row["generated_output_tokens"] != strconv.Itoa(2+i) || row["finish_reason"] != "length" {
			d.Errorf("the output length was not forced: %v", row)
		}
	}
	if cached == 0 || cached > sharedTokens || len(runs) == 1 && cached != sharedTokens {
		d.Errorf("%d tokens were reused, of %d that could be", cached, sharedTokens)
	}
	matchesPattern(d.T, "summary", d.object(folder+"/summary.json"), map[string]any{
		"status": "pass", "rows": 12.0, "synthetic_replay": map[string]any{"vocab_size": float64(lab.VocabSize)},
		"measured_prefix_reuse": map[string]any{"hit_tokens": float64(cached), "source": "api"},
	})
}

func eachVLLM(t *testing.T, test func(d *desk, version string)) {
	for _, version := range lab.Versions {
		t.Run(version, func(t *testing.T) { test(newDesk(t), version) })
	}
}

func TestVLLMReplayStartsTheEngine(t *testing.T) {
	eachVLLM(t, func(d *desk, version string) {
		d.write("bin/vllm", fmt.Sprintf("#!/bin/sh\nshift 2\nexec '%s' %s \"$@\"\n", lab.Path("serve.sh"), version))
		d.write("fixture/sidecar.jsonl", sharingTrace())
		d.run(0, "replay --fixture-dir fixture --output-dir out --max-model-len 512 --max-num-seqs 4 --no-trust-remote-code --enforce-eager --model",
			lab.ModelDir(version))
		run := d.recording("out/events.jsonl.zst")
		d.checkSharingRun("out", run)
		if s := run.header.Settings; s.MaxNumSeqs != 4 || s.MaxNumBatchedTokens != 32768 || run.header.EngineVersion != version {
			d.Errorf("the engine had %+v", run.header)
		}
	})
}

func TestVLLMReplayDataParallel(t *testing.T) {
	d := newDesk(t)
	d.write("trace.jsonl", sharingTrace())
	d.run(0, "replay trace.jsonl -o out --time-scale 0.01 --", lab.Path("serve.sh"), lab.Versions[len(lab.Versions)-1], "--data-parallel-size", "2")
	d.checkSharingRun("out", d.recording("out/events.rank0.jsonl.zst"), d.recording("out/events.rank1.jsonl.zst"))

	var run analysis.RunSummary
	d.decodeReport(&run, "out")
	ideal := math.Round(float64(run.IdealHitRate) * float64(run.PromptTokens))
	if len(run.Apart) > 0 || ideal != sharedTokens || !(run.CachedPromptTokens+run.ElsewhereTokens <= sharedTokens) || run.ElsewhereUnknown > 0 {
		t.Errorf("the ranks' caches should be comparable, and as one could reuse %d tokens: %+v", sharedTokens, run)
	}
	if len(run.Engines) != 2 || run.Requests != 12 || run.Engines[0].Requests+run.Engines[1].Requests != 12 {
		t.Errorf("the run has %d requests, on the engines %+v", run.Requests, run.Engines)
	}
	t.Logf("%v tokens hit and %v were cached on the other rank, of %v", run.CachedPromptTokens, run.ElsewhereTokens, ideal)
}

// Six documents of 19 blocks, with their prompts, are over twice the lab's pool of 64 blocks.
const sixDocuments = "longbench data.json --chain-followups 1 --chain-append-tokens 5 --max-concurrency 1 --eos-token-id 2 --csv-output r.csv "

// followupHits returns the least and the most cached tokens of the follow-ups.
func followupHits(d *desk, run *sentRun) (least, most int) {
	rows := d.rows("r.csv")
	if d.tied(rows, "bench-", run); len(rows) != 12 {
		d.Fatalf("%d rows", len(rows))
	}
	least = event.MaxTokens
	for _, row := range rows {
		c := run.clients["bench-"+row["request_id"]]
		if (c.Label == "reuse") != (row["is_prefix_reuse"] == "True") {
			d.Errorf("%v is labelled %q", row, c.Label)
		} else if c.Label == "reuse" {
			least, most = min(least, run.cached[c.Req]), max(most, run.cached[c.Req])
		}
	}
	return least, most
}

func TestVLLMLongbenchTwoPhaseEvicts(t *testing.T) {
	eachVLLM(t, func(d *desk, version string) {
		d.write("data.json", longbenchData(6, 250))
		d.run(0, sixDocuments+"--two-phase -o events.jsonl --", lab.ServeCommand(version, lab.FreePort(d), "--api-key", "sk-secret")...)
		run := d.recording("events.jsonl")
		// Only the instruction, which every prompt begins with, is still there when a document's follow-up comes.
		if _, most := followupHits(d, run); most > 64 || run.evictions < 6*250/16 {
			d.Errorf("a follow-up reused %d tokens, after %d evictions", most, run.evictions)
		}
		if strings.Contains(d.stderr.String()+d.stdout.String()+d.read("events.jsonl"), "sk-secret") {
			d.Error("the API key got out")
		}
	})
}

func TestVLLMRunningEngine(t *testing.T) {
	eachVLLM(t, func(d *desk, version string) {
		dir, err := os.MkdirTemp("", "tap") // a socket's path must be short
		d.must(err)
		d.Cleanup(func() { _ = os.RemoveAll(dir) })
		d.must(tap.Install(dir))
		addr := filepath.Join(dir, "tap.sock")
		server := lab.Start(d, version, tap.Env(dir, addr, false), "--enable-prompt-tokens-details")
		observed := " --base-url " + server.URL
		attached := observed + " --attach " + addr
		d.write("trace.jsonl", sharingTrace())
		d.write("data.json", longbenchData(6, 250))

		d.run(0, "replay trace.jsonl -o out"+attached)
		d.checkSharingRun("out", d.recording("out/events.jsonl.zst"))

		// In a chain, a follow-up comes straight after its document and reuses all of it.
		for _, mode := range []string{"", " --completions"} {
			d.run(0, sixDocuments+"-o chained.jsonl --force"+attached+mode)
			if least, _ := followupHits(d, d.recording("chained.jsonl")); least < 250+64 {
				d.Errorf("a chained follow-up reused only %d tokens", least)
			}
		}

		d.run(0, "replay trace.jsonl -o seen --seed 1"+observed+" --tokenizer", lab.ModelDir(version))
		run := d.recording("seen/events.jsonl.zst")
		first, last := run.metrics[0], run.metrics[len(run.metrics)-1]
		if _, has := last["kv_cache_usage_perc"]; !has || last["prefix_cache_hits_total"] <= first["prefix_cache_hits_total"] ||
			run.header.Source != event.Observed || run.header.EngineVersion != version {
			d.Errorf("observed %+v, with the metrics %v", run.header, last)
		}
		matchesPattern(d.T, "reuse", d.object("seen/summary.json")["measured_prefix_reuse"], map[string]any{"hit_tokens": float64(sharedTokens)})

		d.write("case.json", `{"requests":[{"id":"a","arrival_step":0,"input_length":9,"output_length":500,"abort_step":1},
			{"id":"b","arrival_step":2,"input_length":9,"output_length":2,"priority":1}]}`)
		d.run(0, "replay case.json -o gone --step-time 1"+attached)
		if run = d.recording("gone/events.jsonl.zst"); run.finishes[run.clients["replay-a"].Req] != event.FinishAbort {
			d.Errorf("a request that the client gave up ended with %v", run.finishes)
		}

		d.run(1, "replay trace.jsonl -o bad --limit 1 --vocab-size 900000"+attached)
		d.contains(d.rows("bad/request_metrics.csv")[0]["error"], "out of vocabulary")

		// More than newer versions tokenize at once. The lab's tokenizer gives a token for each byte.
		d.write("long.json", longbenchData(1, 300_000))
		d.run(1, "longbench long.json --chain-followups 0 -o never.jsonl"+attached)
		d.contains(d.stderr.String(), "too long for the server", "(300000 by doc_tokens)")
		if _, err := os.Stat(d.path("never.jsonl")); err == nil {
			d.Error("a run that never began left a recording")
		}
		d.run(0, "longbench long.json --chain-followups 1 --chain-append-tokens 20 --max-context-tokens 300"+observed)
	})
}
