package timing

import (
	"errors"
	"fmt"

	"github.com/kvreel/kvreel/recorder/internal/arch"
	"github.com/kvreel/kvreel/recorder/internal/kvspec"
	"github.com/kvreel/kvreel/recorder/sim/sched"
)

// Model is a language model. Without a Shape, it is a decoder-only transformer with full attention and gated MLPs.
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
	// Shape describes any other model, and one whose weights are quantised. It then counts, and not WeightBytes.
	Shape arch.Shape `json:"shape,omitzero"`
}

// Architecture returns Shape, or that of the plain transformer which the other fields describe.
func (m *Model) Architecture() arch.Shape {
	if m.Shape != (arch.Shape{}) {
		return m.Shape
	}
	part := func(params int) arch.Part {
		if params == 0 {
			return arch.Part{}
		}
		p := arch.Part{Params: int64(params), Bytes: int64(float64(params) * m.WeightBytes), Math: "bf16"}
		if m.WeightBytes == 2 { // any other size is an old timing file's, which does not name the format
			p.Format = "bf16"
		}
		return p
	}
	s := arch.Shape{Attention: part(m.Layers * 2 * m.Hidden * m.HeadDim * (m.Heads + m.KVHeads)), Head: part(m.Vocab * m.Hidden), Sublayers: 2 * m.Layers}
	s.Mixers[0] = arch.Mixer{Kind: kvspec.FullAttention, Layers: m.Layers, Heads: m.Heads, KVHeads: m.KVHeads, KeyDim: m.HeadDim, ValueDim: m.HeadDim}
	if !m.TiedEmbeddings {
		s.Embedding = s.Head
	}
	if mlp := m.Layers * 3 * m.Hidden * m.Intermediate; m.Experts == 0 {
		s.MLP = part(mlp)
	} else {
		s.Experts, s.ExpertLayers = part(mlp*m.Experts), m.Layers
	}
	return s
}

// Reach returns how far back the layers look that do not attend to every token. Of several, the longest counts.
func (m *Model) Reach() (reach sched.Reach) {
	for _, mixer := range m.Architecture().Mixers {
		if tokens := max(mixer.Window, mixer.TopK); tokens > reach.Tokens {
			reach = sched.Reach{Tokens: tokens, Chunked: mixer.Kind == kvspec.ChunkedLocal}
		}
	}
	return reach
}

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
	if m.Shape != (arch.Shape{}) {
		return m.Shape.Validate()
	}
	if weights := 3 * float64(m.Layers) * float64(m.Hidden) * (float64(max(m.Experts, 1)*m.Intermediate) + float64(m.HeadDim*(m.Heads+m.KVHeads))); weights > 1<<53 {
		return fmt.Errorf("the model has about %.0e parameters, which is impossibly many", weights)
	}
	return nil
}

// ParseModel reads a Hugging Face config.json. It refuses by name what is not simulated.
func ParseModel(name string, config []byte) (Model, error) {
	return ParseQuantizedModel(name, config, nil)
}

// ParseQuantizedModel is ParseModel with the hf_quant_config.json that lies beside the config, or nil if none does.
func ParseQuantizedModel(name string, config, quantConfig []byte) (Model, error) {
	c, err := arch.Read(config, quantConfig)
	if err != nil {
		return Model{}, err
	}
	m := Model{
		Name: name, Layers: c.Layers, Hidden: c.Hidden, Intermediate: c.Intermediate, Heads: c.Heads, KVHeads: c.KVHeads,
		HeadDim: c.HeadDim, Vocab: c.Vocab, MaxLen: c.MaxLen, TiedEmbeddings: c.TiedEmbeddings, Experts: c.Experts,
		ExpertsPerToken: c.ExpertsPerToken, WeightBytes: c.WeightBytes, KVBytes: c.KVBytes,
	}
	// A plain model stays equal to its preset, which leaves out the routers.
	plain := m.Architecture()
	if routers := int64(m.Layers * m.Hidden * m.Experts); routers > 0 && c.Shape.MLP.Params == routers {
		plain.MLP = c.Shape.MLP
	}
	if plain != c.Shape {
		m.Shape = c.Shape
	}
	return m, m.validate()
}
