package analysis

import (
	"fmt"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

func summarizeResets(v query.View, s *Summary, within history.Range) {
	h := v.History
	if !h.HasCauses() {
		s.CacheResets, s.ResetPromptTokens = Unknown(), Unknown()
		return
	}
	if len(h.Resets) == 0 && !h.Past.Told {
		return
	}
	for _, t := range h.Resets {
		if within.Has(t) {
			s.CacheResets++
		}
	}
	for id := range v.Arrivals(within) {
		pieces, _ := v.Prompt(id)
		for _, p := range pieces {
			if p.Fate == history.FateEvicted && !p.ByRun && h.Journal.Action(p.Entry).Kind == history.ActReset {
				s.ResetPromptTokens += Number(p.Tokens)
			}
		}
	}
}

// DescribeResets says what resets of the prefix cache cost, in sentences that belong beside the PromptClasses. It is
// empty if the range has no reset and lost nothing to an earlier one.
func (s *Summary) DescribeResets() string {
	subject := "An earlier reset of the prefix cache"
	if s.CacheResets > 0 {
		subject = digits.Plural(int(s.CacheResets), "reset") + " of the prefix cache"
	}
	switch {
	case s.ResetPromptTokens > 0:
		return fmt.Sprintf("%s cost %s (%s), counted as evicted. No size of pool would have kept them, and the rate with an unlimited cache assumes no reset.",
			subject, digits.Plural(int(s.ResetPromptTokens), "prompt token"), digits.Percent(float64(s.ResetPromptTokens)/float64(s.PromptTokens)))
	case s.CacheResets > 0:
		return subject + " cost these requests no prompt tokens at their first admission."
	}
	return ""
}
