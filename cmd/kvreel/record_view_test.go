//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/internal/livestatus"
	"github.com/kvreel/kvreel/recorder/vllm"
	"github.com/kvreel/kvreel/web"
)

func TestTheLiveViewHearsOfAnEngineThatGoesAndReturns(t *testing.T) {
	r := newRecordRun(t)
	recorder, err := vllm.Attach([]string{r.path("tap")}, vllm.Options{Output: r.path("events.jsonl")})
	if err != nil {
		t.Fatal(err)
	}
	defer recorder.Close()
	server, err := web.Serve(shell.Assets{}, web.ServeOptions{Live: true, Lost: recorder.Lost, Paths: func() (paths []string) {
		for _, recording := range recorder.Recordings() {
			paths = append(paths, recording.Path)
		}
		return paths
	}})
	if err != nil {
		t.Fatal(err)
	}
	closeServer := sync.OnceFunc(server.Close)
	defer closeServer()
	response, err := (&http.Client{Timeout: time.Minute}).Get(server.URL + livestatus.Path)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	lines := json.NewDecoder(response.Body)
	hears := func(want ...livestatus.Recording) {
		t.Helper()
		var got livestatus.Status
		if err := lines.Decode(&got); err != nil || !slices.Equal(got, want) {
			t.Fatalf("the page hears %+v, %v; want %+v", got, err, want)
		}
	}

	hears()
	for _, steps := range []int{10, 20} {
		engine := fakeTap{steps: 10}.listen(t, r.path("tap"))
		hears(livestatus.Recording{File: "events.jsonl"})
		r.awaitSteps("events.jsonl", steps)
		_ = engine.Close()
		hears(livestatus.Recording{File: "events.jsonl", Lost: true})
	}
	fakeTap{steps: 10, moreBlocks: 1}.listen(t, r.path("tap"))
	hears(livestatus.Recording{File: "events.restart1.jsonl"}, livestatus.Recording{File: "events.jsonl"})

	if err := recorder.Close(); err != nil {
		t.Fatal(err)
	}
	closeServer()
	var more livestatus.Status
	if err := lines.Decode(&more); !errors.Is(err, io.EOF) {
		t.Errorf("after a clean stop the page hears %+v, %v", more, err)
	}
}
