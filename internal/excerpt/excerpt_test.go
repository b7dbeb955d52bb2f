package excerpt

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

var forever = math.Inf(1)

// script is an engine that runs one request at a time, for a second, in a pool that holds one prompt. So each request
// evicts the one before.
type script struct {
	t      testing.TB
	write  writeFunc
	blocks int
	req    int
}

func scriptHeader(blocks int) *event.Header {
	return &event.Header{
		Version: event.Version, Source: event.Recorded, Engine: "mine", Groups: []event.Group{{Kind: event.FullAttention, BlockSize: blockSize}},
		Settings: event.Settings{BlockSize: blockSize, NumBlocks: blocks + 1, EnablePrefixCaching: true},
	}
}

func (s *script) emit(after float64, p event.Payload) {
	must(s.t, s.write(&event.Event{Step: s.req, Time: float64(s.req) + after, Payload: p}))
}

// serve runs the next request, whose handle is also its time. Its identities rise from first, so many apart.
func (s *script) serve(first, apart int64) {
	s.req++
	var ids event.IDs
	blocks := event.Blocks{}
	for i := range s.blocks {
		ids, blocks = ids.Append(first+int64(i)*apart), append(blocks, int32(i))
	}
	tokens := s.blocks*blockSize + 1
	s.emit(0, &event.Request{Req: s.req, ID: fmt.Sprint("ada-", s.req), PromptLen: tokens, IDs: ids})
	s.emit(0.1, &event.Schedule{Grants: []event.Count{{Req: s.req, Tokens: tokens}}, Ops: []event.Op{
		{Kind: event.OpAlloc, Req: s.req, Blocks: append(blocks, int32(s.blocks))}, {Kind: event.OpHash, Req: s.req, IDs: ids}, {Kind: event.OpAdmit, Req: s.req},
	}})
	s.emit(0.2, &event.Complete{Ops: []event.Op{{Kind: event.OpRelease, Req: s.req}, {Kind: event.OpFinish, Req: s.req, Reason: event.FinishLength}}})
}

// prompts records a request for each first identity. For a 0, the recorder forgets what the last two did not use.
func prompts(t *testing.T, firsts ...int64) recording {
	return record(t, scriptHeader(2), func(write writeFunc) error {
		s := &script{t: t, write: write, blocks: 2}
		for _, first := range firsts {
			if first == 0 {
				s.emit(0.3, &event.Forget{Count: 2, IdleSince: float64(s.req - 1)})
			} else {
				s.serve(first, 1)
			}
		}
		return nil
	})
}

func wantText(t *testing.T, a *analysis.Analysis, req int, want string) {
	t.Helper()
	if got := a.Request(req).Prompt[0].Text; got != want {
		t.Errorf("request %d: got %q, want %q", req, got, want)
	}
}

const (
	evictedEarlier = "evicted 3.00 s earlier, for ada-2 (before the recording)"
	beganLater     = "unknown: new to the recording, which began later than the engine"
	forgot         = "unknown: new to the recording, which forgot old prefixes"
)

func TestASavedRangeHasOnlyThePastThatItNeeds(t *testing.T) {
	file := prompts(t, 10, 20, 30, 40, 10, 50)
	needs, err := Scan([]string{file.save(t)}, 4.5, forever)
	must(t, err)
	cue := &event.Event{Time: 5, Payload: &event.Cue{Req: 5}}
	line, err := cue.AppendLine(nil)
	must(t, err)
	lastLine := bytes.LastIndexByte(file[:len(file)-1], '\n') + 1
	file = slices.Insert(file, lastLine, line...)
	saved := file.cut(t, Options{From: 4.5, To: forever, Needs: needs})
	a := saved.analyze(t)
	wantText(t, a, 5, evictedEarlier)
	wantText(t, a, 6, "never seen before")
	if piece := a.Request(5).Prompt[0]; piece.Link != nil || piece.Party != nil || a.RemembersSince() != 1 || len(a.Cues()) != 1 {
		t.Errorf("got %+v, a memory from %v, and the cues %v", piece, a.RemembersSince(), a.Cues())
	}
	if ideal := a.Summary(analysis.Range{}).IdealHitRate; ideal != 8.0/18 {
		t.Errorf("an unlimited cache would hit %v", ideal)
	}
	if bytes.Contains(saved, []byte("ada-3")) || bytes.Index(saved, []byte(`"cue"`)) > bytes.Index(saved, []byte(`"type":"end"`)) {
		t.Errorf("it names a request that it does not need, or its cue follows its end:\n%s", saved)
	}

	reader := saved.open(t)
	redacted := record(t, reader.Header, func(write writeFunc) error {
		return reader.Each(func(e *event.Event) error {
			if !new(store.Redactor).Redact(e) {
				return nil
			}
			return write(e)
		})
	})
	wantText(t, redacted.analyze(t), 5, "evicted 3.00 s earlier, for r-2 (before the recording)")
	if bytes.Contains(redacted, []byte("ada")) {
		t.Errorf("an id was not redacted:\n%s", redacted)
	}
}

func TestAPromptThatCameAfterTheScanIsUnknown(t *testing.T) {
	needs := needsOf(t, []recording{prompts(t, 10, 20, 30, 40, 10)}, 4.5, forever)
	a := prompts(t, 10, 20, 30, 40, 10, 20).cut(t, Options{From: 4.5, To: forever, Needs: needs}).analyze(t)
	wantText(t, a, 5, evictedEarlier)
	wantText(t, a, 6, forgot)
}

func TestAStalePastIsNotBelieved(t *testing.T) {
	window := prompts(t, 10, 20, 30, 40, 50, 30).cut(t, Options{From: 2.5, To: forever})
	reader := window.open(t)
	plain := record(t, reader.Header, func(write writeFunc) error {
		cut, err := store.NewCut(reader.Header, 5.5, forever, write)
		must(t, err)
		return errors.Join(reader.Each(cut.Write), cut.Close())
	})
	wantText(t, plain.analyze(t), 6, beganLater)

	past := regexp.MustCompile(`{"type":"past".*\n`).Find(window)
	spliced := bytes.Replace(plain, []byte(`{"type":"keyframe"`), append(bytes.Clone(past), `{"type":"keyframe"`...), 1)
	if past == nil || bytes.Contains(plain, []byte(`"past"`)) {
		t.Fatalf("the window should have a past, and its plain cut none:\n%s\n%s", window, plain)
	}
	wantText(t, recording(spliced).analyze(t), 6, beganLater)
}

func TestThePastDropsWhatTheRecorderForgot(t *testing.T) {
	window := prompts(t, 10, 20, 0, 30, 40, 0, 50, 20, 60).cut(t, Options{From: 5.5, To: forever})
	a := window.analyze(t)
	wantText(t, a, 6, "evicted 3.00 s earlier, for ada-3 (before the recording)")
	wantText(t, a, 7, forgot)
	if bytes.Contains(window, []byte("ada-1")) || bytes.Count(window, []byte(`"forget"`)) != 1 || a.RemembersSince() != 3 {
		t.Errorf("it remembers from %v:\n%s", a.RemembersSince(), window)
	}
}

func handOver(t testing.TB, old *analysis.Analysis) (fresh *analysis.Analysis, size int) {
	fresh, err := analysis.New(old.Header())
	must(t, err)
	must(t, old.Handover(func(e *event.Event) error {
		line, err := e.AppendLine(nil)
		size += len(line)
		return errors.Join(err, fresh.Apply(e))
	}))
	return fresh, size
}

func TestPastItsCapThePastSaysThatItForgot(t *testing.T) {
	const blocks, requests = 1000, 300 // no two identities are neighbours, so each takes two of the 524,288 records
	a, err := analysis.New(scriptHeader(blocks))
	must(t, err)
	s := &script{t: t, write: a.Apply, blocks: blocks}
	firstOf := func(req int64) int64 { return 2 * blocks * req }
	for req := range int64(requests) {
		s.serve(firstOf(req+1), 2)
	}
	a, size := handOver(t, a)
	since := a.RemembersSince()
	if size > 4<<20 || since < 35 || since > 45 {
		t.Errorf("it takes %d bytes, and remembers from %v", size, since)
	}
	s.write = a.Apply
	s.serve(firstOf(50), 2)
	s.serve(firstOf(30), 2)
	wantText(t, a, requests+1, "evicted 250 s earlier, for ada-51 (before the recording)")
	wantText(t, a, requests+2, forgot)
}

func TestALongStartIsFoldedInGenerations(t *testing.T) {
	reader := prompts(t, 10, 20, 30, 40, 10).open(t)
	window := record(t, reader.Header, func(write writeFunc) error {
		c, err := New(reader.Header, Options{From: 4.5, To: forever}, write)
		must(t, err)
		c.generation = 2
		return errors.Join(reader.Each(c.Write), c.Close())
	})
	wantText(t, window.analyze(t), 5, evictedEarlier)
}

func TestAMalformedPastIsRefusedOrIgnored(t *testing.T) {
	window := string(prompts(t, 10, 20, 30, 40, 10).cut(t, Options{From: 4.5, To: forever}))
	for _, c := range []struct{ old, new, refusal string }{
		{`"len":[2,`, `"len":[`, "seen.len has 3 values for 4 rows"},
		{`"len":[2,0,0,0]`, `"len":[2,0,0,33554430]`, "seen has more than 33554432 identities"},
		{`"len":[2,`, `"len":[20,`, "must rise"},
		{`"first":[10,`, `"first":[-10,`, "seen.first must be from 1"},
		{`"eviction":[1,`, `"eviction":[9,`, "seen.eviction must be from 0 to 3"},
		{`"cause":[0,`, `"cause":[4,`, "evictions.cause must be from 0 to 3"},
		{`"cause":[0,`, `"cause":[0.5,`, "whole number"},
		{`"since":1`, `"since":1e300`, "out of range"},
		{`"since":1`, `"blind":"x"`, "blind must be"},
		{`"since":1`, `"prompts":[{"request":5}]`, "a prompt is of request 5"},
		{`"since":1`, `"block_groups":[1,0,0]`, ""},
		{`"kept":`, `"groups":[[1,0,0,0]],"kept":`, ""},
	} {
		if !strings.Contains(window, c.old) {
			t.Fatalf("no %s in\n%s", c.old, window)
		}
		damaged := recording(strings.Replace(window, c.old, c.new, 1))
		if c.refusal == "" {
			wantText(t, damaged.analyze(t), 5, beganLater)
			continue
		}
		err := damaged.open(t).Each(func(*event.Event) error { return nil })
		if err == nil || !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("with %s: got %v, want %q", c.new, err, c.refusal)
		}
	}
}

// BenchmarkHandover hands over two million identities: in prompts of 100 blocks, and with no two of them neighbours,
// which is past the cap.
func BenchmarkHandover(b *testing.B) {
	for name, apart := range map[string]int64{"runs": 1, "scattered": 2} {
		b.Run(name, func(b *testing.B) {
			a, err := analysis.New(scriptHeader(100))
			must(b, err)
			s := &script{t: b, write: a.Apply, blocks: 100}
			for req := range int64(20000) {
				s.serve(1+100*apart*req, apart)
			}
			s.write = nil
			a, _ = handOver(b, a)
			var size int
			b.ReportAllocs()
			for b.Loop() {
				a, size = handOver(b, a)
			}
			runtime.GC()
			var m runtime.MemStats
			runtime.ReadMemStats(&m)
			b.ReportMetric(float64(size)/1e6, "MB-written")
			b.ReportMetric(float64(m.HeapAlloc)/1e6, "MB-live")
			runtime.KeepAlive(a)
		})
		runtime.GC()
	}
}
