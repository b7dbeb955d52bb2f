package fleet

import (
	"fmt"

	"github.com/kvreel/kvreel/recorder/event"
)

// Apart says why the caches of two engines cannot be compared.
type Apart struct {
	Why  string `json:"why"`  // a sentence
	Mend string `json:"mend"` // a sentence; empty if the engines could not serve each other's requests from their caches
}

// WhyApart returns nil if equal contents are known to have equal identities in both recordings. Otherwise an identity
// that both have still stands for the same contents, but one that is missing from the other proves nothing.
func WhyApart(a, b *event.Header) *Apart {
	both := Name(a) + " and " + Name(b)
	if a.Replica == nil || b.Replica == nil {
		return &Apart{both + " number their blocks' contents separately.", "Record them again with one `kvreel record`."}
	}
	x, y := a.Replica.Hashing, b.Replica.Hashing
	switch {
	case a.Model != b.Model:
		return &Apart{both + " serve models of different names.", "If it is one model, start both with the same name or path."}
	case a.Settings.BlockSize != b.Settings.BlockSize:
		why := fmt.Sprintf("%s hash blocks of %d and %d tokens.", both, a.Settings.BlockSize, b.Settings.BlockSize)
		return &Apart{why, "Start both with the same --block-size."}
	case x.Scheme == 0 || y.Scheme == 0:
		return &Apart{"An older tap did not say whether " + both + " hash alike.", "Run `kvreel tap` again and restart vLLM."}
	case x.Scheme == y.Scheme:
		return nil
	case x.Algorithm != y.Algorithm:
		why := fmt.Sprintf("%s hash with %s and %s.", both, x.Algorithm, y.Algorithm)
		return &Apart{why, "Start both with the same --prefix-caching-hash-algo."}
	case x.RandomSeed || y.RandomSeed:
		return &Apart{both + " do not seed their hashes alike, as vLLM drew a seed at random.", "Start every engine with PYTHONHASHSEED=0."}
	}
	return &Apart{both + " hash the same tokens differently.", "Start every engine with one release of vLLM and one PYTHONHASHSEED."}
}
