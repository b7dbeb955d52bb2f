package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// oracle is the plain twin of the journal and the identity table: a map entry for everything, and a list for each
// block. It needs one cache group and a whole recording.
type oracle struct {
	s       *state.State
	now     float64
	had     map[int64]int    // identity → the latest request that had it
	evicted map[int64]string // identity → its latest eviction
	prompts map[int]string   // handle → its expected causes
	blocks  map[int32][]oracleEvent
	// repeated counts tokens that a request computed more than once.
	repeated int
	computed map[int]int
}

type oracleEvent struct {
	time float64
	kind string
	req  int
}

func (o *oracle) onOp(op *event.Op, r *state.Request, blocks []int32) {
	if _, judged := o.prompts[op.Req]; !judged && (op.Kind == event.OpHit || op.Kind == event.OpAlloc || op.Kind == event.OpAdmit) {
		o.judge(r)
	}
	for _, identity := range op.IDs.All() {
		if _, ok := o.had[identity]; !ok {
			o.had[identity] = op.Req
		}
	}
	kind := map[event.OpKind]string{event.OpAlloc: "fill", event.OpHit: "share", event.OpRelease: "release", event.OpHold: "hold"}[op.Kind]
	for _, b := range blocks {
		if identity := o.s.Pool.IDs[b]; kind == "fill" && identity != 0 {
			o.evicted[identity] = fmt.Sprintf("block %d at %v for %d", b, o.now, op.Req)
			o.blocks[b] = append(o.blocks[b], oracleEvent{o.now, "evict", op.Req})
		} else if kind == "fill" && len(o.blocks[b]) > 0 {
			o.blocks[b] = append(o.blocks[b], oracleEvent{o.now, "reuse", op.Req})
		}
		if kind != "" {
			o.blocks[b] = append(o.blocks[b], oracleEvent{o.now, kind, op.Req})
		}
	}
}

func (o *oracle) judge(r *state.Request) {
	size := o.s.Header.Settings.BlockSize
	var fresh, closest, evicted int
	var eviction string
	for i, identity := range r.IDs.All() {
		earlier, seen := o.had[identity]
		if !seen {
			fresh += size
		} else if closest = earlier; (i+1)*size < r.PromptLen {
			cached := slices.Contains(o.s.Pool.IDs, identity)
			if eviction == "" && !cached {
				eviction = o.evicted[identity]
			}
			if eviction != "" && (cached || o.evicted[identity] != "") {
				evicted += size
			}
		}
		o.had[identity] = r.Req
	}
	if fresh == 0 {
		closest = 0
	}
	o.prompts[r.Req] = fmt.Sprintf("%d new, closest %d, %d evicted %s", fresh, closest, evicted, eviction)
}

func describeForOracle(d *Detail) string {
	var fresh, closest, evicted int
	var eviction string
	for _, class := range d.Prompt {
		switch class.Class {
		case ClassNeverSeen:
			if fresh += class.Tokens; class.Party != nil {
				closest = class.Party.Req
			}
		case ClassEvicted:
			evicted, eviction = evicted+class.Tokens, fmt.Sprintf("block %d at %v for %d", *class.Link.Block, class.Link.Time, class.Party.Req)
		}
	}
	return fmt.Sprintf("%d new, closest %d, %d evicted %s", fresh, closest, evicted, eviction)
}

func compareWithOracle(t tester, file recording, a *Analysis) {
	t.Helper()
	reader := file.open(t)
	s, err := state.New(reader.Header)
	must(t, err)
	o := &oracle{
		s: s, had: map[int64]int{}, evicted: map[int64]string{}, prompts: map[int]string{},
		blocks: map[int32][]oracleEvent{}, computed: map[int]int{},
	}
	s.OnOp = o.onOp
	must(t, reader.Each(func(e *event.Event) error {
		o.now = max(o.now, e.Time)
		err := s.Apply(e)
		if _, ok := e.Payload.(*event.Schedule); ok {
			for _, g := range s.Last.Grants {
				o.repeated += max(0, min(g.End, o.computed[g.Req])-(g.End-g.Tokens))
				o.computed[g.Req] = max(o.computed[g.Req], g.End)
			}
		}
		return err
	}))
	if got := a.Summary(Range{}).RecomputedTokens; int(got) != o.repeated {
		t.Fatalf("%v tokens recomputed, want %d", got, o.repeated)
	}
	for handle, want := range o.prompts {
		if d := a.Request(handle); describeForOracle(d) != want {
			t.Fatalf("%s: got %q, want %q: %+v", d.Name, describeForOracle(d), want, d.Prompt)
		}
	}
	for b, events := range o.blocks {
		o.compareBlock(t, a, b, events)
	}
}

// compareBlock checks each of a block's lives, asked for at the time of its filling.
func (o *oracle) compareBlock(t tester, a *Analysis, b int32, events []oracleEvent) {
	t.Helper()
	for len(events) > 0 {
		n := 1 + slices.IndexFunc(events, func(e oracleEvent) bool { return e.kind == "evict" || e.kind == "reuse" })
		if n == 0 {
			n = len(events)
		}
		want, at := events[:n], events[0].time
		if events = events[n:]; len(want) > blockEventsShown || (len(events) > 0 && events[0].time == at) {
			continue
		}
		var got []oracleEvent
		for _, e := range a.Block(b, at).Events {
			if e.Kind != "miss" {
				got = append(got, oracleEvent{e.Time, e.Kind, e.Req})
			} else if a.Request(e.Req).EvictedTokens == 0 {
				t.Fatalf("block %d: %+v lost nothing", b, e)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("block %d at %v: got %v, want %v", b, at, got, want)
		}
		if last := want[len(want)-1]; last.time > at {
			hits := len(slices.DeleteFunc(slices.Clone(want), func(e oracleEvent) bool { return e.kind != "share" || e.time == last.time }))
			if use := a.PoolUse(math.Nextafter(last.time, 0)); int(use.Reuse[b]) != hits || math.Abs(AgeSeconds(use.Age[b])-(last.time-at)) > 0.04*(last.time-at+ageUnit) {
				t.Fatalf("block %d: reuse %d and age %v, after %v", b, use.Reuse[b], AgeSeconds(use.Age[b]), want)
			}
		}
	}
}
