// Package arch reads a model's config.json, and works out its weights and the KV cache that vLLM gives it.
package arch

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/internal/kvspec"
)

// Shape is a text model, part by part. It is comparable, and is stored in timing files.
type Shape struct {
	// Mixers are the kinds of attention or Mamba layer, in the order in which they first appear. The rest are zero.
	Mixers [4]Mixer `json:"mixers"`

	Attention     Part `json:"attention,omitzero"` // with any indexer
	Mamba         Part `json:"mamba,omitzero"`
	MLP           Part `json:"mlp,omitzero"` // dense ones, and the experts' routers
	Experts       Part `json:"experts,omitzero"`
	SharedExperts Part `json:"shared_experts,omitzero"`
	Embedding     Part `json:"embedding,omitzero"` // tables that are looked up, apart from one that is also the Head
	Head          Part `json:"head,omitzero"`

	ExpertLayers int `json:"expert_layers,omitempty"`
	// Sublayers counts mixers and feed-forward blocks. With tensor parallelism, each ends in an all-reduce.
	Sublayers int `json:"sublayers"`
}

// Part is the weights of one kind, over all layers and GPUs. Norms and biases are left out.
type Part struct {
	Params int64 `json:"params"`
	Bytes  int64 `json:"bytes"` // with the scales of quantised weights
	// Format is how most of them are stored: bf16 (any 16 bits), fp8, mxfp8, nvfp4, mxfp4, nf4, or int and its bits.
	Format string `json:"format"`
	// Math is the type in which the checkpoint has those multiply: bf16, fp8, int8 or fp4. A GPU that lacks it uses bf16.
	Math string `json:"math"`
}

// Mixer is the layers that mix tokens in one way.
type Mixer struct {
	Kind   string `json:"kind,omitempty"` // one of kvspec's
	Layers int    `json:"layers,omitempty"`
	// Borrowers is how many of Layers read an earlier layer's KV, and keep none.
	Borrowers int `json:"borrowers,omitempty"`
	Window    int `json:"window,omitempty"` // tokens, of a window or a chunk

	// A Mamba layer's state is Heads matrices of KeyDim by ValueDim. Its KVHeads are its groups, or its key heads.
	Heads    int `json:"heads,omitempty"`
	KVHeads  int `json:"kv_heads,omitempty"`
	KeyDim   int `json:"key_dim,omitempty"`
	ValueDim int `json:"value_dim,omitempty"`
	// Latent is the numbers that latent attention keeps for a token, on every GPU, in place of keys and values.
	Latent int `json:"latent,omitempty"`

	// Sparse attention reads TopK tokens. Indexers of the layers choose them, and keep IndexBytes for every token.
	TopK       int `json:"top_k,omitempty"`
	Indexers   int `json:"indexers,omitempty"`
	IndexHeads int `json:"index_heads,omitempty"`
	IndexBytes int `json:"index_bytes,omitempty"`

	// Align is the tokens of which a block must be a multiple: for sparse attention's kernels, or Mamba's checkpoints.
	Align       int `json:"align,omitempty"`
	ConvKernel  int `json:"conv_kernel,omitempty"`
	StateNumber int `json:"state_number_bytes,omitempty"` // bytes of one number in a Mamba state
}

// Kinds returns the mixers that are in use.
func (s *Shape) Kinds() []Mixer {
	return slices.DeleteFunc(slices.Clone(s.Mixers[:]), func(m Mixer) bool { return m.Layers == 0 })
}

// Dense returns the parts that every token is multiplied by, apart from the Head.
func (s *Shape) Dense() []Part { return []Part{s.Attention, s.Mamba, s.MLP, s.SharedExperts} }

func (s *Shape) parts() []Part { return append(s.Dense(), s.Experts, s.Embedding, s.Head) }

// Total returns the sum of all the weights.
func (s *Shape) Total() Part { return Sum(s.parts()) }

// Sum adds up the parts' Params and Bytes.
func Sum(parts []Part) (sum Part) {
	for _, p := range parts {
		sum.Params += p.Params
		sum.Bytes += p.Bytes
	}
	return sum
}

// Plain reports whether the KV cache is keys and values of every token, and nothing else.
func (s *Shape) Plain() bool {
	return !slices.ContainsFunc(s.Kinds(), func(m Mixer) bool { return m.Kind != kvspec.FullAttention || m.Latent > 0 || m.TopK > 0 })
}

// Limits on a model's sizes, under which no count of bytes overflows.
const (
	maxLayers = 1 << 12
	maxHeads  = 1 << 12
	maxDim    = 1 << 14
	maxTokens = 1 << 30
	maxBytes  = 1 << 56
)

// Validate refuses a shape that no layout or time can be worked out for.
func (s *Shape) Validate() error {
	if slices.ContainsFunc(s.parts(), func(p Part) bool { return min(p.Params, p.Bytes) < 0 || max(p.Params, p.Bytes) > maxBytes }) {
		return errors.New("the model has a part whose size is negative or impossibly large")
	}
	if min(s.Sublayers, s.ExpertLayers) < 0 {
		return errors.New("the model has a negative number of layers")
	}
	if !slices.ContainsFunc(s.Kinds(), func(m Mixer) bool { return m.Kind != kvspec.Mamba && m.Layers > m.Borrowers }) {
		return notSimulated("no attention layer")
	}
	for _, m := range s.Kinds() {
		if err := m.validate(); err != nil {
			return err
		}
	}
	return nil
}

func (m *Mixer) validate() error {
	var leastWindow, leastState int
	switch m.Kind {
	case kvspec.FullAttention:
	case kvspec.SlidingWindow, kvspec.ChunkedLocal:
		leastWindow = 1
	case kvspec.Mamba:
		leastState = 1
	default:
		return notSimulated("%.60q layers", m.Kind)
	}
	for _, v := range []struct {
		name          string
		value, lo, hi int
	}{
		{"layers", m.Layers, 1, maxLayers}, {"layers that share KV", m.Borrowers, 0, m.Layers}, {"window", m.Window, leastWindow, maxTokens},
		{"heads", m.Heads, 1, maxHeads}, {"KV heads", m.KVHeads, 1, maxHeads}, {"key size", m.KeyDim, 1, maxDim},
		{"value size", m.ValueDim, 1, maxDim}, {"latent size", m.Latent, 0, maxDim}, {"top k", m.TopK, 0, maxTokens},
		{"indexers", m.Indexers, 0, m.Layers}, {"index heads", m.IndexHeads, 0, maxHeads}, {"index size", m.IndexBytes, 0, maxDim},
		{"alignment", m.Align, leastState, maxDim}, {"convolution", m.ConvKernel, leastState, 64}, {"state type", m.StateNumber, leastState, 4},
	} {
		if v.value < v.lo || v.value > v.hi {
			return fmt.Errorf("the model's %s layers have %d for their %s: it must be from %d to %d", m.Kind, v.value, v.name, v.lo, v.hi)
		}
	}
	return nil
}

func notSimulated(format string, args ...any) error {
	return fmt.Errorf("the model has %s, which is not simulated", fmt.Sprintf(format, args...))
}
