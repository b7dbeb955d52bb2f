package sim

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/sim/sched"
	"github.com/kvreel/kvreel/recorder/sim/timing"
	"github.com/kvreel/kvreel/recorder/workload"
)

func settingsOf(text string) map[string]string {
	values := map[string]string{}
	for _, pair := range strings.Fields(text) {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return values
}

func TestConfigure(t *testing.T) {
	const recorded = `{"engine_version":"0.35.0","model":"Qwen/Qwen3-8B","num_blocks":1001,"block_size":16,"max_num_seqs":8,
		"max_num_batched_tokens":128,"async_scheduling":false,"other":{"gpu":"l4","max_num_scheduled_tokens":128,"scheduler_reserve_full_isl":true}}`
	for _, c := range []struct {
		carried, asked string
		stepped        bool
		want           string // in the description, the notes or the error
	}{
		{want: "vLLM 0.35.0 rules, async, fcfs, 31552 blocks of 16 (estimated), 8192 tokens a step, 1024 seats, max_model_len 131072"},
		{want: "fitted runs of dense 16-bit models (the default"},
		{asked: "rules=0.10 gpu=A100-SXM-80GB", want: "0.10.2 rules, sync, fcfs, 28265 blocks of 16 (estimated), 2048 tokens a step, 256 seats"},
		{asked: "gpu=l4 model=qwen3-0.6b", want: "on l4, from presets that take after the l40s, with no measurement"},
		{asked: "num_speculative_tokens=3", want: "not measured: it is taken to be one of the model's layers and its head"},
		{asked: "kv_cache_dtype=fp8", want: "63104 blocks"},
		{asked: "enable-chunked-prefill=false", want: "131072 tokens a step"},
		{carried: `{"policy":"priority","colour":"red"}`, stepped: true, want: "sync, priority"},
		{carried: `{"colour":"red"}`, stepped: true, want: `"colour" is unknown`},
		{carried: `{"gpu":"RTX4090","model":"meta-llama/Llama-3.1-8B","num_blocks":null}`, want: "on 1 fitted run of dense 16-bit models"},
		{carried: `{"vllm_version":"0.19.0+cu129"}`, want: "vLLM 0.19.0 rules, async"},
		{carried: `{"vllm_version":"0.36.0"}`, want: "newer than any release that this kvreel knows, so the rules of 0.35.0"},
		{carried: `{"vllm_version":"0.1.dev1+g1a2b3c"}`, want: "names no release, so the rules of 0.35.0"},
		{asked: "rules=0.9.2", want: "older than any release that this kvreel knows, so the rules of 0.10.2"},
		{asked: "rules=0.13", want: "0.13.0 rules, sync, fcfs, 28265 blocks"},
		{asked: "rules=0.20", want: "0.20.2 rules, async, fcfs, 29076 blocks"},
		{asked: "gpu_memory_utilization=0.92", want: "29076 blocks"},
		{asked: "rules=0.27 gpu=b200", want: "8192 tokens a step"},
		{asked: "rules=0.28 gpu=b200", want: "16384 tokens a step"},
		{asked: "max_num_seqs=2 max_model_len=1000", want: "2000 tokens a step"},
		{asked: "rules=0.11.0 max_model_len=4000 enable_chunked_prefill=false", want: "4000 tokens a step"},
		{asked: "rules=0.11.1 max_model_len=4000 enable_chunked_prefill=false", want: "8192 tokens a step"},
		{asked: "rules=0.11.2 long_prefill_token_threshold=8 enable_chunked_prefill=false enable_prefix_caching=false", want: "ignores --long"},
		{asked: "rules=0.23 watermark=0.1", want: "vLLM 0.23.0 has no --watermark, which came in 0.24.0"},
		{asked: "rules=0.24 watermark=0.1", want: "[] whole sequence"},
		{carried: `{"engine_version":"0.35.0","watermark":0.1}`, asked: "rules=0.23", want: "has no --watermark, so the workload's is left out"},
		{carried: `{"engine_version":"0.35.0","gpu_memory_utilization":1}`, asked: "rules=0.20", want: "29076 blocks"},
		{carried: `{"num_blocks":100,"gpu_memory_utilization":0.9}`, asked: "gpu_memory_utilization=0.9", want: "100 blocks"},
		{carried: `{"kv_cache_dtype":"int3"}`, want: `"int3", is unknown`},
		{carried: `{"model":"tiny"}`, want: `"tiny", is not a preset`},
		{carried: recorded, want: "sync, fcfs, 1001 blocks of 16, 128 tokens a step, 8 seats, max_model_len 40960"},
		{carried: recorded, asked: "block_size=32 max_num_batched_tokens=64", want: "501 blocks of 32, 64 tokens"},
		{carried: recorded, asked: "gpu=l4", want: "1001 blocks"},
		{carried: recorded, asked: "gpu=h200", want: "(estimated)"},
		{carried: recorded, asked: "rules=0.10", want: "whole sequence: false"},
		{carried: `{"num_blocks":24,"block_size":8}`, stepped: true, asked: "block_size=4", want: "24 blocks of 4"},

		{asked: "model=llama-3.1-70b", want: "leaves no room for a KV cache"},
		{asked: "gpu=abacus", want: "choose from a10g"},
		{asked: "rules=old", want: "name a vLLM release from 0.10.2 to 0.35.0"},
		{asked: "max_num_seqs=many", want: `max_num_seqs is "many": it must be a whole number`},
		{asked: "max_num_seqs=0", want: "it must be from 1"},
		{asked: "block_size=0", want: "block_size is 0"},
		{asked: "watermark=NaN", want: "watermark must be"},
		{asked: "tensor_parallel_size=0", want: "tensor_parallel_size is 0"},
		{asked: "colour=red", want: `no setting "colour"`},
		{asked: "enable_chunked_prefill=false max_num_batched_tokens=64", want: "must cover max_model_len"},
		{asked: "speculative_config={}", want: `needs both "method" and "num_speculative_tokens"`},
		{asked: `speculative_config={"method":"eagle3","num_speculative_tokens":3}`, want: "3 drafts by eagle3, 60% of them accepted"},
		{asked: `speculative_config={"method":"dflash","num_speculative_tokens":3}`, want: `speculative decoding by "dflash"`},
		{asked: `speculative_config={"disable_by_batch_size":8}`, want: `speculative decoding with "disable_by_batch_size" is not simulated`},
		{asked: `speculative_config={"method":"qwen3_next_mtp","num_speculative_tokens":2}`, want: "2 drafts by mtp"},
		{asked: `speculative_config={"model":"ngram","num_speculative_tokens":2}`, want: "2 drafts by ngram"},
		{
			carried: `{"num_speculative_tokens":1,"speculative_method":"mtp","draft_acceptance_rate":0.8}`,
			asked:   "speculative_method=deepseek_mtp", want: "by mtp, 80% of them accepted",
		},
		{asked: "speculative_method=ngram", want: "[--speculative-method does nothing without --num-speculative-tokens]"},
		{asked: "draft_acceptance_rate=0.5", want: "[--draft-acceptance-rate does nothing without --num-speculative-tokens]"},
		{asked: "draft_acceptance_rate=0.5 num_speculative_tokens=0", want: "[] whole sequence"},
		{asked: "kv_offload_bandwidth=10", want: "[--kv-offload-bandwidth does nothing without --kv-offloading-size]"},
		{asked: "model=qwen3.5-27b enable_prefix_caching=false num_blocks=500", want: "500 blocks of 832,"},
		{carried: `{"sliding_window":8.5}`, stepped: true, want: `sliding_window is "8.5": it must be a whole number`},
		{carried: `{"mamba_block_size":true}`, stepped: true, want: `mamba_block_size is "true": it must be a whole number`},
		{carried: `{"kv_offload_chunks":-3}`, stepped: true, want: `kv_offload_chunks is "-3": it must be a whole number, 0 or more`},
		{carried: `{"kv_offload_chunks":9,"kv_transfer_steps":1000000000}`, stepped: true, want: "it must be at most 100000"},
		{asked: "num_speculative_tokens=2 draft_acceptance_rate=60", want: "draft_acceptance_rate is 60: it must be from 0 to 1"},
		{asked: "num_speculative_tokens=2 rules=0.30", want: "under the rules of vLLM 0.30.0 (give --rules 0.35), speculative decoding is not simulated"},
		{ // each draft has one chance in two: (1/2 + 1/4 + 1/8 + 1/16) / 4
			carried: `{"num_speculative_tokens":1,"speculative_method":"mtp","draft_acceptance_rate":0.5}`,
			asked:   "num_speculative_tokens=4", want: "4 drafts by mtp, 23% of them accepted",
		},
		{asked: "kv_offloading_size=200", want: "a CPU tier of 102400 blocks at 50 GB/s"}, // 2 MiB a block
		{asked: "kv_offloading_size=200 tensor_parallel_size=2 gpu=a100", want: "a CPU tier of 102400 blocks at 25 GB/s"},
		{asked: "kv_offloading_size=0.0001", want: "holds no block of 2097152 bytes"},
		{carried: `{"kv_connector":"OffloadingConnector"}`, want: "a KV connector (OffloadingConnector) whose size was not recorded"},
		{carried: `{"kv_connector":"OffloadingConnector","kv_offload_chunks":9}`, asked: "kv_offloading_size=1", want: "a CPU tier of 512 blocks"},
		{asked: "prefix_cache_retention_interval=64", want: "applies only to a model with sliding windows or Mamba layers"},
		{carried: `{"sliding_window":64}`, asked: "prefix_cache_retention_interval=24", want: "a multiple of a block's 16 tokens"},
		{carried: `{"sliding_window":64,"mamba_block_size":16}`, want: "1 full_attention, 1 sliding_window of 64, 1 mamba"},
		{carried: `{"block_size":16,"mamba_block_size":16}`, asked: "block_size=32", want: "without --model, another block size"},
		{carried: `{"groups":[{"kind":"cross_attention","block_size":16}]}`, want: `a cache group of the kind "cross_attention" is not simulated`},
		{carried: `{"kv_connector":"LMCacheConnectorV1"}`, want: "a KV connector (kv_connector is LMCacheConnectorV1) is not simulated"},
		{carried: `{"mamba_block_size":16,"vllm_version":"0.19.1"}`, want: "a hybrid model (KV cache groups: 1 full_attention, 1 mamba) is not simulated"},
	} {
		w := &workload.Workload{Stepped: c.stepped}
		if c.carried != "" {
			w.Config = []byte(c.carried)
		}
		config, err := Configure(w, Options{Values: settingsOf(c.asked)})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(config.Describe(), config.Notes, " whole sequence: ", config.Rules.ReserveFullISL)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s with %q:\n got %s\nwant %s", c.carried, c.asked, got, c.want)
		}
	}
}

func TestTimingFileKeepsItsPoolOnlyOnItsHardware(t *testing.T) {
	base, err := Configure(nil, Options{Values: settingsOf("gpu=l40s")})
	if err != nil {
		t.Fatal(err)
	}
	file := base.Profile
	file.NumBlocks, file.BlockSize, file.CalibratedOn, file.Factors = 2001, 16, "last week", timing.Factors{Step: 1}
	for asked, want := range map[string]string{
		"": "2001 blocks of 16,", "gpu=l40s": "2001 blocks of 16,", "block_size=32": "1001 blocks of 32,", "num_blocks=7": "7 blocks",
		"tensor_parallel_size=2": "(estimated)", "gpu=h100": "on h100, calibrated on last week",
	} {
		config, err := Configure(nil, Options{Values: settingsOf(asked), Timing: &file})
		if err != nil || !strings.Contains(config.Describe(), want) || config.Cost.Seconds(sched.Work{Seqs: 1, Tokens: 1}) != 1 {
			t.Errorf("%q: got %s, %v", asked, config.Describe(), err)
		}
	}
}
