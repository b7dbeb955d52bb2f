//go:build vllm

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/vllm/client"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

// TestVLLMRestartOfOneReplica replays sessions through a router, and then kills one of its engines under load and starts
// it again with another pool, while the other serves.
func TestVLLMRestartOfOneReplica(t *testing.T) {
	d, r := newDesk(t), newRecordRunInTurn(t)
	d.dir = r.dir
	d.must(tap.Install(r.dir))
	start := func(name string, flags ...string) *lab.Server {
		env := tap.Env(r.dir, r.path(name), false)
		return lab.Start(t, lab.Versions[len(lab.Versions)-1], env, append(flags, "--enable-prompt-tokens-details")...)
	}
	var steady, flaky *lab.Server
	var starting sync.WaitGroup
	starting.Go(func() { steady = start("steady") })
	starting.Go(func() { flaky = start("flaky") })
	if starting.Wait(); t.Failed() {
		return
	}
	attach := []string{"--attach", "steady=" + r.path("steady"), "--attach", "flaky=" + r.path("flaky")}
	router := lab.StartRouter(t, "consistent_hash", []string{steady.URL, flaky.URL})
	d.replaySessions(router.URL, attach)
	router.Stop()

	r.start(append(attach, "-o", "run/")...)
	files := []string{"run/events.rank0.jsonl.zst", "run/events.rank1.jsonl.zst", "run/events.rank1.restart1.jsonl.zst"}
	r.await("both engines", func() bool { return r.read(files[0]).keyframes > 0 && r.read(files[1]).keyframes > 0 })
	stopSteady, stopFlaky := keepAsking(t, steady.URL), keepAsking(t, flaky.URL)
	r.await("steps on both", func() bool { return r.read(files[0]).steps > 50 && r.read(files[1]).steps > 50 })
	killWithChildren(t, flaky.PID)
	stopFlaky()
	r.await("the loss", func() bool { return r.read(files[1]).gaps == 1 })
	flaky = start("flaky", "--num-gpu-blocks-override", "62")
	r.await("the return", func() bool { return r.read(files[2]).keyframes > 0 })
	stopFlaky = keepAsking(t, flaky.URL)
	r.await("steps after the return", func() bool { return r.read(files[2]).steps > 50 })
	sent := []map[string]error{stopSteady(), nil, stopFlaky()}
	r.end(syscall.SIGINT, 0, "kvreel view run/")

	first := d.recording(files[0])
	for i, name := range files {
		run := d.recording(name)
		if apart := fleet.WhyApart(first.header, run.header); apart != nil || r.read(name).gaps != i%2 {
			t.Errorf("%s has %+v, and is apart for %+v", name, r.read(name), apart)
		}
		for req, id := range run.engineIDs {
			asked, _, _ := strings.Cut(strings.TrimPrefix(id, "cmpl-"), "-")
			if err, was := sent[i][asked]; was && err == nil && run.finishes[req] == "length" {
				delete(sent[i], asked)
			}
		}
		if len(sent[i]) > 0 {
			t.Errorf("%s lacks these requests: %v", name, sent[i])
		}
		d.run(0, "check --simulate", name)
		d.contains(d.stdout.String(), "agrees at all")
	}
}

// replaySessions expects each client's line in the file of the engine that served it, and each session on one engine.
func (d *desk) replaySessions(router string, attach []string) {
	const sessions, turns = 24, 3
	trace := ""
	for i := range sessions * turns {
		session, turn := i%sessions, i/sessions
		row := sidecarRow(i, 0.01*float64(i), 2, []int{1, 100 + session, 200 + session, 300 + session}[:2+turn]...)
		trace += strings.Replace(row, "{", fmt.Sprintf(`{"session_id":"user %d",`, session), 1)
	}
	d.write("trace.jsonl", trace)
	d.run(0, "replay trace.jsonl -o out --base-url "+router, attach...)
	runs := []*sentRun{d.recording("out/events.rank0.jsonl.zst"), d.recording("out/events.rank1.jsonl.zst")}
	d.tied(d.rows("out/request_metrics.csv"), "replay-", runs...)
	for i := range sessions * turns {
		if (runs[0].clients[fmt.Sprint("replay-", i)] == nil) != (runs[0].clients[fmt.Sprint("replay-", i%sessions)] == nil) {
			d.Errorf("request %d left its session's engine", i)
		}
	}
	if len(runs[0].clients) == 0 || len(runs[1].clients) == 0 {
		d.Errorf("the engines served %d and %d requests", len(runs[0].clients), len(runs[1].clients))
	}
	d.run(0, "replay trace.jsonl -o seen --limit 2 --vocab-size 32000 --base-url "+router)
	if d.contains(d.stderr.String(), "any one of its 2 workers"); len(d.recording("seen/events.jsonl.zst").metrics) > 0 {
		d.Error("one worker's metrics were recorded as the router's")
	}
}

// keepAsking sends requests, two at a time, until stop, which returns how each ended, by its id.
func keepAsking(t *testing.T, url string) (stop func() map[string]error) {
	server, err := client.New(url, "")
	if err != nil {
		t.Fatal(err)
	}
	asking, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	var mu sync.Mutex
	ends := map[string]error{}
	for c := range 2 {
		clients.Go(func() {
			for i := c; asking.Err() == nil; i += 2 {
				request := &client.Request{ID: strconv.Itoa(i), Model: lab.Model, MaxTokens: 20, Forced: true}
				_, err := server.Stream(t.Context(), request, client.TextPrompt(strings.Repeat(fmt.Sprint("prompt ", i%23), 12), false), time.Now(), func() {})
				mu.Lock()
				ends[request.ID] = err
				mu.Unlock()
				time.Sleep(200 * time.Millisecond) // leaves the cores to the engine that is starting
			}
		})
	}
	return func() map[string]error { cancel(); clients.Wait(); return ends }
}

// killWithChildren ends a server and its engine with no chance to say so.
func killWithChildren(t *testing.T, pid int) {
	pids := []int{pid}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)) // the pattern is well formed
	for _, list := range lists {
		children, _ := os.ReadFile(list) // a thread may have ended
		for child := range strings.FieldsSeq(string(children)) {
			if child, err := strconv.Atoi(child); err == nil {
				pids = append(pids, child)
			}
		}
	}
	if len(pids) == 1 {
		t.Fatal("the server has no engine process")
	}
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL) // a child may have ended with its parent
	}
}
