package sim

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/internal/kvspec"
	"github.com/kvreel/kvreel/recorder/sim/timing"
	"github.com/kvreel/kvreel/recorder/workload"
)

func TestTheModelGivesTheLayout(t *testing.T) {
	// The layouts are those that the lab's kv_layout.py gives for the published configs.
	for _, c := range []struct{ asked, carried, want string }{
		{"", "", "1 groups of 2097152 bytes, hashed by 16"},
		{"model=deepseek-v3.2 gpu=h200 num_blocks=9999", "", "1 groups of 5012736 bytes, hashed by 64"},
		{"model=gpt-oss-20b", "", "2 groups of 1572864 bytes, hashed by 64"},
		{"model=gpt-oss-20b block_size=16 kv_cache_dtype=fp8 tensor_parallel_size=2", "", "2 groups of 98304 bytes, hashed by 16"},
		{"model=gemma-4-26b-a4b", "", "6 groups of 2621440 bytes, hashed by 64"},
		{"model=qwen3.5-27b", "", "4 groups of 54525952 bytes, hashed by 832"},
		{"model=qwen3.5-27b", `{"block_size":16,"num_blocks":100000}`, "4 groups of 54525952 bytes, hashed by 832, estimated true"},
		{"model=qwen3-8b", `{"block_size":32,"num_blocks":10000}`, "1 groups of 4718592 bytes, hashed by 32, estimated false"},
		{"tensor_parallel_size=3", "", "divides the model's 32 attention heads"},
		{"", `{"tensor_parallel_size":3,"model":"another"}`, "1 groups"},
		{"model=deepseek-v3.2 block_size=16", "", "a multiple of 64"},
		{"model=deepseek-v3 tensor_parallel_size=8", "", "leaves no room for a KV cache"},
	} {
		o, w := Options{Values: map[string]string{}}, &workload.Workload{}
		for _, pair := range strings.Fields(c.asked) {
			name, value, _ := strings.Cut(pair, "=")
			o.Values[name] = value
		}
		if c.carried != "" {
			w.Config = []byte(c.carried)
		}
		config, err := Configure(w, o)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%d groups of %d bytes, hashed by %d, estimated %t",
				len(config.Layout.Groups), config.Layout.BlockBytes, config.BlockSize, config.PoolEstimated)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s %s: %s, not %s", c.asked, c.carried, got, c.want)
		}
	}
}

func TestRecordedGroupsStayUnlessAModelIsAskedFor(t *testing.T) {
	recorded := []kvspec.Group{{Kind: kvspec.FullAttention, BlockSize: 64}}
	for _, carried := range []bool{true, false} {
		c, err := Configure(nil, Options{Values: map[string]string{"model": "gpt-oss-20b"}})
		if err != nil {
			t.Fatal(err)
		}
		want := *c.Layout
		if carried { // all 24 layers, with 8 heads of 64 numbers for keys and for values
			want = kvspec.Layout{Groups: recorded, BlockBytes: 64 * 24 * 8 * 64 * 2 * 2}
		}
		c.Layout = &kvspec.Layout{Groups: recorded}
		if _, err := c.deriveLayout(values{"model": {"gpt-oss-20b", carried}}); err != nil || !reflect.DeepEqual(*c.Layout, want) {
			t.Errorf("carried %t: %+v, %v; not %+v", carried, *c.Layout, err, want)
		}
	}
}

func TestLatentAttentionKeepsOneVectorAToken(t *testing.T) {
	model, err := timing.ParseModel("latent", []byte(`{"num_hidden_layers":20,"hidden_size":7168,"intermediate_size":16384,
		"num_attention_heads":56,"num_key_value_heads":8,"vocab_size":100000,"max_position_embeddings":32768,"kv_lora_rank":512,"qk_rope_head_dim":64}`))
	if err != nil {
		t.Fatal(err)
	}
	c, err := Configure(nil, Options{Model: &model})
	if err != nil || len(c.Layout.Groups) != 1 || c.Layout.BlockBytes != 23040*int64(c.BlockSize) {
		t.Errorf("%+v, %v", c, err)
	}
}
