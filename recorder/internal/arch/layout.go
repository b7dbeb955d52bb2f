package arch

import (
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/internal/kvspec"
)

// Engine is the settings that a layout depends on.
type Engine struct {
	GPUs      int     // the tensor-parallel size
	KVBytes   float64 // of one number in the KV cache
	BlockSize int     // as asked for; a model may need a larger one
	// ScaledLatent says that sparse latent attention keeps an FP8 cache in FlashMLA's format, fp8_ds_mla.
	ScaledLatent      bool
	PrefixCaching     bool
	MaxModelLen       int
	SpeculativeTokens int
}

// scaledLatentBytes is a token in fp8_ds_mla: 512 numbers in FP8, their 4 scales, and 64 numbers in 16 bits.
const scaledLatentBytes = 656

// DefaultBlockSize returns the block size that vLLM 0.35 starts from when none is given.
func (s *Shape) DefaultBlockSize() int {
	size := 64
	for _, m := range s.Kinds() {
		if m.TopK > 0 {
			size = max(size, m.Align)
		}
	}
	return size
}

// CheckBlockSize refuses a block size that sparse attention's kernels do not take.
func (s *Shape) CheckBlockSize(size int) error {
	for _, m := range s.Kinds() {
		if m.TopK > 0 && size%max(m.Align, 1) != 0 {
			return fmt.Errorf("block_size is %d: vLLM needs a multiple of %d for this model's sparse attention", size, m.Align)
		}
	}
	return nil
}

// CheckGPUs refuses a tensor-parallel size that vLLM cannot split the heads over.
func (s *Shape) CheckGPUs(gpus int) error {
	for _, m := range s.Kinds() {
		what := "attention"
		if m.Kind == kvspec.Mamba {
			what = "Mamba"
		}
		if m.Heads%gpus != 0 {
			return fmt.Errorf("tensor_parallel_size is %d: vLLM needs one that divides the model's %d %s heads", gpus, m.Heads, what)
		}
		if m.KVHeads%gpus != 0 && gpus%m.KVHeads != 0 {
			return fmt.Errorf("tensor_parallel_size is %d: vLLM needs a divisor or a multiple of the model's %d KV heads", gpus, m.KVHeads)
		}
	}
	return nil
}

// TokenBytes returns what one attention layer keeps of one token on one GPU, without its indexer's share.
// KV heads are copied when there are fewer of them than GPUs.
func (m *Mixer) TokenBytes(e Engine) int64 {
	numbers := ceilDiv(m.KVHeads, e.GPUs) * (m.KeyDim + m.ValueDim)
	if m.Latent > 0 {
		if m.TopK > 0 && e.KVBytes == 1 && e.ScaledLatent {
			return scaledLatentBytes
		}
		numbers = m.Latent
	}
	return max(int64(float64(numbers)*e.KVBytes), 1)
}

// StateBytes returns one request's state in one Mamba layer on one GPU: the convolution's inputs, and the matrices.
func (m *Mixer) StateBytes(e Engine) int64 {
	heads, groups := int64(ceilDiv(m.Heads, e.GPUs)), int64(ceilDiv(m.KVHeads, e.GPUs))
	channels := heads*int64(m.ValueDim) + 2*groups*int64(m.KeyDim)
	return 2*channels*int64(m.ConvKernel-1+e.SpeculativeTokens) + heads*int64(m.KeyDim*m.ValueDim*m.StateNumber)
}

// bucket is layers that could share a block table, and the bytes of one block in each of them.
type bucket struct {
	group  kvspec.Group
	layers int
	page   int64
}

// Layout returns the groups that vLLM 0.35's get_kv_cache_groups makes. The shape must be valid.
func (s *Shape) Layout(e Engine) (kvspec.Layout, error) {
	kinds := slices.DeleteFunc(s.Kinds(), func(m Mixer) bool { return m.Layers == m.Borrowers })
	size := hybridBlockSize(kinds, e)
	if size > maxTokens>>6 {
		return kvspec.Layout{}, fmt.Errorf("the model would have blocks of %d tokens: at most %d are simulated", size, maxTokens>>6)
	}
	var buckets []bucket
	var allLayers int64
	for _, m := range kinds {
		b := bucket{kvspec.Group{Kind: m.Kind, BlockSize: size, Window: m.Window}, m.Layers - m.Borrowers, int64(size) * m.TokenBytes(e)}
		if float64(size)*float64(m.TokenBytes(e)) > maxBytes/maxLayers {
			return kvspec.Layout{}, fmt.Errorf("a block of %d tokens of this model is impossibly large", size)
		}
		if m.Kind == kvspec.Mamba {
			b.page, b.group.Checkpoints = m.StateBytes(e), e.PrefixCaching
			if !e.PrefixCaching {
				b.group.BlockSize = e.MaxModelLen
			}
		}
		buckets = append(buckets, b)
		allLayers += int64(b.layers)*b.page + int64(size)*int64(m.Indexers*m.IndexBytes)
	}
	if !slices.ContainsFunc(buckets, func(b bucket) bool { return b.group != buckets[0].group }) {
		return kvspec.Layout{Groups: []kvspec.Group{buckets[0].group}, BlockBytes: allLayers}, nil
	}
	if slices.ContainsFunc(kinds, func(m Mixer) bool { return m.Indexers > 0 }) {
		return kvspec.Layout{}, notSimulated("sparse attention beside a window or Mamba layers")
	}
	return split(equalPages(buckets)), nil
}

// hybridBlockSize raises the block size until a block of one attention layer can hold a Mamba layer's state.
func hybridBlockSize(kinds []Mixer, e Engine) int {
	const kernelMultiple, latentMultiple = 16, 128
	var state, token int64
	step := max(e.BlockSize, kernelMultiple)
	for _, m := range kinds {
		if m.Kind == kvspec.Mamba {
			continue
		}
		token = max(token, m.TokenBytes(e))
		if m.Latent > 0 {
			step = max(step, latentMultiple)
		}
	}
	for _, m := range kinds {
		if m.Kind != kvspec.Mamba {
			continue
		}
		state = max(state, m.StateBytes(e))
		if e.PrefixCaching {
			step = kvspec.LCM(step, m.Align)
		}
	}
	size := int(ceilDiv(ceilDiv(state, token), int64(step))) * step
	return max(e.BlockSize, ceilDiv(size, kernelMultiple)*kernelMultiple)
}

// equalPages gives every layer the largest page: by more tokens a block where that comes out even, or else by padding.
func equalPages(buckets []bucket) (merged []bucket) {
	var page int64
	for _, b := range buckets {
		page = max(page, b.page)
	}
	for _, b := range buckets {
		if b.group.Kind != kvspec.Mamba && page%b.page == 0 {
			b.group.BlockSize *= int(page / b.page)
		}
		b.page = page
		if i := slices.IndexFunc(merged, func(other bucket) bool { return other.group == b.group }); i >= 0 {
			merged[i].layers += b.layers
		} else {
			merged = append(merged, b)
		}
	}
	return merged
}

// split cuts the buckets into groups with as many layers as the smallest has, or the largest if that is not much more.
func split(buckets []bucket) (layout kvspec.Layout) {
	least, most := buckets[0].layers, 0
	for _, b := range buckets {
		least, most = min(least, b.layers), max(most, b.layers)
	}
	layers := least
	if 2*most < 3*least {
		layers = most
	}
	for _, b := range buckets {
		layout.Groups = append(layout.Groups, slices.Repeat([]kvspec.Group{b.group}, ceilDiv(b.layers, layers))...)
	}
	layout.BlockBytes = int64(layers) * buckets[0].page
	return layout
}

// HashBlockSize returns the tokens that one block hash covers: the greatest common divisor of the groups' block sizes.
func HashBlockSize(groups []kvspec.Group) (size int) {
	for _, g := range groups {
		size = kvspec.GCD(size, g.BlockSize)
	}
	return size
}

func ceilDiv[T int | int64](a, b T) T { return (a + b - 1) / b }
