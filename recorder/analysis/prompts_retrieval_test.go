package analysis_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
)

// retrievers choose so many chunks of a corpus for one prompt.
var retrievers = map[string]func(w *texts, corpus []passage, count int) []passage{
	"adjacent": adjacent,
	"adjacent, of any number": func(w *texts, corpus []passage, count int) []passage {
		return adjacent(w, corpus, count-w.random.IntN(count/2+1))
	},
	"adjacent, the best first": func(w *texts, corpus []passage, count int) []passage {
		chunks, best := adjacent(w, corpus, count), w.random.IntN(count)
		return slices.Concat(chunks[best:best+1], chunks[:best], chunks[best+1:])
	},
	"adjacent, one repeated": func(w *texts, corpus []passage, count int) []passage {
		chunks := adjacent(w, corpus, count)
		return slices.Concat([]passage{chunks[w.random.IntN(count)]}, chunks)
	},
	"two stretches": func(w *texts, corpus []passage, count int) []passage {
		return slices.Concat(adjacent(w, corpus, count/2), adjacent(w, corpus, count/2))
	},
}

func adjacent(w *texts, corpus []passage, count int) []passage {
	first := w.random.IntN(len(corpus) - count)
	return corpus[first : first+count]
}

func TestChunksOfOneCorpusHaveNoFinding(t *testing.T) {
	for name, retrieve := range retrievers {
		for _, c := range []struct{ chunks, count, tokens int }{{120, 4, 512}, {30, 4, 256}, {400, 8, 256}, {100, 12, 100}, {200, 10, 64}, {60, 6, 8}} {
			for seed := range uint64(12) {
				w := newTexts(seed)
				system, corpus := w.write(320), w.stock(c.chunks, c.tokens)
				for i := range corpus {
					if seed%2 == 0 {
						corpus[i] = w.write(c.tokens)
					}
				}
				for i := range 20 << (seed % 3) {
					w.send(float64(i), slices.Concat([]passage{system}, retrieve(w, corpus, c.count), []passage{w.write(48)})...)
				}
				if c.tokens < 16 { // each chunk stands for one long hash block
					w.coarse()
				}
				wide := withSettings(map[string]string{"num_blocks": "30000", "max_num_batched_tokens": "16384", "max_model_len": "32768"})
				if all := promptFindings(simulated(t, w.sorted(), wide)); len(all) > 0 {
					t.Errorf("%s, %+v, seed %d: %s", name, c, seed, all[0].Evidence)
				}
			}
		}
	}
}

func TestAShiftedWindowIsNotCalledAValue(t *testing.T) {
	for seed := range uint64(10) {
		w := newTexts(seed)
		system, corpus := w.write(320), w.stock(10, 512)
		for i, first := range []int{5, 1, 2, 0} {
			w.send(float64(i), slices.Concat([]passage{system}, corpus[first:first+4], []passage{w.write(48)})...)
		}
		a := simulated(t, w.sorted(), roomy)
		for req := 1; req <= 4; req++ {
			if text := explained(a, req); strings.Contains(text, "alike but for") {
				t.Errorf("seed %d, request %d: %s", seed, req, text)
			}
		}
	}
}

func TestValuesOfUnevenLengthAreFound(t *testing.T) {
	for _, longest := range []int{12, 40, 100, 300} {
		for seed := range uint64(12) {
			t.Run(fmt.Sprint(longest, " tokens, seed ", seed), func(t *testing.T) {
				w := newTexts(seed)
				head, body := w.write(50), w.write(3000)
				for i := range 20 {
					w.send(float64(i), head, w.write(5+w.random.IntN(longest)), body, w.around(30))
				}
				onlyPromptFinding(t, simulated(t, w.sorted(), roomy), analysis.PartEarly, "alike but for tokens 48–")
			})
		}
	}
}
