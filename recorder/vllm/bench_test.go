//go:build vllm

package vllm_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/kvreel/kvreel/recorder/vllm/lab"
)

// BenchmarkTap reports what lab/tap_bench.py measures on each real scheduler. One iteration is enough.
func BenchmarkTap(b *testing.B) {
	_, env := installTap(b, "")
	for _, version := range lab.Versions {
		for _, async := range []bool{false, true} {
			b.Run(fmt.Sprintf("%s,async=%t", version, async), func(b *testing.B) {
				for b.Loop() {
					cmd := lab.Python(version, lab.Path("tap_bench.py"))
					if async {
						cmd.Args = append(cmd.Args, "--async")
					}
					var stderr bytes.Buffer
					cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
					output, err := cmd.Output()
					if err != nil {
						b.Fatalf("%v\n%s", err, &stderr)
					}
					var result struct{ Tap map[string]float64 }
					if err := json.Unmarshal(output[max(0, bytes.LastIndex(output, []byte(`{"tap"`))):], &result); err != nil {
						b.Fatalf("%v\n%s", err, output)
					}
					for unit, value := range result.Tap {
						b.ReportMetric(value, unit)
					}
				}
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}
