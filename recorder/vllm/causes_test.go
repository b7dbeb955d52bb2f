//go:build vllm

package vllm_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

// scenes lists those of testdata/scenes.py, each with what story must make of its recording.
var scenes = []struct {
	name, since, until string
	want               string
	other              settings // among the header's other settings
	simulated          bool     // the simulator has all that it uses, and must agree
	skipped            int      // at all but that many steps
}{
	{
		name: "lora", other: settings{"max_loras": 1.0},
		want: "+a b:lora max_loras(b) | +plain max_loras(b) | b: max_num_seqs(b) | b:lora max_loras(b) | +b",
	},
	{name: "encoder", until: "0.33.0", want: "+a encoder_budget(b) | +b"},
	{name: "encoder", since: "0.33.0", want: "+a b:encoder_budget encoder_budget(b) | +b"},
	{name: "whole_prompt", until: "0.12.0", want: "+a passed_over(b) | +b"},
	{name: "whole_prompt", since: "0.12.0", want: "+a token_budget(b) | +b"},
	{
		name: "stop_strings", simulated: true,
		want: "+prompt | prompt=stop,0 | +late | late=stop,55 | +across | across=stop,7 | +capped | capped=stop,2 | +gone | gone=abort,0",
	},
	{name: "pause", since: "0.17.0", want: "+a | pause:new | paused(b) | pause:all | -a:reset | pause:over | +a +b"},
	{
		name: "throttle", since: "0.35.0", other: settings{"prefill_schedule_interval": 4.0},
		want: "+a | prefill_schedule_interval(b) | +b",
	},
	{name: "mamba", since: "0.35.0", simulated: true, want: "+a mamba_state(b) | +b"},
	{name: "mamba_off", since: "0.35.0", simulated: true, want: "+a"},
	{name: "pipeline", since: "0.35.0", other: settings{"pp_microbatch_min_tokens": 16.0}, want: "+a pp_microbatch(b) | +b"},
	{name: "eagle", since: "0.35.0", other: settings{"num_hash_lookahead_tokens": 1.0}, want: "+a +b"},
	{name: "short_drafts", since: "0.35.0", simulated: true, skipped: 1, want: "a:grammar | +a"},
	{
		name: "tier_reset", since: "0.35.0", simulated: true, other: settings{"kv_offload_chunks": 16.0},
		want: "+a | b:remote_kv passed_over(b) | +b | +c",
	},
	{name: "tier_options", since: "0.35.0", other: settings{"kv_offloading_options": "eviction_policy"}, want: "+a"},
	{name: "transfer", want: "a:remote_kv passed_over(a) | +a"},
	{name: "load_limit", since: "0.35.0", want: "a:remote_kv kv_load_limit(b) | +a b:remote_kv passed_over(b) | +b"},
	{name: "slow_lookup", want: "a:kv_lookup passed_over(a) | +a"},
	{name: "unknown", since: "0.35.0", other: settings{"prefix_cache_retention_interval": 0.0}, want: "unknown(a) | +a"},
}

// TestVLLMCauses provokes each cause of waiting on the real scheduler, and expects the recording to name it.
func TestVLLMCauses(t *testing.T) {
	for _, version := range lab.Versions {
		t.Run(version, func(t *testing.T) {
			dir, args := t.TempDir(), []string{"testdata/scenes.py", lab.Path(".")}
			var paths []string
			var chosen []int
			for i, s := range scenes {
				if version >= s.since && (s.until == "" || version < s.until) {
					chosen, args, paths = append(chosen, i), append(args, s.name), append(paths, filepath.Join(dir, s.name))
				}
			}
			addr := useTap(t, "KVREEL_TAP_WAIT=60")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			refusal := make(chan error, 1)
			go func() { refusal <- errors.Join(recordEach(ctx, addr, paths, ""), awaitRefusal(ctx, addr)) }()
			output, err := lab.Python(version, append(args, "no_cache")...).CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			time.AfterFunc(10*time.Second, cancel)
			const noCache = "this model has no KV cache"
			if err := <-refusal; err == nil || !strings.HasPrefix(err.Error(), noCache) || !bytes.Contains(output, []byte(noCache)) {
				t.Errorf("of a model with no KV cache, the recorder says %v, and the engine's log:\n%s", err, output)
			}
			for at, i := range chosen {
				s := scenes[i]
				t.Run(s.name, func(t *testing.T) {
					got, sum := story(t, paths[at])
					if got != s.want {
						t.Errorf("got  %s\nwant %s", got, s.want)
					}
					sum.wantNoFaults(t)
					wantExplained(t, s.name, paths[at])
					if s.simulated {
						wantSimulatorAgrees(t, paths[at], s.skipped)
					}
					h := sum.header
					if h.GuessesCauses() || h.Settings.BlockSize != 4 || sum.seen["gap"] > 0 || sum.Finished != sum.Requests {
						t.Errorf("want the new tap, blocks of 4, no gap and every finish: %+v %+v", h, sum)
					}
					for name, value := range s.other {
						if h.Settings.Other[name] != value {
							t.Errorf("want %s=%v in %v", name, value, h.Settings.Other)
						}
					}
				})
			}
		})
	}
}

func wantSimulatorAgrees(t *testing.T, path string, skipped int) {
	t.Helper()
	var rerun *experiment.Rerun
	sum := fold(t, path, func(e *event.Event, s *state.State) {
		var err error
		if rerun == nil {
			rerun, err = experiment.NewRerun(s.Header, "")
		}
		if err == nil {
			err = rerun.Apply(e, 0)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
	rerun.Finish(0)
	if rerun.Difference != nil || rerun.Compared != sum.Steps-skipped {
		t.Errorf("the simulator agrees on %d of %d steps: %+v", rerun.Compared, sum.Steps, rerun.Difference)
	}
}

func awaitRefusal(ctx context.Context, addr string) error {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		conn, err := tap.Dial(ctx, addr, false)
		if err == nil {
			return conn.Close()
		}
		if _, unfit := errors.AsType[tap.UnfitError](err); unfit {
			return err
		}
	}
	return ctx.Err()
}

// story sums up each event that admits (+), preempts (-), blocks (:), ends early (=), pauses, or leaves a request waiting.
func story(t *testing.T, path string) (string, *tally) {
	t.Helper()
	var events []string
	names := map[int]string{}
	sum := fold(t, path, func(e *event.Event, _ *state.State) {
		var words []string
		for _, op := range opsOf(e) {
			switch name := names[op.Req]; op.Kind {
			case event.OpAdmit:
				words = append(words, "+"+name)
			case event.OpPreempt:
				words = append(words, "-"+name+":"+op.Reason)
			case event.OpFinish:
				if op.Reason != event.FinishLength {
					words = append(words, fmt.Sprintf("%s=%s,%d", name, op.Reason, op.Tokens))
				}
			case event.OpBlock:
				words = append(words, name+":"+op.Reason)
			}
		}
		switch p := e.Payload.(type) {
		case *event.Request:
			names[p.Req] = p.ID
			adapted := filepath.Base(path) == "lora" && p.ID != "plain"
			if p.Sketch == nil || (p.Sketch.LoRA == p.Req) != adapted {
				t.Errorf("request %s has the sketch %+v", p.ID, p.Sketch)
			}
		case *event.Change:
			if p.Pause != "" {
				words = append(words, "pause:"+string(p.Pause))
			}
		case *event.Schedule:
			if p.Stop.Reason != "" {
				words = append(words, fmt.Sprintf("%s(%s)", p.Stop.Reason, names[p.Stop.Req]))
			}
		}
		if len(words) > 0 {
			events = append(events, strings.Join(words, " "))
		}
	})
	return strings.Join(events, " | "), sum
}
