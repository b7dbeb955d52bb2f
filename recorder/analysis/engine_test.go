package analysis

import (
	"bytes"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/input"
)

// These tests read what the first tap recorded of vLLM's real scheduler.

// firstTap analyzes a fixture, after replacing some of its text.
func firstTap(t *testing.T, name string, oldNew ...string) *Analysis {
	t.Helper()
	packed, err := os.ReadFile(filepath.Join("..", "testdata", "engine", name+".jsonl.zst"))
	must(t, err)
	file, err := input.NewReader(name, bytes.NewReader(packed))
	must(t, err)
	text, err := io.ReadAll(file)
	must(t, err)
	for pair := range slices.Chunk(oldNew, 2) {
		if !bytes.Contains(text, []byte(pair[0])) {
			t.Fatalf("%s has no %s", name, pair[0])
		}
		text = bytes.ReplaceAll(text, []byte(pair[0]), []byte(pair[1]))
	}
	return recording(text).analyze(t)
}

func ttftShares(a *Analysis) map[Cause]Number {
	shares := map[Cause]Number{}
	for _, c := range a.Summary(Range{}).TTFTCauses {
		shares[c.Cause] = c.Share
	}
	return shares
}

func hasFinding(a *Analysis, kind string) bool {
	return slices.ContainsFunc(a.Findings(Range{}), func(f Finding) bool { return f.Kind == kind })
}

func TestFirstTapsGuessesGiveWayToWhatTheStateProves(t *testing.T) {
	for _, c := range []struct {
		name      string
		cause     Cause
		share     Number // of the mean TTFT, at least
		not       Cause
		noFinding string
		// spoil takes the proof away, and then the cause must be unknown.
		spoil []string
	}{
		{"server-0.19.1", CauseBehind, 0.8, CauseUnknown, SeatBound, []string{`reserve_full_isl":true`, `reserve_full_isl":false`}},
		{"server-0.19.1", CauseNoBlocks, 0.05, CauseUnknown, SeatBound, []string{`"num_blocks":200`, `"kv_connector":"Any","num_blocks":200`}},
		{"pause", CausePaused, 0.9, CauseUnknown, PreemptionStorm, []string{`,{"op":"reset"}`, ``}},
		{"throttle", CausePrefillInterval, 0.8, CauseTokenBudget, BudgetBound, []string{`schedule_interval":16`, `schedule_interval":1`}},
		{"mamba", CauseMambaState, 0.02, CauseNoBlocks, PoolBound, []string{`"kind":"mamba"`, `"kind":"other"`}},
		{"pp", CauseMicrobatch, 0.03, CauseUnknown, BudgetBound, []string{`"engine_version":"0.35.0"`, `"engine_version":"0.34.0"`}},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := firstTap(t, c.name)
			checkSums(t, a)
			if shares := ttftShares(a); shares[c.cause] < c.share || shares[c.not] > 0 || hasFinding(a, c.noFinding) {
				t.Errorf("got %v and %+v", shares, a.Findings(Range{}))
			}
			if shares := ttftShares(firstTap(t, c.name, c.spoil...)); shares[c.cause] > 0 || shares[CauseUnknown] < c.share {
				t.Errorf("with no proof: %v", shares)
			}
		})
	}
	if f := firstTap(t, "server-0.19.1").Findings(Range{}); len(f) == 0 || f[0].Kind != PoolBound {
		t.Errorf("the top finding on 0.19.1 is not the pool: %+v", f)
	}
}

// vLLM 0.18.1 has no check of the whole prompt, so the first tap saw every wait there.
func TestFirstTapIsBelievedWhereItSaw(t *testing.T) {
	for _, name := range []string{"server-0.18.1", "bench", "swa", "eagle"} {
		if doubts := firstTap(t, name).history.Doubts; doubts != (history.Doubts{}) {
			t.Errorf("%s: %+v", name, doubts)
		}
	}
}

func TestFirstTapsPauseIsNoPreemptionsCost(t *testing.T) {
	all := firstTap(t, "pause").Preemptions(Range{}, 100)
	if len(all) != 8 {
		t.Fatalf("%d preemptions", len(all))
	}
	for _, p := range all {
		if !strings.Contains(p.Text, "by a reset of the prefix cache") || p.Waited < 2 || p.Lost > 0.03 {
			t.Errorf("got %+v", p)
		}
	}
}

func TestFirstTapsAbortMayBeAStopString(t *testing.T) {
	for name, want := range map[string]map[string]int{
		"stop-string": {"stop_or_abort": 3},
		"chat":        {"stop_or_abort": 3, "stop": 1, "length": 12},
	} {
		s := firstTap(t, name).Summary(Range{})
		if !maps.Equal(s.Statuses, want) || s.Completed != want["stop"]+want["length"] {
			t.Errorf("%s: %d completed of %v", name, s.Completed, s.Statuses)
		}
	}
	// A replay's client knows. This one got three of the four tokens, the third at 3.24756 s.
	client := func(payload string) *Detail {
		line := `{"type":"client","step":18,"timestamp":11,"payload":{"id":"c","req":1,"sent":1,"end":3.3,` + payload + "}}\n"
		return firstTap(t, "stop-string", `{"type":"end"`, line+`{"type":"end"`).Request(1)
	}
	if d := client(`"generated":3,"reason":"stop"`); d.Status != "stop" || d.GeneratedTokens != 3 || !near(d.E2E, 3.24756-1.03496) {
		t.Errorf("got %+v", d.Row)
	}
	if d := client(`"generated":3,"error":"timed out"`); d.Status != "abort" || d.GeneratedTokens != 4 || d.E2E.Known() {
		t.Errorf("got %+v", d.Row)
	}
}

func TestPollsAreNotSteps(t *testing.T) {
	a := firstTap(t, "pd_all")
	checkSums(t, a)
	steps := slices.Collect(a.Steps(Range{}))
	if n := a.Summary(Range{}).Steps; n != 20 || len(steps) != 20 || ttftShares(a)[CauseBlocked] < 0.8 {
		t.Errorf("four requests of five tokens took %v steps, %d listed, and %v", n, len(steps), ttftShares(a))
	}
}

func TestFindTakesAnIdWithoutWhatVLLMAdds(t *testing.T) {
	if got := firstTap(t, "bench").Find("chatcmpl-lb-1"); !slices.Equal(got, []int{2}) {
		t.Errorf("got %v", got)
	}
	s := newStory(t, nil)
	for i, id := range []string{
		"0_chatcmpl-lb-1-b473791e", "1_chatcmpl-lb-1-b473791e", "2_chatcmpl-lb-1-b473791e", "chatcmpl-lb-10-a7687eea",
		"cmpl-x-0-0a0b0c0d", "cmpl-x-1-0-0a0b0c0e", "0_chatcmpl-old", "1_chatcmpl-old", "chatcmpl-older", "1-00c0ffee",
		"cmpl-abc-0-88123456", "cmpl-abc-0-0-92c11df6", "cmpl-two-0-bd122864", "cmpl-two-1-8d35b534",
	} {
		s.at(0, arrival(i+1, id, 4, nil))
	}
	for id, want := range map[string][]int{
		"chatcmpl-lb-1": {1, 2, 3}, "lb-1": {1, 2, 3}, "chatcmpl-lb-1-b473791e": {1, 2, 3}, "1_chatcmpl-lb-1-b473791e": {2},
		"1_chatcmpl-lb-1": {2}, "lb-10": {4}, "cmpl-x": {5}, "x": {5}, "cmpl-x-0": {5}, "x-1": {6}, "chatcmpl-old": {7, 8},
		"1": {10}, "r-1": {1}, "LB-": {1, 2, 3, 4}, "none": nil,
		"cmpl-abc": {11}, "cmpl-abc-0": {12}, "abc-0": {12}, "cmpl-abc-0-0": {12}, "cmpl-two": {13, 14}, "cmpl-two-1": {14},
	} {
		if got := s.Find(id); !slices.Equal(got, want) {
			t.Errorf("%s names %v, want %v", id, got, want)
		}
	}
}
