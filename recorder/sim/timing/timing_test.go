package timing

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/sim/sched"
)

func profile(t *testing.T, gpu, model string, gpus int) *Profile {
	t.Helper()
	g, _ := FindGPU(gpu)
	m, _ := FindModel(model)
	p := new(Preset(g, m, gpus))
	if err := p.Validate(); err != nil {
		t.Fatal(gpu, model, err)
	}
	return p
}

func TestPresetsHaveTheirPublishedSizes(t *testing.T) {
	billions := map[string]float64{
		"llama-3.1-8b": 8.03, "llama-3.1-70b": 70.6, "llama-3.1-405b": 405.9, "llama-3.2-1b": 1.24, "llama-3.2-3b": 3.21,
		"llama-3.3-70b": 70.6, "mistral-7b": 7.25, "mixtral-8x7b": 46.7, "qwen2.5-0.5b": 0.494, "qwen2.5-7b": 7.62,
		"qwen2.5-72b": 72.7, "qwen3-0.6b": 0.596, "qwen3-8b": 8.19, "qwen3-14b": 14.8, "qwen3-32b": 32.8, "qwen3-30b-a3b": 30.5,
		"deepseek-v3": 671, "deepseek-r1": 671, "deepseek-v3.2": 671, "gpt-oss-20b": 20.9, "gpt-oss-120b": 116.8, "gemma-4-26b-a4b": 25.2,
		"qwen3-235b-a22b": 235, "qwen3-235b-a22b-fp8": 235, "qwen3-coder-480b-a35b": 480, "qwen3.5-27b": 27, "qwen3.5-122b-a10b": 122,
		"qwen3.5-397b-a17b": 397, "minimax-m2.5": 229, "glm-5": 744, "glm-5-fp8": 744, "nemotron-3-nano-30b-a3b": 31.6,
		"nemotron-3-super-120b-a12b-fp8": 120.6, "llama-4-maverick": 400,
		// These are published to one or two figures, or with the vision encoder, so they are vLLM's count of the text model.
		"kimi-k2": 1026, "kimi-k2.5": 1026, "qwen3.5-35b-a3b": 34.66, "llama-4-scout": 107.8,
	}
	for i, name := range ModelNames() {
		m := profile(t, gpus[i%len(gpus)].Name, name, 1).Model
		shape := m.Architecture()
		total := float64(shape.Total().Params)
		if math.Abs(total/1e9/billions[name]-1) > 0.005 {
			t.Errorf("%s has %.3f billion parameters, not %g", name, total/1e9, billions[name])
		}
	}
}

func TestPoolOfTheMeasuredRun(t *testing.T) {
	if blocks, err := profile(t, "rtx4090", "llama-3.1-8b", 1).EstimateBlocks(16, 0.9); err != nil || math.Abs(float64(blocks)/2588-1) > 0.01 {
		t.Errorf("%d blocks, %v; vLLM had 2588", blocks, err)
	}
}

func TestStepTimesFollowThePhysics(t *testing.T) {
	seconds := func(gpu, model string, gpus int, w sched.Work) float64 {
		cost := profile(t, gpu, model, gpus).Cost(true)
		return cost.Seconds(w)
	}
	// A small mixture's step is mostly the fixed time of its many kernels.
	reading := func(model string, w sched.Work) float64 {
		cost := profile(t, "h100", model, 1).Cost(true)
		return cost.Seconds(w) - cost.Step
	}
	var one, long, many, prefill sched.Work
	one.Add(1, 100)
	long.Add(1, 1_000_000)
	for range 256 {
		many.Add(1, 100)
	}
	prefill.Add(8192, 8192)
	for what, holds := range map[string]bool{
		"an empty step is free":                 seconds("h100", "qwen3-8b", 1, sched.Work{}) == 0,
		"no step beats reading the weights":     seconds("h100", "llama-3.1-8b", 1, one) > 15e9/3350e9,
		"no prefill beats the peak FLOPS":       seconds("h100", "llama-3.1-8b", 1, prefill) > 8192*14e9/989e12,
		"batching is nearly free":               seconds("h100", "qwen3-8b", 1, many) < 3*seconds("h100", "qwen3-8b", 1, one),
		"two GPUs help":                         seconds("h100", "qwen3-32b", 2, prefill) < 0.6*seconds("h100", "qwen3-32b", 1, prefill),
		"over PCIe they help less":              seconds("l40s", "qwen3-32b", 2, prefill) > 0.65*seconds("l40s", "qwen3-32b", 1, prefill),
		"a window bounds what is read":          seconds("h100", "gpt-oss-20b", 1, long)-seconds("h100", "gpt-oss-20b", 1, one) < 1.01*1.27*1e6*12*2048/3350e9,
		"full attention beside it reads all":    seconds("h100", "gpt-oss-20b", 1, long)-seconds("h100", "gpt-oss-20b", 1, one) > 1e6*12*2048/3350e9,
		"one token reads few experts":           reading("qwen3-30b-a3b", one) < reading("qwen3-32b", one)/5,
		"a full batch reads nearly all of them": seconds("h100", "qwen3-30b-a3b", 1, many) > 58e9/3350e9,
	} {
		if !holds {
			t.Errorf("not so: %s", what)
		}
	}
}

const llamaConfig = `"hidden_size":4096,"intermediate_size":14336,"max_position_embeddings":131072,"num_attention_heads":32,
	"num_hidden_layers":32,"num_key_value_heads":8,"vocab_size":128256,"torch_dtype":"bfloat16"`

func TestParseModel(t *testing.T) {
	llama, _ := FindModel("meta-llama/Meta-Llama-3.1-8B-Instruct")
	for config, want := range map[string]any{
		`{%s,"sliding_window":null,"head_dim":null}`:                llama,
		`{"text_config":{%s},"vision_config":{"hidden_size":1}}`:    llama,
		`{%s,"sliding_window":4096,"use_sliding_window":false}`:     llama,
		`{%s,"num_local_experts":8,"num_experts_per_tok":2}`:        llama.routed(8, 2),
		`{%s,"time_step_limit":[-Infinity,NaN,Infinity],"a":"NaN"}`: llama,
		`{%s,"model_type":"unheard_of"}`:                            llama,
		`{%s,"model_type":"unheard_of","sliding_window":4096}`:      "has a sliding window",
		`{%s,"layer_types":["full_attention","linear_attention"]}`:  "has linear_attention layers",
		`{%s,"mamba_d_state":16}`:                                   "has Mamba layers",
		`{%s,"kv_lora_rank":512}`:                                   "qk_rope_head_dim is 0 or missing",
		`{%s,"hidden_size":0}`:                                      "hidden_size is 0 or missing",
		`[{%s}]`:                                                    "not a Hugging Face config.json",
	} {
		got, err := ParseModel(llama.Name, fmt.Appendf(nil, config, llamaConfig))
		if text, fails := want.(string); fails && !strings.Contains(fmt.Sprint(err), text) || !fails && (err != nil || got != want) {
			t.Errorf("%s: got %+v, %v", config, got, err)
		}
	}
}

// FuzzFiles requires whatever is accepted to give finite times.
func FuzzFiles(f *testing.F) {
	valid := Profile{GPU: gpus[0], Model: models[0], TensorParallelSize: 2, Factors: DefaultFactors}
	text, _ := valid.Encode()
	if again, err := Decode(text); err != nil || *again != valid {
		f.Fatalf("a timing file reads back as %+v, %v", again, err)
	}
	f.Add(text)
	for _, m := range allModels()[len(models):] {
		shaped := Preset(gpus[0], m, 2)
		text, _ := shaped.Encode()
		if again, err := Decode(text); err != nil || *again != shaped {
			f.Fatalf("%s reads back as %+v, %v", m.Name, again, err)
		}
		f.Add(text)
	}
	f.Add([]byte("{" + llamaConfig + "}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		p, err := Decode(text)
		if err != nil {
			p = new(valid)
			if p.Model, err = ParseModel("fuzz", text); err != nil {
				return
			}
		}
		cost := p.Cost(false)
		if s := cost.Seconds(sched.Work{Seqs: 2, Tokens: 9, Context: 50, Pairs: 40}); !(s >= 0) || math.IsInf(s, 0) {
			t.Errorf("%+v gives %g s", p, s)
		}
	})
}
