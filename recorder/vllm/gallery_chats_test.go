//go:build vllm

package vllm_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/vllm"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
)

var galleryChats = flag.String("gallery-chats", "", "write the gallery's recording of a real model to this `file`")

// TestVLLMGalleryChats makes web/gallery/chats.jsonl.zst when it is given -gallery-chats.
func TestVLLMGalleryChats(t *testing.T) {
	if *galleryChats == "" {
		t.Skip("only makes a file, when asked with -gallery-chats")
	}
	path := filepath.Join(t.TempDir(), "events.jsonl")
	pieces := recordChats(t, path)
	sum := fold(t, path, nil)
	sum.wantNoFaults(t)
	h := *sum.header
	h.Model, h.Title = "SmolLM2-135M-Instruct", "Six real chats"
	h.Note = "Real vLLM and a real model, on a CPU with no GPU. The pool is tiny on purpose."
	delete(h.Settings.Other, "kv_block_bytes") // those of the weightless architecture that vLLM is told of
	cues := chatCues(t, path, &h)
	writeExhibit(t, *galleryChats, path, h, func(e *event.Event) []event.Payload {
		payloads := []event.Payload{e.Payload}
		switch p := e.Payload.(type) {
		case *event.Request: // the stage has room for a short name, and needs the edges of the tokens
			p.ID = strings.Split(p.ID, "-")[1]
			if p.Pieces = pieces[p.Prompt]; len(p.Pieces) != p.PromptLen {
				t.Fatalf("%s has %d tokens, and the tokenizer gives %q", p.ID, p.PromptLen, p.Pieces)
			}
		case *event.Schedule:
			if cue := cues[e.Step]; cue != nil {
				payloads = append(payloads, cue)
			}
		}
		return payloads
	})
}

// chatCues returns the cues by their steps. Their figures are the analysis's, and it fails unless the story took place.
func chatCues(t *testing.T, path string, h *event.Header) map[int]*event.Cue {
	a, err := analysis.New(h)
	if err != nil {
		t.Fatal(err)
	}
	admitted, running, ended := map[int]int{}, map[int]int{}, map[int]int{} // by request
	fold(t, path, func(e *event.Event, s *state.State) {
		if err := a.Apply(e); err != nil {
			t.Fatal(err)
		}
		for _, r := range s.Running {
			if _, seen := admitted[r.Req]; !seen {
				admitted[r.Req], running[r.Req] = e.Step, len(s.Running)
			}
			ended[r.Req] = e.Step
		}
	})
	find := func(id string) *analysis.Detail { return a.Request(a.Find(id)[0]) }
	france, japan, italy, volcano, again := find("france"), find("japan"), find("italy"), find("volcano"), find("again")
	hit := func(d *analysis.Detail) int { return int(d.CachedTokens) }
	var reply string
	for _, piece := range france.Output[:len(france.Output)-1] { // the last ends the turn
		reply += piece.Text
	}
	if hit(france) != 0 || hit(japan) == 0 || hit(italy) <= france.PromptTokens || running[volcano.Req] != 2 || len(volcano.Preempted) != 1 || hit(volcano) == 0 ||
		int(again.EvictedTokens)+hit(again) != again.PromptTokens/h.Settings.BlockSize*h.Settings.BlockSize || again.EvictedTokens == 0 ||
		again.PromptText != france.PromptText {
		t.Fatalf("the captions would not be true of %+v", []analysis.Row{france.Row, japan.Row, italy.Row, volcano.Row, again.Row})
	}
	cue := func(d *analysis.Detail, spot, title, caption string, figures ...any) *event.Cue {
		return &event.Cue{Title: title, Caption: fmt.Sprintf(caption, figures...), Req: d.Req, View: "spot=" + strings.ReplaceAll(spot, "N", strconv.Itoa(d.Req))}
	}
	return map[int]*event.Cue{
		admitted[france.Req]: cue(france, "request:N,blocks:N", "A real chat request",
			"With its system prompt and the chat template, “What is the capital of France?” is %d tokens. Nothing is cached yet, so all are computed.", france.PromptTokens),
		ended[france.Req]: cue(france, "request:N", "A real reply", "SmolLM2 answers “%s”, one token at each step.", reply),
		admitted[japan.Req]: cue(japan, "request:N,blocks:N", "The same start",
			"The question about Japan begins as the one about France did, so %d of its %d tokens come from the cache.", hit(japan), japan.PromptTokens),
		admitted[italy.Req]: cue(italy, "request:N,blocks:N", "A second turn",
			"“And of Italy?” sends the whole chat again. %d of its %d tokens are hits, which reach into the model's own first reply.", hit(italy), italy.PromptTokens),
		admitted[volcano.Req]: cue(volcano, "shared", "Two at once",
			"Two other questions run together. They share one copy of their first %d tokens, from the system prompt.", hit(volcano)),
		*volcano.Preempted[0].Link.Step: cue(volcano, "request:N", "A real preemption",
			"Their replies outgrow the pool, so vLLM preempts the later request. It gives up the slots of its %d tokens, and waits.", int(volcano.Preempted[0].Discarded)),
		admitted[again.Req]: cue(again, "request:N,blocks:N", "Evicted meanwhile",
			"France is asked again, but only %d of its %d tokens hit. Its other full blocks were evicted to make room for those two.", hit(again), again.PromptTokens),
	}
}

// recordChats records a few chats with the real model, on a pool that is small enough for the stage to show their text.
// It returns the tokens of each prompt.
func recordChats(t *testing.T, path string) (pieces map[string][]string) {
	const france = "What is the capital of France?"
	port := lab.FreePort(t)
	server := launchCommand(t, []string{
		lab.Path("serve-real.sh"), "--port", strconv.Itoa(port), "--no-async-scheduling",
		"--block-size", "8", "--num-gpu-blocks-override", "13", "--max-model-len", "80", "--max-num-seqs", "4",
	}, port, vllm.Options{Output: path, Text: true})
	var mu sync.Mutex
	var chats [][]settings
	ask := func(id string, turns ...string) string {
		messages := []settings{{"role": "system", "content": "You are a geography teacher. Answer in one short sentence."}}
		for i, turn := range turns {
			messages = append(messages, settings{"role": []string{"user", "assistant"}[i%2], "content": turn})
		}
		mu.Lock()
		chats = append(chats, messages)
		mu.Unlock()
		var reply struct {
			Choices [1]struct{ Message struct{ Content string } }
		}
		callModel(t, server.url+"/v1/chat/completions", settings{"messages": messages, "temperature": 0, "max_completion_tokens": 32, "request_id": id}, &reply)
		time.Sleep(time.Second) // for the viewer to rest on
		return reply.Choices[0].Message.Content
	}

	answer := ask("france", france)
	ask("japan", "What is the capital of Japan?")
	ask("italy", france, answer, "And of Italy?")
	var clients sync.WaitGroup // only two, since more would leave the stage no room for their text
	for _, c := range [][2]string{{"desert", "Which desert is the largest?"}, {"volcano", "What is a volcano?"}} {
		clients.Go(func() { ask(c[0], c[1]) })
		time.Sleep(100 * time.Millisecond) // so that they arrive in this order
	}
	clients.Wait()
	ask("again", france)
	awaitRest(t, server.Recorder)

	pieces = map[string][]string{}
	for _, messages := range chats {
		var encoded struct{ Tokens []int }
		callModel(t, server.url+"/tokenize", settings{"messages": messages}, &encoded)
		var texts []string
		for token := range slices.Chunk(encoded.Tokens, 1) {
			var decoded struct{ Prompt string }
			callModel(t, server.url+"/detokenize", settings{"tokens": token}, &decoded)
			texts = append(texts, decoded.Prompt)
		}
		pieces[strings.Join(texts, "")] = texts
	}
	server.stop(t)
	return pieces
}

func callModel(t *testing.T, url string, body settings, reply any) {
	body["model"] = "smollm2"
	text, err := post(t.Context(), url, body)
	if err == nil {
		err = json.Unmarshal(text, reply)
	}
	if err != nil {
		t.Errorf("%s: %v", url, err)
	}
}
