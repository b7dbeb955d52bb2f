package workload

import (
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/sketch"
)

// Sketches returns a function that gives the sketch of w's i-th prompt, or nil if nothing is known of its content.
// It is to be called in the requests' order. Its second argument is how many leading tokens an earlier request had.
func (w *Workload) Sketches() func(i, shared int) *event.Sketch {
	if w.Format == formatRecording { // its hash ids cover all the tokens before them, so they cannot show likeness
		return func(i, _ int) *event.Sketch { return w.Requests[i].Sketch }
	}
	var sampler sketch.Sampler
	var candidates []sketch.Candidate
	var split Request
	width := max(w.HashBlockSize, sketch.MinWidth)
	return func(i, shared int) *event.Sketch {
		r := &w.Requests[i]
		if w.wholePassages {
			split.InputLength, split.HashedTokens = r.InputLength, r.HashedTokens
			split.HashIDs, split.TokenCounts = appendBlocks(split.HashIDs[:0], split.TokenCounts[:0], r)
			r = &split
		}
		candidates = w.appendCandidates(candidates[:0], r, width)
		if len(candidates) == 0 {
			return nil
		}
		return sampler.Sketch(candidates, width, shared)
	}
}

// appendCandidates appends the width tokens from the start of each of the prompt's hash blocks, if ids cover them.
func (w *Workload) appendCandidates(candidates []sketch.Candidate, r *Request, width int) []sketch.Candidate {
	end := min(r.InputLength, r.HashedTokens)
	for k, at := 0, 0; k < len(r.HashIDs) && at+width <= end; k++ {
		var fingerprint uint64
		for next, left := k, width; left > 0 && next < len(r.HashIDs); next++ {
			tokens := min(w.BlockTokens(r, next), left)
			fingerprint, left = scramble(scramble(fingerprint+uint64(tokens))+uint64(r.HashIDs[next])), left-tokens
		}
		candidates = append(candidates, sketch.Candidate{At: at, Fingerprint: fingerprint})
		at += w.BlockTokens(r, k)
	}
	return candidates
}

// scramble maps numbers one to one, so that the order of neighbouring ids is as if random.
func scramble(x uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15 // 2^64 over the golden ratio
	x *= odd
	x = (x ^ x>>32) * odd
	return x ^ x>>29
}
