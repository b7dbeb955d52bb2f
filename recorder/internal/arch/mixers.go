package arch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/internal/kvspec"
)

// What checkpoints call a layer's mixer.
var (
	attentionModules = []string{"self_attn", "mixer"}
	mambaModules     = []string{"linear_attn", "mamba", "mixer"}
)

// mixer reads this layer's attention, or what it has in its place.
func (r *reader) mixer() {
	m := r.fullAttention()
	switch kind := r.layerType(); {
	case kind == "linear_attention" && r.family == "kimi_linear":
		r.deltaAttention()
	case kind == "linear_attention" && r.known() && r.has("linear_num_value_heads"):
		r.gatedDeltaNet()
	case (kind == "mamba" || kind == "linear_attention") && r.family == "granitemoehybrid":
		r.mamba2()
	case kind == "sliding_attention" && !r.has("kv_lora_rank"):
		m.Kind, m.Window = kvspec.SlidingWindow, r.need("sliding_window", "sliding_window_size")
		if r.family == "cohere2" {
			m.Window++ // its sliding_window leaves out the token itself
		}
		m.Heads = r.numberOr(m.Heads, "swa_num_attention_heads", "num_sliding_attention_heads")
		if other := r.object("attention_other_setting"); other.text("attention_type") == kind {
			m.Heads = other.numberOr(m.Heads, "num_attention_heads")
		}
		m.KVHeads = r.numberOr(r.KVHeads, "swa_num_key_value_heads")
		m.KeyDim = r.numberOr(r.HeadDim, "swa_head_dim")
		m.ValueDim = r.numberOr(m.KeyDim, "swa_v_head_dim", "v_head_dim")
		r.attention(m)
	case kind == "chunked_attention" && r.family == "llama4":
		m.Kind, m.Window = kvspec.ChunkedLocal, r.need("attention_chunk_size")
		r.attention(m)
	case kind == "minimax_m3_sparse":
		r.blockSparseAttention(m)
	case !slices.Contains([]string{"full_attention", "attention", "deepseek_sparse_attention", "indexed_attention"}, kind):
		r.fail(notSimulated("%.60s layers (with model_type %.60q)", kind, r.family))
	case r.number("kv_lora_rank") > 0:
		r.latentAttention()
	default:
		r.attention(m)
	}
}

// layerType returns this layer's entry in layer_types, or what it would be.
func (r *reader) layerType() string {
	unlessFull := func(full bool, kind string) string {
		if full {
			return "full_attention"
		}
		return kind
	}
	lastOf := func(key string) bool { return (r.layer+1)%r.need(key) == 0 }
	windowOff := r.has("use_sliding_window") && !r.flag("use_sliding_window") || strings.HasPrefix(r.family, "qwen") && !r.flag("use_sliding_window")
	if windowOff || r.has("layer_types") { // these then say nothing more
		r.read["sliding_window"], r.read["sliding_window_pattern"], r.read["max_window_layers"] = true, true, true
	}
	switch sparse := r.object("sparse_attention_config"); {
	case r.family == "llama4" && len(r.list("no_rope_layers")) > 0:
		return unlessFull(r.at(r.layer, "no_rope_layers") == "0" || !r.has("attention_chunk_size"), "chunked_attention")
	case r.family == "llama4":
		return unlessFull((r.layer+1)%max(r.numberOr(4, "no_rope_layer_interval"), 1) == 0 || !r.has("attention_chunk_size"), "chunked_attention")
	case len(sparse.values) > 0 && !strings.HasPrefix(r.family, "minimax_m3"):
		return "sparse_attention_config"
	case r.has("layer_types"):
		return r.at(r.layer, "layer_types")
	case len(sparse.values) > 0:
		return unlessFull(sparse.at(r.layer, "sparse_attention_freq") != "1", "minimax_m3_sparse")
	case r.family == "kimi_linear":
		return unlessFull(!slices.Contains(r.object("linear_attn_config").list("kda_layers"), any(float64(r.layer+1))), "linear_attention")
	case r.family == "mimo_v2_flash":
		return unlessFull(r.at(r.layer, "hybrid_layer_pattern") != "1", "sliding_attention")
	case r.family == "gpt_oss":
		return unlessFull(r.layer%2 == 1, "sliding_attention")
	case r.family != "" && !r.known(): // which layers have a window, say, is in that family's code
		return "full_attention"
	case r.has("full_attention_interval"):
		return unlessFull(lastOf("full_attention_interval"), "linear_attention")
	case windowOff || r.number("sliding_window") == 0:
		return "full_attention"
	case r.has("sliding_window_pattern"):
		return unlessFull(lastOf("sliding_window_pattern"), "sliding_attention")
	case r.number("max_window_layers") > 0:
		return "max_window_layers"
	}
	return "sliding_attention"
}

func (r *reader) fullAttention() Mixer {
	m := Mixer{Kind: kvspec.FullAttention, Heads: r.Heads, KVHeads: r.KVHeads, KeyDim: r.numberOr(r.HeadDim, "global_head_dim")}
	m.ValueDim = r.numberOr(m.KeyDim, "v_head_dim")
	if r.flag("attention_k_eq_v") {
		m.KVHeads = r.numberOr(m.KVHeads, "num_global_key_value_heads")
	}
	// Newer configs give these for each layer that differs, by its number, which may have leading zeros.
	layers := r.object("per_layer_config")
	for digits := range 4 {
		own := layers.object(fmt.Sprintf("%0*d", digits+1, r.layer))
		if len(own.values) == 0 {
			continue
		}
		m.KeyDim, m.KVHeads = own.numberOr(r.HeadDim, "head_dim"), own.numberOr(r.KVHeads, "num_key_value_heads")
		m.ValueDim = m.KeyDim
		for key := range own.values {
			if !own.read[key] || r.family != "gemma4" || r.layerType() != "full_attention" {
				r.fail(notSimulated("a per_layer_config other than Gemma 4's, which sets the heads of full attention"))
			}
		}
	}
	return m
}

// add counts this layer as one of that kind. Its Borrowers and Indexers are 0 or 1.
func (r *reader) add(m Mixer) {
	r.Shape.Sublayers++
	for i, other := range r.Shape.Mixers {
		same := m
		same.Layers, same.Borrowers, same.Indexers = other.Layers, other.Borrowers, other.Indexers
		if other.Layers == 0 || other == same {
			same.Layers, same.Borrowers, same.Indexers = other.Layers+1, other.Borrowers+m.Borrowers, other.Indexers+m.Indexers
			r.Shape.Mixers[i] = same
			return
		}
	}
	r.fail(notSimulated("more than %d kinds of attention layer", len(r.Shape.Mixers)))
}

func (r *reader) attentionMatrix(name string, rows, columns int) {
	r.matrix(&r.Shape.Attention, size(rows, columns), attentionModules, name)
}

func (r *reader) borrowsKV() bool {
	return r.family == "gemma4" && r.layer >= r.Layers-r.number("num_kv_shared_layers")
}

func (r *reader) attention(m Mixer) {
	queries := m.Heads * m.KeyDim
	if r.flag("attn_output_gate", "attention_output_gate") {
		queries *= 2
	}
	r.attentionMatrix("q_proj", r.Hidden, queries)
	r.attentionMatrix("o_proj", r.Hidden, m.Heads*m.ValueDim)
	if r.borrowsKV() {
		m.Borrowers = 1
	} else {
		r.attentionMatrix("k_proj", r.Hidden, m.KVHeads*m.KeyDim)
		r.attentionMatrix("v_proj", r.Hidden, m.KVHeads*m.ValueDim)
	}
	r.add(m)
}

// blockSparseAttention is MiniMax M3's: whole blocks are chosen by one index key a token, in 16 bits.
func (r *reader) blockSparseAttention(m Mixer) {
	f := r.object("sparse_attention_config")
	if len(f.values) == 0 {
		f = r.fields
	}
	dim := f.need("sparse_index_dim", "index_head_dim")
	m.Align, m.Indexers, m.IndexBytes = f.need("sparse_block_size", "index_block_size"), 1, 2*dim
	m.TopK, m.IndexHeads = m.Align*f.need("sparse_topk_blocks", "index_topk_blocks"), f.need("sparse_num_index_heads", "index_n_heads")
	r.attentionMatrix("index_q_proj", r.Hidden, m.IndexHeads*dim)
	r.attentionMatrix("index_k_proj", r.Hidden, dim)
	r.attention(m)
}

func (r *reader) latentAttention() {
	rank, rope, plain := r.need("kv_lora_rank"), r.need("qk_rope_head_dim"), r.numberOr(r.HeadDim, "qk_nope_head_dim")
	m := Mixer{Kind: kvspec.FullAttention, Heads: r.Heads, KVHeads: 1, KeyDim: plain + rope, ValueDim: r.numberOr(plain, "v_head_dim"), Latent: rank + rope}
	queryRank := r.number("q_lora_rank")
	if queryRank > 0 {
		r.attentionMatrix("q_a_proj", r.Hidden, queryRank)
		r.attentionMatrix("q_b_proj", queryRank, m.Heads*m.KeyDim)
	} else {
		r.attentionMatrix("q_proj", r.Hidden, m.Heads*m.KeyDim)
	}
	r.attentionMatrix("kv_a_proj_with_mqa", r.Hidden, m.Latent)
	r.attentionMatrix("kv_b_proj", rank, m.Heads*(plain+m.ValueDim))
	r.attentionMatrix("o_proj", r.Hidden, m.Heads*m.ValueDim)
	if r.flag("mla_use_output_gate") {
		r.attentionMatrix("g_proj", r.Hidden, m.Heads*m.ValueDim)
	}
	if m.TopK = r.number("index_topk"); m.TopK > 0 {
		// An index key is in FP8, with a 4-byte scale for every 128 numbers.
		dim := r.need("index_head_dim")
		m.Align, m.IndexHeads, m.IndexBytes = 64, r.need("index_n_heads"), dim+dim/128*4
		if r.hasIndexer() {
			m.Indexers = 1
			r.attentionMatrix("indexer.wq_b", cmp.Or(queryRank, r.Hidden), m.IndexHeads*dim)
			r.attentionMatrix("indexer.wk", r.Hidden, dim)
			r.count(&r.Shape.Attention, size(r.Hidden, m.IndexHeads), unquantized)
		}
	}
	r.add(m)
}

// hasIndexer reports whether this layer chooses its own tokens, and does not take an earlier layer's choice.
func (r *reader) hasIndexer() bool {
	if r.has("indexer_types") {
		return r.at(r.layer, "indexer_types") != "shared"
	}
	if pattern, isText := r.values["index_topk_pattern"].(string); isText {
		return r.layer >= len(pattern) || pattern[r.layer] != 'S'
	}
	if pattern := r.list("index_topk_pattern"); pattern != nil {
		return r.layer >= len(pattern) || pattern[r.layer] != "S"
	}
	return max(r.layer-r.numberOr(2, "index_skip_topk_offset")+1, 0)%max(r.number("index_topk_freq"), 1) == 0
}

// stateNumber returns the bytes of the type that a key names for the state. It is the model's own by default.
func (r *reader) stateNumber(key string) int {
	switch dtype := r.text(key); dtype {
	case "float32":
		return 4
	case "", "auto", "float16", "bfloat16":
	default:
		r.fail(notSimulated("a Mamba state of type %.40q", dtype))
	}
	return 2
}

func (r *reader) mamba2() {
	m := Mixer{
		Kind: kvspec.Mamba, Align: 1, StateNumber: 2, ConvKernel: r.need("conv_kernel", "mamba_d_conv"),
		Heads: r.need("mamba_num_heads", "mamba_n_heads"), KVHeads: r.need("n_groups", "mamba_n_groups"),
		KeyDim: r.need("ssm_state_size", "mamba_d_state"), ValueDim: r.need("mamba_head_dim", "mamba_d_head"),
	}
	if r.family == "nemotron_h" {
		m.StateNumber = r.stateNumber("mamba_ssm_cache_dtype")
	}
	r.matrix(&r.Shape.Mamba, size(r.Hidden, 2*m.Heads*m.ValueDim+2*m.KVHeads*m.KeyDim+m.Heads), mambaModules, "in_proj")
	r.matrix(&r.Shape.Mamba, size(r.Hidden, m.Heads, m.ValueDim), mambaModules, "out_proj")
	r.add(m)
}

func (r *reader) gatedDeltaNet() {
	m := Mixer{
		Kind: kvspec.Mamba, Align: 64, StateNumber: 2, ConvKernel: r.need("linear_conv_kernel_dim"),
		Heads: r.need("linear_num_value_heads"), KVHeads: r.need("linear_num_key_heads"),
		KeyDim: r.need("linear_key_head_dim"), ValueDim: r.need("linear_value_head_dim"),
	}
	if strings.HasPrefix(r.family, "qwen3_5") { // vLLM ignores the key in Qwen3-Next
		m.StateNumber = r.stateNumber("mamba_ssm_dtype")
	}
	r.matrix(&r.Shape.Mamba, size(r.Hidden, 2*m.Heads*m.ValueDim+2*m.KVHeads*m.KeyDim), mambaModules, "in_proj_qkv", "in_proj_qkvz")
	r.matrix(&r.Shape.Mamba, size(r.Hidden, 2, m.Heads), mambaModules, "in_proj_a", "in_proj_ba")
	r.matrix(&r.Shape.Mamba, size(r.Hidden, m.Heads, m.ValueDim), mambaModules, "out_proj")
	r.add(m)
}

// deltaAttention is Kimi's linear attention.
func (r *reader) deltaAttention() {
	f := r.object("linear_attn_config")
	heads, dim := f.need("num_heads"), f.need("head_dim")
	m := Mixer{
		Kind: kvspec.Mamba, Align: 64, StateNumber: 4, ConvKernel: f.need("short_conv_kernel_size"),
		Heads: heads, KVHeads: heads, KeyDim: dim, ValueDim: dim,
	}
	lowRank := size(dim, r.Hidden+heads*dim)
	gate := lowRank
	if f.flag("use_full_rank_gate") {
		gate = size(r.Hidden, heads, dim)
	}
	for _, name := range []string{"q_proj", "k_proj", "v_proj", "o_proj"} {
		r.matrix(&r.Shape.Mamba, size(r.Hidden, heads, dim), attentionModules, name)
	}
	r.matrix(&r.Shape.Mamba, gate, attentionModules, "g_proj", "g_b_proj")
	r.matrix(&r.Shape.Mamba, lowRank+size(r.Hidden, heads), attentionModules, "f_b_proj")
	r.add(m)
}
