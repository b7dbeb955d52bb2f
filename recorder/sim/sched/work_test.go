package sched

import "testing"

func TestWorkCountsWhatEachTokenAttendsTo(t *testing.T) {
	for _, reach := range []Reach{{Tokens: 1}, {Tokens: 7}, {Tokens: 7, Chunked: true}} {
		for end := 2; end < 30; end++ {
			for tokens := 2; tokens <= end; tokens++ {
				read, pairs := map[int]bool{}, 0
				for query := end - tokens; query < end; query++ {
					for key := range query + 1 {
						if reach.Chunked && key/reach.Tokens == query/reach.Tokens || !reach.Chunked && query-key < reach.Tokens {
							read[key], pairs = true, pairs+1
						}
					}
				}
				w := Work{Reach: reach}
				if w.Add(tokens, end); w.NearContext != len(read) || w.NearPairs != pairs {
					t.Fatalf("%d tokens up to %d give %+v, not %d read and %d pairs", tokens, end, w, len(read), pairs)
				}
			}
		}
	}
}
