package profile

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/workload"
)

// hits is what a cache of some capacity, in hash blocks, would serve.
type hits struct{ capacity, blocks, tokens int }

// curve holds the hits of LRU prefix caches of several sizes. The last is just large enough for every block.
//
// A request hits its leading cached blocks, and then touches all its blocks, first to last. A block is in every cache
// with room for those touched since it was (Mattson et al., 1970), so one pass serves all sizes.
func (p *Profile) curve(capacities []int) []hits {
	if p.workload.HashBlockSize == 0 {
		return []hits{{}}
	}
	index, touches := p.chained()
	if capacities == nil {
		capacities = roundSizes(int(index.Count))
	}
	var curve []hits
	for _, capacity := range slices.Compact(slices.Sorted(slices.Values(capacities))) {
		curve = append(curve, hits{capacity: capacity})
	}
	curve = append(curve, hits{capacity: int(index.Count)})
	stack := newLRUStack(int(index.Count), touches)
	for i, m := range p.cohort {
		ids, level, left := index.Requests[i], 0, m.InputLength // level: the smallest cache that has all blocks so far
		for k := range p.promptIDs(m) {
			depth := stack.depth(ids.At(k))
			if depth == 0 {
				break
			}
			for level < len(curve)-1 && curve[level].capacity < depth {
				level++
			}
			tokens := min(p.workload.BlockTokens(m.Request, k), left)
			curve[level].blocks++
			curve[level].tokens += tokens
			left -= tokens
		}
		for _, run := range ids {
			for id := range int64(run.Count) {
				stack.touch(run.First + id)
			}
		}
	}
	for i := 1; i < len(curve); i++ {
		curve[i].blocks += curve[i-1].blocks
		curve[i].tokens += curve[i-1].tokens
	}
	return curve
}

// chained gives each hash block an identity that includes all ids before it, by indexing every id as one token.
func (p *Profile) chained() (index *workload.Index, blocks int) {
	view := &workload.Workload{HashBlockSize: 1, Requests: make([]workload.Request, len(p.cohort))}
	for i, m := range p.cohort {
		view.Requests[i] = workload.Request{HashIDs: m.HashIDs, InputLength: len(m.HashIDs), HashedTokens: len(m.HashIDs)}
		blocks += len(m.HashIDs)
	}
	return view.Index(1), blocks
}

// roundSizes returns the last few of 1, 2, 5, 10, 20, … below limit.
func roundSizes(limit int) []int {
	var sizes []int
	for decade := 1; decade < limit; decade *= 10 {
		for _, step := range []int{1, 2, 5} {
			if step*decade < limit {
				sizes = append(sizes, step*decade)
			}
		}
	}
	return sizes[max(0, len(sizes)-9):]
}

// lruStack orders identities by their last touch. int32 is enough for workload.MaxHashIDs touches.
type lruStack struct {
	touched []int32 // by identity: the number of its last touch, from 1
	stale   []int32 // a Fenwick tree that counts the touches that a later one replaced
	now     int32
	stales  int32
}

func newLRUStack(identities, touches int) *lruStack {
	return &lruStack{touched: make([]int32, identities+1), stale: make([]int32, touches+1)}
}

// depth is 1 for the identity touched last, and 0 for one never touched.
func (s *lruStack) depth(id int64) int {
	at := s.touched[id]
	if at == 0 {
		return 0
	}
	staleSince := s.stales
	for i := at; i > 0; i &= i - 1 {
		staleSince -= s.stale[i]
	}
	return int(s.now-at-staleSince) + 1
}

func (s *lruStack) touch(id int64) {
	if at := int(s.touched[id]); at > 0 {
		for s.stales++; at < len(s.stale); at += at & -at {
			s.stale[at]++
		}
	}
	s.now++
	s.touched[id] = s.now
}
