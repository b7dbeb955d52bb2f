package sched

// Work is what a step asks of the GPU.
type Work struct {
	Seqs    int // requests with tokens
	Tokens  int
	Context int // the sum of those requests' lengths: the KV that attention reads
	Pairs   int // query-key pairs in prefill attention

	// Set Reach before any Add, and NearContext and NearPairs count the parts of Context and Pairs that lie within it.
	Reach                  Reach
	NearContext, NearPairs int
}

// Reach is how many tokens some of a model's layers attend to: a window, a chunk or the top k. Zero is no such layer.
type Reach struct {
	Tokens  int
	Chunked bool // a token looks back only to the start of its chunk
}

// Add counts a request that computes that many tokens, and so reaches the length end.
func (w *Work) Add(tokens, end int) {
	w.Seqs, w.Tokens, w.Context = w.Seqs+1, w.Tokens+tokens, w.Context+end
	if tokens > 1 {
		w.Pairs += tokens * (end - tokens/2)
	}
	if w.Reach.Tokens > 0 {
		w.addNear(tokens, end)
	}
}

func (w *Work) addNear(tokens, end int) {
	start, reach := end-tokens, w.Reach.Tokens
	if w.Reach.Chunked {
		w.NearContext += start%reach + tokens
	} else {
		w.NearContext += min(start, reach-1) + tokens
	}
	if tokens > 1 {
		w.NearPairs += w.Reach.pairs(end) - w.Reach.pairs(start)
	}
}

// pairs counts the query-key pairs of a request's first n tokens.
func (r Reach) pairs(n int) int {
	triangle := func(n int) int { return n * (n + 1) / 2 }
	if r.Chunked {
		return n/r.Tokens*triangle(r.Tokens) + triangle(n%r.Tokens)
	}
	return triangle(min(n, r.Tokens)) + max(n-r.Tokens, 0)*r.Tokens
}

// Within returns the context and the pairs within reach. If they were counted for another reach, it returns upper bounds.
func (w *Work) Within(reach Reach) (context, pairs float64) {
	if w.Reach == reach {
		return float64(w.NearContext), float64(w.NearPairs)
	}
	return float64(min(w.Context, (reach.Tokens-1)*w.Seqs+w.Tokens)), float64(min(w.Pairs, reach.Tokens*w.Tokens))
}
