package tap

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestRayActorsGetEveryVariableOfThePlugin(t *testing.T) {
	const variable = "VLLM_RAY_EXTRA_ENV_VARS_TO_COPY"
	t.Setenv(variable, "MINE, PYTHONPATH")
	want := []string{"MINE", "PYTHONPATH"}
	files, _ := fs.Glob(plugin, "plugin/kvreel_tap/*.py")
	for _, name := range files {
		source, err := plugin.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		want = append(want, regexp.MustCompile(`KVREEL_TAP\w*`).FindAllString(string(source), -1)...)
	}
	slices.Sort(want)
	want = slices.Compact(want)

	var got []string
	for _, setting := range Env("/tap", "/tap/tap.sock", true) {
		if names, found := strings.CutPrefix(setting, variable+"="); found {
			got = slices.Sorted(strings.SplitSeq(names, ","))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("vLLM is told to copy %v, want %v", got, want)
	}
}
