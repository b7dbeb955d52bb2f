package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// findMisses looks for prompt tokens that were computed although they need not have been.
func (a *Analysis) findMisses(within Range) []Finding {
	var evicted, off harm
	var lacking []piece
	early := map[int32]*harm{} // by where prompts part
	var requests, prompt, ideal int
	for id, r := range a.within(within) {
		if !r.counted {
			continue
		}
		requests, prompt, ideal = requests+1, prompt+int(r.promptLen), ideal+int(r.ideal)
		for _, p := range r.pieces {
			if p.fate == fateCachingOff {
				off.add(id, float64(p.tokens))
			} else if p.fate == fateEvicted && a.journal.action(p.entry).kind == actFill { // a larger pool does not undo a reset
				evicted.add(id, float64(p.tokens))
				lacking = append(lacking, p)
			}
		}
		if a.partsEarly(r) {
			if early[r.parted] == nil {
				early[r.parted] = new(harm)
			}
			early[r.parted].add(id, float64(r.promptLen-r.parted))
		}
	}
	var findings []Finding
	add := func(f Finding, h *harm) {
		f.Cost, f.Figure.Key = Number(h.amount)*a.prefillRate(within), keyHitRate
		f.Link = a.link(a.request(h.worst).admitted, h.worst)
		findings = append(findings, f)
	}
	share := func(h *harm) float64 { return h.amount / float64(prompt) }
	if evicted.enough(requests) && share(&evicted) >= minTokens {
		add(a.thrash(&evicted, share(&evicted), lacking), &evicted)
	}
	if off.enough(requests) && share(&off) >= minTokens {
		add(Finding{
			Kind: CachingOff, Title: "Prefix caching is off", Change: &Change{"enable_prefix_caching", "true"},
			Evidence: fmt.Sprintf("%s of prompt tokens, in %s, repeat an earlier request's and were computed again.", percent(share(&off)), plural(off.requests, "request")),
			Advice:   "Start vLLM with --enable-prefix-caching.",
		}, &off)
	}
	if len(early) > 0 && float64(ideal) < 2*minTokens*float64(prompt) {
		at := slices.MaxFunc(slices.Sorted(maps.Keys(early)), func(x, y int32) int { return cmp.Compare(early[x].amount, early[y].amount) })
		if h := early[at]; h.enough(requests) && share(h) >= 0.5 {
			add(a.partEarly(h, at, share(h)), h)
		}
	}
	return findings
}

func (a *Analysis) thrash(h *harm, share float64, pieces []piece) Finding {
	slices.SortFunc(pieces, func(x, y piece) int { return cmp.Compare(x.lacking, y.lacking) })
	blocks, kept := a.header.Settings.NumBlocks, 0.0
	for _, p := range pieces {
		if kept += float64(p.tokens); kept >= 0.75*h.amount {
			blocks = roundUp(blocks + int(p.lacking))
			break
		}
	}
	return Finding{
		Kind: CacheThrash, Title: "Cache thrash", Change: change("num_blocks", blocks),
		Evidence: fmt.Sprintf("%s of prompt tokens, in %s, had been cached and were evicted before they were wanted again. %s lost most: %s.",
			percent(share), plural(h.requests, "request"), a.name(h.worst), plural(int(h.most), "token")),
		Advice: fmt.Sprintf("A pool of about %s blocks, not %s, would have kept most of them: %s. Or offload KV with a connector, or route each prefix to one replica.",
			count(blocks), count(a.header.Settings.NumBlocks), largerPool),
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
func (a *Analysis) partsEarly(r *request) bool {
	if r.closest == 0 || !a.header.Settings.EnablePrefixCaching || 8*r.parted > r.promptLen {
		return false
	}
	other := a.request(r.closest).promptLen
	return 4*int(min(other, r.promptLen)) >= 3*int(max(other, r.promptLen))
}

func (a *Analysis) partEarly(h *harm, at int32, share float64) Finding {
	last := int(at) + a.header.Settings.BlockSize - 1
	return Finding{
		Kind: PartEarly, Title: "Prompts part early",
		Evidence: fmt.Sprintf("%s start like an earlier prompt of about their length, and part from it within tokens %s to %s. What follows, %s of all prompt tokens, cannot be reused.",
			plural(h.requests, "prompt"), count(at), count(last), percent(share)),
		Advice: fmt.Sprintf("Compare the prompts of %s and %s there. If a time, an id or another value of each request comes before text that they share, move it to the end. "+
			"If they have no more in common, there is nothing to gain.", a.name(h.worst), a.name(a.request(h.worst).closest)),
	}
}

// prefillRate returns the seconds that a token took in the steps that were mostly prefill.
func (a *Analysis) prefillRate(within Range) Number {
	var busy, tokens float64
	for i, to := a.stepsWithin(within); i < to; i++ {
		if s := a.steps.at(i); s.topTokens > s.running && a.busy(i) >= 0 {
			busy, tokens = busy+a.busy(i), tokens+float64(s.tokens)
		}
	}
	return ratio(busy, tokens)
}
