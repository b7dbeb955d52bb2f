package viewfiles

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/internal/saved"
)

func save(t *testing.T, path string, second, rank int) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	write(t, path, fmt.Sprintf(`"source":"recorded","run_id":"s%d","rank":%d,"replica":{},"epoch":"2027-01-01T03:00:00Z",`+
		`"saved":{"trigger":"ttft","limit":"ttft=2s","time":%[1]d,"summary":"Slow.","engine":"pod"}`, second, rank))
}

func TestAFolderOfSavesIsToldFromARunAndListed(t *testing.T) {
	t.Chdir(t.TempDir())
	const one, fleet, damaged = "2027-01-01T03-00-01Z-ttft.jsonl.zst", "2027-01-01T03-00-02Z-ttft", "2027-01-01T03-00-03Z-itl.jsonl.zst"
	window := write(t, "events.jsonl.zst", `"source":"recorded"`)
	save(t, ".unfinished.jsonl.zst", 4, 0)
	if saved.IsFolder(".") {
		t.Error("a folder with only a window is one of saves")
	}
	save(t, one, 1, 0)
	save(t, filepath.Join(fleet, "events.rank10.jsonl.zst"), 2, 10)
	save(t, filepath.Join(fleet, "events.rank2.jsonl.zst"), 2, 2)
	if err := os.WriteFile(damaged, []byte("{"), 0o666); err != nil {
		t.Fatal(err)
	}
	if !saved.IsFolder(".") || saved.IsFolder(fleet) || saved.IsFolder(one) {
		t.Errorf("of saves: the folder %v, a fleet's save %v, a file %v", saved.IsFolder("."), saved.IsFolder(fleet), saved.IsFolder(one))
	}
	folder := ListSaves(".")
	var got []string
	for _, s := range folder.List {
		got = append(got, fmt.Sprintln(s.Time.Format("15:04:05"), s.Trigger, s.Engine, s.Summary, s.Files))
	}
	want := []string{"03:00:02 ttft=2s pod Slow. [events.rank2.jsonl.zst events.rank10.jsonl.zst]\n", "03:00:01 ttft=2s pod Slow. [" + one + "]\n"}
	if !slices.Equal(got, want) || !slices.Equal(folder.Others, []string{window}) || len(folder.Damaged) != 1 || !strings.Contains(folder.Damaged[0].Damage, damaged) {
		t.Errorf("it lists %q, with %q and the damaged %+v", got, folder.Others, folder.Damaged)
	}
	if problem := ListSaves("gone").Problem; !strings.Contains(problem, "cannot be read") {
		t.Errorf("a folder that has gone gives %q", problem)
	}
}
