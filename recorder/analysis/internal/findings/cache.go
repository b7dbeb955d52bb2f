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
	var evicted, off harm
	var lacking []history.Piece
	early := map[int32]*harm{} // by where prompts part
	var requests, prompt, ideal int
	for id, r := range h.Within(within) {
		if !r.Counted {
			continue
		}
		requests, prompt, ideal = requests+1, prompt+int(r.PromptLen), ideal+int(r.Ideal)
		for _, p := range r.Pieces {
			if p.Fate == history.FateCachingOff {
				off.add(id, float64(p.Tokens))
			} else if p.Fate == history.FateEvicted && h.Journal.Action(p.Entry).Kind == history.ActFill { // a larger pool does not undo a reset
				evicted.add(id, float64(p.Tokens))
				lacking = append(lacking, p)
			}
		}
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
	if evicted.enough(requests) && share(&evicted) >= minTokens {
		add(thrash(h, &evicted, share(&evicted), lacking), &evicted)
	}
	if off.enough(requests) && share(&off) >= minTokens {
		add(Finding{
			Kind: CachingOff, Title: "Prefix caching is off", Change: &Change{"enable_prefix_caching", "true"},
			Evidence: fmt.Sprintf("%s of prompt tokens, in %s, repeat an earlier request's and were computed again.", digits.Percent(share(&off)), digits.Plural(off.requests, "request")),
			Advice:   "Start vLLM with --enable-prefix-caching.",
		}, &off)
	}
	if len(early) > 0 && float64(ideal) < 2*minTokens*float64(prompt) {
		at := slices.MaxFunc(slices.Sorted(maps.Keys(early)), func(x, y int32) int { return cmp.Compare(early[x].amount, early[y].amount) })
		if hurt := early[at]; hurt.enough(requests) && share(hurt) >= 0.5 {
			add(partEarly(h, hurt, at, share(hurt)), hurt)
		}
	}
	return findings
}

func thrash(h *history.History, hurt *harm, share float64, pieces []history.Piece) Finding {
	slices.SortFunc(pieces, func(x, y history.Piece) int { return cmp.Compare(x.Lacking, y.Lacking) })
	blocks, kept := h.Header.Settings.NumBlocks, 0.0
	for _, p := range pieces {
		if kept += float64(p.Tokens); kept >= 0.75*hurt.amount {
			blocks = roundUp(blocks + int(p.Lacking))
			break
		}
	}
	return Finding{
		Kind: CacheThrash, Title: "Cache thrash", Change: change("num_blocks", blocks),
		Evidence: fmt.Sprintf("%s of prompt tokens, in %s, had been cached and were evicted before they were wanted again. %s lost most: %s.",
			digits.Percent(share), digits.Plural(hurt.requests, "request"), wording.Name(h, hurt.worst), digits.Plural(int(hurt.most), "token")),
		Advice: fmt.Sprintf("A pool of about %s blocks, not %s, would have kept most of them: %s. Or offload KV with a connector, or route each prefix to one replica.",
			digits.Count(blocks), digits.Count(h.Header.Settings.NumBlocks), largerPool),
	}
}

// roundUp keeps two significant digits.
func roundUp(n int) int {
	unit := 1
	for n/unit >= 100 {
		unit *= 10
	}
	return (n + unit - 1) / unit * unit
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

// prefillRate returns the seconds that a token took in the steps that were mostly prefill.
func prefillRate(h *history.History, within history.Range) float64 {
	var busy, tokens float64
	for i, to := h.StepsWithin(within); i < to; i++ {
		if s := h.Steps.At(i); s.TopTokens > s.Running && h.Busy(i) >= 0 {
			busy, tokens = busy+h.Busy(i), tokens+float64(s.Tokens)
		}
	}
	return query.Ratio(busy, tokens)
}
