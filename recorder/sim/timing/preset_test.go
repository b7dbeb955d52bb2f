package timing

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var updatePresets = flag.Bool("update", false, "write presets.json from the configs in $KVREEL_MODEL_CONFIGS")

// published lists the presets of presets.json, each with its Hugging Face name.
var published = [][2]string{
	{"deepseek-r1", "deepseek-ai/DeepSeek-R1"}, {"deepseek-v3", "deepseek-ai/DeepSeek-V3"}, {"deepseek-v3.2", "deepseek-ai/DeepSeek-V3.2"},
	{"gemma-4-26b-a4b", "google/gemma-4-26B-A4B"}, {"glm-5", "zai-org/GLM-5"}, {"glm-5-fp8", "zai-org/GLM-5-FP8"},
	{"gpt-oss-20b", "openai/gpt-oss-20b"}, {"gpt-oss-120b", "openai/gpt-oss-120b"},
	{"kimi-k2", "moonshotai/Kimi-K2-Instruct"}, {"kimi-k2.5", "moonshotai/Kimi-K2.5"},
	{"llama-4-maverick", "meta-llama/Llama-4-Maverick-17B-128E-Instruct"}, {"llama-4-scout", "meta-llama/Llama-4-Scout-17B-16E-Instruct"},
	{"minimax-m2.5", "MiniMaxAI/MiniMax-M2.5"}, {"nemotron-3-nano-30b-a3b", "nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16"},
	{"nemotron-3-super-120b-a12b-fp8", "nvidia/NVIDIA-Nemotron-3-Super-120B-A12B-FP8"},
	{"qwen3-235b-a22b", "Qwen/Qwen3-235B-A22B"}, {"qwen3-235b-a22b-fp8", "Qwen/Qwen3-235B-A22B-FP8"},
	{"qwen3-coder-480b-a35b", "Qwen/Qwen3-Coder-480B-A35B-Instruct"}, {"qwen3.5-27b", "Qwen/Qwen3.5-27B"},
	{"qwen3.5-35b-a3b", "Qwen/Qwen3.5-35B-A3B"}, {"qwen3.5-122b-a10b", "Qwen/Qwen3.5-122B-A10B"}, {"qwen3.5-397b-a17b", "Qwen/Qwen3.5-397B-A17B"},
}

func TestPresetsAreThePublishedConfigs(t *testing.T) {
	folder := os.Getenv("KVREEL_MODEL_CONFIGS")
	if folder == "" {
		t.Skip("KVREEL_MODEL_CONFIGS does not name the published configs: see docs/reference/models.md")
	}
	var lines [][]byte
	for _, names := range published {
		stem := filepath.Join(folder, strings.Replace(names[1], "/", "--", 1))
		config, err := os.ReadFile(stem + "_config.json")
		if err != nil {
			t.Fatal(err)
		}
		quant, _ := os.ReadFile(stem + "_hf_quant_config.json") // most have none
		want, err := ParseQuantizedModel(names[0], config, quant)
		if err != nil {
			t.Fatal(names[1], err)
		}
		if got, _ := FindModel(names[0]); got != want && !*updatePresets {
			t.Errorf("the preset is %+v, and the config %+v", got, want)
		}
		line, _ := json.Marshal(want)
		lines = append(lines, line)
	}
	if *updatePresets {
		if err := os.WriteFile("presets.json", []byte("[\n"+string(bytes.Join(lines, []byte(",\n")))+"\n]\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestPresetsAreFoundByTheirHuggingFaceNames(t *testing.T) {
	for _, names := range append(published, [2]string{"deepseek-v3", "deepseek-ai/DeepSeek-V3.1"}, [2]string{"", "nvidia/DeepSeek-V3.2-NVFP4"}) {
		if m, _ := FindModel(names[1]); m.Name != names[0] {
			t.Errorf("%s finds %q, not %q", names[1], m.Name, names[0])
		}
	}
}
