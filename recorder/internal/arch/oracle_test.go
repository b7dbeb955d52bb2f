package arch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/internal/kvspec"
)

const keptLayouts = "testdata/layouts.jsonl"

// oracleCase is a line that the lab's kv_layout.py reads, and writes back with vLLM's answer.
type oracleCase struct {
	Name   string          `json:"name"`
	Config json.RawMessage `json:"config"`
	Quant  json.RawMessage `json:"hf_quant_config,omitempty"`
	Args   struct {
		GPUs        int    `json:"tensor_parallel_size,omitempty"`
		BlockSize   int    `json:"block_size,omitempty"`
		KVType      string `json:"kv_cache_dtype,omitempty"`
		Caching     *bool  `json:"enable_prefix_caching,omitempty"`
		Speculation struct {
			Method string `json:"method"`
			Tokens int    `json:"num_speculative_tokens"`
		} `json:"speculative_config,omitzero"`
	} `json:"args"`
	VLLM struct {
		kvspec.Layout
		PrefixCaching bool
		Parameters    float64
		Error         string
	} `json:"vllm,omitzero"`
}

func decodeCases(t testing.TB, text []byte) (cases []oracleCase) {
	t.Helper()
	for line := range bytes.Lines(text) {
		var c oracleCase
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func answeredCases(t testing.TB) []oracleCase {
	t.Helper()
	text, err := os.ReadFile(keptLayouts)
	if err != nil {
		t.Fatal(err)
	}
	return decodeCases(t, text)
}

func (c *oracleCase) check(t *testing.T) {
	t.Helper()
	config, err := Read(c.Config, c.Quant)
	if err != nil {
		t.Errorf("%s: %v", c.Name, err)
		return
	}
	s, a := &config.Shape, &c.Args
	e := Engine{
		GPUs: max(a.GPUs, 1), BlockSize: cmp.Or(a.BlockSize, s.DefaultBlockSize()), MaxModelLen: config.MaxLen,
		KVBytes:       cmp.Or(map[string]float64{"fp8": 1, "fp8_e4m3": 1, "bfloat16": 2}[a.KVType], config.KVBytes),
		PrefixCaching: a.Caching == nil || *a.Caching, SpeculativeTokens: a.Speculation.Tokens, ScaledLatent: a.KVType == "fp8",
	}
	layout, err := s.Layout(e)
	if err = cmp.Or(err, s.CheckGPUs(e.GPUs), s.CheckBlockSize(e.BlockSize)); err != nil || c.VLLM.Error != "" {
		if err == nil || c.VLLM.Error == "" {
			t.Errorf("%s %+v: %v, but vLLM has the error %q", c.Name, *a, err, c.VLLM.Error)
		}
		return
	}
	if !slices.Equal(layout.Groups, c.VLLM.Groups) || layout.BlockBytes != c.VLLM.BlockBytes || e.PrefixCaching != c.VLLM.PrefixCaching {
		t.Errorf("%s %+v:\n got %+v\nvLLM %+v", c.Name, *a, layout, c.VLLM)
	}
	// vLLM also counts norms, biases and convolutions.
	if params := float64(s.Total().Params); e.GPUs == 1 && math.Abs(params/c.VLLM.Parameters-1) > 0.003 {
		t.Errorf("%s has %.0f parameters, and %.0f in vLLM", c.Name, params, c.VLLM.Parameters)
	}
}

func TestLayoutsAreThoseOfTheOracle(t *testing.T) {
	cases := answeredCases(t)
	if len(cases) < 50 {
		t.Fatalf("only %d cases", len(cases))
	}
	for _, c := range cases {
		c.check(t)
	}
}
