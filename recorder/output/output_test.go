package output

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folderHas requires the current folder to hold just these files, given as name=content.
func folderHas(t *testing.T, want string) {
	t.Helper()
	entries, err := os.ReadDir(".")
	must(t, err)
	var got []string
	for _, entry := range entries {
		content, err := os.ReadFile(entry.Name())
		must(t, err)
		got = append(got, entry.Name()+"="+string(content))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("the folder has %q, not %q", got, want)
	}
}

func TestOldFileStaysUntilCommit(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("out", []byte("old"), 0o600))
	for _, drop := range []func(*File){(*File).Abort, func(*File) { DropPending() }} {
		f, err := Create("out")
		must(t, err)
		_, err = f.Write([]byte("half"))
		must(t, err)
		drop(f)
		folderHas(t, "out=old")
		f.Abort()
	}
	must(t, os.Symlink("out", "link"))
	must(t, WriteFile("link", []byte("new")))
	folderHas(t, "link=new out=new")
	if info, err := os.Stat("out"); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("a private file became %v: %v", info.Mode(), err)
	}
}

func TestOutputNeverReplacesItsInput(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, errors.Join(os.WriteFile("in", []byte("x"), 0o666), os.Symlink("in", "soft"), os.Link("in", "hard")))
	redirected, err := os.OpenFile("in", os.O_RDWR|os.O_APPEND, 0)
	must(t, err)
	defer func(in, out *os.File) { os.Stdin, os.Stdout = in, out; redirected.Close() }(os.Stdin, os.Stdout)
	os.Stdin, os.Stdout = redirected, redirected
	for _, out := range []string{"in", "./in", "soft", "hard", "-"} {
		for _, in := range []string{"in", "-"} {
			if err := WriteFile(out, []byte("lost"), "other", in); err == nil || !strings.Contains(err.Error(), "is also the input") {
				t.Errorf("%s to %s: %v", in, out, err)
			}
		}
	}
	folderHas(t, "hard=x in=x soft=x")
}

func TestLiveFileIsKeptAndNotOverwritten(t *testing.T) {
	t.Chdir(t.TempDir())
	for i, content := range []string{"the first", "second"} {
		f, err := CreateLive("live", i > 0)
		must(t, err)
		_, err = f.Write([]byte(content))
		must(t, err)
		DropPending()
		f.Abort()
		if _, err := CreateLive("live", false); !errors.Is(err, fs.ErrExist) || !strings.Contains(err.Error(), "--force") {
			t.Errorf("got %v", err)
		}
		folderHas(t, "live="+content)
	}
}

func TestFailuresNameTheOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	cases := map[string]string{"absent/out": "create its folder first", ".": "is a directory"}
	if _, err := os.Stat("/dev/full"); err == nil {
		cases["/dev/full"] = "no space left"
	}
	for path, want := range cases {
		err := WriteFile(path, []byte("x"))
		if err == nil || !strings.HasPrefix(err.Error(), "cannot write "+path+": ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", path, err)
		}
	}
	folderHas(t, "")
}
