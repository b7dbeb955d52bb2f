//go:build vllm

package sim

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/vllm/lab"
)

var (
	featureScenarios = flag.Int("feature-scenarios", 240, "random scenarios for each feature, and fewer for a mix")
	onlyFeatures     = flag.String("features", strings.Join(features, ","), "the features to test")
	firstSeed        = flag.Uint64("first-seed", 0, "of those")
	keepCases        = flag.String("keep-cases", "", "leave those cases in this folder")
)

// TestVLLMFeatures holds cache groups, speculation and offloading to the real 0.35.0 scheduler, at every step.
func TestVLLMFeatures(t *testing.T) {
	folder, chosen, cases := cmp.Or(*keepCases, t.TempDir()), strings.Split(*onlyFeatures, ","), []string{}
	count := func(feature string) int { return *featureScenarios / (1 + strings.Count(feature, "+")) }
	for _, feature := range chosen {
		for i := range count(feature) {
			cases = append(cases, featureScenario(t, folder, feature, *firstSeed+uint64(i)))
		}
	}
	outcomes := lab.Drive(t, "0.35.0", cases...)
	for _, feature := range chosen {
		own := outcomes[:count(feature)]
		outcomes = outcomes[len(own):]
		t.Run(feature, func(t *testing.T) {
			var agreed, stuck, steps, preempted, evicted int
			for i, outcome := range own {
				if outcome.Error != "" {
					t.Errorf("vLLM failed on %s: %s", outcome.Case, outcome.Error)
					continue
				}
				compared, whole := compareUntilRejection(t, "0.35", outcome.Case, outcome.Log)
				if steps += compared; !whole {
					stuck++
					continue
				}
				agreed, preempted, evicted = agreed+1, preempted+outcome.Preempted, evicted+outcome.Evicted
				if text, err := os.ReadFile(outcome.Case); *update && i < 2 && err == nil {
					keep(t, filepath.Join("testdata", "0.35"), outcome, text)
				}
			}
			t.Logf("%d scenarios agree to their end, and %d until a request is rejected (%d steps, %d preemptions, %d evictions)",
				agreed, stuck, steps, preempted, evicted)
			if agreed < len(own)*5/6 || preempted == 0 || evicted == 0 {
				t.Error("too few scenarios, or too gentle ones, were compared")
			}
		})
	}
}
