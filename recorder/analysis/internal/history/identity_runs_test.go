package history

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
)

func TestRunsOfIdentitiesAgreeWithOneByOne(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		anyRun := func() event.Run {
			run := event.Run{First: random.Int64N(3*PageLen) >> random.IntN(10), Len: 1 + random.Int32N(700)>>random.IntN(10)}
			if random.IntN(2) == 0 && run.First > 0 {
				run.Down, run.Len = true, min(run.Len, int32(run.First))
			}
			return run
		}
		var fast, plain Identities
		for entry := range int32(150) {
			ids, id := event.IDs{anyRun(), anyRun()}, Ref(random.IntN(3))
			switch random.IntN(5) {
			case 0:
				fast.Claim(ids, id)
				for _, identity := range ids.All() {
					plain.claimOne(identity, id)
				}
			case 1:
				identityOf, blocks := []int64{}, []int32{}
				for i, identity := range ids.All() {
					identityOf, blocks = append(identityOf, identity), append(blocks, int32(i))
					plain.Evict(identity, entry, int32(i))
				}
				for offset := 0; offset < len(blocks); {
					offset += fast.EvictRun(blocks, identityOf, entry, int32(offset))
				}
			default: // often enough for some to pass MaxCopies
				first, n := 1+ids[0].First, int(ids[0].Len)
				fast.CacheRun(first, n, id)
				for i := range n {
					plain.Cache(first+int64(i), id)
				}
			}
		}
		if !reflect.DeepEqual(fast, plain) {
			t.Fatalf("seed %d: the records differ", seed)
		}
	}
}

func TestPagesAtRestKeepTheirFlags(t *testing.T) {
	const pages = 40
	random := rand.New(rand.NewPCG(1, 2))
	var x Identities
	want := make([]uint8, (pages+2)*PageLen)
	for entry := range int32(400) {
		first := 1 + random.Int64N(pages*PageLen)
		kept, evicted := random.IntN(4) == 0, random.IntN(20) > 0
		for identity := first; identity < first+int64(entry); identity++ {
			x.Cache(identity, 1)
			want[identity] = (want[identity] + 1) | FlagSeen
			if kept {
				x.Keep(identity)
				want[identity] |= FlagKept
			}
			if evicted {
				x.Evict(identity, entry, 0)
				want[identity] = (want[identity] - 1) | FlagEvicted
			}
		}
	}
	resting := 0
	for i := range x.pages.Len {
		resting += min(len(x.pages.At(i).resting), 1)
	}
	if resting < pages/4 {
		t.Errorf("only %d pages rest", resting)
	}
	for identity, flags := range want {
		if got := x.Flags(int64(identity)); got != flags {
			t.Fatalf("identity %d has the flags %#x, want %#x", identity, got, flags)
		}
	}
}
