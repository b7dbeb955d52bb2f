//go:build vllm

package arch

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/vllm/lab"
)

var update = flag.Bool("update", false, "write vLLM's answers to testdata/layouts.jsonl")

func askVLLM(t *testing.T, cases []byte) []byte {
	t.Helper()
	var log bytes.Buffer
	cmd := lab.Python("0.35.0", lab.Path("kv_layout.py"))
	cmd.Stdin, cmd.Stderr = bytes.NewReader(cases), &log
	answers, err := cmd.Output()
	if err != nil || bytes.Count(answers, []byte("\n")) != bytes.Count(cases, []byte("\n")) {
		t.Fatalf("kv_layout.py: %v\n%s", err, log.Bytes())
	}
	return answers
}

func TestVLLMGivesTheKeptLayouts(t *testing.T) {
	kept, err := os.ReadFile(keptLayouts)
	if err != nil {
		t.Fatal(err)
	}
	answers := askVLLM(t, kept)
	if *update {
		if err := os.WriteFile(keptLayouts, answers, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want := answeredCases(t)
	for i, c := range decodeCases(t, answers) {
		if !reflect.DeepEqual(c.VLLM, want[i].VLLM) {
			t.Errorf("%s: vLLM gives %+v, and the kept answer is %+v", c.Name, c.VLLM, want[i].VLLM)
		}
	}
}

func TestVLLMLaysOutThePublishedConfigs(t *testing.T) {
	folder := os.Getenv("KVREEL_MODEL_CONFIGS")
	if folder == "" {
		t.Skip("KVREEL_MODEL_CONFIGS does not name the published configs: see docs/reference/models.md")
	}
	// Each goes on one line, which must be JSON on its way back.
	oneLine := strings.NewReplacer("\n", "", "\r", "", "Infinity", "1e30").Replace
	paths, _ := filepath.Glob(filepath.Join(folder, "*_config.json"))
	var cases []byte
	for _, path := range paths {
		stem := strings.TrimSuffix(path, "_config.json")
		if strings.HasSuffix(stem, "_hf_quant") {
			continue
		}
		config, _ := os.ReadFile(path)
		quant, _ := os.ReadFile(stem + "_hf_quant_config.json") // most have none
		if _, err := Read(config, quant); err != nil {
			t.Logf("%s is refused: %v", filepath.Base(stem), err)
			continue
		}
		line := `{"name":"` + filepath.Base(stem) + `","config":` + string(config)
		if quant != nil {
			line += `,"hf_quant_config":` + string(quant)
		}
		cases = append(cases, oneLine(line)+"}\n"...)
	}
	answered := decodeCases(t, askVLLM(t, cases))
	for _, c := range answered {
		c.check(t)
	}
	if t.Logf("%d configs were compared", len(answered)); len(answered) < 83 {
		t.Error("that is fewer than 83")
	}
}
