package timing

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Model is the shape of a decoder-only transformer with gated MLPs.
type Model struct {
	Name            string  `json:"name"`
	Layers          int     `json:"num_hidden_layers"`
	Hidden          int     `json:"hidden_size"`
	Intermediate    int     `json:"intermediate_size"` // of one expert, if it has experts
	Heads           int     `json:"num_attention_heads"`
	KVHeads         int     `json:"num_key_value_heads"`
	HeadDim         int     `json:"head_dim"`
	Vocab           int     `json:"vocab_size"`
	MaxLen          int     `json:"max_position_embeddings"`
	TiedEmbeddings  bool    `json:"tie_word_embeddings,omitempty"`
	Experts         int     `json:"num_experts,omitempty"`
	ExpertsPerToken int     `json:"num_experts_per_tok,omitempty"`
	WeightBytes     float64 `json:"weight_bytes"` // of one weight
	KVBytes         float64 `json:"kv_bytes"`     // of one number in the KV cache
}

// parameters counts the layers' weights: those that every token uses, and those in experts.
func (m *Model) parameters() (dense, experts float64) {
	attention := 2 * m.Hidden * m.HeadDim * (m.Heads + m.KVHeads)
	mlp := 3 * m.Hidden * m.Intermediate
	if m.Experts == 0 {
		return float64(m.Layers) * float64(attention+mlp), 0
	}
	return float64(m.Layers) * float64(attention), float64(m.Layers*m.Experts) * float64(mlp)
}

func (m *Model) embedding() float64 { return float64(m.Vocab * m.Hidden) }

func (m *Model) validate() error {
	for _, v := range []struct {
		name          string
		value, lo, hi int
	}{
		{"num_hidden_layers", m.Layers, 1, 1 << 12}, {"hidden_size", m.Hidden, 1, 1 << 20},
		{"intermediate_size", m.Intermediate, 1, 1 << 22}, {"num_attention_heads", m.Heads, 1, 1 << 12},
		{"num_key_value_heads", m.KVHeads, 1, 1 << 12}, {"head_dim", m.HeadDim, 1, 1 << 16},
		{"vocab_size", m.Vocab, 1, 1 << 26}, {"max_position_embeddings", m.MaxLen, 2, 1 << 30},
		{"num_experts", m.Experts, 0, 1 << 16}, {"num_experts_per_tok", m.ExpertsPerToken, min(m.Experts, 1), m.Experts},
	} {
		if v.value < v.lo || v.value > v.hi {
			return fmt.Errorf("the model's %s is %d or missing: it must be from %d to %d", v.name, v.value, v.lo, v.hi)
		}
	}
	if !(m.WeightBytes > 0 && m.WeightBytes <= 8 && m.KVBytes > 0 && m.KVBytes <= 8) {
		return errors.New("the model's weight_bytes and kv_bytes must be above 0 and at most 8")
	}
	return nil
}

// hfConfig is what matters in a Hugging Face config.json.
type hfConfig struct {
	Model
	Text *json.RawMessage `json:"text_config"`

	LocalExperts    int `json:"num_local_experts"`
	RoutedExperts   int `json:"n_routed_experts"`
	MoEIntermediate int `json:"moe_intermediate_size"`
	Quantization    struct {
		Method string `json:"quant_method"`
		Bits   int    `json:"bits"`
		Groups map[string]struct {
			Weights struct {
				Bits int `json:"num_bits"`
			} `json:"weights"`
		} `json:"config_groups"`
	} `json:"quantization_config"`

	LayerTypes       []string `json:"layer_types"`
	SlidingWindow    int      `json:"sliding_window"`
	UseSlidingWindow *bool    `json:"use_sliding_window"`
	AttentionChunk   int      `json:"attention_chunk_size"`
	MambaState       int      `json:"mamba_d_state"`
	SSMState         int      `json:"ssm_state_size"`
	LinearInterval   int      `json:"full_attention_interval"`
	LatentRank       int      `json:"kv_lora_rank"`
}

// ParseModel reads a Hugging Face config.json. It refuses a model whose KV cache is not plain full attention.
func ParseModel(name string, config []byte) (Model, error) {
	var c hfConfig
	err := json.Unmarshal(config, &c)
	if err == nil && c.Text != nil {
		err = json.Unmarshal(*c.Text, &c)
	}
	if err != nil {
		return Model{}, fmt.Errorf("not a Hugging Face config.json: %w", err)
	}
	if kind := c.unsupported(); kind != "" {
		return Model{}, fmt.Errorf("the model has %.60s: hybrid models and other KV caches than full attention are not simulated", kind)
	}
	m := c.Model
	m.Name, m.KVBytes, m.WeightBytes = name, 2, c.weightBytes()
	m.KVHeads = cmp.Or(m.KVHeads, m.Heads)
	m.HeadDim = cmp.Or(m.HeadDim, m.Hidden/max(m.Heads, 1))
	if m.Experts = cmp.Or(m.Experts, c.LocalExperts, c.RoutedExperts); m.Experts > 0 {
		m.Intermediate = cmp.Or(c.MoEIntermediate, m.Intermediate)
	}
	return m, m.validate()
}

func (c *hfConfig) unsupported() string {
	other := slices.IndexFunc(c.LayerTypes, func(t string) bool { return t != "full_attention" && t != "attention" })
	switch {
	case other >= 0:
		return c.LayerTypes[other] + " layers"
	case c.MambaState > 0 || c.SSMState > 0:
		return "Mamba layers"
	case c.LinearInterval > 0:
		return "linear attention"
	case c.AttentionChunk > 0:
		return "chunked local attention"
	case c.LatentRank > 0:
		return "multi-head latent attention"
	case c.LayerTypes == nil && c.SlidingWindow > 0 && c.SlidingWindow < c.MaxLen && (c.UseSlidingWindow == nil || *c.UseSlidingWindow):
		return "a sliding window"
	}
	return ""
}

func (c *hfConfig) weightBytes() float64 {
	bits := c.Quantization.Bits
	for _, group := range c.Quantization.Groups {
		bits = max(bits, group.Weights.Bits)
	}
	if c.Quantization.Method == "fp8" {
		bits = 8
	}
	return float64(cmp.Or(bits, 16)) / 8
}
