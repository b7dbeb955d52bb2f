//go:build vllm

package sim

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/internal/release"
	"github.com/kvreel/kvreel/recorder/sim/sched"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
)

var (
	scenarios = flag.Int("scenarios", 400, "random scenarios for each rule set")
	update    = flag.Bool("update", false, "write the newest vLLM's answers for keptSeeds to testdata")
)

// keptSeeds are the scenarios whose answers the plain tests use. Between them, every rule and setting matters.
var keptSeeds = []int{0, 2, 3, 5, 12, 17, 20, 22, 24, 26, 44, 49}

func TestVLLMRandomScenarios(t *testing.T) {
	for _, rules := range []sched.Rules{sched.Rules010, sched.Rules035} {
		t.Run(rules.Version, func(t *testing.T) {
			folder, cases := t.TempDir(), []string{}
			v, _ := release.Parse(rules.Version)
			for seed := range uint64(*scenarios) {
				cases = append(cases, randomScenario(t, folder, seed, v))
			}
			var compared, defective, steps, preempted, evicted int
			for seed, outcome := range lab.Drive(t, rules.Version, cases...) {
				text, err := os.ReadFile(outcome.Case)
				if err != nil {
					t.Fatal(err)
				}
				byPriority := strings.Contains(string(text), `"policy":"priority"`)
				if rules == sched.Rules010 && byPriority && outcome.VictimWasScheduled+outcome.RunningSkipped > 0 {
					defective++
					continue
				}
				if !outcome.Terminated {
					t.Errorf("vLLM did not finish %s: %s", outcome.Case, outcome.Error)
					continue
				}
				if *update && rules == sched.Rules035 && slices.Contains(keptSeeds, seed) {
					keep(t, filepath.Join("testdata", rules.Name), outcome, text)
				}
				steps += compareWithLog(t, rules.Name, outcome.Case, outcome.Log)
				compared, preempted, evicted = compared+1, preempted+outcome.Preempted, evicted+outcome.Evicted
			}
			t.Logf("%d scenarios compared (%d steps, %d preemptions, %d evictions); %d left out for 0.10.2's priority defect",
				compared, steps, preempted, evicted, defective)
			if compared < 200 || preempted == 0 || evicted == 0 {
				t.Error("too few scenarios, or too gentle ones, were compared")
			}
		})
	}
}

func keep(t *testing.T, folder string, outcome lab.Outcome, scenario []byte) {
	log, err := input.Open(outcome.Log)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = io.Copy(packer, log)
	name := filepath.Join(folder, strings.TrimSuffix(filepath.Base(outcome.Case), ".case.json"))
	if err := errors.Join(err, packer.Close(), os.WriteFile(name+".case.json", scenario, 0o644), os.WriteFile(name+".log.jsonl.gz", packed.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
}
