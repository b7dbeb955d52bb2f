//go:build vllm

package vllm_test

import (
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/store"
)

// sceneWaits gives, for a scene, a request that waits and the cause that the analysis must give it.
var sceneWaits = map[string]struct {
	id    string
	cause analysis.Cause
}{
	"lora": {"b", analysis.CauseMaxLoRAs}, "encoder": {"b", analysis.CauseEncoderBudget},
	"whole_prompt": {"b", analysis.CauseTokenBudget}, "pause": {"b", analysis.CausePaused},
	"throttle": {"b", analysis.CausePrefillInterval}, "mamba": {"b", analysis.CauseMambaState},
	"pipeline": {"b", analysis.CauseMicrobatch}, "transfer": {"a", analysis.CauseBlocked}, "unknown": {"a", analysis.CauseUnknown},
}

// wantExplained holds the analysis of a scene's recording to what the scene did.
func wantExplained(t *testing.T, scene, path string) {
	t.Helper()
	reader, err := store.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	a, err := analysis.New(reader.Header)
	if err == nil {
		err = reader.Each(a.Apply)
	}
	if err != nil {
		t.Fatal(err)
	}
	if want, waits := sceneWaits[scene]; waits {
		parts := a.Request(a.Find(want.id)[0]).Life.Parts
		has := func(c analysis.Cause) bool {
			return slices.ContainsFunc(parts, func(p analysis.Part) bool { return p.Cause == c })
		}
		if !has(want.cause) || (want.cause != analysis.CauseUnknown && has(analysis.CauseUnknown)) {
			t.Errorf("want %s to wait for %s, and for nothing unknown: %+v", want.id, want.cause, parts)
		}
	}
	if s := a.Summary(analysis.Range{}); scene == "stop_strings" && (s.Completed != s.Requests-1 || s.E2E.Count != s.Completed || s.Statuses["abort"] != 1) {
		t.Errorf("want every request but one abort to complete: %v, with %d end-to-end times", s.Statuses, s.E2E.Count)
	}
}
