package timing

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/kvreel/kvreel/recorder/internal/arch"
	"github.com/kvreel/kvreel/recorder/internal/kvspec"
)

// Kernels say how long vLLM's kernels take on a GPU. Those named Us are microseconds, and Passes are trips of a 16-bit
// hidden state through memory. The others multiply a time from the spec sheet: bytes over bandwidth, or operations over
// the sustained 16-bit FLOPS.
type Kernels struct {
	Dense   formats `json:"dense"`
	Experts formats `json:"experts"`

	AttentionUs  float64 `json:"attention_us"` // for each layer that mixes tokens
	KVRead       float64 `json:"kv_read"`
	FP8KVRead    float64 `json:"fp8_kv_read"`
	Decode       float64 `json:"decode"`
	Prefill      float64 `json:"prefill"`
	LatentRead   float64 `json:"latent_read"`
	LatentDecode float64 `json:"latent_decode"`
	StateRead    float64 `json:"state_read"` // of Mamba and linear attention
	Scan         float64 `json:"scan"`

	AllReduce [3]allReduce `json:"all_reduce"` // among 2, 4, and 8 or more GPUs

	// The small kernels around each sublayer, which no table times: norms, activations, rotations and routing.
	SublayerUs float64 `json:"sublayer_us"`
	Passes     float64 `json:"passes"`
}

// formats are the ways in which weights are stored and multiplied.
type formats struct {
	BF16       matmul `json:"bf16"`
	FP8        matmul `json:"fp8"`
	NVFP4      matmul `json:"nvfp4"`
	MXFP4      matmul `json:"mxfp4"`
	WeightOnly matmul `json:"weight_only"` // any other that is unpacked to 16 bits
}

type matmul struct {
	FixedUs float64 `json:"fixed_us"` // for one matrix, or one layer of experts
	Read    float64 `json:"read"`
	Math    float64 `json:"math"`
	Passes  float64 `json:"passes"` // of a matrix's input and output, or for each expert that a token is sent to
}

type allReduce struct {
	Latency  float64 `json:"latency"`
	Transfer float64 `json:"transfer"`
}

// of returns a part's kernel, and its format in words.
func (f *formats) of(p arch.Part) (matmul, string) {
	switch {
	case p.Bytes >= 2*p.Params:
		return f.BF16, "16-bit"
	case p.Format == "mxfp4":
		return f.MXFP4, "MXFP4"
	case p.Math == "fp4":
		return f.NVFP4, "NVFP4"
	case p.Math == "fp8":
		return f.FP8, "FP8"
	case p.Math == "int8":
		return f.FP8, "INT8"
	}
	return f.WeightOnly, "weight-only quantised"
}

// evenness is how evenly tokens spread over experts: the shape of a gamma distribution of the experts' popularity.
const evenness = 2

// reached returns the share of the experts that so many tokens reach, if one token reaches the share routed.
func reached(routed float64, tokens int) float64 {
	return 1 - (1-routed)/power(1+float64(tokens-1)*routed/evenness, evenness)
}

// kernelCost adds up a step's kernels. Every product is converted before it is added: see Cost.layers.
func (p *Profile) kernelCost() Cost {
	g, m, f, k, gpus := &p.GPU, &p.Model, &p.Factors, &p.Kernels, float64(p.TensorParallelSize)
	bandwidth, flops := g.BandwidthGBs*1e9, g.TFLOPS*g.Sustained*1e12
	s, hiddenBytes := m.Architecture(), float64(2*m.Hidden)
	times := func(kernels *formats, part arch.Part) (read, math float64) {
		kernel, _ := kernels.of(part)
		return f.Weights * kernel.Read * float64(part.Bytes) / gpus / bandwidth, f.Compute * kernel.Math * 2 * float64(part.Params) / gpus / flops
	}
	c := Cost{Routed: float64(m.ExpertsPerToken) / float64(max(m.Experts, 1)), overhead: Factors{Step: f.Step, Seq: f.Seq}}
	for _, part := range s.Dense() {
		read, math := times(&k.Dense, part)
		c.Weights, c.Compute = c.Weights+read, c.Compute+math
	}
	c.headRead, c.headMath = times(&k.Dense, s.Head)
	c.expertRead, c.expertMath = times(&k.Experts, s.Experts)
	c.expertMath *= c.Routed

	// A sublayer has two matrices, since vLLM joins those that share an input. Of a layer's experts, the shared ones count here.
	dense, _ := k.Dense.of(s.Attention)
	experts, _ := k.Experts.of(s.Experts)
	matrices := 2 * s.Sublayers
	if s.SharedExperts.Params == 0 {
		matrices -= 2 * min(s.ExpertLayers, s.Sublayers)
	}
	fixedUs := float64(float64(matrices)*dense.FixedUs) + float64(float64(s.ExpertLayers)*experts.FixedUs) + float64(float64(s.Sublayers)*k.SublayerUs)
	for _, mixer := range s.Kinds() {
		fixedUs += float64(float64(mixer.Layers) * k.AttentionUs)
		c.addMixerKernels(p, mixer, bandwidth, flops)
	}
	c.Step = f.Weights * fixedUs / 1e6
	// Every GPU moves every token's hidden state, however many share the weights.
	passes := float64(float64(s.Sublayers)*k.Passes) + float64(float64(s.ExpertLayers)*float64(m.ExpertsPerToken)*experts.Passes)
	// One side of a matrix is a hidden state, and the other is split among the GPUs.
	sides := float64(matrices) + float64(arch.Sum(s.Dense()).Params)/float64(m.Hidden*m.Hidden)/gpus
	passes += float64(dense.Passes * sides)
	c.Token += f.Compute * passes * hiddenBytes / bandwidth

	if gpus > 1 { // a ring all-reduce after each sublayer
		link, reduces := k.AllReduce[min(bits.Len(uint(p.TensorParallelSize-1)), 3)-1], f.Link*float64(s.Sublayers)
		c.Step += reduces * link.Latency * g.LinkLatencyUs / 1e6
		c.Token += reduces * link.Transfer * 2 * (gpus - 1) / gpus * hiddenBytes / (g.LinkGBs * 1e9)
	}
	return c
}

// addMixerKernels adds what one kind of attention or Mamba layer reads and multiplies, apart from its weights.
func (c *Cost) addMixerKernels(p *Profile, m arch.Mixer, bandwidth, flops float64) {
	f, k, e := &p.Factors, &p.Kernels, p.engine()
	layers, heads := float64(m.Layers), float64(m.Heads)/float64(e.GPUs)
	if m.Kind == kvspec.Mamba {
		c.Seq += f.KVRead * k.StateRead * 2 * layers * float64(m.StateBytes(e)) / bandwidth // it is read, and written back
		c.Token += f.Attention * k.Scan * 4 * layers * heads * float64(m.KeyDim*m.ValueDim) / flops
		return
	}
	pair := 2 * layers * heads * float64(m.KeyDim+m.ValueDim) / flops
	read, decode := k.KVRead, k.Decode*pair
	if m.Latent > 0 { // each head's query meets the whole latent, as its key and again as its value
		read, decode = k.LatentRead, k.LatentDecode*4*layers*heads*float64(m.Latent)/flops
	} else if e.KVBytes < 2 {
		read = k.FP8KVRead
	}
	context := f.KVRead * overlap(read*layers*float64(m.TokenBytes(e))/bandwidth, decode)
	c.addAttention(m, float64(context), float64(f.Attention*k.Prefill*pair))
	// Every GPU's indexers score every token, with about a byte for each number of a key.
	index := float64(m.Indexers * m.IndexBytes)
	c.Context += f.KVRead * k.KVRead * index / bandwidth
	c.Pair += f.Attention * k.Prefill * k.Dense.FP8.Math * 2 * float64(m.IndexHeads) * index / flops
}

func (k *Kernels) validate() error {
	if *k == (Kernels{}) {
		return nil
	}
	multiples := []float64{k.KVRead, k.FP8KVRead, k.Prefill, k.LatentRead, k.StateRead, k.Scan}
	others := []float64{k.AttentionUs, k.Decode, k.LatentDecode, k.SublayerUs, k.Passes}
	for _, f := range []formats{k.Dense, k.Experts} {
		for _, m := range []matmul{f.BF16, f.FP8, f.NVFP4, f.MXFP4, f.WeightOnly} {
			multiples, others = append(multiples, m.Read, m.Math), append(others, m.FixedUs, m.Passes)
		}
	}
	for _, link := range k.AllReduce {
		multiples, others = append(multiples, link.Transfer), append(others, link.Latency)
	}
	if slices.Contains(multiples, 0) {
		return errors.New("kernels lacks a figure, or has 0 for one that multiplies a time: write the file again with kvreel calibrate")
	}
	for _, value := range append(multiples, others...) {
		if !(value >= 0 && value <= 1e6) {
			return fmt.Errorf("kernels has the figure %g: each must be from 0 to 1e+06", value)
		}
	}
	return nil
}
