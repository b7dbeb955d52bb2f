package browsertests

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
)

// siteWithLateWorker serves the site of one recording. Each request for the worker's program waits for a status to answer with.
func siteWithLateWorker(t *testing.T) (address string, status chan<- int) {
	site(t, "small", twoRequests(t))
	files, statuses := http.FileServer(http.Dir(filepath.Join(scratch, "small"))), make(chan int, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/worker.wasm.gz" {
			select {
			case code := <-statuses:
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
