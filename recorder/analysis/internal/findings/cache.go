package findings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// findMisses looks for prompt tokens that were computed although they need not have been.
func findMisses(h *history.History, within history.Range) []Finding {
	early := map[int32]*harm{} // by where prompts part
	var requests, prompt, ideal int
	for id, r := range h.Within(within) {
		if !r.Counted {
			continue
		}
		requests, prompt, ideal = requests+1, prompt+int(r.PromptLen), ideal+int(r.Ideal)
		if partsEarly(h, r) {
			if early[r.Parted] == nil {
				early[r.Parted] = new(harm)
			}
			early[r.Parted].add(id, float64(r.PromptLen-r.Parted))
		}
	}
	var findings []Finding
	add := func(f Finding, hurt *harm) {
		f.Cost, f.Figure = hurt.amount*prefillRate(h, within), query.KeyHitRate
		f.Worst = Moment{h.Request(hurt.worst).Admitted, hurt.worst}
		findings = append(findings, f)
	}
	share := func(hurt *harm) float64 { return hurt.amount / float64(prompt) }
	if len(early) > 0 && float64(ideal) < 2*minTokens*float64(prompt) {
		at := slices.MaxFunc(slices.Sorted(maps.Keys(early)), func(x, y int32) int { return cmp.Compare(early[x].amount, early[y].amount) })
		if hurt := early[at]; hurt.enough(requests) && share(hurt) >= 0.5 {
			add(partEarly(h, hurt, at, share(hurt)), hurt)
		}
	}
	return findings
}

// partsEarly reports whether r's prompt looks like an earlier one with something changed near the top: it starts the
// same, parts within its first eighth, and has about the same length. An identity covers all the tokens before it, so
// a recording cannot show whether the rest is the same.
func partsEarly(h *history.History, r *history.Request) bool {
	if r.Closest == 0 || !h.Header.Settings.EnablePrefixCaching || 8*r.Parted > r.PromptLen {
		return false
	}
	other := h.Request(r.Closest).PromptLen
	return 4*int(min(other, r.PromptLen)) >= 3*int(max(other, r.PromptLen))
}

func partEarly(h *history.History, hurt *harm, at int32, share float64) Finding {
	last := int(at) + h.Header.Settings.BlockSize - 1
	return Finding{
		Kind: PartEarly, Title: "Prompts part early",
		Evidence: fmt.Sprintf("%s start like an earlier prompt of about their length, and part from it within tokens %s to %s. What follows, %s of all prompt tokens, cannot be reused.",
			digits.Plural(hurt.requests, "prompt"), digits.Count(at), digits.Count(last), digits.Percent(share)),
		Advice: fmt.Sprintf("Compare the prompts of %s and %s there. If a time, an id or another value of each request comes before text that they share, move it to the end. "+
			"If they have no more in common, there is nothing to gain.", wording.Name(h, hurt.worst), wording.Name(h, h.Request(hurt.worst).Closest)),
	}
}
