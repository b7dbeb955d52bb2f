//go:build vllm

package vllm_test

import (
	"testing"

	"github.com/kvreel/kvreel/recorder/vllm/lab"
)

func TestVLLMFingerprints(t *testing.T) {
	for _, version := range lab.Versions {
		if output, err := lab.Python(version, "-B", "testdata/sketches.py").CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", version, err, output)
		}
	}
}
