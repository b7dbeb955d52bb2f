package web

import (
	"bytes"
	_ "embed"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/recorder/store"
)

var standIn = shell.Assets{Script: "script", Style: "style", Wasm: []byte("wasm")}

//go:embed gallery/vllm.jsonl.zst
var realRecording []byte

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func saved(t *testing.T, dir, name string, content []byte) string {
	path := filepath.Join(dir, name)
	check(t, os.WriteFile(path, content, 0o666))
	return path
}

func TestTheServerGivesOnlyWhatWasNamed(t *testing.T) {
	dir := t.TempDir()
	path := saved(t, dir, "run.jsonl.zst", realRecording)
	saved(t, dir, "secret.txt", []byte("secret"))
	t.Chdir(dir)
	s, err := Serve(standIn, ServeOptions{Paths: func() []string { return []string{path} }})
	check(t, err)
	defer s.Close()
	if !strings.HasPrefix(s.URL, "http://127.0.0.1:") {
		t.Errorf("it listens on %s", s.URL)
	}
	for _, c := range []struct {
		method, path, host string
		want               int
	}{
		{"GET", "", "", 200}, {"GET", "recording/0", "localhost:9", 200}, {"GET", "app.css", "[::1]:9", 200}, {"GET", "gallery/paging.jsonl.zst", "", 200},
		{"GET", "recording/0", "example.test", 403}, {"GET", "", "localhost.example.test:9", 403}, {"POST", "", "", 405},
		{"GET", "recording/1", "", 404}, {"GET", "recording/-1", "", 404}, {"GET", "secret.txt", "", 404}, {"GET", "recording/../secret.txt", "", 404},
	} {
		request, err := http.NewRequest(c.method, s.URL+c.path, nil)
		check(t, err)
		request.Host = c.host // only the header: the connection still goes to the server above
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		if response.Body.Close(); response.StatusCode != c.want || response.Header.Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%+v gives %s, %v", c, response.Status, response.Header)
		}
	}
}

func TestALiveStreamFollowsTheFileUntilItIsReplaced(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "live.jsonl")
	s, err := Serve(standIn, ServeOptions{Live: true, Paths: func() []string { return []string{path} }})
	check(t, err)
	defer s.Close()
	response, err := http.Get(s.URL + "recording/0") // before the file exists
	check(t, err)
	defer response.Body.Close()
	file, err := os.Create(path)
	check(t, err)
	defer file.Close()
	for _, line := range []string{"first\n", "second\n"} {
		_, err := file.WriteString(line)
		check(t, err)
		got := make([]byte, len(line))
		if _, err := io.ReadFull(response.Body, got); err != nil || string(got) != line {
			t.Fatalf("got %q, %v", got, err)
		}
	}
	check(t, os.Rename(saved(t, dir, "trimmed", []byte("other")), path))
	if rest, err := io.ReadAll(response.Body); err != nil || len(rest) > 0 {
		t.Errorf("it goes on with %q, %v", rest, err)
	}
}

func TestExportingLosesNothingAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	good, bad := saved(t, dir, "events.jsonl", realRecording), saved(t, dir, "bad.jsonl", []byte("prose"))
	export := func(paths ...string) (bool, error) {
		x := Export{Viewer: standIn, Paths: paths, Watch: func(string, *store.Reader) func(store.Contents, error) { return func(store.Contents, error) {} }}
		return x.WriteSite(dir)
	}
	copies := func() []string {
		found, err := filepath.Glob(filepath.Join(dir, "kvreel-data", "*"))
		check(t, err)
		return found
	}
	_, err := export(good, good)
	check(t, err)
	page, err := os.ReadFile(filepath.Join(dir, pageFile))
	check(t, err)
	if _, err := export(good, good, bad); err == nil || !strings.Contains(err.Error(), "bad.jsonl:1") {
		t.Errorf("a bad recording gives %v", err)
	}
	if after, _ := os.ReadFile(filepath.Join(dir, pageFile)); !bytes.Equal(page, after) || len(copies()) != 2 {
		t.Errorf("a failed export changed the site: %v", copies())
	}
	if _, err := export(copies()[0]); err == nil {
		t.Error("an export replaced its own input")
	}
	kept, err := export()
	check(t, err)
	if own, _ := os.ReadFile(good); !kept || !bytes.Equal(own, realRecording) || len(copies()) != 0 {
		t.Errorf("the public site kept events.jsonl: %t; and left %v published", kept, copies())
	}
}

func TestAnExportTellsWhetherItNamesTheModel(t *testing.T) {
	const rest = `"source":"recorded","settings":{"block_size":4,"num_blocks":4},"groups":[{"kind":"full_attention","block_size":4}]}}
{"type":"end","step":0,"timestamp":1,"payload":{}}
`
	for model, want := range map[string]string{"": "no model name", "llama": "the engine's model name"} {
		dir, got := t.TempDir(), ""
		path := saved(t, dir, "events.jsonl", []byte(`{"type":"header","step":0,"timestamp":0,"payload":{"version":1,"model":"`+model+`",`+rest))
		x := Export{Viewer: standIn, Paths: []string{path}, Watch: func(string, *store.Reader) func(store.Contents, error) {
			return func(c store.Contents, _ error) { got = c.String() }
		}}
		_, err := x.WriteSite(dir)
		check(t, err)
		if !strings.Contains(got, want) {
			t.Errorf("with the model %q, it contains %s", model, got)
		}
	}
}

func TestASitesRecordingsCanBeEnteredAnywhere(t *testing.T) {
	dir := t.TempDir()
	x := Export{Viewer: standIn, Paths: []string{saved(t, dir, "events.jsonl", realRecording)}}
	x.Watch = func(string, *store.Reader) func(store.Contents, error) { return func(store.Contents, error) {} }
	_, err := x.WriteSite(dir)
	check(t, err)
	file, err := os.Open(filepath.Join(dir, "kvreel-data", "1.jsonl.zst"))
	check(t, err)
	defer file.Close()
	_, err = store.OpenReel(file.Name(), file)
	check(t, err)
}
