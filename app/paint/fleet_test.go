package paint

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// The pools' sizes are no multiples of eight, and their identities often agree with the prompt's in their low bits.
func TestAPrefixIsFoundAsByAPlainSearch(t *testing.T) {
	random, longest := rand.New(rand.NewPCG(1, 15)), 0
	for range 300 {
		var ids []int64
		for i := range 1 + random.IntN(70) {
			ids = append(ids, int64(1+i%20)+int64(i/20)<<16)
		}
		prompt := slices.Clone(ids[:random.IntN(min(len(ids), 12))+1])
		random.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
		for range random.IntN(6) {
			ids[random.IntN(len(ids))] = 0
		}
		var listed event.IDs
		for _, id := range prompt {
			listed = listed.Append(id)
		}
		var want []int32
		for len(want) < len(prompt) && slices.Contains(ids, prompt[len(want)]) {
			want = append(want, int32(slices.Index(ids, prompt[len(want)])))
		}
		if got := NewPrefix("", listed).Blocks(&state.Pool{IDs: ids}, nil); !slices.Equal(got, want) {
			t.Fatalf("the prompt %v is at %v in %v, not at %v", prompt, want, ids, got)
		}
		longest = max(longest, len(want))
	}
	if longest < 10 {
		t.Errorf("the longest prefix had %d blocks", longest)
	}
}
