//go:build vllm

package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	openai "github.com/sashabaranov/go-openai"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

const (
	fleetBlockSize = 16
	chatSessions   = 14
	chatTurns      = 5
	// scaleOut is what the advice asks of the servers. They have it from the start, to save starting them again.
	scaleOut = "--enable-scale-out"
)

var replicaNames = []string{"east", "west", "north"}

// runReport is what the test reads of `report --json` on a run.
type runReport struct {
	Requests  int
	HitRate   float64 `json:"hit_rate"`
	Elsewhere int     `json:"cached_elsewhere_tokens"`
	Unknown   int     `json:"cached_elsewhere_unknown"`
	Findings  []struct {
		Kind, Status, Advice string
		Prediction           struct {
			Flags       string
			RouterFlags string `json:"router_flags"`
			Figures     []struct {
				Key  string
				A, B float64
			}
		}
	}
}

// TestVLLMFleetBehindARouter follows the guide to fleets, with a chat client that is not ours.
func TestVLLMFleetBehindARouter(t *testing.T) {
	r, d := newRecordRun(t), newDesk(t)
	urls, attach := startReplicas(r)

	before := recordChats(r, d, "before", attach, lab.StartRouter(t, "round_robin", urls), 1)
	compareWithWitnesses(r, d, "before", before)
	if len(before.Findings) == 0 || before.Findings[0].Kind != "scattered_routing" || before.Findings[0].Status != "helps" {
		t.Fatalf("under round_robin, the findings are %+v", before.Findings)
	}
	advised, predicted := before.Findings[0].Prediction, math.NaN()
	for _, f := range advised.Figures {
		if f.Key == "hit_rate" {
			predicted = f.B
		}
	}
	flags := strings.Fields(advised.RouterFlags)
	if len(flags) < 2 || flags[0] != "--policy" || (flags[1] == "cache_aware" && advised.Flags != scaleOut) {
		t.Fatalf("the advice is %q, and %q for the servers", advised.RouterFlags, advised.Flags)
	}

	after := recordChats(r, d, "after", attach, lab.StartRouter(t, flags[1], urls, flags[2:]...), 2)
	compareWithWitnesses(r, d, "after", after)
	t.Logf("hit rate: %.3f by round_robin; with %s, %.3f predicted and %.3f measured", before.HitRate, advised.RouterFlags, predicted, after.HitRate)
	if !(math.Abs(after.HitRate-predicted) <= 0.03) || after.HitRate < before.HitRate+0.15 {
		t.Error("the advice did not do as predicted")
	}
	for _, f := range after.Findings {
		if f.Kind == "scattered_routing" {
			t.Errorf("with %s, the finding stays", advised.RouterFlags)
		}
	}
}

// startReplicas returns the servers' URLs and record's flags. The pools are too small for both runs, so they evict, but one
// holds the chats that are going on at a time, however unevenly the moment's loads make cache_aware deal them.
func startReplicas(r *recordRun) (urls, attach []string) {
	if err := tap.Install(r.dir); err != nil {
		r.Fatal(err)
	}
	urls = make([]string, len(replicaNames))
	var starting sync.WaitGroup
	for i, name := range replicaNames {
		addr := r.path(name + ".sock")
		attach = append(attach, "--attach", name+"="+addr)
		env := append(tap.Env(r.dir, addr, false), "NOGPU_STEP_MS=30", "NOGPU_CACHE_WITNESS="+r.path(name+".witness"))
		starting.Go(func() {
			urls[i] = lab.Start(r, "0.35.0", env, scaleOut, "--num-gpu-blocks-override", "600", "--max-model-len", "2048", "--max-num-batched-tokens", "512").URL
		})
	}
	starting.Wait()
	if r.Failed() {
		r.FailNow()
	}
	return urls, attach
}

// recordChats records the chats of one seed as a run in a folder, and stops the router.
func recordChats(r *recordRun, d *desk, folder string, attach []string, router *lab.Server, seed uint64) (report runReport) {
	defer router.Stop()
	r.start(append(attach, "-o", folder+"/")...)
	for rank, name := range replicaNames {
		r.await("the pool of "+name, func() bool { return hasKeyframe(r.path(fmt.Sprintf("%s/events.rank%d.jsonl.zst", folder, rank))) })
	}
	var chats sync.WaitGroup
	system := randomWords(rand.New(rand.NewPCG(seed, 0)), 40)
	for session := range chatSessions {
		chats.Go(func() { chat(r.T, router.URL, system, session, seed) })
	}
	chats.Wait()
	r.end(syscall.SIGINT, 0, "")

	d.run(0, "check --simulate", r.path(folder))
	// cache_aware may send a replica nothing, which leaves no step to compare. round_robin cannot.
	agree, unused := strings.Count(d.stdout.String(), "agrees at all"), strings.Count(d.stdout.String(), " 0 steps, 0 requests)")
	if agree+unused != len(replicaNames) || (folder == "before" && unused > 0) {
		d.Errorf("the simulator agrees on %d replicas:\n%s", agree, &d.stdout)
	}
	d.run(0, "report --json", r.path(folder))
	d.must(json.Unmarshal(d.stdout.Bytes(), &report))
	if report.Requests != chatSessions*chatTurns || report.Unknown != 0 {
		d.Errorf("%s has %d requests, and for %d it does not know the other caches", folder, report.Requests, report.Unknown)
	}
	return report
}

func hasKeyframe(path string) (found bool) {
	reader, err := store.Open(path)
	if err != nil {
		return false
	}
	defer reader.Close()
	_ = reader.Each(func(e *event.Event) error { // the file is still being written
		found = found || e.Payload.Type() == "keyframe"
		return nil
	})
	return found
}

func randomWords(random *rand.Rand, letters int) string {
	text := make([]byte, letters)
	for i := range text {
		text[i] = "abcdefghijklmnopqrst     "[random.IntN(25)]
	}
	return string(text)
}

type sessionHeader string

func (s sessionHeader) Do(request *http.Request) (*http.Response, error) {
	request.Header.Set("X-Session-ID", string(s))
	return http.DefaultClient.Do(request)
}

// chat holds one conversation. Its words depend on the seed, and its lengths and times do not.
func chat(t *testing.T, url, system string, session int, seed uint64) {
	words, shape := rand.New(rand.NewPCG(seed, uint64(session+1))), rand.New(rand.NewPCG(0, uint64(session)))
	config := openai.DefaultConfig("")
	config.BaseURL, config.HTTPClient = url+"/v1", sessionHeader(fmt.Sprint("chat-", seed, "-", session))
	client := openai.NewClientWithConfig(config)
	messages := []openai.ChatCompletionMessage{{Role: "system", Content: system}}
	due := time.Now().Add(time.Duration(session) * 350 * time.Millisecond)
	for range chatTurns {
		time.Sleep(time.Until(due))
		messages = append(messages, openai.ChatCompletionMessage{Role: "user", Content: randomWords(words, 120+shape.IntN(80))})
		reply, err := client.CreateChatCompletion(context.Background(), openai.ChatCompletionRequest{Model: lab.Model, Messages: messages, MaxCompletionTokens: 6})
		if err != nil {
			t.Error(err)
			return
		}
		messages = append(messages, openai.ChatCompletionMessage{Role: "assistant", Content: reply.Choices[0].Message.Content})
		due = due.Add(time.Duration(900+shape.IntN(1200)) * time.Millisecond)
	}
}

// witnessed is one call of an engine's scheduler, as nogpu_cache_witness.py wrote it down.
type witnessed struct {
	Start, End float64
	Cached     []string // afterwards
	Admitted   []struct {
		ID        string
		PromptLen int `json:"prompt_len"`
		Hit       int
		Hashes    []string
	}
}

// wouldHit returns the fewest and the most tokens of a prompt that an engine would have hit during another's call. They
// differ only if its own cache changed within a millisecond of that, which is more than the error of the taps' clocks.
func wouldHit(calls []witnessed, during witnessed, hashes []string, promptLen int) (least, most int) {
	const slack = 0.001
	least = math.MaxInt
	for i := -1; i < len(calls); i++ {
		if (i >= 0 && calls[i].Start > during.End+slack) || (i+1 < len(calls) && calls[i+1].End < during.Start-slack) {
			continue
		}
		blocks := 0
		for i >= 0 && blocks < (promptLen-1)/fleetBlockSize && slices.Contains(calls[i].Cached, hashes[blocks]) {
			blocks++
		}
		least, most = min(least, blocks*fleetBlockSize), max(most, blocks*fleetBlockSize)
	}
	return least, most
}

// compareWithWitnesses counts, from the engines' own pools, the tokens of each request that another engine had cached.
func compareWithWitnesses(r *recordRun, d *desk, folder string, report runReport) {
	calls := make([][]witnessed, len(replicaNames))
	for i, name := range replicaNames {
		for line := range bytes.Lines([]byte(r.text(name + ".witness"))) {
			calls[i] = append(calls[i], witnessed{})
			d.must(json.Unmarshal(line, &calls[i][len(calls[i])-1]))
		}
	}
	d.run(0, "report --csv -", r.path(folder))
	table, err := csv.NewReader(&d.stdout).ReadAll()
	d.must(err)
	reported := map[string]int{}
	for _, row := range table[1:] {
		reported[row[0]], err = strconv.Atoi(row[slices.Index(table[0], "cached_elsewhere_tokens")])
		d.must(err)
	}
	var compared, exact, total int
	for engine := range calls {
		for _, call := range calls[engine] {
			for _, request := range call.Admitted {
				got, inThisRun := reported[request.ID]
				if !inThisRun {
					continue
				}
				var least, most int
				for other := range calls {
					if other != engine {
						low, high := wouldHit(calls[other], call, request.Hashes, request.PromptLen)
						least, most = max(least, low-request.Hit), max(most, high-request.Hit)
					}
				}
				if got < least || got > most {
					d.Errorf("%s: %s had %d tokens cached elsewhere; the pools say %d to %d", folder, request.ID, got, least, most)
				}
				compared, total = compared+1, total+got
				if least == most {
					exact++
				}
			}
		}
	}
	d.Logf("%s: %d tokens cached elsewhere; the pools give one count for %d of %d requests", folder, total, exact, compared)
	if compared != report.Requests || total != report.Elsewhere || exact < compared*9/10 {
		d.Errorf("the report has %d requests and %d such tokens", report.Requests, report.Elsewhere)
	}
}
