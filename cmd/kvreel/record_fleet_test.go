//go:build unix

package main

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestRecordToAFolderWithOneEngineAbsent(t *testing.T) {
	r := newRecordRun(t)
	both := []string{"--attach", "a=tap0", "--attach", "b=tap1", "-o", "runs/one/"}
	first := fakeTap{steps: 3}.listen(t, r.path("tap0"))
	fakeTap{steps: 5}.listen(t, r.path("tap1"))
	r.start(both...)
	r.awaitSteps("runs/one/events.rank0.jsonl.zst", 3)
	r.awaitSteps("runs/one/events.rank1.jsonl.zst", 5)
	r.end(syscall.SIGINT, 0, "kvreel view runs/one/\n")

	r.start(both...)
	r.end(0, 1, "runs/one/events.rank0.jsonl.zst: file already exists")

	// The earlier run's file of the absent engine must go too, or the folder would hold two runs.
	_ = first.Close()
	r.start(append(both, "--force", "--duration", "1s", "-o", "runs/one")...)
	r.end(0, 0, "warning: the run lacks the engine at a=tap0 (no such file or directory)")
	left, err := os.ReadDir(r.path("runs/one"))
	if got := r.read("runs/one/events.rank1.jsonl.zst"); err != nil || len(left) != 1 || got.steps != 5 || got.endTime < 1 {
		t.Errorf("the folder has %v, and the file %+v: %v", left, got, err)
	}
	if strings.Contains(r.text("stderr"), "engine at b") {
		t.Error(r.text("stderr"))
	}
}
