package workload

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// randomWorkload draws from so few ids and lengths that every kind of partial overlap occurs.
func randomWorkload(random *rand.Rand) *Workload {
	w := &Workload{HashBlockSize: 1 + random.IntN(6)}
	for i := range 40 {
		r := Request{ID: fmt.Sprint(i), InputLength: 1 + random.IntN(20), OutputLength: 1 + random.IntN(8)}
		r.HashedTokens = []int{0, r.InputLength, r.InputLength, random.IntN(r.InputLength + r.OutputLength + 1)}[random.IntN(4)]
		uneven := random.IntN(3) == 0
		for left := r.HashedTokens; left > 0; {
			n := min(left, w.HashBlockSize)
			if uneven {
				n = random.IntN(n + 1)
				r.TokenCounts = append(r.TokenCounts, int32(n))
			}
			r.HashIDs = append(r.HashIDs, HashID(random.IntN(5)/3))
			left -= n
		}
		w.Requests = append(w.Requests, r)
	}
	return w
}

// TestIndexAgreesWithSpellingOutEveryToken names each block by the text of all tokens up to its end.
func TestIndexAgreesWithSpellingOutEveryToken(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		w, blockSize := randomWorkload(random), 1+random.IntN(7)
		index, seen := w.Index(blockSize), map[string]int64{}
		for i := range w.Requests {
			r := &w.Requests[i]
			var tokens []string
			for k, id := range r.HashIDs {
				for offset := range w.BlockTokens(r, k) {
					tokens = append(tokens, fmt.Sprint(id, ".", offset))
				}
			}
			for len(tokens) < r.InputLength+r.OutputLength {
				tokens = append(tokens, "own"+r.ID)
			}
			if got := index.Requests[i].Len(); got != len(tokens)/blockSize {
				t.Fatalf("seed %d request %d: %d blocks for %d tokens", seed, i, got, len(tokens))
			}
			for block := range len(tokens) / blockSize {
				prefix := fmt.Sprint(tokens[:(block+1)*blockSize])
				if seen[prefix] == 0 {
					seen[prefix] = int64(len(seen) + 1)
				}
				if got := index.Requests[i].At(block); got != seen[prefix] {
					t.Fatalf("seed %d request %d block %d: identity %d, want %d", seed, i, block, got, seen[prefix])
				}
			}
		}
		if index.Count != int64(len(seen)) {
			t.Fatalf("seed %d: count %d, want %d", seed, index.Count, len(seen))
		}
	}
}

func TestPromptBlocksCoverThePromptOnly(t *testing.T) {
	w := &Workload{HashBlockSize: 4}
	for want, r := range map[string]Request{
		"7:4 8:2 ":         {InputLength: 6, OutputLength: 6, HashIDs: []HashID{7, 8, 9}, HashedTokens: 12},
		"7:4 request a:2 ": {ID: "a", InputLength: 6, HashIDs: []HashID{7}, HashedTokens: 4},
		"7:1 8:5 ":         {InputLength: 6, HashIDs: []HashID{7, 8}, TokenCounts: []int32{1, 5}, HashedTokens: 6},
	} {
		got := ""
		for name, tokens := range w.PromptBlocks(&r) {
			got += fmt.Sprint(name, ":", tokens, " ")
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
