package vllm_test

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/internal/runfiles"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/store"
)

// What TestVLLMSplit sends, and where its run is kept. The lengths of the prompts tell the requests apart.
const (
	splitFixture  = "../testdata/split"
	splitClient   = "client.json"
	splitTransfer = 0.2 // seconds that the decode engine's connector takes for a read
	splitTokens   = 8
	twinsPrompt   = 70 // through the router, with n=2, to a decode engine that has one seat
	twinsTokens   = 100
	unreadPrompt  = 50 // prefilled for a decode engine that never comes
	wholePrompt   = 40 // sent straight to the decode engine
)

// splitPrompts are streamed through the router, one after the other. The second continues the first.
var splitPrompts = []int{200, 300}

// streamed is a request as its client saw it, on the run's clock.
type streamed struct {
	ID                    string
	Sent, FirstToken, End float64
}

func TestTheKeptSplitRunAddsUp(t *testing.T) { checkSplitRun(t, splitFixture) }

// checkSplitRun holds a run of TestVLLMSplit to what was sent, and to what the client saw.
func checkSplitRun(t *testing.T, dir string) {
	t.Helper()
	run := analyzeRun(t, dir)
	var seen []streamed
	data, err := os.ReadFile(filepath.Join(dir, splitClient))
	if err != nil || json.Unmarshal(data, &seen) != nil || len(seen) != len(splitPrompts) {
		t.Fatalf("the client's timings are %s (%v)", data, err)
	}
	for _, client := range seen {
		checkAgainstClient(t, run, client)
	}

	stories := map[int][]*analysis.Story{} // by the prompt's length, one for each half
	for _, row := range run.Requests(analysis.TableQuery{}).Rows {
		d := run.Request(row.File, row.Req)
		stories[row.PromptTokens] = append(stories[row.PromptTokens], d.Story)
		if d.Elsewhere.Tokens != 0 {
			t.Errorf("%s: %s", row.FullName, d.Elsewhere.Text)
		}
	}
	if whole := stories[wholePrompt]; len(whole) != 1 || whole[0] != nil {
		t.Errorf("a request that one engine served has the stories %+v", whole)
	}
	if lone := stories[unreadPrompt]; len(lone) != 1 || lone[0].Decode != nil || !strings.Contains(lone[0].Text, "decode half was not found") {
		t.Errorf("a prefill that nobody read has the stories %+v", lone)
	}
	waitedForASeat := false
	for _, s := range stories[twinsPrompt] {
		if s.Prefill == nil || s.Decode == nil {
			t.Fatalf("a child of n=2 is not joined: %s", s.Text)
		}
		waitedForASeat = waitedForASeat || secondsOf(s.ToFirstToken, analysis.CauseNoSeat) > 0
	}
	if !waitedForASeat {
		t.Error("neither child of n=2 waited for the one seat, so that wait was taken for the transfer")
	}

	s := run.Summary(analysis.Range{})
	got := []int{s.Requests, s.Completed, s.EndUnknown, s.TTFT.Count, s.E2E.Count, s.PromptTokens, s.GeneratedTokens, int(s.LoadedPromptTokens)}
	want := []int{6, 5, 1, 5, 5, splitPrompts[0] + splitPrompts[1] + 2*twinsPrompt + unreadPrompt + wholePrompt, 3*splitTokens + 2*twinsTokens, 0}
	if !slices.Equal(got, want) {
		t.Errorf("requests, completed, unknown ends, TTFTs, E2Es and prompt, generated and loaded tokens are %v, want %v", got, want)
	}
	transfer := slices.IndexFunc(s.TTFTCauses, func(c analysis.CauseShare) bool { return c.Cause == analysis.CauseTransfer })
	if transfer < 0 || s.TTFTCauses[transfer].Seconds < 4*splitTransfer/5 {
		t.Errorf("four of five requests had a transfer, and the TTFT's causes are %+v", s.TTFTCauses)
	}
}

func checkAgainstClient(t *testing.T, run *analysis.Run, client streamed) {
	t.Helper()
	found := run.Find(client.ID)
	if len(found) != 1 {
		t.Fatalf("the client's id %s finds %+v", client.ID, found)
	}
	prefill := run.Request(found[0].File, found[0].Req)
	s := prefill.Story
	if s == nil || s.Prefill == nil || s.Decode == nil || s.Prefill.Engine != "prefill" || s.Decode.Engine != "decode" {
		t.Fatalf("%s has the story %+v", prefill.FullName, s)
	}
	if other := run.Request(s.Decode.File, s.Decode.Req).Story; !reflect.DeepEqual(other, s) {
		t.Errorf("the halves tell %+v and %+v", s, other)
	}
	toFirst, after := secondsOf(s.ToFirstToken, ""), secondsOf(s.AfterFirstToken, "")
	if !(math.Abs(toFirst-float64(s.TTFT)) < 1e-6 && math.Abs(toFirst+after-float64(s.E2E)) < 1e-6) {
		t.Errorf("the parts add up to %g s and %g s more, with a TTFT of %g s and %g s in all", toFirst, after, s.TTFT, s.E2E)
	}
	transfer := secondsOf(s.ToFirstToken, analysis.CauseTransfer)
	if transfer < splitTransfer || secondsOf(s.ToFirstToken, analysis.CauseHandOver) <= 0 || secondsOf(s.ToFirstToken, analysis.CauseUnknown) > 0 {
		t.Errorf("want a hand-over, a transfer of at least %g s and nothing unknown: %+v", splitTransfer, s.ToFirstToken)
	}
	// The story lies within what the client saw, which also has HTTP at either end. The tap reads its clock after vLLM's.
	const slack = 0.05
	if start := prefill.Start; start < client.Sent-slack || start+toFirst > client.FirstToken+slack || start+toFirst+after > client.End+slack {
		t.Errorf("the story has the times %g, %g and %g s, and the client %+v", start, start+toFirst, start+toFirst+after, client)
	}
	t.Logf("TTFT %.3f s (client %.3f), end to end %.3f s (client %.3f), transfer %.3f s",
		s.TTFT, client.FirstToken-client.Sent, s.E2E, client.End-client.Sent, transfer)
}

// secondsOf adds up the parts that have a cause, or with "" all.
func secondsOf(parts []analysis.StoryPart, cause analysis.Cause) (seconds float64) {
	for _, part := range parts {
		if cause == "" || part.Cause == cause {
			seconds += part.Seconds
		}
	}
	return seconds
}

func analyzeRun(t *testing.T, dir string) *analysis.Run {
	t.Helper()
	files, err := runfiles.RunIn(dir)
	if err != nil {
		t.Fatal(err)
	}
	var analyses []*analysis.Analysis
	for _, file := range files {
		reader, err := store.Open(file.Path)
		if err != nil {
			t.Fatal(err)
		}
		a, err := analysis.New(reader.Header)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(reader.Each(a.Apply), reader.Close()); err != nil {
			t.Fatal(err)
		}
		analyses = append(analyses, a)
	}
	run, err := analysis.NewRun(analyses)
	if err != nil {
		t.Fatal(err)
	}
	return run
}
