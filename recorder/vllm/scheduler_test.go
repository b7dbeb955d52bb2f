//go:build vllm

package vllm_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

type settings = map[string]any

type scenario struct {
	name     string
	settings settings
	since    string // the first version that has these settings
	wants    string // what the recording must hold, for the case to test anything
}

var scenarios = []scenario{
	{name: "fcfs", wants: "hit preempt:for finish:abort finish:length stop:no_blocks stop:token_budget stop:max_num_seqs"},
	{name: "roomy", settings: settings{"num_blocks": 200}, wants: "hit finish:abort stop:token_budget stop:max_num_seqs"},
	{name: "priority", settings: settings{"policy": "priority"}, wants: "hit preempt:for"},
	{name: "no_caching", settings: settings{"enable_prefix_caching": false}, wants: "identify preempt"},
	{name: "no_chunking", settings: settings{"enable_chunked_prefill": false, "max_num_batched_tokens": 96}, wants: "preempt"},
	{name: "window", settings: settings{"sliding_window": 12, "num_blocks": 64}, wants: "hit table preempt"},
	{name: "watermark", since: "0.35.0", settings: settings{"watermark": 0.1, "scheduler_reserve_full_isl": false}, wants: "stop:no_blocks"},
	{name: "cache_aware", since: "0.35.0", settings: settings{"cache_aware_admission_window": 6}, wants: "move"},
	{name: "mamba", since: "0.35.0", settings: settings{"mamba_block_size": 4, "num_blocks": 56}, wants: "hit table preempt"},
	{name: "mamba_dense", since: "0.35.0", settings: settings{"mamba_block_size": 4, "num_blocks": 56, "prefix_cache_retention_interval": nil}, wants: "hit table preempt"},
	{name: "mamba_checkpoints", since: "0.35.0", settings: settings{"mamba_block_size": 4, "num_blocks": 44, "mamba_checkpoints": true}, wants: "hit evict"},
	{name: "mamba_partial", since: "0.35.0", settings: settings{"mamba_block_size": 16, "num_blocks": 24}, wants: "hit table preempt"},
	{name: "window_drafts", since: "0.35.0", settings: withDrafts(settings{"sliding_window": 12, "num_blocks": 56}), wants: "hit table preempt rewind"},
	{name: "hybrid_drafts", since: "0.35.0", settings: withDrafts(settings{"sliding_window": 12, "mamba_block_size": 4, "num_blocks": 80}), wants: "hit table preempt rewind"},
}

func withDrafts(s settings) settings {
	s["speculative_config"], s["draft_acceptance_rate"] = settings{"method": "ngram", "num_speculative_tokens": 3}, 0.6
	return s
}

type caseRequest struct {
	ID           string `json:"id"`
	ArrivalStep  int    `json:"arrival_step"`
	HashIDs      []int  `json:"hash_ids"`
	InputLength  int    `json:"input_length"`
	OutputLength int    `json:"output_length"`
	Priority     int    `json:"priority"`
	AbortStep    *int   `json:"abort_step"`
}

// crowd makes requests that share prefixes and are too many for the pool.
func crowd() (requests []caseRequest) {
	random, step := rand.New(rand.NewPCG(1, 2)), 0
	for i := range 80 {
		step += random.IntN(7)
		r := caseRequest{ID: fmt.Sprint("r", i), ArrivalStep: step, InputLength: 1 + random.IntN(50), OutputLength: 1 + random.IntN(40), Priority: random.IntN(3)}
		family, shared := random.IntN(3), random.IntN(14)
		for block := range (r.InputLength + 3) / 4 {
			r.HashIDs = append(r.HashIDs, 100*family+block)
			if block >= shared {
				r.HashIDs[block] = 1000*(i+1) + block
			}
		}
		if i%9 == 8 {
			r.AbortStep = new(step + 1 + random.IntN(40))
		}
		requests = append(requests, r)
	}
	return requests
}

func writeCase(t testing.TB, path string, config settings, requests []caseRequest) string {
	t.Helper()
	data, err := json.Marshal(settings{"config": config, "requests": requests})
	if err == nil {
		err = os.WriteFile(path, data, 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// TestVLLMScheduler drives the real scheduler through each scenario, with and without the tap.
func TestVLLMScheduler(t *testing.T) {
	for _, version := range lab.Versions {
		t.Run(version, func(t *testing.T) {
			dir := t.TempDir()
			var paths []string
			var chosen []scenario
			for _, s := range scenarios {
				for _, async := range []bool{false, true} {
					config := settings{
						"block_size": 4, "num_blocks": 48, "max_num_seqs": 5, "max_num_batched_tokens": 32, "max_model_len": 96,
						"enable_prefix_caching": true, "enable_chunked_prefill": true, "policy": "fcfs", "async_scheduling": async,
					}
					if maps.Copy(config, s.settings); version >= s.since {
						chosen = append(chosen, s)
						paths = append(paths, writeCase(t, filepath.Join(dir, fmt.Sprintf("%s,async=%t.case.json", s.name, async)), config, crowd()))
					}
				}
			}
			alone := lab.Drive(t, version, paths...)
			addr := useTap(t, "KVREEL_TAP_WAIT=300", "NOGPU_WITNESS="+filepath.Join(dir, "witness"))
			tapped := driveTapped(t, version, addr, paths, ".zst")
			t.Setenv("NOGPU_WITNESS", "")
			withoutShortcuts(t, filepath.Dir(addr))
			driveTapped(t, version, addr, paths, ".plain.zst")
			for i, s := range chosen {
				t.Run(strings.TrimSuffix(filepath.Base(paths[i]), ".case.json"), func(t *testing.T) {
					compareLogs(t, alone[i], tapped[i])
					sum := compareWithWitness(t, paths[i]+".zst", filepath.Join(dir, fmt.Sprintf("witness.0.%d.jsonl", i)), true)
					// 0.10.2 really does grant tokens to a request that it has just preempted, and check says so.
					if tapped[i].VictimWasScheduled == 0 {
						sum.wantNoFaults(t)
						if !tapped[i].Terminated {
							t.Errorf("the case did not end: %s", tapped[i].Error)
						}
					}
					if sum.want(t, strings.Fields(s.wants)...); sum.seen["gap"] > 0 || sum.Steps != tapped[i].Steps || sum.Preemptions != tapped[i].Preempted {
						t.Errorf("%d gaps and %+v, want none and %+v", sum.seen["gap"], sum.Totals, tapped[i])
					}
					if sum.seen["stop:unknown"] > 0 {
						t.Errorf("%d steps stopped for an unknown reason", sum.seen["stop:unknown"])
					}
					compareIdentities(t, paths[i]+".zst")
					compareEvents(t, paths[i]+".zst", paths[i]+".plain.zst")
				})
			}
		})
	}
}

// driveTapped runs the cases, and records each beside its file, with that suffix.
func driveTapped(t *testing.T, version, addr string, paths []string, suffix string) []lab.Outcome {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	recorded := make(chan error, 1)
	go func() {
		err := recordEach(ctx, addr, paths, suffix)
		// If it ends early, the schedulers that are left must not each wait for a recorder.
		for recorded <- err; err != nil && ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			if conn, err := tap.Dial(ctx, addr, false); err == nil {
				_ = conn.Close()
			}
		}
	}()
	outcomes := lab.Drive(t, version, paths...)
	for i := range outcomes {
		if outcomes[i].Log == "" {
			t.Fatalf("%s: %s", paths[i], outcomes[i].Error)
		}
	}
	if err := <-recorded; err != nil {
		t.Fatal(err)
	}
	return outcomes
}

// withoutShortcuts edits an installed tap so that it answers as it would a recorder that does not ask it to be brief.
func withoutShortcuts(t *testing.T, dir string) {
	t.Helper()
	const made = `asks.get("brief")`
	path := filepath.Join(dir, "kvreel_tap", "server.py")
	source, err := os.ReadFile(path)
	if err != nil || !bytes.Contains(source, []byte(made)) {
		t.Fatalf("%s has no %s: %v", path, made, err)
	}
	if err := os.WriteFile(path, bytes.Replace(source, []byte(made), []byte("False"), 1), 0o666); err != nil {
		t.Fatal(err)
	}
}

// compareEvents expects two recordings to have the same steps, op for op.
func compareEvents(t *testing.T, got, want string) {
	t.Helper()
	steps := func(path string) (lines []string) {
		fold(t, path, func(e *event.Event, _ *state.State) {
			switch e.Payload.(type) {
			case *event.Schedule, *event.Complete, *event.Change:
				line, err := (&event.Event{Step: e.Step, Payload: e.Payload}).AppendLine(nil)
				if err != nil {
					t.Fatal(err)
				}
				lines = append(lines, string(line))
			}
		})
		return append(lines, "the end")
	}
	a, b := steps(got), steps(want)
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			t.Fatalf("with shortcuts:\n%s\nwithout:\n%s", a[i], b[i])
		}
	}
}

// useTap puts the tap, and those variables, in the test's environment. It returns the tap's address.
func useTap(t *testing.T, more ...string) string {
	t.Helper()
	addr, env := installTap(t, "")
	for _, variable := range append(env, more...) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return addr
}

// installTap returns the address of a new tap, by default a Unix socket, and its environment.
func installTap(t testing.TB, addr string) (string, []string) {
	t.Helper()
	dir := shortDir(t)
	if err := tap.Install(dir); err != nil {
		t.Fatal(err)
	}
	if addr == "" {
		addr = filepath.Join(dir, "tap.sock")
	}
	return addr, tap.Env(dir, addr, false)
}

// recordEach records one scheduler after another, each beside its case file.
func recordEach(ctx context.Context, addr string, cases []string, suffix string) error {
	for len(cases) > 0 && ctx.Err() == nil {
		conn, err := tap.Dial(ctx, addr, false)
		if err != nil {
			time.Sleep(20 * time.Millisecond)
			continue
		}
		var file bytes.Buffer
		writer, err := store.NewWriter(&file, conn.Header, store.Options{Compression: store.Zstd})
		if err != nil {
			return err
		}
		stream, err := tap.NewStream(conn.Header, conn.Attached, writer.Write)
		if err != nil {
			return err
		}
		for _, err := range []error{stream.Follow(ctx, conn), writer.Close(), os.WriteFile(cases[0]+suffix, file.Bytes(), 0o666)} {
			if err != nil {
				return err
			}
		}
		cases = cases[1:]
	}
	return ctx.Err()
}

func compareLogs(t *testing.T, alone, tapped lab.Outcome) {
	t.Helper()
	want, err := os.ReadFile(alone.Log)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(tapped.Log); err != nil || len(got) == 0 || !bytes.Equal(got, want) || tapped.Error != alone.Error {
		t.Errorf("the scheduler decided otherwise with the tap (%v): %+v, and without: %+v", err, tapped, alone)
	}
}

// compareIdentities expects two prompt blocks to have the same identity exactly when they end the same prefix.
func compareIdentities(t *testing.T, path string) {
	t.Helper()
	requests := map[string]caseRequest{}
	for _, r := range crowd() {
		requests[r.ID] = r
	}
	ids, prefixes := map[string]int64{}, map[int64]string{}
	fold(t, path, func(e *event.Event, _ *state.State) {
		r, ok := e.Payload.(*event.Request)
		for block := 0; ok && block < r.PromptLen/4; block++ {
			prefix, id := fmt.Sprint(requests[r.ID].HashIDs[:block+1]), r.IDs.At(block)
			if ids[prefix] == 0 && prefixes[id] == "" {
				ids[prefix], prefixes[id] = id, prefix
			}
			if id == 0 || ids[prefix] != id {
				t.Fatalf("%s: block %d has identity %d, but its prefix has %d", r.ID, block, id, ids[prefix])
			}
		}
	})
}
