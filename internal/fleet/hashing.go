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
	case !SameModel(a, b):
		return &Apart{both + " serve models of different names.", "If it is one model, start both with the same --served-model-name."}
	case a.Settings.BlockSize != b.Settings.BlockSize:
		why := fmt.Sprintf("%s hash blocks of %d and %d tokens.", both, a.Settings.BlockSize, b.Settings.BlockSize)
		return &Apart{why, "Start both with the same --block-size."}
	case x.Scheme == 0 || y.Scheme == 0:
		return &Apart{"A tap did not say whether " + both + " hash alike, as an older one cannot.", "Run `kvreel tap` again and restart vLLM."}
	case x.Scheme == y.Scheme:
		return nil
	case x.Algorithm != y.Algorithm && a.Settings.EnablePrefixCaching != b.Settings.EnablePrefixCaching:
		return &Apart{"Only one of " + both + " has prefix caching on.", "Start both with --enable-prefix-caching."}
	case x.Algorithm != y.Algorithm:
		why := fmt.Sprintf("%s hash with %s and %s.", both, x.Algorithm, y.Algorithm)
		return &Apart{why, "Start both with the same --prefix-caching-hash-algo."}
	case a.EngineVersion != b.EngineVersion:
		why := fmt.Sprintf("%s run vLLM %s and %s, which need not hash alike.", both, a.EngineVersion, b.EngineVersion)
		return &Apart{why, "Start every engine with one release of vLLM and PYTHONHASHSEED=0."}
	case x.RandomSeed || y.RandomSeed:
		return &Apart{both + " do not seed their hashes alike, as a seed was drawn at random.", "Start every engine with PYTHONHASHSEED=0."}
	case fmt.Sprint(a.Settings.Other[hashLookahead]) != fmt.Sprint(b.Settings.Other[hashLookahead]):
		return &Apart{both + " hash different numbers of tokens beyond a block, for a drafter.", "Start both with the same --speculative-config."}
	}
	return &Apart{both + " hash the same tokens differently.", "Start every engine with the same PYTHONHASHSEED."}
}

const hashLookahead = "num_hash_lookahead_tokens"

// SameModel goes by the name that clients and routers use, where the taps gave it: one model may be at two paths.
func SameModel(a, b *event.Header) bool {
	if a.Replica != nil && b.Replica != nil && a.Replica.Serves != 0 && b.Replica.Serves != 0 {
		return a.Replica.Serves == b.Replica.Serves
	}
	return a.Model == b.Model
}
