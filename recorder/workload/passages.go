package workload

import "slices"

// passage is a run of generated tokens. Its hash blocks have consecutive ids, and all but the last are full.
type passage struct {
	first  HashID
	tokens int
}

// text is the start of a generated request: a passage that unrelated requests may have, and then one of its
// conversation's own. Either may be empty.
type text struct{ shared, own passage }

const mostPassages = 2

func (t text) tokens() int { return t.shared.tokens + t.own.tokens }

// builder gives generators text to share between requests.
type builder struct {
	dice
	w      *Workload
	nextID HashID
}

// share returns a new text that several requests may continue.
func (b *builder) share(tokens int) text { return text{shared: b.extend(text{}, tokens).own} }

// extend returns t followed by new tokens. t is from share, or is the latest that extend returned.
func (b *builder) extend(t text, tokens int) text {
	if t.own.tokens == 0 {
		t.own.first = b.nextID
	}
	t.own.tokens += tokens
	b.nextID = t.own.first + HashID((t.own.tokens+generatedBlockSize-1)/generatedBlockSize)
	return t
}

// add appends a request whose tokens begin with t. Each passage is one hash block.
func (b *builder) add(r Request, t text) {
	r.Row, r.HashedTokens = len(b.w.Requests), t.tokens()
	for _, p := range [mostPassages]passage{t.shared, t.own} {
		if p.tokens > 0 {
			r.HashIDs, r.TokenCounts = append(r.HashIDs, p.first), append(r.TokenCounts, int32(p.tokens))
		}
	}
	b.w.Requests = append(b.w.Requests, r)
}

// splitPassages gives the requests hash blocks of the workload's size in place of whole passages.
func (w *Workload) splitPassages() {
	var ids []HashID
	var counts []int32
	for i := range w.Requests {
		r := &w.Requests[i]
		if len(r.HashIDs) == 0 {
			continue
		}
		ids, counts = appendBlocks(ids[:0], counts[:0], r)
		r.HashIDs, r.TokenCounts = slices.Clone(ids), nil
		if slices.ContainsFunc(counts[:len(counts)-1], func(n int32) bool { return n != generatedBlockSize }) {
			r.TokenCounts = slices.Clone(counts)
		}
	}
}

// appendBlocks appends the id and the tokens of each hash block in r's whole passages.
func appendBlocks(ids []HashID, counts []int32, r *Request) ([]HashID, []int32) {
	for k, id := range r.HashIDs {
		for left := r.TokenCounts[k]; left > 0; left, id = left-generatedBlockSize, id+1 {
			ids, counts = append(ids, id), append(counts, min(left, generatedBlockSize))
		}
	}
	return ids, counts
}
