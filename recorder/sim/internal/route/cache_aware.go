package route

import (
	"math"
	"slices"
)

// charactersPerToken is the size of a token in the router's tree, which holds token ids in hexadecimal.
const charactersPerToken = 8

// cacheAware remembers where it sent each prompt. It never hears of the engines' evictions, nor of what they generate.
type cacheAware struct {
	Settings
	tree      *tree
	evictions float64 // intervals that have passed
}

// Choose takes the least loaded of the replicas that were sent the longest prefix, if that is enough of the prompt and
// the loads are in balance; and otherwise the least loaded of all. A tie goes to the lowest rank.
func (p *cacheAware) Choose(r Request, inFlight []int) int {
	if intervals := math.Floor(r.At / float64(p.EvictionIntervalSecs)); intervals > p.evictions {
		p.evictions = intervals
		p.tree.evict(p.MaxTreeSize / charactersPerToken / r.Unit)
	}
	least, most := slices.Min(inFlight), slices.Max(inFlight)
	chosen := slices.Index(inFlight, least)
	// The router keeps both thresholds in 32 bits, which decides a share of exactly 0.3.
	imbalanced := most-least > p.BalanceAbsThreshold && float32(most) > float32(float32(least)*float32(p.BalanceRelThreshold))
	matched, holders := p.tree.match(r.Prompt)
	if !imbalanced && float64(matched*r.Unit)/float64(r.Tokens) > float64(float32(p.CacheThreshold)) {
		chosen = slices.MinFunc(holders, func(a, b holder) int { return inFlight[a.rank] - inFlight[b.rank] }).rank
	}
	p.tree.insert(r.Prompt, chosen)
	return chosen
}
