package browsertests

import (
	"net/http"
	"net/http/httptest"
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
