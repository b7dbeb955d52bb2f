//go:build vllm

package vllm_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/vllm"
	"github.com/kvreel/kvreel/recorder/vllm/client"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
)

// launched is a server that a Recorder started, with a witness.
type launched struct {
	*vllm.Recorder
	process      *vllm.Process
	url, witness string
}

func launch(t *testing.T, version string, o vllm.Options, flags ...string) *launched {
	t.Helper()
	port := lab.FreePort(t)
	return launchCommand(t, lab.ServeCommand(version, port, flags...), port, o)
}

// launchCommand starts a server of the lab that is to listen on port.
func launchCommand(t *testing.T, command []string, port int, o vllm.Options) *launched {
	t.Helper()
	watchListeners(t)
	dir := t.TempDir()
	l := &launched{url: fmt.Sprintf("http://127.0.0.1:%d", port), witness: filepath.Join(dir, "witness")}
	t.Setenv("NOGPU_WITNESS", l.witness)
	log, err := os.Create(filepath.Join(dir, "vllm.log"))
	if err != nil {
		t.Fatal(err)
	}
	if l.Recorder, l.process, err = vllm.Launch(command, log, log, o); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		l.process.Stop()
		_, _ = l.Close(), log.Close()
		if output, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the end of vLLM's output:\n%s", output[max(0, len(output)-6000):])
		}
	})
	lab.WaitReady(t, l.url, l.process.Exited())
	if _, err := l.Ready(t.Context()); err != nil {
		t.Fatal(err)
	}
	return l
}

func (l *launched) stop(t *testing.T) {
	t.Helper()
	l.process.Stop()
	if err := l.Close(); err != nil {
		t.Fatal(err)
	}
}

// awaitRest waits until the recorder has seen the engine come to rest: no requests, and no steps for a while.
func awaitRest(t *testing.T, r *vllm.Recorder) {
	t.Helper()
	await(t, "the engine to rest", func() bool {
		before := r.Status()
		time.Sleep(500 * time.Millisecond)
		return before.Running+before.Waiting+before.UsedBlocks == 0 && r.Status() == before
	})
}

func TestVLLMLaunch(t *testing.T) {
	for _, version := range lab.Versions {
		for _, async := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s,async=%t", version, async), func(t *testing.T) {
				t.Setenv("VLLM_SERVER_DEV_MODE", "1")
				t.Setenv("KVREEL_TAP_TEXT", "1") // the engine's consent alone must not bring text
				path := filepath.Join(t.TempDir(), "events.jsonl.zst")
				var aborts atomic.Int32
				o := vllm.Options{Output: path, OnEvent: func(_ int, e *event.Event) {
					if p, ok := e.Payload.(*event.Change); ok && p.Ops[len(p.Ops)-1].Reason == event.FinishAbort {
						aborts.Add(1)
					}
				}}
				server := launch(t, version, o, append(lab.SchedulingFlags(version, async), "--api-key", apiKey)...)
				rush(t, server.url, 48, false)
				told := sendStopStrings(t, server.url)
				awaitRest(t, server.Recorder)
				compareWithMetrics(t, path, server.url)

				for try := 0; aborts.Load() == 0 && try < 20; try++ { // on a busy machine, one may finish first
					hangUp(t, server)
				}
				if _, err := post(t.Context(), server.url+"/reset_prefix_cache", nil); err != nil {
					t.Fatal(err)
				}
				rush(t, server.url, 4, false)
				awaitRest(t, server.Recorder)
				if _, err := complete(t.Context(), server.url, secret, 3, nil); err != nil {
					t.Fatal(err)
				}
				server.stop(t) // at once: what a client has seen must be in the file

				sum := compareWithWitness(t, path, server.witness+".0.0.jsonl", true)
				sum.wantNoFaults(t)
				sum.want(t, "hit", "preempt:for", "finish:abort", "finish:length", "reset", "stop:no_blocks", "end")
				h := sum.header
				if sum.Evictions == 0 || sum.seen["gap"] > 0 || sum.Finished != sum.Requests {
					t.Errorf("want evictions, no gap and every finish: %+v", sum)
				}
				if h.EngineVersion != version || h.Settings.AsyncScheduling != async || h.Settings.NumBlocks != 64 ||
					h.VocabSize != lab.VocabSize || len(h.SpecialIDs) == 0 || !strings.Contains(h.Note, "stand-in") {
					t.Errorf("header: %+v", h)
				}
				// A block has keys and values for 16 tokens, in one layer with one head of 64 numbers, each of two bytes.
				if other := h.Settings.Other; other["kv_block_bytes"] != float64(2*16*64*2) || other["kv_cache_dtype"] != "auto" ||
					other["num_gpu_blocks_override"] != 64.0 || other["gpu_memory_utilization"] == nil || other["gpu_name"] != nil {
					t.Errorf("other settings: %v", other)
				}
				compareSeeking(t, path)
				wantPrivate(t, path)
				wantEndings(t, path, told)
				wantSimulatorAgrees(t, path, 0)
			})
		}
	}
}

// hangUp drops a request once it is running.
func hangUp(t *testing.T, server *launched) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	before := server.Status().Requests
	go func() { _, _ = complete(ctx, server.url, secret, 480, settings{"stream": true, "stop": "never"}) }()
	await(t, "the request to arrive", func() bool { return server.Status().Requests > before })
	cancel()
	awaitRest(t, server.Recorder)
}

// compareWithMetrics expects the totals of the file, as it is being written, to be the server's.
func compareWithMetrics(t *testing.T, path, url string) {
	t.Helper()
	c, err := client.New(url, apiKey)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	var got, want [5]int
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(500 * time.Millisecond) {
		metrics, err := c.Metrics(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for i, name := range []string{"prompt_tokens", "generation_tokens", "num_preemptions", "prefix_cache_queries", "prefix_cache_hits"} {
			want[i] = int(metrics.Values[name+"_total"])
		}
		sum := fold(t, path, nil)
		if got = [5]int{sum.PromptTokens, sum.GeneratedTokens - sum.surplus, sum.Preemptions, sum.Queries, sum.Hits}; got == want && got[2] > 0 && got[4] > 0 {
			return
		}
	}
	t.Errorf("prompt tokens, generated tokens, preemptions, queries and hits are %v, and in /metrics %v", got, want)
}

func wantPrivate(t *testing.T, path string) {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	plain, err := zstd.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	defer plain.Close()
	text, err := io.ReadAll(plain)
	if err != nil {
		t.Fatal(err)
	}
	text = regexp.MustCompile(`"totals":{[^}]*}`).ReplaceAll(text, nil) // which may be any number
	for _, pattern := range []string{apiKey, "swordfish", `[\[,:]310\d\d[\],}]`, `"(prompt|text|pieces|hashes|token_ids)"`} {
		if found := regexp.MustCompile(pattern).Find(text); found != nil || !bytes.Contains(text, []byte(`"prompt_len"`)) {
			t.Errorf("the recording holds %q", found)
		}
	}
}

// TestVLLMTrouble records an engine that has a KV connector, stalls the recorder, and then kills the server.
func TestVLLMTrouble(t *testing.T) {
	for _, version := range lab.Versions {
		t.Run(version, func(t *testing.T) {
			t.Setenv("KVREEL_TAP_BUFFER", "20000")
			path := filepath.Join(t.TempDir(), "events.jsonl.zst")
			policy := "priority"
			if version == "0.10.2" { // whose priority policy has a defect that check would report
				policy = "fcfs"
			}
			var stall sync.Mutex
			o := vllm.Options{Output: path, OnEvent: func(int, *event.Event) {
				stall.Lock()
				stall.Unlock() //nolint:staticcheck,gocritic // it only waits
			}}
			server := launch(t, version, o, "--scheduling-policy", policy, "--kv-transfer-config",
				`{"kv_connector":"NoGpuConnector","kv_connector_module_path":"nogpu_connector","kv_role":"kv_both"}`)
			rush(t, server.url, 48, policy == "priority")
			awaitRest(t, server.Recorder)

			// Every request is answered while the recorder reads nothing. These are more than a socket holds.
			stall.Lock()
			rush(t, server.url, 160, false)
			stall.Unlock()
			await(t, "a gap", func() bool { return server.Status().Gaps > 0 })
			awaitRest(t, server.Recorder)
			rush(t, server.url, 16, false)
			awaitRest(t, server.Recorder)

			processes := descendants(os.Getpid())
			if err := syscall.Kill(processes[0], syscall.SIGKILL); err != nil {
				t.Fatal(err)
			}
			<-server.process.Exited()
			if err := server.Close(); err != nil || server.process.Err() == nil {
				t.Errorf("closing gave %v, and the process %v", err, server.process.Err())
			}
			for _, pid := range processes {
				await(t, "the server's processes to end", func() bool { return !alive(pid) })
			}
			sum := compareWithWitness(t, path, server.witness+".0.0.jsonl", true)
			sum.wantNoFaults(t)
			if sum.want(t, "gap", "hold", "block:remote_kv", "preempt", "end"); sum.LoadedPromptTokens == 0 {
				t.Error("nothing was loaded")
			}
			fold(t, path, func(e *event.Event, _ *state.State) {
				if p, ok := e.Payload.(*event.Gap); ok && p.Reason != "the recorder fell behind" {
					t.Errorf("a gap because %s", p.Reason)
				} else if p, ok := e.Payload.(*event.End); ok && p.Reason != "vLLM died: signal: killed" {
					t.Errorf("the end is %q", p.Reason)
				}
			})
			compareSeeking(t, path)
		})
	}
}

// TestVLLMUnfit runs the newest scheduler with a method renamed, and then with a tap that fails in mid-run.
func TestVLLMUnfit(t *testing.T) {
	run := func(how string) (log string, err error) {
		var output bytes.Buffer
		path := filepath.Join(t.TempDir(), "events.jsonl")
		config := settings{"block_size": 4, "num_blocks": 48, "max_num_seqs": 5, "max_num_batched_tokens": 32, "max_model_len": 96, "enable_prefix_caching": true}
		command := lab.Python(lab.Versions[len(lab.Versions)-1], "testdata/unfit.py", how, lab.Path("."), writeCase(t, path+".case", config, crowd()))
		recorder, process, err := vllm.Launch(command.Args, &output, &output, vllm.Options{Output: path})
		if err != nil {
			t.Fatal(err)
		}
		if <-process.Exited(); process.Err() != nil {
			t.Fatalf("the engine must not notice: %v\n%s", process.Err(), &output)
		}
		err = recorder.Close()
		recording, _ := os.ReadFile(path)
		return output.String() + string(recording), err
	}
	if log, err := run("renamed"); err == nil || !strings.Contains(err.Error(), "lacks what the tap needs: Scheduler._free_request") || !strings.Contains(log, err.Error()) {
		t.Errorf("the error is %v, and the log:\n%s", err, log)
	}
	if log, err := run("failing"); err != nil || !regexp.MustCompile(`(?s)"gap".*no attribute renamed_field.*"sync":true.*"schedule".*the engine failed with MemoryError`).MatchString(log) {
		t.Errorf("want a gap that names the cause, more steps, and the exception; the error is %v, and the log ends:\n%s", err, log[max(0, len(log)-3000):])
	}
}
