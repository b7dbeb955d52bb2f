//go:build vllm

package sim_test

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/internal/release"
	"github.com/kvreel/kvreel/recorder/sim"
)

var (
	featureScenarios = flag.Int("feature-scenarios", 240, "random scenarios for each feature, and a quarter as many for chunked attention or a mix")
	onlyFeatures     = flag.String("features", strings.Join(sim.Features, ","), "the features to test")
	firstSeed        = flag.Uint64("first-seed", 0, "of those")
	keepCases        = flag.String("keep-cases", "", "leave those cases in this folder")
)

// TestVLLMFeatures holds cache groups, speculation and offloading to the real 0.35.0 scheduler, at every step: from the
// scenario alone against the driver's log, and beside the tap's recording of the same run.
func TestVLLMFeatures(t *testing.T) {
	v := release.V(35, 0)
	folder, chosen, cases := cmp.Or(*keepCases, t.TempDir()), strings.Split(*onlyFeatures, ","), []string{}
	count := func(feature string) int {
		if feature == "chunked" || strings.Contains(feature, "+") {
			return *featureScenarios / 4
		}
		return *featureScenarios
	}
	for _, feature := range chosen {
		for i := range count(feature) {
			cases = append(cases, sim.FeatureScenario(t, folder, feature, *firstSeed+uint64(i)))
		}
	}
	outcomes := driveTapped(t, v, cases)
	for _, feature := range chosen {
		own := outcomes[:count(feature)]
		outcomes = outcomes[len(own):]
		t.Run(feature, func(t *testing.T) {
			var agreed, stuck, steps, preempted, evicted, kept int
			for _, outcome := range own {
				if outcome.Error != "" {
					t.Errorf("vLLM failed on %s: %s", outcome.Case, outcome.Error)
					continue
				}
				compared, whole := sim.CompareUntilRejection(t, "0.35", outcome.Case, outcome.Log)
				got, name := examine(t, recordingOf(outcome.Case)), filepath.Base(outcome.Case)
				if a := got.agreement; a.Difference != nil || a.Refusal != "" || a.Compared != len(got.stops) || a.Compared == 0 {
					t.Errorf("%s, of %d steps: %s %s", name, len(got.stops), a.Verdict(), a.Refusal)
					continue
				}
				if len(got.faults) > 0 {
					t.Errorf("%s has faults, first %+v", name, got.faults[0])
				}
				if steps += compared; !whole {
					stuck++
					continue
				}
				compareStops(t, v, outcome.Case, got.stops)
				agreed, preempted, evicted = agreed+1, preempted+outcome.Preempted, evicted+outcome.Evicted
				if text, err := os.ReadFile(outcome.Case); *sim.Update && kept < 2 && outcome.Preempted > 0 && outcome.Steps < 120 && err == nil {
					kept++
					sim.Keep(t, filepath.Join("testdata", "0.35"), outcome, text)
				}
			}
			t.Logf("%d scenarios agree to their end, and %d until a request is rejected (%d steps, %d preemptions, %d evictions)",
				agreed, stuck, steps, preempted, evicted)
			least := len(own) * 5 / 6         // 200 of 240
			if len(own) < *featureScenarios { // few scenarios vary more in how many are rejected
				least = len(own) * 2 / 3
			}
			if agreed < least || preempted == 0 || evicted == 0 {
				t.Error("too few scenarios, or too gentle ones, were compared")
			}
		})
	}
}
