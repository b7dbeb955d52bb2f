package sim

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/internal/release"
)

// randomScenario writes a small scenario that is hard on the pool: prompts repeat and branch, and some requests are
// aborted, capped or too large to finish before their abort. It has only settings that the release has.
func randomScenario(t testing.TB, folder string, seed uint64, v release.Version) string {
	t.Helper()
	return scenarioWith(t, folder, seed, v, nil)
}

// scenarioWith is randomScenario for an engine that adapt may first add to.
func scenarioWith(t testing.TB, folder string, seed uint64, v release.Version, adapt func(config map[string]any)) string {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 1))
	between := func(lo, hi int) int { return lo + random.IntN(hi-lo+1) }
	chance := func(p float64) bool { return random.Float64() < p }

	size := []int{1, 4, 8, 8, 16}[random.IntN(5)]
	maxLen, seats := between(4, 12)*size+between(1, size), between(1, 10)
	blocks := between(maxLen/size*3/4+2, maxLen/size*4)
	budget := between(seats, seats+2*maxLen)
	config := map[string]any{
		"block_size": size, "num_blocks": blocks, "max_num_seqs": seats, "max_model_len": maxLen,
		"enable_prefix_caching": chance(0.85), "enable_chunked_prefill": true, "long_prefill_token_threshold": 0,
		"policy": "fcfs", "async_scheduling": chance(0.5),
	}
	if chance(0.2) {
		config["enable_chunked_prefill"], budget = false, max(budget, maxLen)
	}
	if config["max_num_batched_tokens"] = budget; chance(0.35) {
		config["long_prefill_token_threshold"] = between(1, maxLen/2)
	}
	if chance(0.35) {
		config["policy"] = "priority"
	}
	config["scheduler_reserve_full_isl"], config["long_prefill_token_threshold_adaptive"] = chance(0.7), chance(0.2)
	if chance(0.25) {
		config["watermark"] = float64(between(1, 30)) / 100
	}
	if chance(0.1) {
		config["max_num_active_seqs"] = between(1, seats)
	}
	if config["enable_chunked_prefill"] == true && chance(0.1) {
		config["max_num_scheduled_tokens"] = between(1, budget)
	}
	maps.DeleteFunc(config, func(name string, _ any) bool { _, lacking := lacks(v, name); return lacking })
	if adapt != nil {
		adapt(config)
		blocks = config["num_blocks"].(int)
	}

	var requests []map[string]any
	var prompts [][]int
	step, pace := between(0, 2), between(1, 6)
	for i := range between(5, 40) {
		if step += random.IntN(pace + 1); chance(0.03) {
			step += 200 // the engine falls idle
		}
		length := between(1, maxLen-1)
		if config["kv_offload_chunks"] != nil { // vLLM never ends its load of a whole prompt of one token
			length = max(length, 2)
		}
		if chance(0.3) && length > size {
			length -= length % size
		}
		var ids []int
		if len(prompts) > 0 && chance(0.7) {
			earlier := prompts[random.IntN(len(prompts))]
			ids = slices.Clone(earlier[:max(between(1, len(earlier)), between(1, len(earlier)))])
			if last := prompts[len(prompts)-1]; adapt != nil && chance(0.4) && (len(last)+1)*size < maxLen { // a chat goes on
				ids, length = slices.Clone(last), min((len(last)+1)*size+between(0, 2*size), maxLen-1)
			}
		}
		for len(ids)*size < length {
			ids = append(ids, between(1, 50))
		}
		ids = ids[:(length+size-1)/size]
		prompts = append(prompts, ids)
		output := between(1, 3*size+4)
		r := map[string]any{
			"id": fmt.Sprint("r", i), "arrival_step": step, "hash_ids": ids,
			"input_length": length, "output_length": output, "priority": between(-1, 2),
		}
		if tooLarge := min(length+output, maxLen)-1 > (blocks-1)*size; tooLarge || chance(0.15) {
			r["abort_step"] = step + between(0, 25)
		}
		requests = append(requests, r)
	}

	text, err := json.Marshal(map[string]any{"config": config, "requests": requests})
	path := filepath.Join(folder, fmt.Sprintf("seed%d.case.json", seed))
	if err == nil {
		err = os.WriteFile(path, append(text, '\n'), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}
