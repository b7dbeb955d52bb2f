package analysis

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
)

// checkAnswer holds any request's sentence to its figures.
func checkAnswer(t tester, d *Detail) {
	t.Helper()
	a, sum := d.Answer, 0.0
	for i, part := range a.Causes {
		sum += part.Seconds
		if i > 0 && part.Cause != CauseSmaller && part.Seconds > a.Causes[i-1].Seconds {
			t.Fatalf("%s: causes are out of order: %+v", d.Name, a)
		}
	}
	says := func(text string) bool { return strings.Contains(a.Text, text) }
	switch {
	case !near(sum, a.Seconds) || len(a.Causes) > mostCauses+1 || !strings.HasSuffix(a.Text, "."):
	case says(", mostly ") && !says("stalled") && 2*a.Causes[0].Seconds < a.Seconds-1e-9:
	case says("all of it") && len(a.Causes) != 1:
	case says("It took") && !near(a.Seconds, d.TTFT):
	case says("but it then") && !(a.Seconds > float64(d.TTFT)):
	case d.TTFT.Known() != (says("It took "+d.TTFT.Format("s")) || says("came in "+d.TTFT.Format("s"))):
	case says("rejected") != (d.Status == event.FinishRejected) && d.End.Known():
	default:
		return
	}
	t.Fatalf("%s: %+v does not fit %+v", d.Name, a, d.Row)
}

func (s *story) wantAnswer(req int, text string, causes ...string) {
	s.Helper()
	a := s.Request(req).Answer
	s.want(append([]string{a.Text}, lines(a.Causes, func(p Part) string { return fmt.Sprintf("%.4g %s", p.Seconds, p.Cause) })...), append([]string{text}, causes...)...)
}

func finished(req int, reason string) *event.Change {
	return &event.Change{Ops: []event.Op{{Kind: event.OpFinish, Req: req, Reason: reason}}}
}

func TestAnswerSaysMostlyOnlyOfMoreThanHalf(t *testing.T) {
	s := crowded(t)
	s.wantAnswer(1, "It took 7.00 s to its first token, mostly in its own prefill.", "6 prefill", "1 before_scheduler")
	s.wantAnswer(3, "It took 8.00 s to its first token: 50% behind B, which had no blocks, and 25% in its own prefill.",
		"4 behind", "2 prefill", "1 before_scheduler", "1 token_budget")
	table := s.Requests(TableQuery{Glances: true})
	s.want(lines(table.Glances, func(g Glance) string { return fmt.Sprintf("%s %.2f @%g", g.Mostly, g.Causes[0].Share, g.Link.Time) }),
		"prefill 0.86 @1", "partly no blocks 0.50 @3", "partly behind another request 0.50 @3")
}

// queued has A run while B, for which there are no blocks, holds up C, and D can never fit.
func queued(t *testing.T) *story {
	s := newStory(t, nil)
	for i, id := range []string{"A", "B", "C", "D"} {
		s.at(0, arrival(i+1, id, 8, nil))
	}
	s.at(0, finished(4, event.FinishRejected))
	s.at(0.1, &event.Schedule{
		Ops: []event.Op{admit(1, 0), onBlocks(event.OpAlloc, 1, 0, 1, 2)}, Grants: grants(1, 8), Stop: event.Stop{Reason: event.StopTokenBudget, Req: 2},
	})
	s.at(0.3, &event.Complete{})
	s.at(0.3, &event.Schedule{Stop: event.Stop{Reason: event.StopNoBlocks, Req: 2}})
	s.at(10, &event.Complete{})
	return s
}

func TestAnswerForRequestsThatGotNoToken(t *testing.T) {
	s := queued(t)
	s.wantAnswer(3, "It has had no token for 10.0 s so far, mostly behind B, which had no blocks.", "9.7 behind", "0.3 smaller_causes")
	s.wantAnswer(4, "It was rejected: the engine could never run it.")
	s.at(10, finished(2, event.FinishAbort))
	s.wantAnswer(2, "It was aborted without being admitted, after 10.0 s, mostly waiting for free blocks.", "9.7 no_blocks", "0.3 smaller_causes")
	s.at(11, &event.Gap{})
	if text := s.Request(3).Answer.Text; !strings.Contains(text, "unknown: the recording lost sight of it") {
		t.Errorf("in a gap: %s", text)
	}
}

func TestAnswerNamesALaterDelayThatWasLonger(t *testing.T) {
	s := newStory(t, nil)
	s.at(0, arrival(1, "A", 4, nil))
	s.at(0, arrival(2, "B", 3, nil))
	s.at(0, &event.Schedule{Ops: []event.Op{admit(1, 0), onBlocks(event.OpAlloc, 1, 0, 1), admit(2, 0), onBlocks(event.OpAlloc, 2, 2)}, Grants: grants(1, 4, 2, 3)})
	s.at(1, &event.Complete{})
	s.at(1, &event.Schedule{Ops: []event.Op{{Kind: event.OpRelease, Req: 2}, {Kind: event.OpPreempt, Req: 2, For: 1}}, Stop: event.Stop{Reason: event.StopPreempted}})
	s.at(2, &event.Complete{})
	s.at(2, arrival(3, "C", 7, nil))
	s.at(2, &event.Schedule{Ops: []event.Op{admit(3, 0), onBlocks(event.OpAlloc, 3, 2, 3)}, Grants: grants(3, 7)})
	s.at(8, &event.Complete{Ops: done(3)})
	s.at(8, &event.Schedule{Ops: []event.Op{admit(2, 0), onBlocks(event.OpAlloc, 2, 2)}, Grants: grants(2, 4)})
	s.at(9, &event.Complete{})
	s.wantAnswer(2, "Its first token came in 1.00 s, but it then lost 8.00 s, mostly preempted to make room for A.", "7 preempted", "1 recompute")
	s.wantAnswer(1, "Its first token came in 1.00 s, but it then stalled for 6.00 s between two tokens, in a step that also prefilled 7 tokens of C.", "6 decode")
}

func TestAnswerNamesAStallOfARequestFromBeforeTheRecording(t *testing.T) {
	s := newStory(t, nil)
	old := event.RequestState{
		Request:  event.Request{Req: 1, ID: "A", PromptLen: 1, Arrival: new(-50.0), Unseen: true},
		Progress: event.Progress{Computed: 1, Generated: 1}, Tables: []event.Blocks{{0}},
	}
	s.at(0, &event.Keyframe{Sync: true, Running: []event.RequestState{old}, Free: event.Blocks{1, 2, 3}})
	for _, step := range [][2]float64{{0, 1}, {1, 2}, {2, 9}} {
		s.at(step[0], &event.Schedule{})
		s.at(step[1], &event.Complete{})
	}
	s.wantAnswer(1, "Its time to first token is unknown, but it stalled for 7.00 s between two tokens, in a step of 1 token.", "7 decode")
}

func TestAnswerOfAClientClaimsNoCause(t *testing.T) {
	s := newStory(t, func(h *event.Header) { *h = event.Header{Version: event.Version, Source: event.Observed} })
	s.at(4, &event.Client{ID: "a", TokenTimes: []float64{3, 4}, End: 4, PromptLen: 5, Generated: 2, Reason: event.FinishLength})
	s.at(9, &event.Client{ID: "b", TokenTimes: []float64{1, 2, 9}, End: 9, PromptLen: 5, Generated: 3, Reason: event.FinishLength})
	s.at(30, &event.Client{ID: "c", End: 30, PromptLen: 5, Error: "timed out"})
	s.wantAnswer(1, "It took 3.00 s to its first token; a client cannot see why.", "3 unknown")
	s.wantAnswer(2, "Its first token came in 1.00 s, but it then stalled for 7.00 s between two tokens; a client cannot see why.", "7 unknown")
	s.wantAnswer(3, "It failed before its first token, after 30.0 s; a client cannot see why.", "30 unknown")
}

func TestTableSortsByStatusAndByCause(t *testing.T) {
	s := queued(t)
	s.at(10, finished(2, event.FinishAbort))
	names := func(q TableQuery) []string {
		return lines(s.Requests(q).Rows, func(r Row) string { return r.Name + " " + r.Status })
	}
	s.want(names(TableQuery{Sort: "status"}), "B abort", "D rejected", "A running", "C waiting")
	s.want(names(TableQuery{Sort: "status", Descending: true}), "C waiting", "A running", "D rejected", "B abort")
	s.want(names(TableQuery{Sort: "main_cause"}), "C waiting", "B abort", "A running", "D rejected")
}

func TestSearchCountsMatchesOutsideTheRange(t *testing.T) {
	s := crowded(t)
	if table := s.Requests(TableQuery{Range: Range{1, 9}, Search: "b"}); table.Total != 0 || table.Outside != 1 {
		t.Errorf("B arrived before the range: %+v", table)
	}
	if table := s.Requests(TableQuery{Range: Range{1, 9}}); table.Total != 1 || table.Outside != 0 {
		t.Errorf("with no search: %+v", table)
	}
}

func TestLinksTellStepsThatShareATimeApart(t *testing.T) {
	s := newStory(t, func(h *event.Header) { h.Settings.AsyncScheduling = true })
	s.at(0, arrival(1, "A", 3, nil))
	s.at(1, &event.Schedule{Ops: []event.Op{admit(1, 0), onBlocks(event.OpAlloc, 1, 0)}, Grants: grants(1, 3)})
	s.at(1, &event.Schedule{})
	must(t, s.Apply(&event.Event{Step: 1, Time: 5, Payload: &event.Complete{}}))
	prefill, row := s.Request(1).Answer.Causes[0], s.Requests(TableQuery{Glances: true}).Glances[0]
	if prefill.Cause != CausePrefill || *prefill.Link.Step != 1 || *row.Link.Step != 1 {
		t.Errorf("step 1 prefilled it, but %s leads to step %d and its row to step %d", prefill.Cause, *prefill.Link.Step, *row.Link.Step)
	}
}

func TestABlocksTwoLivesAreKeptApart(t *testing.T) {
	s := crowded(t)
	kinds := func(life *BlockLife) []string { return lines(life.Events, func(e BlockEvent) string { return e.Kind }) }
	life := s.Block(2, 7) // where the link to its eviction leads
	s.want(kinds(life.Earlier), "fill", "release", "evict", "miss")
	s.want(kinds(&life), "fill", "release", "evict")
	if life.Earlier.Past != 3 || life.Past != 1 || s.Block(2, 7.5).Earlier != nil || s.Block(2, 3).Earlier != nil {
		t.Errorf("got %+v and %+v", life.Earlier, life)
	}
	if miss := life.Earlier.Events[3]; miss.Block != nil || miss.Req != 3 {
		t.Errorf("the miss leads to %+v, and not just to the request that missed", miss.Link)
	}
}

func TestAnswerNamesTheEvictionBehindALongPrefill(t *testing.T) {
	s := newStory(t, func(h *event.Header) { h.Settings.MaxNumBatchedTokens = 16 })
	serve := func(at float64, req int, id string, prompt int, identities event.IDs, blocks ...int32) {
		s.at(at, arrival(req, id, prompt, identities))
		ops := []event.Op{admit(req, 0), onBlocks(event.OpAlloc, req, blocks...), hashed(req, identities, blocks[:identities[0].Len]...)}
		s.at(at, &event.Schedule{Ops: ops, Grants: grants(req, prompt)})
		s.at(at+2, &event.Complete{Ops: done(req)})
	}
	serve(0, 1, "A", 9, ids(1, 2), 0, 1, 2)
	serve(10, 2, "B", 16, ids(3, 4), 3, 2, 1, 0)
	serve(40, 3, "C", 9, ids(1, 2), 0, 1, 2)
	s.wantAnswer(2, "It took 2.00 s to its first token, all of it in its own prefill.", "2 prefill")
	s.wantAnswer(3, "It took 2.00 s to its first token, all of it in its own prefill; "+
		"8 of its 9 tokens to compute had been evicted 30.0 s earlier, for B.", "2 prefill")
}

func TestAnswerNamesAStepThatNeverEnded(t *testing.T) {
	s := newStory(t, nil)
	s.at(0, arrival(1, "A", 3, nil))
	s.at(0, &event.Schedule{Ops: []event.Op{admit(1, 0), onBlocks(event.OpAlloc, 1, 0)}, Grants: grants(1, 3)})
	s.at(1, &event.Complete{})
	s.at(1, arrival(2, "B", 3, nil))
	s.at(1, &event.Schedule{Ops: []event.Op{admit(2, 0), onBlocks(event.OpAlloc, 2, 1)}, Grants: grants(2, 3)})
	s.wantAnswer(1, "It took 1.00 s to its first token, all of it in its own prefill.", "1 prefill")
	s.at(31, &event.Change{})
	s.wantAnswer(1, "Its first token came in 1.00 s, but it then had no token for the recording's last 30.0 s, all of it decoding; "+
		"step 2 has not ended after 30.0 s.", "30 decode")
	s.wantAnswer(2, "It has had no token for 30.0 s so far, all of it in its own prefill; step 2 has not ended after 30.0 s.", "30 prefill")
}
