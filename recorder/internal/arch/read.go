package arch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Config is what a config.json says.
type Config struct {
	Layers, Hidden, Intermediate, Heads, KVHeads, HeadDim, Vocab, MaxLen int
	Experts, ExpertsPerToken                                             int
	TiedEmbeddings                                                       bool
	// WeightBytes is the size of most weights, without their scales, and KVBytes that of a number in the KV cache.
	WeightBytes, KVBytes float64
	Shape                Shape
}

// reader builds a Config layer by layer.
type reader struct {
	fields
	Config
	family string // the model_type, without its suffix; "" if there is none
	quant  *quantization
	layer  int
	// formats holds the parameters of each part in each format.
	formats map[*Part]map[format]int64
}

// families are the model types that are known to keep nothing but what this package reads. Those of no other family are
// taken only if no key hints at more.
var families = strings.Fields(`llama mistral ministral ministral3 mixtral phi3 mimo qwen2 qwen2_moe qwen2_vl qwen2_5_vl qwen3 qwen3_moe
	qwen3_vl qwen3_vl_moe qwen3_next qwen3_5 qwen3_5_moe gemma gemma2 gemma3 gemma4 cohere2 gpt_oss llama4 glm4_moe glm4_moe_lite
	glm4v_moe glm_moe_dsa deepseek_v2 deepseek_v3 deepseek_v32 kimi_k2 kimi_linear minimax_m2 minimax_m3 minimax_m3_vl
	mimo_v2_flash nemotron_h nemotron-nas granitemoehybrid step3p5 step3p7`)

// defaults are the values that a family's configs leave out.
var defaults = map[string]map[string]any{
	"gemma":   {"tie_word_embeddings": true},
	"gemma2":  {"tie_word_embeddings": true, "sliding_window_pattern": 2.0, "sliding_window": 4096.0, "head_dim": 256.0},
	"cohere2": {"tie_word_embeddings": true, "sliding_window_pattern": 4.0, "sliding_window": 4096.0},
	"gemma3": {
		"tie_word_embeddings": true, "sliding_window_pattern": 6.0, "sliding_window": 4096.0, "head_dim": 256.0,
		"num_attention_heads": 8.0, "num_key_value_heads": 4.0, "vocab_size": 262208.0, "max_position_embeddings": 131072.0,
	},
	"gemma4":      {"tie_word_embeddings": true, "sliding_window_pattern": 6.0, "global_head_dim": 512.0},
	"llama4":      {"attention_chunk_size": 8192.0},
	"qwen3_next":  {"full_attention_interval": 4.0, "attn_output_gate": true},
	"qwen3_5":     {"full_attention_interval": 4.0, "attn_output_gate": true},
	"qwen3_5_moe": {"full_attention_interval": 4.0, "attn_output_gate": true},
	"nemotron_h":  {"mamba_ssm_cache_dtype": "float32"},
	"step3p5":     {"first_k_dense_replace": 3.0},
	"step3p7":     {"first_k_dense_replace": 3.0},
}

// features names what a key stands for, if its name holds that word. The first few are refused in any family.
var features = [][2]string{
	{"compress_ratio", "compressed attention"}, {"dsa_config", "sparse attention of another kind"},
	{"dual_chunk", "dual chunk attention"}, {"cross_attention_layers", "cross-attention"}, {"is_encoder_decoder", "an encoder"},
	{"index_kpool", "a pooled indexer"}, {"altup_num_inputs", "Gemma 3n's parallel streams"},

	{"mamba", "Mamba layers"}, {"ssm", "Mamba layers"}, {"state_size", "Mamba layers"}, {"linear_", "linear attention"},
	{"lightning", "linear attention"}, {"conv_", "convolution layers"}, {"lru_", "recurrent layers"}, {"rescale_every", "recurrent layers"},
	{"window", "a sliding window"}, {"chunk_size", "chunked attention"}, {"sparse", "sparse attention"}, {"index_", "sparse attention"},
	{"kv_shar", "layers that share KV"}, {"use_cla", "layers that share KV"}, {"multi_query", "multi-query attention"},
	{"kv_head", "KV heads"}, {"kv_channels", "KV heads"}, {"attention_groups", "KV heads"}, {"query_groups", "KV heads"},
	{"expert", "experts"}, {"hybrid", "layers of several kinds"}, {"attn_type", "layers of several kinds"},
	{"attn_layer", "layers of several kinds"}, {"attention_layers", "layers of several kinds"}, {"block_type", "layers of several kinds"},
	{"full_att", "layers of several kinds"}, {"block_configs", "layers of several kinds"}, {"total_ut_steps", "looped layers"},
}

const refusedInAnyFamily = 7

// Read reads a config.json, and the hf_quant_config.json beside it, which may be nil.
func Read(config, quantConfig []byte) (Config, error) {
	var err error
	top := parse(config, &err)
	if err != nil {
		return Config{}, fmt.Errorf("not a Hugging Face config.json: %w", err)
	}
	r := &reader{fields: textModel(top), formats: map[*Part]map[format]int64{}}
	r.family = strings.TrimSuffix(r.text("model_type"), "_text")
	for key, value := range defaults[r.family] {
		if _, given := r.values[key]; !given {
			r.values[key] = value
		}
	}
	r.refuse(features[:refusedInAnyFamily])
	quant := r.object("quantization_config", "compression_config")
	if len(quant.values) == 0 && quantConfig != nil && err == nil {
		if quant = parse(quantConfig, &err); err != nil {
			return Config{}, fmt.Errorf("the hf_quant_config.json beside it is not JSON: %w", err)
		}
	}
	if len(quant.values) == 0 && r.has("quantization") {
		r.fail(notSimulated(`MLX's quantisation (the key "quantization")`))
	}
	r.quant = readQuantization(quant)
	r.readSizes()
	for r.layer = 0; r.layer < r.Layers && err == nil; r.layer++ {
		r.readLayer()
	}
	if !r.known() {
		r.refuse(features)
	}
	if err != nil {
		return Config{}, err
	}
	r.readEmbeddings()
	r.chooseFormats()
	r.KVBytes = r.quant.kvBytes
	return r.Config, cmp.Or(err, r.Shape.Validate())
}

// textModel lays a multimodal config's text model over the rest.
func textModel(top fields) fields {
	all := map[string]any{}
	maps.Copy(all, top.values)
	for key, value := range top.object("text_config", "llm_config", "language_config").values {
		if value != nil || all[key] == nil {
			all[key] = value
		}
	}
	return top.within(all)
}

func (r *reader) known() bool { return slices.Contains(families, r.family) }

// refuse fails at a key that is switched on, has not been read, and stands for one of the features.
func (r *reader) refuse(features [][2]string) {
	for _, key := range slices.Sorted(maps.Keys(r.values)) {
		i := slices.IndexFunc(features, func(f [2]string) bool { return strings.Contains(key, f[0]) })
		if i < 0 || r.read[key] || slices.Contains([]string{"<nil>", "false", "0", "", "[]", "map[]"}, fmt.Sprint(r.values[key])) {
			continue
		}
		r.fail(notSimulated("%s (%.60s, with model_type %.60q)", features[i][1], key, r.family))
	}
}

func (r *reader) readSizes() {
	architecture := fmt.Sprint(r.list("architectures"))
	for _, word := range []string{"MaskedLM", "Classification", "BertModel", "RobertaModel"} {
		if strings.Contains(architecture, word) {
			r.fail(fmt.Errorf("the model, %.80s, does not generate text: pooling models are not simulated", architecture))
		}
	}
	if r.family == "nemotron_h" {
		r.Layers = max(len(r.list("layers_block_type")), len(r.text("hybrid_override_pattern")))
	}
	if r.Layers == 0 {
		r.Layers = r.need("num_hidden_layers")
	}
	r.Hidden, r.Heads, r.Vocab = r.need("hidden_size"), r.need("num_attention_heads"), r.need("vocab_size")
	if r.Layers > maxLayers || r.Hidden > 1<<20 || r.Vocab > 1<<26 {
		r.fail(fmt.Errorf("the model is too large: at most %d layers, a hidden_size of %d and a vocab_size of %d are simulated", maxLayers, 1<<20, 1<<26))
	}
	if patterns := r.quant.patterns(); patterns*r.Layers > maxMatches {
		r.fail(fmt.Errorf("the model's quantisation has %d patterns, which is too many for %d layers", patterns, r.Layers))
	}
	r.MaxLen = r.need("max_position_embeddings", "model_max_length", "max_seq_len", "seq_length")
	r.KVHeads = cmp.Or(r.number("num_key_value_heads"), r.Heads)
	if r.family == "step3p5" || r.family == "step3p7" {
		r.KVHeads = r.numberOr(r.KVHeads, "num_attention_groups")
	}
	r.HeadDim = cmp.Or(r.number("head_dim", "attention_head_dim"), r.Hidden/r.Heads)
	r.TiedEmbeddings = r.flag("tie_word_embeddings")
	r.Intermediate = r.number("intermediate_size")
	if r.Experts = r.number("num_experts", "num_local_experts", "n_routed_experts", "moe_num_experts"); r.Experts > 0 {
		r.ExpertsPerToken = r.need("num_experts_per_tok", "num_experts_per_token", "top_k_experts", "moe_top_k")
		r.Intermediate = r.need("moe_intermediate_size", "expert_intermediate_size", "intermediate_size")
	}
}

func (r *reader) readLayer() {
	switch r.family {
	case "nemotron_h":
		r.nemotronLayer()
	case "nemotron-nas":
		r.searchedLayer()
	default:
		r.mixer()
		r.feedForward()
	}
}

// nemotronLayer reads a layer that is either a mixer or a feed-forward block.
func (r *reader) nemotronLayer() {
	kind := r.at(r.layer, "layers_block_type")
	if pattern := r.text("hybrid_override_pattern"); kind == "" && r.layer < len(pattern) {
		kind = pattern[r.layer : r.layer+1]
	}
	switch kind {
	case "M", "mamba", "linear_attention":
		r.mamba2()
	case "*", "attention", "full_attention":
		r.attention(r.fullAttention())
	case "-", "mlp":
		r.Shape.Sublayers++
		r.mlp(r.need("intermediate_size"))
	case "E", "moe":
		r.Shape.Sublayers++
		r.experts()
	default:
		r.fail(notSimulated("%.60q layers in its hybrid_override_pattern or layers_block_type", kind))
	}
}

// searchedLayer reads a layer that has sizes of its own, found by architecture search.
func (r *reader) searchedLayer() {
	blocks := r.list("block_configs")
	if r.layer >= len(blocks) {
		r.fail(fmt.Errorf("the model's block_configs has %d entries, which is fewer than its layers", len(blocks)))
		return
	}
	block := r.within(blocks[r.layer])
	attention, ffn := block.object("attention"), block.object("ffn")
	if attention.flag("replace_with_linear") || ffn.flag("replace_with_linear") || attention.has("window_length") {
		r.fail(notSimulated("replace_with_linear or window_length in its block_configs"))
	}
	if !attention.flag("no_op") {
		m := r.fullAttention()
		m.KVHeads = r.Heads / attention.need("n_heads_in_group")
		r.KVHeads = m.KVHeads
		r.attention(m)
	}
	if !ffn.flag("no_op") {
		times, _ := get[float64](ffn, "a number", "ffn_mult")
		width := cmp.Or(ffn.number("intermediate_size"), ceilDiv(int(2*min(max(times, 0), 64)*float64(r.Hidden)/3), 256)*256)
		r.Intermediate = max(r.Intermediate, width)
		r.Shape.Sublayers++
		r.mlp(width)
	}
}

func (r *reader) readEmbeddings() {
	table := size(r.Vocab, r.Hidden)
	r.count(&r.Shape.Head, table, r.quant.ofHead())
	if !r.TiedEmbeddings {
		r.count(&r.Shape.Embedding, table, unquantized)
	}
	if width := r.number("hidden_size_per_layer_input") * r.Layers; width > 0 {
		r.count(&r.Shape.Embedding, size(r.numberOr(r.Vocab, "vocab_size_per_layer_input"), width), unquantized)
		r.count(&r.Shape.MLP, size(3, r.Hidden, width), unquantized)
	}
}

// size multiplies, and stops at a size that Validate refuses, so that no sum of sizes overflows.
func size(factors ...int) int64 {
	product := 1.0
	for _, f := range factors {
		product *= float64(f)
	}
	return int64(min(max(product, 0), maxBytes+1<<10))
}

// matrix counts one of this layer's weights, by the names that checkpoints give its module and itself.
func (r *reader) matrix(part *Part, params int64, modules []string, names ...string) {
	var paths []string
	for _, module := range modules {
		for _, name := range names {
			paths = append(paths, fmt.Sprintf("layers.%d.%s.%s", r.layer, module, name))
		}
	}
	r.count(part, params, r.quant.of(paths))
}

func (r *reader) count(part *Part, params int64, f format) {
	if params == 0 || part.Params > maxBytes {
		return
	}
	part.Params += params
	part.Bytes += int64(float64(params) * (f.bits + f.scaleBits) / 8)
	if r.formats[part] == nil {
		r.formats[part] = map[format]int64{}
	}
	r.formats[part][f] += params
}

// chooseFormats names each part, and the whole, after the format that most of its weights have.
func (r *reader) chooseFormats() {
	commonest := func(params map[format]int64) format {
		return slices.MaxFunc(slices.Collect(maps.Keys(params)), func(a, b format) int {
			return cmp.Or(cmp.Compare(params[a], params[b]), cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)))
		})
	}
	layers := map[format]int64{unquantized: 0}
	for part, params := range r.formats {
		f := commonest(params)
		part.Format, part.Math = f.name, f.math
		if part != &r.Shape.Head && part != &r.Shape.Embedding {
			layers[f] += part.Params
		}
	}
	r.WeightBytes = commonest(layers).bits / 8
}
