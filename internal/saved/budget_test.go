//go:build unix

package saved

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// makeSave writes the save of that second, as a file or as a folder of some ranks, and returns its path.
func makeSave(t *testing.T, dir string, second int, ranks ...int) string {
	name := fmt.Sprintf("2030-01-01T00-00-%02dZ-ttft", second)
	write := func(path string, rank int) {
		h := &event.Header{Version: event.Version, Source: event.Recorded, Rank: rank, Epoch: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
		h.Saved = &event.Saved{Trigger: "ttft", Time: float64(second), Name: name}
		must(t, writeRecording(path, h, 0, func(*store.Writer) error { return nil }))
	}
	if len(ranks) == 0 {
		name += extension
		write(filepath.Join(dir, name), 0)
	}
	for _, rank := range ranks {
		must(t, os.MkdirAll(filepath.Join(dir, name), 0o777))
		write(fileOfRun(filepath.Join(dir, name), &event.Header{Rank: rank}), rank)
	}
	return filepath.Join(dir, name)
}

func TestOnlyOwnSavesAreRemovedAndTheOldestFirst(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	must(t, os.Rename(makeSave(t, dir, 1), in("keep-this.jsonl.zst")))
	must(t, os.Rename(makeSave(t, dir, 2), in("2030-01-01T00-00-02Z-ttft-2.jsonl.zst")))
	must(t, os.WriteFile(in("2030-01-01T00-00-03Z-ttft.jsonl.zst"), []byte("a stranger's"), 0o666))
	for _, target := range []string{makeSave(t, elsewhere, 4), makeSave(t, elsewhere, 5, 0, 1)} {
		must(t, os.Symlink(target, in(filepath.Base(target))))
	}
	must(t, os.WriteFile(filepath.Join(makeSave(t, dir, 6, 0, 1), "notes.txt"), nil, 0o666))
	must(t, os.Rename(makeSave(t, elsewhere, 7), filepath.Join(makeSave(t, dir, 7, 0), "events.rank1.jsonl.zst")))
	others, err := filepath.Glob(in("*"))
	must(t, err)
	own := []string{makeSave(t, dir, 10), makeSave(t, dir, 11, 0, 2, 10), makeSave(t, dir, 12), makeSave(t, dir, 13)}

	saves, err := List(dir)
	must(t, err)
	if run := saves[8]; len(saves) != 11 || saves[0].Err == nil || filepath.Base(run.Files[2]) != "events.rank10.jsonl.zst" || run.UTC.Second() != 11 {
		t.Fatalf("%+v", saves)
	}
	all, err := prune(dir, "", math.MaxInt64)
	must(t, err)
	for _, step := range []struct {
		budget int64
		left   []string
	}{{all, own}, {all - 1, own[1:]}, {saves[9].Bytes + saves[10].Bytes, own[2:]}, {1, own[3:]}} {
		_, err := prune(dir, filepath.Base(own[3]), step.budget)
		must(t, err)
		if left, _ := filepath.Glob(in("*")); !slices.Equal(left, slices.Sorted(slices.Values(slices.Concat(others, step.left)))) {
			t.Errorf("a budget of %d left %q", step.budget, left)
		}
	}
}

func TestSavesOfOneSecondGetDifferentNames(t *testing.T) {
	dir := t.TempDir()
	const name = "2030-01-01T00-00-01Z-ttft"
	makeSave(t, dir, 1)
	for _, want := range []string{name + "-2", name + "-3"} {
		w, err := beginWork(dir, name)
		must(t, err)
		t.Cleanup(w.end)
		if w.name != want {
			t.Errorf("got %s, want %s", w.name, want)
		}
	}
}

func TestBudgets(t *testing.T) {
	for text, want := range map[string]int64{"1GB": 1e9, "1.5gib": 3 << 29, "2Gi": 2 << 30, "1G": 0, "200 kB": 2e5, "7": 0, "0MB": 0, "-1GB": 0, "1PB": 0, "99999999TB": 0, "": 0} {
		if got, err := ParseBudget(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q is %d, %v", text, got, err)
		}
	}
}
