// Package timing says how long a step takes: a small physical model of a GPU running a transformer, and its presets.
package timing

import (
	"cmp"
	"fmt"
	"math"

	"github.com/kvreel/kvreel/recorder/internal/arch"
	"github.com/kvreel/kvreel/recorder/internal/kvspec"
	"github.com/kvreel/kvreel/recorder/sim/sched"
)

// Profile is a model on some GPUs, and how far they fall short of their spec sheet. It is what --timing reads.
type Profile struct {
	GPU                GPU     `json:"gpu"`
	Model              Model   `json:"model"`
	TensorParallelSize int     `json:"tensor_parallel_size"`
	Factors            Factors `json:"factors"`
	// Kernels, if set, say how the GPU runs each kind of kernel, and Factors then multiply those times.
	Kernels Kernels `json:"kernels,omitzero"`
	// Drafter is a setting of the engine, and so is not stored.
	Drafter Drafter `json:"-"`
	// NumBlocks and BlockSize give the pool of the calibrated run, if it was known or had to be fitted.
	NumBlocks int `json:"num_blocks,omitempty"`
	BlockSize int `json:"block_size,omitempty"`
	// CalibratedOn names the run that Factors were fitted to. It is empty for the presets.
	CalibratedOn string `json:"calibrated_on,omitempty"`
}

// Factors turn spec-sheet times into real ones. The first five multiply a term; the others are seconds.
type Factors struct {
	Weights   float64 `json:"weights"`
	Compute   float64 `json:"compute"`
	KVRead    float64 `json:"kv_read"`
	Attention float64 `json:"attention"`
	Link      float64 `json:"link"`
	Step      float64 `json:"step_s"`
	Seq       float64 `json:"seq_s"`  // for each request in the step
	Host      float64 `json:"host_s"` // between steps, unless async scheduling hides it
}

// DefaultFactors are for a profile without Kernels. They were fitted to two runs on RTX cards; Link and Host are guesses.
// Preset gives better times.
var DefaultFactors = Factors{Weights: 1.06, Compute: 1.23, KVRead: 1.27, Attention: 1.6, Link: 1.5, Step: 1e-3, Seq: 10e-6, Host: 1e-3}

// Cost holds the seconds that each part of a step takes.
type Cost struct {
	Step    float64 // once
	Seq     float64 // each request
	Token   float64 // each token, besides Compute
	Context float64 // each token of KV read
	Pair    float64 // each query-key pair of prefill attention

	// Reading the weights overlaps with multiplying by them.
	Weights float64 // those that every step reads
	Experts float64 // all the experts, of which a token reads the share Routed
	Routed  float64
	Compute float64 // each token

	Host float64 // between steps, while the GPU waits
	Name string  // in words, for the header

	// These are Context and Pair for the layers that attend to at most reach tokens: a window, a chunk or the top k.
	nearContext, nearPair float64
	reach                 sched.Reach

	// With Kernels, the experts and the head are multiplied apart from the other weights.
	expertRead, expertMath, headRead, headMath float64
	overhead                                   Factors // only Step and Seq, which a drafter does not add to

	drafts                 int
	draftLayers, draftHead float64 // a drafter's size, as shares of the model's layers and of its head
}

// Seconds returns the time of a step. An empty one takes none.
func (c *Cost) Seconds(w sched.Work) float64 {
	if w.Tokens == 0 {
		return 0
	}
	seconds := c.layers(&w) + c.head(min(w.Tokens, w.Seqs*(1+c.drafts)))
	if c.draftLayers > 0 { // its first pass is over all the tokens, and each further one over a token of each request
		further := w
		further.Tokens, further.Pairs, further.NearPairs = w.Seqs, 0, 0
		passes := c.layers(&w) + float64(float64(c.drafts-1)*c.layers(&further))
		seconds += float64(c.draftLayers*passes) + float64(c.draftHead*float64(c.drafts)*c.head(w.Seqs))
	}
	return seconds + c.overhead.Step + float64(c.overhead.Seq*float64(w.Seqs))
}

// head returns the time to work out that many tokens' logits.
func (c *Cost) head(tokens int) float64 { return overlap(c.headRead, c.headMath*float64(tokens)) }

// overlap returns the time to read weights while multiplying by them.
func overlap(read, compute float64) float64 {
	return math.Sqrt(float64(read*read) + float64(compute*compute))
}

func (c *Cost) layers(w *sched.Work) float64 {
	// The conversions keep a compiler from fusing multiply and add, so that every machine gets the same bits.
	read, compute := c.Weights, float64(c.Compute*float64(w.Tokens))
	if c.Experts > 0 {
		read += float64(c.Experts * (1 - power(1-c.Routed, w.Tokens)))
	}
	fixed := c.Step
	if c.expertRead > 0 {
		fixed += overlap(c.expertRead*reached(c.Routed, w.Tokens), c.expertMath*float64(w.Tokens))
	}
	if c.reach.Tokens > 0 {
		context, pairs := w.Within(c.reach)
		fixed += float64(c.nearContext*context) + float64(c.nearPair*pairs)
	}
	return fixed + overlap(read, compute) +
		float64(c.Seq*float64(w.Seqs)) + float64(c.Token*float64(w.Tokens)) +
		float64(c.Context*float64(w.Context)) + float64(c.Pair*float64(w.Pairs))
}

// power is math.Pow in plain multiplications, whose results do not depend on the machine.
func power(x float64, n int) float64 {
	result := 1.0
	for ; n > 0; n, x = n>>1, x*x {
		if n&1 == 1 {
			result *= x
		}
	}
	return result
}

// Cost works out the parts of a step.
func (p *Profile) Cost(async bool) Cost {
	var c Cost
	if p.Kernels == (Kernels{}) {
		c = p.specCost()
	} else {
		c = p.kernelCost()
	}
	c.Name, c.reach, c.drafts = p.String(), p.Model.Reach(), p.Drafter.Drafts
	c.draftLayers, c.draftHead = p.Drafter.size(&p.Model)
	if !async {
		c.Host = p.Factors.Host
	}
	return c
}

// specCost is the model of a version 1 timing file, whose times must stay the same to the bit.
func (p *Profile) specCost() Cost {
	g, m, f, gpus := &p.GPU, &p.Model, &p.Factors, float64(p.TensorParallelSize)
	bandwidth, flops := g.BandwidthGBs*1e9, g.TFLOPS*g.Sustained*1e12
	s := m.Architecture()
	dense := arch.Sum(s.Dense())
	c := Cost{
		Step:    f.Step,
		Seq:     f.Seq,
		Weights: f.Weights * float64(dense.Bytes+s.Head.Bytes) / gpus / bandwidth,
		Experts: f.Weights * float64(s.Experts.Bytes) / gpus / bandwidth,
		Routed:  float64(m.ExpertsPerToken) / float64(max(m.Experts, 1)),
	}
	if m.Shape == (arch.Shape{}) { // a part's Bytes are rounded, and weight_bytes may be any fraction
		c.Weights = f.Weights * float64(dense.Params+s.Head.Params) * m.WeightBytes / gpus / bandwidth
		c.Experts = f.Weights * float64(s.Experts.Params) * m.WeightBytes / gpus / bandwidth
	}
	c.Compute = f.Compute * 2 * (float64(dense.Params) + float64(float64(s.Experts.Params)*c.Routed)) / gpus / flops
	for _, mixer := range s.Kinds() {
		c.addMixer(p, mixer, bandwidth, flops)
	}
	if gpus > 1 { // a ring all-reduce after each sublayer, of one 16-bit hidden state a token
		reduces := f.Link * float64(s.Sublayers)
		c.Step += float64(reduces * g.LinkLatencyUs * 1e-6)
		c.Token = reduces * 2 * (gpus - 1) / gpus * 2 * float64(m.Hidden) / (g.LinkGBs * 1e9)
	}
	return c
}

// addMixer adds what one kind of attention or Mamba layer reads and multiplies, apart from its weights.
func (c *Cost) addMixer(p *Profile, m arch.Mixer, bandwidth, flops float64) {
	f, e, layers := &p.Factors, p.engine(), int64(m.Layers)
	read := func(bytes int64) float64 { return f.KVRead * float64(bytes) / bandwidth }
	if m.Kind == kvspec.Mamba {
		c.Seq += read(2 * layers * m.StateBytes(e)) // it is read, and written back
		return
	}
	context := read(layers * m.TokenBytes(e))
	pair := f.Attention * 2 * float64(m.Layers*m.Heads*(m.KeyDim+m.ValueDim)) / float64(e.GPUs) / flops
	c.Context += read(int64(m.Indexers * m.IndexBytes))
	c.addAttention(m, context, pair)
}

func (c *Cost) addAttention(m arch.Mixer, context, pair float64) {
	if max(m.Window, m.TopK) > 0 {
		c.nearContext += context
		c.nearPair += pair
	} else {
		c.Context += context
		c.Pair += pair
	}
}

func (p *Profile) engine() arch.Engine {
	return arch.Engine{GPUs: p.TensorParallelSize, KVBytes: p.Model.KVBytes, PrefixCaching: true}
}

// reservedBytes is what activations and the runtime take on each GPU, judged from one run's published pool.
const reservedBytes = 1.2e9

// EstimateBlocks returns the size of the pool that is left once the weights are loaded.
func (p *Profile) EstimateBlocks(blockSize int, utilization float64) (int, error) {
	s, e := p.Model.Architecture(), p.engine()
	e.BlockSize = max(blockSize, 1)
	layout, err := s.Layout(e)
	if err != nil {
		return 0, err
	}
	return p.EstimateBlocksOf(layout.BlockBytes, utilization)
}

// EstimateBlocksOf is EstimateBlocks for blocks that take that many bytes on each GPU.
func (p *Profile) EstimateBlocksOf(blockBytes int64, utilization float64) (int, error) {
	s := p.Model.Architecture()
	drafterWeights, drafterKV := p.Drafter.memory(&p.Model)
	weights := (float64(s.Total().Bytes) + drafterWeights) / float64(p.TensorParallelSize)
	usable := float64(p.GPU.MemoryGiB * (1 << 30) * utilization)
	blocks := (usable - weights - reservedBytes) / (float64(blockBytes) * (1 + drafterKV))
	if blocks < 2 {
		return 0, fmt.Errorf("%s leaves no room for a KV cache (%.1f GB of weights in %.1f GB a GPU): "+
			"raise --tensor-parallel-size, choose a larger --gpu, or give --num-blocks", p.hardware(), weights/1e9, usable/1e9)
	}
	return int(min(blocks, 1<<40)), nil
}

func (p *Profile) hardware() string {
	if p.TensorParallelSize > 1 {
		return fmt.Sprintf("%s on %d x %s", p.Model.Name, p.TensorParallelSize, p.GPU.Name)
	}
	return p.Model.Name + " on " + p.GPU.Name
}

// String names the hardware and says how far its times can be trusted.
func (p *Profile) String() string {
	switch {
	case p.CalibratedOn != "":
		return p.hardware() + ", calibrated on " + p.CalibratedOn
	case p.Kernels != (Kernels{}):
		return p.hardware() + ", from presets " + p.support()
	case p.measured():
		return p.hardware() + ", from presets fitted to a measured run"
	}
	return p.hardware() + ", from spec sheets with no measurement behind them"
}

// Validate refuses a profile that would give no time, or an infinite one.
func (p *Profile) Validate() error {
	g, f := &p.GPU, &p.Factors
	for _, v := range []struct {
		name          string
		value, lo, hi float64
	}{
		{"tensor_parallel_size", float64(p.TensorParallelSize), 1, 1024},
		{"gpu.memory_gib", g.MemoryGiB, 0.1, 1e6}, {"gpu.bandwidth_gb_s", g.BandwidthGBs, 1, 1e7},
		{"gpu.tflops", g.TFLOPS, 0.01, 1e7}, {"gpu.link_gb_s", g.LinkGBs, 0.01, 1e7},
		{"gpu.sustained", g.Sustained, 0.001, 1}, {"gpu.link_latency_us", g.LinkLatencyUs, 0, 1e6},
		{"factors.weights", f.Weights, 0, 1e6}, {"factors.compute", f.Compute, 0, 1e6},
		{"factors.kv_read", f.KVRead, 0, 1e6}, {"factors.attention", f.Attention, 0, 1e6},
		{"factors.link", f.Link, 0, 1e6}, {"factors.step_s", f.Step, 0, 3600}, {"factors.seq_s", f.Seq, 0, 3600},
		{"factors.host_s", f.Host, 0, 3600},
		{"num_blocks", float64(p.NumBlocks), 0, 1 << 30}, {"block_size", float64(p.BlockSize), 0, 1 << 30},
	} {
		if !(v.value >= v.lo && v.value <= v.hi) {
			return fmt.Errorf("%s is %g: it must be from %g to %g", v.name, v.value, v.lo, v.hi)
		}
	}
	return cmp.Or(p.Kernels.validate(), p.Model.validate())
}
