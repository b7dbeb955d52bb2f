package arch

import (
	"fmt"
	"strings"
	"testing"
)

// small has two layers: a dense one, and one with 4 experts and a shared one.
const small = `"model_type":"glm4_moe","num_hidden_layers":2,"hidden_size":1024,"intermediate_size":2048,"num_attention_heads":8,
	"vocab_size":1000,"max_position_embeddings":4096,"n_routed_experts":4,"n_shared_experts":1,"num_experts_per_tok":2,
	"moe_intermediate_size":4096,"first_k_dense_replace":1`

func TestQuantization(t *testing.T) {
	group := func(weights, rest string) string {
		return `{"quant_method":"compressed-tensors","config_groups":{"g":{"targets":["Linear"],"weights":{` + weights + `}` + rest + `}`
	}
	// Each wants the bits of a weight in attention, routed experts, shared experts and the head; then how experts multiply, and KV bytes.
	for quant, want := range map[string]string{
		`{}`:                            "16 16 16 16 bf16 2",
		`{"quant_method":"fp8"}`:        "8 8 8 16 fp8 2",
		`{"quant_method":"fbgemm_fp8"}`: "8 8 8 16 fp8 2",
		`{"quant_method":"fp8","modules_to_not_convert":["gate","self_attn"]}`:                 "16 8 8 16 fp8 2",
		`{"quant_method":"fp8","ignored_layers":["model.layers.0.self_attn"]}`:                 "12 8 8 16 fp8 2",
		`{"quant_method":"fp8","ignored_layers":["vision.layers.0.self_attn","mtp.*"]}`:        "8 8 8 16 fp8 2",
		`{"quant_method":"awq","bits":4,"group_size":128}`:                                     "4.125 4.125 4.125 16 bf16 2",
		`{"quant_method":"gptq","bits":8,"group_size":-1}`:                                     "8 8 8 16 bf16 2",
		`{"quant_method":"bitsandbytes","load_in_4bit":true}`:                                  "4.5 4.5 4.5 16 bf16 2",
		`{"quant_method":"bitsandbytes","load_in_4bit":false,"load_in_8bit":true}`:             "8 8 8 16 int8 2",
		`{"quant_method":"mxfp4","modules_to_not_convert":["model.layers.*.self_attn"]}`:       "16 4.25 4.25 16 bf16 2",
		`{"quant_method":"modelopt","quant_algo":"FP8","kv_cache_scheme":"FP8"}`:               "8 8 8 16 fp8 1",
		`{"quantization":{"quant_algo":"NVFP4","kv_cache_quant_algo":"FP8"}}`:                  "4.5 4.5 4.5 16 fp4 1",
		`{"quantization":{"quant_algo":"NVFP4","exclude_modules":["*.mlp.shared_experts.*"]}}`: "4.5 4.5 16 16 fp4 2",
		`{"quantization":{"quant_algo":"NVFP4","exclude_modules":["model.layers.1*"]}}`:        "10.25 16 16 16 bf16 2",
		`{"quantization":{"quant_algo":"MIXED_PRECISION","quantized_layers":{"lm_head":{"quant_algo":"FP8"},
			"model.language_model.layers.1.mlp.experts":{"quant_algo":"W4A16_NVFP4"}}}}`: "16 4.5 16 8 bf16 2",
		group(`"num_bits":4,"type":"int","group_size":32`, `}`) +
			`,"ignore":["re:.*self_attn.*","re:.*mlp\\.(gate|up|down)_proj"]}`: "16 4.5 4.5 16 bf16 2",
		group(`"num_bits":8,"type":"float"`, `,"input_activations":{"num_bits":8,"type":"float"}}`) +
			`,"kv_cache_scheme":{"num_bits":8,"type":"float"}}`: "8 8 8 16 fp8 1",
	} {
		inline, err := Read(fmt.Appendf(nil, `{%s,"quantization_config":%s}`, small, quant), nil)
		beside, errBeside := Read([]byte("{"+small+"}"), []byte(quant))
		if err != nil || errBeside != nil || inline != beside {
			t.Errorf("%s: %v, %v; or it is read differently beside the config", quant, err, errBeside)
			continue
		}
		s := &inline.Shape
		bits := func(p Part) float64 { return 8 * float64(p.Bytes) / float64(p.Params) }
		got := fmt.Sprintf("%g %g %g %g %s %g", bits(s.Attention), bits(s.Experts), bits(s.SharedExperts), bits(s.Head), s.Experts.Math, inline.KVBytes)
		if got != want || bits(s.Embedding) != 16 {
			t.Errorf("%s: %s, not %s", quant, got, want)
		}
	}
}

func TestWhatIsNotUnderstoodIsRefusedByName(t *testing.T) {
	for extra, want := range map[string]string{
		`"compress_ratios":[0,4]`:                                                      "compressed attention (compress_ratios",
		`"layer_types":["conv","full_attention"]`:                                      "conv layers",
		`"layer_types":["full_attention"]`:                                             "fewer than its layers",
		`"model_type":"jamba","mamba_d_state":16`:                                      `Mamba layers (mamba_d_state, with model_type "jamba")`,
		`"model_type":null,"ssm_state_size":128,"time_step_limit":[0,Infinity]`:        "Mamba layers (ssm_state_size",
		`"model_type":"falcon","multi_query":true`:                                     "multi-query attention",
		`"model_type":"gemma3n_text","num_kv_shared_layers":1`:                         "layers that share KV",
		`"model_type":"nemotron_h","hybrid_override_pattern":"*X"`:                     `"X" layers`,
		`"model_type":"nemotron_h","hybrid_override_pattern":"--"`:                     "no attention layer",
		`"sliding_window":64,"use_sliding_window":true,"max_window_layers":1`:          "max_window_layers",
		`"per_layer_config":{"1":{"sliding_window":8}}`:                                "a per_layer_config other than",
		`"architectures":["BertForMaskedLM"]`:                                          "pooling models",
		`"hidden_size":"wide"`:                                                         `hidden_size is "wide": it must be a whole number`,
		`"quantization":{"group_size":64,"bits":4}`:                                    "MLX's quantisation",
		`"num_hidden_layers":1e9`:                                                      "at most 4096 layers",
		`"quantization_config":{"quant_method":"hqq"}`:                                 `quantisation method "hqq"`,
		`"quantization_config":{"quant_algo":"INT3"}`:                                  `quant_algo "INT3"`,
		`"quantization_config":{"quant_algo":"MIXED_PRECISION"}`:                       "no quantized_layers",
		`"quantization_config":{"quant_algo":"NVFP4","kv_cache_quant_algo":"NVFP4"}`:   `KV cache of type "NVFP4"`,
		`"quantization_config":{"quant_method":"fp8","ignore":["re:(?!model).*proj"]}`: "pattern that cannot be read",
	} {
		if _, err := Read([]byte("{"+small+","+extra+"}"), nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v, not %q", extra, err, want)
		}
	}
}

// FuzzRead requires whatever is accepted to have a layout with positive sizes, or to be refused one.
func FuzzRead(f *testing.F) {
	for _, c := range answeredCases(f) {
		f.Add([]byte(c.Config))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		c, err := Read(text, nil)
		if err != nil {
			return
		}
		layout, err := c.Shape.Layout(Engine{GPUs: 2, KVBytes: 1, BlockSize: 16, PrefixCaching: true})
		if err == nil && (layout.BlockBytes < 1 || HashBlockSize(layout.Groups) < 1) {
			t.Errorf("%+v", layout)
		}
	})
}
