package browsertests

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

func write(t testing.TB, name string, content []byte) string {
	path := filepath.Join(scratch, name)
	check(t, os.WriteFile(path, content, 0o666))
	return path
}

func TestBadFilesLeaveTheOpenRecording(t *testing.T) {
	demo := must(os.ReadFile(twoRequests(t)))
	b := open(t, site(t, "small", twoRequests(t))+"#step=8")
	b.shows("#step", "^step 8 ")
	indexed := must(os.ReadFile(thrashing(t)))
	for _, bad := range []struct {
		name    string
		content []byte
		want    string
	}{
		{"block.jsonl", bytes.Replace(demo, []byte(`"blocks":[1,2]`), []byte(`"blocks":[1,999]`), 1), `^block\.jsonl:4: .*block 999 is outside the pool`},
		{"huge.jsonl", bytes.Replace(demo, []byte(`"num_blocks":24`), []byte(`"num_blocks":4000000000`), 1), `^huge\.jsonl:1: num_blocks is 4000000000`},
		{"lfs.jsonl", []byte("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"), "Git LFS pointer"},
		{"empty.jsonl", nil, "empty"},
		{"prose.jsonl", []byte("Dear diary\n"), "not a recording"},
		{"lying.jsonl.zst", bytes.Replace(indexed, []byte(`"offset":32,`), []byte(`"offset":99,`), 1), "index is wrong"},
	} {
		b.pick(write(t, bad.name, bad.content))
		b.shows("#problem", bad.want)
		b.shows("#name", "^demo.jsonl$")
		b.shows("#step", "^step 8 ")
	}
	b.snap("bad-file")
	b.pick(write(t, "cut.jsonl", demo[:len(demo)/2]))
	b.shows(".notes", `cut\.jsonl:\d+: the file is cut short`)
}

func TestWaysToOpen(t *testing.T) {
	public, file := site(t, "public"), thrashing(t)
	loaded := func(b *tab) {
		b.t.Helper()
		b.shows("#summary", `Requests\s+240\b`)
		b.shows("#step", "^step 500 ")
	}
	t.Run("another origin, by Range", func(t *testing.T) {
		other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Access-Control-Allow-Origin", "*")
			http.ServeFile(w, r, file)
		}))
		defer other.Close()
		loaded(open(t, public+"?session="+other.URL+"/run.jsonl.zst#step=500"))
	})
	t.Run("a server that ignores Range", func(t *testing.T) {
		loaded(open(t, public+"?session=/plain/chat.jsonl.zst#step=500"))
	})
	t.Run("events.jsonl beside the page", func(t *testing.T) {
		address := site(t, "beside")
		kvreel(t, "convert", file, "-o", filepath.Join(scratch, "beside", "events.jsonl"))
		kvreel(t, "site", "-o", filepath.Join(scratch, "beside")) // which must keep it
		loaded(open(t, address+"#step=500"))
	})
	t.Run("dropped, as gzip", func(t *testing.T) {
		made(t, "chat.jsonl.gz", "convert", file)
		b := open(t, public)
		b.shows("#caption", "LLM server")
		eval[bool](b, `(async () => {
			const dataTransfer = new DataTransfer();
			dataTransfer.items.add(new File([await (await fetch("../chat.jsonl.gz")).blob()], "dropped.bin"));
			return document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
		})()`)
		b.shows("#name", "^dropped.bin$")
		b.link("#step=500")
		loaded(b)
	})
	t.Run("missing", func(t *testing.T) {
		b := newTab(t)
		b.expect("404")
		b.visit(public + "?session=nowhere.jsonl")
		b.shows("#problem", `nowhere\.jsonl: .*404`)
		b.find("button", "Open a file", 0, 0)
	})
}

func TestSnapshotForm(t *testing.T) {
	t.Run("our own", func(t *testing.T) {
		b := open(t, site(t, "snapshots", made(t, "old.jsonl", "demo", "--format", "snapshots"))+"#step=8&req=1")
		b.shows(".badge", "^imported$")
		b.shows("#counts", `shared 2\b`)
		b.click("^Text$")
		b.shows("#text", "It cuts its memory")
	})
	t.Run("the older viewer's", func(t *testing.T) {
		golden := filepath.Join(root, "../shared/workloads/golden/demo/events.jsonl")
		if _, err := os.Stat(golden); err != nil {
			t.Skip("../shared is absent")
		}
		b := open(t, site(t, "public"))
		b.pick(golden)
		b.shows("#step", "^step 19 of 19$") // it plays to the end
		b.link("#step=9&req=1")
		b.shows("#counts", `(?s)in use 3\b.*shared 2\b`)
		b.shows("#waiting", `demo-bbbb2222\s+prefilling`)
		b.click("^Text$")
		b.shows("#text", "Paged attention splits keys and values$")
		b.snap("imported")
	})
}

func TestTextStaysText(t *testing.T) {
	const markup = `</script><img src=x onerror=alert(1)><b>`
	hostile := strings.NewReplacer(`"id":"A"`, `"id":"<i>A</i>"`, "How does", markup, "A request arrives", markup, "stand-in", markup).
		Replace(string(must(os.ReadFile(twoRequests(t)))))
	file := write(t, "<img src=y>.jsonl", []byte(hostile))
	for _, address := range []string{site(t, "hostile", file), "file://" + made(t, "hostile.html", "site", "--single-file", file)} {
		b := open(t, address+"#t=0.9&req=1")
		b.click("^Text$")
		b.shows("#text", "^</script><img src=x")
		b.shows("#caption", "^</script><img src=x")
		b.shows("#name", "^<img src=y>")
		b.shows("#detail h2", "^<i>A</i>$")
		if n := eval[int](b, `document.querySelectorAll("img, i").length`); n != 0 {
			t.Errorf("%d elements came from the file", n)
		}
		b.expect("Content Security Policy")
		if eval[bool](b, `(() => { document.body.append(Object.assign(document.createElement("script"), {text: "ran = true"})); return "ran" in window })()`) {
			t.Error("the policy lets an inline script run")
		}
		b.press(kb.Escape)
	}
}

func TestWithoutWebAssembly(t *testing.T) {
	b := newTab(t)
	b.inject("delete globalThis.WebAssembly")
	b.visit(site(t, "public"))
	b.shows("#boot", "needs WebAssembly")
}

func TestWhileAFileIsArriving(t *testing.T) {
	text := must(os.ReadFile(made(t, "chat.jsonl", "convert", thrashing(t))))
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Content-Length", strconv.Itoa(len(text)))
		_, _ = w.Write(text[:len(text)/2]) // the page may hang up
		<-r.Context().Done()
	}))
	defer slow.Close()
	defer slow.CloseClientConnections()
	b := open(t, site(t, "public")+"?session="+slow.URL+"/slow.jsonl#step=500")
	b.shows("#step", "^step 500 ")
	b.shows("#progress", "Reading slow.jsonl")
	b.click("^Share$")
	b.click("Save a copy")
	b.shows("#problem", "Nothing was saved.*still being read")
	b.click("^Cancel$")
	b.find(".welcome button", "Open a file", 0, 0)
}

func TestALinkIntoTheLastPieceOfAFile(t *testing.T) {
	demo := must(os.ReadFile(twoRequests(t)))
	site(t, "public")
	files, shown := http.FileServer(http.Dir(filepath.Join(scratch, "public"))), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/events.jsonl" {
			files.ServeHTTP(w, r)
			return
		}
		_, _ = w.Write(demo[:len(demo)/2])
		w.(http.Flusher).Flush()
		select {
		case <-shown:
			_, _ = w.Write(demo[len(demo)/2:])
		case <-r.Context().Done():
		}
	}))
	defer server.Close()
	defer server.CloseClientConnections()
	b := open(t, server.URL+"/?session=events.jsonl#step=20")
	b.shows("#step", `^step \d+ `)
	close(shown)
	b.shows("#step", "^step 20 ")
}
