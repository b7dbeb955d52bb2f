//go:build vllm

package vllm_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/vllm"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

// TestVLLMAttach attaches over TCP to two ranks that have two cache groups and speculate.
func TestVLLMAttach(t *testing.T) {
	for _, version := range lab.Versions {
		t.Run(version, func(t *testing.T) {
			watchListeners(t)
			dir := t.TempDir()
			addr, env := installTap(t, freePortPair(t))
			witness := filepath.Join(dir, "witness")
			env = append(env, "NOGPU_WITNESS="+witness, "NOGPU_SLIDING_WINDOW=48", "KVREEL_TAP_TEXT=1")
			config := filepath.Join(dir, "config.yaml") // so that the size is nowhere on the command line
			if err := os.WriteFile(config, []byte("data-parallel-size: 2\n"), 0o666); err != nil {
				t.Fatal(err)
			}
			server := lab.Start(t, version, env, "--config", config, "--api-server-count", "1", "--disable-log-stats",
				"--speculative-config", `{"method":"ngram","num_speculative_tokens":2,"prompt_lookup_max":3}`)
			conn, err := tap.Dial(t.Context(), addr, false)
			if err != nil {
				t.Fatal(err)
			}
			_ = conn.Close()
			if conn.Header.Ranks != 2 || conn.LocalRanks != 2 {
				t.Errorf("the first rank knows of %d ranks, %d of them here", conn.Header.Ranks, conn.LocalRanks)
			}
			losses := make(chan bool, 8)
			attach := func(name string, text bool) *vllm.Recorder {
				options := vllm.Options{Output: filepath.Join(dir, name+".jsonl"), Text: text, OnLoss: func(_ int, orderly bool) { losses <- orderly }}
				r, err := vllm.Attach([]string{addr, tap.RankAddress(addr, 1)}, options)
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { _ = r.Close() })
				if _, err := r.Ready(t.Context()); err != nil {
					t.Fatal(err)
				}
				return r
			}
			compare := func(name string, r *vllm.Recorder) {
				var sums []*tally
				awaitRest(t, r)
				if err := r.Close(); err != nil {
					t.Fatal(err)
				}
				for rank := range 2 {
					path := filepath.Join(dir, fmt.Sprintf("%s.rank%d.jsonl", name, rank))
					sum := compareWithWitness(t, path, fmt.Sprintf("%s.%d.0.jsonl", witness, rank), false)
					sum.wantNoFaults(t)
					sum.want(t, "table", "rewind")
					if h := sum.header; h.Rank != rank || h.Ranks != 2 || len(h.Groups) != 2 || h.Groups[1].SlidingWindow+h.Groups[0].SlidingWindow != 48 || sum.seen["gap"] > 0 {
						t.Errorf("%s has %d gaps and the header %+v", path, sum.seen["gap"], h)
					}
					sums = append(sums, sum)
				}
				if a, b := sums[0].header, sums[1].header; a.RunID != b.RunID || !a.Epoch.Equal(b.Epoch) {
					t.Errorf("the ranks differ in run or epoch: %+v and %+v", a, b)
				}
			}

			var load sync.WaitGroup
			load.Go(func() { rush(t, server.URL, 96, false) })
			await(t, "both ranks to be busy", func() bool { return lines(witness+".0.0.jsonl") > 40 && lines(witness+".1.0.jsonl") > 40 })
			midRun := attach("mid", false)
			load.Wait()
			compare("mid", midRun)
			if first := firstKeyframe(t, filepath.Join(dir, "mid.rank0.jsonl")); len(first.Running) == 0 || !first.Running[0].Unseen {
				t.Errorf("the attach was not mid-run: %+v", first)
			}

			idle := attach("idle", true) // which returns only with keyframes, though no request comes
			if _, err := tap.Dial(t.Context(), addr, false); !errors.Is(err, tap.ErrBusy) {
				t.Errorf("a second recorder got %v", err)
			}
			rush(t, server.URL, 16, false)
			sendSalted(t, server.URL)
			reply, err := complete(t.Context(), server.URL, "naïve "+secret, 9, nil)
			if err != nil {
				t.Fatal(err)
			}
			compare("idle", idle)
			if first := firstKeyframe(t, filepath.Join(dir, "idle.rank0.jsonl")); len(first.Running) > 0 || first.FreeIDs.Len() == 0 {
				t.Errorf("want an idle engine with blocks in its cache: %+v", first)
			}
			compareSalts(t, filepath.Join(dir, "idle.rank0.jsonl"), filepath.Join(dir, "idle.rank1.jsonl"))
			compareText(t, reply, "naïve "+secret, filepath.Join(dir, "idle.rank0.jsonl"), filepath.Join(dir, "idle.rank1.jsonl"))

			attach("stopped", false)
			server.Stop()
			await(t, "both ranks to go", func() bool { return len(losses) == 2 })
			if first, second := <-losses, <-losses; !first || !second {
				t.Error("a plain stop was taken for a death")
			}
		})
	}
}

func freePortPair(t *testing.T) string {
	for {
		port := lab.FreePort(t)
		if next, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port+1)); err == nil {
			_ = next.Close()
			return fmt.Sprint("127.0.0.1:", port)
		}
	}
}

func lines(path string) int {
	data, _ := os.ReadFile(path) // none, until it exists
	return bytes.Count(data, []byte("\n"))
}

func firstKeyframe(t *testing.T, path string) *event.Keyframe {
	t.Helper()
	reader, err := store.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = reader.Close() }()
	e, err := reader.Next()
	if err != nil {
		t.Fatal(err)
	}
	return e.Payload.(*event.Keyframe)
}

// compareText expects the request with that prompt to have the text of the server's reply.
func compareText(t *testing.T, reply []byte, prompt string, paths ...string) {
	t.Helper()
	var answer struct{ Choices []struct{ Text string } }
	if err := json.Unmarshal(reply, &answer); err != nil {
		t.Fatal(err)
	}
	text := ""
	for _, path := range paths {
		handle := 0
		fold(t, path, func(e *event.Event, _ *state.State) {
			if p, ok := e.Payload.(*event.Request); ok && strings.HasSuffix(p.Prompt, prompt) {
				handle = p.Req
			} else if p, ok := e.Payload.(*event.Text); ok && p.Req == handle {
				text += p.Text
			}
		})
	}
	if want := answer.Choices[0].Text; text != want || want == "" {
		t.Errorf("the recorded text is %q, and the server's %q", text, want)
	}
}

func TestVLLMSockets(t *testing.T) {
	addr := useTap(t)
	if output, err := lab.Python(lab.Versions[0], "testdata/sockets.py", filepath.Dir(addr)).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
