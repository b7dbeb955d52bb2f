package tap

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// TestEnginesShareOneBoundedNumbering has engines number prompts at once, and holds each answer against plain maps.
func TestEnginesShareOneBoundedNumbering(t *testing.T) {
	const engines, blocks, rounds = 4, 8, 2000
	shared := newNumbering()
	shared.smallest = 0 // so that the pools decide
	var mu sync.Mutex
	contents, latest := map[int64]hash{}, map[hash]int64{}
	var all sync.WaitGroup
	for engine := range engines {
		s, err := state.New(&event.Header{Version: 1, Source: event.Recorded, Settings: event.Settings{BlockSize: 1, NumBlocks: blocks}, Groups: []event.Group{{BlockSize: 1}}})
		if err != nil {
			t.Fatal(err)
		}
		ids, random, kept := shared.join(s, 0), rand.New(rand.NewPCG(1, uint64(engine))), hash(1<<40+engine)
		ids.change(func() { s.Pool.IDs[0] = ids.of(kept) }) // which no engine names again until the end
		all.Go(func() {
			forgotten := 0
			for round := range rounds {
				own, common := hash(1<<20+3*(round*engines+engine)), hash(1+random.IntN(200))
				var prompt event.IDs
				var renamed, full bool
				forget := ids.change(func() {
					prompt, full = ids.list([]hash{common, own, own + 1, own + 2}), ids.isFull()
					mu.Lock()
					defer mu.Unlock()
					id := prompt.At(0)
					if contents[id] != 0 && contents[id] != common {
						t.Errorf("identity %d is both %d and %d", id, contents[id], common)
					}
					renamed = latest[common] != 0 && latest[common] != id
					contents[id], latest[common] = common, id
				})
				if forget != nil {
					forgotten += forget.Count
				}
				if (renamed && forgotten == 0) || prompt.At(3) != prompt.At(1)+2 {
					t.Errorf("engine %d got %v, and has heard of %d forgotten", engine, prompt, forgotten)
				}
				if full {
					ids.age(float64(round))
				}
			}
			ids.change(func() {
				if id := ids.of(kept); id != s.Pool.IDs[0] || forgotten == 0 {
					t.Errorf("engine %d holds %d, which is now %d, and has heard of %d forgotten", engine, s.Pool.IDs[0], id, forgotten)
				}
			})
		})
	}
	all.Wait()
	if size := len(maps.Collect(shared.recent.all())) + len(maps.Collect(shared.older.all())); size > 4*engines*blocks {
		t.Errorf("%d identities are remembered", size)
	}
}

func TestATableIsAMap(t *testing.T) {
	random, plain := rand.New(rand.NewPCG(1, 1)), map[hash]int64{}
	var tab table
	for id := int64(1); id < 50_000; id++ {
		h := hash(1+random.Uint64N(uint64(id))) << (id % 2 * 40)
		switch {
		case id == 30_000:
			tab.reset([]slot{{h, id}})
			plain = map[hash]int64{h: id}
		case id%5 == 0:
			if got := tab.take(h); got != plain[h] {
				t.Fatalf("took %d for %d, and not %d", got, h, plain[h])
			}
			delete(plain, h)
		default:
			entry := tab.entry(h)
			if *entry != plain[h] {
				t.Fatalf("it has %d for %d, and not %d", *entry, h, plain[h])
			}
			*entry, plain[h] = id, id
		}
	}
	if !maps.Equal(maps.Collect(tab.all()), plain) {
		t.Error("it lists other entries than it was given")
	}
}

func TestAnotherModelHasOtherIdentities(t *testing.T) {
	run := NewRun()
	var got []int64
	for _, serves := range []string{"a", "b", "a"} {
		header := &event.Header{Version: 1, Source: event.Recorded, Model: fmt.Sprint("path", len(got))}
		stream, err := run.NewStream(&Conn{Header: header, hello: &message{Serves: serves}}, header.Epoch, nil)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, stream.ids.of(5))
	}
	if fmt.Sprint(got) != "[1 2 1]" {
		t.Errorf("got %v", got)
	}
}
