package timing

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/kvreel/kvreel/recorder/internal/kvspec"
)

// fittedText is written by internal/fitpresets, and credits the measurements that it was fitted to.
//
//go:embed fitted.json
var fittedText []byte

// fittedGPU is what measurements say of one GPU.
type fittedGPU struct {
	After   string  `json:"after"` // the GPU whose kernel times stand in, if it has none
	Kernels Kernels `json:"kernels"`
	Factors Factors `json:"factors"`
	// Errors holds the error against real servers, by Model.Kind.
	Errors map[string]struct {
		TPOT     float64 `json:"tpot"` // the median, as a share
		Runs     int     `json:"runs"`
		HeldOut  bool    `json:"held_out"`
		MostGPUs int     `json:"most_gpus"`
	} `json:"errors"`
}

var fittedGPUs = sync.OnceValue(func() map[string]fittedGPU {
	var file struct{ GPUs map[string]fittedGPU }
	_ = json.Unmarshal(fittedText, &file) // the tests find every GPU
	return file.GPUs
})

// Preset returns the profile that measurements give for a model on that many GPUs. A GPU that is not a preset has only its
// spec sheet.
func Preset(gpu GPU, model Model, gpus int) Profile {
	p := Profile{GPU: gpu, Model: model, TensorParallelSize: gpus, Factors: DefaultFactors}
	if fitted, ok := fittedGPUs()[gpu.Name]; ok {
		p.Kernels, p.Factors = fitted.Kernels, fitted.Factors
	}
	return p
}

// Kind names the models that run the same kernels as this one, and so share a measured error.
func (m *Model) Kind() string {
	s := m.Architecture()
	_, format := new(formats).of(s.MLP)
	kind := "dense " + format + " models"
	if s.Experts.Params > 0 {
		_, format = new(formats).of(s.Experts)
		kind = format + " mixtures of experts"
	}
	var traits []string
	for _, mixer := range s.Kinds() {
		switch {
		case mixer.Kind == kvspec.Mamba:
			traits = append(traits, "linear")
		case mixer.TopK > 0:
			traits = append(traits, "sparse")
		case mixer.Latent > 0:
			traits = append(traits, "latent")
		case mixer.Window > 0:
			traits = append(traits, "local")
		}
	}
	if slices.Sort(traits); len(traits) > 0 {
		kind += " with " + strings.Join(slices.Compact(traits), " and ") + " attention"
	}
	return kind
}

// support says what stands behind the presets' times for this kind of model on this GPU.
func (p *Profile) support() string {
	fitted, kind := fittedGPUs()[p.GPU.Name], p.Model.Kind()
	e, measured := fitted.Errors[kind]
	var text string
	switch {
	case p.Kernels != fitted.Kernels || p.Factors != fitted.Factors || !slices.Contains(gpus, p.GPU):
		return "that were changed, with no measurement of their error"
	case measured && p.TensorParallelSize <= e.MostGPUs:
		runs := map[bool]string{true: "held-out", false: "fitted"}[e.HeldOut] + " run"
		if e.Runs > 1 {
			runs += "s"
		}
		text = fmt.Sprintf("with a median TPOT error of %.0f%% on %d %s of %s", max(100*e.TPOT, 1), e.Runs, runs, kind)
	case fitted.After != "":
		text = "that take after the " + fitted.After + ", with no measurement of their error"
	case measured:
		text = "fitted to kernel times, with no measurement of their error on this many GPUs"
	default:
		text = "fitted to kernel times, with no measurement of their error for " + kind
	}
	if p.Drafter.Drafts > 0 {
		text += "; speculation is unmeasured"
	}
	return text
}
