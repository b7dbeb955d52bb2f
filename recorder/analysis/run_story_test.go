package analysis

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
)

// halfEngine writes the events of an engine that serves one request at a time, in blocks of four tokens that it never reuses.
type halfEngine struct {
	*Analysis
	t                *testing.T
	req, step, block int
}

func newHalfEngine(t *testing.T, rank int, name string) *halfEngine {
	a, err := New(&event.Header{
		Version: event.Version, Source: event.Recorded, RunID: "run", Rank: rank, Ranks: 2, Tap: 4,
		Replica:  &event.Replica{Name: name, Hashing: event.Hashing{Scheme: 1}},
		Settings: event.Settings{BlockSize: 4, NumBlocks: 512, EnablePrefixCaching: true, KVConnector: "NixlConnector"},
		Groups:   []event.Group{{Kind: event.FullAttention, BlockSize: 4}},
	})
	must(t, err)
	return &halfEngine{Analysis: a, t: t}
}

func splitRun(t *testing.T) (run *Run, prefill, decode *halfEngine) {
	prefill, decode = newHalfEngine(t, 0, "p"), newHalfEngine(t, 1, "d")
	run, err := NewRun([]*Analysis{prefill.Analysis, decode.Analysis})
	must(t, err)
	return run, prefill, decode
}

func (e *halfEngine) at(time float64, payload event.Payload) {
	e.t.Helper()
	if _, scheduled := payload.(*event.Schedule); scheduled {
		e.step++
	}
	must(e.t, e.Apply(&event.Event{Step: e.step, Time: time, Payload: payload}))
}

// arrive adds a request whose prompt has blocks with those identities, and one more token. It returns the ops that cache it.
func (e *halfEngine) arrive(time float64, half event.Half, ids ...int64) (fill []event.Op) {
	e.req++
	r := &event.Request{Req: e.req, PromptLen: 4*len(ids) + 1, Half: &half}
	var blocks event.Blocks
	for _, id := range ids {
		r.IDs, blocks = r.IDs.Append(id), append(blocks, int32(e.block))
		e.block++
	}
	e.at(time, r)
	return []event.Op{{Kind: event.OpAlloc, Req: e.req, Blocks: blocks}, {Kind: event.OpHash, Req: e.req, IDs: r.IDs}}
}

func (e *halfEngine) finish(reason string) []event.Op {
	return []event.Op{{Kind: event.OpRelease, Req: e.req}, {Kind: event.OpFinish, Req: e.req, Reason: reason}}
}

func (e *halfEngine) prefill(from, to float64, keys []int, ids ...int64) {
	fill := e.arrive(from, event.Half{Keys: keys}, ids...)
	e.at(from, &event.Schedule{Ops: append([]event.Op{{Kind: event.OpAdmit, Req: e.req}}, fill...), Grants: []event.Count{{Req: e.req, Tokens: 4*len(ids) + 1}}})
	e.at(to, &event.Complete{Ops: e.finish(event.FinishLength)})
}

// load begins a decode half. generate, which it returns, ends the transfer and gives two tokens, each after `step` seconds.
func (e *halfEngine) load(from float64, keys []int, ids ...int64) (generate func(loaded, step float64)) {
	fill := e.arrive(from, event.Half{Decode: true, Keys: keys}, ids...)
	e.at(from, &event.Schedule{Ops: []event.Op{{Kind: event.OpBlock, Req: e.req, Reason: event.BlockedRemoteKV}, fill[0]}})
	e.at(from, &event.Complete{})
	return func(loaded, step float64) {
		e.at(loaded, &event.Schedule{Ops: []event.Op{fill[1], {Kind: event.OpAdmit, Req: e.req, Loaded: 4 * len(ids)}}})
		e.at(loaded+step, &event.Complete{})
		e.at(loaded+step, &event.Schedule{})
		e.at(loaded+2*step, &event.Complete{Ops: e.finish(event.FinishLength)})
	}
}

func partsText(parts []StoryPart) string {
	var texts []string
	for _, part := range parts {
		texts = append(texts, fmt.Sprintf("%s/%s %.3f", part.Engine, part.Cause, part.Seconds))
	}
	return strings.Join(texts, ", ")
}

// A router sends the decode half after the prefill has ended, or both at once.
func TestASplitRequestIsOneStoryAndCountsOnce(t *testing.T) {
	const requests = 40
	random := rand.New(rand.NewPCG(1, 2))
	seconds := func() float64 { return float64(1+random.IntN(100)) / 1e3 }
	run, p, d := splitRun(t)
	want := map[Cause]float64{}
	var ttft, e2e float64
	for i := range requests {
		start, prefill, handOver, transfer, step := float64(i), seconds(), seconds(), seconds(), seconds()
		reached, between := start+prefill+handOver, fmt.Sprintf("/hand_over %.3f, ", handOver)
		if i%2 == 1 {
			reached, handOver, between = start+seconds()/1e3-0.00005, 0, ""
		}
		p.prefill(start, start+prefill, []int{i}, int64(i+1))
		d.load(reached, []int{-1 - i, i}, int64(i+1))(start+prefill+handOver+transfer, step)

		s := run.Request(i%2, i+1).Story
		parts := fmt.Sprintf("p/prefill %.3f, %sd/kv_transfer %.3f, d/prefill %.3f; d/decode %.3f", prefill, between, transfer, step, step)
		toFirst := prefill + handOver + transfer + step
		if got := partsText(s.ToFirstToken) + "; " + partsText(s.AfterFirstToken); got != parts || !near(s.TTFT, toFirst) || !near(s.E2E, toFirst+step) {
			t.Fatalf("request %d has a TTFT of %g s, %g s in all, and the parts\n%s, want\n%s", i, s.TTFT, s.E2E, got, parts)
		}
		want[CausePrefill], want[CauseHandOver], want[CauseTransfer] = want[CausePrefill]+prefill+step, want[CauseHandOver]+handOver, want[CauseTransfer]+transfer
		ttft, e2e = ttft+toFirst, e2e+toFirst+step
	}
	s := run.Summary(Range{})
	if s.Requests != requests || s.Completed != requests || s.PromptTokens != 5*requests || s.GeneratedTokens != 2*requests ||
		!near(s.TTFT.Mean, ttft/requests) || !near(s.E2E.Mean, e2e/requests) || s.ElsewhereTokens != 0 || len(s.TTFTCauses) != len(want) {
		t.Errorf("the run's figures are %+v", s)
	}
	for _, c := range s.TTFTCauses {
		if !near(c.Seconds, want[c.Cause]/requests) {
			t.Errorf("%s is %g s of the mean TTFT, want %g", c.Cause, c.Seconds, want[c.Cause]/requests)
		}
	}
	if findings := run.Findings(Range{}); len(findings) > 0 {
		t.Errorf("each prompt is on both engines, which is no fault: %+v", findings)
	}
}

func TestAStoryGrowsWithItsFiles(t *testing.T) {
	run, p, d := splitRun(t)
	says := func(want string) {
		t.Helper()
		if got := run.Request(0, 1).Story.Text; !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	p.prefill(0, 1, []int{7}, 1)
	says("Its decode half was not found")
	if s := run.Summary(Range{}); s.Requests != 1 || s.EndUnknown != 1 || s.TTFT.Count != 0 || s.GeneratedTokens != 0 {
		t.Errorf("a prefill alone has the figures %+v", s)
	}
	d.load(2, []int{7}, 1)
	d.at(5, &event.Change{})
	says("It has had no token for 5.00 s so far, mostly in the transfer of its KV to d.")
	d.at(6, &event.Change{Ops: d.finish(event.FinishAbort)})
	says("It was aborted without being admitted, after 6.00 s, mostly in the transfer")
	if s := run.Summary(Range{}); s.Requests != 1 || s.Aborted != 1 {
		t.Errorf("an aborted transfer has the figures %+v", s)
	}
}

func TestAStoryAddsUpBeyondTheEndOfACut(t *testing.T) {
	run, p, d := splitRun(t)
	p.prefill(0, 1, []int{7}, 1)
	d.load(2, []int{7}, 1)
	d.at(3, &event.Change{})
	d.at(3, &event.Edge{End: true})
	d.at(3, &event.Life{
		Req: 1, Later: true, Start: 2, Admitted: new(4.0), FirstToken: new(5.0), LastToken: new(9.0), End: new(9.0),
		PromptLen: 5, Generated: 2, Status: event.FinishLength,
	})
	s := run.Request(0, 1).Story
	const want = "p/prefill 1.000, /hand_over 1.000, d/kv_transfer 1.000, d/unknown 2.000; d/unknown 4.000"
	if got := partsText(s.ToFirstToken) + "; " + partsText(s.AfterFirstToken); got != want || s.TTFT != 5 || s.E2E != 9 {
		t.Errorf("it has a TTFT of %g s, %g s in all, and the parts %s", s.TTFT, s.E2E, got)
	}
}

func TestHalvesThatMayNotBelongTogetherStayApart(t *testing.T) {
	for name, send := range map[string]func(p, d *halfEngine){
		"one id used twice": func(p, d *halfEngine) {
			p.prefill(0, 1, []int{7}, 1)
			p.prefill(1, 2, []int{7}, 1)
			d.load(3, []int{7}, 1)(4, 1)
		},
		"decoded before it was prefilled": func(p, d *halfEngine) {
			d.load(0, []int{7}, 1)(1, 1)
			p.prefill(5, 6, []int{7}, 1)
		},
		"a longer prompt": func(p, d *halfEngine) {
			p.prefill(0, 1, []int{7}, 1, 2)
			d.load(3, []int{7}, 1)(4, 1)
		},
	} {
		run, p, d := splitRun(t)
		send(p, d)
		story, s := run.Request(1, 1).Story, run.Summary(Range{})
		warned := slices.ContainsFunc(s.Caveats, func(c string) bool { return strings.Contains(c, "only the prefill or only the decode was found") })
		if story.Prefill != nil || !strings.HasPrefix(story.Text, "Its prefill half was not found") || s.TTFT.Count != 0 || s.E2E.Count != 0 || !warned {
			t.Errorf("%s: the story is %+v, with the figures %+v", name, story, s)
		}
	}
}

// A chat's next turn has the earlier answer, whose blocks only the decode engine holds.
func TestWhatOnlyTheDecodeEngineHasIsNotCachedElsewhere(t *testing.T) {
	for _, evicted := range []bool{false, true} {
		run, p, d := splitRun(t)
		for i := range 30 {
			start, id := float64(10*i), int64(3*i)
			d.load(start, nil, id+1, id+2)(start+1, 1)
			if evicted {
				d.at(start+3, &event.Change{Ops: []event.Op{{Kind: event.OpEvict, Blocks: event.Blocks{int32(2 * i), int32(2*i + 1)}}}})
			}
			p.prefill(start+4, start+9, nil, id+1, id+2, id+3)
		}
		got := run.Request(0, 1)
		if first := got.Prompt[0]; got.Elsewhere.Tokens != 0 || first.Class != ClassRule || first.Tokens != 8 || !strings.Contains(first.Text, "only on a decode engine") {
			t.Errorf("%s Its prompt: %+v", got.Elsewhere.Text, got.Prompt)
		}
		if findings := run.Findings(Range{}); len(findings) > 0 {
			t.Errorf("no router could have done better: %+v", findings)
		}
	}
}

func TestAnOlderTapsHalvesAreSaidToBeUnknown(t *testing.T) {
	e := newHalfEngine(t, 0, "p")
	for tap, want := range map[int]bool{3: true, 4: false} {
		e.Header().Tap = tap
		if got := strings.Contains(strings.Join(e.Caveats(), " "), "too old to say which requests belong together"); got != want {
			t.Errorf("tap %d has the caveats %q", tap, e.Caveats())
		}
	}
}
