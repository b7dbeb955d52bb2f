//go:build vllm && unix

package main

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/vllm/client"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

// A token of prefill takes 3 ms, and the pool holds 1,584. A document of 1,500 is cached a tenth at a time, and then
// evicted by other prompts. Once that has left the window, the document comes again: only it takes more than half a second.
func TestVLLMSavesOneSlowRequestAndADeath(t *testing.T) {
	const piece, keep = 150, 6 * time.Second
	r := newRecordRunInTurn(t)
	r.must(tap.Install(r.dir))
	engine := lab.Start(t, lab.Versions[len(lab.Versions)-1], append(tap.Env(r.dir, r.path("tap.sock"), false), "NOGPU_TOKEN_US=3000"),
		"--num-gpu-blocks-override", "100", "--max-model-len", "1536", "--max-num-batched-tokens", "256")
	server, err := client.New(engine.URL, "")
	r.must(err)
	ask := func(id, prompt string) {
		request := &client.Request{ID: id, Model: lab.Model, MaxTokens: 2, Forced: true}
		_, err := server.Stream(t.Context(), request, client.TextPrompt(prompt, false), time.Now(), func() {})
		r.must(err)
	}
	ask("warm-up", "hello")
	r.startSaver(fmt.Sprintf("--keep %v --save-on ttft=3s,itl=3s,preemptions=0/m", keep))
	r.await("the engine's state", func() bool { return r.read("window.jsonl.zst").keyframes > 0 })

	document := strings.Repeat("0123456789", piece)
	for i := 1; i <= 10; i++ {
		ask(fmt.Sprint("reader-", i), document[:i*piece])
	}
	for i := range 12 {
		ask(fmt.Sprint("evictor-", i), strings.Repeat(string(rune('a'+i)), piece))
	}
	evicted := time.Now()
	for i := 0; time.Since(evicted) < keep*3/2+time.Second; i++ {
		ask(fmt.Sprint("healthy-", i), "hello")
		time.Sleep(100 * time.Millisecond)
	}
	ask("slow", document)
	r.await("the save", func() bool {
		ask("healthy-afterwards", "hello")
		return strings.Contains(r.text("stderr"), "saved saved/")
	})
	save := r.saves("ttft")[0]
	d := r.cued(save, 0)
	t.Log(save.Summary)
	// Requests are numbered as they come, so the evictors are r-11 to r-22.
	trueCause := regexp.MustCompile(`in its own prefill; 1,488 of its 1,500 tokens to compute had been ` +
		`evicted.* [1-9]\d\.\d s earlier, for r-(1[1-9]|2[0-2]) `)
	if !strings.Contains(d.ID, "slow") || !strings.Contains(save.Summary, d.ID) || !trueCause.MatchString(d.Answer.Text) {
		t.Errorf("the cue is on %s: %s", d.ID, d.Answer.Text)
	}
	if table := r.analyze(save.Files[0]).Requests(analysis.TableQuery{Search: "evictor"}); table.Total > 0 {
		t.Errorf("the eviction was to come before the save, which has %+v", table.Rows)
	}

	killWithChildren(t, engine.PID)
	r.awaitLog("saved saved/", 2)
	r.end(syscall.SIGINT, 0, "")
	t.Log(r.saves("ttft", "death")[1].Summary)
}
