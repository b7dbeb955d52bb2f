package viewfiles

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// write makes a recording that has only a header, with further keys.
func write(t *testing.T, path, keys string) string {
	t.Helper()
	line := `{"type":"header","step":0,"timestamp":0,"payload":{"version":1,` + keys +
		`,"settings":{"block_size":4,"num_blocks":4},"groups":[{"kind":"full_attention","block_size":4}]}}` + "\n"
	if err := os.WriteFile(path, []byte(line), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func replica(t *testing.T, run string, rank int) string {
	return write(t, fmt.Sprintf("%s%d.jsonl", run, rank), fmt.Sprintf(`"source":"recorded","run_id":%q,"rank":%d,"replica":{}`, run, rank))
}

func TestGatherOrdersReplicasAndNothingElse(t *testing.T) {
	t.Chdir(t.TempDir())
	rank := func(n int) string {
		return write(t, fmt.Sprintf("old%d.jsonl", n), fmt.Sprintf(`"source":"recorded","run_id":"old","rank":%d`, n))
	}
	got, err := Gather([]string{replica(t, "a", 10), rank(1), "-", replica(t, "b", 1), replica(t, "a", 2), rank(0), replica(t, "b", 0)})
	if want := "a2.jsonl a10.jsonl old1.jsonl - b0.jsonl b1.jsonl old0.jsonl"; strings.Join(got, " ") != want || err != nil {
		t.Errorf("got %q, %v; want %s", got, err, want)
	}
	if _, err := Gather([]string{"."}); !strings.Contains(fmt.Sprint(err), "holds 3 runs") {
		t.Errorf("a folder of several runs gives %v", err)
	}
}

func TestAFolderIsFollowedAsEnginesJoin(t *testing.T) {
	t.Chdir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		first := replica(t, "a", 1)
		folder, err := Follow([]string{"."}, []string{first})
		if err != nil {
			t.Fatal(err)
		}
		file, _ := Follow([]string{first}, []string{first})
		replica(t, "other", 0)
		if err := os.WriteFile("a0.jsonl", []byte(`{"type":"hea`), 0o666); err != nil {
			t.Fatal(err)
		}
		if got := folder.Paths(); len(got) != 1 {
			t.Errorf("before the header has been written, it follows %q", got)
		}
		late := replica(t, "a", 0)
		time.Sleep(time.Second)
		if got := folder.Paths(); !slices.Equal(got, []string{first, late}) || len(file.Paths()) != 1 {
			t.Errorf("the folder has %q, and the named file %q", got, file.Paths())
		}
	})
}

func TestOnlyOneRecordedRunIsFollowed(t *testing.T) {
	t.Chdir(t.TempDir())
	for want, paths := range map[string][]string{
		"name the recording":       nil,
		"follow one run at a time": {replica(t, "a", 0), replica(t, "b", 1)},
		"made.jsonl is simulated":  {write(t, "made.jsonl", `"source":"simulated"`)},
	} {
		if _, err := Follow(paths, paths); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v", paths, err)
		}
	}
}

func TestAFileIsGrowingOnlyIfItGetsLonger(t *testing.T) {
	path := filepath.Join(t.TempDir(), "live.jsonl")
	synctest.Test(t, func(t *testing.T) {
		touch := func(keys string) {
			if err := os.Chtimes(write(t, path, keys), time.Now(), time.Now()); err != nil {
				t.Error(err)
			}
		}
		if touch(`"source":"recorded"`); Growing([]string{path}) {
			t.Error("a file that has just been finished is growing")
		}
		touch(`"source":"recorded"`)
		time.AfterFunc(time.Second/2, func() { touch(`"source":"recorded","title":"longer"`) })
		if !Growing([]string{path}) {
			t.Error("a file that gets longer is not growing")
		}
	})
}
