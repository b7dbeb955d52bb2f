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
