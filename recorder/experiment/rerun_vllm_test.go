//go:build vllm

package experiment

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/vllm"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
)

// TestVLLMRerunOfLiveServers records real servers under memory pressure, and reruns each recording.
func TestVLLMRerunOfLiveServers(t *testing.T) {
	for _, version := range lab.Versions {
		for _, async := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/async=%t", version, async), func(t *testing.T) {
				flags := lab.SchedulingFlags(version, async)
				byPriority := version != "0.10.2" && !async // 0.10.2 has its defect there
				if byPriority {
					flags = append(flags, "--scheduling-policy", "priority", "--long-prefill-token-threshold", "48")
				}
				rerunLive(t, recordChats(t, version, flags, byPriority), "hit on output")
			})
		}
	}
}

var liveFeatures = flag.String("live-features", "window+mamba+speculation+offload", "what each server has, with commas between servers")

// TestVLLMRerunOfLiveFeatures does the same beyond the plain engine. A server is slow to start, so one has every feature.
func TestVLLMRerunOfLiveFeatures(t *testing.T) {
	const version = "0.35.0"
	for features := range strings.SplitSeq(*liveFeatures, ",") {
		for _, async := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/async=%t", features, async), func(t *testing.T) {
				flags, blocks, needed := lab.SchedulingFlags(version, async), 56, []string{"hit"}
				if strings.Contains(features, "window") {
					t.Setenv("NOGPU_SLIDING_WINDOW", "40")
					blocks, needed = blocks+16, append(needed, "table in sliding_window", "hit in sliding_window")
				}
				if strings.Contains(features, "mamba") {
					t.Setenv("NOGPU_MAMBA", "1")
					blocks, needed = blocks+16, append(needed, "table in mamba", "hit in mamba")
				}
				if blocks > 56 && !async {
					flags = append(flags, "--prefix-cache-retention-interval", "32")
				}
				if strings.Contains(features, "speculation") {
					flags = append(flags, "--speculative-config", `{"method": "ngram", "num_speculative_tokens": 3}`)
					needed = append(needed, "rewind", "accepted drafts")
				}
				if strings.Contains(features, "offload") {
					flags = append(flags, "--kv-offloading-size", "0.0003")
					needed = append(needed, "blockremote_kv", "evictions from the CPU tier")
				}
				flags = append(flags, "--num-gpu-blocks-override", fmt.Sprint(blocks))
				rerunLive(t, recordChats(t, version, flags, false), needed...)
			})
		}
	}
}

func recordChats(t *testing.T, version string, flags []string, byPriority bool) (path string) {
	t.Setenv("VLLM_SERVER_DEV_MODE", "1")
	port, path := lab.FreePort(t), filepath.Join(t.ArtifactDir(), "live.jsonl")
	var output bytes.Buffer
	recorder, server, err := vllm.Launch(lab.ServeCommand(version, port, flags...), &output, &output, vllm.Options{Output: path})
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		recorder.Detach()
		server.Stop()
		if err := recorder.Close(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Logf("the end of vLLM's output:\n%s", output.Bytes()[max(0, output.Len()-4000):])
		}
	}()
	c := chatter{fmt.Sprintf("http://127.0.0.1:%d", port), byPriority}
	lab.WaitReady(t, c.url, server.Exited())
	if _, err := recorder.Ready(t.Context()); err != nil {
		t.Fatal(err)
	}
	// The first chat has the pool to itself, so that its turns are sure to hit earlier output.
	for _, sessions := range []uint64{1, 12} {
		group, ctx := errgroup.WithContext(t.Context())
		for seed := range sessions {
			group.Go(func() error { return c.chat(ctx, seed%9) }) // equal seeds make equal blocks
		}
		if err := group.Wait(); err != nil {
			t.Fatal(err)
		}
		if _, err := c.post(t.Context(), "/reset_prefix_cache", nil); err != nil {
			t.Fatal(err)
		}
	}
	return path
}

type chatter struct {
	url        string
	byPriority bool
}

// chat sends turns that repeat the output before them, and asks each again with a stop token. Then it asks for three
// samples of one prompt, and hangs up on another.
func (c chatter) chat(ctx context.Context, seed uint64) error {
	random := rand.New(rand.NewPCG(seed, 2))
	settings := map[string]any{"model": lab.Model, "temperature": 0, "return_token_ids": true, "priority": 0}
	if c.byPriority {
		settings["priority"] = random.IntN(3)
	}
	body := func(more map[string]any) map[string]any { maps.Copy(more, settings); return more }
	prompt := slices.Repeat([]int{7}, 32)
	for range 3 {
		for range 5 + random.IntN(30) {
			prompt = append(prompt, 3+random.IntN(1000))
		}
		reply, err := c.post(ctx, "/v1/completions", body(map[string]any{"prompt": prompt, "max_tokens": 50 + random.IntN(40)}))
		if err != nil {
			return err
		}
		stop := []int{reply[random.IntN(len(reply))]}
		if _, err := c.post(ctx, "/v1/completions", body(map[string]any{"prompt": prompt, "max_tokens": 100, "stop_token_ids": stop})); err != nil {
			return err
		}
		prompt = append(prompt, reply...)
	}
	// The samples of one prompt share their time of arrival, which is a tie under the priority policy.
	if _, err := c.post(ctx, "/v1/completions", map[string]any{"model": lab.Model, "prompt": prompt[:40], "max_tokens": 120, "n": 3, "priority": settings["priority"]}); err != nil {
		return err
	}
	_, err := c.post(ctx, "/v1/completions", body(map[string]any{"prompt": prompt[:20], "max_tokens": 490, "stream": true}))
	return err
}

// post returns the generated tokens, if any. It hangs up on a stream at its first byte.
func (c chatter) post(ctx context.Context, path string, body map[string]any) ([]int, error) {
	text, _ := json.Marshal(body)
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, c.url+path, bytes.NewReader(text))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode != http.StatusOK:
		text, _ = io.ReadAll(response.Body)
		return nil, fmt.Errorf("%s: %s: %s", path, response.Status, text)
	case body == nil:
		return nil, nil
	case body["stream"] == true:
		_, err := response.Body.Read(make([]byte, 1))
		return nil, err
	}
	var reply struct {
		Choices [1]struct {
			TokenIDs []int `json:"token_ids"`
		}
	}
	err = json.NewDecoder(response.Body).Decode(&reply)
	return reply.Choices[0].TokenIDs, err
}

func rerunLive(t *testing.T, path string, needed ...string) {
	r, err := store.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	rerun, err := NewRerun(r.Header, "")
	if err != nil {
		t.Fatal(err)
	}
	checker, err := state.NewChecker(r.Header, func(f state.Fault) { t.Errorf("%+v", f) })
	if err != nil {
		t.Fatal(err)
	}
	folded, _ := state.New(r.Header)
	seen, outputs := map[string]int{}, map[int64]bool{}
	folded.OnOp = func(op *event.Op, req *state.Request, blocks []int32) {
		if req == nil {
			return
		}
		seen[string(op.Kind)+" in "+r.Header.Groups[op.Group].Kind]++
		switch seen[string(op.Kind)+op.Reason]++; op.Kind {
		case event.OpHash:
			for i, id := range op.IDs.All() {
				outputs[id] = outputs[id] || (op.At+i)*r.Header.Settings.BlockSize >= req.PromptLen
			}
		case event.OpHit:
			if req.Preemptions == 0 && outputs[folded.Pool.IDs[blocks[len(blocks)-1]]] {
				seen["hit on output"]++
			}
		}
	}
	err = r.Each(func(e *event.Event) error {
		if err := errors.Join(folded.Apply(e), checker.Apply(e, r.Line())); err != nil {
			return err
		}
		switch p := e.Payload.(type) {
		case *event.Offload:
			seen["evictions from the CPU tier"] += len(p.Evicted)
		case *event.Complete:
			if slices.ContainsFunc(p.Tokens, func(c event.Count) bool { return c.Tokens > 1 }) {
				seen["accepted drafts"]++
			}
		}
		return rerun.Apply(e, r.Line())
	})
	if rerun.Finish(r.Line()); err != nil {
		t.Fatal(err)
	}
	t.Logf("%d steps, %d requests, %d evictions, %v", rerun.Compared, folded.Totals.Requests, folded.Totals.Evictions, seen)
	if rerun.Difference != nil || rerun.Compared != folded.Totals.Steps {
		t.Errorf("%d of %d steps agree; then %+v", rerun.Compared, folded.Totals.Steps, rerun.Difference)
	}
	for _, needed := range append(needed, "preempt", "finishstop", "finishlength", "finishabort") {
		if seen[needed] == 0 {
			t.Errorf("the run had no %s, so it proves too little", needed)
		}
	}
}
