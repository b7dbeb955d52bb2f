package sim

import (
	"testing"

	"github.com/kvreel/kvreel/recorder/workload"
)

func TestARecordedPoolOutweighsTheSettingsThatSizedIt(t *testing.T) {
	for _, dtype := range []string{"auto", "fp8_e5m2", "nvfp4"} {
		config := `{"num_blocks":500,"block_size":16,"max_model_len":512,"other":{"num_gpu_blocks_override":900,` +
			`"gpu_memory_utilization":0.5,"kv_cache_memory_bytes":1e9,"gpu_name":"NVIDIA L4","kv_cache_dtype":"` + dtype + `"}}`
		c, err := Configure(&workload.Workload{Config: []byte(config)}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if c.NumBlocks != 500 {
			t.Errorf("with %s the pool has %d blocks, want 500", dtype, c.NumBlocks)
		}
	}
}
