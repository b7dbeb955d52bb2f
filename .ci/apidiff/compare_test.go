package main

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

const releasedModule = `
-- go.mod --
module m
go 1.26
-- kept/a.go --
package kept
const Third = 1.0 / 3
type hidden struct{ Promoted int }
type T struct{ hidden; N int; secret bool }
func (T) M() {}
func New() *T { return nil }
-- user/a.go --
package user
import "m/kept"
func Use(kept.T) {}
-- page/a.go --
//go:build js
package page
func Run() {}
`

// moved puts T behind an alias, under another name.
const moved = `
-- kept/a.go --
package kept
import "m/internal/fold"
const Third = 1.0 / 3
type T = fold.Folded
func New() *T { return nil }
-- internal/fold/a.go --
package fold
type Folded struct{ Promoted, N, Added int }
func (Folded) M() {}
`

func unpack(t *testing.T, archive string) string {
	t.Helper()
	dir, files := t.TempDir(), map[string]txtar.File{}
	for _, file := range txtar.Parse([]byte(archive)).Files {
		files[file.Name] = file // a later one replaces an earlier
	}
	var latest txtar.Archive
	for _, file := range files {
		latest.Files = append(latest.Files, file)
	}
	source, err := txtar.FS(&latest)
	if err == nil {
		err = os.CopyFS(dir, source)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestBreaks(t *testing.T) {
	released, err := describeModule(unpack(t, releasedModule))
	if err != nil {
		t.Fatal(err)
	}
	edit := func(text, from, to string) string { return releasedModule + strings.Replace(text, from, to, 1) }
	for name, c := range map[string]struct{ module, want string }{
		"unchanged":             {releasedModule, ""},
		"moved behind an alias": {releasedModule + moved, ""},
		"function removed":      {edit(releasedModule, "func New", "func Make"), "m/kept (linux): New: removed"},
		"constant changed":      {edit(releasedModule, "/ 3", "/ 4"), "Third: value changed"},
		"removed under js":      {edit(releasedModule, "func Run", "func run"), "m/page (js): Run: removed"},
		"package removed":       {strings.Replace(releasedModule, "user/a.go", "other/a.go", 1), "m/user (linux): the package was removed"},
		"moved, without method": {edit(moved, "M()", "m()"), "M: removed"},
		"moved, without field":  {edit(moved, "Promoted, ", ""), "T.Promoted: removed"},
		"moved, and not for ==": {edit(moved, "Added int", "Added int; list []int"), "old is comparable, new is not"},
		"moved, and no alias":   {edit(moved, "type T = fold.Folded\nfunc New() *T", "func New() *fold.Folded"), "T: removed"},
	} {
		breaks, err := findBreaks(unpack(t, c.module), released)
		if got := strings.Join(breaks, "\n"); err != nil || !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}
