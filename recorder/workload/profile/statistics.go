package profile

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/workload"
	"github.com/kvreel/kvreel/recorder/workload/py"
)

// quantiles names the points of a distribution.
var quantiles = []struct {
	name    string
	percent float64
}{{"min", 0}, {"p10", 10}, {"p25", 25}, {"p50", 50}, {"p75", 75}, {"p90", 90}, {"p95", 95}, {"p99", 99}, {"max", 100}}

// distribution has a float64 for each of quantiles.
type distribution = map[string]any

// distributionOf sorts values and takes nearest ranks. All are 0 if there are no values.
func distributionOf(values []float64) distribution {
	slices.Sort(values)
	d := distribution{}
	for _, q := range quantiles {
		if d[q.name] = 0.0; len(values) > 0 {
			d[q.name] = values[max(0, int(math.Ceil(q.percent/100*float64(len(values))))-1)]
		}
	}
	return d
}

// statistics describes one cohort.
type statistics struct {
	requests, multiTurn            int
	input, output, blocks, gaps, u distribution
	membership                     membership
}

// membership counts a block as reusable if any earlier request had its id, under whatever prefix.
type membership struct {
	rows, blocks, unique, anywhere int
	leadingBlocks, leadingTokens   int
	blocksEach, tokensEach         distribution
}

func (p *Profile) describe(cohort []member) statistics {
	values := make([]float64, len(cohort))
	of := func(value func(member) float64) distribution {
		for i, m := range cohort {
			values[i] = value(m)
		}
		return distributionOf(values)
	}
	s := statistics{
		requests:   len(cohort),
		input:      of(func(m member) float64 { return float64(m.InputLength) }),
		output:     of(func(m member) float64 { return float64(p.outputTokens(m)) }),
		blocks:     of(func(m member) float64 { return float64(len(p.promptIDs(m))) }),
		u:          of(func(m member) float64 { return m.u }),
		membership: p.membershipOf(cohort),
	}
	gaps := values[:0]
	for i, m := range cohort {
		if i > 0 {
			gaps = append(gaps, max(0, m.Arrival-cohort[i-1].Arrival))
		}
		turn := m.turn()
		if _, isText := turn.(string); !isText {
			if n, _ := py.ToFloat(turn); n > 1 {
				s.multiTurn++
			}
		}
	}
	s.gaps = distributionOf(gaps)
	return s
}

// idSet keeps 64 neighbouring ids in one word, since most traces number their blocks consecutively.
type idSet map[workload.HashID]uint64

func (s idSet) has(id workload.HashID) bool { return s[id>>6]&(1<<(id&63)) != 0 }
func (s idSet) add(id workload.HashID)      { s[id>>6] |= 1 << (id & 63) }

func (p *Profile) membershipOf(cohort []member) membership {
	var b membership
	var blocksEach, tokensEach []float64
	seen := idSet{}
	for _, m := range cohort {
		if m.HashIDs == nil {
			continue
		}
		ids, leading := p.promptIDs(m), 0
		for k, id := range ids {
			if seen.has(id) {
				if b.anywhere++; leading == k {
					leading++
				}
			}
		}
		for _, id := range m.HashIDs[leading:] {
			if !seen.has(id) {
				seen.add(id)
				b.unique++
			}
		}
		tokens := min(m.InputLength, leading*p.blockSize)
		b.rows, b.blocks = b.rows+1, b.blocks+len(ids)
		b.leadingBlocks, b.leadingTokens = b.leadingBlocks+leading, b.leadingTokens+tokens
		blocksEach, tokensEach = append(blocksEach, float64(leading)), append(tokensEach, float64(tokens))
	}
	b.blocksEach, b.tokensEach = distributionOf(blocksEach), distributionOf(tokensEach)
	return b
}

func (s *statistics) json() map[string]any {
	b := &s.membership
	return map[string]any{
		"request_count":           s.requests,
		"input_tokens":            s.input,
		"output_tokens":           s.output,
		"hash_blocks_per_request": s.blocks,
		"interarrival_s":          s.gaps,
		"sampling_u":              s.u,
		"multi_turn_fraction":     ratio(s.multiTurn, s.requests),
		"prefix_reuse_upper_bound": map[string]any{
			"semantics":                           "ids seen in any earlier request, with nothing ever evicted; a ceiling, not a measured hit rate",
			"rows_with_hash_ids":                  b.rows,
			"total_blocks":                        b.blocks,
			"unique_blocks":                       b.unique,
			"any_position_reusable_block_ratio":   ratio(b.anywhere, b.blocks),
			"leading_reusable_blocks_per_request": b.blocksEach,
			"leading_reusable_tokens_per_request": b.tokensEach,
		},
	}
}

func ratio(part, whole int) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}
