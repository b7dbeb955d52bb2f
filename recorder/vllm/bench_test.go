//go:build vllm

package vllm_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/kvreel/kvreel/recorder/vllm/lab"
)

// BenchmarkTap reports what lab/tap_bench.py measures on each real scheduler, and then the worst of each figure.
// One iteration is enough.
func BenchmarkTap(b *testing.B) {
	_, env := installTap(b, "")
	worst := map[string]float64{}
	for _, version := range lab.Versions {
		b.Run(version, func(b *testing.B) {
			cmd := lab.Python(version, lab.Path("tap_bench.py"))
			var stderr bytes.Buffer
			cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
			output, err := cmd.Output()
			if err != nil {
				b.Fatalf("%v\n%s", err, &stderr)
			}
			for line := range bytes.Lines(output) {
				if !bytes.HasPrefix(line, []byte(`{"case"`)) { // vLLM logs there too
					continue
				}
				var result struct {
					Case    string
					Figures map[string]float64
				}
				if err := json.Unmarshal(line, &result); err != nil {
					b.Fatalf("%v\n%s", err, line)
				}
				reportFigures(b, result.Case, result.Figures)
				for _, unit := range []string{"attached-%", "detached-%", "pause-ms"} {
					worst[unit] = max(worst[unit], result.Figures[unit])
				}
			}
		})
	}
	reportFigures(b, "worst", worst)
}

func reportFigures(b *testing.B, name string, figures map[string]float64) {
	b.Helper()
	b.Run(name, func(b *testing.B) {
		for unit, value := range figures {
			b.ReportMetric(value, unit)
		}
		b.ReportMetric(0, "ns/op")
	})
}
