package findings

import (
	"fmt"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/join"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// runLoss is prompt tokens that the requests of a run computed for one reason.
type runLoss struct {
	requests, tokens int
	seconds          float64 // by each engine's own rate of prefill; NaN if that is unknown
	worst            join.Place
	most             int // the tokens of the worst
}

func (l *runLoss) add(at join.Place, tokens int, rate float64) {
	if tokens == 0 {
		return
	}
	l.requests, l.tokens, l.seconds = l.requests+1, l.tokens+tokens, l.seconds+float64(tokens)*rate
	if tokens > l.most {
		l.worst, l.most = at, tokens
	}
}

// finding completes f with the loss's cost and worst case.
func (l *runLoss) finding(r *join.Run, f Finding) InRun {
	f.Cost, f.Worst = l.seconds, Moment{r.Files[l.worst.File].Request(l.worst.Ref).Admitted, l.worst.Ref}
	return InRun{f, l.worst.File}
}

func findScattering(r *join.Run, within history.Range) []InRun {
	var elsewhere runLoss
	prompts := 0
	for file, h := range r.Files {
		rate := prefillRate(h, within)
		for id, request := range h.Within(within) {
			if request.Counted {
				at := join.Place{File: file, Ref: id}
				tokens, _ := r.Elsewhere(at)
				elsewhere.add(at, int(tokens), rate)
				prompts += int(request.PromptLen)
			}
		}
	}
	if elsewhere.requests < 2*len(r.Engines) || float64(elsewhere.tokens) < minTokens*float64(prompts) {
		return nil
	}
	return []InRun{elsewhere.finding(r, Finding{
		Kind: ScatteredRouting, Title: "Routing scatters conversations", Figure: query.KeyHitRate,
		Evidence: fmt.Sprintf("%s of prompt tokens, in %s, were cached on another replica at that moment. %s lost most: %s",
			digits.Percent(query.Ratio(elsewhere.tokens, prompts)), digits.Plural(elsewhere.requests, "request"),
			wording.Name(r.Files[elsewhere.worst.File], elsewhere.worst.Ref), wording.Elsewhere(r, elsewhere.worst)),
		Advice: "What bears on it: the router's policy.",
	})}
}
