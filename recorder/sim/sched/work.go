package sched

// Work is what a step asks of the GPU.
type Work struct {
	Seqs    int // requests with tokens
	Tokens  int
	Context int // the sum of those requests' lengths: the KV that attention reads
	Pairs   int // query-key pairs in prefill attention
}

// Add counts a request that computes that many tokens, and so reaches the length end.
func (w *Work) Add(tokens, end int) {
	w.Seqs, w.Tokens, w.Context = w.Seqs+1, w.Tokens+tokens, w.Context+end
	if tokens > 1 {
		w.Pairs += tokens * (end - tokens/2)
	}
}
