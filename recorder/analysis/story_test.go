package analysis

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// These tests follow small recordings whose answers can be worked out on paper.

type story struct {
	*testing.T
	*Analysis
	step int
}

func newStory(t *testing.T, edit func(*event.Header)) *story {
	h := &event.Header{
		Version: event.Version, Source: event.Recorded, Groups: []event.Group{{Kind: event.FullAttention, BlockSize: 4}},
		Settings: event.Settings{BlockSize: 4, NumBlocks: 4, MaxNumSeqs: 2, MaxNumBatchedTokens: 8, EnablePrefixCaching: true, EnableChunkedPrefill: true},
	}
	if edit != nil {
		edit(h)
	}
	a, err := New(h)
	must(t, err)
	return &story{T: t, Analysis: a}
}

func (s *story) at(t float64, p event.Payload) {
	s.Helper()
	if _, ok := p.(*event.Schedule); ok {
		s.step++
	}
	must(s, s.Apply(&event.Event{Step: s.step, Time: t, Payload: p}))
}

func ids(first int64, n int32) event.IDs { return event.IDs{{First: first, Len: n}} }

func arrival(req int, id string, prompt int, identities event.IDs) *event.Request {
	return &event.Request{Req: req, ID: id, PromptLen: prompt, IDs: identities}
}

func onBlocks(kind event.OpKind, req int, blocks ...int32) event.Op {
	return event.Op{Kind: kind, Req: req, Blocks: blocks}
}

func hashed(req int, identities event.IDs, blocks ...int32) event.Op {
	return event.Op{Kind: event.OpHash, Req: req, IDs: identities, Blocks: blocks}
}

func admit(req, hit int) event.Op { return event.Op{Kind: event.OpAdmit, Req: req, Tokens: hit} }

func done(req int) []event.Op {
	return []event.Op{{Kind: event.OpRelease, Req: req}, {Kind: event.OpFinish, Req: req, Reason: event.FinishLength}}
}

func grants(pairs ...int) (counts []event.Count) {
	for pair := range slices.Chunk(pairs, 2) {
		counts = append(counts, event.Count{Req: pair[0], Tokens: pair[1]})
	}
	return counts
}

func (s *story) want(got []string, want ...string) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("(-want +got)\n%s", diff)
	}
}

func lines[T any](items []T, format func(T) string) (all []string) {
	for _, item := range items {
		all = append(all, format(item))
	}
	return all
}

func partLines(split Split) []string {
	return lines(split.Parts, func(p Part) string { return fmt.Sprintf("%g %s @%g", p.Seconds, p.Text, p.Link.Time) })
}

func (s *story) prompt(req int) []string {
	return lines(s.Request(req).Prompt, func(t Tokens) string { return fmt.Sprintf("%d %s: %s", t.Tokens, t.Class, t.Text) })
}

// crowded has A fill the pool while B and C wait, B evict some of A's prompt, and C then want it.
func crowded(t *testing.T) *story {
	s := newStory(t, func(h *event.Header) { h.Epoch = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC) })
	s.at(0, arrival(1, "A", 13, ids(1, 3)))
	s.at(0, arrival(2, "B", 8, ids(4, 2)))
	s.at(1, &event.Schedule{
		Ops: []event.Op{admit(1, 0), onBlocks(event.OpAlloc, 1, 0, 1), hashed(1, ids(1, 2), 0, 1)}, Grants: grants(1, 8),
		Stop: event.Stop{Reason: event.StopTokenBudget, Req: 2}, Queries: 13,
	})
	s.at(3, &event.Complete{})
	c := arrival(3, "=C", 15, ids(1, 3))
	c.Arrival = new(2.0)
	s.at(3, c)
	s.at(3, &event.Schedule{
		Ops: []event.Op{onBlocks(event.OpAlloc, 1, 2, 3), hashed(1, ids(3, 1), 2)}, Grants: grants(1, 5),
		Stop: event.Stop{Reason: event.StopNoBlocks, Req: 2}, Queries: 8,
	})
	s.at(7, &event.Complete{Ops: done(1)})
	s.at(7, &event.Schedule{
		Ops: []event.Op{onBlocks(event.OpAlloc, 2, 3, 2), hashed(2, ids(4, 2), 3, 2), admit(2, 0)}, Grants: grants(2, 8),
		Stop: event.Stop{Reason: event.StopTokenBudget, Req: 3}, Queries: 8,
	})
	s.at(8, &event.Complete{Ops: done(2)})
	s.at(8, &event.Schedule{
		Ops:    []event.Op{onBlocks(event.OpHit, 3, 0, 1), onBlocks(event.OpAlloc, 3, 2, 3), hashed(3, ids(3, 1), 2), admit(3, 8)},
		Grants: grants(3, 7), Queries: 15, Hits: 8,
	})
	s.at(10, &event.Complete{})
	s.at(10, &event.Schedule{})
	s.at(11, &event.Complete{Ops: done(3)})
	s.at(10, &event.Text{Req: 3, Text: "hi"})
	s.at(12, &event.Client{ID: "mine-7", Req: 3, Due: 1, Sent: 1.5, TokenTimes: []float64{10.5, 11.5}, End: 12, PromptLen: 15, Generated: 2})
	return s
}

func TestWaitsAndMissesAreExplained(t *testing.T) {
	s := crowded(t)
	s.want(partLines(*s.Request(2).ToFirstToken), "1 before the scheduler saw it @0", "2 token budget, spent on A @1", "4 no blocks: held by A @3", "1 prefill @7")
	s.want(partLines(s.Request(3).Life),
		"1 before the scheduler saw it @2", "1 token budget, spent on B @7", "4 behind B, which had no blocks @3", "2 prefill @8", "1 decode @10")
	s.want(s.prompt(1), "12 never_seen: never seen before", "1 rule: not a whole block")
	s.want(s.prompt(3), "8 hit: hit, filled by A", "4 evicted: evicted 1.00 s earlier, for B", "3 rule: not a whole block")
	if l := s.Request(3).Prompt[1].Link; l.Time != 7 || *l.Step != 3 || l.Req != 2 || *l.Block != 2 {
		t.Errorf("the eviction's link is %+v", l)
	}
	s.want(lines(s.Block(2, 5).Events, func(e BlockEvent) string { return fmt.Sprint(e.Time, " ", e.Text) }),
		"3 filled by A, for its tokens 8 to 11", "7 released by A, which finished", "7 evicted for B", "8 missed by =C 1.00 s later, which lost 4 tokens to eviction")
	s.want(lines(s.Log(7, 3, 2).Entries, func(e Entry) string { return e.Text }),
		"A finishes after 1 token (length)", "1 cached block evicted for B", "B is admitted with no cache hit",
		"B finishes after 1 token (length)", "2 cached blocks evicted for =C")
	s.want(lines(s.Prefixes(nil, 5), func(p Prefix) string { return p.Text }), "2 blocks filled by A, hit 1 time, 2 idle", "1 block filled by =C, not hit yet, 1 idle")
	s.want(lines(s.Lanes(LaneQuery{Range: Range{7.5, 9}}).Bars, func(b Bar) string { return fmt.Sprint(b.Row, b.Name, b.Start, b.Segments) }),
		"1B0 [{7 waiting} {8 prefill}]", "2=C2 [{8 waiting} {10 prefill} {11 decode}]")
	if d := s.Request(s.Find("mine-7")[0]); d.Req != 3 || d.Client.TTFT != 9 || d.Client.Late != 0.5 || d.Client.Cached.Known() || d.Output[0] != (Output{10, "hi"}) {
		t.Errorf("got %+v and %+v", d, d.Client)
	}
}

func TestSummaryAndTable(t *testing.T) {
	s := crowded(t)
	s.at(100, &event.Change{})
	m := s.Summary(Range{})
	if m.Duration != 100 || !near(m.TokenThroughput, 4.0/11) {
		t.Errorf("idle time at the end counts towards the duration %v, not the throughput %v", m.Duration, m.TokenThroughput)
	}
	got := []Number{m.Steps, m.HitRate, m.EngineHitRate, m.IdealHitRate, m.TTFT.Mean, m.TTFT.P50, m.TPOT.Mean, m.E2E.P95, m.ITL.Max, m.Step.Mean, m.Client.TTFT.Mean, m.Limits[0].Share}
	for i, want := range []float64{5, 8.0 / 36, 8.0 / 44, 12.0 / 36, 23.0 / 3, 8, 1, 8.9, 1, 2, 9, 0.4} {
		if !near(got[i], want) {
			t.Errorf("figure %d is %v, want %v", i, got[i], want)
		}
	}
	if late := s.Summary(Range{2, 8}); late.Requests != 1 || late.Steps != 3 || late.PromptTokens != 15 || !near(late.EngineHitRate, 8.0/31) || late.StartUTC != "2030-01-02T03:04:07.000Z" {
		t.Errorf("from 2 to 8: %+v", late)
	}
	names := func(q TableQuery) []string { return lines(s.Requests(q).Rows, func(r Row) string { return r.Name }) }
	s.want(names(TableQuery{Sort: "e2e_s", Descending: true, Offset: 1, Limit: 1}), "B")
	s.want(names(TableQuery{Sort: "tpot_s"}), "=C", "A", "B") // unknown comes last
	s.want(names(TableQuery{Search: "MINE"}), "=C")

	var csv bytes.Buffer
	must(t, s.WriteCSV(&csv, TableQuery{Search: "mine"}))
	s.want(strings.Split(csv.String(), "\n")[1:], "'=C,mine-7,,length,2030-01-02T03:04:07.000Z,3,0,2,11,15,8,0,4,12,2,0,6,8,1,9,1,9,1,10.5,1,1,0,0,4,0,2,0,0,0,0,0,0,0,0,0,0,'=C,,,,", "")

	series := map[string]string{}
	for _, line := range s.Series(Range{0, 10}, 2).Lines {
		series[line.Key] = fmt.Sprintf("%.3g", line.Values)
	}
	s.want([]string{series["ttft_max_s"], series["waiting"], series["generated_tokens_per_s"], series["step_max_s"]}, "[8 NaN]", "[2 2]", "[0 0.6]", "[4 4]")
	if h := s.Histograms(Range{}, 2)[0]; h.Key != "ttft_s" || !slices.Equal(h.Counts, []int{1, 2}) {
		t.Errorf("got %+v", h)
	}
}

func TestPreemptionIsCosted(t *testing.T) {
	s := newStory(t, nil)
	s.at(0, arrival(1, "A", 4, ids(1, 1)))
	s.at(0, arrival(2, "B", 7, ids(2, 1)))
	s.at(0, &event.Schedule{Ops: []event.Op{
		admit(1, 0), onBlocks(event.OpAlloc, 1, 0), admit(2, 0), onBlocks(event.OpAlloc, 2, 1, 2), hashed(2, ids(2, 1), 1),
	}, Grants: grants(1, 4, 2, 7)})
	s.at(1, &event.Complete{})
	s.at(1, &event.Schedule{Ops: []event.Op{{Kind: event.OpRelease, Req: 2}, {Kind: event.OpPreempt, Req: 2, For: 1}}, Stop: event.Stop{Reason: event.StopPreempted}})
	s.at(4, &event.Complete{})
	s.at(4, &event.Schedule{Ops: []event.Op{onBlocks(event.OpHit, 2, 1), admit(2, 4)}, Grants: grants(2, 4)})
	s.at(6, &event.Complete{})
	d := s.Request(2)
	s.want([]string{d.Preempted[0].Text, d.Gaps[0].Text, s.Request(1).Gaps[1].Text},
		"B is preempted to make room for A, and gives up 7 computed tokens; 5.00 s lost, 3 tokens recomputed, 2 blocks freed",
		"preempted to make room for A", "decode, in a step that also prefilled 4 tokens of B")
	s.want(partLines(d.Gaps[0].Split), "3 preempted to make room for A @1", "2 recompute @4")
	if m := s.Summary(Range{}); m.CachedPromptTokens != 0 || m.Unfinished != 2 || m.E2E.Mean.Known() {
		t.Errorf("a hit on resuming is no reuse, and nothing has ended: %+v", m)
	}
}

// Drafts count as computed when a request is preempted, and it need not get that far again.
func TestRecomputingEndsWithANewToken(t *testing.T) {
	s := newStory(t, nil)
	s.at(0, arrival(1, "A", 3, nil))
	s.at(0, &event.Schedule{Ops: []event.Op{admit(1, 0)}, Grants: grants(1, 3)})
	s.at(1, &event.Complete{})
	s.at(1, &event.Schedule{Grants: grants(1, 4)})
	s.at(2, &event.Change{Ops: []event.Op{{Kind: event.OpPreempt, Req: 1}}})
	s.at(2, &event.Complete{Tokens: grants(1, 0)})
	s.at(3, &event.Schedule{Ops: []event.Op{admit(1, 0)}, Grants: grants(1, 4)})
	s.at(4, &event.Complete{})
	s.at(4, &event.Schedule{})
	s.at(9, &event.Complete{})
	s.want(partLines(s.Request(1).Life), "1 prefill @0", "6 decode @4", "1 preempted @2", "1 recompute @3")
}

func TestBlockedRequestAndLoadedTokens(t *testing.T) {
	s := newStory(t, nil)
	s.at(0, arrival(1, "A", 10, ids(1, 2)))
	s.at(0, &event.Schedule{
		Ops:  []event.Op{onBlocks(event.OpAlloc, 1, 0, 1), {Kind: event.OpBlock, Req: 1, Reason: event.BlockedRemoteKV}},
		Stop: event.Stop{Reason: event.StopPassedOver},
	})
	s.at(1, &event.Complete{})
	s.at(5, &event.Schedule{Ops: []event.Op{hashed(1, ids(1, 2), 0, 1), {Kind: event.OpAdmit, Req: 1, Loaded: 8}}, Grants: grants(1, 2)})
	s.at(6, &event.Complete{})
	s.want(partLines(s.Request(1).Life), "5 blocked while its KV is fetched @0", "1 prefill @5")
	s.want(s.prompt(1), "8 loaded: loaded by the KV connector", "2 rule: not a whole block")
}

func TestMissesByRuleResetAndForgetting(t *testing.T) {
	s := newStory(t, nil)
	serve := func(req int, r *event.Request, hit int, ops ...event.Op) {
		s.at(float64(req), r)
		s.at(float64(req), &event.Schedule{Ops: append(ops, admit(req, hit)), Grants: grants(req, r.PromptLen-hit)})
		s.at(float64(req)+0.5, &event.Complete{Ops: done(req)})
	}
	serve(1, arrival(1, "A", 8, ids(1, 2)), 0, onBlocks(event.OpAlloc, 1, 0, 1), hashed(1, ids(1, 2), 0, 1))
	serve(2, arrival(2, "B", 8, ids(1, 2)), 4, onBlocks(event.OpHit, 2, 0))
	serve(3, arrival(3, "C", 8, append(ids(1, 1), ids(7, 1)...)), 4, onBlocks(event.OpHit, 3, 0))
	serve(4, &event.Request{Req: 4, PromptLen: 5, IDs: ids(1, 1), NoLookup: true}, 0)
	s.at(4.75, &event.Change{Ops: []event.Op{{Kind: event.OpReset}}})
	s.at(4.75, &event.Forget{Count: 1})
	serve(5, arrival(5, "E", 12, ids(1, 3)), 0)
	s.want(s.prompt(2), "4 hit: hit, filled by A", "4 rule: recomputed by rule: the last token must be computed, and so its block")
	s.want(s.prompt(3), "4 hit: hit, filled by A", "4 never_seen: never seen before; diverges from B within tokens 4 to 7")
	s.want(s.prompt(4), "4 rule: seen before, but this request may not use the cache", "1 rule: not a whole block")
	s.want(s.prompt(5), "8 evicted: evicted 250 ms earlier, by a reset of the cache",
		"4 unknown: unknown: new to the recording, which forgot old prefixes; shares its first 8 tokens with B")
}

func TestObservedRecordingLeavesTheEngineUnknown(t *testing.T) {
	observe := func(cached *int) *story {
		s := newStory(t, func(h *event.Header) {
			h.Source, h.Groups, h.Settings = event.Observed, nil, event.Settings{BlockSize: 4}
		})
		s.at(0, &event.Metrics{Values: map[string]float64{history.MetricPreemptions: 10, history.MetricWaiting: 0}})
		s.at(3, &event.Client{ID: "second", Sent: 1, TokenTimes: []float64{2, 2, 3}, End: 3, PromptLen: 9, Generated: 3, IDs: ids(1, 2), Cached: cached})
		s.at(5, &event.Client{ID: "first", Sent: 0, TokenTimes: []float64{3, 5}, End: 5, PromptLen: 5, Generated: 2, IDs: ids(1, 1)})
		s.at(5, &event.Client{ID: "failed", Sent: 4, End: 5, PromptLen: 5, Error: "refused"})
		s.at(5, &event.Metrics{Values: map[string]float64{history.MetricPreemptions: 12, history.MetricWaiting: 7}})
		checkSums(t, s.Analysis)
		return s
	}
	text, err := json.Marshal(observe(nil).Summary(Range{}))
	must(t, err)
	for _, want := range []string{
		`"steps":null`, `"requests":3,"completed":2`, `"preemptions":2,"recomputed_tokens":null`, `"prompt_tokens":14,"cached_prompt_tokens":null`,
		`"ideal_hit_rate":0.285714286`, `"ttft_s":{"timed_by":"client","count":2,"mean":2,`, `"itl_s":{"timed_by":"client","count":2,"mean":1.5,`,
		`"tpot_s":{"timed_by":"client","count":2,"mean":1.25,`, `"peak_running":null,"peak_waiting":7`,
	} {
		if !bytes.Contains(text, []byte(want)) {
			t.Errorf("no %s in %s", want, text)
		}
	}
	s := observe(new(4))
	s.want(s.prompt(1), "4 hit: hit, filled by an unknown request", "5 unknown: not hit; the recording does not say why; shares its first 4 tokens with first")
	s.want(partLines(s.Request(2).Life), "3 unknown: a client cannot tell waiting from prefill @0", "2 decode @3")
	if cached := s.Request(2).CachedTokens; cached != 0 {
		t.Errorf("a server that reports hits and reported none had %v", cached)
	}
}

func TestAFurtherSettingThatOnlyOneSourceGivesIsNoDifference(t *testing.T) {
	of := func(source event.Source, other map[string]any) *Analysis {
		a := simulate(t, "gen:bursts,bursts=1,size=2", nil)
		a.history.Header.Source, a.history.Header.Settings.Other = source, other
		return a
	}
	recorded := of(event.Recorded, map[string]any{"hash_algo": "sha256", "seats": 4})
	for source, want := range map[event.Source][]Difference{
		event.Simulated: {{"engine", "source", "recorded", "simulated"}, {"settings", "seats", "4", "8"}},
		event.Recorded:  {{"settings", "hash_algo", "sha256", "unknown"}, {"settings", "seats", "4", "8"}},
	} {
		if got := Compare(recorded, of(source, map[string]any{"seats": 8}), Range{}).Differences; !slices.Equal(got, want) {
			t.Errorf("against a %s run: %v", source, got)
		}
	}
}

func TestAPoolGivenInBlocksEqualsTheSameOneEstimated(t *testing.T) {
	estimated := simulate(t, burstOfTwenty, map[string]string{"num_blocks": "500", "max_model_len": "1000"})
	estimated.history.Header.Settings.Other["gpu_memory_utilization"] = 0.9
	given := simulate(t, burstOfTwenty, map[string]string{"num_blocks": "500", "max_model_len": "1000"})
	if got := Compare(estimated, given, Range{}).Differences; len(got) > 0 {
		t.Errorf("the differences are %v", got)
	}
	given.history.Header.Settings.Other["gpu_memory_utilization"] = 0.8
	if got := Compare(estimated, given, Range{}).Differences; !slices.Equal(got, []Difference{{"settings", "gpu_memory_utilization", "0.9", "0.8"}}) {
		t.Errorf("with a utilization on both sides, the differences are %v", got)
	}
}

func TestCompareAndBalance(t *testing.T) {
	const burst = "gen:bursts,bursts=1,size=20,input=64,output=50,spread=0.001"
	few, many := simulate(t, burst, map[string]string{"max_num_seqs": "2"}), simulate(t, burst, map[string]string{"max_num_seqs": "20"})
	c := Compare(few, many, Range{})
	if !slices.Equal(c.Differences, []Difference{{"settings", "max_num_seqs", "2", "20"}}) || len(c.Caveats) > 0 || c.Slowest.Verdict != "better" {
		t.Errorf("got %+v", c)
	}
	var change Number
	for _, s := range c.SlowestCauses {
		if change += s.B - s.A; s.Key == string(CauseNoSeat) && (s.A < 0.9*c.Slowest.A || s.B != 0) {
			t.Errorf("seats explain the slowest requests: %+v", s)
		}
	}
	if !near(change, c.Slowest.B-c.Slowest.A) || !near(c.Slowest.A, few.Summary(Range{}).TTFT.Max) {
		t.Errorf("the causes change by %v: %+v", change, c.Slowest)
	}

	busy, idle := crowded(t).Analysis, newStory(t, nil).Analysis
	busy.history.Header.RunID, idle.history.Header.RunID, idle.history.Header.Rank, idle.history.Header.Ranks = "run", "run", 1, 4
	if !SameRun([]*Analysis{busy, idle}) || SameRun([]*Analysis{busy, busy}) || SameRun([]*Analysis{few, idle}) {
		t.Error("SameRun is wrong")
	}
	restarted := newStory(t, nil).Analysis
	restarted.history.Header.RunID, restarted.history.Header.Rank, restarted.history.Header.Model = "run", 1, "another"
	if SameRun([]*Analysis{busy, idle, restarted}) {
		t.Error("two files of one rank count as different ranks")
	}
	if m := Balance([]*Analysis{idle, busy}, Range{}); m.Text != "Rank 0 computed the most tokens: 2.00 times the mean. These are 2 of the run's 4 ranks." {
		t.Errorf("got %+v", m)
	}
}

func TestLanesStayBoundedWhenZoomedOut(t *testing.T) {
	a := simulate(t, "gen:system-prompt,requests=2000,system=16,input=16,output=10,rate=100", nil)
	requests, bars := 0, a.Lanes(LaneQuery{Width: 4000, MaxBars: 100}).Bars
	for _, bar := range bars {
		requests += max(bar.Merged, 1)
	}
	if len(bars) > 100 || len(bars) < 50 || requests != 2000 {
		t.Errorf("%d bars hold %d requests", len(bars), requests)
	}
	for _, bar := range a.Lanes(LaneQuery{FirstRow: 2, Rows: 1}).Bars {
		if bar.Row != 2 {
			t.Fatalf("got %+v", bar)
		}
	}
}

// A long journal has checkpoints, and reading from one must equal reading from the start.
func TestCheckpointsChangeNoAnswer(t *testing.T) {
	a := simulate(t, "gen:documents,requests=300,documents=6,length=4000,output=4,rate=5", map[string]string{"num_blocks": "1000", "max_model_len": "8000"})
	checkpoints := a.history.Journal.Checkpoints
	if _, end := a.Extent(); len(checkpoints) < 2 {
		t.Fatalf("%d checkpoints in %v s", len(checkpoints), end)
	}
	for at := 1.0; at < 60; at += 7 {
		a.history.Journal.Checkpoints = checkpoints
		use, life := a.PoolUse(at), a.Block(500, at)
		if a.history.Journal.Checkpoints = nil; !cmp.Equal(use, a.PoolUse(at)) || !cmp.Equal(life, a.Block(500, at)) {
			t.Errorf("the answers at %v differ", at)
		}
	}
}

func TestFormat(t *testing.T) {
	for want, got := range map[string]string{
		"unknown": Unknown().Format(UnitSeconds), "0 s": digits.Seconds(0), "999 µs": digits.Seconds(0.000999), "1.00 ms": digits.Seconds(0.0009996), "1.00 s": digits.Seconds(0.9999),
		"-41.8 ms": digits.Seconds(-0.04181), "12,345 s": digits.Seconds(12345), "-123,456": digits.Count(-123456), "7.5%": digits.Percent(0.075), "2.50/s": Number(2.5).Format(UnitRate),
		"req-12": Name(13, "12"), "r-13": Name(13, "cmpl-0123456789abcdef-0"),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
