package analysis

import (
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
)

// promptTotals adds up the prompts of requests.
type promptTotals struct {
	tokens  int
	byClass [len(classOrder)]int
	ideal   Number
}

func (t *promptTotals) add(v query.View, within history.Range) {
	for id, o := range v.Arrivals(within) {
		switch {
		case v.Request(id).Counted:
			t.addAdmitted(v, id)
		case query.Known(o.Admitted): // after a cut's end, so only the length of its hit is known
			t.tokens += o.PromptTokens
			t.ideal = Unknown()
			t.byClass[classOf(history.FateHit)] += max(o.CachedTokens, 0)
			t.byClass[classOf(history.FateLoaded)] += o.Loaded
			t.byClass[classOf(history.FateUntold)] += o.PromptTokens - max(o.CachedTokens, 0) - o.Loaded
		}
	}
	if v.Edges.IsCutAtStart() && (!v.Past.Told || v.Past.Dropped > 0) { // the prompts that were cut off would count
		t.ideal = Unknown()
	}
}

// addAdmitted adds a prompt whose first admission is in the recording.
func (t *promptTotals) addAdmitted(v query.View, id history.Ref) {
	pieces, ideal := v.Prompt(id)
	t.tokens += int(v.Request(id).PromptLen)
	t.ideal += known(ideal)
	for _, p := range pieces {
		t.byClass[classOf(p.Fate)] += int(p.Tokens)
	}
}

func summarizePrompts(views query.Views, s *Summary, within history.Range) {
	var t promptTotals
	for _, v := range views {
		t.add(v, v.Asked(within))
	}
	s.PromptTokens, s.IdealHitRate = t.tokens, ratio(t.ideal, Number(t.tokens))
	s.CachedPromptTokens, s.LoadedPromptTokens = Number(t.byClass[classOf(history.FateHit)]), Number(t.byClass[classOf(history.FateLoaded)])
	if !views.HaveCauses() {
		s.LoadedPromptTokens, s.LoadedRate = Unknown(), Unknown()
		if s.HitsUnknown == s.Requests {
			s.CachedPromptTokens = Unknown()
		}
	}
	s.PromptClasses = []ClassShare{}
	for i, n := range t.byClass {
		if n > 0 {
			s.PromptClasses = append(s.PromptClasses, ClassShare{classOrder[i].public, classOrder[i].label, n, ratio(n, s.PromptTokens)})
		}
	}
}
