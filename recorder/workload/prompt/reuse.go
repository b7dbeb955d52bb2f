package prompt

import "github.com/kvreel/kvreel/recorder/workload"

// Reuse is how much of a prompt a cache that never evicts could serve, in the workload's hash blocks.
type Reuse struct {
	QueryBlocks, HitBlocks int
	QueryTokens, HitTokens int
}

// Add adds another prompt's counts.
func (r *Reuse) Add(other Reuse) {
	r.QueryBlocks += other.QueryBlocks
	r.HitBlocks += other.HitBlocks
	r.QueryTokens += other.QueryTokens
	r.HitTokens += other.HitTokens
}

// BlockRatio returns the share of blocks that hit, and 0 if there are none.
func (r Reuse) BlockRatio() float64 { return float64(r.HitBlocks) / float64(max(1, r.QueryBlocks)) }

// TokenRatio returns the share of tokens that hit, and 0 if there are none.
func (r Reuse) TokenRatio() float64 { return float64(r.HitTokens) / float64(max(1, r.QueryTokens)) }

// EstimateReuse matches each prompt's hash ids against those of the prompts before it. A partial block can hit.
// Ids of generated tokens are left out, because a real engine generates other tokens than the ids stand for.
func EstimateReuse(w *workload.Workload) []Reuse {
	// The trie's edges are the prompts themselves, so it grows with their number and not with their length.
	type fork struct {
		from, depth int
		id          workload.HashID
	}
	branches := map[fork]int{}
	estimates := make([]Reuse, len(w.Requests))
	for i := range w.Requests {
		r, e := &w.Requests[i], &estimates[i]
		for covered := 0; e.QueryBlocks < len(r.HashIDs) && (covered < r.InputLength || r.HashedTokens <= r.InputLength); e.QueryBlocks++ {
			covered += w.BlockTokens(r, e.QueryBlocks)
		}
		for from := -1; e.HitBlocks < e.QueryBlocks; e.HitBlocks++ {
			k := e.HitBlocks
			if from < 0 || k >= estimates[from].QueryBlocks || w.Requests[from].HashIDs[k] != r.HashIDs[k] {
				key := fork{from, k, r.HashIDs[k]}
				next, taken := branches[key]
				if !taken {
					branches[key] = i
					break
				}
				from = next
			}
			e.HitTokens += w.BlockTokens(r, k)
		}
		e.QueryTokens, e.HitTokens = r.InputLength, min(e.HitTokens, r.InputLength)
	}
	return estimates
}
