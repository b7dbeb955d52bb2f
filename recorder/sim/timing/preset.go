package timing

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// GPU is one GPU's spec sheet.
type GPU struct {
	Name         string  `json:"name"`
	MemoryGiB    float64 `json:"memory_gib"` // as CUDA reports it
	BandwidthGBs float64 `json:"bandwidth_gb_s"`
	TFLOPS       float64 `json:"tflops"` // dense 16-bit, accumulating in 32
	// Sustained is the share of TFLOPS that large multiplications are expected to reach. Kernels correct it.
	Sustained float64 `json:"sustained"`
	// LinkGBs is the bandwidth to another GPU, one way, and LinkLatencyUs the fixed time of an all-reduce.
	LinkGBs       float64 `json:"link_gb_s"`
	LinkLatencyUs float64 `json:"link_latency_us"`
}

// The presets that are used when none is named.
const (
	DefaultGPU   = "h100"
	DefaultModel = "llama-3.1-8b"
)

var gpus = []GPU{
	{"a10g", 22.1, 600, 70, 0.95, 32, 20},
	{"a100-40gb", 39.4, 1555, 312, 0.75, 300, 8},
	{"a100", 79.2, 2039, 312, 0.75, 300, 8},
	{"b200", 178.4, 7700, 2250, 0.75, 900, 8},
	{"b300", 267.7, 7750, 2250, 0.75, 900, 8},
	{"h100", 79.2, 3350, 989, 0.75, 450, 8},
	{"h100-pcie", 79.2, 2000, 756, 0.75, 64, 20},
	{"h200", 139.8, 4800, 989, 0.75, 450, 8},
	{"l4", 22.0, 300, 121, 0.75, 32, 20},
	{"l40s", 44.4, 864, 362, 0.75, 32, 20},
	{"mi300x", 192, 5300, 1307, 0.75, 64, 12},
	{"rtx3090", 23.6, 936, 71, 0.95, 32, 20},
	{"rtx4090", 23.5, 1008, 165, 0.95, 32, 20},
	{"rtx5090", 31.4, 1792, 210, 0.95, 64, 20},
	{"rtxpro6000", 95.0, 1597, 480, 0.78, 64, 20},
}

var models = []Model{
	dense("llama-3.1-8b", 32, 4096, 14336, 32, 8, 128, 128256, 131072),
	dense("llama-3.1-70b", 80, 8192, 28672, 64, 8, 128, 128256, 131072),
	dense("llama-3.1-405b", 126, 16384, 53248, 128, 8, 128, 128256, 131072),
	dense("llama-3.2-1b", 16, 2048, 8192, 32, 8, 64, 128256, 131072).tied(),
	dense("llama-3.2-3b", 28, 3072, 8192, 24, 8, 128, 128256, 131072).tied(),
	dense("llama-3.3-70b", 80, 8192, 28672, 64, 8, 128, 128256, 131072),
	dense("mistral-7b", 32, 4096, 14336, 32, 8, 128, 32768, 32768),
	dense("mixtral-8x7b", 32, 4096, 14336, 32, 8, 128, 32000, 32768).routed(8, 2),
	dense("qwen2.5-0.5b", 24, 896, 4864, 14, 2, 64, 151936, 32768).tied(),
	dense("qwen2.5-7b", 28, 3584, 18944, 28, 4, 128, 152064, 32768),
	dense("qwen2.5-72b", 80, 8192, 29568, 64, 8, 128, 152064, 32768),
	dense("qwen3-0.6b", 28, 1024, 3072, 16, 8, 128, 151936, 40960).tied(),
	dense("qwen3-8b", 36, 4096, 12288, 32, 8, 128, 151936, 40960),
	dense("qwen3-14b", 40, 5120, 17408, 40, 8, 128, 151936, 40960),
	dense("qwen3-32b", 64, 5120, 25600, 64, 8, 128, 151936, 40960),
	dense("qwen3-30b-a3b", 48, 2048, 768, 32, 4, 128, 151936, 40960).routed(128, 8),
}

// shapedPresets are the presets that have a Shape. TestPresetsAreThePublishedConfigs writes the file.
//
//go:embed presets.json
var shapedPresets []byte

var allModels = sync.OnceValue(func() []Model {
	var shaped []Model
	_ = json.Unmarshal(shapedPresets, &shaped) // the tests find every one
	return slices.Concat(models, shaped)
})

// sameShape gives the preset for other releases of a model that differ only in their weights' values.
var sameShape = map[string]string{
	"deepseek-v3-0324": "deepseek-v3", "deepseek-v3.1": "deepseek-v3", "deepseek-r1-0528": "deepseek-r1", "glm-5.1": "glm-5",
	"glm-5.1-fp8": "glm-5-fp8", "gemma-4-26b-a4b-it": "gemma-4-26b-a4b", "llama-4-scout-17b-16e": "llama-4-scout",
	"llama-4-maverick-17b-128e": "llama-4-maverick", "nemotron-3-nano-30b-a3b-bf16": "nemotron-3-nano-30b-a3b",
}

func dense(name string, layers, hidden, intermediate, heads, kvHeads, headDim, vocab, maxLen int) Model {
	return Model{
		Name: name, Layers: layers, Hidden: hidden, Intermediate: intermediate, Heads: heads, KVHeads: kvHeads,
		HeadDim: headDim, Vocab: vocab, MaxLen: maxLen, WeightBytes: 2, KVBytes: 2,
	}
}

func (m Model) tied() Model {
	m.TiedEmbeddings = true
	return m
}

func (m Model) routed(experts, perToken int) Model {
	m.Experts, m.ExpertsPerToken = experts, perToken
	return m
}

// measured reports whether this very hardware ran one of the runs that DefaultFactors were fitted to.
func (p *Profile) measured() bool {
	return p.Model == models[0] && p.TensorParallelSize == 1 && (p.GPU.Name == "rtx4090" || p.GPU.Name == "rtxpro6000")
}

// GPUNames lists the GPU presets.
func GPUNames() (names []string) {
	for _, g := range gpus {
		names = append(names, g.Name)
	}
	return names
}

// ModelNames lists the model presets.
func ModelNames() (names []string) {
	for _, m := range allModels() {
		names = append(names, m.Name)
	}
	return names
}

// FindGPU returns a preset. Case and punctuation do not matter.
func FindGPU(name string) (GPU, error) {
	if i := find(GPUNames(), name, "nvidia", "geforce", "sxm", "80gb", "hbm3"); i >= 0 {
		return gpus[i], nil
	}
	return GPU{}, fmt.Errorf("there is no GPU preset %.60q: choose from %s", name, strings.Join(GPUNames(), ", "))
}

// FindModel returns a preset, by its own name or its Hugging Face one.
func FindModel(name string) (Model, error) {
	short := strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(name[strings.LastIndex(name, "/")+1:]), "nvidia-"), "-instruct")
	if i := find(ModelNames(), cmp.Or(sameShape[short], short), "meta", "instruct"); i >= 0 {
		return allModels()[i], nil
	}
	return Model{}, fmt.Errorf("there is no model preset %.60q: give the path of its config.json, or choose from %s",
		name, strings.Join(ModelNames(), ", "))
}

func find(names []string, name string, noise ...string) int {
	plain := strings.NewReplacer("-", "", "_", "", " ", "")
	name = plain.Replace(strings.ToLower(name))
	for _, word := range noise {
		name = strings.ReplaceAll(name, word, "")
	}
	return slices.IndexFunc(names, func(n string) bool { return plain.Replace(n) == name })
}
