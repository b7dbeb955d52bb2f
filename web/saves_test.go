package web

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/app/shell"
)

func TestTheServerGivesOnlyTheSavesThatItListed(t *testing.T) {
	dir := t.TempDir()
	first := saved(t, dir, "a #1.zst", []byte("first"))
	saved(t, dir, "notes.txt", []byte("not a save"))
	list := func() *shell.Saves {
		folder := new(shell.Saves)
		paths, _ := filepath.Glob(filepath.Join(dir, "*.zst"))
		for _, path := range paths {
			folder.List = append(folder.List, shell.Save{Name: filepath.Base(path), Files: []string{filepath.Base(path)}, Paths: []string{path}})
		}
		return folder
	}
	s, err := Serve(standIn, ServeOptions{Paths: func() []string { return nil }, Saves: list})
	check(t, err)
	defer s.Close()
	get := func(address string) string {
		response, err := http.Get(s.URL + address)
		check(t, err)
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return response.Header.Get(shell.ReasonHeader)
		}
		body, err := io.ReadAll(response.Body)
		check(t, err)
		return string(body)
	}
	expect := func(name, want string) {
		t.Helper()
		if got := get(shell.SaveAddress(name, name)); got != want {
			t.Errorf("%s gives %q, not %q", name, got, want)
		}
	}
	expect("a #1.zst", "first")
	expect("notes.txt", shell.SaveGone)
	check(t, os.Remove(first))
	expect("a #1.zst", shell.SaveGone)
	saved(t, dir, "b.zst", []byte("second"))
	if page := get(""); !strings.Contains(page, "b.zst") || strings.Contains(page, "a #1") || strings.Contains(page, filepath.Base(filepath.Dir(dir))) {
		t.Errorf("a new page has %s", page)
	}
	expect("b.zst", "second")
}
