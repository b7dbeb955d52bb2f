package browsertests

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

// lateHost serves a site's folder. Each request for one of the late files waits for a status to answer with.
func lateHost(t *testing.T, dir string, late ...string) (address string, statuses map[string]chan int) {
	files, statuses := http.FileServer(http.Dir(dir)), map[string]chan int{}
	for _, name := range late {
		statuses[name] = make(chan int, 1)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status := statuses[r.URL.Path[1:]]; status != nil {
			select {
			case code := <-status:
				if code != http.StatusOK {
					w.WriteHeader(code)
					return
				}
			case <-r.Context().Done():
			}
		}
		files.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	t.Cleanup(server.CloseClientConnections)
	return server.URL + "/", statuses
}

// siteWithLateWorker serves the site of one recording, whose worker's program is late.
func siteWithLateWorker(t *testing.T) (address string, status chan<- int) {
	address, statuses := lateHost(t, made(t, "small", "site", twoRequests(t)), "worker.wasm.gz")
	return address, statuses["worker.wasm.gz"]
}

func TestTheWorkersProgramComesLate(t *testing.T) {
	address, status := siteWithLateWorker(t)
	b := open(t, address+"#step=8&req=2")
	b.shows("#step", "^step 8 ")
	b.shows("body", "Its analysis is on the way")
	status <- http.StatusOK
	b.shows("#prompt", "hit, filled by A")
}

func TestTheWorkersProgramFailsToCome(t *testing.T) {
	address, status := siteWithLateWorker(t)
	b := newTab(t)
	b.expect("503")
	status <- http.StatusServiceUnavailable
	b.visit(address + "#step=8&req=2")
	b.shows("#problem", "the analysis could not start: its program did not load.*worker.wasm.gz.* gave HTTP 503")
	b.shows("#step", "^step 8 ")
	status <- http.StatusOK
	b.click("Try again")
	b.shows("#prompt", "hit, filled by A")
}

func TestTheWorkersProgramComesWithLoadViewer(t *testing.T) {
	dir := t.TempDir()
	succeed(t, "go", "-C", root, "run", "-trimpath", "./web/testdata/ownsite", dir)
	check(t, os.WriteFile(filepath.Join(dir, "own.jsonl"), must(os.ReadFile(twoRequests(t))), 0o666))
	address, _ := lateHost(t, dir)
	open(t, address+"?session=own.jsonl#step=8&req=2").shows("#prompt", "hit, filled by A")
}

func TestTheWorkersProgramFailsOnAPhonesStage(t *testing.T) {
	address, statuses := lateHost(t, made(t, "public", "site"), "worker.wasm.gz")
	status := statuses["worker.wasm.gz"]
	b := newTab(t)
	b.expect("503")
	b.resize(390, 760)
	status <- http.StatusServiceUnavailable
	b.visit(address)
	b.shows(".failure", "could not be shown")
	status <- http.StatusServiceUnavailable
	b.click("Take the tour")
	b.shows("#problem", "worker.wasm.gz.* gave HTTP 503")
	b.snap("worker-failed-phone")
	if !eval[bool](b, `document.querySelector("#problem").parentElement.getBoundingClientRect().bottom < document.querySelector(".failure p").getBoundingClientRect().top`) {
		t.Error("the message lies over what the stage says")
	}
	status <- http.StatusOK
	b.click("Try again")
	b.click("Take the tour")
	b.shows("h1", "The KV cache")
}

// A program's table of functions names all that it links, so no browser is needed.
func TestEachProgramLinksOnlyItsOwnCode(t *testing.T) {
	const mostPageBytes = 3_400_000
	site(t, "public")
	read := func(name string) (packed, program []byte) {
		packed = must(os.ReadFile(filepath.Join(scratch, "public", name)))
		return packed, must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed)))))
	}
	packed, page := read("app.wasm.gz")
	_, worker := read("worker.wasm.gz")
	if len(packed) > mostPageBytes {
		t.Errorf("the page's program has %d bytes, and may have %d; see docs/internals/contributing.md", len(packed), mostPageBytes)
	}
	for code, isPages := range map[string]bool{
		"app/work.(*job).": false, "recorder/analysis/internal/fold.(*": false, "recorder/analysis/internal/query.(*": false,
		"recorder/experiment.(*": false, "recorder/internal/advice.(*engine).": false, "recorder/sim.(*Engine).": false,
		"recorder/sim/sched.(*Scheduler).": false, "recorder/workload.(*": false, "recorder/store.(*Writer).": false, "zstd.(*Encoder).": false,
		"app/paint.(*staging).": true, "app/internal/panel.": true,
	} {
		if inPage, inWorker := bytes.Contains(page, []byte(code)), bytes.Contains(worker, []byte(code)); inPage != isPages || inWorker == isPages {
			t.Errorf("%s is in the page's program: %t; in the worker's: %t", code, inPage, inWorker)
		}
	}
}
