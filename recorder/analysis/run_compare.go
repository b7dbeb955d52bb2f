package analysis

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// CompareRuns is CompareRanges for two whole runs, by the same rules. Either may be a run of one file.
func CompareRuns(a *Run, inA Range, b *Run, inB Range) Comparison {
	return compare(a.side(history.Range(inA)), b.side(history.Range(inB)))
}

func (r *Run) side(within history.Range) *side {
	whole := r.wholeSummary(within)
	s := &side{views: r.join.Views(), within: within, summary: whole.Summary, more: whole.figures()}
	s.facts = []fact{{group: "settings", name: "replicas", value: digits.Count(len(r.join.Engines))}}
	if replica := r.files[0].Header().Replica; replica != nil && replica.Routing != "" {
		s.facts = append(s.facts, fact{group: "settings", name: "routing", value: replica.Routing})
	} else if len(r.join.Engines) == 1 {
		s.facts = append(s.facts, fact{group: "settings", name: "routing", value: "none"})
	}
	s.facts = slices.Concat(s.facts, r.sharedFacts(), workloadFacts(s))
	return s
}

// sharedFacts lists the engines' facts. Where the engines differ, a fact has each of its first few values.
func (r *Run) sharedFacts() (facts []fact) {
	const mostValues = 3
	values := map[string][]string{}
	for _, a := range r.files {
		for _, f := range engineFacts(a.history) {
			if values[f.name] == nil {
				facts = append(facts, f)
			}
			values[f.name] = append(values[f.name], f.value)
		}
	}
	for i, f := range facts {
		distinct := slices.Compact(slices.SortedFunc(slices.Values(values[f.name]), func(x, y string) int {
			return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y)) // which orders counts by size
		}))
		facts[i].value = strings.Join(distinct, " or ")
		if len(distinct) > mostValues {
			facts[i].value = distinct[0] + " to " + distinct[len(distinct)-1]
		}
	}
	return facts
}
