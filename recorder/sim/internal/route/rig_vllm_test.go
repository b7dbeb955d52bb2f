//go:build vllm

package route

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/vllm/lab"
)

// rig is the real vllm-router, in front of workers that hold each request until it is told to end.
type rig struct {
	t        *testing.T
	url      string
	arrivals chan *held
	held     []*held
	// ranks gives each worker's place in the router's own order, which differs from start to start.
	ranks []int
}

type held struct {
	worker        int
	release, done chan struct{}
}

func newRig(t *testing.T, policy string, workers int, flags ...string) *rig {
	r := &rig{t: t, arrivals: make(chan *held)}
	var urls []string
	for worker := range workers {
		mux := http.NewServeMux()
		mux.HandleFunc("GET /health", func(http.ResponseWriter, *http.Request) {})
		hold := func(w http.ResponseWriter, req *http.Request) {
			_, _ = io.Copy(io.Discard, req.Body)
			h := &held{worker: worker, release: make(chan struct{})}
			r.arrivals <- h
			select {
			case <-h.release:
				_, _ = io.WriteString(w, "{}")
			case <-req.Context().Done():
			}
		}
		mux.HandleFunc("POST /v1/completions", hold)
		mux.HandleFunc("POST /v1/chat/completions", hold)
		server := httptest.NewServer(mux)
		t.Cleanup(server.Close)
		urls, r.ranks = append(urls, server.URL), append(r.ranks, worker)
	}
	r.url = lab.StartRouter(t, policy, urls, flags...).URL
	t.Cleanup(r.endAll)
	return r
}

// learnOrder is for a policy that deals its first requests to the workers in its own order.
func (r *rig) learnOrder() {
	for rank := range r.ranks {
		r.send([]int{1000 + rank})
		r.ranks[r.held[rank].worker] = rank
	}
	r.endAll()
}

// send returns the rank that a completion goes to. header has names and values in turn.
func (r *rig) send(prompt []int, header ...string) int {
	return r.post("/v1/completions", map[string]any{"model": "m", "prompt": prompt}, header...)
}

func (r *rig) post(path string, body any, header ...string) int {
	text, _ := json.Marshal(body)
	req, _ := http.NewRequest(http.MethodPost, r.url+path, bytes.NewReader(text))
	req.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(header, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	done, answer := make(chan struct{}), []byte(nil)
	go func() {
		defer close(done)
		if reply, err := http.DefaultClient.Do(req); err == nil {
			answer, _ = io.ReadAll(reply.Body)
			reply.Body.Close()
		}
	}()
	select {
	case h := <-r.arrivals:
		h.done, r.held = done, append(r.held, h)
		return r.ranks[h.worker]
	case <-done:
		r.t.Fatalf("the router answered by itself: %s", answer)
		return -1
	}
}

// end ends the i-th of the held requests, and waits until the router no longer counts it.
func (r *rig) end(i int) {
	close(r.held[i].release)
	<-r.held[i].done
	r.held = slices.Delete(r.held, i, i+1)
	for deadline := time.Now().Add(time.Minute); r.counted() > len(r.held); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatal("the router still counts a request that has ended")
		}
	}
}

func (r *rig) endAll() {
	for len(r.held) > 0 {
		r.end(0)
	}
}

func (r *rig) counted() (requests int) {
	reply, err := http.Get(r.url + "/workers")
	if err != nil {
		r.t.Fatal(err)
	}
	defer reply.Body.Close()
	var list struct{ Workers []struct{ Load int } }
	if err := json.NewDecoder(reply.Body).Decode(&list); err != nil || len(list.Workers) != len(r.ranks) {
		r.t.Fatalf("the router's workers: %+v, %v", list, err)
	}
	for _, w := range list.Workers {
		requests += w.Load
	}
	return requests
}

func (r *rig) loads() []int {
	loads := make([]int, len(r.ranks))
	for _, h := range r.held {
		loads[r.ranks[h.worker]]++
	}
	return loads
}
