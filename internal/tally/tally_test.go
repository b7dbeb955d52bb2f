package tally

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kvreel/kvreel/internal/totals"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// script writes the events of an engine with 8 blocks of 4 tokens.
type script struct {
	*bench
	header    *event.Header
	step, req int
}

func (b *bench) engine(rank, ranks, restart int) *script {
	s := &script{bench: b, header: &event.Header{
		Version: event.Version, Source: event.Recorded, Tap: 4, RunID: "run", Rank: rank, Ranks: ranks,
		Replica:  &event.Replica{Name: fmt.Sprint("pod-", rank), Restart: restart, Hashing: event.Hashing{Scheme: 1}},
		Settings: event.Settings{BlockSize: 4, NumBlocks: 8, EnablePrefixCaching: true},
		Groups:   []event.Group{{Kind: event.FullAttention, BlockSize: 4}},
	}}
	b.begin(s.header)
	return s
}

func (s *script) send(at float64, p event.Payload) {
	s.Event(s.header.Rank, &event.Event{Step: s.step, Time: at, Payload: p})
}

// sync shows an empty engine.
func (s *script) sync(at float64) {
	s.send(at, &event.Keyframe{Sync: true, Free: []int32{0, 1, 2, 3, 4, 5, 6, 7}})
}

// arrive adds a prompt of one whole block and a token.
func (s *script) arrive(at float64, identity int64) int {
	s.req++
	s.send(at, &event.Request{Req: s.req, PromptLen: 5, MaxTokens: 1, IDs: event.IDs(nil).Append(identity)})
	return s.req
}

// serve runs a request in two blocks from the one given, for a quarter of a second, while others wait for a seat.
func (s *script) serve(at float64, req int, identity int64, block int32) {
	s.step++
	s.send(at, &event.Schedule{Grants: []event.Count{{Req: req, Tokens: 5}}, Stop: event.Stop{Reason: event.StopMaxNumSeqs}, Ops: []event.Op{
		{Kind: event.OpAlloc, Req: req, Blocks: []int32{block, block + 1}},
		{Kind: event.OpHash, Req: req, IDs: event.IDs(nil).Append(identity)}, {Kind: event.OpAdmit, Req: req},
	}})
	s.send(at+0.25, &event.Complete{Ops: []event.Op{{Kind: event.OpRelease, Req: req}, {Kind: event.OpFinish, Req: req, Reason: "length"}}})
}

func (s *script) ask(at float64, identity int64, block int32) {
	s.serve(at, s.arrive(at, identity), identity, block)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: %v, not %v", what, got, want)
	}
}

func TestAgesOfEvictedBlocks(t *testing.T) {
	b := newBench(t, 1) // a generation for every event
	s := b.engine(0, 1, 0)
	s.sync(0)
	s.ask(1, 1, 0)
	s.ask(2, 2, 2)
	s.ask(4.25, 3, 0) // released at 1.25
	s.ask(102.25, 4, 2)
	want := totals.Histogram{Count: 2, Sum: 103, AtMost: [...]int{0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2}}
	equal(t, "ages", b.look()[0].EvictedAge, want)
	equal(t, "pool", *b.look()[0].Pool, Pool{Cached: 2, Empty: 6})

	k := b.ranks[0].state.Keyframe()
	k.Sync = true
	s.send(103, &event.Gap{})
	s.send(104, k)
	s.ask(105, 5, 0)
	s.send(106, &event.Change{Ops: []event.Op{{Kind: event.OpReset}}})
	e := b.look()[0]
	equal(t, "ages after a gap and a reset", e.EvictedAge, want)
	equal(t, "of unknown age", e.EvictedUnknownAge, 1)
}

func TestAPromptIsKnownUnderAnotherSaltGenerationsLater(t *testing.T) {
	b := newBench(t, 1)
	s := b.engine(0, 1, 0)
	s.sync(0)
	for salt := range 2 {
		s.req++
		r := &event.Request{Req: s.req, PromptLen: 256, Sketch: &event.Sketch{Width: 16, Salt: salt}}
		first := int64(1 + 100*salt)
		for i := range int64(64) {
			r.IDs = r.IDs.Append(first + i)
		}
		for i := range int32(16) {
			r.Sketch.At, r.Sketch.Serials = append(r.Sketch.At, 16*i), r.Sketch.Serials.Append(int64(1+i))
		}
		s.send(float64(1+2*salt), r)
		s.serve(float64(1+2*salt), s.req, first, 0)
		s.ask(float64(2+2*salt), first+90, 2)
	}
	equal(t, "tokens", b.look()[0].PromptTokens["other_salt_or_lora"], 256)
}

func TestAPromptWaitsForALaggingEngineButNotASilentOne(t *testing.T) {
	b := newBench(t, 1<<20)
	first, lagging, idle := b.engine(0, 3, 0), b.engine(1, 3, 0), b.engine(2, 3, 0)
	for _, s := range []*script{first, lagging, idle} {
		s.sync(0)
	}
	first.ask(10, 7, 0)
	for i := range 4 {
		lagging.ask(float64(1+i), int64(4+i), 0)
		b.tick()
		e := b.look()[0]
		equal(t, "first tokens", e.FirstTokens, 1)
		equal(t, "tokens counted while an engine lags", e.PromptTokens["never_seen"]+e.PromptTokens["cached_elsewhere"], 0)
	}
	b.tick()
	equal(t, "cached elsewhere, once all are silent", b.look()[0].PromptTokens["cached_elsewhere"], 4)
}

func TestAnEngineThatIsLostAndComesBack(t *testing.T) {
	b := newBench(t, 1<<20)
	s := b.engine(0, 1, 0)
	if e := b.look()[0]; e.Pool != nil || !math.IsNaN(e.History) || !e.Attached || len(e.PromptTokens) != 8 || e.Name != "pod-0" {
		t.Errorf("before any event: %+v", e)
	}
	s.sync(5)
	s.ask(6, 1, 0)
	s.arrive(7, 2)
	b.now = b.now.Add(3 * time.Second)
	equal(t, "history", b.look()[0].History, 5)

	b.Lose(0, false)
	b.now = b.now.Add(20 * time.Second)
	if e := b.look()[0]; e.Pool != nil || !math.IsNaN(e.History) || e.Attached || e.OutOfSight != 20 {
		t.Errorf("while lost: %+v", e)
	}
	s.send(7, &event.Gap{})
	if e := b.look()[0]; e.Pool != nil || !e.Attached || e.Gaps != 1 {
		t.Errorf("in the gap: %+v", e)
	}
	s.sync(30)
	if e := b.look()[0]; *e.Pool != (Pool{Empty: 8}) || e.OutOfSight != 23 || e.Endings[totals.EndUnknown] != 1 {
		t.Errorf("after the gap: %+v", e)
	}

	s.arrive(31, 3)
	b.Lose(0, true)
	b.now = b.now.Add(10 * time.Second)
	s = b.engine(0, 1, 1)
	s.sync(41)
	s.ask(42, 4, 0)
	if e := b.look()[0]; e.OutOfSight != 33 || e.Requests != 4 || e.Endings[totals.Unfinished] != 1 || e.Endings["completed"] != 2 || e.FirstTokens != 2 {
		t.Errorf("in the next file: %+v", e)
	}
}

func TestAFleetRemembersAnEnginesLastFile(t *testing.T) {
	b := newBench(t, 1)
	stays, goes := b.engine(0, 2, 0), b.engine(1, 2, 0)
	stays.sync(0)
	goes.sync(0)
	goes.ask(1, 7, 0)
	goes.send(2, &event.Gap{})
	b.Lose(1, false)
	goes = b.engine(1, 2, 1)
	goes.sync(3)
	for i := range 3 {
		stays.ask(float64(4+i), int64(10+i), 0)
		goes.ask(float64(4+i), int64(20+i), 0)
	}
	stays.ask(8, 7, 0)
	equal(t, "evicted", b.finish()[0].PromptTokens["evicted"], 4)
	equal(t, "logged", len(b.logged), 0)
}

func TestAFailureIsAGap(t *testing.T) {
	b := newBench(t, 1<<20)
	s := b.engine(0, 1, 0)
	s.sync(0)
	s.ask(1, 1, 0)
	waiting := s.arrive(2, 2)
	b.look()

	// An analysis that has not heard of the request fails, although the events are sound.
	var err error
	b.ranks[0].file, err = analysis.New(s.header)
	must(t, err)
	s.serve(3, waiting, 2, 2)
	s.arrive(4, 3)
	if e := b.look()[0]; e.Gaps != 1 || e.Pool != nil || len(b.logged) != 1 || !strings.Contains(b.logged[0], "pod-0") {
		t.Fatalf("after the failure: %+v, %q", e, b.logged)
	}
	b.now = b.now.Add(time.Second)
	b.tick()
	s.serve(5, s.req, 3, 4)
	if e := b.look()[0]; e.Gaps != 1 || e.OutOfSight != 1 || e.Pool.Cached != 3 || e.Live() != 0 || e.PromptTokens["unknown"] != 4 {
		t.Errorf("after a tick: %+v", e)
	}

	// After an event that fits no state, only a keyframe helps.
	s.serve(6, 99, 9, 0)
	b.tick()
	if e := b.look()[0]; e.Gaps != 2 || e.Pool != nil {
		t.Errorf("after a bad event: %+v", e)
	}
	s.sync(7)
	b.tick()
	s.ask(8, 4, 0)
	if e := b.look()[0]; e.Gaps != 2 || e.Pool.Cached != 1 || e.Endings["completed"] != 3 {
		t.Errorf("after a keyframe: %+v", e)
	}
}

func TestMemoryStaysFlat(t *testing.T) {
	for name, start := range map[string]func(t *testing.T, b *bench) (round func(at float64), check func()){
		"a request outwaits all generations": func(t *testing.T, b *bench) (func(float64), func()) {
			s := b.engine(0, 1, 0)
			s.sync(0)
			waiting := s.arrive(0, 99)
			return func(at float64) { s.ask(at, int64(at)%50+1, 0) }, func() {
				s.serve(1e5, waiting, 99, 0)
				equal(t, "its wait", b.look()[0].TTFTSeconds["no_seat"], 1e5)
			}
		},
		"one engine is stuck, and no tick comes": func(t *testing.T, b *bench) (func(float64), func()) {
			s, stuck := b.engine(0, 2, 0), b.engine(1, 2, 0)
			s.sync(0)
			stuck.sync(0)
			return func(at float64) { s.ask(at, int64(at)%50+1, 0) }, func() {
				equal(t, "partial blocks", b.finish()[0].PromptTokens["rule"], s.req)
			}
		},
		"one engine's clock is far ahead": func(t *testing.T, b *bench) (func(float64), func()) {
			s, ahead := b.engine(0, 2, 0), b.engine(1, 2, 0)
			s.sync(0)
			ahead.sync(1e9)
			return func(at float64) { s.ask(at, int64(at)%50+1, 0) }, func() {
				equal(t, "partial blocks", b.finish()[0].PromptTokens["rule"], s.req)
			}
		},
		"an engine keeps crashing": func(t *testing.T, b *bench) (func(float64), func()) {
			b.engine(0, 2, 0).sync(0)
			s, crashes := b.engine(1, 2, 0), 0
			return func(at float64) {
					crashes++
					if crashes <= 20 { // at first it gets a new file each time
						s = b.engine(1, 2, s.header.Replica.Restart+1)
					}
					s.sync(at)
					s.arrive(at, 1)
					s.send(at+0.5, &event.Gap{})
					b.Lose(1, false)
				}, func() {
					equal(t, "gaps", b.look()[1].Gaps, crashes)
				}
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, 600_000)
			b.limits.patience = defaultLimits.patience
			before := liveMB()
			round, check := start(t, b)
			for i := range 10_000 { // one analysis of all these keeps 9 MB or more
				round(float64(i))
			}
			if kept := liveMB() - before; kept > 8 {
				t.Errorf("%.1f MB are kept", kept)
			}
			check()
			equal(t, "logged", len(b.logged), 0)
		})
	}
}

// Under the race detector, this shows that a handover is safe beside the other engines' events and the snapshots.
func TestEnginesAndSnapshotsAtOnce(t *testing.T) {
	files, _ := draw(t, rand.New(rand.NewPCG(1, 4)), 3)
	b := newBench(t, 3000)
	for _, file := range files {
		b.begin(file.open(t).Header)
	}
	var feeding sync.WaitGroup
	for _, file := range files {
		reader := file.open(t)
		feeding.Go(func() {
			err := reader.Each(func(e *event.Event) error {
				b.Event(reader.Header.Rank, e)
				b.Snapshot()
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	feeding.Wait()
	b.agree(b.finish(), reported(t, files...), map[string]float64{})
}
